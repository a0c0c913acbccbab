//! A container can't be created, or an init container fails.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Unfinished;
use crate::words::{Wording, count, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerFailing(Unfinished);

impl StartupRule for ContainerFailing {
    fn code(&self) -> &'static str {
        "container-failing"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.troubled_container().cloned().map(Self)
    }

    fn words(&self, node: &str) -> Wording {
        let Unfinished { container: name, init, reason, message, restarts } = &self.0;
        let which = format!("{}container {name}", if *init { "init " } else { "" });
        if reason.starts_with("Create") && !message.is_empty() {
            let headline = format!("can't start: {}", quote::gist(message));
            return placed_but(node, headline, &format!("{which} can't be created ({reason})"), message);
        }
        let restarts = usize::try_from(*restarts).ok().filter(|restarts| *restarts > 0);
        let history = restarts.map(|restarts| format!(", {}", count(restarts, "restart"))).unwrap_or_default();
        let message = if reason == "CrashLoopBackOff" { "" } else { message };
        placed_but(node, format!("{which} is failing"), &format!("{which} is failing ({reason}{history})"), message)
    }
}
