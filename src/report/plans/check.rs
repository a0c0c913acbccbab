//! The `check` report.

use itertools::Itertools;
use serde::Serialize;

use super::check_fixes::{CheckFix, Fixer};
use super::{trace, whatif};
use crate::diagnosis::Diagnosis;
use crate::diagnosis::scale_up::words::Answer;
use crate::model::{Container, Key, Kind, Resource, Text};
use crate::report::document::{Document, Table, Tone};
use crate::report::heading::preamble;
use crate::report::json::Envelope;
use crate::report::{cause, trust};
use crate::runtime::Snapshot;
use crate::source::files::Proposal;
use crate::views::check::{Checked, Harm, Injury, Outcome, Review};
use crate::words::{self, agree, count};

/// So that the report fits into a comment on a pull request.
const MAX_ROWS: usize = 30;
const MAX_IN_FULL: usize = 10;

pub struct Check<'a> {
    pub snapshot: &'a Snapshot,
    pub proposal: &'a Proposal,
    pub review: &'a Review,
}

fn outcome_name(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Runs => "runs",
        Outcome::Waits => "waits",
        Outcome::Stuck => "stuck",
        Outcome::Stalls(_) => "stalls",
        Outcome::Refused(_) | Outcome::Immutable(_) => "refused",
    }
}

fn sidecar(container: &Container) -> String {
    let amount =
        |(name, quantity): (&Text, _)| Some(format!("{} {name}", words::quantity(&Resource::parse(name)?, quantity)));
    let amounts = container.resources.requests.iter().filter_map(|(name, own)| amount((name, *own))).join(", ");
    if amounts.is_empty() { container.name.to_string() } else { format!("{} ({amounts})", container.name) }
}

fn diagnosis(checked: &Checked) -> Option<&Diagnosis> {
    checked
        .waiting
        .as_ref()?
        .pods
        .first()
        .filter(|_| !matches!(checked.outcome, Outcome::Refused(_) | Outcome::Immutable(_)))
}

impl<'a> Check<'a> {
    fn fixes(&self, checked: &Checked) -> Vec<CheckFix> {
        let Self { snapshot, proposal, review } = *self;
        Fixer { snapshot, proposal, review }.fixes(checked)
    }

    fn location(&self, checked: &Checked) -> String {
        self.proposal.place(&checked.object).map(|own| format!("{}:{}", own.file, own.line)).unwrap_or_default()
    }

    /// In one line, and in full.
    fn cause(&self, checked: &Checked) -> Option<(String, String)> {
        let now = self.snapshot.now();
        let wording = checked.waiting.as_ref().and_then(|own| {
            own.pods.first().map(|pod| pod.words(now)).or_else(|| Some(own.uncreated.first()?.words()))
        });
        let (headline, story) = wording.map(|own| (own.headline, own.story)).unzip();
        match &checked.outcome {
            Outcome::Runs => None,
            Outcome::Refused(why) => Some((why.to_string(), format!("The API server refuses it: {why}."))),
            Outcome::Immutable(why) => {
                Some(("its selector can't be changed".to_owned(), format!("The API server refuses it: {why}.")))
            }
            Outcome::Stalls(done) => {
                let lead = format!("Its rollout stalls with {} up to date.", count(*done, "pod"));
                Some((
                    headline.unwrap_or_else(|| "an old pod never makes way".to_owned()),
                    [lead].into_iter().chain(story).join(" "),
                ))
            }
            Outcome::Waits | Outcome::Stuck => headline.zip(story),
        }
    }

    fn harm(&self, Harm { injury, .. }: &Harm) -> String {
        match injury {
            Injury::Displaced { pods, by, stranded, waiting } => {
                let ended = match by {
                    Some(by) => {
                        format!("{} {} preempted for {by}", count(*pods, "running pod"), agree(*pods, "is", "are"))
                    }
                    None => format!("{} {} evicted", count(*pods, "running pod"), agree(*pods, "is", "are")),
                };
                match (stranded, waiting) {
                    (0, _) => format!("{ended}, and {} again elsewhere", agree(*pods, "starts", "start")),
                    (_, Some(own)) => format!(
                        "{ended}; {stranded} then {} stuck: {}",
                        agree(*stranded, "is", "are"),
                        cause::of_workload(own, self.snapshot.now())
                    ),
                    (_, None) => format!("{ended}, and nothing replaces {}", agree(*pods, "it", "them")),
                }
            }
            Injury::Evicted(Some(by)) => format!("its queue evicts it for {by}"),
            Injury::Evicted(None) => "its queue evicts it".to_owned(),
            Injury::Fails(why) => format!("it fails: {}", trace::job_failure(*why)),
            Injury::Refused(why) => format!("its new pods are refused: {why}"),
        }
    }

