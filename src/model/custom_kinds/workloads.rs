//! The table of the custom resources that have pod templates.

use serde_json::Value;

/// What a controller does with its pods when their template changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnChange {
    /// It replaces them a few at a time.
    Rolls,
    /// It ends them all, and starts anew.
    StartsOver,
    /// The change is refused or ignored, so the object has to be made anew.
    MustBeRecreated,
    /// Only pods that it makes later are different.
    KeepsPods,
}

#[derive(Debug)]
pub struct CustomWorkload {
    pub group: &'static str,
    pub kind: &'static str,
    pub on_change: OnChange,
    /// Whether it has the scale subresource, without which a budget can't count its pods.
    pub has_scale: bool,
    /// The label by which a pod names its role.
    pub role_label: &'static str,
    pub roles: fn(&Value) -> Vec<RolePlace<'_>>,
}

/// Where a role is written down. The pointers of its fields start at `base`.
pub struct RolePlace<'a> {
    pub name: &'a str,
    pub label: Option<&'a str>,
    pub base: String,
    pub template: &'static str,
    pub replicas: Option<&'static str>,
    pub pods_per_replica: u64,
}

const KRUISE: &str = "apps.kruise.io";

pub static CUSTOM_WORKLOADS: &[CustomWorkload] = &[
    rolling(KRUISE, "CloneSet"),
    rolling(KRUISE, "StatefulSet"),
    CustomWorkload { has_scale: false, ..rolling(KRUISE, "DaemonSet") },
    rolling("apps.openshift.io", "DeploymentConfig"),
    CustomWorkload {
        has_scale: false,
        roles: |_| vec![RolePlace { replicas: None, ..plain("", "/spec".to_owned()) }],
        ..rolling("serving.knative.dev", "Service")
    },
    CustomWorkload {
        role_label: "leaderworkerset.sigs.k8s.io/worker-index",
        roles: leader_and_workers,
        ..rolling("leaderworkerset.x-k8s.io", "LeaderWorkerSet")
    },
    batch("batch.volcano.sh", "Job", "volcano.sh/task-spec", |job| listed(job, "/spec/tasks", "name").collect()),
    batch("jobset.x-k8s.io", "JobSet", "jobset.sigs.k8s.io/replicatedjob-name", replicated_jobs),
    training("PyTorchJob", |job| replica_specs(job, "pytorchReplicaSpecs")),
    training("TFJob", |job| replica_specs(job, "tfReplicaSpecs")),
    training("XGBoostJob", |job| replica_specs(job, "xgbReplicaSpecs")),
    training("PaddleJob", |job| replica_specs(job, "paddleReplicaSpecs")),
    training("JAXJob", |job| replica_specs(job, "jaxReplicaSpecs")),
    CustomWorkload {
        role_label: "training.kubeflow.org/job-role",
        ..training("MPIJob", |job| replica_specs(job, "mpiReplicaSpecs"))
    },
    CustomWorkload { on_change: OnChange::KeepsPods, ..batch("ray.io", "RayCluster", "ray.io/group", ray_groups) },
    CustomWorkload {
        on_change: OnChange::StartsOver,
        ..batch("keda.sh", "ScaledJob", "", |_| {
            vec![RolePlace { replicas: Some("/parallelism"), ..plain("", "/spec/jobTargetRef".to_owned()) }]
        })
    },
];

impl CustomWorkload {
    pub fn find(group: &str, kind: &str) -> Option<&'static Self> {
        CUSTOM_WORKLOADS.iter().find(|known| known.kind == kind && known.group == group)
    }

    /// The kind's way, unless the object's own settings choose another.
    pub fn on_change_of(&self, object: &Value) -> OnChange {
        let spec = &object["spec"];
        let update = &spec["updateStrategy"];
        let has_trigger = |all: &Vec<Value>| all.iter().any(|trigger| trigger["type"] == "ConfigChange");
        let is_held = update["paused"] == true
            || spec["paused"] == true
            || spec["triggers"].as_array().is_some_and(|all| self.kind == "DeploymentConfig" && !has_trigger(all));
        if update["type"] == "InPlaceOnly" {
            OnChange::MustBeRecreated
        } else if spec["upgradeStrategy"]["type"] == "Recreate" {
            OnChange::StartsOver
        } else if is_held || spec["rollout"]["strategy"] == "gradual" {
            OnChange::KeepsPods
        } else {
            self.on_change
        }
    }
}

