//! Adding nodes like one that exists.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::grammar::keyword;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::addons::is_transient;
use crate::cluster::Cluster;
use crate::model::{HOSTNAME_LABEL, MAX_NODES, Meta, Node, Object, Text, ZONE_LABEL};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::{find_node, zones};
use crate::simulation::nodes::copy_drivers;

#[derive(Clone, Debug, PartialEq)]
pub struct Add {
    pub nodes: NewNodes,
    pub like: Text,
    pub zone: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewNodes {
    Count(usize),
    Named(Text),
}

impl Verb for Add {
    const FORMS: &[Form] =
        &[Form::new("add COUNT nodes|node NAME like NODE [in ZONE]", "add nodes, with their DaemonSet pods")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let nodes = match arguments.word()? {
            "node" if arguments.peek() == Some("like") => NewNodes::Count(1),
            "node" => NewNodes::Named(arguments.word()?.into()),
            word => {
                let count = word.parse().ok().filter(|count| (1..=MAX_NODES).contains(count));
                let count = count.ok_or_else(|| StepError::malformed(word, "a number of nodes from 1 to 5000"))?;
                if arguments.peek() != Some("like") {
                    keyword(arguments.word()?, "the word \"nodes\"", &["nodes", "node"])?;
                }
                NewNodes::Count(count)
            }
        };
        keyword(arguments.word()?, "the word \"like\"", &["like"])?;
        let like = arguments.node()?;
        let zone = if arguments.skip_if("in") { Some(arguments.word()?.into()) } else { None };
        Ok(Self { nodes, like, zone })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.add(["1", "node"]),
            [.., "like"] => offers.nodes(),
            [.., "in"] => offers.add(zones(offers.cluster)),
            _ if typed.contains(&"in") => {}
            _ if typed.contains(&"like") => offers.add(["in"]),
            [_, _] => offers.add(["nodes"]),
            _ => offers.add(["like"]),
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Self { nodes, like, zone } = self;
        let Simulation { world, controllers, scheduler, .. } = simulation;
        let model = find_node(world.cluster(), like)?.node.clone();
        let is_free = |name: &Text| world.cluster().node(name).is_none();
        let names = match nodes {
            NewNodes::Named(name) if is_free(name) => vec![name.clone()],
            NewNodes::Named(name) => return Err(StepError::Inapplicable(format!("node {name} already exists"))),
            NewNodes::Count(count) => {
                (1..).map(|number| format!("new-node-{number}").into()).filter(is_free).take(*count).collect()
            }
        };
        let name_keys = name_keys(world.cluster(), &model);
        for name in &names {
            world.token.check()?;
            let node = fresh_copy(&model, &name_keys, name, zone.as_ref());
            world.put(Object::Node(Arc::new(node)));
            copy_drivers(world, like, name);
        }
        controllers.alert_daemon_sets(world, &names, Some(like));
        // A node's DaemonSet pods are made as it joins, before it is ready for any other pod.
        controllers.run(world)?;
        Ok(scheduler.run(world, controllers)?)
    }
}

impl fmt::Display for Add {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nodes, like, zone } = self;
        match nodes {
            NewNodes::Count(1) => write!(f, "add 1 node like {like}")?,
            NewNodes::Count(count) => write!(f, "add {count} nodes like {like}")?,
            NewNodes::Named(name) => write!(f, "add node {name} like {like}")?,
        }
        zone.iter().try_for_each(|zone| write!(f, " in {zone}"))
    }
}

/// The labels that hold the node's name. One that another node shares only happens to, as for node `gpu` in pool `gpu`.
fn name_keys(cluster: &Cluster, node: &Node) -> Vec<Text> {
    let bearers = |key: &Text| cluster.nodes().iter().filter(|own| own.labels().get(key) == Some(node.name())).count();
    let own = node
        .labels()
        .iter()
        .filter(|(key, value)| *key == HOSTNAME_LABEL || (*value == node.name() && bearers(key) == 1));
    own.map(|(key, _)| key.clone()).collect()
}

/// Healthy, uncordoned and without images. Drivers repeat the node's name and zone under keys of their own.
fn fresh_copy(model: &Node, name_keys: &[Text], name: &Text, zone: Option<&Text>) -> Node {
    let own = |(key, value): (&Text, &Text)| match zone {
        _ if name_keys.contains(key) => (key.clone(), name.clone()),
        Some(zone) if Some(value) == model.zone() && key.ends_with("zone") => (key.clone(), zone.clone()),
        _ => (key.clone(), value.clone()),
    };
    let labels = model.labels().iter().map(own).chain(zone.map(|zone| (ZONE_LABEL.into(), zone.clone()))).collect();
    let mut node = Node { metadata: Meta { name: name.clone(), labels, ..Meta::default() }, ..model.clone() };
    node.spec.unschedulable = false;
    node.spec.taints.retain(|taint| !is_transient(taint));
    node.status.conditions.clear();
    node.status.images.clear();
    node
}
