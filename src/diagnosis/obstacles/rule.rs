//! What a rule about the last nodes has to say.

use crate::diagnosis::particulars::Lack;
use crate::diagnosis::phrases::scope;
use crate::diagnosis::rejected::{Cut, Group};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::fixes::{Candidate, FilterFailure};
use crate::model::Pod;
use crate::words::{Wording, sentence};

pub trait ObstacleRule: Rule {
    fn recognise(scene: &Scene<'_>) -> Option<Self>
    where
        Self: Sized;

    fn words(&self, telling: &Telling<'_>) -> Wording;

    /// For an obstacle that two amounts explain.
    fn lack(&self, _telling: &Telling<'_>) -> Option<Lack> {
        None
    }

    fn extent(&self) -> Extent {
        Extent::LastNodes
    }

    /// A sentence to end the story with, after any remarks.
    fn closing(&self) -> Option<&'static str> {
        None
    }

    /// Ways past a blocker of its own sort, and none for any other.
    ///
    /// Every rule is asked about every near miss, not only the one that was recognised: the best fix is often on a node
    /// that fell away earlier, for another reason.
    fn propose(_failure: &FilterFailure<'_>) -> Vec<Candidate>
    where
        Self: Sized,
    {
        Vec::new()
    }
}

/// What an obstacle is true of, which decides what the story says of the other nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The fault lies with the pod or what it refers to, so a list of nodes adds nothing.
    Pod,
    /// It would stop the pod on any node, so what narrowed the choice is beside the point.
    AllNodes,
    LastNodes,
    /// As `LastNodes`, and its words name the closed nodes that matter themselves.
    LastAndClosedNodes,
}

/// What the words for an obstacle may refer to.
pub struct Telling<'a> {
    pub pod: &'a Pod,
    pub cuts: &'a [Cut],
    /// Of the last nodes, the largest first.
    pub groups: &'a [Group],
    /// Whether the files hold none of some kind, so that "doesn't exist" may only mean "wasn't dumped".
    pub is_unlisted: bool,
    /// Whether terminating pods are all that is in the way on some node.
    pub is_clearing: bool,
    /// Whether any pod on the last nodes has a lower priority.
    pub outranks_some: bool,
}

impl Telling<'_> {
    /// For an obstacle whose reasons speak for themselves.
    pub fn by_groups(&self, headline: impl Into<String>) -> Wording {
        Wording::new(headline, sentence(&scope::opening(self.groups)))
    }
}
