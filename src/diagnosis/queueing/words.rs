//! A group's wait, its causes and its holders in words.

use itertools::Itertools;

use crate::addons::queueing::{Bound, Cause, Group, Held, Holder, Idleness, Inactivity, Outlook, Place, Shortfall};
use crate::addons::scheduler_gist;
use crate::model::{OrderedBy, Resource, Time, WorkloadId};
use crate::words::{self, Wording, agree, capitalised, count, ordinal, quote, sentence};

const MAX_CLAUSES: usize = 4;
const MAX_NAMED: usize = 3;

/// `8 nvidia.com/gpu`.
fn measure(resource: &Resource, amount: f64) -> String {
    format!("{} {resource}", words::fraction(resource, amount))
}

pub fn jobs(all: &[WorkloadId]) -> String {
    words::some(all.iter().unique(), MAX_NAMED)
}

/// `Acme's queue research`.
pub fn queue(group: &Group) -> Option<String> {
    Some(format!("{}'s queue {}", group.system.name, group.queue.as_ref()?))
}

/// What is short comes before the flavors that were never meant, and a device before the cpu that goes with it.
fn by_weight<'a>(causes: impl Iterator<Item = &'a Cause>) -> impl Iterator<Item = &'a Cause> {
    causes.ordered_by(|cause| {
        let is_beside_the_point = matches!(cause, Cause::Taint { .. } | Cause::Affinity { .. });
        let is_hopeless = cause.shortfall().is_some_and(|own| own.bound == Bound::Maximum);
        let is_cluster = cause.shortfall().is_some_and(|own| own.bound == Bound::Share { is_capped: false });
        (is_beside_the_point, is_hopeless, is_cluster, !cause.resource().is_some_and(Resource::is_extended))
    })
}

pub fn main_cause(group: &Group) -> Option<&Cause> {
    by_weight(group.distinct_causes()).next()
}

/// What it waits for, without its place in line.
pub fn gist(group: &Group, now: Time) -> String {
    let cause = main_cause(group).map(|cause| brief(cause, group, now));
    match (&group.outlook, cause) {
        (Outlook::Next(victims), _) if victims.is_empty() => "about to start".to_owned(),
        (Outlook::Next(victims), _) => format!("about to start in place of {}", jobs(victims)),
        (Outlook::Blocked(others), _) if !others.is_empty() => {
            format!("blocked by {}, which never {}", jobs(others), agree(others.len(), "starts", "start"))
        }
        (Outlook::NodeComing, _) => "its gang waits for a new node".to_owned(),
        (Outlook::Released, _) => format!("admitted; {} without a node", count(group.unplaced.len(), "pod")),
        (_, Some(cause)) => cause,
        (_, None) => match group.said.as_deref().and_then(scheduler_gist) {
            Some(gist) => format!("{}: {gist}", group.system.name),
            None => format!("held by {}", group.system.name),
        },
    }
}

pub fn wording(group: &Group, now: Time) -> Wording {
    let gist = gist(group, now);
    let headline = match (&group.outlook, group.place, &group.queue) {
        (Outlook::Turn, Some(place), Some(queue)) => format!("{} in queue {queue}: {gist}", ordinal(place.position)),
        _ => gist,
    };
    let said = group.said.as_ref().filter(|_| !group.doubts.is_empty() || group.causes.is_empty());
    let said = said.filter(|_| !matches!(group.outlook, Outlook::Next(_)) || !group.doubts.is_empty());
    Wording::new(headline, standing(group))
        .then_some(reasons(group, now))
        .then_some(holders(group, now))
        .then_some(said.map(|message| quote::after(&format!("{} says", group.system.name), message)))
}

