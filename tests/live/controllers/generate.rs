//! Random cases, laid out so that the order in which things happen can't change how many pods end up where.
//!
//! Room is counted in slots, one for each pod and as many on every node. Steps on nodes come last, since after one it
//! would matter which of several equal pods a controller deletes.

use std::fmt;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::stage::{is_live, name, node_of};

const SLOT: &str = "example.com/slot";

pub struct Case {
    pub namespace: String,
    /// As kubectl takes it. The workload is called `app`.
    kind: &'static str,
    pub objects: Vec<Value>,
    /// What happens unannounced, and then the step that is predicted.
    pub rounds: Vec<(Vec<Setback>, Move)>,
}

pub enum Command {
    Kubectl(String),
    Create(Value),
    Drain(String),
    Lose(String),
}

#[derive(Debug)]
pub enum Setback {
    /// The pod at this place among those that run.
    Unready(usize),
    Pause,
    DeleteClass(&'static str),
    Create(Value),
}

#[derive(Debug)]
pub enum Move {
    Scale(usize),
    Restart,
    Request(&'static str),
    Delete(usize),
    Drain(usize),
    Lose(usize),
    Taint(usize),
}

fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: &Value) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name, "namespace": namespace }, "spec": spec })
}

fn node(namespace: &str, index: usize, slots: usize) -> Value {
    let name = format!("{namespace}-n{index}");
    let labels = json!({ "kubernetes.io/hostname": name, "topology.kubernetes.io/zone": namespace });
    let allocatable = json!({ "cpu": "64", "memory": "64Gi", "pods": "110", SLOT: slots.to_string() });
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": name, "labels": labels },
        "status": { "allocatable": allocatable, "conditions": [{ "type": "Ready", "status": "True" }] },
    })
}

