//! Puts a blockage into words: the scope, the obstacle, the notes, and the other nodes.

use std::sync::Arc;

use itertools::Itertools;

use super::{Wording, labels, neighbours, quote, requests, room, scope, storage, taints};
use crate::diagnosis::{Cut, Group, Obstacle, Remark, RootCause, Stage};
use crate::engine::{DeviceFault, Reason};
use crate::model::{Pod, Text, Time};
use crate::report::reasons::brief;
use crate::words::{self, agree, sentence};

/// `unlisted`: the files hold none of some kind, so that "doesn't exist" may only mean "wasn't dumped".
pub fn of(root_cause: &RootCause, pod: &Pod, unlisted: bool, now: Time) -> Wording {
    let Wording { mut headline, story } = obstacle(root_cause, pod, unlisted);
    let cuts = match root_cause.obstacle {
        Obstacle::Contradiction(_)
        | Obstacle::TooLarge { of_any_node: true, .. }
        | Obstacle::NotAdvertised { .. }
        | Obstacle::NoTopology { .. }
        | Obstacle::VolumeStranded(_) => &[],
        _ => &root_cause.cuts[..],
    };
    // A spread names the closed nodes that matter itself.
    let is_skewed = matches!(root_cause.obstacle, Obstacle::Skewed { .. });
    let others = if is_skewed { &[] } else { cuts };
    if let Some(closed) = taints::reopening(others) {
        headline = format!("{headline}; {closed}");
    }

    let narrowings = cuts.iter().filter_map(|cut| Some((cut, scope::narrowing(cut, pod)?))).collect_vec();
    let story = narrowings.last().and_then(|(cut, _)| scope::referring_back(&story, &cut.left)).unwrap_or(story);
    let mut sentences = narrowings.into_iter().map(|(_, text)| text).chain([story]).collect_vec();
    let (mut root, mut closing) = (None, Vec::new());
    for note in &root_cause.notes {
        let (nearer, text) = remark(note, &root_cause.obstacle, now);
        root = root.or(nearer);
        match note {
            Remark::InitPeak { decisive: true, .. } => sentences.insert(0, text),
            // It may be about the other nodes' taint.
            Remark::NearToleration { .. } => closing.push(text),
            _ => sentences.push(text),
        }
    }
    if matches!(root_cause.obstacle, Obstacle::Unbound { .. }) {
        closing.push(storage::NO_NODE_AT_FAULT.to_owned());
    }
    let story = sentences.into_iter().chain(scope::rest(others)).chain(closing).join(" ");
    Wording::new(root.unwrap_or(headline), story)
}

fn obstacle(root_cause: &RootCause, pod: &Pod, unlisted: bool) -> Wording {
    let cuts = &root_cause.cuts;
    match &root_cause.obstacle {
        Obstacle::NoNodes => Wording::plain("the cluster has no nodes"),
        Obstacle::Aborted(error) => Wording::new(
            format!("scheduler error: {}", quote::gist(error)),
            quote::after("The scheduler gives up on this pod with an error", error),
        ),
        Obstacle::Everywhere(Reason::Device(fault)) => device_claim(fault),
        Obstacle::Everywhere(reason) => storage::unusable_claim(reason, pod, unlisted)
            .unwrap_or_else(|| Wording::plain(brief(reason)).then(storage::NO_NODE_AT_FAULT)),
        Obstacle::Unbound { claim, why, event } => storage::unbound(claim, why, event.as_ref()),
        Obstacle::NodeGone(node) => Wording::new(
            format!("pinned to a node that is gone: {node}"),
            format!("It may only run on {node}, and no such node exists."),
        ),
        Obstacle::NoSuchLabel { origin, rule, hints } => labels::no_such_label(*origin, rule, hints),
        Obstacle::NoTopology { stage, key, near_key } => labels::no_topology(*stage, key, near_key.as_ref()),
        Obstacle::Contradiction(clauses) => labels::contradiction(clauses),
        Obstacle::VolumeStranded(reason) => storage::stranded(reason),
        Obstacle::NotAdvertised { resource, labelled, plugin, similar } => {
            requests::not_advertised(resource, labelled, plugin.as_ref(), similar)
        }
        Obstacle::TooLarge { shortfall, slip: Some(slip), .. } => requests::slip(shortfall, slip),
        Obstacle::TooLarge { shortfall, of_any_node, .. } => requests::too_large(shortfall, *of_any_node),
        Obstacle::NoRoom(lack) => room::no_room(lack, root_cause, pod),
        Obstacle::NoNeighbour { term, matching, nearly } => neighbours::no_neighbour(term, matching, nearly.as_deref()),
        Obstacle::Repelled { groups, by, own_workload, domains, pods } => {
            neighbours::repelled(groups, by, *own_workload, *domains, pods)
        }
        Obstacle::Skewed { counts, allowed, closed } => neighbours::skewed(counts, allowed, closed),
        Obstacle::Rejected(Stage::Closed, groups) => taints::closed(groups, cuts),
        Obstacle::Rejected(_, groups) => rejected(groups, cuts),
    }
}