const fn rolling(group: &'static str, kind: &'static str) -> CustomWorkload {
    let roles: fn(&Value) -> Vec<RolePlace<'_>> = |_| vec![plain("", "/spec".to_owned())];
    CustomWorkload { group, kind, on_change: OnChange::Rolls, has_scale: true, role_label: "", roles }
}

const fn batch(
    group: &'static str,
    kind: &'static str,
    role_label: &'static str,
    roles: fn(&Value) -> Vec<RolePlace<'_>>,
) -> CustomWorkload {
    CustomWorkload { group, kind, on_change: OnChange::MustBeRecreated, has_scale: false, role_label, roles }
}

const fn training(kind: &'static str, roles: fn(&Value) -> Vec<RolePlace<'_>>) -> CustomWorkload {
    batch("kubeflow.org", kind, "training.kubeflow.org/replica-type", roles)
}

/// A template and its replicas side by side, as most kinds have them.
fn plain(name: &str, base: String) -> RolePlace<'_> {
    let label = Some(name).filter(|name| !name.is_empty());
    RolePlace { name, label, base, template: "/template", replicas: Some("/replicas"), pods_per_replica: 1 }
}

fn listed<'a>(object: &'a Value, list: &'static str, name: &'static str) -> impl Iterator<Item = RolePlace<'a>> {
    let entries = object.pointer(list).and_then(Value::as_array).into_iter().flatten().enumerate();
    entries.map(move |(index, entry)| plain(entry[name].as_str().unwrap_or_default(), format!("{list}/{index}")))
}

fn count_at(object: &Value, pointer: &str) -> u64 {
    object.pointer(pointer).and_then(Value::as_u64).unwrap_or(1)
}

fn replica_specs<'a>(job: &'a Value, field: &str) -> Vec<RolePlace<'a>> {
    let roles = job["spec"][field].as_object().into_iter().flatten();
    roles.map(|(name, _)| plain(name, format!("/spec/{field}/{name}"))).collect()
}

fn replicated_jobs(set: &Value) -> Vec<RolePlace<'_>> {
    let places = listed(set, "/spec/replicatedJobs", "name").map(|place| RolePlace {
        template: "/template/spec/template",
        pods_per_replica: count_at(set, &format!("{}/template/spec/parallelism", place.base)),
        ..place
    });
    places.collect()
}

fn ray_groups(cluster: &Value) -> Vec<RolePlace<'_>> {
    let head = RolePlace { replicas: None, ..plain("headgroup", "/spec/headGroupSpec".to_owned()) };
    let workers = listed(cluster, "/spec/workerGroupSpecs", "groupName")
        .map(|place| RolePlace { pods_per_replica: count_at(cluster, &format!("{}/numOfHosts", place.base)), ..place });
    [head].into_iter().chain(workers).collect()
}

/// Without a template of its own, a group's leader is one of its workers.
fn leader_and_workers(set: &Value) -> Vec<RolePlace<'_>> {
    let place = |name, label, template, pods_per_replica| RolePlace {
        label,
        template,
        pods_per_replica,
        ..plain(name, "/spec".to_owned())
    };
    let leaders = u64::from(set["spec"]["leaderWorkerTemplate"]["leaderTemplate"].is_object());
    let workers = count_at(set, "/spec/leaderWorkerTemplate/size").saturating_sub(leaders);
    vec![
        place("leader", Some("0"), "/leaderWorkerTemplate/leaderTemplate", leaders),
        place("worker", None, "/leaderWorkerTemplate/workerTemplate", workers),
    ]
}
