//! A pod as the API writes it, and its slimmer form in the model.

use std::sync::Arc;

use super::interner::Interner;
use crate::cluster::default_pod;
use crate::model::custom_kinds::marks::{DO_NOT_DISRUPT, VPA_UPDATES};
use crate::model::{
    AdmissionMarks, COMPLETED, CRASH_LOOP, ClaimStatus, Condition, Held, LIMIT_RANGER_ANNOTATION, MIRROR_ANNOTATION,
    Meta, Owner, Phase, Pod, PodSpec, PodStatus, Present, Requirements, Resize, ResourceList, Text, Time, Unfinished,
    api_structs,
};

api_structs! {
    pub struct WirePod {
        pub metadata: Meta,
        spec: PodSpec,
        status: Status,
    }

    struct Status {
        phase: Option<Phase>,
        reason: Text,
        message: Text,
        nominated_node_name: Text,
        start_time: Option<Time>,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
        resource_claim_statuses: Vec<ClaimStatus>,
        /// Through 1.32; later the `PodResizePending` condition.
        resize: Text,
        resources: Option<Requirements>,
        allocated_resources: ResourceList,
    }

    struct ContainerStatus {
        name: Text,
        state: State,
        last_state: State,
        restart_count: i32,
        resources: Option<Requirements>,
        allocated_resources: ResourceList,
    }

    struct State {
        waiting: Option<Waiting>,
        running: Option<Present>,
        terminated: Option<Terminated>,
    }

    struct Waiting {
        reason: Text,
        message: Text,
    }

    struct Terminated {
        exit_code: i32,
        reason: Text,
    }
}

impl WirePod {
    pub fn into_model(self, interner: &mut Interner) -> Pod {
        let Self { mut metadata, mut spec, status } = self;
        spec.trim();
        default_pod(&mut spec);
        spec.marks = AdmissionMarks {
            by_limit_range: metadata.annotation(LIMIT_RANGER_ANNOTATION).is_some(),
            vpa: metadata.annotation(VPA_UPDATES).and_then(|updates| vpa_name(updates)).unwrap_or_default(),
            is_pinned: metadata.annotation(DO_NOT_DISRUPT).is_some_and(|value| value == "true"),
            gang: metadata.annotations.of_gang(),
        };
        let node = std::mem::take(&mut spec.node_name).non_empty().map(|name| interner.text(name));
        // A manifest has no phase. One that names a node stands for a pod that runs there.
        let phase = status.phase.unwrap_or(if node.is_some() { Phase::Running } else { Phase::Pending });
        let condition = |kind: &str| status.conditions.iter().find(|condition| condition.kind == kind);
        let failure = |text: &Text| if phase == Phase::Failed { text.clone() } else { Text::default() };
        let slim = PodStatus {
            scheduled: condition("PodScheduled").filter(|_| phase == Phase::Pending).cloned(),
            nominated_node: status.nominated_node_name.non_empty().filter(|_| node.is_none()).cloned(),
            reason: failure(&status.reason),
            message: failure(&status.message),
            preempted: condition("DisruptionTarget")
                .is_some_and(|target| target.is_true() && target.reason == "PreemptionByScheduler"),
            unfinished: status.unfinished(&spec),
            resize: status.resize(&spec),
            claims: status.resource_claim_statuses.clone(),
            finalizers: if metadata.is_terminating() { metadata.finalizers.clone() } else { Vec::new() },
        };
        // Kubelets before 1.17 mark a mirror pod by the annotation alone.
        let host = node.clone().filter(|_| metadata.annotation(MIRROR_ANNOTATION).is_some()).map(|name| Owner {
            api_version: Text::constant("v1"),
            kind: Text::constant("Node"),
            name,
            controller: true,
            ..Owner::default()
        });
        let mut owner = metadata.controller().cloned().or(host).map(Arc::new);
        if let Some(owner) = &mut owner {
            interner.owners.share(owner);
        }
        interner.labels.share(metadata.labels.entries_mut());
        metadata.namespace = interner.text(&metadata.namespace);
        let placed = condition("PodScheduled").filter(|own| own.is_true()).and_then(|own| own.last_transition_time);
        Pod {
            key: metadata.key(),
            uid: metadata.uid,
            labels: metadata.labels,
            owner,
            spec: interner.spec(spec),
            node,
            phase,
            ready: condition("Ready").map_or(phase == Phase::Running, Condition::is_true),
            created: metadata.creation_timestamp,
            placed,
            started: status.start_time,
            deleted: metadata.deletion_timestamp,
            status: (slim != PodStatus::default()).then(|| Box::new(slim)),
        }
    }
}

/// From `Pod resources updated by NAME: container 0: cpu request`.
fn vpa_name(updates: &str) -> Option<Text> {
    updates.split(':').next()?.rsplit(' ').next().map(Text::new)
}

impl Status {
    fn unfinished(&self, spec: &PodSpec) -> Vec<Unfinished> {
        let init = self.init_container_statuses.iter().map(|status| (status, true));
        let describe = |(status, init): (&ContainerStatus, bool)| {
            let runs_once = init && !spec.sidecars().any(|sidecar| sidecar.name == status.name);
            let (reason, message) = match &status.state {
                // Its own message only says how long the kubelet waits.
                State { waiting: Some(waiting), .. }
                    if let (CRASH_LOOP, Some(end)) = (waiting.reason.as_str(), &status.last_state.terminated) =>
                {
                    (waiting.reason.clone(), format!("{}, exit code {}", end.reason, end.exit_code).into())
                }
                State { waiting: Some(waiting), .. } => (waiting.reason.clone(), waiting.message.clone()),
                State { terminated: Some(end), .. } if end.exit_code != 0 => (
                    end.reason.non_empty().cloned().unwrap_or(Text::constant("Error")),
                    format!("exit code {}", end.exit_code).into(),
                ),
                State { terminated: Some(_), .. } if !init => (Text::constant(COMPLETED), Text::default()),
                State { running: Some(_), .. } if runs_once => Default::default(),
                _ => return None,
            };
            Some(Unfinished { container: status.name.clone(), init, reason, message, restarts: status.restart_count })
        };
        init.chain(self.container_statuses.iter().map(|status| (status, false))).filter_map(describe).collect()
    }

    /// Kubelets report what they hold for every container; it is kept only where it could change the pod's request.
    fn resize(&self, spec: &PodSpec) -> Resize {
        let pending = self.conditions.iter().find(|condition| condition.kind == "PodResizePending");
        let infeasible = pending.map_or(&self.resize, |condition| &condition.reason) == "Infeasible";
        let held = |name: &Text, actual: Option<&Requirements>, allocated: &ResourceList, wanted: &ResourceList| {
            let settled = actual?.requests == *wanted && (allocated == wanted || allocated.is_empty());
            let actual = Requirements { requests: actual?.requests.clone(), ..Requirements::default() };
            (!settled).then(|| Held { name: name.clone(), actual, allocated: allocated.clone() })
        };
        let of_container = |status: &ContainerStatus| {
            let wanted = &spec.all_containers().find(|container| container.name == status.name)?.resources.requests;
            held(&status.name, status.resources.as_ref(), &status.allocated_resources, wanted)
        };
        let containers: Vec<_> =
            self.container_statuses.iter().chain(&self.init_container_statuses).filter_map(of_container).collect();
        let of_pod = self.resources.as_ref().filter(|_| !spec.resources.requests.is_empty());
        let pod = held(&Text::default(), of_pod, &self.allocated_resources, &spec.resources.requests);
        Resize { infeasible: infeasible && (pod.is_some() || !containers.is_empty()), containers, pod }
    }
}
