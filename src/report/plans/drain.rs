//! The report of `plan drain`.

use itertools::Itertools;
use serde::Serialize;

use super::commands::cordon;
use super::kubectl::Kubectl;
use super::trace;
use crate::addons::owners::{Chain, Operator};
use crate::cluster::Cluster;
use crate::model::{Text, WorkloadId};
use crate::report::document::{Document, Table, Tone};
use crate::report::heading::preamble;
use crate::report::json::Envelope;
use crate::report::owner;
use crate::runtime::Snapshot;
use crate::simulation::EvictionDenial;
use crate::views::drain::{Blocker, DrainPlan, Hindrance, Supply, Surge};
use crate::words::{self, agree, capitalised, count, sentence};

const MAX_WAVES: usize = 12;
const MAX_BLOCKERS: usize = 20;
const MAX_NAMED: usize = 4;

fn why(blocker: &Blocker) -> String {
    match &blocker.hindrance {
        Hindrance::Denied { denial, .. } => format!("the drain hangs: {}", trace::obstacle(denial)),
        Hindrance::BarePod => {
            "it has no controller, so kubectl refuses the drain, and with --force it is lost".to_owned()
        }
        Hindrance::LocalVolume => "its data is on its node, so it runs nowhere else".to_owned(),
        Hindrance::TiedToNode => "it fits no other node, not even a copy of its own".to_owned(),
        Hindrance::NoRoom => "its replacement gets no node, though spare ones were added".to_owned(),
        Hindrance::Refused(refusal) => format!("its replacement is refused, since {refusal}"),
        Hindrance::JobFails(failure) => format!("the Job fails: {}", trace::job_failure(*failure)),
        Hindrance::DoNotDisrupt => {
            "it is marked do-not-disrupt, so the autoscaler doesn't replace the node; kubectl pays that no heed"
                .to_owned()
        }
        Hindrance::EmptyDir => "it loses what is in its emptyDir".to_owned(),
    }
}

fn clearance(cluster: &Cluster, blocker: &Blocker) -> String {
    let Some(id) = &blocker.workload else { return "remove the annotation from the nodes".to_owned() };
    match &blocker.hindrance {
        Hindrance::Denied { denial, replicas } => of_budget(cluster, id, denial, *replicas),
        Hindrance::BarePod => "save its work and its manifest, delete it, and create it again afterwards".to_owned(),
        Hindrance::LocalVolume => {
            "accept that it is down until the node is back; if the node's disk goes, move the data first".to_owned()
        }
        Hindrance::TiedToNode => {
            "accept that it is down until the node is back, or loosen what ties it there".to_owned()
        }
        Hindrance::NoRoom => "get the pods that wait already running first, then plan again".to_owned(),
        Hindrance::Refused(_) => "mend that first, or the evicted pod doesn't come back".to_owned(),
        Hindrance::JobFails(_) => "let it finish first, or run it again afterwards".to_owned(),
        Hindrance::DoNotDisrupt => "let it finish, or remove the annotation if it may be stopped".to_owned(),
        Hindrance::EmptyDir => "pass --delete-emptydir-data, once you know that it is only scratch data".to_owned(),
    }
}

fn of_budget(cluster: &Cluster, id: &WorkloadId, denial: &EvictionDenial, replicas: Option<usize>) -> String {
    let chain = Chain::of(cluster, id);
    let unready = cluster.pods_of(id).filter(|pod| !pod.ready && !pod.is_terminating()).count();
    match (denial, replicas) {
        (_, Some(replicas)) => {
            let change = match cluster.hpa_of(id) {
                Some(hpa) => format!("raise minReplicas of HPA {} to {replicas}", hpa.metadata.name),
                None => format!("scale it to {replicas}"),
            };
            let place = chain
                .deployers
                .first()
                .map(|own| format!(". Do it in {}: {}", owner::source(&chain.deployers), owner::drift(own)));
            format!("{change} first, as the plan assumes{}", place.unwrap_or_default())
        }
        (EvictionDenial::NodeDown, _) => "force-delete the pod once the node is known to be off".to_owned(),
        (EvictionDenial::SeveralPdbs(_), _) => "narrow their selectors, so that only one covers it".to_owned(),
        (EvictionDenial::UncountedPdb { .. }, _) => "give the PDB a plain number as minAvailable".to_owned(),
        _ if unready > 0 => format!("get its {} running first", count(unready, "unready pod")),
        _ if chain.owners.len() > 1 || Operator::of(chain.top()).is_some() => {
            format!("have the operator of {} move or fail over that pod first", chain.top().title())
        }
        _ => "loosen the PDB, or delete the pod by hand at a quiet time".to_owned(),
    }
}

