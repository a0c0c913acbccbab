//! The `explain` report, and its forms for programs.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Table};
use super::heading::preamble;
use super::json::{Envelope, PodJson, Streamed, UncreatedJson};
use super::plans::FixText;
use super::pools::NewNodeJson;
use super::queues::GroupJson;
use super::summary::tally;
use super::triggers::{self, TriggerJson};
use crate::addons::autoscaling::Forecast;
use crate::addons::queueing::Group;
use crate::diagnosis::Diagnosis;
use crate::diagnosis::uncreated::Uncreated;
use crate::engine::{Profiles, can_judge};
use crate::history::Trigger;
use crate::model::{Reference, Text, Time, WorkloadId};
use crate::runtime::Snapshot;
use crate::views::blame::Blame;
use crate::views::counsel::{Concern, Counsel};
use crate::views::matrix::Matrix;
use crate::views::overview::{Tally, Waiting};
use crate::views::target::Miss;
use crate::words;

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
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Blamed<T> {
    #[serde(flatten)]
    own: T,
    triggers: Vec<TriggerJson>,
    triggers_cut_short: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Advised<T> {
    #[serde(flatten)]
    own: T,
    fixes_cut_short: bool,
}

impl<'a> Explain<'a> {
    pub(super) fn matrix(&self, diagnosis: &Diagnosis) -> Option<Matrix> {
        can_judge(&self.snapshot.cluster).then(|| Matrix::of(&self.snapshot.cluster, self.profiles, &diagnosis.pod))
    }

    fn fix_texts(&self, concern: &Concern) -> Vec<FixText> {
        let fixes = self.counsel.get(concern).into_iter().flat_map(|advice| &advice.fixes);
        fixes.map(|fix| FixText::new(fix, &self.snapshot.cluster, &self.snapshot.access)).collect()
    }

    fn is_cut_short(&self, concern: Option<&Concern>) -> bool {
        concern.and_then(|concern| self.counsel.get(concern)).is_some_and(|advice| advice.is_cut_short)
    }

    pub(super) fn triggers(&self, workload: &WorkloadId) -> &[Trigger] {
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
                let fixes_cut_short = self.is_cut_short(concern.as_ref());
                let fixes =
                    concern.map(|concern| known.entry(concern).or_insert_with_key(|own| self.fix_texts(own)).clone());
                let mut own = PodJson::new(cluster, diagnosis, fixes.unwrap_or_default(), self.now);
                if let Some(matrix) = &matrix {
                    own = own.with_every_node(matrix, self.profiles);
                }
                let own = Advised { own, fixes_cut_short };
                Blamed {
                    own,
                    triggers: if diagnosis.stuck { triggers.clone() } else { Vec::new() },
                    triggers_cut_short: diagnosis.stuck && !self.blame.contains_key(&waiting.id),
                }
            })
        };
        let pods = Streamed(move || self.workloads.iter().flat_map(of_workload));
        let of_entry = move |entry: &'a Uncreated| Blamed {
            own: Advised {
                own: UncreatedJson::new(cluster, entry, self.fix_texts(&Concern::of_uncreated(entry))),
                fixes_cut_short: self.is_cut_short(Some(&Concern::of_uncreated(entry))),
            },
            triggers: triggers::json(self.triggers(&entry.workload)),
            triggers_cut_short: entry.stuck && !self.blame.contains_key(&entry.workload),
        };
        let uncreated = Streamed(move || self.workloads.iter().flat_map(|waiting| &waiting.uncreated).map(of_entry));
        let groups = Streamed(move || {
            let concerns = self.concerns_by_group();
            self.groups.iter().map(move |group| {
                let concern = concerns.get(&group.object);
                let fixes = concern.map(|concern| self.fix_texts(concern)).unwrap_or_default();
                Advised { own: GroupJson::new(group, fixes, self.now), fixes_cut_short: self.is_cut_short(concern) }
            })
        });
        let new_nodes = self.forecast.launches().map(|node| NewNodeJson::from(&**node)).collect();
        Envelope::new(self.snapshot, Body { pods, new_nodes, uncreated, groups })
    }

    /// A line for each pod, and for each controller that lacks some.
    pub fn wide(&self) -> Document {
        let mut document = preamble(self.snapshot, &tally(Tally::of(self.workloads)));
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
