//! The `explain` report.

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Table, Tone};
use super::heading::preamble;
use super::json::{Envelope, PodJson, Streamed, UncreatedJson};
use super::plans::{FixText, fixes, quoted};
use super::{cause, matrix, owner};
use crate::diagnosis::{Diagnosis, RootCause};
use crate::engine::{Profiles, can_judge};
use crate::fixes::Advice;
use crate::model::{Text, Time, WorkloadId};
use crate::runtime::Snapshot;
use crate::views::matrix::Matrix;
use crate::views::overview::{Waiting, may_have_fixes};
use crate::views::target::Miss;
use crate::words::{self, agree, count};

const MAX_ROWS: usize = 6;
const MAX_CAUSES_PER_WORKLOAD: usize = 3;

pub struct Explain<'a> {
    pub snapshot: &'a Snapshot,
    pub profiles: &'a Profiles,
    pub workloads: &'a [Waiting],
    pub advice: &'a HashMap<WorkloadId, Advice>,
    pub now: Time,
    /// List every node.
    pub all_nodes: bool,
    /// The user named these pods, so those that aren't stuck are explained too.
    pub targeted: bool,
}

/// `7 stuck in 3 workloads`.
pub fn tally(workloads: &[Waiting]) -> String {
    let stuck = workloads.iter().map(Waiting::stuck_count).filter(|stuck| *stuck > 0).collect_vec();
    if stuck.is_empty() {
        "nothing is stuck".to_owned()
    } else {
        format!("{} stuck in {}", stuck.iter().sum::<usize>(), count(stuck.len(), "workload"))
    }
}

impl<'a> Explain<'a> {
    fn matrix(&self, diagnosis: &Diagnosis) -> Option<Matrix> {
        can_judge(&self.snapshot.cluster).then(|| Matrix::of(&self.snapshot.cluster, self.profiles, &diagnosis.pod))
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Body<Pods> {
            pods: Pods,
            uncreated: Vec<UncreatedJson>,
        }

        let cluster = &self.snapshot.cluster;
        let of_workload = move |waiting: &'a Waiting| {
            let fixes = self.advice.get(&waiting.id).into_iter().flat_map(|advice| &advice.fixes);
            let fixes = fixes.map(|fix| FixText::new(fix, cluster, &self.snapshot.access)).collect_vec();
            waiting.pods.iter().map(move |diagnosis| {
                let matrix = self.all_nodes.then(|| self.matrix(diagnosis)).flatten();
                let fixes = if may_have_fixes(diagnosis) { fixes.clone() } else { Vec::new() };
                PodJson::new(cluster, diagnosis, matrix.as_ref(), fixes, self.now)
            })
        };
        let pods = Streamed(move || self.workloads.iter().flat_map(of_workload));
        Envelope::new(
            cluster,
            Body {
                pods,
                uncreated: self
                    .workloads
                    .iter()
                    .flat_map(|waiting| &waiting.uncreated)
                    .map(|entry| UncreatedJson::new(cluster, entry))
                    .collect(),
            },
        )
    }

    pub fn document(&self) -> Document {
        let mut document = preamble(self.snapshot, &tally(self.workloads));
        let (shown, underway): (Vec<_>, Vec<_>) =
            self.workloads.iter().partition(|waiting| self.targeted || waiting.stuck_count() > 0);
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
        if !underway.is_empty() {
            let pods = underway.iter().map(|waiting| waiting.pods.len()).sum();
            document.paragraph(Tone::Dim.on(format!(
                "{} {} Pending but on the way.",
                count(pods, "pod"),
                agree(pods, "is", "are")
            )));
        }
        for waiting in shown {
            self.workload(&mut document, waiting);
        }
        document
    }

    fn workload(&self, document: &mut Document, waiting: &Waiting) {
        for entry in &waiting.uncreated {
            document.heading(format!("{} · {} not created", waiting.id, count(entry.missing, "pod")));
            document.paragraph(entry.words().story);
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
            document.heading(format!(
                "{}{alike} · {}",
                diagnosis.pod.key,
                cause::standing(diagnosis).iter().map(|span| &span.text).join(" · ")
            ));
            document.append(cause::account(diagnosis, self.now, self.targeted));
            self.nodes(document, diagnosis);
        }
        document.append(owner::document(&self.snapshot.cluster, &waiting.id));
        let advice = self.advice.get(&waiting.id);
        if let Some(advice) = advice {
            document.append(fixes::document(advice, &self.snapshot.cluster, &self.snapshot.access, self.targeted));
        }
        let more = match distinct.len().saturating_sub(max) {
            0 => {
                advice.filter(|advice| advice.fixes.len() > 1 && !self.targeted).map(|_| "Each fix in full".to_owned())
            }
            causes => Some(format!("{causes} more")),
        };
        if let Some(more) = more {
            let target = format!("-n {} {}", quoted(&waiting.id.key.namespace), quoted(&waiting.id.local_name()));
            document.paragraph(Tone::Dim.on(format!("{more}: unpend explain {target}")));
        }
    }

    fn nodes(&self, document: &mut Document, diagnosis: &Diagnosis) {
        let is_about_nodes =
            diagnosis.pod.node.is_none() && diagnosis.root_cause().is_none_or(RootCause::is_about_nodes);
        let Some(matrix) =
            (self.all_nodes || self.targeted || is_about_nodes).then(|| self.matrix(diagnosis)).flatten()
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

/// Why a name that the user gave led nowhere.
pub fn not_found(name: &str, namespace: Option<&Text>, miss: Miss) -> String {
    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let next = match miss {
        Miss::Unknown(Some(near)) => format!("did you mean {near}?"),
        Miss::Unknown(None) => "run `unpend explain` to see all that are waiting".to_owned(),
        Miss::Ambiguous(all) => {
            return format!("{name} could be {}; name one of them in full", words::some(all, 4));
        }
    };
    format!("no pod or workload called {name}{place}; {next}")
}
