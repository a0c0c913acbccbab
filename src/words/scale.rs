//! Amounts that are compared with each other: in one unit, and rounded as people say them.

use itertools::Itertools;

use super::amounts::spoken;
use crate::model::Resource;

const CORE: i64 = 1000;
const BYTE_UNITS: [(i64, &str); 2] = [(1 << 40, "Ti"), (1 << 30, "Gi")];
const SMALL_BYTE_UNITS: [(i64, &str); 2] = [(1 << 20, "Mi"), (1 << 10, "Ki")];

/// For reading only. What goes into a manifest is [`amount`](super::amount)'s to write.
#[derive(Clone, Debug)]
pub struct Scale {
    resource: Resource,
    unit: i64,
    suffix: &'static str,
    decimals: usize,
}

impl Scale {
    /// The largest unit in which the smallest of the amounts still shows. Give it their difference too, or two that
    /// differ may read the same.
    pub fn of(resource: &Resource, amounts: impl IntoIterator<Item = i64>) -> Self {
        let amounts = amounts.into_iter().map(i64::saturating_abs).filter(|amount| *amount > 0).collect_vec();
        let (smallest, largest) = amounts.iter().copied().minmax().into_option().unwrap_or_default();
        let with_decimals =
            |(unit, suffix): (i64, &'static str)| (unit, suffix, if smallest >= unit / 2 { 1 } else { 2 });
        let (unit, suffix, decimals) = if *resource == Resource::Cpu {
            let are_round = smallest >= CORE && amounts.iter().all(|amount| amount % (CORE / 2) == 0);
            let are_large = largest >= 10 * CORE && smallest >= CORE / 10;
            if are_round || are_large { with_decimals((CORE, "")) } else { (1, "m", 0) }
        } else if resource.is_bytes() {
            let large = BYTE_UNITS.into_iter().find(|(unit, _)| largest >= *unit && smallest >= unit / 20);
            let small = SMALL_BYTE_UNITS.into_iter().find(|(unit, _)| largest >= *unit);
            large.map(with_decimals).or(small.map(|(unit, suffix)| (unit, suffix, 0))).unwrap_or((1, "", 0))
        } else {
            (1, "", 0)
        };
        Self { resource: resource.clone(), unit, suffix, decimals }
    }

    /// Short, for columns in which the size of a small amount hardly matters.
    pub fn of_largest(resource: &Resource, amounts: impl IntoIterator<Item = i64>) -> Self {
        let largest = amounts.into_iter().max().unwrap_or(0);
        if *resource == Resource::Cpu && largest >= CORE {
            return Self { resource: Resource::Cpu, unit: CORE, suffix: "", decimals: 1 };
        }
        Self::of(resource, [largest])
    }

    /// `1.5`, `850m`, `40Gi`. What is more than nothing never reads 0.
    pub fn number(&self, amount: i64) -> String {
        let Self { unit, suffix, decimals, .. } = *self;
        if amount <= 0 {
            return "0".to_owned();
        }
        if unit == 1 {
            return format!("{amount}{suffix}");
        }
        let digits = format!("{:.decimals$}", amount as f64 / unit as f64);
        let digits = if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
        match (digits, decimals) {
            ("0", 0) => format!("<1{suffix}"),
            ("0", _) => format!("<0.1{suffix}"),
            _ => format!("{digits}{suffix}"),
        }
    }

    /// As [`Self::number`], with the word for cores.
    pub fn spoken(&self, amount: i64) -> String {
        if amount > 0 { spoken(&self.resource, self.number(amount)) } else { "0".to_owned() }
    }

    /// `500m cpu`, `2 cores`, `6Gi memory`, `4 nvidia.com/gpu`.
    pub fn named(&self, amount: i64) -> String {
        let is_in_cores = self.resource == Resource::Cpu && self.unit == CORE && amount > 0;
        if is_in_cores { self.spoken(amount) } else { format!("{} {}", self.number(amount), self.resource) }
    }
}

/// An amount that stands alone.
pub fn rounded(resource: &Resource, amount: i64) -> String {
    Scale::of(resource, [amount]).number(amount)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MI: i64 = 1 << 20;

    fn said<const N: usize>(resource: &Resource, amounts: [i64; N]) -> [String; N] {
        let scale = Scale::of(resource, amounts);
        amounts.map(|amount| scale.number(amount))
    }

    #[test]
    fn a_comparison_has_one_unit() {
        assert_eq!(said(&Resource::Memory, [41010 * MI, 31440 * MI, 2048 * MI]), ["40Gi", "30.7Gi", "2Gi"]);
        assert_eq!(said(&Resource::Memory, [512 * MI, 100 * MI, 0]), ["512Mi", "100Mi", "0"]);
        assert_eq!(said(&Resource::Cpu, [3000, 1480, 1520]), ["3000m", "1480m", "1520m"]);
        assert_eq!(said(&Resource::Cpu, [3000, 1500]), ["3", "1.5"]);
        assert_eq!(said(&Resource::Cpu, [250_000, 47_810]), ["250", "47.8"]);
        let column = Scale::of_largest(&Resource::Cpu, [504, 8400]);
        assert_eq!([504, 8400, 12].map(|amount| column.number(amount)), ["0.5", "8.4", "<0.1"]);
    }

    #[test]
    fn a_small_shortfall_is_never_rounded_away() {
        assert_eq!(said(&Resource::Memory, [6144 * MI, 6084 * MI, 60 * MI]), ["6Gi", "5.94Gi", "0.06Gi"]);
        assert_eq!(said(&Resource::Memory, [6144 * MI, 6140 * MI, 4 * MI]), ["6144Mi", "6140Mi", "4Mi"]);
        assert_eq!(said(&Resource::Memory, [6144 * MI, 1]), ["6144Mi", "<1Mi"]);
        assert_eq!(said(&Resource::Cpu, [16_000, 15_990, 10]), ["16000m", "15990m", "10m"]);
    }
}
