//! Fixes in words and commands.

use itertools::Itertools;
use serde::Serialize;

use super::commands::Kubectl;
use super::{costs, trace};
use crate::cluster::Cluster;
use crate::fixes::remedies::{AddNodes, EditTemplate};
use crate::fixes::{Advice, AnyRemedy, DeadEnd, Fix, Impact, Setting};
use crate::model::{ControllerType, Text, WorkloadId};
use crate::report::document::{Document, Tone};
use crate::simulation::{Edit, Relation, Summary};
use crate::words::{capitalised, count};

/// One fix, as the JSON report has it and ready for a screen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FixText {
    pub summary: String,
    /// None for a fix outside kubectl, such as a new node.
    pub commands: Vec<String>,
    pub frees: usize,
    pub side_effects: Vec<String>,
    /// For `unpend whatif`.
    pub steps: Vec<String>,
}

impl FixText {
    /// `context` is the kubeconfig context that the commands should name.
    pub fn new(fix: &Fix, cluster: &Cluster, context: Option<&Text>) -> Self {
        Self {
            summary: summary(fix),
            commands: commands(fix, cluster, &Kubectl { context }),
            frees: fix.frees,
            side_effects: costs::side_effects(fix, cluster),
            steps: fix.steps.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn document(&self, label: &str) -> Document {
        let mut document = Document::default();
        let frees = if self.frees == 0 { String::new() } else { format!(" Frees {}.", count(self.frees, "pod")) };
        document.labelled(Tone::Good.on(label), format!("{}.{frees}", self.summary));
        if !self.side_effects.is_empty() {
            document.labelled(Tone::Warn.on(format!("{:1$}", "Cost", label.len())), self.side_effects.join(" "));
        }
        if !self.commands.is_empty() {
            document.commands(self.commands.clone());
        }
        document
    }
}

/// The first `max` fixes, and what won't help.
pub fn document(advice: &Advice, cluster: &Cluster, context: Option<&Text>, max: usize) -> Document {
    let mut document = Document::default();
    for (number, fix) in (1..).zip(advice.fixes.iter().take(max)) {
        document.append(FixText::new(fix, cluster, context).document(&format!("Fix {number}")));
    }
    for entry in &advice.dead_ends {
        document.labelled(Tone::Dim.on("Won't help"), dead_end(entry));
    }
    document
}

/// One line, without a full stop.
pub fn summary(fix: &Fix) -> String {
    let text = describe(&fix.remedies, &fix.workload, Some(&fix.outcome));
    if fix.impact == Impact::LastResort { format!("As a last resort, {text}") } else { capitalised(&text) }
}

/// A sentence on what doesn't help, and why.
pub fn dead_end(entry: &DeadEnd) -> String {
    let why = match &entry.outcome {
        Err(error) => error.to_string(),
        Ok(outcome) => why_in_vain(entry, outcome),
    };
    format!("{}: {why}.", capitalised(&describe(&entry.remedies, &entry.workload, None)))
}

fn describe(remedies: &[AnyRemedy], workload: &WorkloadId, outcome: Option<&Summary>) -> String {
    let is_ungating =
        |remedy: &AnyRemedy| remedy.as_a::<EditTemplate>().is_some_and(|remedy| remedy.edits == [Edit::Ungate]);
    if remedies.len() > 1 && remedies.iter().all(is_ungating) {
        return format!("remove the scheduling gates from the {} waiting pods", remedies.len());
    }
    remedies.iter().map(|remedy| remedy.clause(&Setting { workload, outcome })).join(", then ")
}

/// Half of a fix can be worse than none, so there are no commands unless every part has its own.
fn commands(fix: &Fix, cluster: &Cluster, kubectl: &Kubectl<'_>) -> Vec<String> {
    let operations: Option<Vec<_>> = fix.remedies.iter().map(|remedy| remedy.operations(cluster)).collect();
    operations.iter().flatten().flatten().flat_map(|operation| kubectl.commands(operation)).collect()
}

fn why_in_vain(entry: &DeadEnd, outcome: &Summary) -> String {
    if let Some((_, denial)) = outcome.blocked.first() {
        return trace::obstacle(denial);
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
