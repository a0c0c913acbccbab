//! A change in words.

use super::change::{Change, Earlier, NodeChange, What};
use super::differences::{amounts, between};
use crate::cluster::Revision;
use crate::model::{Container, Object, ResourceList, WorkloadId};
use crate::words::{self, agree};

const MAX_CLAUSES: usize = 3;

/// A clause that names the object.
pub fn summary(change: &Change) -> String {
    summary_of_all(&[change], None)
}

/// For the same change to several objects. The `subject` goes without its name.
pub fn summary_of_all(changes: &[&Change], subject: Option<&WorkloadId>) -> String {
    let Some(Change { object, what, .. }) = changes.first() else { return String::new() };
    let other = Some(object.as_workload()).filter(|id| Some(id) != subject);
    let workload = || other.as_ref().map_or_else(|| "it".to_owned(), ToString::to_string);
    match what {
        What::Created if changes.len() > 1 => {
            format!("{} were created", words::some(changes.iter().map(|own| own.object.as_workload()), 2))
        }
        What::Created => format!("{} was created", workload()),
        What::Deleted => format!("{} was deleted", workload()),
        What::Revised(revisions) => revised(other.as_ref(), revisions),
        What::Scaled { from, to } => format!("{} was scaled from {from} to {to}", workload()),
        What::Node(_) => {
            format!("{} {}", words::some(changes.iter().map(|own| &own.object.name), 2), predicate(changes))
        }
        What::Policy { before, after } => {
            of_policy(&format!("{} {}", object.kind, object.key()), before, after.as_ref())
        }
        What::Released(revision) => {
            // A commit goes by its first few digits.
            let (start, end) = revision.split_at(revision.rfind(':').map_or(0, |colon| colon + 1));
            let is_hash = end.len() >= 40 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
            format!("{} deployed {start}{}", object.title(), if is_hash { &end[..7] } else { end })
        }
    }
}

/// As [`summary_of_all`], for where the names of the workloads or nodes stand before it.
pub fn predicate(changes: &[&Change]) -> String {
    let Some(Change { object, what, doubt, .. }) = changes.first() else { return String::new() };
    let was = agree(changes.len(), "was", "were");
    match what {
        What::Created => format!("{was} created"),
        What::Deleted => format!("{was} deleted"),
        What::Scaled { from, to } => format!("{was} scaled from {from} to {to}"),
        // The old value is then only what the proof has tried.
        What::Node(NodeChange::Labelled { key, to, .. }) if doubt.is_some() => {
            of_node(&NodeChange::Labelled { key: key.clone(), from: Earlier::Unknown, to: to.clone() }, was)
        }
        What::Node(change) => of_node(change, was),
        _ => summary_of_all(changes, Some(&object.as_workload())),
    }
}

/// In a few words, if it is the workload's own, and made it ask for more room.
pub fn gist(change: &Change, workload: &WorkloadId) -> Option<String> {
    match &change.what {
        _ if change.object.as_workload() != *workload => None,
        What::Scaled { from, to } => Some(format!("scaled from {from} to {to}")),
        What::Revised(revisions) => {
            let [old, new] = revisions.each_ref().map(|revision| &revision.template.spec);
            let raise = |own: &Container| {
                let earlier = &old.container(&own.name)?.resources.requests;
                let (name, amount) = own.resources.requests.iter().find(|(name, is)| earlier.get(name) < Some(is))?;
                Some(format!("a deploy raised {name} to {amount}"))
            };
            new.all_containers().find_map(raise)
        }
        _ => None,
    }
}

/// A field manager, as the command that people know it by.
pub fn author(manager: &str) -> String {
    match manager.strip_prefix("kubectl-") {
        Some("client-side-apply") => "kubectl apply".to_owned(),
        Some(verb) => format!("kubectl {verb}"),
        None => manager.to_owned(),
    }
}

/// Those after the first, up to the second.
pub fn revisions_between(before: &Revision, after: &Revision) -> String {
    match (before.number, after.number) {
        (_, 0) => "a new template".to_owned(),
        (first @ 1.., last) if last > first.saturating_add(1) => format!("revisions {} to {last}", first + 1),
        (_, last) => format!("revision {last}"),
    }
}

fn revised(workload: Option<&WorkloadId>, [before, after]: &[Revision; 2]) -> String {
    let clauses = between(&before.template, &after.template).into_iter().map(|own| own.clause);
    let clauses = Some(words::some(clauses, MAX_CLAUSES)).filter(|text| !text.is_empty());
    let revision = revisions_between(before, after);
    let whose = workload.map(|id| format!(" of {id}")).unwrap_or_default();
    format!("{revision}{whose} {}", clauses.as_deref().unwrap_or("changed nothing that bears on scheduling"))
}

fn of_node(change: &NodeChange, was: &str) -> String {
    match change {
        NodeChange::Added => "joined".to_owned(),
        NodeChange::Removed(_) => format!("{was} removed"),
        NodeChange::Cordoned => format!("{was} cordoned"),
        NodeChange::Uncordoned => format!("{was} uncordoned"),
        NodeChange::Tainted(taint) => format!("{was} tainted {taint}"),
        NodeChange::Untainted(taint) => format!("lost the taint {taint}"),
        NodeChange::Unready => "stopped being ready".to_owned(),
        NodeChange::Ready => "got ready".to_owned(),
        NodeChange::Labelled { key, from, to } => match (from, to) {
            (Earlier::Was(from), Some(to)) => format!("{was} relabelled from {key}={from} to {to}"),
            (Earlier::Was(from), None) => format!("lost the label {key}={from}"),
            (_, Some(to)) => format!("{was} labelled {key}={to}"),
            (_, None) => format!("lost the label {key}"),
        },
        NodeChange::Resized { from, to } => words::some(amounts(from, to, |name| format!("allocatable {name}")), 2),
    }
}

fn limits_of(object: &Object) -> Option<&ResourceList> {
    match object {
        Object::Quota(quota) => Some(&quota.spec.hard),
        Object::NodePool(pool) => Some(&pool.spec.limits),
        _ => None,
    }
}

fn of_policy(title: &str, before: &Earlier<Object>, after: Option<&Object>) -> String {
    let Some(after) = after else { return format!("{title} was deleted") };
    let limits = limits_of(after).filter(|limits| !limits.is_empty());
    let now = limits.map(|own| words::some(own.iter().map(|(name, max)| format!("{name}={max}")), MAX_CLAUSES));
    let clauses = match before {
        Earlier::Was(before) => {
            limits_of(before).zip(limits_of(after)).map(|(old, new)| amounts(old, new, str::to_owned))
        }
        _ => None,
    };
    match (before, clauses.filter(|clauses| !clauses.is_empty()), now) {
        (_, Some(clauses), _) => format!("an edit of {title} {}", words::some(clauses, MAX_CLAUSES)),
        (Earlier::Absent, _, Some(now)) => format!("{title} was created, with {now}"),
        (Earlier::Absent, _, None) => format!("{title} was created"),
        (Earlier::Unknown, _, Some(now)) => format!("{title} was edited, and now has {now}"),
        _ => format!("{title} was edited"),
    }
}
