//! What the user or a simulation says about new nodes.

use std::sync::Arc;

use crate::model::{InstanceTypes, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Autoscaling {
    pub instance_types: Option<Arc<InstanceTypes>>,
    pub is_off: bool,
    /// No new node comes up in these.
    pub lost_zones: Vec<Text>,
}
