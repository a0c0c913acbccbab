//! A node fits, yet the scheduler has never tried the pod.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::words::{self, Wording};

#[derive(Clone, Debug, PartialEq)]
pub struct Neglected;

impl WaitRule for Neglected {
    fn code(&self) -> &'static str {
        "never-tried"
    }

    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        unplaced.facts.untried.then_some(Self)
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let fits = facts.fits();
        let age = words::age(facts.pod.created, facts.now);
        Wording::new(
            "fits but never tried: is the scheduler down?",
            format!("{fits}, yet the scheduler has not tried it in {age}. The scheduler may be down or backed up."),
        )
    }
}
