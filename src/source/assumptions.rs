//! What the user says about the scheduler.

use crate::model::{Features, Gate, Version};

/// It goes before anything that the cluster or a file says.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub version: Option<Version>,
    pub gates: Vec<Gate>,
}

impl Assumptions {
    /// `found` is the version that the source reports, if it does.
    pub fn features(&self, found: Option<Version>) -> Features {
        Features::new(self.version.or(found).unwrap_or(Version::NEWEST), &self.gates)
    }
}
