//! Nodes beside the obstacle's that would take the pod, were they not in some passing state.

use super::rule::{Finding, Place, RemarkRule};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::lead::Lead;
use crate::diagnosis::node_trouble::Trouble;
use crate::diagnosis::obstacles::Obstacle;
use crate::diagnosis::rejected::{distinct, untolerated};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::stage::{Stage, is_passing};
use crate::fixes::{Impact, NextStep, Standing};
use crate::model::Time;

pub const ENTRIES: &[Entry] = &[];

#[derive(Clone, Debug, PartialEq)]
pub struct TroubledNodes(Trouble);

impl Rule for TroubledNodes {
    fn entry(&self) -> &'static Entry {
        self.0.entry()
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let steps = self.0.next_steps(inquiry).into_iter();
        steps.map(|step| step.standing(Standing::Among(Impact::Brief))).collect()
    }

    fn lead(&self) -> Option<Lead> {
        self.0.lead()
    }
}

impl RemarkRule for TroubledNodes {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let scene = finding.scene;
        if matches!(finding.obstacle, Obstacle::Unavailable(_)) {
            return None;
        }
        // Where the obstacle is a lasting taint, the same node's trouble comes up as soon as that is mended.
        let is_next = |stage| scene.stage == Stage::Closed && stage == Some(Stage::Closed);
        let closed =
            distinct(&scene.all).filter(|judged| judged.reasons().all(is_passing) || is_next(judged.first_stage()));
        let mut troubles =
            closed.filter_map(|judged| Trouble::of(scene.context.cluster, judged.node, untolerated(judged)));
        troubles.find(|trouble| !trouble.is_leaving()).map(Self)
    }

    fn sentence(&self, _: Time) -> String {
        self.0.sentence().unwrap_or_default()
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn place(&self) -> Place {
        Place::AfterOtherNodes
    }
}
