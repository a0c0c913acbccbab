//! Adding or removing a taint.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::{removal, taint};
use super::offers::Offers;
use super::target::change_nodes;
use super::verb::{Form, Verb};
use crate::model::{ControllerType, Effect, Features, Pod, Taint, Text};
use crate::simulation::cancel::Cancelled;
use crate::simulation::decision::RemovalCause;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::pods::pods_on;
use crate::simulation::selection::Nodes;
use crate::words::agree;

#[derive(Clone, Debug, PartialEq)]
pub enum SetTaint {
    Add { nodes: Nodes, taint: Taint },
    Remove { nodes: Nodes, key: Text },
}

impl Verb for SetTaint {
    const FORMS: &[Form] = &[Form::new("taint NODES KEY[=VALUE]:EFFECT|KEY-", "add or remove a taint")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let nodes = arguments.nodes_before(1)?;
        let word = arguments.word()?;
        if let Some(key) = removal(word) {
            return Ok(Self::Remove { nodes, key });
        }
        Ok(Self::Add { nodes, taint: taint(word)? })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            _ if offers.selection(typed) => {}
            [_, node] | [_, "pool" | "-l", node] => {
                let own = offers.cluster.node(node).into_iter().flat_map(|info| &info.node.spec.taints);
                offers.add(own.map(|taint| format!("{}-", taint.key)));
                if let Some((head, _)) = offers.partial.split_once(':') {
                    offers
                        .add(["NoSchedule", "NoExecute", "PreferNoSchedule"].map(|effect| format!("{head}:{effect}")));
                }
                offers.taints();
            }
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        match self {
            Self::Add { nodes, taint } => add(simulation, nodes, taint),
            Self::Remove { nodes, key } => remove(simulation, nodes, key),
        }
    }
}

impl fmt::Display for SetTaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add { nodes, taint } => write!(f, "taint {nodes} {taint}"),
            Self::Remove { nodes, key } => write!(f, "taint {nodes} {key}-"),
        }
    }
}

fn add(simulation: &mut Simulation, nodes: &Nodes, taint: &Taint) -> Result<(), StepError> {
    let names = nodes.find(simulation.cluster())?;
    change_nodes(&mut simulation.world, nodes, |node| {
        node.spec.taints.retain(|own| (&own.key, own.effect) != (&taint.key, taint.effect));
        node.spec.taints.push(taint.clone());
        Ok(())
    })?;
    if taint.effect == Effect::NoExecute {
        evict_for_taint(simulation, &names, taint)?;
        // A pod that still waits for the node is not evicted, but its DaemonSet withdraws it.
        simulation.controllers.alert_daemon_sets(&mut simulation.world, &names, None);
    }
    Ok(())
}

fn remove(simulation: &mut Simulation, nodes: &Nodes, key: &Text) -> Result<(), StepError> {
    let cluster = simulation.cluster();
    let names = nodes.find(cluster)?;
    let keys = || {
        names
            .iter()
            .filter_map(|name| cluster.node(name))
            .flat_map(|info| &info.node.spec.taints)
            .map(|own| own.key.as_str())
    };
    if !keys().contains(key.as_str()) {
        return Err(StepError::unknown(
            key,
            agree(names.len(), "a taint of that node", "a taint of those nodes"),
            keys(),
        ));
    }
    change_nodes(&mut simulation.world, nodes, |node| {
        node.spec.taints.retain(|taint| taint.key != *key);
        Ok(())
    })?;
    simulation.controllers.alert_daemon_sets(&mut simulation.world, &names, None);
    Ok(())
}

/// How many seconds the pod may stay under a `NoExecute` taint, or `None` for ever.
fn stay(pod: &Pod, taint: &Taint, features: Features) -> Option<i64> {
    let toleration = pod.spec.tolerations.iter().find(|own| own.tolerates(taint, features));
    toleration.map_or(Some(0), |own| own.seconds.map(|seconds| seconds.max(0)))
}

/// Those that leave at the same time go together, and are replaced before the next leave.
pub fn evict_for_taint(simulation: &mut Simulation, nodes: &[Text], taint: &Taint) -> Result<(), Cancelled> {
    let pods = nodes
        .iter()
        .flat_map(|node| pods_on(simulation.cluster(), node))
        .filter(|pod| !pod.is_mirror() && !pod.is_terminating());
    // Whatever a dump says, the controller has its pods put up with a node that is down.
    let pods = pods.filter(|pod| !(pod.is_managed_by(ControllerType::DaemonSet) && taint.marks_node_down()));
    let leaving = pods.filter_map(|pod| Some((stay(pod, taint, simulation.cluster().features())?, pod.clone())));
    let leaving = leaving.sorted_by(|a, b| (a.0, &a.1.key).cmp(&(b.0, &b.1.key))).collect_vec();
    let taint = Arc::new(taint.clone());
    simulation.world.token.expect(leaving.len());
    for wave in leaving.chunk_by(|a, b| a.0 == b.0) {
        for (after_seconds, pod) in wave {
            simulation.world.token.check()?;
            simulation.world.token.advance(1);
            if simulation.world.holds(pod) {
                simulation.disrupt(pod, &RemovalCause::Taint { taint: taint.clone(), after_seconds: *after_seconds });
            }
        }
        simulation.settle()?;
    }
    Ok(())
}
