//! All that a search has found, in words.

pub use super::fix_text::summary;
use super::fix_text::{FixText, describe, headline};
use super::trace;
use crate::addons::queueing::Outlook;
use crate::cluster::Cluster;
use crate::diagnosis::queueing::words::gist;
use crate::fixes::remedies::{AddNodes, EditTemplate};
use crate::fixes::{Advice, DeadEnd};
use crate::model::ControllerType;
use crate::report::document::{Document, Tone};
use crate::runtime::Access;
use crate::simulation::{Edit, Relation, Summary};
use crate::words::{capitalised, count};

/// The fixes, and what won't help. Unless it is `thorough`, only the first is given in full.
pub fn document(advice: &Advice, cluster: &Cluster, access: &Access, thorough: bool) -> Document {
    let mut document = Document::default();
    for (number, fix) in (1..).zip(&advice.fixes) {
        let label = format!("Fix {number}");
        if thorough || number == 1 {
            document.append(FixText::new(fix, cluster, access).document(&label));
        } else {
            document.labelled(Tone::Good.on(label), headline(&summary(fix), fix.frees));
        }
    }
    for entry in &advice.dead_ends {
        document.labelled(Tone::Dim.on("Won't help"), dead_end(entry));
    }
    document
}

/// A sentence on what doesn't help, and why.
pub fn dead_end(entry: &DeadEnd) -> String {
    let why = match &entry.outcome {
        Err(error) => error.to_string(),
        Ok(outcome) => why_in_vain(entry, outcome),
    };
    format!("{}: {why}.", capitalised(&describe(&entry.remedies, &entry.workload, None)))
}

fn why_in_vain(entry: &DeadEnd, outcome: &Summary) -> String {
    if let Some((_, denial)) = outcome.blocked.first() {
        return trace::obstacle(denial);
    }
    if let Some((.., refusal)) = outcome.refused.first() {
        return format!("alone, it has the new pods refused, since {refusal}");
    }
    match outcome.queued.first() {
        Some(group) if group.outlook == Outlook::Released => {
            return format!("it gets its quota, and then no node has room for {}", count(group.unplaced.len(), "pod"));
        }
        Some(group) if !group.is_stuck() => return "it still waits its turn, and no job makes way for it".to_owned(),
        Some(group) => return format!("it stays stuck: {}", gist(group, outcome.time)),
        None => {}
    }
    let edits = entry.remedies.first().and_then(|first| first.as_a::<EditTemplate>()).map(|first| &first.edits[..]);
    let adds_nodes = matches!(&entry.remedies[..], [only] if only.is_a::<AddNodes>());
    match (outcome.stalled.first(), edits) {
        (Some((_, done, of)), _) if *done > 0 => format!("the rollout stalls again, at {done} of {of}"),
        (Some(_), Some([Edit::Neighbours(Relation::AntiAffinity, _)])) => {
            "the old pods keep the rule, and still repel the new ones".to_owned()
        }
        _ if adds_nodes && entry.workload.controller_type() == ControllerType::DaemonSet => {
            "the pod is meant for its own node alone".to_owned()
        }
        _ => "the pod stays stuck".to_owned(),
    }
}