pub fn standing(group: &Group) -> String {
    let system = group.system.name;
    let job = format!("{} {}", group.job.kind, group.job.key.name);
    let subject = match group.minimum.filter(|minimum| *minimum > 1 && !group.is_admitted) {
        Some(minimum) => format!("{job}, a gang that needs {minimum} pods at once,"),
        None => job,
    };
    let within = queue(group).map_or_else(|| format!("with {system}"), |queue| format!("in {queue}"));
    match &group.outlook {
        Outlook::Next(victims) if victims.is_empty() => {
            format!("{subject} has its turn {within}, and is about to start.")
        }
        Outlook::Next(victims) => {
            format!("{subject} has its turn {within}, and {system} evicts {} for it.", jobs(victims))
        }
        Outlook::Turn | Outlook::Never(_) if group.is_admitted => format!(
            "{subject} has its minimum running {within}, and {} {}.",
            count(group.unplaced.len(), "more pod"),
            agree(group.unplaced.len(), "waits", "wait")
        ),
        Outlook::Turn => format!("{subject} waits its turn {within}{}.", group.place.map(line).unwrap_or_default()),
        Outlook::NodeComing => format!("{subject} waits {within} for a node that is on its way."),
        Outlook::Never(_) => format!("{subject} will never start {within} as things stand."),
        Outlook::Blocked(others) => format!(
            "{subject} could run {within}, but is kept out by {}, which will never start either.",
            if others.is_empty() { "other jobs".to_owned() } else { jobs(others) }
        ),
        Outlook::Released | Outlook::Unknown { .. } => format!("{subject} waits {within}."),
    }
}

fn line(Place { position, of, is_strict }: Place) -> String {
    match of {
        1 => ", as the only one in line".to_owned(),
        _ if is_strict => format!(", {} of {of} in a line where none may pass", ordinal(position)),
        _ => format!(", {} of {of} in a line where any that fits may pass", ordinal(position)),
    }
}

fn reasons(group: &Group, now: Time) -> Option<String> {
    let deciding = group.deciding_causes();
    let (ruled_out, others): (Vec<_>, Vec<_>) =
        by_weight(group.distinct_causes()).partition(|own| matches!(own, Cause::Affinity { .. }));
    let clauses = others.into_iter().map(|cause| clause(cause, group, now));
    let clauses = clauses.chain((!ruled_out.is_empty()).then(|| rules_out(&ruled_out))).unique().collect_vec();
    let more = clauses.len().checked_sub(MAX_CLAUSES).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    let text = clauses.into_iter().take(MAX_CLAUSES).chain(more).join("; ");
    // A gang is tried on today's nodes, and what never passes is found on those that other jobs have left.
    let is_at_best = group.system.places_pods && deciding != group.causes && main_cause(group)?.resource().is_some();
    let text = if is_at_best { format!("Even with the other jobs ended, {text}") } else { capitalised(&text) };
    (!deciding.is_empty()).then(|| sentence(&text))
}

fn rules_out(causes: &[&Cause]) -> String {
    let flavors = causes.iter().filter_map(|cause| match cause {
        Cause::Affinity { flavor, labels } => {
            Some(format!("{flavor} ({})", labels.iter().map(|(key, value)| format!("{key}={value}")).join(", ")))
        }
        _ => None,
    });
    let flavors = flavors.unique().collect_vec();
    format!(
        "its selector or affinity rules out {} {}",
        agree(flavors.len(), "flavor", "flavors"),
        words::some(flavors, MAX_CLAUSES)
    )
}

/// For a table row.
fn brief(cause: &Cause, group: &Group, now: Time) -> String {
    match cause {
        Cause::Short(Shortfall { bound, flavor, resource, wanted, short, limit }) => {
            let of_flavor = flavor.as_ref().map(|flavor| format!(" in {flavor}")).unwrap_or_default();
            let [short, wanted] = [*short, *wanted as f64].map(|amount| measure(resource, amount));
            let limit = words::fraction(resource, *limit);
            match bound {
                Bound::Quota => format!("{short} short{of_flavor}"),
                Bound::Maximum => format!("needs {wanted}; its queue's maximum{of_flavor} is {limit}"),
                Bound::Overcommit => format!("the cluster's {resource} is taken or promised"),
                Bound::Capability | Bound::Share { is_capped: true } => {
                    format!("over its queue's capability of {limit} {resource}")
                }
                Bound::Share { is_capped: false } if group.is_stuck() => {
                    format!("the cluster has too little {resource}")
                }
                Bound::Share { is_capped: false } => format!("over its queue's share of {resource}"),
            }
        }
        Cause::Taint { .. } | Cause::Affinity { .. } => "suits none of its queue's flavors".to_owned(),
        Cause::Behind(head, _) => format!("behind {}", head.local_name()),
        Cause::Check { name, .. } => format!("waits for admission check {name}"),
        Cause::Nodes(_) => {
            let lacking = cause.resource().map(|resource| format!("; too little {resource}")).unwrap_or_default();
            match (group.would_fit, group.minimum.filter(|minimum| *minimum > 1 && !group.is_admitted)) {
                (Some(fit), Some(minimum)) => format!("gang of {minimum}, room for {}{lacking}", group.placed + fit),
                _ => format!("no node has room{lacking}"),
            }
        }
        Cause::ClusterQueueInactive(Inactivity::Said(_)) => format!("{} is inactive", own_queue(group)),
        Cause::Topology { flavor } => format!("no room in the topology of {flavor}"),
        Cause::SetAside(_) => "the free quota is kept for another".to_owned(),
        Cause::Members(lacking) => format!("its gang lacks {}", count(*lacking, "pod")),
        _ => clause(cause, group, now),
    }
}

