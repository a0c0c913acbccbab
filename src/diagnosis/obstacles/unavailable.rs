//! The nodes that the pod could use are in a passing state, such as not ready or being removed.

use super::rule::{ObstacleRule, Telling};
use crate::addons::is_going_away;
use crate::cluster::Cluster;
use crate::diagnosis::phrases::closed;
use crate::diagnosis::phrases::node_state::most_telling;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::{Stage, is_passing};
use crate::engine::Reason;
use crate::fixes::{Blocker, Candidate, FilterFailure, Impact, Remedy, Setting};
use crate::model::{Taint, Text};
use crate::simulation::{Step, steps};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Unavailable;

impl ObstacleRule for Unavailable {
    fn code(&self) -> &'static str {
        "nodes-unavailable"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let lead = most_telling(&scene.groups).filter(|_| scene.stage == Stage::Closed)?;
        is_passing(&lead.reason).then_some(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        closed::words(telling.groups, telling.cuts)
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let (Blocker::Trouble(_), Reason::Taint(taint)) = (failure.blocker, failure.reason()) else {
            return Vec::new();
        };
        if failure.node.node.spec.taints.iter().any(is_going_away) {
            return Vec::new();
        }
        vec![Candidate::new(Impact::Provision, Heal { node: failure.node.name().clone(), taint: taint.clone() })]
    }
}

/// Ends the trouble that the taint reports.
#[derive(Clone, Debug, PartialEq)]
struct Heal {
    node: Text,
    taint: Taint,
}

impl Remedy for Heal {
    fn steps(&self) -> Vec<Step> {
        vec![steps::SetTaint::Remove { node: self.node.clone(), key: self.taint.key.clone() }.into()]
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let Self { node, taint } = self;
        if taint.marks_node_down() {
            format!("get {node} back to Ready")
        } else {
            format!("clear up what has {node} tainted {}", taint.key)
        }
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        Vec::new()
    }

    fn is_outside_api(&self) -> bool {
        true
    }
}
