//! The fixes and next steps for all that is stuck.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::overview::Waiting;
use crate::cluster::Cluster;
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{self, Agenda, Diagnosis, ToSimulate};
use crate::engine::Profiles;
use crate::fixes::{Advice, Thoroughness, group_searches, search_for_group, search_rollback};
use crate::model::{OrderBy, Text, Time, WorkloadId};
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

/// How much a report may work out. The searches count in the unit of [`CancelToken::spent`].
#[derive(Clone, Copy)]
pub struct Budget {
    /// For full searches, which go first.
    pub full: usize,
    /// For quick ones, for the workloads that come next.
    pub quick: usize,
    /// For how many workloads the change that is to blame is looked for.
    pub blamed: usize,
    /// How many unlike pods a summary judges.
    pub verdicts: usize,
}

impl Budget {
    pub const REPORT: Self = Self { full: 2_500_000, quick: 5_000_000, blamed: 300, verdicts: 1000 };
    pub const UNLIMITED: Self = Self { full: usize::MAX, quick: usize::MAX, blamed: usize::MAX, verdicts: usize::MAX };
}

/// So many searches run side by side before the budget is looked at. It is fixed, so that the number of cores has no say
/// in the result.
const WAVE: usize = 4;

/// `workloads` come the most urgent first. Simulates at most once for each workload, on all cores.
pub fn for_all<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    workloads: impl IntoIterator<Item = &'a Waiting>,
    now: Time,
    budget: Budget,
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
    let found = simulate(cluster, profiles, all, budget, &CancelToken::default()).unwrap_or_default();
    agendas.into_iter().map(|(concern, agenda)| (concern, agenda.advice(cluster, &found))).collect()
}

pub fn for_one(
    cluster: &Cluster,
    profiles: &Profiles,
    agenda: &Agenda,
    token: &CancelToken,
) -> Result<Advice, Cancelled> {
    Ok(agenda.advice(cluster, &simulate(cluster, profiles, [agenda].into_iter(), Budget::UNLIMITED, token)?))
}

fn simulate<'a>(
    cluster: &Cluster,
    profiles: &Profiles,
    agendas: impl Iterator<Item = &'a Agenda>,
    budget: Budget,
    token: &CancelToken,
) -> Result<HashMap<WorkloadId, Advice>, Cancelled> {
    let all = agendas.flat_map(Agenda::searches).collect_vec();
    // A search for a pod takes in the rollback.
    let is_rollback = |trial: &ToSimulate| *trial == ToSimulate::Rollback;
    let has_more: HashSet<_> = all.iter().filter(|(_, trial)| !is_rollback(trial)).map(|(id, _)| *id).collect();
    let distinct = all.into_iter().filter(|(id, trial)| !(is_rollback(trial) && has_more.contains(id)));
    let (mut groups, searches): (Vec<_>, Vec<_>) =
        distinct.unique_by(|(id, _)| *id).partition(|(_, trial)| matches!(trial, ToSimulate::Group(_)));
    groups.order_by(|(_, trial)| !matches!(trial, ToSimulate::Group(group) if group.is_stuck()));

    let search = |(id, trial): &(&WorkloadId, &ToSimulate), thoroughness| {
        let token = &token.metered();
        let advice = match trial {
            ToSimulate::Pod(pod) => diagnosis::advise(cluster, profiles, pod, thoroughness, token),
            ToSimulate::Group(group) => search_for_group(cluster, profiles, group, token),
            ToSimulate::Rollback => search_rollback(cluster, profiles, id, token),
        };
        Ok(((*id).clone(), advice?, token.spent()))
    };
    let run = |wave: &[_], thoroughness| -> Result<Vec<_>, Cancelled> {
        wave.par_iter().with_max_len(1).map(|own| search(own, thoroughness)).collect()
    };
    let affordable = if groups.len() > 1 { group_searches(cluster) } else { 1 };
    let mut done = run(&groups[..affordable.min(groups.len())], Thoroughness::Full)?;
    let mut waves = searches.chunks(WAVE);
    for (thoroughness, mut left) in [(Thoroughness::Full, budget.full), (Thoroughness::Quick, budget.quick)] {
        while left > 0
            && let Some(wave) = waves.next()
        {
            let results = run(wave, thoroughness)?;
            left = left.saturating_sub(results.iter().map(|(.., work)| work).sum());
            done.extend(results);
        }
    }
    let mut found: HashMap<_, _> = done.into_iter().map(|(id, advice, _)| (id, advice)).collect();
    for (id, _) in searches.into_iter().chain(groups) {
        found.entry(id.clone()).or_insert_with(|| Advice { is_cut_short: true, ..Advice::default() });
    }
    Ok(found)
}