fn template(namespace: &str, app: &str, nodes: usize, cpu: &str) -> Value {
    let preference = |index: usize| {
        let rule =
            json!({ "key": "kubernetes.io/hostname", "operator": "In", "values": [format!("{namespace}-n{index}")] });
        json!({ "weight": 100 - 20 * index, "preference": { "matchExpressions": [rule] } })
    };
    let preferred = (0..nodes).map(preference).collect_vec();
    let resources = json!({ "requests": { "cpu": cpu }, "limits": { SLOT: "1" } });
    let spec = json!({
        "containers": [{ "name": "app", "image": "app", "resources": resources }],
        "nodeSelector": { "topology.kubernetes.io/zone": namespace },
        "affinity": { "nodeAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": preferred } },
        "tolerations": [{ "key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1 }],
        "terminationGracePeriodSeconds": 1,
    });
    json!({ "metadata": { "labels": { "app": app } }, "spec": spec })
}

fn workload(rng: &mut Rng, namespace: &str, kind: &str, template: &Value) -> Value {
    let mut spec = json!({ "template": template, "selector": { "matchLabels": { "app": "app" } } });
    let [none, one, two, third, half] = [json!(0), json!(1), json!(2), json!("30%"), json!("50%")];
    let replicas = rng.usize(1..7);
    let (api_version, kind) = match kind {
        "deploy" => {
            let (surge, unavailable) =
                pick(rng, &[(&one, &none), (&none, &one), (&third, &third), (&two, &half), (&half, &none)]);
            let rolling = json!({ "rollingUpdate": { "maxSurge": surge, "maxUnavailable": unavailable } });
            spec["strategy"] = if rng.u8(..6) == 0 { json!({ "type": "Recreate" }) } else { rolling };
            spec["replicas"] = json!(replicas);
            ("apps/v1", "Deployment")
        }
        "sts" => {
            spec["replicas"] = json!(replicas);
            spec["podManagementPolicy"] = json!(pick(rng, &["OrderedReady", "Parallel"]));
            spec["ordinals"] = json!({ "start": pick(rng, &[0, 0, 3]) });
            let partitioned = json!({ "rollingUpdate": { "partition": rng.usize(1..4) } });
            spec["updateStrategy"] = pick(rng, &[json!({}), json!({}), partitioned, json!({ "type": "OnDelete" })]);
            if rng.bool() {
                let claim = json!({ "accessModes": ["ReadWriteOnce"], "storageClassName": namespace, "resources": { "requests": { "storage": "10Gi" } } });
                spec["volumeClaimTemplates"] = json!([{ "metadata": { "name": "data" }, "spec": claim }]);
                spec["persistentVolumeClaimRetentionPolicy"] =
                    json!({ "whenScaled": pick(rng, &["Retain", "Delete"]) });
            }
            ("apps/v1", "StatefulSet")
        }
        "ds" => {
            let (surge, unavailable) = pick(rng, &[(&one, &none), (&half, &none), (&none, &one), (&none, &half)]);
            spec["updateStrategy"] = json!({ "rollingUpdate": { "maxSurge": surge, "maxUnavailable": unavailable } });
            ("apps/v1", "DaemonSet")
        }
        _ => {
            spec["selector"] = Value::Null;
            spec["template"]["spec"]["restartPolicy"] = json!("Never");
            spec["parallelism"] = json!(rng.usize(1..3));
            spec["backoffLimit"] = json!(pick(rng, &[0, 1, 2]));
            if let Some(action) = pick(rng, &[None, None, Some("Ignore"), Some("FailJob")]) {
                let rule = json!({ "action": action, "onPodConditions": [{ "type": "DisruptionTarget" }] });
                spec["podFailurePolicy"] = json!({ "rules": [rule] });
            }
            ("batch/v1", "Job")
        }
    };
    object(api_version, kind, namespace, "app", &spec)
}

fn budget(rng: &mut Rng, namespace: &str) -> Value {
    let bound = pick(rng, &[json!(1), json!(2), json!("34%"), json!("50%"), json!("100%")]);
    let selector = pick(rng, &[json!({}), json!({ "matchLabels": { "app": "app" } })]);
    let policy = pick(rng, &["IfHealthyBudget", "AlwaysAllow"]);
    let spec = json!({ pick(rng, &["minAvailable", "maxUnavailable"]): bound, "selector": selector, "unhealthyPodEvictionPolicy": policy });
    object("policy/v1", "PodDisruptionBudget", namespace, "budget", &spec)
}

fn quota(rng: &mut Rng, namespace: &str) -> Value {
    let count = rng.usize(2..7);
    let of_pods = [
        json!({ "pods": count }),
        json!({ "requests.cpu": format!("{count}00m") }),
        json!({ "limits.memory": "10Gi" }),
    ];
    let of_others = [
        json!({ format!("requests.{SLOT}"): count }),
        json!({ "requests.storage": format!("{count}0Gi") }),
        json!({ format!("{namespace}.storageclass.storage.k8s.io/persistentvolumeclaims"): count }),
        json!({ "count/replicasets.apps": count / 2 }),
    ];
    let by_class = |operator| json!({ "scopeName": "PriorityClass", "operator": operator, "values": [namespace] });
    let by_name = |scope| json!({ "scopeName": scope, "operator": "Exists" });
    let scopes = [
        by_class("In"),
        by_class("NotIn"),
        by_name("PriorityClass"),
        by_name("Terminating"),
        by_name("NotTerminating"),
        by_name("NotBestEffort"),
    ];
    let spec = match rng.u8(..3) {
        0 => json!({ "hard": pick(rng, &of_pods) }),
        1 => json!({ "hard": pick(rng, &of_others) }),
        _ => json!({ "hard": pick(rng, &of_pods), "scopeSelector": { "matchExpressions": [pick(rng, &scopes)] } }),
    };
    object("v1", "ResourceQuota", namespace, "quota", &spec)
}

fn limit_range(rng: &mut Rng, namespace: &str) -> Value {
    let rules = [
        json!({ "type": "Container", "default": { "cpu": "250m" } }),
        json!({ "type": "Container", "default": { "memory": "1Gi" } }),
        json!({ "type": "Container", "min": { "cpu": "150m" } }),
        json!({ "type": "Container", "max": { "cpu": "500m" } }),
        json!({ "type": "Container", "default": { "cpu": "400m" }, "maxLimitRequestRatio": { "cpu": "2" } }),
        json!({ "type": "Pod", "max": { "cpu": "1" } }),
        json!({ "type": "Pod", "min": { "cpu": "150m" } }),
        json!({ "type": "PersistentVolumeClaim", "max": { "storage": "5Gi" } }),
    ];
    object("v1", "LimitRange", namespace, "range", &json!({ "limits": [pick(rng, &rules)] }))
}

fn classes(namespace: &str) -> [Value; 3] {
    let metadata = json!({ "name": namespace });
    let lazy = "WaitForFirstConsumer";
    [
        json!({ "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata, "value": 0 }),
        json!({ "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": metadata, "handler": "runc" }),
        json!({ "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata, "provisioner": "example.com/disk", "volumeBindingMode": lazy }),
    ]
}

fn rounds(rng: &mut Rng, namespace: &str, kind: &str, nodes: usize) -> Vec<(Vec<Setback>, Move)> {
    let mut setbacks = vec![
        Setback::Unready(rng.usize(..6)),
        Setback::Unready(rng.usize(..6)),
        Setback::Create(quota(rng, namespace)),
        Setback::Create(limit_range(rng, namespace)),
        Setback::DeleteClass(pick(rng, &["priorityclass", "runtimeclass"])),
    ];
    setbacks.extend((kind == "deploy").then_some(Setback::Pause));
    rng.shuffle(&mut setbacks);
    let mut rounds = Vec::new();
    for round in 0..5 {
        let next = match (round, kind, rng.u8(..6)) {
            (0..3, "job", 0..4) => Move::Scale(rng.usize(1..3)),
            (0..3, "job", _) | (0..3, _, 0) => Move::Delete(rng.usize(..6)),
            (0..3, "deploy" | "sts", 1 | 2) => Move::Scale(rng.usize(0..10)),
            (0..3, _, 3) => Move::Restart,
            (0..3, ..) => Move::Request(pick(rng, &["100m", "200m", "300m", "100"])),
            (_, _, 0..3) => Move::Drain(rng.usize(..2)),
            (_, _, 3) => Move::Taint(rng.usize(..nodes)),
            _ => Move::Lose(rng.usize(..2)),
        };
        rounds.push((setbacks.pop_if(|_| rng.u8(..3) == 0).into_iter().collect(), next));
    }
    rounds
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let namespace = format!("seed{seed}");
        let kind = pick(rng, &["deploy", "deploy", "deploy", "sts", "sts", "ds", "job"]);
        let (nodes, slots) = (rng.usize(2..5), rng.usize(1..4));
        let mut objects =
            (0..nodes).map(|index| node(&namespace, index, slots)).chain(classes(&namespace)).collect_vec();
        let mut own = template(&namespace, "app", nodes, "100m");
        for (field, value) in [("priorityClassName", &namespace), ("runtimeClassName", &namespace)] {
            own["spec"][field] = json!(rng.bool().then_some(value));
        }
        objects.push(workload(rng, &namespace, kind, &own));
        if rng.u8(..4) == 0 {
            // It never fits, and so only counts for budgets and quotas.
            let mut stranded = template(&namespace, "other", nodes, "100m");
            stranded["spec"]["nodeSelector"]["nowhere"] = json!("true");
            let spec = json!({ "template": stranded, "selector": { "matchLabels": { "app": "other" } } });
            objects.push(object("apps/v1", "Deployment", &namespace, "other", &spec));
        }
        if rng.u8(..3) > 0 {
            objects.push(budget(rng, &namespace));
        }
        Self { rounds: rounds(rng, &namespace, kind, nodes), namespace, kind, objects }
    }

    fn node(&self, index: usize) -> String {
        format!("{}-n{index}", self.namespace)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_telling = |object: &&Value| matches!(name(object), "app" | "budget");
        for object in self.objects.iter().filter(is_telling) {
            let mut spec = object["spec"].clone();
            spec["template"] = Value::Null;
            writeln!(f, "{} {spec}", object["kind"])?;
        }
        self.rounds.iter().try_for_each(|round| writeln!(f, "  {round:?}"))
    }
}

/// The app's pods that run, counted round and round.
fn running(pods: &[Value], place: usize) -> Option<&str> {
    let running = pods.iter().filter(|pod| is_live(pod) && node_of(pod).is_some());
    running.cycle().nth(place).map(name)
}

impl Setback {
    /// `None` if there is nothing for it to happen to.
    pub fn spelt_out(&self, case: &Case, pods: &[Value]) -> Option<Command> {
        Some(Command::Kubectl(match self {
            Self::Unready(place) => {
                let patch = json!({ "status": { "conditions": [{ "type": "Ready", "status": "False" }] } });
                format!("patch pod {} --subresource=status -p {patch}", running(pods, *place)?)
            }
            Self::Pause => "rollout pause deploy/app".to_owned(),
            Self::DeleteClass(kind) => format!("delete {kind} {}", case.namespace),
            Self::Create(object) => return Some(Command::Create(object.clone())),
        }))
    }
}

impl Move {
    /// As a step, and as what is really done.
    pub fn spelt_out(&self, case: &Case, pods: &[Value]) -> Option<(String, Command)> {
        let app = format!("{}/app", case.kind);
        let may_be_paused =
            case.rounds.iter().flat_map(|round| &round.0).any(|setback| matches!(setback, Setback::Pause));
        let is_parallel = case.objects.iter().any(|object| object["spec"]["podManagementPolicy"] == "Parallel");
        let is_contended = is_parallel && pods.iter().any(|pod| name(pod).starts_with("app") && node_of(pod).is_none());
        let (step, line) = match *self {
            // The pod that is rolled and one that waits race for its slot, and the rollout goes on only if the first wins.
            Self::Restart | Self::Request(_) if is_contended => return None,
            Self::Scale(count) if case.kind == "job" => (
                format!("scale {app} {count}"),
                format!("patch {app} -p {}", json!({ "spec": { "parallelism": count } })),
            ),
            Self::Scale(count) => (format!("scale {app} {count}"), format!("scale {app} --replicas={count}")),
            // kubectl refuses to restart it then.
            Self::Restart if may_be_paused => return None,
            Self::Restart => (format!("restart {app}"), format!("rollout restart {app}")),
            Self::Request(cpu) => {
                (format!("request {app} cpu={cpu}"), format!("set resources {app} --requests=cpu={cpu}"))
            }
            Self::Delete(place) => {
                let pod = running(pods, place)?;
                (format!("delete pod/{pod}"), format!("delete pod {pod} --wait=false"))
            }
            Self::Taint(index) => {
                let taint = format!("{} bad:NoExecute", case.node(index));
                (format!("taint {taint}"), format!("taint node {taint} --overwrite"))
            }
            Self::Drain(index) => {
                return Some((format!("drain {}", case.node(index)), Command::Drain(case.node(index))));
            }
            Self::Lose(index) => return Some((format!("lose {}", case.node(index)), Command::Lose(case.node(index)))),
        };
        Some((step, Command::Kubectl(line)))
    }
}
