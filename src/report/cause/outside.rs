//! Words for the reasons to wait that lie outside the scheduler's filters.

use itertools::Itertools;

use super::Wording;
use crate::analysis::diagnosis::{Check, Diagnosis, ScaleUp, Startup, histogram};
use crate::analysis::uncreated::{Refusal, Uncreated};
use crate::model::{Pod, Text, Time};
use crate::report::words::{self, agree, count, sentence};

fn gate_owner(gate: &str) -> &str {
    match gate.split_once('/').map_or(gate, |(domain, _)| domain) {
        "kueue.x-k8s.io" => "Kueue",
        "scheduling.volcano.sh" => "Volcano",
        domain => domain,
    }
}

pub fn gated(pod: &Pod, gates: &[Text], said: Option<&Text>) -> Wording {
    let owners = words::list(gates.iter().map(|gate| gate_owner(gate)).unique());
    let queue =
        pod.labels.get("kueue.x-k8s.io/queue-name").map(|queue| format!(" in queue {queue}")).unwrap_or_default();
    let gates = format!("{} {}", agree(gates.len(), "gate", "gates"), words::list(gates));
    Wording::new(
        format!("gated by {owners}{queue}"),
        format!(
            "The scheduler won't look at it until {owners} removes the scheduling {gates}{}.",
            if queue.is_empty() { String::new() } else { format!("; it waits{queue}") }
        ),
    )
    .then(said.map(|said| sentence(&format!("Kueue says: {said}"))).unwrap_or_default())
}

pub fn other_scheduler(diagnosis: &Diagnosis, name: &Text, alive: bool) -> Wording {
    let gang =
        diagnosis.pod.notes().gang.as_ref().map(|gang| format!(" with the rest of gang {gang}")).unwrap_or_default();
    match &diagnosis.said {
        Some(said) => Wording::new(
            format!("{name}: {said}"),
            sentence(&format!("It is scheduled by {name}{gang}, which says: {said}")),
        ),
        None if alive => Wording::new(
            format!("waiting for scheduler {name}"),
            format!(
                "It is scheduled by {name}{gang}, which has placed other pods but has said nothing about this one."
            ),
        ),
        None => Wording::new(
            format!("no scheduler called {name} seems to run"),
            format!(
                "Its schedulerName is {name}, and no such scheduler seems to be running: nothing has tried this pod, and no placed pod names it."
            ),
        ),
    }
}

pub fn turned_away(diagnosis: &Diagnosis, fits: &str) -> Wording {
    match (&diagnosis.check, &diagnosis.said) {
        (Check::Agrees, Some(said)) => {
            Wording::new("fits, but binding it failed", sentence(&format!("{fits}, but binding it failed: {said}")))
        }
        (Check::Stale, _) => Wording::new(
            "fits now; waiting for the scheduler to retry",
            format!("{fits} now, and should be placed when the scheduler next tries it."),
        ),
        (_, said) => Wording::new(
            format!("the scheduler says {}", decoded(said.as_ref().map_or("", Text::as_str))),
            format!("{fits} by the rules that unpend knows, yet the scheduler turns it away."),
        ),
    }
}

pub fn unjudged(diagnosis: &Diagnosis) -> Wording {
    match &diagnosis.said {
        Some(said) => Wording::new(decoded(said), sentence(&format!("The scheduler says: {}", decoded(said))))
            .then("It counts only the first failure of each node."),
        None => Wording::plain("the scheduler has said nothing about it yet".to_owned()),
    }
}

/// The scheduler's message in plainer words, the most common reason first.
fn decoded(message: &str) -> String {
    const PLAIN: [(&str, &str); 15] = [
        ("taint(s)", "tainted"),
        ("were unschedulable", "cordoned"),
        ("Pod's node affinity", "without its labels"),
        ("didn't satisfy plugin(s)", "not the one it is meant for"),
        ("Too many pods", "at the pod limit"),
        ("free ports", "with its host port taken"),
        ("volume node affinity", "away from its disk"),
        ("PersistentVolume's node affinity", "away from its disk"),
        ("volume zone", "away from its disk"),
        ("max volume count", "at the volume limit"),
        ("(missing required label)", "without its spread's label"),
        ("topology spread", "against its spread"),
        ("existing pods anti-affinity", "with pods that repel it"),
        ("pod anti-affinity", "with pods that it avoids"),
        ("pod affinity rules", "without the pods it must be near"),
    ];
    let Some((_, entries)) = histogram(message).filter(|(_, entries)| !entries.is_empty()) else {
        return message.to_owned();
    };
    let plain = |(nodes, reason): (usize, &str)| {
        let lacking = reason.strip_prefix("Insufficient ").map(|resource| format!("short of {resource}"));
        let tainted = || {
            reason
                .split_once("taint {")
                .and_then(|(_, rest)| rest.split_once('}'))
                .map(|(taint, _)| format!("tainted {}", taint.replace(": ", "=").trim_end_matches('=')))
        };
        let known = || PLAIN.iter().find(|(words, _)| reason.contains(words)).map(|(_, plain)| (*plain).to_owned());
        match lacking.or_else(tainted).or_else(known) {
            Some(plain) => format!("{} {plain}", count(nodes, "node")),
            None if entries.len() == 1 => reason.to_owned(),
            None => format!("{nodes} {reason}"),
        }
    };
    entries.iter().copied().sorted_by_key(|(nodes, _)| std::cmp::Reverse(*nodes)).map(plain).join(", ")
}