fn supply(surge: &Surge) -> String {
    match &surge.supply {
        Supply::Autoscaler => format!("the autoscaler adds {} on the way", agree(surge.nodes, "it", "them")),
        Supply::ByHand { like, is_autoscaled: false } => format!("add first, like {like}"),
        Supply::ByHand { like, .. } => format!("the autoscaler won't, so see to its limits first; like {like}"),
    }
}

#[derive(Serialize)]
struct WaveText<'a> {
    nodes: &'a [Text],
    drain: String,
    /// Once the work on them is done.
    uncordon: Option<String>,
}

pub struct Drain<'a> {
    pub snapshot: &'a Snapshot,
    pub plan: &'a DrainPlan,
}

impl<'a> Drain<'a> {
    fn waves(&self) -> impl Iterator<Item = WaveText<'a>> {
        let (cluster, kubectl) = (&self.snapshot.cluster, Kubectl(&self.snapshot.access));
        let has_scratch = self.plan.blockers.iter().any(|own| own.hindrance == Hindrance::EmptyDir);
        let options =
            ["--ignore-daemonsets"].into_iter().chain(has_scratch.then_some("--delete-emptydir-data")).collect_vec();
        self.plan.waves.iter().map(move |nodes| {
            let was_open = |name: &&Text| cluster.node(name).is_some_and(|info| !info.node.spec.unschedulable);
            let opened =
                nodes.iter().filter(|name| was_open(name) && !self.plan.terms.is_for_good).cloned().collect_vec();
            let drain = kubectl.run("", "drain", &nodes.iter().map(Text::as_str).collect_vec(), &options);
            WaveText { nodes, drain, uncordon: (!opened.is_empty()).then(|| cordon(&kubectl, &opened, false)) }
        })
    }

    fn order(&self) -> impl Iterator<Item = &'a Text> + use<'a> {
        self.plan.waves.iter().flatten()
    }

    /// The command that comes before the first wave.
    fn opening(&self) -> Option<String> {
        let is_needed = self.plan.terms.is_for_good && self.plan.waves.len() > 1;
        is_needed.then(|| cordon(&Kubectl(&self.snapshot.access), &self.order().cloned().collect_vec(), true))
    }

    pub fn names(&self) -> Vec<String> {
        self.order().map(|name| format!("node/{name}")).collect()
    }

    fn notes(&self) -> Vec<String> {
        let DrainPlan { terms, outages, waiting, .. } = self.plan;
        let premise = if terms.is_for_good {
            "All of the nodes are cordoned first, and each wave is deleted once it is drained."
        } else {
            "Each wave comes back, empty, before the next goes. For nodes that don't, pass --for-good."
        };
        let down = (!outages.is_empty()).then(|| {
            format!(
                "{} {} down for a moment, with no ready pod on another node.",
                words::some(outages, MAX_NAMED),
                agree(outages.len(), "is", "are")
            )
        });
        let rivals = (*waiting > 0).then(|| {
            format!(
                "{} {} already, and may take any room that comes free.",
                count(*waiting, "pod"),
                agree(*waiting, "waits", "wait")
            )
        });
        [Some(premise.to_owned()), down, rivals].into_iter().flatten().collect()
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body<'a> {
            order: Vec<&'a Text>,
            at_once: usize,
            evictions: usize,
            blockers: Vec<BlockerJson<'a>>,
            surge: Vec<SurgeJson<'a>>,
            cordon: Option<String>,
            waves: Vec<WaveText<'a>>,
            outages: Vec<String>,
            notes: Vec<String>,
        }

        let plan = self.plan;
        let body = Body {
            order: self.order().collect(),
            at_once: plan.at_once(),
            evictions: plan.evictions,
            blockers: plan.blockers.iter().map(|own| BlockerJson::new(&self.snapshot.cluster, own)).collect(),
            surge: plan.surge.iter().map(SurgeJson::from).collect(),
            cordon: self.opening(),
            waves: self.waves().collect(),
            outages: plan.outages.iter().map(ToString::to_string).collect(),
            notes: self.notes(),
        };
        Envelope::new(self.snapshot, body)
    }

    /// Unless it `is_whole`, long lists are cut short.
    pub fn document(&self, is_whole: bool) -> Document {
        let plan = self.plan;
        let (serious, scratch): (Vec<_>, Vec<_>) = plan.blockers.iter().partition(|own| own.is_serious());
        let spare: usize = plan.surge.iter().map(|own| own.nodes).sum();
        let mut document = preamble(self.snapshot, "simulated: nothing was changed");
        let tone = if serious.is_empty() { Tone::Good } else { Tone::Bad };
        document.paragraph(tone.on(format!(
            "{} in {}, {} · {} · {} · {}",
            count(self.order().count(), "node"),
            count(plan.waves.len(), "wave"),
            if plan.at_once() > 1 { format!("up to {} at once", plan.at_once()) } else { "one at a time".to_owned() },
            count(plan.evictions, "eviction"),
            if spare == 0 { "no surge".to_owned() } else { format!("a surge of {}", count(spare, "node")) },
            if serious.is_empty() { "no blocker".to_owned() } else { count(serious.len(), "blocker") },
        )));
        let [max_blockers, max_waves] = [MAX_BLOCKERS, MAX_WAVES].map(|max| if is_whole { usize::MAX } else { max });
        for blocker in serious.iter().take(max_blockers) {
            let subject =
                blocker.workload.as_ref().map_or_else(|| count(blocker.nodes.len(), "node"), ToString::to_string);
            document.heading(format!("Blocker: {subject}"));
            document.labelled(Tone::Bad.on("Why  "), sentence(&capitalised(&why(blocker))));
            document
                .labelled(Tone::Good.on("Clear"), sentence(&capitalised(&clearance(&self.snapshot.cluster, blocker))));
            if !blocker.nodes.is_empty() {
                document.labelled(Tone::Dim.on("On   "), words::some(&blocker.nodes, MAX_NAMED));
            }
        }
        more(&mut document, serious.len().saturating_sub(max_blockers), "more blocker");
        self.surge(&mut document);
        document.heading("Order");
        for note in self.notes() {
            document.paragraph(note);
        }
        if !scratch.is_empty() {
            let names = words::some(
                scratch.iter().filter_map(|own| own.workload.as_ref()),
                if is_whole { usize::MAX } else { MAX_NAMED },
            );
            document
                .paragraph(Tone::Warn.on(format!("The commands delete what is in the emptyDir volumes of {names}.")));
        }
        document.commands(self.opening().into_iter().collect());
        for (number, wave) in (1..).zip(self.waves()).take(max_waves) {
            let then = if wave.uncordon.is_some() { ": drain, do the work, uncordon" } else { "" };
            document.paragraph(Tone::Dim.on(format!("Wave {number}{then}")));
            document.commands([wave.drain].into_iter().chain(wave.uncordon).collect());
        }
        more(&mut document, plan.waves.len().saturating_sub(max_waves), "more wave");
        document
    }

    fn surge(&self, document: &mut Document) {
        let mut table = Table::new(["POOL", "ZONE", ">NODES", "HOW"]);
        for own in &self.plan.surge {
            let [pool, zone] = [&own.pool, &own.zone].map(|name| name.as_deref().unwrap_or("-").to_owned());
            table.row([pool, zone, own.nodes.to_string(), supply(own)]);
        }
        if !table.rows.is_empty() {
            document.heading("Surge");
            document.table(table);
        }
    }
}

