//! How each scheduler without a model of its own marks a gang, and where it keeps the gang's size.

use serde::Deserialize;

use crate::addons::queueing::System;
use crate::addons::volcano;
use crate::cluster::Cluster;
use crate::model::custom::pod_groups::PodGroup;
use crate::model::custom_kinds::marks::{KAI_GROUP_NAME, TASK_GROUPS};
use crate::model::{Condition, Key, Kind, Object, Pod, Text};

pub struct Scheduler {
    pub system: System,
    /// Of the object that describes a gang, if it has one.
    pub kind: Option<Kind>,
    /// Whether room on the nodes is all that it asks of a gang.
    pub has_no_queues: bool,
    gang_name: fn(&Cluster, &Pod) -> Option<Text>,
    terms: fn(&Cluster, &Pod, &Key) -> Option<Terms>,
}

/// What is known of a gang beside its pods.
#[derive(Default)]
pub struct Terms {
    /// `None` if its pods are placed one by one after all.
    pub minimum: Option<usize>,
    pub queue: Option<Text>,
    pub said: Option<Text>,
    pub not_modelled: Option<&'static str>,
}

const fn system(id: &'static str, name: &'static str) -> System {
    System { id, name, places_pods: true }
}

const NATIVE: System = system("kubernetes", "kube-scheduler");

static SCHEDULERS: [Scheduler; 6] = [
    Scheduler {
        system: NATIVE,
        kind: Some(Kind::NativeGroup),
        has_no_queues: true,
        gang_name: |_, pod| Some(pod.spec.scheduling_group.as_ref()?.pod_group_name.clone()),
        terms: |cluster, _, key| {
            let group = cluster.objects().native_groups.get(key)?;
            let minimum = group.spec.scheduling_policy.gang.as_ref().map(|gang| gang.min_count);
            let not_modelled = group.spec.scheduling_constraints.as_ref().map(|_| "its schedulingConstraints");
            Some(Terms { minimum, not_modelled, ..terms_of(group) })
        },
    },
    Scheduler {
        system: NATIVE,
        kind: Some(Kind::GangWorkload),
        has_no_queues: true,
        gang_name: |_, pod| {
            let own = pod.spec.workload_ref.as_ref()?;
            let parts = [&own.name, &own.pod_group, &own.pod_group_replica_key].map(Text::as_str);
            Some(parts.join(".").trim_end_matches('.').into())
        },
        terms: |cluster, pod, _| {
            let own = pod.spec.workload_ref.as_ref()?;
            let workload = cluster.objects().gang_workloads.get(&pod.key.sibling(&own.name))?;
            let group = workload.spec.pod_groups.iter().find(|group| group.name == own.pod_group)?;
            Some(Terms { minimum: group.policy.gang.as_ref().map(|gang| gang.min_count), ..Terms::default() })
        },
    },
    Scheduler {
        system: system("coscheduling", "the coscheduling plugin"),
        kind: Some(Kind::CoschedulingGroup),
        has_no_queues: true,
        gang_name: |_, pod| pod.labels.get("scheduling.x-k8s.io/pod-group").cloned(),
        terms: |cluster, _, key| cluster.objects().coscheduling_groups.get(key).map(|group| terms_of(group)),
    },
    Scheduler {
        system: system("kai", "KAI"),
        kind: Some(Kind::KaiGroup),
        has_no_queues: false,
        gang_name: |_, pod| pod.spec.marks.gang.get(KAI_GROUP_NAME).cloned(),
        terms: |cluster, _, key| cluster.objects().kai_groups.get(key).map(|group| terms_of(group)),
    },
    Scheduler {
        system: system("yunikorn", "YuniKorn"),
        kind: None,
        has_no_queues: false,
        gang_name: |_, pod| {
            pod.spec.marks.gang.get(TASK_GROUPS)?;
            pod.labels.get("yunikorn.apache.org/app-id").or_else(|| pod.labels.get("applicationId")).cloned()
        },
        terms: task_groups,
    },
    // Where its queues are out of sight, or the pod's group doesn't exist.
    Scheduler {
        system: volcano::SYSTEM,
        kind: Some(Kind::PodGroup),
        has_no_queues: false,
        gang_name: |cluster, pod| {
            let name = volcano::group_name(pod)?;
            let exists = cluster.objects().get(Kind::PodGroup, &pod.key.sibling(name)).is_some();
            (!(exists && volcano::is_modelled(cluster))).then(|| name.clone())
        },
        terms: |cluster, _, key| cluster.objects().pod_groups.get(key).map(|group| terms_of(group)),
    },
];

fn terms_of(group: &PodGroup) -> Terms {
    let status = &group.status;
    let is_complaint = |own: &&Condition| own.is_true() == (own.kind == "Unschedulable");
    let of_conditions = status.conditions.iter().filter(is_complaint).map(|condition| &condition.message);
    let of_reasons = status
        .scheduling_conditions
        .iter()
        .rev()
        .flat_map(|condition| condition.reasons.iter().map(|reason| &reason.message).chain([&condition.message]));
    Terms {
        minimum: Some(group.spec.min_member),
        queue: group.spec.queue.non_empty().cloned(),
        said: of_reasons.chain(of_conditions).find_map(Text::non_empty).cloned(),
        not_modelled: (!group.spec.sub_groups.is_empty()).then_some("its subGroups"),
    }
}

fn task_groups(_: &Cluster, pod: &Pod, _: &Key) -> Option<Terms> {
    #[derive(Deserialize)]
    struct TaskGroup {
        #[serde(rename = "minMember")]
        min_member: usize,
    }

    let groups: Vec<TaskGroup> = serde_json::from_str(pod.spec.marks.gang.get(TASK_GROUPS)?).ok()?;
    Some(Terms {
        minimum: Some(groups.iter().fold(0, |sum, group| sum.saturating_add(group.min_member))),
        queue: pod.labels.get("yunikorn.apache.org/queue").or_else(|| pod.labels.get("queue")).cloned(),
        ..Terms::default()
    })
}

/// The scheduler whose gang the pod is in, and the gang.
pub fn membership(cluster: &Cluster, pod: &Pod) -> Option<(&'static Scheduler, Key)> {
    SCHEDULERS.iter().find_map(|scheduler| Some((scheduler, pod.key.sibling(&(scheduler.gang_name)(cluster, pod)?))))
}

impl Scheduler {
    /// `None` if the gang's object is not in sight.
    pub fn terms(&self, cluster: &Cluster, member: &Pod, gang: &Key) -> Option<Terms> {
        (self.terms)(cluster, member, gang)
    }

    pub fn object(&self, cluster: &Cluster, gang: &Key) -> Option<Object> {
        cluster.objects().get(self.kind?, gang)
    }
}
