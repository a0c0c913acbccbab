//! The pod's sandbox won't come up.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Text;
use crate::words::{Wording, quote};

const GISTS: [(&str, &str); 5] = [
    ("failed to assign an ip", "its node has no IP address for it"),
    ("no ip addresses available", "its node has no IP address for it"),
    ("cni plugin not initialized", "its node's network plugin is not ready"),
    ("network is not ready", "its node's network plugin is not ready"),
    ("no runtime for", "its node lacks its runtime class's handler"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Sandbox(Text);

impl StartupRule for Sandbox {
    fn code(&self) -> &'static str {
        "sandbox-failing"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.last_event(&["FailedCreatePodSandBox", "NetworkNotReady"]).map(Self)
    }

    fn words(&self, node: &str) -> Wording {
        let headline = quote::meaning(&self.0, &GISTS)
            .map_or_else(|| format!("no sandbox: {}", quote::gist(&self.0)), str::to_owned);
        placed_but(node, headline, "its sandbox won't come up", &self.0)
    }
}
