//! Where to look for the cause behind a symptom.

use crate::addons::Agent;
use crate::model::{Key, Text, WorkloadId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lead {
    /// A program that should have acted, on this node if it runs on each.
    Agent(Agent, Option<Text>),
    /// A pod that has to run first, with what it is to the one that waits.
    Pod(Key, &'static str),
    /// Likewise, a workload of which one pod is enough.
    Workload(WorkloadId, &'static str),
    /// The Service behind a webhook.
    Webhook(Key),
}

impl Lead {
    /// In the middle of a sentence.
    pub fn title(&self) -> &str {
        match self {
            Self::Agent(agent, _) => &agent.title,
            Self::Pod(_, role) | Self::Workload(_, role) => role,
            Self::Webhook(_) => "the webhook's server",
        }
    }
}
