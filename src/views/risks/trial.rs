//! Trying one step on a fork.

use crate::simulation::{Simulation, Step, StepError, Summary};

/// The cluster as it is, for one probe.
pub struct Trial<'a> {
    pub base: &'a Simulation,
    /// Whether an autoscaler has added nodes in it.
    pub has_grown: bool,
}

impl Trial<'_> {
    pub fn simulate(&mut self, step: &Step) -> Result<(Simulation, Summary), StepError> {
        let mut end = self.base.clone();
        let journal = step.take(&mut end)?;
        let summary = Summary::of_pods(self.base, &end, &[&journal]);
        self.has_grown |= !summary.new_nodes.is_empty();
        Ok((end, summary))
    }
}
