//! Words for a pod that waits on something other than the filters: a gate, another scheduler, or its turn.

use itertools::Itertools;

use super::{Wording, quote};
use crate::diagnosis::{Diagnosis, SelfCheck, kueue};
use crate::model::{Pod, Text, Time};
use crate::words::{self, agree};

fn gate_owner(gate: &str) -> Option<&'static str> {
    match gate.split_once('/')?.0 {
        "kueue.x-k8s.io" => Some("Kueue"),
        "scheduling.volcano.sh" => Some("Volcano"),
        _ => None,
    }
}

pub fn gated(pod: &Pod, gates: &[Text], said: Option<&Text>) -> Wording {
    let named = format!("scheduling {} {}", agree(gates.len(), "gate", "gates"), words::list(gates));
    let owner = gates.iter().map(|gate| gate_owner(gate)).all_equal_value().ok().flatten();
    let holders = words::list(gates.iter().map(|gate| gate_owner(gate).unwrap_or(gate)).unique());
    let queue = kueue::queue(&pod.labels).map(|queue| format!(" in queue {queue}")).unwrap_or_default();
    let story = match owner {
        Some(owner) => format!("It waits{queue} until {owner} removes its {named}."),
        None => {
            format!("The scheduler won't try it while it has the {named}. Whatever added a gate is meant to remove it.")
        }
    };
    Wording::new(format!("gated by {holders}{queue}"), story)
        .then_some(said.map(|said| quote::after("Kueue says", said)))
}

pub fn other_scheduler(diagnosis: &Diagnosis, name: &Text, alive: bool) -> Wording {
    const GISTS: [(&str, &str); 3] = [
        ("once minavailable is satisfied", "fits, but waits for its gang"),
        ("tasks in gang unschedulable", "its gang doesn't fit as a whole"),
        ("queue resource quota insufficient", "its queue is over quota"),
    ];
    let gang = diagnosis.pod.status().gang.as_ref().map(|gang| format!(" and its gang {gang}")).unwrap_or_default();
    match &diagnosis.said {
        Some(said) => Wording::new(
            format!("{name}: {}", quote::meaning(said, &GISTS).map_or_else(|| quote::decoded(said), str::to_owned)),
            quote::after(&format!("Scheduler {name} is in charge of it{gang}, and says"), said),
        ),
        None if alive => Wording::new(
            format!("waiting for scheduler {name}"),
            format!("Scheduler {name} is in charge of it{gang}, and has said nothing about it yet."),
        ),
        None => Wording::new(
            format!("no scheduler called {name} seems to run"),
            format!(
                "Its schedulerName is {name}, and no such scheduler seems to be running: nothing has tried this pod, \
                 and no placed pod names it."
            ),
        ),
    }
}

/// `fits` says how many nodes it fits, as the start of a sentence.
pub fn queued(pod: &Pod, fits: &str) -> Wording {
    match &pod.status().nominated_node {
        Some(node) => Wording::new(
            format!("fits; being bound to {node}"),
            format!("{fits}, and the scheduler has nominated {node}."),
        ),
        None => Wording::new("fits; waiting for the scheduler", format!("{fits} and should be placed in a moment.")),
    }
}

pub fn neglected(pod: &Pod, fits: &str, now: Time) -> Wording {
    let age = words::age(pod.created, now);
    Wording::new(
        "fits but never tried: is the scheduler down?",
        format!("{fits}, yet the scheduler has not tried it in {age}. The scheduler may be down or backed up."),
    )
}

pub fn turned_away(diagnosis: &Diagnosis, fits: &str) -> Wording {
    let said = diagnosis.said.as_ref().map_or("", Text::as_str);
    match &diagnosis.check {
        SelfCheck::Agrees => {
            Wording::new("fits, but binding it failed", quote::after(&format!("{fits}, but binding it failed"), said))
        }
        SelfCheck::Stale => Wording::new(
            "fits now; waiting for the scheduler to retry",
            format!("{fits} now, and should be placed when the scheduler next tries it."),
        ),
        SelfCheck::Differs(_) | SelfCheck::None => Wording::new(
            format!("scheduler says: {}", quote::decoded(said)),
            quote::after(
                &format!("{fits} by the rules that unpend knows, yet the scheduler turns it away"),
                &quote::decoded(said),
            ),
        ),
    }
}

pub fn unjudged(diagnosis: &Diagnosis) -> Wording {
    match diagnosis.said.as_ref().map(|said| quote::decoded(said)) {
        Some(said) => Wording::new(format!("scheduler says: {said}"), quote::after("The scheduler says", &said))
            .then("It counts only the first filter that each node fails."),
        None => Wording::plain("the scheduler has said nothing about it yet"),
    }
}
