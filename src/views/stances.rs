//! How a set of tolerations stands to each of a cluster's taints, of which there may be thousands.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::model::{Effect, Features, Taint, Text, Toleration, TolerationOperator};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    Tolerated,
    /// For this many seconds after the taint is added.
    ToleratedFor(i64),
    /// A toleration has the right key, but the wrong value or effect.
    Nearly,
    /// The taint only lowers the node's score.
    Avoided,
    Repelled,
}

impl Stance {
    /// With the toleration that decides it, if one does. Only one that `is_idle`, as it suits no other taint, is a slip.
    pub fn of<'t>(
        tolerations: &'t [Toleration],
        taint: &Taint,
        is_idle: impl Fn(&Toleration) -> bool,
        features: Features,
    ) -> (Self, Option<&'t Toleration>) {
        if let Some(own) = tolerations.iter().find(|own| own.tolerates(taint, features)) {
            let seconds = own.seconds.filter(|_| taint.effect == Effect::NoExecute);
            return (seconds.map_or(Self::Tolerated, |seconds| Self::ToleratedFor(seconds.max(0))), Some(own));
        }
        // The tolerations that every pod gets for a node going down aren't meant for the NoSchedule twins of those
        // taints.
        match tolerations.iter().find(|own| !taint.marks_node_down() && own.nearly_tolerates(taint) && is_idle(own)) {
            Some(near) => (Self::Nearly, Some(near)),
            None => (Self::unprepared(taint), None),
        }
    }

    fn unprepared(taint: &Taint) -> Self {
        if taint.repels() { Self::Repelled } else { Self::Avoided }
    }
}

/// Only the stances that a toleration decides, by the taint's position.
#[derive(Clone, Debug, Default)]
pub struct Stances(Arc<[(usize, Stance)]>);

impl Stances {
    pub fn toward(&self, position: usize, taint: &Taint) -> Stance {
        let found = self.0.binary_search_by_key(&position, |(own, _)| *own);
        found.map_or_else(|_| Stance::unprepared(taint), |index| self.0[index].1)
    }

    pub fn decided(&self) -> &[(usize, Stance)] {
        &self.0
    }

    pub fn positions(&self, stance: Stance) -> impl Iterator<Item = usize> {
        self.0.iter().filter(move |(_, own)| *own == stance).map(|(position, _)| *position)
    }
}

/// Leads from a toleration to the few taints that it has any bearing on.
pub struct TaintIndex<'a> {
    taints: Vec<&'a Taint>,
    /// Positions by key, and then by value.
    by_key: HashMap<&'a Text, BTreeMap<&'a Text, Vec<usize>>>,
    features: Features,
}

impl<'a> TaintIndex<'a> {
    pub fn new(taints: Vec<&'a Taint>, features: Features) -> Self {
        let mut by_key = HashMap::<_, BTreeMap<_, Vec<_>>>::default();
        for (position, taint) in taints.iter().enumerate() {
            by_key.entry(&taint.key).or_default().entry(&taint.value).or_default().push(position);
        }
        Self { taints, by_key, features }
    }

    fn tolerated_by(&self, toleration: &Toleration) -> Vec<usize> {
        let mut candidates = match self.by_key.get(&toleration.key) {
            _ if toleration.key.is_empty() => (0..self.taints.len()).collect(),
            None => Vec::new(),
            Some(by_value) if toleration.operator == TolerationOperator::Equal => {
                by_value.get(&toleration.value).cloned().unwrap_or_default()
            }
            Some(by_value) => by_value.values().flatten().copied().collect(),
        };
        candidates.retain(|position| toleration.tolerates(self.taints[*position], self.features));
        candidates
    }

    fn nearly_tolerated_by(&self, toleration: &Toleration) -> impl Iterator<Item = usize> {
        let of_each_key = self.by_key.values().map(|by_value| by_value.values().flatten().copied());
        // It goes by the key alone, so the first taint of a key speaks for all.
        let is_near = |position: usize| toleration.nearly_tolerates(self.taints[position]);
        of_each_key.filter(move |positions| positions.clone().next().is_some_and(is_near)).flatten()
    }

    pub fn stances(&self, tolerations: &[Toleration], bearings: &mut Bearings) -> Stances {
        for toleration in tolerations {
            bearings.0.entry(toleration.clone()).or_insert_with(|| match self.tolerated_by(toleration) {
                none if none.is_empty() => {
                    Bearing { is_idle: true, on: self.nearly_tolerated_by(toleration).collect() }
                }
                on => Bearing { is_idle: false, on },
            });
        }
        let touched = tolerations.iter().flat_map(|own| &bearings.0[own].on).sorted_unstable().dedup();
        let decided = touched.filter_map(|position| {
            let is_idle = |own: &Toleration| bearings.0[own].is_idle;
            let (stance, toleration) = Stance::of(tolerations, self.taints[*position], is_idle, self.features);
            toleration.map(|_| (*position, stance))
        });
        Stances(decided.collect())
    }
}

/// What is known so far of each toleration. Most pods have the same few.
#[derive(Default)]
pub struct Bearings(HashMap<Toleration, Bearing>);

struct Bearing {
    is_idle: bool,
    /// The taints that it tolerates, or if it is idle, those that it nearly does.
    on: Vec<usize>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::Version;

    const KEYS: &str = "gpu|gpus|team|node.kubernetes.io/not-ready";

    fn taints() -> impl Strategy<Value = Taint> {
        (KEYS, "[ab]?", "NoSchedule|NoExecute|PreferNoSchedule").prop_map(|(key, value, effect)| {
            serde_json::from_value(json!({ "key": key, "value": value, "effect": effect })).unwrap()
        })
    }

    fn tolerations() -> impl Strategy<Value = Toleration> {
        let parts = (prop::option::weighted(0.9, KEYS), "[ab]?", "Equal|Exists", "(NoSchedule|NoExecute)?");
        (parts, prop::option::of(0..9)).prop_map(|((key, value, operator, effect), seconds)| {
            let own = json!({ "key": key, "value": value, "operator": operator, "effect": effect, "tolerationSeconds": seconds });
            serde_json::from_value(own).unwrap()
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn the_index_gives_the_stance_that_trying_every_toleration_does(
            taints in prop::collection::vec(taints(), 0..8),
            workloads in prop::collection::vec(prop::collection::vec(tolerations(), 0..4), 3),
        ) {
            let features = Features::new(Version::NEWEST, &[]);
            let (index, mut bearings) = (TaintIndex::new(taints.iter().collect(), features), Bearings::default());
            let is_idle = |own: &Toleration| !taints.iter().any(|taint| own.tolerates(taint, features));
            for tolerations in &workloads {
                let stances = index.stances(tolerations, &mut bearings);
                for (position, taint) in taints.iter().enumerate() {
                    prop_assert_eq!(stances.toward(position, taint), Stance::of(tolerations, taint, is_idle, features).0);
                }
            }
        }
    }
}
