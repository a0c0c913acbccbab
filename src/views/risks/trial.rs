//! Trying one step on a fork.

use crate::simulation::{Simulation, Step, StepError, Summary};

pub fn simulate(base: &Simulation, step: &Step) -> Result<(Simulation, Summary), StepError> {
    let mut end = base.clone();
    let journal = step.take(&mut end)?;
    let summary = Summary::of_pods(base, &end, &[&journal]);
    Ok((end, summary))
}
