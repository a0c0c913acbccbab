//! The JSON of `explain`. Scripts rely on these names: add fields, but never rename or remove one.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::pools::ScaleUpJson;
use super::trust;
use crate::addons::owners::Chain;
use crate::cluster::Cluster;
use crate::diagnosis::scale_up::words::Answer;
use crate::diagnosis::uncreated::Uncreated;
use crate::diagnosis::{Diagnosis, SelfCheck, Trail, Verdict, reasons};
use crate::engine::{Outcome, Preemption, Profiles, Rejection, reported};
use crate::model::{Features, Reference, Text, Time, WorkloadId};
use crate::runtime::Snapshot;
use crate::views::matrix::{Matrix, NodeRow};

pub const SCHEMA_VERSION: u32 = 1;

/// The fields with which every report starts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<T> {
    schema_version: u32,
    kubernetes_version: String,
    context: Option<Text>,
    time: Time,
    warnings: Vec<String>,
    #[serde(flatten)]
    body: T,
}

impl<T> Envelope<T> {
    pub fn new(snapshot: &Snapshot, body: T) -> Self {
        let cluster = &snapshot.cluster;
        Self {
            schema_version: SCHEMA_VERSION,
            kubernetes_version: cluster.features().version().to_string(),
            context: snapshot.access.context.clone(),
            time: snapshot.now(),
            warnings: trust::warnings(cluster),
            body,
        }
    }
}

/// An array whose elements are made as they are written, since all of them together can be large.
pub struct Streamed<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodJson<Fix> {
    namespace: Text,
    name: Text,
    workload: String,
    owners: Vec<ObjectJson>,
    node: Option<Text>,
    created: Option<Time>,
    verdict: &'static str,
    code: &'static str,
    stuck: bool,
    uncertain: Vec<String>,
    summary: String,
    cause: String,
    #[serde(flatten)]
    behind: BehindJson,
    message: Option<String>,
    error: Option<String>,
    scheduler: SchedulerJson,
    autoscaler: Option<AutoscalerJson>,
    scale_up: Option<ScaleUpJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<NodeJson>>,
    preemption: Option<PreemptionJson>,
    fixes: Vec<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectJson {
    api_version: Text,
    kind: Text,
    namespace: Option<Text>,
    name: Text,
}

impl From<&Reference> for ObjectJson {
    fn from(Reference { api_version, kind, namespace, name, .. }: &Reference) -> Self {
        Self {
            api_version: api_version.clone(),
            kind: kind.clone(),
            namespace: namespace.non_empty().cloned(),
            name: name.clone(),
        }
    }
}

fn owners(cluster: &Cluster, workload: &WorkloadId) -> Vec<ObjectJson> {
    Chain::of(cluster, workload).objects().map(ObjectJson::from).collect()
}

#[derive(Serialize)]
struct SchedulerJson {
    check: &'static str,
    message: Option<Text>,
    explanation: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AutoscalerJson {
    source: &'static str,
    node_coming: bool,
    message: Text,
}

#[derive(Serialize)]
struct NodeJson {
    name: Text,
    rejections: Vec<RejectionJson>,
    scores: Option<BTreeMap<&'static str, i64>>,
}

#[derive(Serialize)]
struct RejectionJson {
    plugin: &'static str,
    reason: String,
    detail: String,
}

#[derive(Serialize)]
struct PreemptionJson {
    node: Option<Text>,
    candidates: Vec<CandidateJson>,
    message: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CandidateJson {
    node: Text,
    victims: Vec<String>,
    pdb_violations: usize,
}

impl From<&Preemption> for PreemptionJson {
    fn from(preemption: &Preemption) -> Self {
        let candidates = preemption.candidates().iter().map(|candidate| CandidateJson {
            node: candidate.node.clone(),
            victims: candidate.victims.iter().map(|victim| victim.key.to_string()).collect(),
            pdb_violations: candidate.violations,
        });
        Self {
            node: preemption.candidates().first().map(|best| best.node.clone()),
            candidates: candidates.collect(),
            message: preemption.message().map(str::to_owned),
        }
    }
}

impl<Fix> PodJson<Fix> {
    pub fn new(cluster: &Cluster, diagnosis: &Diagnosis, fixes: Vec<Fix>, now: Time) -> Self {
        let pod = &diagnosis.pod;
        let workload = cluster.workload_of(pod);
        let fit_result = diagnosis.fit_result.as_deref();
        let new_node = diagnosis.telling_prospect().map(|prospect| Answer::of(prospect, now).sentence());
        let wording = diagnosis.words(now).then_some(new_node);
        Self {
            namespace: pod.namespace().clone(),
            name: pod.name().clone(),
            workload: workload.local_name(),
            owners: if workload.is_pod() { Vec::new() } else { owners(cluster, &workload) },
            node: pod.node.clone(),
            created: pod.created,
            verdict: verdict_name(diagnosis.verdict),
            code: diagnosis.code(),
            stuck: diagnosis.stuck,
            uncertain: diagnosis.caveats.iter().map(trust::caveat).collect(),
            summary: wording.headline,
            cause: wording.story,
            behind: BehindJson::new(diagnosis.trail.as_deref(), diagnosis.shared_cause().filter(|_| diagnosis.stuck)),
            message: fit_result.and_then(|fit_result| fit_result.message()).map(str::to_owned),
            error: fit_result.and_then(|fit_result| {
                if let Outcome::Aborted(error) = &fit_result.outcome { Some(error.clone()) } else { None }
            }),
            scheduler: SchedulerJson {
                check: check_name(&diagnosis.check),
                message: diagnosis.said.clone(),
                explanation: trust::discrepancy(&diagnosis.check),
            },
            autoscaler: diagnosis.last_word.as_ref().map(|word| AutoscalerJson {
                source: word.autoscaler.id,
                node_coming: word.is_node_coming,
                message: word.message.clone(),
            }),
            scale_up: diagnosis.prospect.as_ref().map(|prospect| ScaleUpJson::new(prospect, now)),
            nodes: None,
            preemption: fit_result.filter(|own| own.outcome != Outcome::Fits).map(|own| (&own.preemption).into()),
            fixes,
        }
    }

