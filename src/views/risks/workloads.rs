//! The risks of a single workload.

use std::sync::Arc;

use super::risk::{Risk, Threat, Why};
use super::trial::Trial;
use crate::addons::autoscaling::Depth;
use crate::addons::{forecast_for, has_autoscaler};
use crate::cluster::Cluster;
use crate::diagnosis::Diagnosis;
use crate::model::{Pod, WorkloadId};
use crate::simulation::{Name, Note, Simulation, Step, StepError, Summary, headroom, steps};

/// What keeps the workload from having all of its pods at the end, if anything does.
fn why(end: &Simulation, outcome: &Summary, id: &WorkloadId) -> Option<Why> {
    let cluster = end.cluster();
    let stuck =
        outcome.newly_stuck.iter().find(|pod| cluster.workload_of(pod) == *id && pod.spec.scheduling_gates.is_empty());
    let diagnose = |pod: &Arc<Pod>| {
        let now = cluster.coverage.as_of;
        let diagnosis = Diagnosis::of(cluster, end.profiles(), pod, now);
        match forecast_for(cluster, std::slice::from_ref(pod), now, Depth::Reasons).prospects.get(&pod.key) {
            Some(prospect) if !prospect.is_coming() => diagnosis.with_prospect(prospect),
            _ => diagnosis,
        }
    };
    let stuck = stuck.map(|pod| Why::Stuck(Box::new(diagnose(pod))));
    let refused = outcome.refused.iter().find(|(refused, ..)| refused == id).map(|(.., why)| Why::Refused(why.clone()));
    let held = outcome.held.iter().find(|held| held.workload == *id).map(|held| Why::Held(held.behind.clone()));
    let failed = outcome.failed_jobs.iter().find(|(job, _)| job == id).map(|(_, why)| Why::JobFails(*why));
    stuck.or(refused).or(held).or(failed)
}

pub fn restart(trial: &mut Trial<'_>, id: &WorkloadId, pod: &Arc<Pod>) -> Result<Option<Risk>, StepError> {
    let step = Step::from(steps::Delete(Name::pod(&pod.key)));
    let (end, outcome) = trial.simulate(&step)?;
    let threat = |why| Threat::Restart { workload: id.clone(), pod: pod.key.clone(), why };
    // A workload that is already short of pods for its quota is refused that pod, not this one.
    let is_replaced = outcome.restarted + outcome.moved.len() > 0 && outcome.newly_stuck.is_empty();
    Ok(why(&end, &outcome, id).filter(|_| !is_replaced).map(|why| Risk { threat: threat(why), steps: vec![step] }))
}

pub fn rollout(trial: &mut Trial<'_>, id: &WorkloadId) -> Result<Option<Risk>, StepError> {
    let step = Step::from(steps::Restart(id.into()));
    let (end, outcome) = trial.simulate(&step)?;
    let stalled = outcome.stalled.iter().find(|(stalled, ..)| stalled == id).zip(why(&end, &outcome, id));
    let threat = stalled.map(|(&(_, done, of), why)| Threat::Rollout { workload: id.clone(), done, of, why });
    Ok(threat.map(|threat| Risk { threat, steps: vec![step] }))
}

/// Each workload that an autoscaler scales, with the most replicas that it may ask for.
pub fn autoscalers(cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, usize)> {
    cluster.objects().hpas.iter().map(|hpa| (hpa.target(), *hpa.range().end()))
}

pub fn scale_up(trial: &mut Trial<'_>, id: &WorkloadId, max: usize) -> Result<Option<Risk>, StepError> {
    let running = |simulation: &Simulation| {
        simulation.cluster().pods_of(id).filter(|pod| pod.occupied_node().is_some() && !pod.is_terminating()).count()
    };
    let (base, step) = (trial.base, Step::from(steps::Scale { target: id.into(), replicas: max }));
    let Some(replica) = base.next_replica(id) else { return Ok(None) };
    let Note::Fits { more, limit, quota, .. } = headroom(base, id, &replica, max.saturating_sub(running(base)))? else {
        return Ok(None);
    };
    let mut fitting = running(base) + more;
    if fitting < max && quota.is_none() && has_autoscaler(base.cluster()) {
        let (end, outcome) = trial.simulate(&step)?;
        if !outcome.new_nodes.is_empty() {
            fitting = fitting.max(running(&end));
        }
    }
    let threat = Threat::Autoscaler { workload: id.clone(), max, fitting, limit, quota };
    Ok((fitting < max).then(|| Risk { threat, steps: vec![step] }))
}
