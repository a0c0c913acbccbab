//! A node fits, yet the scheduler turned the pod away.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::check::SelfCheck;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::model::Text;
use crate::words::{Wording, quote};

entries! {
    TURNED_AWAY = "turned-away",
        "A node fits, yet the scheduler turned it away",
        "Wait up to five minutes for the scheduler to retry. If it says the same again, look at the extender, plugin \
         or profile behind its message";
}

#[derive(Clone, Debug, PartialEq)]
pub struct TurnedAway {
    said: Text,
}

impl Rule for TurnedAway {
    fn entry(&self) -> &'static Entry {
        &TURNED_AWAY
    }
}

impl WaitRule for TurnedAway {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        Some(Self { said: unplaced.facts.said?.clone() })
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        *facts.check != SelfCheck::Stale || facts.is_overdue()
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let said = &self.said;
        let fits = facts.fits();
        match facts.check {
            SelfCheck::Agrees => Wording::new(
                "fits, but binding it failed",
                quote::after(&format!("{fits}, but binding it failed"), said),
            ),
            SelfCheck::Stale => Wording::new(
                "fits now; waiting for the scheduler to retry",
                format!("{fits} now, and should be placed when the scheduler next tries it."),
            ),
            SelfCheck::Differs(_) | SelfCheck::None => Wording::new(
                format!("scheduler says: {}", quote::decoded(said)),
                quote::after(
                    &format!("{fits} by the rules that unpend knows, yet the scheduler turns it away"),
                    &quote::decoded(said),
                ),
            ),
        }
    }
}
