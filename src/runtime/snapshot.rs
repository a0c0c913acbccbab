//! A cluster together with where it came from and how fresh it is.

use std::sync::Arc;

use super::access::Access;
use crate::cluster::Cluster;
use crate::model::{Text, Time};
use crate::source::live::{Clock, Options};
use crate::source::{Assumptions, files};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub cluster: Arc<Cluster>,
    /// The context, the file or the demo.
    pub name: Text,
    pub access: Access,
    pub link: Link,
    pub clock: Clock,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// From files, as of this time.
    Recorded(Time),
    /// The first lists are still coming in. `expected` is the number of pods, if the server has said.
    Loading {
        pods: usize,
        expected: Option<usize>,
    },
    Live,
    /// The data is as it was at `since`, and unpend keeps trying.
    Lost {
        since: Time,
        why: Text,
        needs_login: bool,
    },
}

impl Snapshot {
    pub fn recorded(name: &str, recording: files::Recording) -> Self {
        let files::Recording { cluster, context, time } = recording;
        Self {
            cluster: Arc::new(cluster),
            name: name.into(),
            access: Access::new(&Options::default(), context),
            link: Link::Recorded(time),
            clock: Clock::default(),
        }
    }

    pub fn demo(assumptions: &Assumptions) -> Result<Self, files::Error> {
        let recording = files::read_bytes("demo", include_bytes!("../../assets/demo.yaml"), assumptions)?;
        Ok(Self::recorded("demo", recording))
    }

    /// The moment from which ages are measured: a recording's clock stands still.
    pub fn now(&self) -> Time {
        if let Link::Recorded(time) = self.link { time } else { self.clock.now() }
    }
}
