//! The nodes that the pod could use are in a passing state, such as not ready or being removed.

use super::rule::{ObstacleRule, Telling};
pub use crate::diagnosis::node_trouble::ENTRIES;
use crate::diagnosis::node_trouble::Trouble;
use crate::diagnosis::phrases::closed;
use crate::diagnosis::phrases::node_state::most_telling;
use crate::diagnosis::rejected::untolerated;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::{Stage, is_passing};
use crate::words::Wording;

pub type Unavailable = Trouble;

impl ObstacleRule for Unavailable {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let lead =
            most_telling(&scene.groups).filter(|lead| scene.stage == Stage::Closed && is_passing(&lead.reason))?;
        let judged = scene.last.iter().find(|judged| lead.nodes.names.contains(judged.node.name()))?;
        Self::of(scene.context.cluster, judged.node, untolerated(judged))
    }

    fn words(&self, telling: &Telling<'_>) -> Wording {
        closed::words(telling.groups, telling.cuts).then_some(self.sentence())
    }
}
