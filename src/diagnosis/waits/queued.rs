//! A node fits, and the scheduler will get to it.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::Rule;
use crate::words::Wording;

entries! {
    QUEUED = "queued",
        "A node fits, and the scheduler will get to it",
        "Wait a moment. If that lasts, check that the scheduler runs";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Queued;

impl Rule for Queued {
    fn entry(&self) -> &'static Entry {
        &QUEUED
    }
}

impl WaitRule for Queued {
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