    fn notes(&self) -> Vec<String> {
        let Review { workloads, summary, cluster, .. } = self.review;
        let arrivals = trace::arrivals(&summary.new_nodes).into_iter().map(|own| format!("It brings {own}."));
        let sidecars = workloads.iter().flat_map(|own| &own.sidecars).map(sidecar).unique().collect_vec();
        let sidecars = (!sidecars.is_empty())
            .then(|| format!("Counted, as running pods show that admission adds it: {}.", words::some(sidecars, 4)));
        let stand_ins = workloads.iter().filter(|own| own.is_stand_in()).map(|own| {
            format!("unpend doesn't know the kind of {}, and has tried one pod of each of its templates.", own.id)
        });
        let is_missing = |name: &&Text| {
            cluster.coverage.gap(Kind::Namespace).is_none()
                && cluster.objects().get(Kind::Namespace, &Key::global(name)).is_none()
        };
        let missing = workloads.iter().map(|own| &own.id.key.namespace).unique().filter(is_missing);
        let missing = missing.map(|name| {
            format!("Namespace {name} doesn't exist yet, so it is taken to have no quota and no injection.")
        });
        let outages = summary.outages.iter().map(|id| format!("{id} has no ready pod for a while."));
        arrivals.chain(sidecars).chain(stand_ins).chain(missing).chain(outages).chain(whatif::notes(summary)).collect()
    }

    fn headline(&self) -> String {
        let Review { workloads, harms, .. } = self.review;
        let failing = workloads.iter().filter(|own| own.fails()).count();
        let own = match (workloads.len(), failing) {
            (0, _) => "the manifests hold no workload".to_owned(),
            (all, 0) => format!("{} checked", count(all, "workload")),
            (1, _) => "its workload would fail".to_owned(),
            (all, _) => format!("{failing} of {} would fail", count(all, "workload")),
        };
        let harms =
            if harms.is_empty() { String::new() } else { format!(" · {} harmed", count(harms.len(), "other")) };
        format!("{}: {own}{harms}", if self.review.fails() { "✗ fails" } else { "✓ passes" })
    }

    pub fn names(&self) -> Vec<String> {
        self.review.workloads.iter().filter(|own| own.fails()).map(|own| own.id.local_name()).collect()
    }

    /// Unless it `is_whole`, long lists are cut short, and only the first fix is in full.
    pub fn document(&self, is_whole: bool) -> Document {
        let [max_rows, max_in_full] = [MAX_ROWS, MAX_IN_FULL].map(|max| if is_whole { usize::MAX } else { max });
        let mut document = preamble(self.snapshot, &self.headline());
        let mut all = self.review.workloads.iter().collect_vec();
        all.sort_by_key(|own| (!own.fails(), own.outcome == Outcome::Runs));
        let mut table = Table::new(["WORKLOAD", "FILE", "OUTCOME", ">PLACED", "CAUSE"]);
        for own in all.iter().take(max_rows) {
            let tone = if own.fails() {
                Tone::Bad
            } else if own.outcome == Outcome::Runs {
                Tone::Good
            } else {
                Tone::Warn
            };
            let outcome = format!("{}{}", outcome_name(&own.outcome), if own.is_as_before { " as before" } else { "" });
            let placed = format!("{}/{}", own.placed, own.placed + own.unplaced);
            let cause = self.cause(own).unwrap_or_default().0;
            table.row([
                own.id.to_string().into(),
                self.location(own).into(),
                tone.on(outcome),
                placed.into(),
                cause.into(),
            ]);
        }
        document.table(table);
        let mut harms = Table::new(["HARMED", "HOW"]);
        for own in self.review.harms.iter().take(max_rows) {
            harms.row([Tone::Bad.on(own.workload.to_string()), self.harm(own).into()]);
        }
        document.table(harms);
        if all.len().max(self.review.harms.len()) > max_rows
            || all.iter().filter(|own| own.fails()).count() > max_in_full
        {
            document.paragraph(Tone::Dim.on("There is more; -o wide shows all."));
        }
        for note in self.notes().into_iter().take(max_rows) {
            document.labelled(Tone::Accent.on("Note"), note);
        }
        for own in all.into_iter().filter(|own| own.fails()).take(max_in_full) {
            self.in_full(&mut document, own, is_whole);
        }
        document
    }

