//! The fixes of `check`. One that changes a manifest is a diff of its file, as there is no object to patch yet.

use itertools::Itertools;
use serde::Serialize;

use super::fix_text::{FixText, summary};
use super::{costs, diff};
use crate::fixes::operations::{Change, Operation};
use crate::fixes::remedies::{self, EditTemplate};
use crate::fixes::{Fix, is_escort};
use crate::model::{Text, WorkloadId};
use crate::report::document::{Document, Tone};
use crate::runtime::Snapshot;
use crate::simulation::Refusal;
use crate::source::files::{Place, Proposal};
use crate::views::check::{Ceiling, Checked, Outcome, Review};

const MAX_FIXES: usize = 3;

#[derive(Serialize)]
#[serde(untagged)]
pub enum CheckFix {
    InFile(InFile),
    InCluster(Box<FixText>),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InFile {
    summary: String,
    simulated: bool,
    side_effects: Vec<String>,
    file: Option<Text>,
    diff: Vec<String>,
    /// It has none, and every fix has the field.
    commands: [String; 0],
}

pub struct Fixer<'a> {
    pub snapshot: &'a Snapshot,
    pub proposal: &'a Proposal,
    pub review: &'a Review,
}

impl Fixer<'_> {
    /// Those that are in the files come first.
    pub fn fixes(&self, checked: &Checked) -> Vec<CheckFix> {
        let in_words = |summary: String| vec![CheckFix::InFile(InFile { summary, ..self.in_file(checked) })];
        let mut all = match &checked.outcome {
            _ if !checked.fails() => Vec::new(),
            Outcome::Refused(refusal) => in_words(past(refusal)),
            Outcome::Immutable(_) => in_words("Keep the selector as it is, or give the workload a new name".to_owned()),
            _ => checked.advice.fixes.iter().map(|fix| self.fix(checked, fix)).collect(),
        };
        all.splice(..0, checked.ceiling.as_ref().map(|own| self.below(checked, own)));
        all.sort_by_key(|own| matches!(own, CheckFix::InCluster(_)));
        all.truncate(MAX_FIXES);
        all
    }

    fn in_file(&self, checked: &Checked) -> InFile {
        InFile { file: self.proposal.place(&checked.object).map(|own| own.file.clone()), ..InFile::default() }
    }

    fn below(&self, checked: &Checked, Ceiling { amount, change }: &Ceiling) -> CheckFix {
        CheckFix::InFile(InFile {
            summary: format!("Lower {} or less", remedies::amount(amount)),
            simulated: true,
            side_effects: vec![
                "That is about the most with which it runs. What it needs, unpend can't know.".to_owned(),
            ],
            diff: self.diff(&[change]),
            ..self.in_file(checked)
        })
    }

    fn fix(&self, checked: &Checked, fix: &Fix) -> CheckFix {
        let cluster = &self.review.cluster;
        // No pod has to be helped out of an old template that was never applied.
        let own = Fix { remedies: fix.remedies.iter().filter(|own| !is_escort(own)).cloned().collect(), ..fix.clone() };
        let is_of_manifests =
            own.remedies.iter().filter_map(|own| own.changed_workload()).any(|id| self.checked(id).is_some());
        if !is_of_manifests {
            return CheckFix::InCluster(Box::new(FixText::new(fix, cluster, &self.snapshot.access)));
        }
        let operations = own.remedies.iter().flat_map(|own| own.operations(cluster).unwrap_or_default()).collect_vec();
        let changes = operations.iter().filter_map(|own| match own {
            Operation::Recreate(recreation) => Some(&recreation.change),
            own => own.manifest_change(),
        });
        let side_effects = own.remedies.iter().flat_map(|remedy| match remedy.as_a::<EditTemplate>() {
            // Whatever a change of template restarts, the manifest would restart anyway.
            Some(edit) => edit.costs_of_edits(cluster, fix.impact),
            None => remedy.costs(cluster, fix.impact),
        });
        CheckFix::InFile(InFile {
            summary: summary(&own),
            simulated: fix.next_step().is_none(),
            side_effects: costs::of_new_nodes(fix).into_iter().chain(side_effects).unique().collect(),
            diff: self.diff(&changes.collect_vec()),
            ..self.in_file(checked)
        })
    }

    fn checked(&self, id: &WorkloadId) -> Option<&Checked> {
        self.review.workloads.iter().find(|own| own.id == *id)
    }

    /// Where the text can't be edited, it shows the fields alone.
    fn diff(&self, changes: &[&Change]) -> Vec<String> {
        let place = |change: &Change| -> Option<&Place> {
            self.proposal.place(&self.checked(&change.object.as_workload()).filter(|own| !own.is_stand_in())?.object)
        };
        let of_object = |changes: &[&Change]| {
            let differences = changes.iter().flat_map(|own| own.differences()).collect_vec();
            let in_text = place(changes[0])
                .and_then(|own| Some(diff::unified(&own.file, &self.proposal.revised(own, &differences)?)));
            in_text.unwrap_or_else(|| changes.iter().flat_map(|own| diff::lines(own)).collect())
        };
        changes.chunk_by(|a, b| a.object == b.object).flat_map(of_object).collect()
    }
}

fn past(refusal: &Refusal) -> String {
    match refusal {
        Refusal::Quota { quota, resource, .. } => {
            format!("Ask for less, or have {resource} raised in ResourceQuota {quota}")
        }
        Refusal::Unspecified { resource, .. } => format!("Set {resource} in every container"),
        Refusal::OutOfRange { range, resource, .. } => format!("Keep {resource} within LimitRange {range}"),
        Refusal::AboveLimit { container, resource, .. } => {
            format!("Give container {container} a {resource} limit no lower than its request")
        }
        Refusal::SelectorConflict { key, .. } => format!("Drop the node selector on {key}"),
        Refusal::NamespaceTerminating(_) => "Wait until the namespace is gone, and create it again".to_owned(),
        Refusal::NoSuchClass { kind, name } => format!("Name a {kind} that exists, or create {name}"),
    }
}

impl CheckFix {
    /// Unless it `is_whole`, only its summary.
    pub fn document(&self, label: &str, is_whole: bool) -> Document {
        let mut document = Document::default();
        match self {
            Self::InCluster(fix) if is_whole => return fix.document(label),
            Self::InCluster(fix) => document.labelled(Tone::Good.on(label), format!("{}.", fix.summary)),
            Self::InFile(InFile { summary, side_effects, diff, .. }) => {
                document.labelled(Tone::Good.on(label), format!("{summary}."));
                if is_whole && !side_effects.is_empty() {
                    document.labelled(Tone::Warn.on(format!("{:1$}", "Cost", label.len())), side_effects.join(" "));
                }
                if is_whole && !diff.is_empty() {
                    document.diff(diff.clone());
                }
            }
        }
        document
    }
}
