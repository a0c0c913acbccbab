//! An init container has yet to finish.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::Text;
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct InitRunning {
    container: Text,
}

impl StartupRule for InitRunning {
    fn code(&self) -> &'static str {
        "init-running"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let running = placed.pod.status().unfinished.iter().find(|container| container.reason.is_empty())?;
        Some(Self { container: running.container.clone() })
    }

    fn is_stuck(&self, placed: &Placed<'_>) -> bool {
        placed.is_overdue()
    }

    fn words(&self, node: &str) -> Wording {
        let container = &self.container;
        placed_but(
            node,
            format!("init container {container} is still running"),
            &format!("init container {container} has not finished"),
            "",
        )
    }
}
