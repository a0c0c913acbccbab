//! No node has the topology key of the pod's spread or pod affinity.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::label_hints::near_key;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::fixes::proposers::labels::meant_key;
use crate::fixes::{Candidate, FilterFailure, Impact};
use crate::model::{Text, WhenUnsatisfiable};
use crate::simulation::{Edit, SpreadSetting};
use crate::words::Wording;

entries! {
    TOPOLOGY_KEY_MISSING = "topology-key-missing",
        "No node has the topology key of its spread or pod affinity",
        "Label the nodes with that key, or use a key that they have";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoTopology {
    /// Which of the two it is.
    rule: &'static str,
    key: Text,
    near_key: Option<Text>,
}

impl Rule for NoTopology {
    fn entry(&self) -> &'static Entry {
        &TOPOLOGY_KEY_MISSING
    }
}

impl ObstacleRule for NoTopology {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let cluster = scene.context.cluster;
        let is_absent = |key: &Text| !cluster.nodes().iter().any(|node| node.labels().has(key));
        let (rule, key) = match (scene.unmet_need(), scene.reason()?) {
            (Some(Reason::SpreadLabelMissing(key)), _) => ("spread", key),
            (_, Reason::NoNeighbour { term, .. }) if is_absent(&term.topology_key) => {
                ("pod affinity", &term.topology_key)
            }
            _ => return None,
        };
        Some(Self { rule, key: key.clone(), near_key: near_key(cluster, key, &[]).cloned() })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Self { rule, key, near_key } = self;
        Wording::new(
            format!("no node has the topologyKey of its {rule}"),
            format!(
                "Its {rule} has topologyKey {key}, which rules out every node without that label, and none has it."
            ),
        )
        .then_some(near_key.as_ref().map(|near| format!("It probably means {near}.")))
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Reason::SpreadLabelMissing(key) = failure.reason() else { return Vec::new() };
        let change = |impact, setting| failure.case.edit(impact, Edit::Spread(key.clone(), vec![setting]));
        let mut all = Vec::new();
        if let Some(meant) = meant_key(failure.node, key) {
            all.push(change(Impact::Correction, SpreadSetting::TopologyKey(meant.clone())));
        }
        all.push(change(Impact::Concession, SpreadSetting::When(WhenUnsatisfiable::ScheduleAnyway)));
        all
    }
}
