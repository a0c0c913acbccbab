//! One wait as labelled lines, which always come in the same order.

use itertools::Itertools;

use super::document::{Document, Span, Tone};
use super::{cause, owner, triggers, trust};
use crate::addons::autoscaling::Outcome;
use crate::cluster::Cluster;
use crate::diagnosis::scale_up::words::Answer;
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{Caveat, Diagnosis, Particulars};
use crate::engine::filter_sentence;
use crate::fixes::Fix;
use crate::history::Trigger;
use crate::model::{Time, WorkloadId};
use crate::report::plans::fixes;
use crate::words::count;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    Why,
    Needs,
    Closest,
    Changed,
    NewNode,
    Owner,
    Fix,
    Uncertain,
    Preemption,
    Scheduler,
    /// unpend's own message, beside a scheduler's that differs.
    Unpend,
    Detail,
}

impl Label {
    const fn title(self) -> &'static str {
        match self {
            Self::Why => "Why",
            Self::Needs => "Needs",
            Self::Closest => "Closest",
            Self::Changed => "Changed",
            Self::NewNode => "New node",
            Self::Owner => "Owner",
            Self::Fix => "Fix",
            Self::Uncertain => "Uncertain",
            Self::Preemption => "Preempts",
            Self::Scheduler => "Scheduler",
            Self::Unpend => "unpend",
            Self::Detail => "Detail",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Line {
    pub label: Label,
    pub title: Span,
    pub text: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Brief {
    lines: Vec<Line>,
    /// Whether waiting is the thing to do.
    is_node_coming: bool,
}

impl Brief {
    /// If it is `thorough`, it also has what only confirms the rest.
    pub fn of_pod(diagnosis: &Diagnosis, thorough: bool, now: Time) -> Self {
        let mut brief = Self { is_node_coming: diagnosis.awaits_new_node(), ..Self::default() };
        brief.add_particulars(diagnosis.particulars(now));
        if let Some(prospect) = diagnosis.telling_prospect().filter(|own| thorough || own.outcome != Outcome::Unknown) {
            let tone = if prospect.is_coming() { Tone::Good } else { Tone::Warn };
            brief.add(Label::NewNode, tone, Answer::of(prospect, now).line());
        }
        brief.add_doubts(diagnosis.caveats.iter().cloned());
        if let Some(text) = cause::preemption(diagnosis, thorough) {
            brief.add(Label::Preemption, Tone::Accent, text);
        }
        brief.add_self_check(diagnosis, thorough);
        brief
    }

    pub fn of_uncreated(entry: &Uncreated) -> Self {
        let mut brief = Self::default();
        brief.add_particulars(Particulars::of_story(entry.words().story));
        brief.add_doubts(entry.group().into_iter().flat_map(|group| Caveat::of_group(group)));
        brief
    }

    /// Only a line of words under `Why`.
    pub fn saying(text: Span) -> Self {
        let mut brief = Self::default();
        brief.add(Label::Why, Tone::Dim, text);
        brief
    }

    pub fn add(&mut self, label: Label, tone: Tone, text: impl Into<Span>) {
        let mut text = text.into();
        // A single clause reads better in a column without its full stop.
        if !text.text.contains(". ") && text.text.ends_with('.') {
            text.text.pop();
        }
        let place = self.lines.partition_point(|line| line.label <= label);
        self.lines.insert(place, Line { label, title: tone.on(label.title()), text });
    }

    fn add_particulars(&mut self, Particulars { why, needs, closest, detail }: Particulars) {
        for (label, text) in [(Label::Why, why), (Label::Needs, needs), (Label::Closest, closest)] {
            if let Some(text) = text {
                self.add(label, Tone::Accent, text);
            }
        }
        if !detail.is_empty() {
            self.add(Label::Detail, Tone::Dim, Tone::Dim.on(detail));
        }
    }

    fn add_doubts(&mut self, caveats: impl Iterator<Item = Caveat>) {
        if let Some(text) = trust::doubts(caveats) {
            self.add(Label::Uncertain, Tone::Warn, text);
        }
    }

    fn add_self_check(&mut self, diagnosis: &Diagnosis, thorough: bool) {
        match (&diagnosis.said, trust::discrepancy(&diagnosis.check)) {
            (Some(said), Some(why)) => {
                self.add(Label::Scheduler, Tone::Warn, format!("\"{}\" {why}", filter_sentence(said)));
                if let Some(ours) = diagnosis.fit_result.as_ref().and_then(|fit_result| fit_result.message()) {
                    self.add(Label::Unpend, Tone::Warn, format!("\"{ours}\""));
                }
            }
            (Some(said), None) if thorough && diagnosis.waiting_group().is_none() => {
                self.add(Label::Scheduler, Tone::Dim, Tone::Dim.on(said.as_str()));
            }
            _ => {}
        }
    }

    /// A line for each change that is to blame, up to `max`.
    pub fn add_changes(&mut self, all: &[Trigger], workload: &WorkloadId, max: usize, now: Time) {
        if all.is_empty() {
            self.add(Label::Changed, Tone::Accent, Tone::Dim.on("no change in sight is to blame"));
        }
        for (number, trigger) in (1..).zip(all).take(max) {
            let sentence = triggers::sentence(trigger, all.len() > 1, workload, now);
            let more =
                if number == max && all.len() > max { format!(" ({} more)", all.len() - max) } else { String::new() };
            self.add(Label::Changed, Tone::Accent, sentence + &more);
        }
    }

    pub fn add_owner(&mut self, cluster: &Cluster, workload: &WorkloadId) {
        if let Some(text) = owner::line(cluster, workload) {
            self.add(Label::Owner, Tone::Accent, text);
        }
    }

    /// `more` says where the rest is.
    pub fn add_fix(&mut self, fix: &Fix, more: &str) {
        let plan = &fix.plan;
        let route = match (plan.lasting.is_empty(), &plan.by_hand) {
            (true, _) => "",
            (false, Some(_)) => ", in its GitOps source",
            (false, None) if plan.resumption().is_empty() => ", and in its source too",
            (false, None) => ", in Git or after pausing the sync",
        };
        // The title has the name, which may be as long as the line.
        let (name, kind) = (fix.workload.local_name(), format!("the {}", fix.workload.kind));
        let by_kind = |word: &str| {
            if word.trim_end_matches(',') == name { word.replacen(&name, &kind, 1) } else { word.to_owned() }
        };
        let summary = fixes::summary(fix);
        let summary = if fix.is_upstream { summary } else { summary.split(' ').map(by_kind).join(" ") };
        let frees = if fix.frees > 0 { format!(" Frees {}.", count(fix.frees, "pod")) } else { String::new() };
        self.add(Label::Fix, Tone::Good, format!("{summary}{route}.{frees} {more}"));
    }

    pub fn without(mut self, label: Label) -> Self {
        self.lines.retain(|line| line.label != label);
        self
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// Where room is short, lines with a lower rank get it first: above all the one that decides what to do.
    pub fn rank(&self, label: Label) -> usize {
        match label {
            Label::NewNode if self.is_node_coming => 0,
            Label::Fix => 0,
            Label::Why => 1,
            Label::Needs | Label::Uncertain => 2,
            Label::Changed => 3,
            Label::NewNode | Label::Preemption => 4,
            Label::Closest => 5,
            Label::Owner => 6,
            Label::Scheduler | Label::Unpend => 7,
            Label::Detail => 8,
        }
    }

    pub fn document(&self) -> Document {
        let mut document = Document::default();
        self.lines.iter().for_each(|line| document.labelled(line.title.clone(), line.text.clone()));
        document
    }
}