pub fn starting(pod: &Pod, startup: &Startup) -> Wording {
    let node = pod.node.iter().join("");
    let placed = |headline: &str, trouble: &str| {
        Wording::new(headline, sentence(&format!("It is placed on {node}, but {trouble}")))
    };
    let quoting =
        |headline: &str, message: &str| placed(&format!("{headline}: {message}"), &format!("{headline}: {message}"));
    match startup {
        Startup::Refused { bypassed } => {
            let notes = pod.notes();
            let how = if *bypassed { "Its template sets nodeName, so no scheduler checked it, and the" } else { "The" };
            let hint =
                if *bypassed { "" } else { "A pod that is created with nodeName bypasses the scheduler's checks." };
            Wording::new(
                format!("the kubelet refused it ({})", notes.reason),
                sentence(&format!("{how} kubelet of {node} refused it with {}: {}", notes.reason, notes.message)),
            )
            .then(hint)
        }
        Startup::NodeGone => placed(&format!("its node {node} doesn't exist"), "no such node exists"),
        Startup::NodeNotReady(why) => {
            placed(&format!("its node {node} is not ready"), format!("that node is not ready. {why}").trim_end())
        }
        Startup::ImagePull { image, container } => placed(
            &format!("can't pull {image}"),
            format!(
                "container {} can't pull {image} ({}). {}",
                container.container, container.reason, container.message
            )
            .trim_end(),
        ),
        Startup::Failing(container) => {
            let which = format!("{}container {}", if container.init { "init " } else { "" }, container.container);
            let restarts =
                if container.restarts > 0 { format!(" after {} restarts", container.restarts) } else { String::new() };
            placed(
                &format!("{which}: {}", container.reason),
                format!("{which} is in {}{restarts}. {}", container.reason, container.message).trim_end(),
            )
        }
        Startup::InitRunning(container) => placed(
            &format!("init container {container} is still running"),
            &format!("init container {container} has not finished"),
        ),
        Startup::Attach(message) => quoting("a volume won't attach", message),
        Startup::Mount(message) => quoting("a volume won't mount", message),
        Startup::Sandbox(message) => quoting("its sandbox or network won't come up", message),
        Startup::Devices(message) => quoting("its devices can't be prepared", message),
        Startup::Underway { acknowledged: true } => {
            placed(&format!("starting on {node}"), "its containers are still being created, with no failure reported")
        }
        Startup::Underway { acknowledged: false } => placed(
            &format!("placed on {node}; no word from its kubelet"),
            "the kubelet there has not reported on it yet",
        ),
    }
}

pub fn scale_up(scale_up: &ScaleUp, now: Time) -> Wording {
    const GISTS: [(&str, &str); 8] = [
        ("max node group size reached", "at max size"),
        ("max total nodes", "cluster at max size"),
        ("backoff", "backing off after a failure"),
        ("exceeded quota", "over quota"),
        ("exceed limits", "node pool at its limits"),
        ("limits have been exhausted", "node pool at its limits"),
        ("no instance type", "no instance type fits"),
        ("did not tolerate", "node pools are tainted"),
    ];
    let (name, short_name) =
        if scale_up.karpenter { ("Karpenter", "Karpenter") } else { ("The cluster autoscaler", "autoscaler") };
    let message = scale_up.message.trim_start_matches("Failed to schedule pod, ");
    let detail = message
        .split_once(": ")
        .filter(|(head, _)| head.starts_with("pod ") || head.starts_with("Pod should"))
        .map_or(message, |(_, detail)| detail);
    let when = scale_up.at.map(|at| format!(" ({} ago)", words::age(Some(at), now))).unwrap_or_default();
    if scale_up.coming {
        return Wording::new(
            format!("{short_name}: a node is on its way"),
            sentence(&format!("{name} has a node on its way{when}: {detail}")),
        );
    }
    let gist =
        GISTS.iter().find(|(words, _)| message.contains(words)).map_or("no new node would fit", |(_, gist)| gist);
    Wording::new(format!("{short_name}: {gist}"), sentence(&format!("{name} won't add a node{when}: {detail}")))
}

pub fn uncreated(entry: &Uncreated) -> Wording {
    let start =
        format!("{} {} can't create {}", entry.controller.kind, entry.controller.key.name, count(entry.missing, "pod"));
    match &entry.refusal {
        Refusal::Quota { name, lines } => {
            let numbers = lines.iter().map(|line| {
                format!("{} needs {} more, with {} of {} used", line.resource, line.requested, line.used, line.limit)
            });
            let resources =
                lines.iter().map(|line| format!("{} {} of {}", line.resource, line.used, line.limit)).join(", ");
            Wording::new(
                format!("not created: quota {name} has {resources} used"),
                format!("{start}: exceeded quota {name}, where {}.", words::list(numbers)),
            )
        }
        Refusal::QuotaNeedsAmounts { name, missing } => Wording::new(
            format!("not created: quota {name} requires requests or limits"),
            sentence(&format!("{start}: quota {name} requires every container to specify {missing}")),
        ),
        Refusal::LimitRange(message) => Wording::new(
            format!("not created: {message}"),
            sentence(&format!("{start}: a LimitRange refuses them, as {message}")),
        ),
        Refusal::Admission(message) => {
            Wording::new(format!("not created: {message}"), sentence(&format!("{start}: {message}")))
        }
        Refusal::Queued(queue) => Wording::new(
            format!("not created: waiting in Kueue's queue {queue}"),
            format!(
                "Job {} is suspended until Kueue admits it from queue {queue}, so its pods don't exist yet.",
                entry.controller.key.name
            ),
        ),
    }
}
