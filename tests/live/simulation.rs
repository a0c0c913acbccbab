//! A simulated drain, scale-up and rollout end as they do under the real controllers and scheduler.
//!
//! The cluster is laid out so that no tie can change how many pods of a workload end up stuck.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{ControlPlane, kubelet, manifests, wait_for};

const PODS: &str = "/api/v1/namespaces/shop/pods";
/// Longer than the scheduler backs off and than a controller takes to react.
const QUIET: Duration = Duration::from_secs(3);

/// By app.
#[derive(Debug, Default, PartialEq)]
struct Ending {
    stuck: BTreeMap<String, usize>,
    blocked: BTreeMap<String, usize>,
}

/// Each app's name is one word, and starts the names of its pods.
fn tally<'a>(pods: impl Iterator<Item = &'a Value>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for pod in pods {
        let name = pod.as_str().unwrap().trim_start_matches("shop/");
        *counts.entry(name.split('-').next().unwrap().to_owned()).or_default() += 1;
    }
    counts
}

/// Plays the kubelets, and `kubectl drain` on one node, until no pod has changed for a while. Returns the pods.
fn settle(plane: &ControlPlane, draining: Option<&str>) -> Vec<Value> {
    let (mut seen, mut since) = (Value::Null, Instant::now());
    wait_for("the cluster to settle", || {
        let list = plane.api.get(PODS)["items"].take();
        for pod in list.as_array().unwrap() {
            kubelet::tend(&plane.api, pod);
            if is_evicted_from(draining, pod) {
                kubelet::evict(&plane.api, pod);
            }
        }
        if list != seen {
            (seen, since) = (list, Instant::now());
        }
        let pods = seen.as_array().unwrap();
        let is_judged = |pod: &Value| pod["status"]["conditions"].is_array();
        if since.elapsed() > QUIET && !pods.is_empty() && pods.iter().all(is_judged) {
            Ok(pods.clone())
        } else {
            Err(seen.to_string())
        }
    })
}

fn is_evicted_from(node: Option<&str>, pod: &Value) -> bool {
    node.is_some_and(|node| pod["spec"]["nodeName"] == node)
        && pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
}

/// Simulates `step`, then has kubectl do the same, and returns how both ended.
fn compare(plane: &ControlPlane, step: &str, command: &[&str], draining: Option<&str>) -> Ending {
    let outcome = plane.unpend("admin").run(&["whatif", step, "-o", "json"]);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"));
    let simulated = Ending {
        stuck: tally(report["pods"].as_array().unwrap().iter().map(|pod| &pod["name"])),
        blocked: tally(report["summary"]["blocked"].as_array().unwrap().iter()),
    };

    plane.kubectl(&[&["-n", "shop"], command].concat());
    wait_for(step, || {
        let pods = settle(plane, draining);
        let names = |wanted: &dyn Fn(&Value) -> bool| {
            tally(pods.iter().filter(|pod| wanted(pod)).map(|pod| &pod["metadata"]["name"]))
        };
        let real = Ending {
            stuck: names(&|pod| pod["spec"]["nodeName"].is_null()),
            blocked: names(&|pod| is_evicted_from(draining, pod)),
        };
        if real == simulated { Ok(real) } else { Err(format!("real {real:?}, simulated {simulated:?}")) }
    })
}

fn counts(entries: &[(&str, usize)]) -> BTreeMap<String, usize> {
    entries.iter().map(|(app, count)| ((*app).to_owned(), *count)).collect()
}

#[test]
#[ignore = "needs a control plane"]
fn a_scale_up_a_rollout_and_a_drain_end_as_simulated() {
    let mut plane = ControlPlane::start();
    plane.api.load(&manifests(include_str!("fixtures/simulation.yaml")));
    plane.start_scheduler(json!({ "podMaxBackoffSeconds": 1 }), &[]);
    plane.start_controllers("deployment,replicaset,statefulset,daemonset,disruption", &[]);
    wait_for("every pod to run", || {
        let pods = settle(&plane, None);
        let running = pods.iter().filter(|pod| pod["status"]["phase"] == "Running").count();
        if running == 16 { Ok(()) } else { Err(format!("{running} do")) }
    });

    let ending = compare(&plane, "scale deploy/big 5", &["scale", "deploy/big", "--replicas=5"], None);
    assert_eq!(ending.stuck, counts(&[("big", 2)]));
    let ending = compare(&plane, "scale sts/db 6", &["scale", "sts/db", "--replicas=6"], None);
    assert_eq!(ending.stuck, counts(&[("big", 2), ("db", 1)]));

    let ending = compare(&plane, "restart deploy/apart", &["rollout", "restart", "deploy/apart"], None);
    assert_eq!(ending.stuck, counts(&[("apart", 1), ("big", 2), ("db", 1)]));
    let patch = r#"{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}"#;
    let ending =
        compare(&plane, "strategy deploy/apart maxUnavailable=1", &["patch", "deploy/apart", "-p", patch], None);
    assert_eq!(ending.stuck, counts(&[("big", 2), ("db", 1)]));

    let ending = compare(&plane, "drain n1", &["cordon", "n1"], Some("n1"));
    assert_eq!(ending.blocked, counts(&[("pinned", 2)]));
    assert_eq!(ending.stuck.get("pinned"), Some(&1));
}