    fn in_full(&self, document: &mut Document, checked: &Checked, is_whole: bool) {
        let chart = self.proposal.place(&checked.object).and_then(|own| self.proposal.chart_file(own));
        let chart = chart.map(|file| format!(" (from {file})")).unwrap_or_default();
        document.heading(format!(
            "{}{chart} · {} · {}",
            self.location(checked),
            checked.id,
            outcome_name(&checked.outcome)
        ));
        document.paragraph(self.cause(checked).unwrap_or_default().1);
        if let Some(own) = diagnosis(checked) {
            document.append(cause::new_node(own, self.snapshot.now()));
            document.append(cause::doubts(own.caveats.iter().cloned()));
        }
        for (number, fix) in (1..).zip(self.fixes(checked)) {
            document.append(fix.document(&format!("Fix {number}"), is_whole || number == 1));
        }
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Body<'a> {
            passes: bool,
            workloads: Vec<WorkloadJson<'a>>,
            harms: Vec<HarmJson<'a>>,
            notes: Vec<String>,
        }

        let harm = |own: &'a Harm| HarmJson {
            namespace: &own.workload.key.namespace,
            kind: own.workload.kind.name(),
            name: &own.workload.key.name,
            summary: self.harm(own),
        };
        let body = Body {
            passes: !self.review.fails(),
            workloads: self.review.workloads.iter().map(|own| self.workload_json(own)).collect(),
            harms: self.review.harms.iter().map(harm).collect(),
            notes: self.notes(),
        };
        Envelope::new(self.snapshot, body)
    }

    fn workload_json(&self, checked: &'a Checked) -> WorkloadJson<'a> {
        let (place, diagnosis) = (self.proposal.place(&checked.object), diagnosis(checked));
        let (summary, cause) = self.cause(checked).unzip();
        let new_node =
            diagnosis.and_then(Diagnosis::telling_prospect).map(|own| Answer::of(own, self.snapshot.now()).sentence());
        WorkloadJson {
            namespace: &checked.id.key.namespace,
            kind: checked.id.kind.name(),
            name: &checked.id.key.name,
            file: place.map(|own| &own.file),
            line: place.map(|own| own.line),
            outcome: outcome_name(&checked.outcome),
            as_before: checked.is_as_before,
            placed: checked.placed,
            unplaced: checked.unplaced,
            sidecars: checked.sidecars.iter().map(|own| &own.name).collect(),
            code: diagnosis.map(Diagnosis::code),
            summary,
            cause: cause.map(|story| [story].into_iter().chain(new_node).join(" ")),
            uncertain: diagnosis.iter().flat_map(|own| &own.caveats).map(trust::caveat).collect(),
            fixes: self.fixes(checked),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadJson<'a> {
    namespace: &'a Text,
    kind: &'a str,
    name: &'a Text,
    file: Option<&'a Text>,
    line: Option<usize>,
    outcome: &'static str,
    as_before: bool,
    placed: usize,
    unplaced: usize,
    sidecars: Vec<&'a Text>,
    code: Option<&'static str>,
    summary: Option<String>,
    cause: Option<String>,
    uncertain: Vec<String>,
    fixes: Vec<CheckFix>,
}

#[derive(Serialize)]
struct HarmJson<'a> {
    namespace: &'a Text,
    kind: &'a str,
    name: &'a Text,
    summary: String,
}
