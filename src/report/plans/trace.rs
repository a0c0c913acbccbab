//! A simulation's decisions and notes, each as a line.

use itertools::Itertools;

use crate::engine::{Plugin, Topic};
use crate::model::{Pod, Text};
use crate::report::document::{Span, Table, Tone};
use crate::simulation::{Action, Arrival, Decision, Detail, EvictionDenial, Held, JobFailure, Note, RemovalCause};
use crate::words::{self, agree, count};

/// The decision in one word, which is also its `action` in JSON.
pub fn action(decision: &Decision) -> (&'static str, Tone) {
    match &decision.action {
        Action::Placed(_) => ("placed", Tone::Good),
        Action::Stuck => ("stuck", Tone::Bad),
        Action::Preempts { .. } => ("nominated", Tone::Warn),
        Action::Removed { cause: RemovalCause::PreemptedBy(_), .. } => ("preempted", Tone::Warn),
        Action::Removed { cause: RemovalCause::Deleted | RemovalCause::Rollout | RemovalCause::ScaledDown, .. } => {
            ("deleted", Tone::Plain)
        }
        Action::Removed { .. } => ("evicted", Tone::Plain),
        Action::Blocked(_) => ("blocked", Tone::Bad),
        Action::Refused(_) => ("refused", Tone::Bad),
    }
}

/// What follows the action and the pod's name.
pub fn circumstance(decision: &Decision) -> String {
    let from = decision.pod.node.as_ref().map(|node| format!("from {node}"));
    match &decision.action {
        Action::Placed(node) => format!("on {node}"),
        Action::Stuck => "fits no node".to_owned(),
        Action::Preempts { node, victims } => {
            format!("to {node}, at the cost of {}", words::some(victims.iter().map(|victim| &victim.key), 3))
        }
        Action::Removed { cause, lost } => {
            let lost = lost.then(|| "and lost: no controller replaces it".to_owned());
            [from, why_removed(cause), lost].into_iter().flatten().join(" ")
        }
        Action::Blocked(denial) => obstacle(denial),
        Action::Refused(why) => why.to_string(),
    }
}

/// `placed shop/web-1 on worker-2`.
pub fn line(decision: &Decision) -> String {
    let colon =
        if matches!(decision.action, Action::Stuck | Action::Blocked(_) | Action::Refused(_)) { ":" } else { "" };
    format!("{} {}{colon} {}", action(decision).0, decision.pod.key, circumstance(decision)).trim_end().to_owned()
}

fn why_removed(cause: &RemovalCause) -> Option<String> {
    Some(match cause {
        RemovalCause::Evicted | RemovalCause::Deleted => return None,
        RemovalCause::Rescheduled => "to be placed again".to_owned(),
        RemovalCause::Taint { taint, after_seconds } => {
            let what = if taint.marks_node_down() { "as its node is down".to_owned() } else { format!("by {taint}") };
            if *after_seconds == 0 { what } else { format!("after {} {what}", words::duration(*after_seconds)) }
        }
        RemovalCause::NodeRemoved => "as its node is gone".to_owned(),
        RemovalCause::PreemptedBy(pod) => format!("for {pod}"),
        RemovalCause::Rollout => "by the rollout".to_owned(),
        RemovalCause::ScaledDown => "as it is no longer wanted".to_owned(),
        RemovalCause::Requeued(Some(by)) => format!("as its job gives way to {by}"),
        RemovalCause::Requeued(None) => "as its job leaves its place in the queue".to_owned(),
        RemovalCause::Finished => "as its job has ended".to_owned(),
    })
}

pub fn obstacle(obstacle: &EvictionDenial) -> String {
    match obstacle {
        EvictionDenial::Pdb { budget, healthy, needed } => {
            format!("PDB {budget} needs {} and has {healthy}", count(*needed, "ready pod"))
        }
        EvictionDenial::UncountedPdb { budget, owner: Some(owner) } => {
            format!("PDB {budget} allows nothing, as it can't read a size off {}", owner.local_name())
        }
        EvictionDenial::UncountedPdb { budget, owner: None } => {
            format!("PDB {budget} allows nothing, as it can't tell how many pods there should be")
        }
        EvictionDenial::NodeDown => "its node is down, so it stays Terminating".to_owned(),
        EvictionDenial::SeveralPdbs(budgets) => {
            format!("the budgets {} all cover it, so no eviction is accepted", words::list(budgets))
        }
    }
}

pub fn held(Held { workload, missing, behind }: &Held) -> String {
    format!("{} of {workload}, {}", count(*missing, "pod"), until(behind))
}

/// What a controller waits for.
pub fn until(pod: &Pod) -> String {
    match &pod.node {
        Some(node) if pod.is_terminating() => format!("until {} is gone from {node}", pod.name()),
        _ => format!("until {} is ready", pod.name()),
    }
}

pub fn job_failure(failure: JobFailure) -> String {
    match failure {
        JobFailure::BackoffLimit(limit) => format!("a lost pod counts as a failure, and its backoffLimit is {limit}"),
        JobFailure::Policy => "its podFailurePolicy fails it on a disruption".to_owned(),
        JobFailure::Index => "the index of the lost pod is not tried again".to_owned(),
    }
}

