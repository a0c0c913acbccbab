//! Whether a gang that waits will ever start: the running ones are ended in a copy, and the cycles go on.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::cycle::Cycle;
use super::gang::Gang;
use super::system::Rules;
use crate::addons::autoscaling::Depth;
use crate::addons::queueing::placement::end_jobs;
use crate::addons::queueing::{Bound, Cause, Outlook};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::custom::pod_groups::GroupPhase;
use crate::model::{Key, Kind, PodSpec, Resources, Text};

/// Rounds times gangs. In a longer line only the gangs that could not run alone are found.
const MAX_WORK: usize = 5000;

/// All that decides whether a gang could run alone.
#[derive(PartialEq, Eq, Hash)]
struct Shape(Text, usize, Option<Resources>, Vec<(usize, PodSpec)>);

pub struct Future<'a> {
    pub rules: &'a Rules,
    pub profiles: &'a Profiles,
}

impl Future<'_> {
    /// Runs cycles until nothing more happens, with the pods that jobs make between them.
    pub fn settle(&self, cluster: &Cluster, gangs: Vec<Gang>, depth: Depth) -> Cycle<'_> {
        let mut cycle = Cycle::new(cluster, gangs, self.rules, self.profiles, depth).run();
        while !(cycle.enqueued.is_empty() && cycle.bound.is_empty()) {
            for index in &cycle.enqueued {
                let gang = &mut cycle.gangs[*index];
                if let Some(pods) = gang.pods_to_come(cluster).filter(|pods| !pods.is_empty()) {
                    gang.set_pods(cluster, pods.into_iter().map(Arc::new).collect());
                }
            }
            cycle = Cycle::new(&cycle.cluster, cycle.gangs, self.rules, self.profiles, depth).run();
        }
        cycle
    }

    /// For those of the gangs that never start.
    pub fn of_stuck(&self, cluster: &Cluster, gangs: &[Gang]) -> HashMap<Key, Outlook> {
        let (mut cluster, mut gangs) = (cluster.clone(), gangs.to_vec());
        let mut is_final = false;
        let members: HashSet<&Key> = gangs.iter().flat_map(|gang| &gang.placed).map(|pod| &pod.key).collect();
        end_jobs(&mut cluster, |key| members.contains(key));
        end_running(&mut cluster, &mut gangs);
        for _ in 0..MAX_WORK / gangs.len().max(1) {
            Cycle { cluster, gangs, .. } = self.settle(&cluster, gangs, Depth::Outcomes);
            is_final = !end_running(&mut cluster, &mut gangs);
            if is_final {
                break;
            }
        }
        let (services, left): (Vec<_>, Vec<_>) = gangs.into_iter().partition(Gang::has_started);
        let mut known = HashMap::<Shape, Vec<Cause>>::default();
        let mut all = HashMap::default();
        for gang in &left {
            let alone = known.entry(shape(&cluster, gang)).or_insert_with(|| self.alone(&cluster, &services, gang));
            let is_in_the_way =
                |other: &&Gang| other.job != gang.job && other.request.plus(&other.promise()) != Resources::default();
            let outlook = match alone {
                causes if !causes.is_empty() => Outlook::Never(causes.clone()),
                _ if is_final => {
                    Outlook::Blocked(left.iter().filter(is_in_the_way).map(|own| own.job.clone()).collect())
                }
                _ => continue,
            };
            all.insert(gang.group.metadata.key(), outlook);
        }
        all
    }

    /// What stops it if only services run beside it.
    fn alone(&self, cluster: &Cluster, services: &[Gang], gang: &Gang) -> Vec<Cause> {
        let gangs = [gang].into_iter().chain(services).cloned().collect();
        let mut cycle = self.settle(cluster, gangs, Depth::Reasons);
        if has_its_turn(&cycle.gangs[0], gang) {
            return Vec::new();
        }
        let mut causes = cycle.verdicts.swap_remove(0).causes;
        // With no other queue to share with, such a share is the whole cluster, and the nodes are what is lacking.
        causes.sort_by_key(|cause| cause.shortfall().is_some_and(|own| own.bound == Bound::Share { is_capped: false }));
        causes
    }
}

/// One whose pods are unknown is given the benefit of the doubt once it is enqueued.
fn has_its_turn(gang: &Gang, before: &Gang) -> bool {
    gang.has_started() || (before.phase == GroupPhase::Pending && gang.phase != before.phase && gang.pod_count() == 0)
}

/// Returns whether there were any.
fn end_running(cluster: &mut Cluster, gangs: &mut Vec<Gang>) -> bool {
    let ends = |gang: &mut Gang| {
        let is_unknown = gang.phase != gang.group.status.phase && gang.pod_count() == 0;
        (gang.has_started() && !gang.is_service()) || is_unknown
    };
    let ended = gangs.extract_if(.., ends).collect_vec();
    for pod in ended.iter().flat_map(|gang| &gang.placed) {
        cluster.delete(Kind::Pod, &pod.key);
    }
    !ended.is_empty()
}

fn shape(cluster: &Cluster, gang: &Gang) -> Shape {
    let to_come = gang.pods_to_come(cluster).unwrap_or_default();
    let specs = gang.unplaced.iter().map(|pod| &pod.spec).chain(to_come.iter().map(|pod| &pod.spec)).dedup_with_count();
    let specs = specs.map(|(count, spec)| (count, PodSpec { marks: <_>::default(), ..PodSpec::clone(spec) }));
    let minimum = gang.min_resources.clone().filter(|_| gang.phase == GroupPhase::Pending);
    Shape(gang.queue.clone(), gang.lacking(), minimum, specs.collect())
}
