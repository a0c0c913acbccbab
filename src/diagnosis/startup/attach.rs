//! A volume won't attach.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Text;
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct Attach(Text);

impl StartupRule for Attach {
    fn code(&self) -> &'static str {
        "volume-attach"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.last_event(&["FailedAttachVolume"]).map(Self)
    }

    fn words(&self, node: &str) -> Wording {
        let headline = if self.0.contains("Multi-Attach") {
            "its volume is still attached to another node".to_owned()
        } else {
            format!("can't attach: {}", quote::gist(&self.0))
        };
        placed_but(node, headline, "a volume won't attach", &self.0)
    }
}
