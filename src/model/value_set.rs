//! The values that one label may have on a node that doesn't exist yet.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::labels::{Operator, Requirement, visible};
use super::text::Text;

/// Either some values, or all but some. The empty set stands for a label that is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ValueSet {
    is_complement: bool,
    values: Arc<BTreeSet<Text>>,
    /// Inclusive, and only on a complement. With either, it holds only integers.
    min: Option<i64>,
    max: Option<i64>,
}

impl ValueSet {
    pub fn any() -> Self {
        Self { is_complement: true, ..Self::default() }
    }

    pub fn only(value: impl Into<Text>) -> Self {
        Self::of([value.into()])
    }

    pub fn of(values: impl IntoIterator<Item = Text>) -> Self {
        Self { values: Arc::new(values.into_iter().collect()), ..Self::default() }
    }

    pub fn all_but(values: impl IntoIterator<Item = Text>) -> Self {
        Self { is_complement: true, ..Self::of(values) }
    }

    pub fn between(min: Option<i64>, max: Option<i64>) -> Self {
        Self { min, max, ..Self::any() }
    }

    pub fn contains(&self, value: &str) -> bool {
        self.values.contains(value) != self.is_complement && self.is_within_bounds(value)
    }

    fn is_within_bounds(&self, value: &str) -> bool {
        let is_within =
            |number: i64| self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max);
        (self.min, self.max) == (None, None) || value.parse().is_ok_and(is_within)
    }

    pub fn is_empty(&self) -> bool {
        !self.is_complement && self.values.is_empty()
    }

    /// Whether a node without the label meets it.
    pub fn allows_absence(&self) -> bool {
        self.is_complement != self.values.is_empty()
    }

    /// `None` if they are without number.
    pub fn listed(&self) -> Option<&BTreeSet<Text>> {
        (!self.is_complement).then_some(&self.values)
    }

    /// One of its values, for a node that has to have some.
    pub fn example(&self) -> Option<Text> {
        if let Some(values) = self.listed() {
            return values.first().cloned();
        }
        let tries = self.values.len() + 1;
        let numbers: Vec<i64> = match self.max {
            Some(max) => (i64::MIN..=max).rev().take(tries).collect(),
            None => (self.min.unwrap_or(0)..=i64::MAX).take(tries).collect(),
        };
        numbers.into_iter().map(|number| Text::from(number.to_string())).find(|value| self.contains(value))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        match (self.listed(), other.listed()) {
            (Some(values), _) if values.iter().all(|value| other.contains(value)) => self.clone(),
            (Some(values), _) => Self::of(values.iter().filter(|value| other.contains(value)).cloned()),
            (None, Some(_)) => other.intersection(self),
            (None, None) => {
                let min = self.min.max(other.min);
                let max = self.max.into_iter().chain(other.max).min();
                if min.zip(max).is_some_and(|(min, max)| min > max) {
                    return Self::default();
                }
                let range = Self::between(min, max);
                let excluded = self.values.union(&other.values).filter(|value| range.is_within_bounds(value));
                Self { min, max, ..Self::all_but(excluded.cloned()) }
            }
        }
    }

    /// Whether one node can meet both, if need be by lacking the label.
    pub fn overlaps(&self, other: &Self) -> bool {
        let intersects = match (self.listed(), other.listed()) {
            (Some(values), _) => values.iter().any(|value| other.contains(value)),
            (_, Some(values)) => values.iter().any(|value| self.contains(value)),
            (None, None) => !self.intersection(other).is_empty(),
        };
        intersects || (self.allows_absence() && other.allows_absence())
    }
}

impl From<&Requirement> for ValueSet {
    fn from(rule: &Requirement) -> Self {
        let bound = rule.values.first().and_then(|value| value.parse::<i64>().ok());
        match (rule.operator, bound) {
            (Operator::In, _) => Self::of(rule.values.iter().cloned()),
            (Operator::NotIn, _) => Self::all_but(rule.values.iter().cloned()),
            (Operator::Exists, _) => Self::any(),
            (Operator::Gt, Some(bound)) => Self::between(Some(bound.saturating_add(1)), None),
            (Operator::Lt, Some(bound)) => Self::between(None, Some(bound.saturating_sub(1))),
            _ => Self::default(),
        }
    }
}

/// To follow a label's key and `is`.
impl fmt::Display for ValueSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_NAMED: usize = 4;

        let mut named: Vec<String> = self.values.iter().take(MAX_NAMED).map(|value| visible(value).into()).collect();
        if self.values.len() > MAX_NAMED {
            named.push(format!("{} more", self.values.len() - MAX_NAMED));
        }
        let named = named.join(" or ");
        let range = match (self.min, self.max) {
            _ if self.is_empty() => return f.write_str("absent"),
            _ if !self.is_complement => return f.write_str(&named),
            (Some(min), Some(max)) => format!("{min} to {max}"),
            (Some(min), None) => format!("at least {min}"),
            (None, Some(max)) => format!("at most {max}"),
            (None, None) => "anything".to_owned(),
        };
        if named.is_empty() { f.write_str(&range) } else { write!(f, "{range} but {named}") }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sets() -> impl Strategy<Value = ValueSet> {
        let values = || prop::collection::vec("[1-4ab]".prop_map(Text::from), 0..3);
        let bound = || prop::option::of(0..6_i64);
        prop_oneof![
            values().prop_map(ValueSet::of),
            values().prop_map(ValueSet::all_but),
            (bound(), bound())
                .prop_map(|(min, max)| ValueSet::between(min, None).intersection(&ValueSet::between(None, max))),
        ]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn an_intersection_holds_what_both_do(a in sets(), b in sets(), value in "[0-5abc]") {
            let both = a.intersection(&b);
            prop_assert_eq!(both.contains(&value), a.contains(&value) && b.contains(&value));
            prop_assert_eq!(&both, &b.intersection(&a));
            prop_assert!(both.example().is_none_or(|example| a.contains(&example) && b.contains(&example)));
        }
    }
}
