//! How much of the real cluster a snapshot holds.

use std::collections::BTreeMap;

use crate::model::{Kind, Need, Reference, Text, Time};

/// Why the objects of a kind may be missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    Loading,
    Forbidden,
    /// Only this namespace may be read.
    OnlyNamespace(Text),
    /// The server has no such API, so there are none.
    NotServed,
    Failed(Text),
    /// The files hold none: there may be none, or the dump may have left them out.
    NotInFiles,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    gaps: BTreeMap<Kind, Gap>,
    /// For custom resources, by their kind and group.
    pub custom_gaps: BTreeMap<Text, Gap>,
    /// Objects that could not be decoded, and what was wrong with the last one.
    skipped: BTreeMap<Kind, (usize, Text)>,
    changed: BTreeMap<Kind, Time>,
    /// When the snapshot was taken. A simulation's clock stands still there.
    pub as_of: Time,
    /// Other doubts about the data, such as a dump that seems to lack pods.
    pub caveats: Vec<Text>,
    /// What a reader should know of the data, though no verdict rests on it.
    pub notes: Vec<Text>,
}

impl Coverage {
    pub fn gap(&self, kind: Kind) -> Option<&Gap> {
        self.gaps.get(&kind)
    }

    pub fn custom_gap(&self, reference: &Reference) -> Option<&Gap> {
        self.custom_gaps.get(&reference.qualified_kind())
    }

    pub fn gaps(&self) -> impl Iterator<Item = (Kind, &Gap)> {
        self.gaps.iter().map(|(kind, gap)| (*kind, gap))
    }

    pub fn set_gap(&mut self, kind: Kind, gap: Option<Gap>) {
        match gap {
            Some(gap) => self.gaps.insert(kind, gap),
            None => self.gaps.remove(&kind),
        };
    }

    /// Whether objects of this kind may exist and could not be fetched.
    pub fn is_blind_to(&self, kind: Kind) -> bool {
        matches!(self.gap(kind), Some(Gap::Loading | Gap::Forbidden | Gap::Failed(_)))
    }

    /// Whether sums over nodes are only lower bounds.
    pub fn lacks_pods(&self) -> bool {
        self.is_blind_to(Kind::Pod)
            || matches!(self.gap(Kind::Pod), Some(Gap::OnlyNamespace(_)))
            || !self.caveats.is_empty()
    }

    /// Whether the first list of this kind is yet to arrive.
    pub fn awaits(&self, kind: Kind) -> bool {
        self.gap(kind) == Some(&Gap::Loading)
    }

    pub fn is_loading(&self) -> bool {
        self.gaps.iter().any(|(kind, gap)| *gap == Gap::Loading && kind.need() != Need::Never)
    }

    pub fn skipped(&self) -> impl Iterator<Item = (Kind, usize, &Text)> {
        self.skipped.iter().map(|(kind, (count, last))| (*kind, *count, last))
    }

    pub fn set_skipped(&mut self, kind: Kind, skipped: Option<(usize, Text)>) {
        match skipped {
            Some(skipped) => self.skipped.insert(kind, skipped),
            None => self.skipped.remove(&kind),
        };
    }

    /// When an object of this kind is last known to have changed.
    pub fn last_change(&self, kind: Kind) -> Option<Time> {
        self.changed.get(&kind).copied()
    }

    pub fn note_change(&mut self, kind: Kind, time: Time) {
        let last = self.changed.entry(kind).or_insert(time);
        *last = time.max(*last);
    }
}
