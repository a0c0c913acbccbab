//! Which changes are to blame for a workload's wait: those without which it would run.

use chrono::TimeDelta;
use itertools::Itertools;

use super::candidates::{Candidate, Inquest};
use super::change::{Change, What};
use super::past::Past;
use super::proof::Proof;
use super::rescales::REACTION;
use super::rollout::Rollout;
use crate::addons::owners::deployers_of;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::{ControllerType, Pod, Time, WorkloadId};
use crate::simulation::{CancelToken, Cancelled, can_simulate};

/// A tool that deploys notes its success within about this long of its last write.
const SYNC_TIME: TimeDelta = TimeDelta::minutes(2);
const MAX_CAUSES: usize = 3;
/// Above this many nodes, half as many changes are tried.
const LARGE_CLUSTER: usize = 500;
const MAX_SURROUNDINGS: usize = 8;
const MAX_NEIGHBOURS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    /// One, or the same change to several nodes. The newest first.
    pub changes: Vec<Change>,
    pub role: Role,
    /// When the pod was made that brought it to light, if nothing else has changed to explain that.
    pub shown_at: Option<Time>,
    /// The sync or the release that it came with.
    pub release: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// With it undone, the workload runs.
    Cause,
    /// With all of these undone it runs, and with any one of them left it doesn't.
    JointCause,
    /// It had the pod made, and is not why the pod waits.
    Occasion,
    /// It couldn't be undone in the copy.
    Suspect,
}

impl Trigger {
    fn new(changes: Vec<Change>, role: Role) -> Self {
        Self { changes, role, shown_at: None, release: None }
    }

    /// Why it is only a suspect, if it is.
    pub fn doubt(&self) -> Option<&'static str> {
        self.changes.iter().map(|change| change.doubt).collect::<Option<Vec<_>>>()?.first().copied()
    }
}

/// For a workload whose pods have had no node, or couldn't be made, or haven't started, `since` then. Its own come first.
pub fn triggers(
    cluster: &Cluster,
    profiles: &Profiles,
    past: &Past,
    (workload, since): (&WorkloadId, Time),
    token: &CancelToken,
) -> Result<Vec<Trigger>, Cancelled> {
    if !can_simulate(cluster) || cluster.coverage.lacks_pods() {
        return Ok(Vec::new());
    }
    let inquest = Inquest::new(cluster, profiles, past, workload, since);
    if inquest.pod.is_none()
        && let Some(pod) = cluster.pods_of(workload).find(|pod| pod.is_waiting())
    {
        return Ok(Vec::from_iter(of_failed_start(&inquest, pod)));
    }
    let share = if cluster.nodes().len() > LARGE_CLUSTER { 2 } else { 1 };
    let rollout = Rollout::under_way(cluster, workload, inquest.pod.map(|pod| &**pod), Some(since));
    let revision = rollout.as_ref().map(|rollout| revision_of(&inquest, rollout));
    let is_telling = rollout.as_ref().is_some_and(Rollout::bears_on_scheduling);
    let own = revision.clone().filter(|_| is_telling).into_iter().chain(inquest.own_growth()).map(|own| vec![own]);
    let others = inquest.of_surroundings().into_iter().take(MAX_SURROUNDINGS / share);
    let candidates = own.chain(others).chain(inquest.of_neighbours(MAX_NEIGHBOURS / share)).collect_vec();

    let mut all = proven(Proof { cluster, profiles, workload, token, is_elastic: true }, candidates)?;
    // Room that the rollout has given up may have been taken since, so that going back is no longer enough.
    let has_outgrown = rollout
        .as_ref()
        .zip(inquest.pod)
        .is_some_and(|(own, pod)| is_telling && own.has_outgrown(cluster, profiles, pod));
    if let Some(revision) = revision.as_ref().filter(|_| has_outgrown) {
        all.retain(|trigger| trigger.role != Role::JointCause && trigger.changes[0] != *revision);
        all.insert(0, Trigger::new(vec![revision.clone()], Role::Cause));
    }
    let [hosts, others] = inquest.vanished_nodes();
    let is_revisions_fault = all.iter().any(|trigger| trigger.changes.first() == revision.as_ref());
    let vanished = if hosts.is_empty() && all.is_empty() { others } else { hosts };
    all.extend((!vanished.is_empty() && !is_revisions_fault).then(|| Trigger::new(vanished, Role::Suspect)));

    let is_rolling = rollout.is_some_and(|own| !own.survivors.is_empty());
    let occasion = revision
        .filter(|_| is_rolling && !is_revisions_fault)
        .or_else(|| first_appearance(&inquest).filter(|_| all.is_empty()));
    all.extend(occasion.map(|own| Trigger::new(vec![own], Role::Occasion)));
    if all.iter().all(|trigger| trigger.changes[0].object != cluster.reference_to(workload)) {
        for trigger in all.iter_mut().filter(|own| own.changes[0].time.is_some_and(|time| since - time > REACTION)) {
            trigger.shown_at = Some(since);
        }
    }
    Ok(all.into_iter().map(|own| Trigger { release: release_of(cluster, past, &own.changes[0]), ..own }).collect())
}

