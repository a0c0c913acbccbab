//! What a change does to the workloads that it doesn't name.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::trial::Trial;
use crate::model::WorkloadId;
use crate::simulation::{Action, JobFailure, Refusal, RemovalCause};
use crate::views::overview::Waiting;

pub struct Harm {
    pub workload: WorkloadId,
    pub injury: Injury,
}

pub enum Injury {
    /// So many of its running pods are ended, and so many of those don't run again.
    Displaced {
        pods: usize,
        by: Option<WorkloadId>,
        stranded: usize,
        waiting: Option<Waiting>,
    },
    /// Its queue takes its quota away, for that other job.
    Evicted(Option<WorkloadId>),
    Fails(JobFailure),
    Refused(Refusal),
}

pub fn find(trial: &Trial<'_>, waiting: &[Waiting]) -> Vec<Harm> {
    let Trial { before, after, summary, journal, .. } = *trial;
    let mut ended = BTreeMap::<WorkloadId, (usize, Option<WorkloadId>)>::new();
    for decision in
        journal.decisions.iter().filter(|own| before.pod(&own.pod.key).is_some_and(|old| old.node.is_some()))
    {
        let by = match &decision.action {
            Action::Removed { cause: RemovalCause::PreemptedBy(pod), .. } => {
                after.pod(pod).map(|pod| after.workload_of(pod))
            }
            Action::Removed { cause: RemovalCause::Taint { .. } | RemovalCause::NodeRemoved, .. } => None,
            _ => continue,
        };
        ended.entry(before.workload_of(&decision.pod)).or_insert((0, by)).0 += 1;
    }
    let stranded = summary.newly_stuck.iter().chain(&summary.lost).counts_by(|pod| after.workload_of(pod));
    let evicted = summary.evicted_jobs().map(|(job, by)| (job.clone(), Injury::Evicted(by.cloned())));
    let failed = summary.failed_jobs.iter().map(|(id, why)| (id.clone(), Injury::Fails(*why)));
    let refused = summary.refused.iter().filter(|(id, ..)| !summary.as_before.contains(id));
    let refused = refused.map(|(id, _, why)| (id.clone(), Injury::Refused(why.clone())));
    let displaced = ended.into_iter().map(|(id, (pods, by))| {
        let (stranded, waiting) =
            (stranded.get(&id).copied().unwrap_or(0), waiting.iter().find(|own| own.id == id).cloned());
        (id, Injury::Displaced { pods, by, stranded, waiting })
    });
    let all = evicted.chain(failed).chain(refused).chain(displaced).filter(|(id, _)| trial.subject_of(id).is_none());
    all.unique_by(|(id, _)| id.clone()).map(|(workload, injury)| Harm { workload, injury }).collect()
}
