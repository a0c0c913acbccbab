//! The machines that a cloud sells. No cluster lists them.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::order::OrderedBy;
use super::requirement_set::RequirementSet;
use super::resources::Resources;
use super::text::Text;
use super::value_set::ValueSet;

/// Sets of them are bit sets over their positions, since hundreds are sifted for each pod and each pool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstanceTypes {
    types: Vec<InstanceType>,
    /// The labels that the cloud sets, beside those that unpend knows of.
    well_known_labels: Vec<Text>,
    /// By key, the types that have each set of values.
    by_label: HashMap<Text, HashMap<ValueSet, FixedBitSet>>,
    /// By zone and capacity type.
    by_offering: BTreeMap<(Text, Text), FixedBitSet>,
    without_offerings: FixedBitSet,
    by_allocatable: HashMap<Resources, FixedBitSet>,
    /// Positions: those that are no estimates first, and then by bulk.
    by_size: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstanceType {
    /// Empty for an estimate that stands for any type of about its size.
    pub name: Text,
    /// A label that isn't named may have any value.
    pub labels: RequirementSet,
    pub capacity: Resources,
    pub allocatable: Resources,
    /// Empty if they aren't known.
    pub offerings: Vec<Offering>,
    pub evidence: Evidence,
}

/// How a type is known, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Listed,
    /// A node is of this type.
    Seen,
    /// The cloud lists the hardware, and the rest is by default settings.
    Described,
    Estimated,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offering {
    pub zone: Text,
    pub capacity_type: Text,
    /// In millionths. Only their order matters.
    pub price: i64,
}

impl InstanceType {
    /// Stands in for a price: a cpu costs about as much as 8 GiB, and a device as much as 24 cpus.
    pub fn bulk(&self) -> i64 {
        let devices =
            self.capacity.iter().filter(|(resource, _)| resource.name().ends_with("/gpu")).map(|own| own.1).max();
        (self.capacity.cpu / 125)
            .saturating_add(self.capacity.memory >> 30)
            .saturating_add(devices.unwrap_or(0).saturating_mul(192))
    }
}

impl InstanceTypes {
    pub fn new(types: Vec<InstanceType>, well_known_labels: Vec<Text>) -> Self {
        let none = FixedBitSet::with_capacity(types.len());
        let mut all = Self { well_known_labels, without_offerings: none.clone(), ..Self::default() };
        for (position, own) in types.iter().enumerate() {
            for (key, values) in own.labels.iter() {
                all.by_label
                    .entry(key.clone())
                    .or_default()
                    .entry(values.clone())
                    .or_insert_with(|| none.clone())
                    .insert(position);
            }
            for Offering { zone, capacity_type, .. } in &own.offerings {
                all.by_offering
                    .entry((zone.clone(), capacity_type.clone()))
                    .or_insert_with(|| none.clone())
                    .insert(position);
            }
            all.by_allocatable.entry(own.allocatable.clone()).or_insert_with(|| none.clone()).insert(position);
            all.without_offerings.set(position, own.offerings.is_empty());
        }
        let by_size =
            (0..types.len()).ordered_by(|own| (types[*own].evidence == Evidence::Estimated, types[*own].bulk()));
        Self { by_size: by_size.collect(), types, ..all }
    }

    /// The smallest first. A type that is known is a safer measure than an estimate, so those come last.
    pub fn ascending<'a, 's>(&'a self, set: &'s FixedBitSet) -> impl Iterator<Item = &'a InstanceType> + use<'a, 's> {
        self.by_size.iter().filter(|position| set.contains(**position)).map(|position| &self.types[*position])
    }

    pub fn types(&self) -> &[InstanceType] {
        &self.types
    }

    pub fn well_known_labels(&self) -> &[Text] {
        &self.well_known_labels
    }

    pub fn all(&self) -> FixedBitSet {
        let mut all = FixedBitSet::with_capacity(self.types.len());
        all.insert_range(..);
        all
    }

    pub fn among<'a>(&'a self, set: &FixedBitSet) -> impl Iterator<Item = &'a InstanceType> {
        set.ones().map(|position| &self.types[position])
    }

    pub fn retain(&self, set: &mut FixedBitSet, keeps: impl Fn(&InstanceType) -> bool) {
        for position in set.clone().ones().filter(|position| !keeps(&self.types[*position])) {
            set.remove(position);
        }
    }

    pub fn keep_labelled(&self, set: &mut FixedBitSet, key: &str, wanted: &ValueSet) {
        for (_, others) in self.by_label.get(key).into_iter().flatten().filter(|(own, _)| !own.overlaps(wanted)) {
            set.difference_with(others);
        }
    }

    pub fn keep_covering(&self, set: &mut FixedBitSet, needed: &Resources) {
        for (_, others) in self.by_allocatable.iter().filter(|(own, _)| !own.covers(needed)) {
            set.difference_with(others);
        }
    }

    /// A type whose offerings aren't known is taken to have any.
    pub fn keep_offered(&self, set: &mut FixedBitSet, zones: &ValueSet, capacity_types: &ValueSet) {
        let mut offered = self.without_offerings.clone();
        if zones.is_empty() || capacity_types.is_empty() {
            offered.clear();
        }
        for (_, types) in
            self.by_offering.iter().filter(|((zone, kind), _)| zones.contains(zone) && capacity_types.contains(kind))
        {
            offered.union_with(types);
        }
        set.intersect_with(&offered);
    }

    /// The values that these types have for a label. `None` if no type names it.
    pub fn values_among(&self, set: &FixedBitSet, key: &str) -> Option<BTreeSet<Text>> {
        let own = self.by_label.get(key)?.iter().filter(|(_, types)| !types.is_disjoint(set));
        Some(own.filter_map(|(values, _)| values.listed()).flatten().cloned().collect())
    }
}