fn more(document: &mut Document, number: usize, noun: &str) {
    if number > 0 {
        document.paragraph(Tone::Dim.on(format!("{}; -o wide shows all.", count(number, noun))));
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BlockerJson<'a> {
    kind: &'static str,
    workload: Option<String>,
    budgets: Vec<String>,
    pods: Vec<String>,
    nodes: &'a [Text],
    summary: String,
    cleared_by: String,
    replicas: Option<usize>,
}

impl<'a> BlockerJson<'a> {
    fn new(cluster: &Cluster, blocker: &'a Blocker) -> Self {
        let (budgets, replicas) = match &blocker.hindrance {
            Hindrance::Denied { denial, replicas } => (denial.budgets(), *replicas),
            _ => Default::default(),
        };
        Self {
            kind: blocker.hindrance.kind(),
            workload: blocker.workload.as_ref().map(ToString::to_string),
            budgets: budgets.iter().map(ToString::to_string).collect(),
            pods: blocker.pods.iter().map(|pod| pod.key.to_string()).collect(),
            nodes: &blocker.nodes,
            summary: why(blocker),
            cleared_by: clearance(cluster, blocker),
            replicas,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SurgeJson<'a> {
    pool: Option<&'a Text>,
    zone: Option<&'a Text>,
    nodes: usize,
    by_autoscaler: bool,
    like: Option<&'a Text>,
    summary: String,
}

impl<'a> From<&'a Surge> for SurgeJson<'a> {
    fn from(surge: &'a Surge) -> Self {
        let like = if let Supply::ByHand { like, .. } = &surge.supply { Some(like) } else { None };
        let (pool, zone) = (surge.pool.as_ref(), surge.zone.as_ref());
        Self { pool, zone, nodes: surge.nodes, by_autoscaler: like.is_none(), like, summary: supply(surge) }
    }
}
