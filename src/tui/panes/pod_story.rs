//! A pod's labelled lines, and the page that has them uncut, with why each pool gives the pod no node.

use super::fixes;
use super::page::Content;
use super::pane::WORKING;
use crate::config::Action;
use crate::diagnosis::{Diagnosis, Verdict};
use crate::model::Key;
use crate::report::brief::{Brief, Label};
use crate::report::{Document, Span, Tone, pools};
use crate::runtime::Query;
use crate::runtime::questions::{FixesQuestion, PodQuestion, TriggersQuestion};
use crate::tui::screen::Subject;
use crate::tui::state::State;

pub fn queries(state: &State, key: &Key, known: Option<&Diagnosis>) -> Vec<Query> {
    let if_stuck = known.filter(|diagnosis| diagnosis.wants_advice()).map(|diagnosis| {
        let workload = state.cluster().workload_of(&diagnosis.pod);
        [Query::new(FixesQuestion::Pod(key.clone())), Query::new(TriggersQuestion(workload))]
    });
    [Query::new(PodQuestion(key.clone()))].into_iter().chain(if_stuck.into_iter().flatten()).collect()
}

pub fn brief(state: &State, diagnosis: &Diagnosis, thorough: bool) -> Brief {
    let workload = state.cluster().workload_of(&diagnosis.pod);
    let mut brief = Brief::of_pod(diagnosis, thorough, state.now());
    if let Some(triggers) = state.triggers(&workload).filter(|_| diagnosis.stuck) {
        brief.add_changes(&triggers, &workload, if thorough { usize::MAX } else { 1 }, state.now());
    }
    if diagnosis.wants_advice() {
        brief.add_owner(state.cluster(), &workload);
        fixes::add_best(&mut brief, state, &FixesQuestion::Pod(diagnosis.pod.key.clone()));
    }
    if thorough || diagnosis.verdict == Verdict::Preempts { brief } else { brief.without(Label::Preemption) }
}

/// Empty unless there are several pools, and none will do.
pub fn pool_table(diagnosis: &Diagnosis) -> Document {
    let mut document = Document::default();
    if let Some(prospect) = diagnosis.telling_prospect() {
        document.table(pools::refusals(prospect, usize::MAX));
    }
    document
}

pub struct InFull(pub Key);

impl Content for InFull {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let mut page = Document::default();
        match state.focus(&self.0) {
            _ if state.is_gone(&self.0) => page.paragraph(Tone::Dim.on("This pod no longer exists.")),
            Some(focus) => {
                page.append(brief(state, &focus.diagnosis, true).document());
                page.append(pool_table(&focus.diagnosis));
            }
            None => page.paragraph(Tone::Dim.on(WORKING)),
        }
        (vec![Tone::Strong.on(self.0.to_string())], page)
    }

    fn queries(&self, state: &State) -> Vec<Query> {
        queries(state, &self.0, state.focus(&self.0).as_ref().map(|focus| &focus.diagnosis))
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Pod(self.0.clone()))
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        vec![(Action::Fixes, "fixes"), (Action::Simulate, "what-if"), (Action::Copy, "copy")]
    }
}