fn device_claim(fault: &DeviceFault) -> Wording {
    let wording = Wording::plain(brief(&Reason::Device(fault.clone())));
    let wording = match fault {
        DeviceFault::NotCreated { template, .. } => {
            Wording::new(format!("no device claim made yet from {template}"), wording.story)
        }
        _ => wording,
    };
    wording.then(if fault.holds_back() {
        "Until that changes, the scheduler doesn't even try the pod."
    } else {
        storage::NO_NODE_AT_FAULT
    })
}

fn rejected(groups: &[Group], cuts: &[Cut]) -> Wording {
    let Some(largest) = groups.first() else { return Wording::plain("no node fits") };
    let headline = match &largest.reason {
        Reason::PortTaken { port, holder } => {
            format!("host port {port} is taken by {}", holder.owner.as_ref().map_or(holder.name(), |owner| &owner.name))
        }
        Reason::DiskInUse { holder, .. } => format!("its disk is in use by {}", holder.name()),
        Reason::VolumeLimit { .. } => format!("no {} can attach another volume", scope::usable_node(cuts, None)),
        Reason::NoVolume { claim, why } => return storage::no_volume(claim, why),
        Reason::NoStorage { claim, .. } => format!("no node has the storage for claim {claim}"),
        Reason::Short { .. } => "no node is large enough in every resource".to_owned(),
        Reason::Device(DeviceFault::TooFew { class, matching: 0, .. }) => {
            format!("no device matches its {class} claim")
        }
        Reason::Device(DeviceFault::TooFew { class, wanted, free, .. }) if free < wanted => {
            format!("no node has {wanted} free {class} {}", agree(*wanted, "device", "devices"))
        }
        Reason::Device(DeviceFault::TooFew { .. }) => "no node's devices meet its whole claim".to_owned(),
        Reason::Device(DeviceFault::Undecided(why)) => {
            return Wording::new(
                "can't tell whether any device suits it",
                quote::after("unpend can't tell whether any device suits its claim", why),
            );
        }
        reason => brief(reason),
    };
    Wording::new(headline, sentence(&scope::opening(groups)))
}

/// A note as a sentence, with a headline if it is nearer the root than the obstacle is.
fn remark(note: &Remark, obstacle: &Obstacle, now: Time) -> (Option<String>, String) {
    let led_if = |decisive: bool, wording: Wording| (decisive.then_some(wording.headline), wording.story);
    match note {
        Remark::OtherTerms(1) => (None, "Its other term matches no node either.".to_owned()),
        Remark::OtherTerms(others) => (None, format!("Its {others} other terms match no node either.")),
        Remark::NearToleration { toleration, taint, decisive } => {
            led_if(*decisive, taints::near_toleration(toleration, taint))
        }
        Remark::NextTaint { tolerated: true, .. } => (None, "The pod already tolerates the taint there.".to_owned()),
        Remark::NextTaint { taint, .. } => (None, format!("The pod would also have to tolerate {taint} there.")),
        Remark::NotReady { node, why } => (None, quote::after(&format!("The Ready condition of {node} says"), why)),
        Remark::NearVolume { volume, mismatch } => (None, storage::near_volume(volume, mismatch)),
        Remark::InitPeak { resource, container, own, from_limit, sidecars, decisive } => {
            led_if(*decisive, requests::init_peak(resource, container, *own, *from_limit, sidecars))
        }
        Remark::PodLevel { resource, amount } => (None, requests::pod_level(resource, *amount)),
        Remark::Parts { resource, containers, overhead, default_of } => {
            (None, requests::parts(resource, containers, *overhead, default_of.as_ref()))
        }
        Remark::BesideDaemons { resource, left } => led_if(true, room::beside_daemons(resource, *left)),
        Remark::Terminating { pods, node } => led_if(true, terminating(pods, node, now)),
        Remark::Rollout(rollout) => led_if(!rollout.may_yield, neighbours::rollout(rollout, obstacle)),
    }
}

pub fn terminating(pods: &[Arc<Pod>], node: &Text, now: Time) -> Wording {
    /// The kubelet takes a moment after the deadline to kill a pod and report it.
    const SLACK_SECONDS: i64 = 60;

    let names = words::some(pods.iter().map(|pod| &pod.key), 2);
    let (holders, are, they_are) = match pods {
        [_] => ("a terminating pod still holds", "is terminating but still counts", "it is"),
        _ => ("terminating pods still hold", "are terminating but still count", "they are"),
    };
    let deadline = pods.iter().filter_map(|pod| pod.deleted).min();
    let overdue = deadline.filter(|deadline| (now - *deadline).num_seconds() > SLACK_SECONDS).map(|deadline| {
        let age = words::age(Some(deadline), now);
        format!("The grace period ended {age} ago: look for a finalizer or a kubelet that is stuck.")
    });
    Wording::new(
        format!("{holders} its place"),
        format!("{names} {are} on {node}; the pod fits there once {they_are} gone."),
    )
    .then_some(overdue)
}
