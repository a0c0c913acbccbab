//! The load balancer of k3s and RKE2, which makes a DaemonSet with host ports for each Service.

use crate::model::{Key, Labels};

/// The Service for which a pod with these labels was made.
pub fn service_behind(labels: &Labels) -> Option<Key> {
    let name = labels.get("svccontroller.k3s.cattle.io/svcname")?;
    Some(Key::new(labels.get("svccontroller.k3s.cattle.io/svcnamespace")?, name))
}