fn own_queue(group: &Group) -> String {
    format!("queue {}", group.queue.as_deref().unwrap_or_default())
}

pub fn clause(cause: &Cause, group: &Group, now: Time) -> String {
    let queue = own_queue(group);
    match cause {
        Cause::Short(shortfall) => short(shortfall),
        Cause::Taint { flavor, taint } => format!("it doesn't tolerate {taint} of flavor {flavor}"),
        Cause::Affinity { .. } => rules_out(&[cause]),
        Cause::Uncovered(resource) => format!("{queue} has no quota for {resource}"),
        Cause::Topology { flavor } => format!("its pods have no room within one domain of flavor {flavor}"),
        Cause::Behind(head, _) => format!("it is behind {head}, which is first and doesn't fit"),
        Cause::SetAside(Some(rival)) => {
            format!("the quota that is free is kept for {rival}, which is first in another queue")
        }
        Cause::SetAside(None) => "the quota that is free is kept for the first in another queue".to_owned(),
        Cause::Check { name, message } => {
            let said = message.non_empty().map(|own| format!(" (\"{}\")", quote::decoded(own))).unwrap_or_default();
            format!("it has its quota, and waits for admission check {name}{said}")
        }
        Cause::Nodes(None) => "its pods fit no node".to_owned(),
        Cause::Nodes(Some(no_room)) => {
            let lacking =
                words::list(no_room.lacking.iter().map(|(resource, amount)| measure(resource, *amount as f64)));
            let next = match lacking.as_str() {
                "" => format!("no node takes {}", no_room.pod.name()),
                _ => format!("no node has {lacking} left for {}", no_room.pod.name()),
            };
            match group.would_fit.filter(|fit| *fit > 0 && group.causes.contains(cause)) {
                Some(fit) => format!("{} would fit, and then {next}", count(fit, "pod")),
                None => next,
            }
        }
        Cause::Namespace => format!("{queue} takes no jobs from namespace {}", group.object.namespace),
        Cause::LocalQueueMissing(name) => format!("namespace {} has no queue {name}", group.object.namespace),
        Cause::LocalQueueStopped(name) => format!("queue {}/{name} is stopped", group.object.namespace),
        Cause::ClusterQueueMissing | Cause::QueueMissing => format!("{queue} doesn't exist"),
        Cause::ClusterQueueInactive(_) | Cause::QueueClosed => format!("{queue} is {}", fault(cause)),
        Cause::Deactivated => "it is deactivated".to_owned(),
        Cause::Backoff(until) => {
            format!("it was evicted, and is requeued in {}", words::duration((*until - now).num_seconds()))
        }
        Cause::Overused => format!("{queue} has all of its share of the cluster"),
        Cause::Members(lacking) => {
            format!("{} of its minimum {} exist", count(*lacking, "pod"), agree(*lacking, "doesn't", "don't"))
        }
        Cause::GroupMissing => format!("{} doesn't exist", group.object.title()),
        Cause::ForeignQuota => "its queue is over quota".to_owned(),
        Cause::ControllerDown(id) => format!("{} is down: {id} has no ready pod", group.system.name),
    }
}

/// Why a queue admits nothing, to follow `is`.
pub fn fault(cause: &Cause) -> String {
    match cause {
        Cause::ClusterQueueInactive(Inactivity::FlavorMissing(flavor)) => {
            format!("inactive: flavor {flavor} doesn't exist")
        }
        Cause::ClusterQueueInactive(Inactivity::Said(message)) => format!("inactive: {}", quote::decoded(message)),
        Cause::QueueClosed => "closed".to_owned(),
        _ => "stopped".to_owned(),
    }
}

