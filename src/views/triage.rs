//! Which waits are one matter.

use foldhash::HashMap;

use super::overview::Waiting;
use crate::model::{Time, WorkloadId};

/// One workload, or several runs of a CronJob.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matter {
    pub id: WorkloadId,
    /// Positions among all that waits. Never empty.
    pub members: Vec<usize>,
}

impl Matter {
    /// The one that stands for it.
    pub fn first<'a>(&self, all: &'a [Waiting]) -> &'a Waiting {
        &all[self.members[0]]
    }

    pub fn each<'a>(&'a self, all: &'a [Waiting]) -> impl Iterator<Item = &'a Waiting> + Clone {
        self.members.iter().map(|index| &all[*index])
    }

    pub fn since(&self, all: &[Waiting]) -> Option<Time> {
        self.each(all).filter_map(Waiting::since).min()
    }
}

/// Each stands where the first of its members stood in `chosen`.
pub fn matters(all: &[Waiting], chosen: impl IntoIterator<Item = usize>) -> Vec<Matter> {
    let mut matters = Vec::<Matter>::new();
    let mut positions = HashMap::default();
    for index in chosen {
        let waiting = &all[index];
        let id = waiting.cron_job.as_ref().unwrap_or(&waiting.id);
        let position = *positions.entry((id, waiting.lane())).or_insert(matters.len());
        if let Some(matter) = matters.get_mut(position) {
            matter.id = id.clone();
            matter.members.push(index);
        } else {
            matters.push(Matter { id: waiting.id.clone(), members: vec![index] });
        }
    }
    matters
}

/// A workload to tell of in full, and those of which there would be the same to tell.
pub struct Story<'a> {
    pub waiting: &'a Waiting,
    pub likewise: Vec<&'a Waiting>,
    /// A clause, if they are more than runs of one CronJob.
    pub shared_cause: Option<String>,
}

/// In the order of the most urgent workload of each.
pub fn stories<'a>(workloads: impl IntoIterator<Item = &'a Waiting>) -> Vec<Story<'a>> {
    #[derive(PartialEq, Eq, Hash)]
    enum Bond<'a> {
        Cause(String),
        Runs(&'a WorkloadId, Option<&'static str>),
    }

    let mut stories = Vec::<Story<'_>>::new();
    let mut positions = HashMap::default();
    for waiting in workloads {
        let shared_cause = waiting.shared_cause();
        let runs = || Bond::Runs(waiting.cron_job.as_ref().unwrap_or(&waiting.id), waiting.code());
        let position = *positions.entry(shared_cause.clone().map_or_else(runs, Bond::Cause)).or_insert(stories.len());
        match stories.get_mut(position) {
            Some(story) => {
                story.shared_cause = shared_cause;
                story.likewise.push(waiting);
            }
            None => stories.push(Story { waiting, likewise: Vec::new(), shared_cause: None }),
        }
    }
    stories
}
