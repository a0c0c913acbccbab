//! The note on what is selected, which the user copies or saves.

use super::screen::Subject;
use super::state::State;
use crate::diagnosis::Tracer;
use crate::model::WorkloadId;
use crate::report::{note, triggers};
use crate::runtime::View;

/// One about a simulated cluster says so first.
pub fn on(state: &State, subject: &Subject) -> Option<String> {
    let mut text = text(state, subject)?;
    if state.what_if.mirrored {
        text.insert_str(0, "SIMULATED: this is a what-if, not the real cluster.\n");
    }
    Some(text)
}

fn text(state: &State, subject: &Subject) -> Option<String> {
    let View { snapshot, profiles, .. } = &state.view;
    let fix = state.advice(&subject.fixes_question()?).and_then(|advice| Some(state.fix_text(advice.fixes.first()?)));
    let changed = |id: &WorkloadId| {
        let all = state.triggers(id).unwrap_or_default();
        all.iter().map(|own| triggers::sentence(own, all.len() > 1, id, snapshot.now())).collect::<Vec<_>>()
    };
    let Some(key) = subject.pod() else {
        let Subject::Workload(id, _) = subject else { return None };
        let overview = state.overview()?;
        let waiting = overview.waiting.iter().find(|waiting| waiting.id == *id)?;
        return Some(note::of_uncreated(snapshot, waiting.uncreated.first()?, &changed(id), fix.as_ref()));
    };
    Some(match state.focus(key) {
        Some(focus) => note::of_pod(
            snapshot,
            &focus.diagnosis,
            focus.matrix.as_ref(),
            &changed(&snapshot.cluster.workload_of(&focus.diagnosis.pod)),
            fix.as_ref(),
        ),
        None => note::of_pod(
            snapshot,
            &Tracer::new(&snapshot.cluster, profiles, snapshot.now()).diagnose(snapshot.cluster.pod(key)?),
            None,
            &[],
            None,
        ),
    })
}
