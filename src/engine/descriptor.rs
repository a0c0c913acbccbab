//! What a plugin says about itself. Nothing else in unpend tells one plugin from another.

use super::context::Context;
use super::filter::Prepared;
use crate::cluster::{Cluster, NodeInfo};
use crate::model::{Features, Kind, Pod};

/// The extension points that bear on a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    PreFilter,
    Filter,
    PostFilter,
    Score,
}

/// Scores each node from 0 to 100, or gives `None` if it has nothing to say about the pod.
pub type Scorer = fn(&Context<'_>, &[&NodeInfo]) -> Option<Vec<i64>>;

pub struct Descriptor {
    /// Whether a scheduler with these features has the plugin at all.
    pub is_available: fn(Features) -> bool,
    pub filter: Option<Filtering>,
    pub has_post_filter: bool,
    pub score: Option<Scoring>,
    /// Of its score, in the default profile.
    pub weight: i64,
}

pub struct Filtering {
    pub prepare: for<'a> fn(&Context<'a>) -> Prepared<'a>,
    pub pre_filter: PreFilter,
    pub scope: FilterScope,
    pub topic: Topic,
    /// The kinds beside nodes and pods that it reads for this pod.
    pub reads: fn(&Cluster, &Pod) -> Vec<(Kind, Reliance)>,
    /// The kinds whose changes can alter its answer.
    pub wakes_on: &'static [Kind],
    /// Each of its reasons, in the words of any release of the scheduler, holds one of these.
    pub phrases: &'static [&'static str],
}

pub struct Scoring {
    pub score: Scorer,
    /// Of its column.
    pub title: &'static str,
}

/// What becomes of a filter in a profile that turns its pre-filter off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreFilter {
    /// It has none.
    None,
    /// It does the same work itself.
    Optional,
    /// It fails with an error.
    Required,
}

/// What a filter's answer for one node rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterScope {
    /// The node object alone, so evicting pods never changes it.
    Node,
    NodeAndItsPods,
    /// Other nodes, their pods, or objects of other kinds.
    Cluster,
}

/// What a filter is about. Filters with one topic share a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Cordon,
    Taint,
    Labels,
    Port,
    Resources,
    Volume,
    Spread,
    Affinity,
    Device,
    Feature,
}

/// How much a filter depends on seeing every object of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reliance {
    /// Without them it would only report objects as missing, so it is left out. The scheduler's own message holds one
    /// of these phrases, in lower case, where they really are.
    Essential { when_missing: &'static [&'static str] },
    /// Every cluster has some, so a dump without any is incomplete.
    Expected,
    /// Many clusters have none, so only being unable to look is a reason for doubt.
    Optional,
}

impl Descriptor {
    /// A plugin that every release has, and that takes part nowhere.
    pub const BLANK: Self =
        Self { is_available: |_| true, filter: None, has_post_filter: false, score: None, weight: 1 };

    pub fn implements(&self, point: Point) -> bool {
        match point {
            Point::PreFilter => self.filter.as_ref().is_some_and(|filter| filter.pre_filter != PreFilter::None),
            Point::Filter => self.filter.is_some(),
            Point::PostFilter => self.has_post_filter,
            Point::Score => self.score.is_some(),
        }
    }
}

/// For a filter that reads only nodes and pods.
pub fn reads_nothing_else(_: &Cluster, _: &Pod) -> Vec<(Kind, Reliance)> {
    Vec::new()
}