/// What runs out, as in "limited by …".
pub fn limit(plugin: Option<Plugin>, quota: Option<&Text>) -> Option<String> {
    if let Some(quota) = quota {
        return Some(format!("quota {quota}"));
    }
    let limit = match plugin?.topic()? {
        Topic::Resources => "room on the nodes",
        Topic::Port => "its host port",
        Topic::Spread => "its spread constraint",
        Topic::Affinity => "pod affinity or anti-affinity",
        Topic::Device => "its device claims",
        Topic::Volume => "its volumes",
        Topic::Cordon | Topic::Taint | Topic::Labels | Topic::Feature => "its selector and tolerations",
    };
    Some(limit.to_owned())
}

pub fn note(note: &Note) -> String {
    match note {
        Note::Fits { workload, more, limit: plugin, quota } => match limit(*plugin, quota.as_ref()) {
            Some(limit) => format!(
                "{} of {workload} {}, limited by {limit}.",
                count(*more, "more replica"),
                agree(*more, "fits", "fit")
            ),
            None => format!("At least {more} more replicas of {workload} fit."),
        },
        Note::Inferred(id) => {
            format!("{id} itself is not in the data, so its size and template are taken from its pods.")
        }
        Note::NoRollout(id) => {
            format!("{id} may not replace its pods by itself; `retry {id}` deletes those that are waiting.")
        }
        Note::Recreated(id) => format!("{id} can't change its template while it runs, so it starts over."),
        Note::Paused(id) => format!("{id} is paused, so its new template rolls out only once it is resumed."),
        Note::ObjectRefused(kind, key, why) => format!("{} {key} is refused: {why}.", kind.api().kind),
        Note::Overridden(id, edit) => {
            format!("Admission overrides {edit} in the pods of {id}; the step `admission` changes that.")
        }
        Note::Autoscaled { workload, hpa, range } => {
            format!(
                "HPA {hpa} will scale {workload} back: its minimum is {}, and its maximum {}.",
                range.start(),
                range.end()
            )
        }
        Note::OneRun(id) => format!("One run of {id} is simulated, as if it were due now."),
        Note::Suspended(id) => format!("{id} is suspended, so it starts no run."),
        Note::Promoted(id) => format!("{id} is simulated to its end, as if each of its steps were promoted at once."),
        Note::PassedOver(object) => {
            format!("{object} has a pod template, but unpend can't simulate its kind, so its pods are left out.")
        }
        Note::EvictionsSuspended => {
            "With so many nodes down the node controller evicts nothing, so their pods are not replaced.".to_owned()
        }
        Note::Stranded(pods) => format!(
            "{} on the dead nodes {} the outage for ever, so nothing replaces {}.",
            count(*pods, "pod"),
            agree(*pods, "tolerates", "tolerate"),
            agree(*pods, "it", "them")
        ),
        Note::ScopedQuotaIgnored(quota) => {
            format!("Quota {quota} has scopes that unpend can't follow, so it is left out.")
        }
        Note::WithoutNewNodes => "That is on today's nodes. To count on the autoscaler too, scale it.".to_owned(),
        Note::NothingToPlaceAgain => {
            "The scenario has placed no pod yet; `reschedule all` places every pod again.".to_owned()
        }
        Note::Sampled => {
            "On a cluster this large only a sample of the nodes is scored, so the real choice of node may differ."
                .to_owned()
        }
    }
}

/// The nodes that each filter removes, and how many are left after it.
pub fn filter_counts(detail: &Detail) -> Table {
    let mut table = Table::new(["FILTER", ">REMOVES", ">LEFT", "NODES"]);
    let mut left = detail.nodes;
    for (plugin, nodes) in &detail.removed {
        left -= nodes.len();
        table.row([plugin.to_string(), nodes.len().to_string(), left.to_string(), words::some(nodes, 4)]);
    }
    table
}

/// The best `max` nodes, and the chosen one wherever it ranks.
pub fn scores(detail: &Detail, chosen: Option<&Text>, max: usize) -> Table {
    let plugins = detail.scores.first().into_iter().flat_map(|(.., parts)| parts).map(|(plugin, _)| *plugin);
    let titles = plugins.map(|plugin| format!(">{}", plugin.score_title()));
    let mut table = Table::new(["NODE".to_owned(), ">TOTAL".to_owned()].into_iter().chain(titles));
    for (_, (node, total, parts)) in
        detail.scores.iter().enumerate().filter(|(index, (node, ..))| *index < max || Some(node) == chosen)
    {
        let name =
            if Some(node) == chosen { Tone::Good.on(format!("{node} (chosen)")) } else { node.to_string().into() };
        let numbers = [*total].into_iter().chain(parts.iter().map(|(_, part)| *part));
        table.row([name].into_iter().chain(numbers.map(|number| Span::from(number.to_string()))));
    }
    table
}

/// For each pool: `2 nodes from NodePool default (m6i.large)`.
pub fn arrivals(all: &[Arrival]) -> Vec<String> {
    let describe = |pool: &Text| {
        let own = all.iter().filter(|arrival| arrival.pool == *pool).collect_vec();
        let types = own.iter().filter_map(|arrival| arrival.node.instance_type()).unique().collect_vec();
        let types = if types.is_empty() { String::new() } else { format!(" ({})", words::some(types, 2)) };
        let about = if own.iter().all(|arrival| arrival.is_certain) { "" } else { "about " };
        Some(format!("{about}{} from {}{types}", count(own.len(), "node"), own.first()?.title))
    };
    all.iter().map(|arrival| &arrival.pool).unique().filter_map(describe).collect()
}
