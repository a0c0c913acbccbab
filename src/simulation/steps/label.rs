//! Setting or removing a label of a node, a pod or a template.

use std::fmt;

use super::arguments::Arguments;
use super::edit_pods::EditPods;
use super::grammar::label_change;
use super::offers::Offers;
use super::target::change_node;
use super::verb::{Form, Verb};
use crate::model::Text;
use crate::simulation::driver::Simulation;
use crate::simulation::edit::{Edit, LabelChange};
use crate::simulation::error::StepError;
use crate::simulation::names::{NODE_KINDS, Name};
use crate::simulation::selection::Nodes;

#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    Node(Text, LabelChange),
    /// A pool or a selector.
    Nodes(Nodes, LabelChange),
    /// A bare name may still turn out to be a node's.
    Named(Name, LabelChange),
}

impl Verb for Label {
    const FORMS: &[Form] = &[Form::new("label NODES|TARGET KEY=VALUE|KEY-", "set or remove a label")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        if arguments.remaining() > 2 && matches!(arguments.peek(), Some("pool" | "-l")) {
            return Ok(Self::Nodes(arguments.nodes_before(1)?, label_change(arguments.word()?)?));
        }
        let first_part = arguments.peek().and_then(|word| word.split('/').next());
        if first_part.is_some_and(|kind| NODE_KINDS.contains(&kind)) {
            return Ok(Self::Node(arguments.node()?, label_change(arguments.word()?)?));
        }
        let name = Name::parse(arguments.word()?)?;
        let name = if name.as_node().is_some() { name } else { name.or_in(arguments.namespace) };
        Ok(Self::Named(name, label_change(arguments.word()?)?))
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => {
                offers.nodes();
                offers.targets();
            }
            [_, _] => offers.node_labels(),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        match self {
            Self::Node(node, change) => label_node(simulation, node, change),
            Self::Nodes(nodes, change) => {
                nodes.find(simulation.cluster())?.iter().try_for_each(|node| label_node(simulation, node, change))
            }
            Self::Named(name, change) => {
                match name.as_node().filter(|node| simulation.cluster().node(node).is_some()) {
                    Some(node) => label_node(simulation, node, change),
                    None => EditPods { target: name.clone(), edit: Edit::Label(change.clone()) }.start(simulation),
                }
            }
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(node, change) => write!(f, "label node/{node} {change}"),
            Self::Nodes(nodes, change) => write!(f, "label {nodes} {change}"),
            Self::Named(name, change) => write!(f, "label {name} {change}"),
        }
    }
}

fn label_node(simulation: &mut Simulation, name: &Text, change: &LabelChange) -> Result<(), StepError> {
    change_node(&mut simulation.world, name, |node| {
        node.metadata.labels = change.apply(node.labels())?;
        Ok(())
    })?;
    simulation.alert_daemon_sets(name);
    Ok(())
}
