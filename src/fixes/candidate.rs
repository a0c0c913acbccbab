//! A change that is worth simulating.

use std::sync::Arc;

use itertools::Itertools;

use super::impact::Impact;
use super::remedies::{EditTemplate, MovePods};
use super::remedy::{AnyRemedy, Remedy};
use crate::model::OrderBy;
use crate::simulation::Step;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub remedies: Vec<AnyRemedy>,
    pub impact: Impact,
    /// Whether its failure is worth telling.
    pub is_tempting: bool,
}

impl Candidate {
    pub fn new(impact: Impact, remedy: impl Remedy) -> Self {
        Self { remedies: vec![Arc::new(remedy)], impact, is_tempting: false }
    }

    pub fn tempting(self) -> Self {
        Self { is_tempting: true, ..self }
    }

    /// Both together, with the edits of one target as one remedy, and moves while a node is still cordoned.
    pub fn and(mut self, other: &Self) -> Self {
        for remedy in &other.remedies {
            match self.remedies.iter_mut().find_map(|own| merged(&**own, &**remedy).map(|merged| (own, merged))) {
                Some((own, merged)) => *own = Arc::new(merged),
                None => {
                    if !self.remedies.contains(remedy) {
                        self.remedies.push(remedy.clone());
                    }
                }
            }
        }
        self.remedies.order_by(|remedy| !remedy.is_a::<MovePods>());
        Self { impact: self.impact.max(other.impact), is_tempting: false, ..self }
    }

    /// The order in which candidates are tried and fixes are shown.
    pub fn rank(&self) -> (Impact, usize) {
        let size = |remedy: &AnyRemedy| remedy.as_a::<EditTemplate>().map_or(1, |remedy| remedy.edits.len());
        (self.impact, self.remedies.iter().map(size).sum())
    }

    /// Its remedy, if it has just one and that is a `T`.
    pub fn only<T: Remedy>(&self) -> Option<&T> {
        match &self.remedies[..] {
            [only] => only.as_a(),
            _ => None,
        }
    }

    pub fn steps(&self) -> Vec<Step> {
        self.remedies.iter().flat_map(|remedy| remedy.steps()).collect()
    }
}

/// Two edits of one target as one.
fn merged(first: &dyn Remedy, second: &dyn Remedy) -> Option<EditTemplate> {
    let first = first.as_a::<EditTemplate>()?;
    let second = second.as_a::<EditTemplate>().filter(|second| second.target == first.target)?;
    let mut both = first.clone();
    both.edits.extend(second.edits.iter().filter(|edit| !first.edits.contains(edit)).cloned());
    Some(both)
}

/// Each of the first together with each of the second.
pub fn both_ways(first: Vec<Candidate>, second: Vec<Candidate>) -> Vec<Candidate> {
    first.into_iter().cartesian_product(second).map(|(first, second)| first.and(&second)).collect()
}
