//! The fixes and next steps for all that is stuck.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::overview::Waiting;
use crate::cluster::Cluster;
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{self, Agenda, Diagnosis, ToSimulate};
use crate::engine::Profiles;
use crate::fixes::{Advice, group_searches, search_for_group, search_rollback};
use crate::model::{OrderBy, OrderedBy, Text, Time, WorkloadId};
use crate::simulation::{CancelToken, Cancelled};

/// Waits with the same concern get the same advice.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Concern {
    workload: WorkloadId,
    code: &'static str,
    node: Option<Text>,
}

impl Concern {
    pub fn of_pod(waiting: &Waiting, diagnosis: &Diagnosis) -> Self {
        Self { workload: waiting.id.clone(), code: diagnosis.code(), node: diagnosis.pod.node.clone() }
    }

    pub fn of_uncreated(entry: &Uncreated) -> Self {
        Self { workload: entry.controller.clone(), code: entry.code(), node: None }
    }
}

pub type Counsel = HashMap<Concern, Advice>;

/// Simulates at most once for each workload, on all cores.
pub fn for_all<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    workloads: impl IntoIterator<Item = &'a Waiting>,
    now: Time,
) -> Counsel {
    let mut agendas = Vec::new();
    for waiting in workloads {
        let stuck = waiting.pods.iter().filter(|diagnosis| diagnosis.wants_advice());
        let distinct = stuck
            .map(|diagnosis| (Concern::of_pod(waiting, diagnosis), diagnosis))
            .unique_by(|(concern, _)| concern.clone());
        agendas.extend(distinct.map(|(concern, diagnosis)| (concern, diagnosis.agenda(cluster, now))));
        agendas
            .extend(waiting.uncreated.iter().map(|entry| (Concern::of_uncreated(entry), entry.agenda(cluster, now))));
    }
    let all = agendas.iter().map(|(_, agenda)| agenda);
    let found = simulate(cluster, profiles, all, &CancelToken::default()).unwrap_or_default();
    agendas.into_iter().map(|(concern, agenda)| (concern, agenda.advice(cluster, &found))).collect()
}

pub fn for_one(
    cluster: &Cluster,
    profiles: &Profiles,
    agenda: &Agenda,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    Ok(agenda.advice(cluster, &simulate(cluster, profiles, [agenda].into_iter(), token)?))
}

fn simulate<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    agendas: impl Iterator<Item = &'a Agenda>,
    token: &CancelToken,
) -> Result<HashMap<WorkloadId, Advice>, Cancelled> {
    // A search for a pod takes in the rollback.
    let searches = agendas.flat_map(Agenda::searches).ordered_by(|(_, trial)| **trial == ToSimulate::Rollback);
    let (mut groups, mut searches): (Vec<_>, Vec<_>) =
        searches.unique_by(|(id, _)| *id).partition(|(_, trial)| matches!(trial, ToSimulate::Group(_)));
    groups.order_by(|(_, trial)| !matches!(trial, ToSimulate::Group(group) if group.is_stuck()));
    let affordable = if groups.len() > 1 { group_searches(cluster) } else { 1 };
    searches.extend(groups.into_iter().take(affordable));
    let search = |(id, trial): (&WorkloadId, &ToSimulate)| {
        let advice = match trial {
            ToSimulate::Pod(pod) => diagnosis::advise(cluster, profiles, pod, token),
            ToSimulate::Group(group) => search_for_group(cluster, profiles, group, token),
            ToSimulate::Rollback => search_rollback(cluster, profiles, id, token),
        };
        Ok((id.clone(), advice?))
    };
    searches.into_par_iter().with_max_len(1).map(search).collect()
}
