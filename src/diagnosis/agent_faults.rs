//! What can be wrong with a program that a pod waits for, other than that its own pods wait.

use std::sync::Arc;

use itertools::Itertools;

use super::entry::{Entry, entries};
use super::lead::Lead;
use crate::addons::Agent;
use crate::cluster::{Cluster, NodeInfo};
use crate::fixes::remedies::EditTemplate;
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{
    ControllerType, Effect, NodeSelector, Pod, Taint, Text, Toleration, TolerationOperator, Unfinished, WorkloadId,
};
use crate::simulation::{Edit, from_template};
use crate::words::{self, count};

entries! {
    FAILING = "agent-failing", "A program that has to act first is crashing, or is not ready",
        "Repair {workload|that program}: its logs say why it fails";
    OUT_OF_MEMORY = "agent-out-of-memory", "It is killed for its memory limit",
        "Raise the memory limit of {container|its container} in {workload|that program}";
    SCALED_TO_ZERO = "agent-scaled-to-zero", "It has no replicas", "Scale {workload|it} up again";
    KEPT_OFF = "agent-not-on-node", "Its DaemonSet has no pod for the node",
        "Have {workload|the DaemonSet} run on {node|the node}: {how|tolerate the node's taints, or match its selector}";
}

const OOM_KILLED: &str = "OOMKilled";

pub struct AgentFault {
    pub entry: &'static Entry,
    /// To follow its name, in a headline.
    pub brief: &'static str,
    /// The same, in a sentence.
    pub state: String,
    pub step: NextStep,
    /// Who is behind that in turn.
    pub lead: Option<Lead>,
}

impl AgentFault {
    pub fn failing(workload: &WorkloadId, pod: &Pod) -> Self {
        let node = pod.node.iter().join("");
        let (brief, state) = match pod.troubled_container() {
            Some(container) => ("is crashing", format!("is failing on {node}: {}", crash(container))),
            None => ("is not ready", format!("runs on {node}, but is not ready")),
        };
        let killed =
            pod.troubled_container().filter(|own| own.reason == OOM_KILLED || own.message.starts_with(OOM_KILLED));
        let entry = if killed.is_some() { &OUT_OF_MEMORY } else { &FAILING };
        let container = killed.map(|own| format!("container {}", own.container)).unwrap_or_default();
        let step = entry
            .step(Check::logs(pod), &[("workload", workload), ("container", &container)])
            .standing(Standing::First);
        Self { entry, brief, state, step, lead: None }
    }

    /// `None` where nothing in its spec keeps it from having a pod there.
    pub fn podless(cluster: &Cluster, workload: &WorkloadId, node: Option<&Text>) -> Option<Self> {
        let controller = cluster.workload(workload)?;
        if workload.controller_type() == ControllerType::DaemonSet {
            let pod = Arc::new(from_template(cluster, workload, &controller.spec.template));
            return Self::kept_off(cluster, workload, &pod, cluster.node(node?)?);
        }
        (controller.wanted(&workload.kind) == 0).then(|| {
            let step = SCALED_TO_ZERO.step(Check::Managers(cluster.reference_to(workload)), &[("workload", workload)]);
            let brief = "is scaled to zero";
            Self {
                entry: &SCALED_TO_ZERO,
                brief,
                state: brief.to_owned(),
                step: step.standing(Standing::First),
                lead: None,
            }
        })
    }

    fn kept_off(cluster: &Cluster, workload: &WorkloadId, pod: &Arc<Pod>, node: &NodeInfo) -> Option<Self> {
        let name = node.name();
        let step = |how: &str| {
            let check = Check::Describe(cluster.reference_to(workload));
            KEPT_OFF.step(check, &[("workload", workload), ("node", name), ("how", &how)]).standing(Standing::First)
        };
        let (why, step) = if pod.spec.admits(&node.node) {
            let taints =
                node.node.spec.taints.iter().filter(|taint| keeps_daemon_off(cluster, pod, taint)).collect_vec();
            let named = Some(words::list(&taints)).filter(|_| !taints.is_empty())?;
            let edit = Edit::Tolerate(taints.iter().map(|taint| tolerating(taint)).collect());
            let step =
                step(&format!("tolerate {named}")).done_by(&EditTemplate::new(cluster, pod, vec![edit]), cluster);
            (format!("it doesn't tolerate {named}"), step)
        } else {
            let unmet = pod.spec.node_selector.iter().filter(|(key, value)| node.labels().get(key) != Some(value));
            let unmet = unmet.map(|(key, value)| format!("{key}={value}")).collect_vec();
            let wanted = match &pod.spec.affinity.node.required {
                Some(affinity) if unmet.is_empty() => affinity.to_string(),
                _ => words::list(unmet),
            };
            let how = format!("if the node is of that sort, label it to match {wanted}, or else change the selector");
            (format!("it selects {wanted}, which that node lacks"), step(&how))
        };
        let required = pod.spec.affinity.node.required.iter().flat_map(NodeSelector::expressions);
        let lacking = pod.spec.node_selector.keys().chain(required.map(|rule| &rule.key));
        let labeller = lacking
            .filter(|key| !pod.spec.admits(&node.node) && !node.labels().has(key))
            .find_map(|key| Agent::labeller(key));
        Some(Self {
            lead: labeller.map(|agent| Lead::Agent(agent, Some(name.clone()))),
            entry: &KEPT_OFF,
            brief: "is not on the node",
            state: format!("has no pod on {name}: {why}"),
            step,
        })
    }
}

pub fn tolerating(taint: &Taint) -> Toleration {
    Toleration {
        key: taint.key.clone(),
        operator: TolerationOperator::Exists,
        effect: taint.effect,
        ..Toleration::default()
    }
}

/// The DaemonSet controller itself adds tolerations for a cordon, for pressure, and against eviction from a node that is down.
fn keeps_daemon_off(cluster: &Cluster, pod: &Pod, taint: &Taint) -> bool {
    let is_waived = match taint.key.strip_prefix("node.kubernetes.io/") {
        Some("not-ready" | "unreachable") => taint.effect == Effect::NoExecute,
        Some("network-unavailable") => pod.spec.host_network,
        Some(state) => state == "unschedulable" || state.ends_with("-pressure"),
        None => false,
    };
    taint.repels() && !is_waived && !taint.is_tolerated(&pod.spec.tolerations, cluster.features())
}

/// `container app is in CrashLoopBackOff (Error, exit code 1; 6 restarts)`.
pub fn crash(container: &Unfinished) -> String {
    let restarts = usize::try_from(container.restarts).ok().filter(|restarts| *restarts > 0);
    let history = container
        .last_exit()
        .map(ToString::to_string)
        .into_iter()
        .chain(restarts.map(|own| count(own, "restart")))
        .join("; ");
    let history = if history.is_empty() { history } else { format!(" ({history})") };
    format!("container {} is in {}{history}", container.container, container.reason)
}
