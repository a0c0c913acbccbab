//! Applying manifests to a copy of the cluster, and judging each of their workloads.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::ceiling;
use super::harms::{self, Harm};
use super::outcome::Checked;
use super::trial::Trial;
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::{Manifests, Object, Time, WorkloadId};
use crate::simulation::{CancelToken, Journal, Note, Simulation, Step, StepError, Summary, steps};
use crate::views::counsel::{self, Budget, Concern};
use crate::views::overview;

/// Each takes several simulations of the whole change.
const MAX_CEILINGS: usize = 5;

pub struct Review {
    /// In the order of the manifests.
    pub workloads: Vec<Checked>,
    pub harms: Vec<Harm>,
    pub summary: Summary,
    /// With the manifests applied.
    pub cluster: Cluster,
}

impl Review {
    pub fn of(
        cluster: &Cluster,
        profiles: &Profiles,
        manifests: &Manifests,
        now: Time,
        token: &CancelToken,
    ) -> Result<Self, StepError> {
        let mut base = Simulation::new(cluster, profiles, token);
        // What is about to happen anyway is not the change's doing.
        base.admit_waiting(cluster.waiting_pods())?;
        base.run()?;
        let mut review = Self::judged(&base, manifests, now)?;
        review.advise(cluster, profiles, now);
        let harms = review.harms.len();
        let lacks_own_fix = |own: &&mut Checked| {
            let mut changed = own.advice.fixes.iter().flat_map(|fix| &fix.remedies).map(|own| own.changed_workload());
            own.fails() && !changed.contains(&Some(&own.id))
        };
        for checked in review.workloads.iter_mut().filter(lacks_own_fix).take(MAX_CEILINGS) {
            let runs = |changed: Object| {
                let swap = |own: &Object| if *own == checked.object { changed.clone() } else { own.clone() };
                let manifests =
                    Manifests { objects: manifests.objects.iter().map(swap).collect(), ..manifests.clone() };
                Self::judged(&base, &manifests, now).is_ok_and(|own| {
                    own.harms.len() <= harms && own.workloads.iter().any(|own| own.id == checked.id && !own.fails())
                })
            };
            checked.ceiling = ceiling::find(&checked.object, &review.cluster.reference_to(&checked.id), runs);
        }
        Ok(review)
    }

    /// Without fixes.
    fn judged(base: &Simulation, manifests: &Manifests, now: Time) -> Result<Self, StepError> {
        let (end, journal, immutable) = apply(base, manifests)?;
        let summary = Summary::new(base, &end, &[&journal]);
        let after = end.cluster();
        let listed =
            manifests.objects.iter().filter_map(|object| Some((subject(after, object)?, object))).collect_vec();
        let subjects = &listed.iter().map(|(id, _)| id.clone()).collect();
        let trial = Trial { before: base.cluster(), after, summary: &summary, journal: &journal, subjects };

        let waiting = overview::waiting(after, base.profiles(), None, now);
        let mut by_subject = waiting.iter().filter_map(|own| Some((trial.subject_of(&own.id)?, own))).into_group_map();
        let judge = |(id, object): &(WorkloadId, &Object)| {
            Checked::of(&trial, id, object, &by_subject.remove(id).unwrap_or_default(), immutable.get(id))
        };
        let workloads = listed.iter().unique_by(|(id, _)| id).map(judge).collect();
        let harms = harms::find(&trial, &waiting);
        Ok(Self { workloads, harms, cluster: after.clone(), summary })
    }

    fn advise(&mut self, real: &Cluster, profiles: &Profiles, now: Time) {
        let failing = self.workloads.iter().filter(|own| own.fails()).filter_map(|own| own.waiting.clone());
        let counsel = counsel::for_all(&self.cluster, profiles, &failing.collect_vec(), now, Budget::UNLIMITED);
        for checked in &mut self.workloads {
            let concern = checked.waiting.as_ref().and_then(|own| {
                let of_pod = own.pods.first().map(|diagnosis| Concern::of_pod(own, diagnosis));
                of_pod.or_else(|| own.uncreated.first().map(Concern::of_uncreated))
            });
            checked.advice = concern.and_then(|own| counsel.get(&own)).cloned().unwrap_or_default();
            // Nothing has been rolled out that could be taken back, and no simulated pod can be moved.
            checked.advice.fixes.retain(|fix| !fix.is_rollback() && fix.remedies.iter().all(|own| own.is_real(real)));
        }
    }

    pub fn fails(&self) -> bool {
        let is_refusal = |note: &Note| matches!(note, Note::ObjectRefused(..));
        self.workloads.iter().any(Checked::fails) || !self.harms.is_empty() || self.summary.notes.iter().any(is_refusal)
    }
}

/// The workloads that the API server won't change are left out, and returned with the reason.
fn apply(
    base: &Simulation,
    manifests: &Manifests,
) -> Result<(Simulation, Journal, BTreeMap<WorkloadId, StepError>), StepError> {
    let (mut objects, mut immutable) = (manifests.objects.clone(), BTreeMap::new());
    // A pod's spec is fixed, so applying one that exists changes nothing.
    objects.retain(|object| !matches!(object, Object::Pod(pod) if base.cluster().pod(&pod.key).is_some()));
    while !objects.is_empty() {
        let manifests = Arc::new(Manifests { objects: objects.clone(), passed_over: manifests.passed_over.clone() });
        let mut end = base.clone();
        match Step::from(steps::Apply { path: String::new(), namespace: None, manifests }).take(&mut end) {
            Ok(journal) => return Ok((end, journal, immutable)),
            Err(StepError::SelectorIsFixed { workload, label }) if !immutable.contains_key(&workload) => {
                objects.retain(|object| subject(base.cluster(), object).as_ref() != Some(&workload));
                immutable.insert(workload.clone(), StepError::SelectorIsFixed { workload, label });
            }
            Err(error) => return Err(error),
        }
    }
    Ok((base.clone(), Journal::default(), immutable))
}

/// The workload that the object is, or stands in for.
fn subject(cluster: &Cluster, object: &Object) -> Option<WorkloadId> {
    match object {
        Object::Pod(pod) => Some(cluster.workload_of(pod)),
        Object::Custom(custom) => (!custom.roles.is_empty()).then(|| custom.id()),
        _ => object.as_workload().map(|(kind, _)| WorkloadId::new(kind, object.key())),
    }
}
