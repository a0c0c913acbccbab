//! Adding or removing a taint.

use std::fmt;
use std::slice::from_ref;
use std::sync::Arc;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::{removal, taint};
use super::offers::Offers;
use super::target::change_node;
use super::verb::{Form, Verb};
use crate::model::{ControllerType, Effect, Features, Pod, Taint, Text};
use crate::simulation::cancel::Cancelled;
use crate::simulation::decision::RemovalCause;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::pods::pods_on;

#[derive(Clone, Debug, PartialEq)]
pub enum SetTaint {
    Add { node: Text, taint: Taint },
    Remove { node: Text, key: Text },
}

impl Verb for SetTaint {
    const FORMS: &[Form] = &[Form::new("taint NODE KEY[=VALUE]:EFFECT|KEY-", "add or remove a taint")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let node = arguments.node()?;
        let word = arguments.word()?;
        if let Some(key) = removal(word) {
            return Ok(Self::Remove { node, key });
        }
        Ok(Self::Add { node, taint: taint(word)? })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.nodes(),
            [_, node] => {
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
            Self::Add { node, taint } => add(simulation, node, taint),
            Self::Remove { node, key } => remove(simulation, node, key),
        }
    }
}

impl fmt::Display for SetTaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add { node, taint } => write!(f, "taint {node} {taint}"),
            Self::Remove { node, key } => write!(f, "taint {node} {key}-"),
        }
    }
}

fn add(simulation: &mut Simulation, name: &Text, taint: &Taint) -> Result<(), StepError> {
    change_node(&mut simulation.world, name, |node| {
        node.spec.taints.retain(|own| (&own.key, own.effect) != (&taint.key, taint.effect));
        node.spec.taints.push(taint.clone());
        Ok(())
    })?;
    if taint.effect == Effect::NoExecute {
        evict_for_taint(simulation, from_ref(name), taint)?;
        // A pod that still waits for the node is not evicted, but its DaemonSet withdraws it.
        simulation.alert_daemon_sets(name);
    }
    Ok(())
}

fn remove(simulation: &mut Simulation, name: &Text, key: &Text) -> Result<(), StepError> {
    change_node(&mut simulation.world, name, |node| {
        let taints = &mut node.spec.taints;
        if !taints.iter().any(|taint| taint.key == *key) {
            return Err(StepError::unknown(key, "a taint of that node", taints.iter().map(|taint| taint.key.as_str())));
        }
        taints.retain(|taint| taint.key != *key);
        Ok(())
    })?;
    simulation.alert_daemon_sets(name);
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
