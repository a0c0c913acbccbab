//! An outage of a node or a zone.

use std::fmt;
use std::slice::from_ref;
use std::sync::Arc;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::keyword;
use super::offers::Offers;
use super::taint::evict_for_taint;
use super::target::change_node;
use super::verb::{Form, Verb};
use crate::model::{Condition, ControllerType, Effect, Taint, Text, UNREACHABLE_TAINT};
use crate::simulation::decision::Note;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::zones;
use crate::simulation::pods::pods_on;

#[derive(Clone, Debug, PartialEq)]
pub enum Lose {
    Node(Text),
    Zone(Text),
}

impl Verb for Lose {
    const FORMS: &[Form] = &[Form::new("lose [node] NODE|zone ZONE", "have a node or a zone stop answering")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        if arguments.remaining() < 2 {
            let word = arguments.node()?;
            return match word.strip_prefix("zone/") {
                Some(zone) => Ok(Self::Zone(zone.into())),
                None if word == "zone" => Err(arguments.incomplete()),
                None => Ok(Self::Node(word)),
            };
        }
        match keyword(arguments.word()?, "node or zone", &["node", "zone"])? {
            "zone" => Ok(Self::Zone(arguments.word()?.into())),
            _ => Ok(Self::Node(arguments.word()?.into())),
        }
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => {
                offers.add(["zone", "node"]);
                offers.nodes();
            }
            [_, "zone"] => offers.add(zones(offers.cluster)),
            [_, "node"] => offers.nodes(),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let zone = match self {
            Self::Node(node) => return lose(simulation, from_ref(node)),
            Self::Zone(zone) => zone,
        };
        let nodes = simulation.cluster().nodes().iter().filter(|info| info.node.zone() == Some(zone));
        let names = nodes.map(|info| info.name().clone()).collect_vec();
        if names.is_empty() {
            return Err(StepError::unknown(zone, "a zone of this cluster", zones(simulation.cluster())));
        }
        lose(simulation, &names)
    }
}

impl fmt::Display for Lose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(node) => write!(f, "lose node {node}"),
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
    for name in names {
        simulation.world.token.check()?;
        change_node(&mut simulation.world, name, |node| {
            node.spec.taints.retain(|taint| !taint.marks_node_down());
            node.spec.taints.extend([Effect::NoSchedule, Effect::NoExecute].map(unreachable));
            node.status.conditions = vec![silent.clone()];
            Ok(())
        })?;
    }
    if names
        .iter()
        .flat_map(|name| pods_on(simulation.cluster(), name))
        .any(|pod| pod.is_managed_by(ControllerType::StatefulSet))
    {
        simulation.world.note(Note::StatefulPodsForced);
    }
    evict_for_taint(simulation, names, &unreachable(Effect::NoExecute))?;
    let stranded =
        names.iter().flat_map(|name| pods_on(simulation.cluster(), name)).filter(|pod| !pod.is_tied_to_node()).count();
    if stranded > 0 {
        simulation.world.note(Note::Stranded(stranded));
    }
    Ok(())
}
