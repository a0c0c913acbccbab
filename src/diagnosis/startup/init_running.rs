//! An init container has yet to finish.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::Text;
use crate::words::Wording;

entries! {
    RUNNING = "init-running",
        "An init container has yet to finish",
        "Read in the logs of {container|the init container} what it waits for, such as a Service, a database or a \
         Job, and get that up";
}

#[derive(Clone, Debug, PartialEq)]
pub struct InitRunning {
    container: Text,
}

impl Rule for InitRunning {
    fn entry(&self) -> &'static Entry {
        &RUNNING
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let logs = inquiry.pod.map_or_else(|| inquiry.describe(), |pod| Check::logs(pod));
        vec![RUNNING.step(logs, &[("container", &format!("init container {}", self.container))])]
    }
}

impl StartupRule for InitRunning {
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
