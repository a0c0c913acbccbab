//! The `explain` report.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Table, Tone};
use super::heading::preamble;
use super::json::{Envelope, PodJson, Streamed, UncreatedJson};
use super::plans::{FixText, fixes, quoted};
use super::pools::{self, NewNodeJson};
use super::queues::GroupJson;
use super::triggers::{self, TriggerJson};
use super::{cause, matrix, owner};
use crate::addons::autoscaling::Forecast;
use crate::addons::queueing::Group;
use crate::diagnosis::scale_up::words::Answer;
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{Caveat, Diagnosis, Verdict};
use crate::engine::{Profiles, can_judge};
use crate::history::Trigger;
use crate::model::{Kind, Reference, Text, Time, WorkloadId};
use crate::runtime::Snapshot;
use crate::views::blame::Blame;
use crate::views::counsel::{Concern, Counsel};
use crate::views::matrix::Matrix;
use crate::views::overview::{self, SharedCause, Waiting};
use crate::views::target::Miss;
use crate::words::{self, agree, count};

const MAX_ROWS: usize = 6;
const MAX_BATCH: usize = 10;
const MAX_COMING: usize = 20;
const MAX_CAUSES_PER_WORKLOAD: usize = 3;

pub struct Explain<'a> {
    pub snapshot: &'a Snapshot,
    pub profiles: &'a Profiles,
    pub workloads: &'a [Waiting],
    pub groups: &'a [Arc<Group>],
    pub counsel: &'a Counsel,
    pub blame: &'a Blame,
    pub forecast: &'a Forecast,
    pub now: Time,
    /// List every node.
    pub all_nodes: bool,
    /// The user named these pods, so those that aren't stuck are explained too.
    pub targeted: bool,
}

#[derive(Serialize)]
struct Blamed<T> {
    #[serde(flatten)]
    own: T,
    triggers: Vec<TriggerJson>,
}

/// `7 stuck in 3 workloads`.
pub fn tally(workloads: &[Waiting]) -> String {
    let stuck = workloads.iter().map(Waiting::stuck_count).filter(|stuck| *stuck > 0).collect_vec();
    let pods: usize = stuck.iter().sum();
    let coming = workloads.iter().map(Waiting::coming_count).sum();
    let batch = workloads.iter().filter(|waiting| waiting.waits_its_turn()).count();
    let others = [(coming, format!("on {} way", agree(coming, "its", "their"))), (batch, "batch waiting".to_owned())];
    match others.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")).join(" · ")
    {
        others if !others.is_empty() => format!("{pods} stuck · {others}"),
        _ if pods == 0 => "nothing is stuck".to_owned(),
        _ => format!("{pods} stuck in {}", count(stuck.len(), "workload")),
    }
}

impl<'a> Explain<'a> {
    fn matrix(&self, diagnosis: &Diagnosis) -> Option<Matrix> {
        can_judge(&self.snapshot.cluster).then(|| Matrix::of(&self.snapshot.cluster, self.profiles, &diagnosis.pod))
    }

    fn fix_texts(&self, concern: &Concern) -> Vec<FixText> {
        let fixes = self.counsel.get(concern).into_iter().flat_map(|advice| &advice.fixes);
        fixes.map(|fix| FixText::new(fix, &self.snapshot.cluster, &self.snapshot.access)).collect()
    }

    fn triggers(&self, workload: &WorkloadId) -> &[Trigger] {
        self.blame.get(workload).map_or(&[], Vec::as_slice)
    }

