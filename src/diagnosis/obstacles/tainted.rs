//! The nodes that the pod could use are reserved for other pods.

use super::rule::{ObstacleRule, Telling};
use crate::cluster::Cluster;
use crate::diagnosis::phrases::closed;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::fixes::{Blocker, Candidate, FilterFailure, Impact, Operation, Remedy, Setting};
use crate::model::{Taint, Text, Toleration, TolerationOperator};
use crate::simulation::{Edit, Step, steps};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Tainted;

impl ObstacleRule for Tainted {
    fn code(&self) -> &'static str {
        "taint-untolerated"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        (scene.stage == Stage::Closed).then_some(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        closed::words(telling.groups, telling.cuts)
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Blocker::Taint(taint) = *failure.blocker else { return Vec::new() };
        let case = failure.case;

        let operator = if taint.value.is_empty() { TolerationOperator::Exists } else { TolerationOperator::Equal };
        let exact = Toleration {
            key: taint.key.clone(),
            operator,
            value: taint.value.clone(),
            effect: taint.effect,
            seconds: None,
        };
        let tolerate = |impact| case.edit(impact, Edit::Tolerate(vec![exact.clone()]));
        if taint.marks_control_plane() {
            return vec![tolerate(Impact::LastResort)];
        }
        let spec = &case.pod.spec;
        let is_meant_for_it = spec.tolerations.iter().any(|own| own.nearly_tolerates(taint))
            || spec.node_selector.iter().any(|(_, value)| *value == taint.value && !value.is_empty())
            || spec.all_containers().any(|container| container.resources.requests.has(&taint.key));
        let impact = if is_meant_for_it { Impact::Correction } else { Impact::Concession };
        let untaint = Untaint { node: failure.node.name().clone(), taint: taint.clone() };
        vec![tolerate(impact), Candidate::new(Impact::Disruptive, untaint)]
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Untaint {
    node: Text,
    taint: Taint,
}

impl Remedy for Untaint {
    fn steps(&self) -> Vec<Step> {
        vec![steps::SetTaint::Remove { node: self.node.clone(), key: self.taint.key.clone() }.into()]
    }

    fn operations(&self, _: &Cluster) -> Option<Vec<Operation>> {
        Some(vec![Operation::Untaint { node: self.node.clone(), key: self.taint.key.clone() }])
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        format!("remove the taint {} from {}", self.taint, self.node)
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        vec![format!("Any pod can land on {} from then on.", self.node)]
    }
}
