//! Counting how many more replicas fit.

use itertools::Itertools;

use super::admission;
use super::cancel::Cancelled;
use super::decision::Note;
use super::driver::Simulation;
use super::refusal::Refusal;
use crate::engine::{BatchPlacer, SchedulingCycle};
use crate::model::{Pod, WorkloadId};

/// How many pods like `replica` fit, up to `max` and without preemption, as a [`Note::Fits`].
pub fn headroom(simulation: &Simulation, id: &WorkloadId, replica: &Pod, max: usize) -> Result<Note, Cancelled> {
    let cluster = simulation.cluster();
    let allowance = admission::allowance(cluster, replica).filter(|(count, _)| *count < max);
    let wanted = allowance.as_ref().map_or(max, |(count, _)| *count);
    let mut placer = BatchPlacer::new(SchedulingCycle::new(cluster, simulation.profiles(), replica));
    let mut more = 0;
    // One pod a node in each round, since a spread opens a domain again only once the others have caught up.
    while more < wanted {
        simulation.world.token.check()?;
        let before = more;
        for index in placer.scan(0) {
            if more < wanted && placer.fits(index) {
                placer.take(index);
                more += 1;
            }
        }
        if more == before {
            let limits = (0..cluster.nodes().len()).filter_map(|index| placer.last_obstacle(index)).counts();
            let limit = limits.into_iter().max_by_key(|(plugin, count)| (*count, *plugin)).map(|(plugin, _)| plugin);
            return Ok(Note::Fits { workload: id.clone(), more, limit, quota: None });
        }
    }
    let quota = allowance.and_then(|(_, refusal)| match refusal {
        Refusal::Quota { quota, .. } | Refusal::Unspecified { quota, .. } => Some(quota),
        _ => None,
    });
    Ok(Note::Fits { workload: id.clone(), more, limit: None, quota })
}
