//! The cluster is loading or can't be read whole, so all that is known is what the scheduler said.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct Unjudged;

impl WaitRule for Unjudged {
    fn code(&self) -> &'static str {
        "unjudged"
    }

    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        unplaced.trusted.is_none().then_some(Self)
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        facts.said.is_some() || facts.is_overdue()
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        match facts.said.map(|said| quote::decoded(said)) {
            Some(said) => Wording::new(format!("scheduler says: {said}"), quote::after("The scheduler says", &said))
                .then("It counts only the first filter that each node fails."),
            None => Wording::plain("the scheduler has said nothing about it yet"),
        }
    }
}