fn release_of(cluster: &Cluster, past: &Past, change: &Change) -> Option<Change> {
    let deployers = deployers_of(cluster, &change.object);
    let record = cluster.find_custom(deployers.first()?.object.as_ref()?)?.reference();
    let is_near = |own: &&Change| own.time.zip(change.time).is_some_and(|(own, time)| (own - time).abs() <= SYNC_TIME);
    past.of_object(&record).find(is_near).filter(|_| !matches!(change.what, What::Scaled { .. })).cloned()
}

fn proven(mut proof: Proof<'_>, candidates: Vec<Candidate>) -> Result<Vec<Trigger>, Cancelled> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    // If the model finds a node that the real autoscaler doesn't, any change would seem to be to blame.
    if proof.runs_without([])? {
        proof.is_elastic = false;
        if proof.runs_without([])? {
            return Ok(Vec::new());
        }
    }
    let mut causes = Vec::new();
    for candidate in &candidates {
        let is_named = causes.iter().any(|own: &Trigger| {
            own.changes[0].object == candidate[0].object
                && own.changes[0].object.as_workload() != *proof.workload
                && candidate.len() == 1
        });
        if causes.len() < MAX_CAUSES && !is_named && proof.runs_without(candidate)? {
            causes.push(Trigger::new(telling_part(&proof, candidate)?, Role::Cause));
        }
    }
    if !causes.is_empty() || candidates.len() < 2 || !proof.runs_without(candidates.iter().flatten())? {
        return Ok(causes);
    }
    let mut needed = candidates;
    for position in (0..needed.len()).rev() {
        let spare = needed.remove(position);
        if !proof.runs_without(needed.iter().flatten())? {
            needed.insert(position, spare);
        }
    }
    Ok(needed.into_iter().map(|changes| Trigger::new(changes, Role::JointCause)).collect())
}

/// Of the same change to several nodes, leaves out those that the pod couldn't use anyway.
fn telling_part(proof: &Proof<'_>, changes: &[Change]) -> Result<Vec<Change>, Cancelled> {
    let usable = proof.nodes_opened_by(changes);
    let telling = changes.iter().filter(|own| usable.contains(&own.object.name)).cloned().collect_vec();
    let is_enough = !telling.is_empty() && (telling.len() == changes.len() || proof.runs_without(&telling)?);
    Ok(if is_enough { telling } else { changes.to_vec() })
}

/// From the revision that runs to the one that doesn't, whatever came between.
fn revision_of(inquest: &Inquest<'_>, Rollout { from, to, .. }: &Rollout) -> Change {
    let what = What::Revised(Box::new([from.clone(), to.clone()]));
    let whole = Change::new(inquest.cluster.reference_to(inquest.workload), to.created, what);
    match inquest.own_changes().filter(|own| whole.covers(own)).last() {
        Some(first) => Change { time: first.time, by: first.by.clone(), ..whole },
        None => whole,
    }
}

/// Its creation, if it has waited ever since. For a Job that goes without saying.
fn first_appearance(inquest: &Inquest<'_>) -> Option<Change> {
    let is_start = |own: &&Change| {
        own.what == What::Created && own.time.is_some_and(|time| (inquest.since - time).abs() <= REACTION)
    };
    inquest.own_changes().find(is_start).filter(|_| inquest.workload.controller_type() != ControllerType::Job).cloned()
}

/// What a container does on its node can't be simulated, but a new revision of which none starts is a fair suspect.
fn of_failed_start(inquest: &Inquest<'_>, pod: &Pod) -> Option<Trigger> {
    let Inquest { cluster, workload, .. } = *inquest;
    pod.troubled_container()?;
    let rollout = Rollout::under_way(cluster, workload, Some(pod), None)?;
    let has_started = cluster.pods_of(workload).any(|own| own.ready && rollout.to.has_made(own));
    let doubt = Some("no pod of it has started, while those before it did");
    (!has_started && rollout.survivors.iter().any(|own| own.ready))
        .then(|| Trigger::new(vec![revision_of(inquest, &rollout).doubting(doubt)], Role::Suspect))
}
