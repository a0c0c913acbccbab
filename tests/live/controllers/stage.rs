//! A control plane with its controllers, and stand-ins for the kubelets, a provisioner and `kubectl drain`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};

use super::generate::{Case, Command};
use crate::harness::{ControlPlane, Outcome, Unpend, kubelet, wait_for};

const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,disruption,resourcequota,\
    persistentvolume-binder,garbagecollector,nodelifecycle,taint-eviction-controller";
const FLAGS: [&str; 7] = [
    "--kube-api-qps=500",
    "--kube-api-burst=500",
    "--pvclaimbinder-sync-period=1s",
    "--resource-quota-sync-period=3s",
    "--node-monitor-period=1s",
    "--node-monitor-grace-period=20s",
    "--node-eviction-rate=10",
];
const HEARTBEAT: Duration = Duration::from_secs(2);
/// Longer than the scheduler backs off, and than a quota takes to be counted again.
const QUIET: Duration = Duration::from_secs(5);

pub struct Stage {
    plane: ControlPlane,
    unpend: Unpend,
    nodes: BTreeSet<String>,
    lost: BTreeSet<String>,
    draining: BTreeSet<String>,
    last_heartbeat: Instant,
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn node_of(pod: &Value) -> Option<&str> {
    pod["spec"]["nodeName"].as_str()
}

pub fn is_live(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_null() && pod["status"]["phase"] != "Failed"
}

impl Stage {
    /// Returns once every case's workloads have come as far as they can.
    pub fn new(cases: &[Case]) -> Self {
        let mut plane = ControlPlane::start();
        let objects = cases.iter().flat_map(|case| case.objects.clone()).collect_vec();
        plane.api.load(&objects);
        // Each pod prefers the nodes in one order, and with no other score there is never a tie.
        let score = json!({ "disabled": [{ "name": "*" }], "enabled": [{ "name": "NodeAffinity" }] });
        plane.start_scheduler(
            json!({ "podMaxBackoffSeconds": 1, "profiles": [{ "plugins": { "score": score } }] }),
            &[],
        );
        plane.start_controllers(CONTROLLERS, &FLAGS);
        let nodes =
            objects.iter().filter(|object| object["kind"] == "Node").map(|node| name(node).to_owned()).collect();
        let (lost, draining) = Default::default();
        let mut stage =
            Self { unpend: plane.unpend("admin"), plane, nodes, lost, draining, last_heartbeat: Instant::now() };
        wait_for("the first pods", || {
            stage.beat();
            if stage.list("/api/v1/pods").is_empty() { Err(String::new()) } else { Ok(()) }
        });
        stage.settle();
        stage
    }

    fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.plane.api.get(path)["items"].take()).unwrap()
    }

    pub fn pods_in(&self, namespace: &str) -> Vec<Value> {
        self.list(&format!("/api/v1/namespaces/{namespace}/pods"))
    }

    /// Whether two revisions would race for what a quota has left, so that no outcome is the right one.
    pub fn has_rivals_for_quota(&self, namespace: &str) -> bool {
        let sets = self.list(&format!("/apis/apps/v1/namespaces/{namespace}/replicasets"));
        let active =
            sets.iter().filter(|set| set["metadata"]["labels"]["app"] == "app" && set["spec"]["replicas"] != 0);
        active.count() > 1 && !self.list(&format!("/api/v1/namespaces/{namespace}/resourcequotas")).is_empty()
    }

    pub fn has_job_failed(&self, namespace: &str) -> bool {
        let jobs = self.list(&format!("/apis/batch/v1/namespaces/{namespace}/jobs"));
        let mut conditions = jobs.iter().filter_map(|job| job["status"]["conditions"].as_array()).flatten();
        conditions.any(|condition| condition["type"] == "FailureTarget")
    }

    pub fn whatif(&mut self, namespace: &str, step: &str) -> Outcome {
        self.beat();
        let config = self.plane.folder().join("scheduler.json");
        self.unpend.run(&[
            "whatif",
            step,
            "-n",
            namespace,
            "--scheduler-config",
            config.to_str().unwrap(),
            "-o",
            "json",
        ])
    }

    pub fn describe(&self, namespace: &str) -> String {
        self.plane.kubectl(&["-n", namespace, "get", "pods,rs,pdb,quota,pvc", "-o", "wide"])
    }

    pub fn carry_out(&mut self, namespace: &str, command: Command) {
        self.beat();
        match command {
            Command::Kubectl(line) => {
                self.plane.kubectl(&[&["-n", namespace], &line.split(' ').collect_vec()[..]].concat());
            }
            Command::Create(object) => drop(self.plane.api.create(&object)),
            Command::Lose(node) => drop(self.lost.insert(node)),
            Command::Drain(node) => {
                self.plane.kubectl(&["cordon", &node]);
                self.draining.insert(node);
            }
        }
    }

    pub fn is_to_be_drained(&self, pod: &Value) -> bool {
        node_of(pod).is_some_and(|node| self.draining.contains(node))
            && pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
    }

    pub fn stop_draining(&mut self) {
        self.draining.clear();
    }

    fn beat(&mut self) {
        if self.last_heartbeat.elapsed() < HEARTBEAT {
            return;
        }
        self.last_heartbeat = Instant::now();
        let now = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
        let ready =
            json!({ "status": { "conditions": [{ "type": "Ready", "status": "True", "lastHeartbeatTime": now }] } });
        for node in self.nodes.difference(&self.lost) {
            self.plane.api.patch(&format!("/api/v1/nodes/{node}/status"), &ready);
        }
    }

    /// A controller that was refused a pod tries again ever more seldom, but at once when its object changes.
    fn poke_controllers(&self) {
        let poke = json!({ "metadata": { "annotations": { "poked": format!("{:?}", Instant::now()) } } });
        for resource in ["replicasets", "statefulsets", "daemonsets"] {
            for set in self.list(&format!("/apis/apps/v1/{resource}")) {
                let namespace = set["metadata"]["namespace"].as_str().unwrap();
                let _ = self.plane.api.request(
                    "PATCH",
                    &format!("/apis/apps/v1/namespaces/{namespace}/{resource}/{}", name(&set)),
                    &poke,
                );
            }
        }
    }

    /// Until no pod has changed for a while, and the node controller has noticed each lost node.
    pub fn settle(&mut self) {
        let (mut seen, mut since, mut has_poked) = (Vec::new(), Instant::now(), false);
        while since.elapsed() < QUIET {
            self.beat();
            let pods = self.list("/api/v1/pods");
            for pod in &pods {
                if node_of(pod).is_some_and(|node| !self.lost.contains(node)) {
                    kubelet::tend(&self.plane.api, pod);
                }
                if self.is_to_be_drained(pod) && is_live(pod) {
                    kubelet::evict(&self.plane.api, pod);
                }
            }
            kubelet::provision_volumes(&self.plane.api);
            let is_noticed = |node: &String| {
                let node = self.plane.api.get(&format!("/api/v1/nodes/{node}"));
                node["status"]["conditions"][0]["status"] == "Unknown"
            };
            if pods != seen || !self.lost.iter().all(is_noticed) {
                (seen, since, has_poked) = (pods, Instant::now(), false);
            } else if !has_poked && since.elapsed() > QUIET / 3 {
                has_poked = true;
                self.poke_controllers();
            }
            std::thread::sleep(Duration::from_millis(150));
        }
    }
}
