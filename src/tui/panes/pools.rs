//! Why each of an autoscaler's pools gives a pod no node.

use super::page::Content;
use super::pane::WORKING;
use crate::config::Action;
use crate::diagnosis::Diagnosis;
use crate::model::Key;
use crate::report::{Document, Span, Tone, cause, pools};
use crate::runtime::Query;
use crate::runtime::questions::PodQuestion;
use crate::tui::screen::Subject;
use crate::tui::state::State;

/// Empty unless there are several pools, and none will do.
pub fn pool_table(diagnosis: &Diagnosis) -> Document {
    let mut document = Document::default();
    if let Some(prospect) = diagnosis.telling_prospect() {
        document.table(pools::refusals(prospect, usize::MAX));
    }
    document
}

pub struct Pools(pub Key);

impl Content for Pools {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let mut page = Document::default();
        match state.focus(&self.0) {
            _ if state.is_gone(&self.0) => page.paragraph(Tone::Dim.on("This pod no longer exists.")),
            Some(focus) if focus.diagnosis.telling_prospect().is_some() => {
                page.append(cause::new_node(&focus.diagnosis, state.now()));
                page.append(pool_table(&focus.diagnosis));
            }
            Some(_) => page.paragraph(Tone::Dim.on("This pod no longer waits for a node.")),
            None => page.paragraph(Tone::Dim.on(WORKING)),
        }
        (vec![Tone::Strong.on(self.0.to_string()), "pools".into()], page)
    }

    fn queries(&self) -> Vec<Query> {
        vec![Query::new(PodQuestion(self.0.clone()))]
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Pod(self.0.clone()))
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        vec![(Action::Fixes, "fixes"), (Action::Simulate, "what-if"), (Action::Copy, "copy")]
    }
}
