//! The chain from a symptom to the cause behind it.

use std::sync::Arc;

use itertools::Itertools;

use super::agenda::Agenda;
use crate::model::{Pod, WorkloadId};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Trail {
    /// Each waits for the next. Never empty.
    pub links: Vec<Link>,
    /// Whether the last waits for one before it.
    pub is_circle: bool,
    /// `None` if all that was looked at is in order.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// A clause, which is the same for all who wait for it.
    pub summary: String,
    pub agenda: Arc<Agenda>,
}

/// A program or a pod that was looked at.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub role: String,
    /// `None` if it is not in sight.
    pub workload: Option<WorkloadId>,
    /// The one that stands for it.
    pub pod: Option<Arc<Pod>>,
    /// Of what is wrong with it.
    pub code: Option<&'static str>,
    /// For a headline.
    pub brief: String,
    pub sentence: String,
}

impl Trail {
    /// `otherwise` is what is left to suspect if the first link is in order.
    pub fn added_to(&self, cause: Wording, is_sole: bool, otherwise: Option<&str>) -> Wording {
        let own = &cause.headline;
        let headline = match self.links.iter().rfind(|link| link.code.is_some()) {
            Some(_) if self.is_circle => format!("deadlock: {own}"),
            Some(root) if is_sole => format!("{}; {own}", root.brief),
            Some(root) => format!("{own}; {}", root.brief),
            None => own.clone(),
        };
        let circle = self.is_circle.then_some("That is a circle, which won't end by itself.");
        Wording { headline, ..cause }
            .then(self.links.iter().map(|link| &link.sentence).join(" "))
            .then_some(circle)
            .then_some(otherwise.filter(|_| self.fault.is_none() && self.links[0].pod.is_some()))
    }
}
