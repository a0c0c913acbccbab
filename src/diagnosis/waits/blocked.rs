//! No node fits. The rules about obstacles say why.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::cluster::Gap;
use crate::diagnosis::caveats::Caveat;
use crate::diagnosis::entry::Entry;
use crate::diagnosis::fit_result::FitResult;
use crate::diagnosis::rule::Rule;
use crate::words::{Wording, count};

pub const ENTRIES: &[Entry] = &[];

#[derive(Clone, Debug, PartialEq)]
pub struct Blocked(&'static Entry);

impl Rule for Blocked {
    fn entry(&self) -> &'static Entry {
        self.0
    }
}

impl WaitRule for Blocked {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        Some(Self(unplaced.trusted?.root_cause.as_ref()?.rules().first()?.entry()))
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let Some(FitResult { root_cause: Some(root_cause), preemption, .. }) = facts.fit_result else {
            return Wording::plain("no node fits");
        };
        let is_unlisted = facts.caveats.iter().any(|caveat| matches!(caveat, Caveat::Gap(_, Gap::NotInFiles)));
        let mut wording = root_cause.words(facts.pod, is_unlisted, facts.now);
        if let Some(best) = preemption.candidates().first().filter(|_| root_cause.terminating().is_none()) {
            wording.headline = format!("may preempt {}; {}", count(best.victims.len(), "pod"), wording.headline);
        }
        wording.then_some(facts.neglect())
    }
}