    pub fn with_every_node(self, matrix: &Matrix, profiles: &Profiles) -> Self {
        Self {
            nodes: Some(matrix.rows().map(|row| NodeJson::new(row, matrix.cluster.features())).collect()),
            preemption: self.preemption.map(|_| (&matrix.preemption(profiles)).into()),
            ..self
        }
    }
}

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Unschedulable => "unschedulable",
        Verdict::Fits => "fits",
        Verdict::Preempts => "preempts",
        Verdict::Gated => "gated",
        Verdict::Starting => "starting",
        Verdict::Running => "running",
        Verdict::Unknown => "unknown",
    }
}

fn check_name(check: &SelfCheck) -> &'static str {
    match check {
        SelfCheck::Agrees => "agrees",
        SelfCheck::Stale => "stale",
        SelfCheck::Differs(_) => "differs",
        SelfCheck::None => "none",
    }
}

impl NodeJson {
    fn new(row: &NodeRow, features: Features) -> Self {
        let entry = |run: &[Rejection]| {
            let first = run.first()?;
            let detail = run.iter().map(|rejection| reasons::detail(&rejection.reason)).join("; ");
            Some(RejectionJson {
                plugin: first.plugin.name(),
                reason: first.reason.scheduler_text(features).into(),
                detail,
            })
        };
        Self {
            name: row.node.name().clone(),
            rejections: reported(&row.rejections).filter_map(entry).collect(),
            scores: row
                .score
                .as_ref()
                .map(|score| score.by_plugin.iter().map(|(plugin, part)| (plugin.name(), *part)).collect()),
        }
    }
}

#[derive(Serialize)]
pub struct UncreatedJson<Fix> {
    namespace: Text,
    kind: Text,
    name: Text,
    workload: String,
    owners: Vec<ObjectJson>,
    missing: usize,
    stuck: bool,
    code: &'static str,
    summary: String,
    cause: String,
    #[serde(flatten)]
    behind: BehindJson,
    fixes: Vec<Fix>,
}

impl<Fix> UncreatedJson<Fix> {
    pub fn new(cluster: &Cluster, entry: &Uncreated, fixes: Vec<Fix>) -> Self {
        let wording = entry.words();
        Self {
            namespace: entry.controller.key.namespace.clone(),
            kind: entry.controller.kind.name().into(),
            name: entry.controller.key.name.clone(),
            workload: entry.workload.local_name(),
            owners: owners(cluster, &entry.workload),
            missing: entry.missing,
            stuck: entry.stuck,
            code: entry.code(),
            summary: wording.headline,
            cause: wording.story,
            behind: BehindJson::new(entry.trail.as_deref(), entry.shared_cause()),
            fixes,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BehindJson {
    root_cause: Option<String>,
    chain: Vec<LinkJson>,
    circle: bool,
}

#[derive(Serialize)]
struct LinkJson {
    role: String,
    workload: Option<String>,
    code: Option<&'static str>,
    summary: String,
}

impl BehindJson {
    fn new(trail: Option<&Trail>, root_cause: Option<String>) -> Self {
        let chain = trail.iter().flat_map(|trail| &trail.links).map(|link| LinkJson {
            role: link.role.clone(),
            workload: link.workload.as_ref().map(ToString::to_string),
            code: link.code,
            summary: link.brief.clone(),
        });
        Self { root_cause, chain: chain.collect(), circle: trail.is_some_and(|trail| trail.is_circle) }
    }
}
