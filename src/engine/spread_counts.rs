//! The pods that a spread constraint counts in each domain.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::spread_domains::Domains;
use crate::cluster::NodeSet;
use crate::model::{SpreadConstraint, Text};

/// One constraint with the pods that it counts in each domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpreadCounts {
    /// With `matchLabelKeys`, or the default selector, written into its selector.
    pub constraint: SpreadConstraint,
    /// The domains that count: those with a node that the constraint's policies include.
    pub domains: Arc<Domains>,
    /// Only those that hold a pod, which of thousands of hostnames are few.
    pub occupied: HashMap<Text, i64>,
    /// 1 if the pod would itself be counted.
    pub own: i64,
    /// The two smallest counts. A dry run changes one domain, so one of them is the smallest of the rest.
    smallest: [Option<i64>; 2],
}

impl SpreadCounts {
    pub(super) fn new(
        constraint: SpreadConstraint,
        domains: Arc<Domains>,
        occupied: HashMap<Text, i64>,
        own: i64,
    ) -> Self {
        Self { constraint, smallest: two_smallest(&domains, &occupied), domains, occupied, own }
    }

    pub(super) fn add_pod(&mut self, domain: &Text) {
        *self.occupied.entry(domain.clone()).or_default() += 1;
        self.smallest = two_smallest(&self.domains, &self.occupied);
    }

    /// Whether there are fewer domains than `minDomains`, which makes the scheduler measure skew from zero.
    pub fn lacks_domains(&self) -> bool {
        usize::try_from(self.constraint.min_domains.unwrap_or(1)).is_ok_and(|least| self.domain_count() < least)
    }

    pub fn min(&self) -> i64 {
        if self.lacks_domains() { 0 } else { self.smallest[0].unwrap_or(0) }
    }

    /// How far the fullest domain is ahead of the minimum.
    pub fn skew(&self) -> i64 {
        self.occupied.values().max().map_or(0, |fullest| fullest - self.min())
    }

    pub fn count(&self, domain: &Text) -> i64 {
        self.occupied.get(domain).copied().unwrap_or(0)
    }

    /// Whether a domain with `count` pods may take the pod.
    pub fn allows(&self, count: i64, min: i64) -> bool {
        count + self.own - min <= self.constraint.max_skew.into()
    }

    pub fn domain_count(&self) -> usize {
        self.domains.listed.len()
    }

    /// Each domain with its count, in the order of their first nodes.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, i64)> {
        self.domains.listed.iter().map(|domain| (domain, self.count(domain)))
    }

    /// The domains that may take the pod.
    pub fn open(&self) -> NodeSet {
        let allows = |count: i64| self.allows(count, self.min());
        let empty = if allows(0) { self.domain_count() - self.occupied.len() } else { 0 };
        let count = empty + self.occupied.values().filter(|count| allows(**count)).count();
        let open = self.iter().filter(|(_, count)| allows(*count)).map(|(domain, _)| domain);
        NodeSet { count, ..open.take(count.min(NodeSet::MAX_NAMES)).collect() }
    }

    /// By name.
    pub fn sorted(&self) -> Vec<(&Text, i64)> {
        self.iter().sorted().collect()
    }

    /// A domain's count and the smallest of all, once `change` pods have joined the domain.
    pub(super) fn after(&self, domain: &Text, change: i64) -> (i64, i64) {
        let before = self.count(domain);
        if change == 0 || self.lacks_domains() {
            return (before + change, self.min());
        }
        let of_the_rest = self.smallest[usize::from(self.smallest[0] == Some(before))];
        (before + change, of_the_rest.map_or(before + change, |rest| rest.min(before + change)))
    }
}

fn two_smallest(domains: &Domains, occupied: &HashMap<Text, i64>) -> [Option<i64>; 2] {
    let empty = domains.listed.len().saturating_sub(occupied.len());
    if empty >= 2 {
        return [Some(0); 2];
    }
    let mut smallest = std::iter::repeat_n(0, empty).chain(occupied.values().copied()).k_smallest(2);
    [smallest.next(), smallest.next()]
}
