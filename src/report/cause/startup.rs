//! Words for a pod that has a node but isn't running yet.

use itertools::Itertools;

use super::{Wording, quote};
use crate::diagnosis::Startup;
use crate::model::{Pod, Text, Unfinished};
use crate::words::count;

pub fn of(pod: &Pod, startup: &Startup) -> Wording {
    let node = pod.node.iter().join("");
    let Trouble { headline, clause, message } = match startup {
        Startup::Refused { bypassed } => return refused(pod, &node, *bypassed),
        Startup::NodeGone => Trouble::new(format!("its node is gone: {node}"), "no such node exists", ""),
        Startup::NodeNotReady(why) => {
            Trouble::new(format!("its node is not ready: {node}"), "that node is not ready", why)
        }
        Startup::ImagePull { image, container } => image_pull(image, container),
        Startup::Failing(container) => failing(container),
        Startup::InitRunning(container) => Trouble::new(
            format!("init container {container} is still running"),
            format!("init container {container} has not finished"),
            "",
        ),
        Startup::Attach(message) if message.contains("Multi-Attach") => {
            Trouble::new("its volume is still attached to another node", "a volume won't attach", message)
        }
        Startup::Attach(message) => Trouble::quoting("can't attach", "a volume won't attach", message),
        Startup::Mount(message) => Trouble::quoting("can't mount", "a volume won't mount", message),
        Startup::Sandbox(message) => sandbox(message),
        Startup::Devices(message) => Trouble::quoting("devices not ready", "its devices can't be prepared", message),
        Startup::Underway { acknowledged: true } => Trouble::new(
            format!("still starting on {node}"),
            "its containers are still being created, with no failure reported",
            "",
        ),
        Startup::Underway { acknowledged: false } => Trouble::new(
            format!("no word from the kubelet of {node}"),
            "the kubelet there has not reported on it yet",
            "",
        ),
    };
    Wording::new(headline, quote::after(&format!("It is placed on {node}, but {clause}"), message))
}

struct Trouble<'a> {
    headline: String,
    /// To follow "but".
    clause: String,
    message: &'a str,
}

impl<'a> Trouble<'a> {
    fn new(headline: impl Into<String>, clause: impl Into<String>, message: &'a str) -> Self {
        Self { headline: headline.into(), clause: clause.into(), message }
    }

    fn quoting(lead: &str, clause: &str, message: &'a str) -> Self {
        Self::new(format!("{lead}: {}", quote::gist(message)), clause, message)
    }
}

fn refused(pod: &Pod, node: &str, bypassed: bool) -> Wording {
    let status = pod.status();
    let message = status.message.trim_start_matches("Pod was rejected: ");
    Wording::new(
        format!("the kubelet refused it ({})", status.reason),
        quote::after(&format!("The kubelet of {node} refused it with {}", status.reason), message),
    )
    .then(if bypassed {
        "Its template sets nodeName, so no scheduler checked that it fits."
    } else {
        "It was created with nodeName, which bypasses the scheduler, or the node changed after it was placed."
    })
}

fn image_pull<'a>(image: &Text, container: &'a Unfinished) -> Trouble<'a> {
    const GISTS: [(&str, &str); 12] = [
        ("toomanyrequests", "image pull rate-limited"),
        ("too many requests", "image pull rate-limited"),
        ("access denied", "image missing or denied"),
        ("unauthorized", "image pull denied"),
        ("forbidden", "image pull denied"),
        ("auth credentials", "image pull denied"),
        ("no match for platform", "no image for this platform"),
        ("manifest unknown", "image not found"),
        ("not found", "image not found"),
        ("x509", "registry not trusted"),
        ("dial tcp", "registry unreachable"),
        ("no space left", "no disk space for image"),
    ];
    let Unfinished { container: name, reason, message, .. } = container;
    let gist = quote::meaning(message, &GISTS).unwrap_or("can't pull image");
    // The kubelet's preamble only repeats the image.
    let why = message.strip_prefix(&format!("Back-off pulling image \"{image}\"")).unwrap_or(message);
    Trouble::new(
        format!("{gist}: {}", image.rsplit('/').next().unwrap_or(image)),
        format!("container {name} can't pull {image} ({reason})"),
        why.trim_start_matches([':', ' ']).trim_start_matches("ErrImagePull: "),
    )
}

fn failing(container: &Unfinished) -> Trouble<'_> {
    let Unfinished { container: name, init, reason, message, restarts } = container;
    let which = format!("{}container {name}", if *init { "init " } else { "" });
    if reason.starts_with("Create") && !message.is_empty() {
        return Trouble::quoting("can't start", &format!("{which} can't be created ({reason})"), message);
    }
    let restarts = usize::try_from(*restarts).ok().filter(|restarts| *restarts > 0);
    let history = restarts.map(|restarts| format!(", {}", count(restarts, "restart"))).unwrap_or_default();
    let message = if reason == "CrashLoopBackOff" { "" } else { message };
    Trouble::new(format!("{which} is failing"), format!("{which} is failing ({reason}{history})"), message)
}

fn sandbox(message: &str) -> Trouble<'_> {
    const GISTS: [(&str, &str); 5] = [
        ("failed to assign an ip", "its node has no IP address for it"),
        ("no ip addresses available", "its node has no IP address for it"),
        ("cni plugin not initialized", "its node's network plugin is not ready"),
        ("network is not ready", "its node's network plugin is not ready"),
        ("no runtime for", "its node lacks its runtime class's handler"),
    ];
    let clause = "its sandbox won't come up";
    match quote::meaning(message, &GISTS) {
        Some(gist) => Trouble::new(gist, clause, message),
        None => Trouble::quoting("no sandbox", clause, message),
    }
}
