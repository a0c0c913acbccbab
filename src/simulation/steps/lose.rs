//! An outage of a node or a zone.

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::keyword;
use super::offers::Offers;
use super::taint::evict_for_taint;
use super::target::change_node;
use super::verb::{Form, Verb};
use crate::cluster::Cluster;
use crate::model::{Condition, Effect, Node, Object, Pod, Taint, Text, UNREACHABLE_TAINT};
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::zones;
use crate::simulation::pods::{is_live, pods_on};
use crate::simulation::selection::Nodes;

#[derive(Clone, Debug, PartialEq)]
pub enum Lose {
    Node(Text),
    /// A pool or a selector.
    Nodes(Nodes),
    Zone(Text),
}

impl Verb for Lose {
    const FORMS: &[Form] =
        &[Form::new("lose [node] NODE|zone ZONE|pool NAME|-l SELECTOR", "have nodes stop answering")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        if arguments.remaining() < 2 {
            let word = arguments.node()?;
            return match word.strip_prefix("zone/") {
                Some(zone) => Ok(Self::Zone(zone.into())),
                None if word == "zone" => Err(arguments.incomplete()),
                None => Ok(Self::Node(word)),
            };
        }
        if matches!(arguments.peek(), Some("pool" | "-l")) {
            return arguments.nodes().map(Self::Nodes);
        }
        match keyword(arguments.word()?, "node or zone", &["node", "zone"])? {
            "zone" => Ok(Self::Zone(arguments.word()?.into())),
            _ => Ok(Self::Node(arguments.word()?.into())),
        }
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => {
                offers.add(["zone", "node", "pool", "-l"]);
                offers.nodes();
            }
            [_, "zone"] => offers.add(zones(offers.cluster)),
            [_, "node"] => offers.nodes(),
            _ => drop(offers.selection(typed)),
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let zone = match self {
            Self::Node(node) => return lose(simulation, &Nodes::from(node).find(simulation.cluster())?),
            Self::Nodes(nodes) => return lose(simulation, &nodes.find(simulation.cluster())?),
            Self::Zone(zone) => zone,
        };
        let nodes = simulation.cluster().nodes().iter().filter(|info| info.node.zone() == Some(zone));
        let names = nodes.map(|info| info.name().clone()).collect_vec();
        if names.is_empty() {
            return Err(StepError::unknown(zone, "a zone of this cluster", zones(simulation.cluster())));
        }
        simulation.world.autoscaling_mut().lost_zones.push(zone.clone());
        lose(simulation, &names)
    }
}

impl fmt::Display for Lose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(node) => write!(f, "lose node {node}"),
            Self::Nodes(nodes) => write!(f, "lose {nodes}"),
            Self::Zone(zone) => write!(f, "lose zone {zone}"),
        }
    }
}

/// The nodes stay listed, as they do in an outage, so that they still count as domains of a spread.
fn lose(simulation: &mut Simulation, names: &[Text]) -> Result<(), StepError> {
    let unreachable = |effect| Taint { key: UNREACHABLE_TAINT.into(), effect, ..Taint::default() };
    let silent = Arc::new(Condition {
        kind: "Ready".into(),
        status: "Unknown".into(),
        reason: "NodeStatusUnknown".into(),
        ..Condition::default()
    });
    let are_evicted = is_within_eviction_limits(simulation.cluster(), names);
    for name in names {
        simulation.world.token.check()?;
        change_node(&mut simulation.world, name, |node| {
            node.spec.taints.retain(|taint| !taint.marks_node_down());
            node.spec.taints.push(unreachable(Effect::NoSchedule));
            node.spec.taints.extend(are_evicted.then(|| unreachable(Effect::NoExecute)));
            node.status.conditions = vec![silent.clone()];
            Ok(())
        })?;
    }
    if are_evicted {
        evict_for_taint(simulation, names, &unreachable(Effect::NoExecute))?;
    } else {
        simulation.world.note(Note::EvictionsSuspended);
    }
    let left = names.iter().flat_map(|name| pods_on(simulation.cluster(), name)).filter(|pod| is_live(pod));
    let left = left.cloned().collect_vec();
    let stranded = left.iter().filter(|pod| !pod.is_tied_to_node()).count();
    if are_evicted && stranded > 0 {
        simulation.world.note(Note::Stranded(stranded));
    }
    for pod in left {
        simulation.world.put(Object::Pod(Arc::new(Pod { ready: false, ..Pod::clone(&pod) })));
    }
    // In mid-rollout, a DaemonSet deletes each outdated pod that is no longer ready.
    simulation.controllers.alert_daemon_sets(&mut simulation.world, &[], None);
    Ok(())
}

/// The node controller evicts nothing once every node is down, nor in a small zone of which most but not all are.
fn is_within_eviction_limits(cluster: &Cluster, lost: &[Text]) -> bool {
    const LARGE_ZONE: usize = 50;
    const UNHEALTHY_PERCENT: usize = 55;

    let lost: HashSet<_> = lost.iter().collect();
    let is_down = |node: &Node| node.unready().is_some() || lost.contains(node.name());
    let nodes = || cluster.nodes().iter().map(|info| &*info.node);
    let zone = nodes().find(|node| lost.contains(node.name())).and_then(Node::zone);
    let in_zone = || nodes().filter(|node| node.zone() == zone);
    let (all, down) = (in_zone().count(), in_zone().filter(|node| is_down(node)).count());
    let is_mostly_down = down > 2 && down < all && down * 100 >= all * UNHEALTHY_PERCENT;
    let is_held_back = nodes().all(is_down) || (is_mostly_down && all <= LARGE_ZONE);
    !is_held_back
}
