//! The risks of a single workload.

use std::sync::Arc;

use super::risk::{Risk, Threat, Why};
use super::trial::simulate;
use crate::cluster::Cluster;
use crate::diagnosis::Diagnosis;
use crate::model::{Pod, Time, WorkloadId};
use crate::simulation::{Name, Note, Simulation, Step, StepError, Summary, headroom, steps};

/// What keeps the workload from having all of its pods at the end, if anything does.
fn why(end: &Simulation, outcome: &Summary, id: &WorkloadId) -> Option<Why> {
    let cluster = end.cluster();
    let stuck =
        outcome.newly_stuck.iter().find(|pod| cluster.workload_of(pod) == *id && pod.spec.scheduling_gates.is_empty());
    // A pod that the simulation made has no age, so any time will do.
    let stuck = stuck.map(|pod| Why::Stuck(Box::new(Diagnosis::of(cluster, end.profiles(), pod, Time::default()))));
    let refused = outcome.refused.iter().find(|(refused, ..)| refused == id).map(|(.., why)| Why::Refused(why.clone()));
    let held = outcome.held.iter().find(|held| held.workload == *id).map(|held| Why::Held(held.behind.clone()));
    let failed = outcome.failed_jobs.iter().find(|(job, _)| job == id).map(|(_, why)| Why::JobFails(*why));
    stuck.or(refused).or(held).or(failed)
}

pub fn restart(base: &Simulation, id: &WorkloadId, pod: &Arc<Pod>) -> Result<Option<Risk>, StepError> {
    let step = Step::from(steps::Delete(Name::pod(&pod.key)));
    let (end, outcome) = simulate(base, &step)?;
    let threat = |why| Threat::Restart { workload: id.clone(), pod: pod.key.clone(), why };
    // A workload that is already short of pods for its quota is refused that pod, not this one.
    let is_replaced = outcome.restarted + outcome.moved.len() > 0 && outcome.newly_stuck.is_empty();
    Ok(why(&end, &outcome, id).filter(|_| !is_replaced).map(|why| Risk { threat: threat(why), steps: vec![step] }))
}

pub fn rollout(base: &Simulation, id: &WorkloadId) -> Result<Option<Risk>, StepError> {
    let step = Step::from(steps::Restart(id.into()));
    let (end, outcome) = simulate(base, &step)?;
    let stalled = outcome.stalled.iter().find(|(stalled, ..)| stalled == id).zip(why(&end, &outcome, id));
    let threat = stalled.map(|(&(_, done, of), why)| Threat::Rollout { workload: id.clone(), done, of, why });
    Ok(threat.map(|threat| Risk { threat, steps: vec![step] }))
}

/// Each workload that an autoscaler scales, with the most replicas that it may ask for.
pub fn autoscalers(cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, usize)> {
    cluster.objects().hpas.iter().map(|hpa| (hpa.target(), *hpa.range().end()))
}

pub fn scale_up(base: &Simulation, id: &WorkloadId, max: usize) -> Result<Option<Risk>, StepError> {
    let running =
        base.cluster().pods_of(id).filter(|pod| pod.occupied_node().is_some() && !pod.is_terminating()).count();
    let Some(replica) = base.next_replica(id) else { return Ok(None) };
    Ok(match headroom(base, id, &replica, max.saturating_sub(running))? {
        Note::Fits { more, limit, quota, .. } if running + more < max => {
            let threat = Threat::Autoscaler { workload: id.clone(), max, fitting: running + more, limit, quota };
            Some(Risk { threat, steps: vec![steps::Scale { target: id.into(), replicas: max }.into()] })
        }
        _ => None,
    })
}
