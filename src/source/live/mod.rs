//! Reading an API server. Every request is a GET, made in [`connection`], for a kind in [`Kind::ALL`] or the version.

mod backoff;
mod connection;
mod error;
mod follow;
mod heartbeat;
mod kubeconfig;
mod list;
mod login;
mod metrics;
mod protobuf;
mod query;
mod reply;
mod session;
mod watch;

pub use error::Error;
pub use kubeconfig::contexts;
pub use session::{Following, Session};

use std::path::PathBuf;
use std::time::Duration;

use crate::cluster::{Change, Gap};
use crate::model::{Kind, Object, Text, Time, Version};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Where to look instead for a kind that may not be read in all namespaces.
    pub namespace: Option<Text>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    /// The longest wait for the server to begin a reply, or to go on with a list.
    pub request_timeout: Option<Duration>,
}

/// What a session has learnt. Those about one kind come in the order in which they happened.
#[derive(Debug)]
pub enum Update {
    /// All objects of this kind follow. One that is known and doesn't come before `ListEnded` is gone.
    ListBegan(Kind),
    Listed(Vec<Object>),
    /// The kind is current, but for this gap.
    ListEnded(Kind, Option<Gap>),
    Changed(Change),
    /// How many objects of this kind can't be decoded, and what is wrong with one of them.
    Skipped(Kind, Option<(usize, Text)>),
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
