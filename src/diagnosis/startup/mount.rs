//! A volume won't mount.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Text;
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct Mount(Text);

impl StartupRule for Mount {
    fn code(&self) -> &'static str {
        "volume-mount"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.last_event(&["FailedMount", "FailedMapVolume"]).map(Self)
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(node, format!("can't mount: {}", quote::gist(&self.0)), "a volume won't mount", &self.0)
    }
}