fn short(Shortfall { bound, flavor, resource, wanted, short, limit }: &Shortfall) -> String {
    let wanted = measure(resource, *wanted as f64);
    let [short, limit] = [*short, *limit].map(|amount| words::fraction(resource, amount));
    let flavor = flavor.as_ref().map_or_else(|| "the queue".to_owned(), |flavor| format!("flavor {flavor}"));
    match bound {
        Bound::Quota => format!("it asks for {wanted}, {short} more than {flavor} has left"),
        Bound::Maximum => format!("it asks for {wanted}, and the queue can never have more than {limit} of {flavor}"),
        Bound::Overcommit => format!("its {wanted} is more than the cluster has left to promise"),
        Bound::Capability => format!("its {wanted} would take the queue {short} over its capability of {limit}"),
        Bound::Share { is_capped: true } => {
            format!("its next pod would take the queue {short} {resource} over its capability of {limit}")
        }
        Bound::Share { is_capped: false } => format!(
            "its next pod would take the queue {short} {resource} over its share of the cluster, which is {limit}"
        ),
    }
}

/// `8 nvidia.com/gpu of a100, 32 cpu`, the devices first.
pub fn amounts<'a>(held: impl IntoIterator<Item = &'a Held>) -> String {
    let held = held.into_iter().ordered_by(|held| !held.resource.is_extended()).collect_vec();
    let of_flavor = |run: &[&Held]| {
        let amounts = run.iter().map(|held| measure(&held.resource, held.amount as f64)).join(", ");
        run[0].flavor.as_ref().map(|flavor| format!("{amounts} in {flavor}")).unwrap_or(amounts)
    };
    held.chunk_by(|a, b| a.flavor == b.flavor).map(of_flavor).join("; ")
}

/// What sets a holder apart from one that simply runs.
pub fn marks(holder: &Holder) -> Vec<String> {
    let idleness = holder.idleness.map(|idleness| match idleness {
        Idleness::PendingPods(pods) => format!("{} Pending", count(pods, "pod")),
        Idleness::Check => "waits for a check".to_owned(),
        Idleness::Promised => "promised, not started".to_owned(),
    });
    holder.borrows.then(|| "borrows".to_owned()).into_iter().chain(idleness).collect()
}

fn holders(group: &Group, now: Time) -> Option<String> {
    let lacking = by_weight(group.causes.iter()).filter_map(Cause::resource).collect_vec();
    let describe = |holder: &Holder| {
        let telling = lacking.iter().find_map(|resource| holder.held.iter().find(|held| held.resource == **resource));
        let telling = telling.or_else(|| holder.held.iter().min_by_key(|held| !held.resource.is_extended()));
        let age = holder.since.map(|since| format!(" for {}", words::age(Some(since), now))).unwrap_or_default();
        let amount = telling.map(|held| measure(&held.resource, held.amount as f64) + &age);
        format!("{} ({})", holder.job, amount.into_iter().chain(marks(holder)).join(", "))
    };
    let named = group.holders.first.iter().take(MAX_NAMED).map(|holder| describe(holder)).collect_vec();
    let more = Some(group.holders.count - named.len()).filter(|more| *more > 0).map(|more| format!("{more} more"));
    // Who holds it today is beside the point if all of it would not do.
    let matters = match &group.outlook {
        Outlook::Never(causes) => causes.iter().any(|cause| cause.no_room().is_some()),
        outlook => !matches!(outlook, Outlook::Next(_)),
    };
    let matters = matters && !named.is_empty();
    let lead = agree(group.holders.count, "The holder is", "The holders are");
    matters.then(|| format!("{lead} {}.", words::list(named.into_iter().chain(more))))
}

/// For a pod that its queue has let go, and that has no node.
pub fn admission(group: &Group, now: Time) -> String {
    format!(
        "{} admitted {} {} ago, and it holds {} of queue {} with {} of its {} placed.",
        group.system.name,
        group.job.local_name(),
        words::age(group.since, now),
        amounts(&group.held),
        group.queue.as_deref().unwrap_or_default(),
        group.placed,
        count(group.size, "pod")
    )
}
