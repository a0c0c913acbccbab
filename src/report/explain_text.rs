//! The `explain` report for people: the summary, the most urgent in full, and how to get the rest.

use itertools::Itertools;

use super::brief::{Brief, Label};
use super::document::{Document, Table, Tone};
use super::explain::Explain;
use super::heading::preamble;
use super::plans::{FixText, fixes, quoted};
use super::{cause, matrix, pools, summary};
use crate::diagnosis::scale_up::words::Answer;
use crate::diagnosis::{Diagnosis, Verdict};
use crate::fixes::Advice;
use crate::model::{Kind, WorkloadId};
use crate::views::counsel::Concern;
use crate::views::foremost::Unjudged;
use crate::views::overview::{Tally, Waiting};
use crate::views::triage::{self, Matter, Story};
use crate::views::urgency::Lane;
use crate::words::{self, agree, count};

const MAX_NODE_ROWS: usize = 6;
const MAX_LIKEWISE: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// For one chat message.
    Chat,
    Summary,
    /// Every stuck workload, with its nodes and its first fix.
    Complete,
    /// Every cause and every fix.
    Thorough,
}

impl Depth {
    fn limit(self, chat: usize, summary: usize) -> usize {
        match self {
            Self::Chat => chat,
            Self::Summary => summary,
            Self::Complete | Self::Thorough => usize::MAX,
        }
    }

    fn max_rows(self, lane: Lane) -> usize {
        if lane == Lane::Stuck { self.limit(6, 15) } else { self.limit(0, 5) }
    }

    fn max_stories(self) -> usize {
        self.limit(1, 3)
    }

    fn max_causes_per_workload(self) -> usize {
        if self == Self::Complete { 3 } else { self.limit(1, 2) }
    }
}

/// What the report will tell of, so that no more than that is worked out.
pub struct Outline<'a> {
    all: &'a [Waiting],
    unjudged: Unjudged,
    matters: Vec<Matter>,
    stories: Vec<Story<'a>>,
    depth: Depth,
    /// The user named these pods, so those that aren't stuck are explained too.
    is_targeted: bool,
}

impl<'a> Outline<'a> {
    pub fn of(all: &'a [Waiting], unjudged: Unjudged, depth: Depth, is_targeted: bool) -> Self {
        let stories = triage::stories(all.iter().filter(|own| is_targeted || own.lane() == Lane::Stuck));
        Self { all, unjudged, matters: triage::matters(all, 0..all.len()), stories, depth, is_targeted }
    }