    fn concerns_by_group(&self) -> HashMap<&'a Reference, Concern> {
        let of_workload = |waiting: &'a Waiting| {
            let pods = waiting.pods.iter().rev();
            let pods = pods.filter_map(|own| Some((&own.group.as_ref()?.object, Concern::of_pod(waiting, own))));
            pods.chain(
                waiting.uncreated.iter().filter_map(|own| Some((&own.group()?.object, Concern::of_uncreated(own)))),
            )
        };
        self.workloads.iter().flat_map(of_workload).collect()
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body<'a, Pods, Entries, Groups> {
            pods: Pods,
            new_nodes: Vec<NewNodeJson<'a>>,
            uncreated: Entries,
            groups: Groups,
        }
        let cluster = &self.snapshot.cluster;
        let of_workload = move |waiting: &'a Waiting| {
            let mut known = HashMap::<Concern, Vec<FixText>>::default();
            let triggers = triggers::json(self.triggers(&waiting.id));
            waiting.pods.iter().map(move |diagnosis| {
                let matrix = self.all_nodes.then(|| self.matrix(diagnosis)).flatten();
                let concern = diagnosis.stuck.then(|| Concern::of_pod(waiting, diagnosis));
                let fixes =
                    concern.map(|concern| known.entry(concern).or_insert_with_key(|own| self.fix_texts(own)).clone());
                let own = PodJson::new(cluster, diagnosis, matrix.as_ref(), fixes.unwrap_or_default(), self.now);
                Blamed { own, triggers: if diagnosis.stuck { triggers.clone() } else { Vec::new() } }
            })
        };
        let pods = Streamed(move || self.workloads.iter().flat_map(of_workload));
        let of_entry = move |entry: &'a Uncreated| Blamed {
            own: UncreatedJson::new(cluster, entry, self.fix_texts(&Concern::of_uncreated(entry))),
            triggers: triggers::json(self.triggers(&entry.workload)),
        };
        let uncreated = Streamed(move || self.workloads.iter().flat_map(|waiting| &waiting.uncreated).map(of_entry));
        let groups = Streamed(move || {
            let concerns = self.concerns_by_group();
            self.groups.iter().map(move |group| {
                let fixes = concerns.get(&group.object).map(|concern| self.fix_texts(concern));
                GroupJson::new(group, fixes.unwrap_or_default(), self.now)
            })
        });
        let new_nodes = self.forecast.launches().map(|node| NewNodeJson::from(&**node)).collect();
        Envelope::new(self.snapshot, Body { pods, new_nodes, uncreated, groups })
    }

    pub fn document(&self) -> Document {
        let mut document = preamble(self.snapshot, &tally(self.workloads));
        let (shown, others): (Vec<_>, Vec<_>) =
            self.workloads.iter().partition(|waiting| self.targeted || waiting.stuck_count() > 0);
        let shared = overview::shared_causes(self.workloads);
        for SharedCause { summary, workloads } in &shared {
            let text = format!("For {}: {summary}.", count(workloads.len(), "workload"));
            document.labelled(Tone::Bad.on("Root cause"), text);
        }
        if shown.len() > 1 {
            let mut table = Table::new(["WORKLOAD", ">PODS", ">WAITING", "CAUSE"]);
            for waiting in &shown {
                table.row([
                    waiting.id.to_string(),
                    cause::share(waiting),
                    words::age(waiting.since(), self.now),
                    cause::of_workload(waiting, self.now),
                ]);
            }
            document.table(table);
        }
        self.not_stuck(&mut document, &others);
        for SharedCause { workloads, .. } in &shared {
            let Some((first, rest)) = workloads.split_first() else { continue };
            self.workload(&mut document, first);
            document.labelled(
                Tone::Accent.on("Likewise"),
                words::sentence(&words::some(rest.iter().map(|own| &own.id), MAX_ROWS)),
            );
        }
        let told: HashSet<_> = shared.iter().flat_map(|cause| &cause.workloads).map(|waiting| &waiting.id).collect();
        for waiting in shown.into_iter().filter(|waiting| !told.contains(&waiting.id)) {
            self.workload(&mut document, waiting);
        }
        document
    }

    /// A line for each pod, and for each controller that lacks some.
    pub fn wide(&self) -> Document {
        let mut document = preamble(self.snapshot, &tally(self.workloads));
        let mut table = Table::new(["NAMESPACE", "POD", "WORKLOAD", ">AGE", "NODE", "STUCK", "CODE", "CAUSE"]);
        for waiting in self.workloads {
            let mut row = |pod: &str, since, node: Option<&Text>, is_stuck, code: &str, cause: &str| {
                let (id, stuck) = (&waiting.id, if is_stuck { "yes" } else { "no" });
                let (age, node) = (words::age(since, self.now), node.map_or("-", Text::as_str));
                table.row([&id.key.namespace, pod, &id.local_name(), &age, node, stuck, code, cause]);
            };
            for own in &waiting.pods {
                let pod = &own.pod;
                row(pod.name(), pod.created, pod.node.as_ref(), own.stuck, own.code(), &own.words(self.now).headline);
            }
            for own in &waiting.uncreated {
                row("-", own.since, None, own.stuck, own.code(), &own.words().headline);
            }
        }
        document.table(table);
        document
    }

    /// The stuck pods, as kubectl names them.
    pub fn names(&self) -> Vec<String> {
        let pods = self.workloads.iter().flat_map(|waiting| &waiting.pods).filter(|own| own.stuck);
        pods.map(|own| format!("pod/{}", own.pod.name())).collect()
    }

    fn not_stuck(&self, document: &mut Document, workloads: &[&Waiting]) {
        let mut coming = Table::new(["ON ITS WAY", ">PODS", "NEW NODE"]);
        for waiting in workloads.iter().filter(|waiting| waiting.coming_count() > 0).take(MAX_COMING) {
            let prospect =
                waiting.pods.iter().filter(|own| own.awaits_new_node()).find_map(Diagnosis::telling_prospect);
            let answer = prospect.map(|prospect| Answer::of(prospect, self.now).rest).unwrap_or_default();
            coming.row([waiting.id.to_string(), cause::share(waiting), answer]);
        }
        let is_listed = coming.rows.len() < MAX_COMING;
        document.table(coming);
        self.batch(document, workloads);
        let pods = workloads.iter().flat_map(|waiting| &waiting.pods);
        let pods = pods.filter(|own| !(own.waits_its_turn() || (is_listed && own.awaits_new_node())));
        let (unjudged, underway): (Vec<_>, Vec<_>) =
            pods.partition(|own| own.verdict == Verdict::Unknown && own.pod.node.is_none());
        if let Some(first) = unjudged.first() {
            document.paragraph(Tone::Warn.on(format!(
                "{} Pending: {}.",
                count(unjudged.len(), "pod"),
                first.words(self.now).headline
            )));
        }
        if !underway.is_empty() {
            let pods = underway.len();
            document.paragraph(Tone::Dim.on(format!(
                "{} {} Pending but on the way.",
                count(pods, "pod"),
                agree(pods, "is", "are")
            )));
        }
        let cluster = &self.snapshot.cluster;
        let is_calm = !self.targeted && self.workloads.is_empty() && !cluster.coverage.is_blind_to(Kind::Pod);
        let podless = if is_calm { cluster.podless_workloads() } else { Vec::new() };
        if let Some(first) = podless.first().map(|own| &own.workload) {
            let names = words::some(podless.iter().map(|own| &own.workload), 3);
            let has = agree(podless.len(), "has", "have");
            document.paragraph(
                Tone::Dim.on(format!("{names} {has} no pods here. To judge a template: {}", command_for(first))),
            );
        }
    }

    fn batch(&self, document: &mut Document, workloads: &[&Waiting]) {
        let all = workloads.iter().filter(|waiting| waiting.waits_its_turn()).collect_vec();
        let mut table = Table::new(["BATCH WAITING", ">PODS", ">WAITING", "CAUSE"]);
        for waiting in all.iter().take(MAX_BATCH) {
            let age = words::age(waiting.since(), self.now);
            table.row([waiting.id.to_string(), cause::share(waiting), age, cause::of_workload(waiting, self.now)]);
        }
        document.table(table);
        if let Some(first) = all.first() {
            let more = if all.len() > MAX_BATCH { format!("{} more. ", all.len() - MAX_BATCH) } else { String::new() };
            let text = format!("{more}Who holds the quota: unpend queues. One job in full: {}", command_for(&first.id));
            document.paragraph(Tone::Dim.on(text));
        }
    }

    fn workload(&self, document: &mut Document, waiting: &Waiting) {
        let mut sections = Vec::new();
        let mut changed = Some(triggers::lines(self.triggers(&waiting.id), &waiting.id, self.now, usize::MAX));
        for entry in &waiting.uncreated {
            let mut section = Document::default();
            section.heading(format!("{} · {} not created", waiting.id, count(entry.missing, "pod")));
            section.paragraph(entry.words().story);
            section.append(changed.take().unwrap_or_default());
            section.append(cause::doubts(entry.group().into_iter().flat_map(|group| Caveat::of_group(group))));
            sections.push((Concern::of_uncreated(entry), section));
        }
        // Where the other replicas run would only come between a cause and its fix.
        let shows_all = self.targeted && waiting.stuck_count() == 0;
        let pods = waiting.pods.iter().filter(|diagnosis| shows_all || diagnosis.stuck);
        let by_cause = pods.map(|diagnosis| (diagnosis.words(self.now).headline, diagnosis)).collect_vec();
        let counts = by_cause.iter().map(|(headline, _)| headline).counts();
        let distinct = by_cause.iter().unique_by(|(headline, _)| headline).collect_vec();
        let max = if self.targeted { usize::MAX } else { MAX_CAUSES_PER_WORKLOAD };
        for (headline, diagnosis) in distinct.iter().take(max) {
            let alike = Some(counts[headline] - 1)
                .filter(|more| *more > 0)
                .map(|more| format!(" and {more} like it"))
                .unwrap_or_default();
            let mut section = Document::default();
            section.heading(format!(
                "{}{alike} · {}",
                diagnosis.pod.key,
                cause::standing(diagnosis).iter().map(|span| &span.text).join(" · ")
            ));
            section.paragraph(diagnosis.words(self.now).story);
            section.append(changed.take().unwrap_or_default());
            section.append(cause::new_node(diagnosis, self.now));
            section.append(cause::asides(diagnosis, self.targeted));
            self.nodes(&mut section, diagnosis);
            if let Some(prospect) = diagnosis.telling_prospect() {
                section.table(pools::refusals(prospect, if self.all_nodes { usize::MAX } else { MAX_ROWS }));
            }
            sections.push((Concern::of_pod(waiting, diagnosis), section));
        }
        let mut has_more_fixes = false;
        let mut owner = Some(owner::document(&self.snapshot.cluster, &waiting.id));
        for (advice, alike) in &sections.into_iter().chunk_by(|(concern, _)| self.counsel.get(concern)) {
            alike.for_each(|(_, section)| document.append(section));
            document.append(owner.take().unwrap_or_default());
            if let Some(advice) = advice {
                document.append(fixes::document(advice, &self.snapshot.cluster, &self.snapshot.access, self.targeted));
                has_more_fixes |= advice.fixes.len() > 1 && !self.targeted;
            }
        }
        let more = match distinct.len().saturating_sub(max) {
            0 => has_more_fixes.then(|| "Each fix in full".to_owned()),
            causes => Some(format!("{causes} more")),
        };
        if let Some(more) = more {
            document.paragraph(Tone::Dim.on(format!("{more}: {}", command_for(&waiting.id))));
        }
    }

    fn nodes(&self, document: &mut Document, diagnosis: &Diagnosis) {
        let is_asked_for = self.all_nodes || (self.targeted && diagnosis.waiting_group().is_none());
        let Some(matrix) = (is_asked_for || diagnosis.is_about_nodes()).then(|| self.matrix(diagnosis)).flatten()
        else {
            return;
        };
        let max = (!self.all_nodes).then_some(MAX_ROWS);
        document.table(matrix::ranking(&matrix, max, diagnosis.pod.node.as_ref()));
        if self.all_nodes || matrix.ranking.is_empty() {
            document.table(matrix::rejections(&matrix, max));
        }
    }
}

fn command_for(id: &WorkloadId) -> String {
    format!("unpend explain -n {} {}", quoted(&id.key.namespace), quoted(&id.local_name()))
}

/// Why a name that the user gave led nowhere.
pub fn not_found(name: &str, namespace: Option<&Text>, miss: Miss) -> String {
    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let next = match miss {
        Miss::Unknown(near) if near.is_empty() => "run `unpend explain` to see all that are waiting".to_owned(),
        Miss::Unknown(near) => format!("did you mean {}?", near.iter().join(" or ")),
        Miss::Ambiguous(all) => {
            return format!("{name} could be {}; name one of them in full", words::some(all, 4));
        }
    };
    format!("no pod or workload called {name}{place}; {next}")
}
