//! The nodes that the pod could use are cordoned.

use itertools::Itertools;

use super::rule::{ObstacleRule, Telling};
use crate::cluster::Cluster;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::phrases::closed;
use crate::diagnosis::phrases::node_state::most_telling;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::fixes::{Blocker, Candidate, FilterFailure, Impact, Operation, Operations, Remedy, Setting, blocker};
use crate::model::{CORDON_TAINT, Text};
use crate::simulation::{Step, steps};
use crate::words::{self, Wording, agree};

entries! {
    NODES_CORDONED = "nodes-cordoned",
        "The nodes that it could use are cordoned",
        "Uncordon them, once the work for which they were cordoned is done";
}

const MAX_UNCORDONED: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Cordoned;

impl Rule for Cordoned {
    fn entry(&self) -> &'static Entry {
        &NODES_CORDONED
    }
}

impl ObstacleRule for Cordoned {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let lead = most_telling(&scene.groups).filter(|_| scene.stage == Stage::Closed)?;
        (blocker(&lead.reason) == Blocker::Cordon).then_some(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        closed::words(telling.groups, telling.cuts)
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        if *failure.blocker != Blocker::Cordon {
            return Vec::new();
        }
        let FilterFailure { case, group, .. } = *failure;
        let counts =
            [1, case.waiting.len(), MAX_UNCORDONED].map(|count| count.min(group.nodes.len()).min(MAX_UNCORDONED));
        let names = |count| group.nodes.iter().take(count).map(|index| case.node(*index).name().clone()).collect();
        counts.into_iter().dedup().map(|count| Candidate::new(Impact::Routine, Uncordon(names(count)))).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Uncordon(Vec<Text>);

impl Remedy for Uncordon {
    fn steps(&self) -> Vec<Step> {
        self.0.iter().map(|node| steps::Cordon { nodes: node.into(), cordoned: false }.into()).collect()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        // Uncordoning leaves the cordon's taint to the node controller. Taking it off first works with or without one.
        let untaints = self.0.iter().filter_map(|node| Operation::untaint(cluster, node, CORDON_TAINT));
        Ok(untaints.chain([Operation::Cordon { nodes: self.0.clone(), cordoned: false }]).collect())
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("uncordon {}", words::some(&self.0, 3))
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Check that the work for which {} cordoned is done.", agree(self.0.len(), "it was", "they were"))]
    }
}
