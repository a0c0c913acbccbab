//! A filter rejects the last nodes for a reason that no other rule knows more about.

use super::rule::{ObstacleRule, Telling};
use crate::diagnosis::reasons::brief;
use crate::diagnosis::scene::Scene;
use crate::engine::Reason;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Rejected(Reason);

impl ObstacleRule for Rejected {
    fn code(&self) -> &'static str {
        "node-rejects"
    }

    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        scene.reason().cloned().map(Self)
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        telling.by_groups(brief(&self.0))
    }
}