    pub fn told_in_full(&self) -> Vec<&'a Waiting> {
        self.stories.iter().take(self.depth.max_stories()).map(|story| story.waiting).collect()
    }

    /// Those too that have only a row.
    pub fn named(&self) -> Vec<&'a Waiting> {
        let rows = self.in_lane(Lane::Stuck).take(self.depth.max_rows(Lane::Stuck));
        rows.map(|matter| matter.first(self.all)).chain(self.told_in_full()).unique_by(|own| &own.id).collect()
    }

    fn in_lane(&self, lane: Lane) -> impl Iterator<Item = &Matter> + Clone {
        self.matters.iter().filter(move |matter| matter.first(self.all).lane() == lane)
    }

    fn tally(&self) -> String {
        let known = summary::tally(Tally::of(self.all));
        if self.unjudged.pods > 0 { format!("at least {known}") } else { known }
    }

    pub fn document(&self, report: &Explain<'_>) -> Document {
        let mut document = preamble(report.snapshot, &self.tally());
        if self.unjudged.pods > 0 {
            document.paragraph(Tone::Warn.on(format!(
                "Only the most urgent were judged, and not {} of {}. For all, add --all or -o wide.",
                count(self.unjudged.pods, "more Pending pod"),
                count(self.unjudged.workloads, "workload")
            )));
        }
        let shared = self.stories.iter().filter_map(|story| Some((story.shared_cause.as_ref()?, story.likewise.len())));
        for (cause, others) in shared.take(self.depth.max_rows(Lane::Stuck)) {
            document.labelled(Tone::Bad.on("Root cause"), format!("For {}: {cause}.", count(others + 1, "workload")));
        }
        if self.all.iter().filter(|own| own.lane() == Lane::Stuck).nth(1).is_some() {
            document.table(self.stuck_table(report));
        }
        if !self.is_targeted {
            self.not_stuck(&mut document, report);
        }
        for story in self.stories.iter().take(self.depth.max_stories()) {
            self.workload(&mut document, report, story.waiting);
            if !story.likewise.is_empty() {
                let names = words::some(story.likewise.iter().map(|own| &own.id), MAX_LIKEWISE);
                document.labelled(Tone::Accent.on("Likewise"), names);
            }
        }
        let untold = self.stories.iter().skip(self.depth.max_stories());
        if let Some(next) = untold.clone().next() {
            let number: usize = untold.map(|story| 1 + story.likewise.len()).sum();
            document.footer(format!(
                "{number} more {} stuck. For all in full, add --all.",
                agree(number, "workload is", "workloads are")
            ));
            document.footer(format!("For the next alone: {}", command_for(&next.waiting.id)));
        }
        document
    }

    /// The rows of a lane, as far as there is room for them.
    fn table(&self, lane: Lane, titles: &[&str], rest: impl Fn(&Matter) -> Vec<String>) -> Table {
        let mut table = Table::new(["NAMESPACE"].iter().chain(titles));
        let max = self.depth.max_rows(lane);
        for matter in self.in_lane(lane).take(max) {
            let start =
                [matter.id.key.namespace.to_string(), matter.id.local_name(), summary::share(matter.each(self.all))];
            table.row(start.into_iter().chain(rest(matter)));
        }
        let hidden = self.in_lane(lane).skip(max).count();
        if hidden > 0 && max > 0 {
            table.row([String::new(), format!("{hidden} more")].map(|text| Tone::Dim.on(text)));
        }
        table
    }

    fn stuck_table(&self, report: &Explain<'_>) -> Table {
        self.table(Lane::Stuck, &["STUCK", ">PODS", ">WAITING", "STATE", "CAUSE"], |matter| {
            let first = matter.first(self.all);
            vec![
                words::age(matter.since(self.all), report.now),
                summary::severity_word(first.severity).text,
                summary::gist(matter, self.all, report.triggers(&first.id), report.now),
            ]
        })
    }

    fn not_stuck(&self, document: &mut Document, report: &Explain<'_>) {
        let now = report.now;
        let pods = self.all.iter().filter(|own| own.lane() == Lane::OnItsWay).flat_map(|own| &own.pods);
        let unjudged = pods.filter(|own| own.verdict == Verdict::Unknown && own.pod.node.is_none()).collect_vec();
        if let Some(first) = unjudged.first() {
            let text = format!("{} Pending: {}.", count(unjudged.len(), "pod"), first.words(now).headline);
            document.paragraph(Tone::Warn.on(text));
        } else {
            document.table(self.table(Lane::OnItsWay, &["ON ITS WAY", ">PODS", "WHAT COMES"], |matter| {
                let first = matter.first(self.all);
                let awaited =
                    first.pods.iter().filter(|own| own.awaits_new_node()).find_map(Diagnosis::telling_prospect);
                vec![awaited.map_or_else(|| cause::of_workload(first, now), |own| Answer::of(own, now).rest)]
            }));
        }

        document.table(self.table(Lane::WaitsItsTurn, &["BATCH WAITING", ">PODS", ">WAITING", "CAUSE"], |matter| {
            vec![words::age(matter.since(self.all), now), summary::gist(matter, self.all, &[], now)]
        }));
        if let Some(first) = self.in_lane(Lane::WaitsItsTurn).next().filter(|_| self.depth > Depth::Chat) {
            let command = command_for(&first.first(self.all).id);
            document.paragraph(Tone::Dim.on(format!("Who holds the quota: unpend queues. One job in full: {command}")));
        }

        let cluster = &report.snapshot.cluster;
        let is_calm = self.all.is_empty() && !cluster.coverage.is_blind_to(Kind::Pod);
        let podless = if is_calm { cluster.podless_workloads() } else { Vec::new() };
        if let Some(first) = podless.first().map(|own| &own.workload) {
            let names = words::some(podless.iter().map(|own| &own.workload), 3);
            let has = agree(podless.len(), "has", "have");
            let text = format!("{names} {has} no pods here. To judge a template: {}", command_for(first));
            document.paragraph(Tone::Dim.on(text));
        }
    }

    fn workload(&self, document: &mut Document, report: &Explain<'_>, waiting: &Waiting) {
        let mut sections = Vec::new();
        for entry in &waiting.uncreated {
            let heading = format!("{} · {} not created", waiting.id, count(entry.missing, "pod"));
            sections.push(Section {
                concern: Concern::of_uncreated(entry),
                heading,
                brief: Brief::of_uncreated(entry),
                pod: None,
            });
        }
        // Where the other replicas run would only come between a cause and its fix.
        let pods = waiting.pods.iter().filter(|diagnosis| diagnosis.stuck || waiting.lane() != Lane::Stuck);
        let by_cause = pods.map(|diagnosis| (diagnosis.words(report.now).headline, diagnosis)).collect_vec();
        let counts = by_cause.iter().map(|(headline, _)| headline).counts();
        let distinct = by_cause.iter().unique_by(|(headline, _)| headline).collect_vec();
        let max = self.depth.max_causes_per_workload();
        for (headline, diagnosis) in distinct.iter().take(max) {
            let alike =
                if counts[headline] > 1 { format!(" and {} like it", counts[headline] - 1) } else { String::new() };
            let standing = cause::standing(diagnosis).iter().map(|span| &span.text).join(" · ");
            sections.push(Section {
                concern: Concern::of_pod(waiting, diagnosis),
                heading: format!("{}{alike} · {standing}", diagnosis.pod.key),
                brief: Brief::of_pod(diagnosis, self.depth == Depth::Thorough, report.now),
                pod: Some(diagnosis),
            });
        }
        if let Some(first) = sections.first_mut() {
            if waiting.lane() == Lane::Stuck {
                first.brief.add_changes(report.triggers(&waiting.id), &waiting.id, self.depth.limit(1, 3), report.now);
            }
            first.brief.add_owner(&report.snapshot.cluster, &waiting.id);
        }

        let (mut has_more_fixes, mut is_cut_short) = (false, false);
        for (advice, alike) in &sections.into_iter().chunk_by(|section| report.counsel.get(&section.concern)) {
            alike.for_each(|section| self.section(document, report, section));
            if let Some(advice) = advice {
                document.append(self.fixes(report, advice));
                has_more_fixes |= advice.fixes.len() > 1 && self.depth < Depth::Thorough;
                is_cut_short |= advice.is_cut_short;
            }
        }
        let more = match distinct.len().saturating_sub(max) {
            _ if is_cut_short => {
                Some("The search for fixes was cut short, for more urgent workloads. In full".to_owned())
            }
            0 if self.depth == Depth::Chat => Some("Its nodes, and the commands".to_owned()),
            0 if self.depth == Depth::Summary => Some("Its nodes, and each fix in full".to_owned()),
            0 => has_more_fixes.then(|| "Each fix in full".to_owned()),
            causes => Some(count(causes, "more cause")),
        };
        if let Some(more) = more {
            document.paragraph(Tone::Dim.on(format!("{more}: {}", command_for(&waiting.id))));
        }
    }

    fn section(&self, document: &mut Document, report: &Explain<'_>, section: Section<'_>) {
        let Section { heading, brief, pod, .. } = section;
        document.heading(heading);
        document.append(if self.depth == Depth::Chat { brief.without(Label::Detail) } else { brief }.document());
        let Some(diagnosis) = pod.filter(|_| self.depth >= Depth::Complete) else { return };

        let max = (!report.all_nodes).then_some(MAX_NODE_ROWS);
        let is_asked_for = report.all_nodes || (self.is_targeted && diagnosis.waiting_group().is_none());
        if let Some(matrix) = (is_asked_for || diagnosis.is_about_nodes()).then(|| report.matrix(diagnosis)).flatten() {
            document.table(matrix::ranking(&matrix, max, diagnosis.pod.node.as_ref()));
            match max {
                None => document.table(matrix::every_rejection(&matrix)),
                Some(max) if matrix.ranking.is_empty() => document.table(matrix::rejections(&matrix, max)),
                Some(_) => {}
            }
        }
        if let Some(prospect) = diagnosis.telling_prospect() {
            document.table(pools::refusals(prospect, max.unwrap_or(usize::MAX)));
        }
    }

    fn fixes(&self, report: &Explain<'_>, advice: &Advice) -> Document {
        let (cluster, access) = (&report.snapshot.cluster, &report.snapshot.access);
        match advice.fixes.first() {
            Some(best) if self.depth == Depth::Chat => FixText::new(best, cluster, access).in_short(),
            _ => fixes::document(advice, cluster, access, self.depth == Depth::Thorough),
        }
    }
}

/// One cause of a workload's.
struct Section<'a> {
    concern: Concern,
    heading: String,
    brief: Brief,
    pod: Option<&'a Diagnosis>,
}

fn command_for(id: &WorkloadId) -> String {
    format!("unpend explain -n {} {}", quoted(&id.key.namespace), quoted(&id.local_name()))
}
