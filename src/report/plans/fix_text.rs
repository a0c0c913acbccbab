//! One fix, as the JSON report has it and ready for a screen.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::commands::{self, Command, commands, script};
use super::{costs, diff, operations};
use crate::cluster::Cluster;
use crate::fixes::remedies::EditTemplate;
use crate::fixes::{AnyRemedy, Fix, Impact, LastingChange, Setting};
use crate::model::{Text, WorkloadId};
use crate::report::document::{Document, Tone};
use crate::report::json::ObjectJson;
use crate::report::owner;
use crate::runtime::Access;
use crate::simulation::{Edit, Summary};
use crate::words::{capitalised, count, sentence};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FixText {
    pub summary: String,
    pub simulated: bool,
    frees: usize,
    side_effects: Vec<String>,
    lasting: Vec<LastingText>,
    /// None for a fix outside kubectl, such as a new node.
    commands: Vec<Command>,
    why_no_commands: Option<String>,
    /// Commands that only read.
    checks: Vec<String>,
    resume: Vec<Command>,
    undo: Vec<Command>,
    undo_note: Option<String>,
    operations: Vec<Value>,
    new_nodes: Option<GrowthText>,
    /// For `unpend whatif`.
    steps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct LastingText {
    object: ObjectJson,
    place: String,
    repository: Option<Text>,
    path: Option<Text>,
    revision: Option<Text>,
    diff: Vec<String>,
    drift: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct GrowthText {
    command: String,
    note: String,
}

impl FixText {
    pub fn new(fix: &Fix, cluster: &Cluster, access: &Access) -> Self {
        let plan = &fix.plan;
        let (operations, (undo, left)) = (plan.operations(), plan.undo());
        let undo_note = match (undo.is_empty(), left.is_empty()) {
            (true, true) => Some("None, as there are no commands.".to_owned()),
            (true, false) => Some(format!("None: {}.", left.join("; "))),
            (false, false) => Some(format!("In part: {}.", left.join("; "))),
            (false, true) => None,
        };
        Self {
            summary: summary(fix),
            simulated: fix.next_step().is_none(),
            checks: fix
                .next_step()
                .into_iter()
                .flat_map(|step| &step.checks)
                .map(|own| commands::check(own, access))
                .collect(),
            frees: fix.frees,
            side_effects: costs::side_effects(fix, cluster),
            lasting: plan.lasting.iter().map(LastingText::new).collect(),
            commands: commands(&operations, access),
            why_no_commands: plan.by_hand.as_ref().map(|why| sentence(&capitalised(&why.0))),
            resume: commands(&plan.resumption(), access),
            undo: commands(&undo, access),
            undo_note,
            operations: operations.iter().flat_map(operations::json).collect(),
            new_nodes: plan
                .growth
                .as_ref()
                .map(|own| GrowthText { command: commands::foreign(&own.command, access), note: own.note.clone() }),
            steps: fix.steps.iter().map(ToString::to_string).collect(),
        }
    }

    /// The lines to paste.
    pub fn script(&self) -> Vec<String> {
        Some(self.changes()).filter(|lines| !lines.is_empty()).unwrap_or_else(|| self.checks.clone())
    }

    /// Each command that stands by itself, with what it is for.
    pub fn single_commands(&self) -> Vec<(&'static str, String)> {
        let parts = [("fix", &self.commands), ("resume", &self.resume), ("undo", &self.undo)];
        let changes = parts.into_iter().flat_map(|(part, all)| all.iter().map(move |own| (part, own.to_string())));
        let growth = self.new_nodes.iter().map(|growth| ("fix", growth.command.clone()));
        changes.chain(growth).chain(self.checks.iter().map(|check| ("check", check.clone()))).collect()
    }

    fn changes(&self) -> Vec<String> {
        script(&self.commands).into_iter().chain(self.new_nodes.iter().map(|growth| growth.command.clone())).collect()
    }

    /// What to do and what it costs. Commands come only whole and with their undo, so it has none.
    pub fn in_short(&self) -> Document {
        let mut document = Document::default();
        document.labelled(Tone::Good.on("Fix"), headline(&self.summary, self.frees));
        if !self.side_effects.is_empty() {
            document.labelled(Tone::Warn.on("Cost"), self.side_effects.join(" "));
        }
        for lasting in &self.lasting {
            document.labelled(Tone::Good.on("Keep"), lasting.sentence());
        }
        document
    }

    pub fn document(&self, label: &str) -> Document {
        let mut document = Document::default();
        document.labelled(Tone::Good.on(label), headline(&self.summary, self.frees));
        if !self.side_effects.is_empty() {
            document.labelled(Tone::Warn.on("Cost"), self.side_effects.join(" "));
        }
        for lasting in &self.lasting {
            document.labelled(Tone::Good.on("Keep"), lasting.sentence());
            document.diff(lasting.diff.clone());
        }
        let drift = self.lasting.iter().map(|lasting| &lasting.drift).unique().join("; ");
        let lead = match (&self.why_no_commands, &self.new_nodes) {
            (Some(why), _) => Some(format!("No command. {why}")),
            (_, Some(growth)) if growth.command.contains('<') => {
                Some(format!("{} Fill in what is in <…>.", growth.note))
            }
            (_, Some(growth)) => Some(growth.note.clone()),
            _ if !self.resume.is_empty() => Some(format!("{drift}, so this pauses it first.")),
            _ => (!drift.is_empty()).then(|| format!("{drift}.")),
        };
        if let Some(lead) = lead {
            document.labelled(Tone::Warn.on("Now"), lead);
        }
        document.commands(self.changes());
        if !self.resume.is_empty() {
            document.labelled(Tone::Warn.on("Then"), "Resume once the lasting change is in.");
            document.commands(script(&self.resume));
        }
        if !self.commands.is_empty() {
            document.labelled(Tone::Dim.on("Undo"), Tone::Dim.on(self.undo_note.clone().unwrap_or_default()));
            document.commands(script(&self.undo));
        }
        if !self.simulated {
            document.labelled(Tone::Dim.on("Check"), Tone::Dim.on("Not simulated. To confirm the cause:"));
            document.commands(self.checks.clone());
        }
        document
    }
}

impl LastingText {
    fn sentence(&self) -> String {
        format!("To last, the change goes in {}", self.place)
    }

    fn new(LastingChange { deployers, change }: &LastingChange) -> Self {
        let source = deployers.iter().map(|deployer| &deployer.source).find(|source| source.repository.is_some());
        let source = source.cloned().unwrap_or_default();
        Self {
            object: (&change.object).into(),
            place: owner::source(deployers),
            repository: source.repository,
            path: source.path,
            revision: source.revision,
            diff: diff::lines(change),
            drift: deployers.first().map(owner::drift).unwrap_or_default(),
        }
    }
}

pub fn headline(summary: &str, frees: usize) -> String {
    if frees == 0 { format!("{summary}.") } else { format!("{summary}. Frees {}.", count(frees, "pod")) }
}

/// One line, without a full stop.
pub fn summary(fix: &Fix) -> String {
    let text = describe(&fix.remedies, &fix.workload, Some(&fix.outcome));
    let text = if fix.outcome.queued.is_empty() { text } else { format!("{text}, so that it can have its turn") };
    let text = if fix.impact == Impact::LastResort { format!("As a last resort, {text}") } else { capitalised(&text) };
    if fix.is_upstream { format!("First get {} running. {text}", fix.workload) } else { text }
}

pub fn describe(remedies: &[AnyRemedy], workload: &WorkloadId, outcome: Option<&Summary>) -> String {
    let is_ungating =
        |remedy: &AnyRemedy| remedy.as_a::<EditTemplate>().is_some_and(|remedy| remedy.edits == [Edit::Ungate]);
    if remedies.len() > 1 && remedies.iter().all(is_ungating) {
        return format!("remove the scheduling gates from the {} waiting pods", remedies.len());
    }
    remedies.iter().map(|remedy| remedy.clause(&Setting { workload, outcome })).join(", then ")
}
