//! The nodes that a step or a plan is for.

use std::fmt;

use itertools::Itertools;

use super::error::StepError;
use super::names::find_node;
use crate::addons::pool_of;
use crate::cluster::Cluster;
use crate::model::{LabelSelector, Node, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Nodes {
    Named(Vec<Text>),
    Pool(Text),
    Selected(LabelSelector),
}

impl Nodes {
    /// Never empty.
    pub fn find(&self, cluster: &Cluster) -> Result<Vec<Text>, StepError> {
        let all = || cluster.nodes().iter().map(|info| &*info.node);
        let those = |is_meant: &dyn Fn(&Node) -> bool| {
            let names = all().filter(|node| is_meant(node)).map(|node| node.name().clone()).collect_vec();
            (!names.is_empty()).then_some(names)
        };
        match self {
            Self::Named(names) => {
                names.iter().unique().map(|name| Ok(find_node(cluster, name)?.name().clone())).collect()
            }
            Self::Pool(pool) => those(&|node| pool_of(node).as_ref() == Some(pool)).ok_or_else(|| {
                let pools = all().filter_map(pool_of).unique().map(|name| name.to_string());
                StepError::unknown(pool, "a pool that has nodes", pools)
            }),
            Self::Selected(selector) => those(&|node| selector.matches(node.labels()))
                .ok_or_else(|| StepError::Inapplicable(format!("no node matches {selector}"))),
        }
    }
}

impl From<&Text> for Nodes {
    fn from(name: &Text) -> Self {
        Self::Named(vec![name.clone()])
    }
}

impl fmt::Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(names) => names.iter().format(" ").fmt(f),
            Self::Pool(pool) => write!(f, "pool {pool}"),
            Self::Selected(selector) => write!(f, "-l {selector}"),
        }
    }
}
