//! The pods that a spread constraint counts in each domain.

use foldhash::HashMap;
use itertools::Itertools;

use crate::model::{SpreadConstraint, Text};

/// One constraint with the pods that it counts in each domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpreadCounts {
    /// With `matchLabelKeys`, or the default selector, written into its selector.
    pub constraint: SpreadConstraint,
    /// The domains that count: those with a node that the constraint's policies include.
    pub domains: HashMap<Text, i64>,
    /// 1 if the pod would itself be counted.
    pub own: i64,
    /// The two smallest counts. A dry run changes one domain, so one of them is the smallest of the rest.
    smallest: [Option<i64>; 2],
}

impl SpreadCounts {
    pub(super) fn new(constraint: SpreadConstraint, domains: HashMap<Text, i64>, own: i64) -> Self {
        Self { constraint, smallest: two_smallest(&domains), domains, own }
    }

    pub(super) fn add_pod(&mut self, domain: &Text) {
        *self.domains.entry(domain.clone()).or_default() += 1;
        self.smallest = two_smallest(&self.domains);
    }

    /// Whether there are fewer domains than `minDomains`, which makes the scheduler measure skew from zero.
    pub fn lacks_domains(&self) -> bool {
        usize::try_from(self.constraint.min_domains.unwrap_or(1)).is_ok_and(|least| self.domains.len() < least)
    }

    pub fn min(&self) -> i64 {
        if self.lacks_domains() { 0 } else { self.smallest[0].unwrap_or(0) }
    }

    /// How far the fullest domain is ahead of the minimum.
    pub fn skew(&self) -> i64 {
        self.domains.values().max().map_or(0, |fullest| fullest - self.min())
    }

    pub fn count(&self, domain: &Text) -> i64 {
        self.domains.get(domain).copied().unwrap_or(0)
    }

    /// Whether a domain with `count` pods may take the pod.
    pub fn allows(&self, count: i64, min: i64) -> bool {
        count + self.own - min <= self.constraint.max_skew.into()
    }

    /// By name.
    pub fn sorted(&self) -> Vec<(&Text, i64)> {
        self.domains.iter().map(|(domain, count)| (domain, *count)).sorted().collect()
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

fn two_smallest(domains: &HashMap<Text, i64>) -> [Option<i64>; 2] {
    let mut smallest = domains.values().copied().k_smallest(2);
    [smallest.next(), smallest.next()]
}
