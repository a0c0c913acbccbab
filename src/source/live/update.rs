//! What a session tells its store.

use std::collections::BTreeMap;

use crate::cluster::{Change, Gap};
use crate::failure::Bug;
use crate::model::{Kind, Object, Text, Time, Version};

/// What a session has learnt. Those about one kind come in the order in which they happened.
#[derive(Debug)]
pub enum Update {
    /// All objects of this kind follow. One that is known and doesn't come before `ListEnded` is gone.
    ListBegan(Kind),
    Listed(Vec<Object>),
    /// The kind is current, but for this gap.
    ListEnded(Kind, Option<Gap>),
    /// A list has failed, and is about to be tried again.
    Retrying,
    Changed(Change),
    /// How many objects of this kind can't be decoded, and what is wrong with one of them.
    Skipped(Kind, Option<(usize, Text)>),
    /// The kinds of custom resources that were wanted and could not be read.
    CustomGaps(BTreeMap<Text, Gap>),
    /// `None` when the trouble is over.
    Health(Subject, Option<Trouble>),
    Version(Version),
    ExpectedPods(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Server,
    Kind(Kind),
}

impl Subject {
    /// Whether the whole picture is out of date when this is.
    pub fn is_vital(self) -> bool {
        matches!(self, Self::Server | Self::Kind(Kind::Pod | Kind::Node))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trouble {
    /// When the subject was last known to be current.
    pub since: Time,
    pub why: Text,
    pub needs_login: bool,
}

impl Trouble {
    /// Nothing is followed any more, and only a new connection mends that.
    pub fn of_bug(bug: &Bug, since: Time) -> Self {
        Self { since, why: bug.to_string().into(), needs_login: true }
    }
}
