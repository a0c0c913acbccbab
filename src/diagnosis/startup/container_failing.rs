//! A container can't be created, or an init container fails.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, Signs, classify, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{CRASH_LOOP, Unfinished};
use crate::words::{Wording, count, quote};

entries! {
    ROOT = "container-runs-as-root",
        "runAsNonRoot is set, and the image runs as root or as a user without a number",
        "Set runAsUser to a number other than 0 for {container|the container}, or use an image with such a user";
    PLATFORM = "container-wrong-platform",
        "A container's program is built for another architecture",
        "Build the image of {container|the container} for the node's architecture, or keep the pod on its own with a \
         kubernetes.io/arch selector";
    COMMAND = "container-command-missing",
        "A container has no command, or one that isn't in its image or can't be run",
        "Correct the command of {container|the container}, or its image";
    MOUNT = "container-mount-invalid",
        "A volumeMount or subPath doesn't suit what is at that path",
        "Correct the volumeMount or the subPath of {container|the container}: a file goes on a file, a folder on a \
         folder";
    MEMORY = "init-out-of-memory",
        "An init container is killed for its memory limit",
        "Raise the memory limit of {container|the init container}";
    INIT = "init-failing",
        "An init container fails",
        "Read in the logs of {container|the init container} why it fails, and mend that";
    FAILING = "container-failing",
        "A container can't be created, for another reason",
        "Mend what the runtime says about {container|the container}, in its spec or on the node";
}

const SIGNS: &Signs = &[
    (&["runasnonroot", "non-root policy"], &ROOT, "would run as root"),
    (&["exec format error"], &PLATFORM, "is built for another platform"),
    (&["executable file", "no command specified", "exec: \""], &COMMAND, "has no command that can be run"),
    (&["subpath", "error mounting", "not a directory"], &MOUNT, "has a mount that fails"),
    (&["oomkilled", "oom-killed"], &MEMORY, "runs out of memory"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerFailing(Unfinished);

impl ContainerFailing {
    fn sort(&self) -> Option<(&'static Entry, &'static str)> {
        classify(&format!("{} {}", self.0.reason, self.0.message), SIGNS)
    }

    fn has_run(&self) -> bool {
        !self.0.reason.starts_with("Create") && self.0.reason != "RunContainerError"
    }

    fn title(&self) -> String {
        format!("{}container {}", if self.0.init { "init " } else { "" }, self.0.container)
    }
}

impl Rule for ContainerFailing {
    fn entry(&self) -> &'static Entry {
        self.sort().map_or(if self.0.init && self.has_run() { &INIT } else { &FAILING }, |(entry, _)| entry)
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let check = inquiry.pod.filter(|_| self.has_run()).map_or_else(|| inquiry.describe(), |pod| Check::logs(pod));
        vec![self.entry().step(check, &[("container", &self.title())])]
    }
}

impl StartupRule for ContainerFailing {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        placed.pod.troubled_container().cloned().map(Self)
    }

    fn words(&self, node: &str) -> Wording {
        let Unfinished { reason, message, restarts, .. } = &self.0;
        let which = self.title();
        let headline = self.sort().map(|(_, state)| format!("{which} {state}"));
        if !self.has_run() && !message.is_empty() {
            let headline = headline.unwrap_or_else(|| format!("can't start: {}", quote::gist(message)));
            return placed_but(node, headline, &format!("{which} can't be created ({reason})"), message);
        }
        let restarts = usize::try_from(*restarts).ok().filter(|restarts| *restarts > 0);
        let history = restarts.map(|restarts| format!(", {}", count(restarts, "restart"))).unwrap_or_default();
        let message = if reason == CRASH_LOOP && self.0.last_exit().is_none() { "" } else { message };
        let headline = headline.unwrap_or_else(|| format!("{which} is failing"));
        placed_but(node, headline, &format!("{which} is failing ({reason}{history})"), message)
    }
}
