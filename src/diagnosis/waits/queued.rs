//! A node fits, and the scheduler will get to it.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Queued;

impl WaitRule for Queued {
    fn code(&self) -> &'static str {
        "queued"
    }

    fn recognise(_: &Unplaced<'_>) -> Option<Self> {
        Some(Self)
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        facts.is_overdue()
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        Wording::new("fits; waiting for the scheduler", format!("{} and should be placed in a moment.", facts.fits()))
    }
}
