//! How Karpenter's controller is set up, and how its releases differ.

use crate::addons::controller::Controller;
use crate::model::Version;

#[derive(Clone, Copy)]
pub struct Settings<'a>(pub Option<Controller<'a>>);

impl Settings<'_> {
    /// The release that a hidden controller is taken for.
    const ASSUMED: Version = Version::new(1, 13, 0);

    fn is_at_least(self, minor: u16) -> bool {
        self.0.and_then(Controller::version).unwrap_or(Self::ASSUMED) >= Version::new(1, minor, 0)
    }

    fn is(self, flag: &str, value: &str) -> bool {
        self.0.and_then(|controller| controller.value(flag)).is_some_and(|own| own.eq_ignore_ascii_case(value))
    }

    pub fn heeds_preferences(self) -> bool {
        !self.is("preference-policy", "Ignore")
    }

    pub fn insists_on_min_values(self) -> bool {
        !self.is("min-values-policy", "BestEffort")
    }

    pub fn refuses_device_claims(self) -> bool {
        !self.is("ignore-dra-requests", "false")
    }

    pub fn restricts_kubernetes_labels(self) -> bool {
        !self.is_at_least(9)
    }

    pub fn limits_nodes(self) -> bool {
        self.is_at_least(11)
    }

    pub fn charges_daemons_by_type(self) -> bool {
        self.is_at_least(14)
    }
}
