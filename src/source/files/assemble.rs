//! From the objects in the files to a cluster, with what is known about its time, its version and its gaps.

use std::collections::BTreeMap;

use chrono::Utc;
use foldhash::HashSet;
use itertools::Itertools;

use super::collect::{self, Facts, Purpose};
use super::completeness::ReadyPods;
use super::decode::Decoded;
use super::error::Error;
use super::input::Source;
use crate::addons::owners::Chain;
use crate::cluster::{Change, Cluster, Gap};
use crate::model::{CustomObject, Kind, Object, PLACED_REASON, Text, Time, Version};
use crate::source::assumptions::Assumptions;
use crate::views::wanted::{self, Workloads};
use crate::words;

/// A cluster as it stood at one time.
#[derive(Clone, Debug)]
pub struct Recording {
    pub cluster: Cluster,
    /// What ages are measured from: when a snapshot was saved, else the newest time in the data, else now.
    pub time: Time,
    pub context: Option<Text>,
}

pub fn recording(sources: &[Source<'_>], assumptions: &Assumptions) -> Result<Recording, Error> {
    let mut assembly = Assembly {
        assumptions,
        cluster: assumptions.empty_cluster(None),
        newest_kubelet: None,
        newest: None,
        changed: BTreeMap::new(),
        ready: ReadyPods::new(),
    };
    let facts = collect::read(sources, Purpose::Dump, |decoded| assembly.add(decoded))?;
    Ok(assembly.finish(facts))
}

struct Assembly<'a> {
    assumptions: &'a Assumptions,
    cluster: Cluster,
    /// A kubelet is never newer than the control plane, so the newest comes closest.
    newest_kubelet: Option<Version>,
    newest: Option<Time>,
    changed: BTreeMap<Kind, Time>,
    ready: ReadyPods,
}

impl Assembly<'_> {
    fn add(&mut self, decoded: Decoded) {
        self.newest = self.newest.max(decoded.newest);
        self.ready.extend(decoded.ready);
        for change in decoded.changes {
            if let Change::Put(object) = &change {
                self.note(object);
            }
            self.cluster.apply(change);
        }
    }

    fn note(&mut self, object: &Object) {
        if let Some(time) = changed_at(object) {
            self.changed.entry(object.kind()).and_modify(|last| *last = time.max(*last)).or_insert(time);
        }
        match object {
            Object::Node(node) => {
                self.newest_kubelet = self.newest_kubelet.max(node.status.node_info.kubelet_version.parse().ok());
            }
            // Nodes usually come first, and changing the version costs little until there are pods.
            Object::Pod(_) if self.cluster.objects().pods.is_empty() => self.settle_version(None),
            Object::AutoscalerStatus(status) => {
                self.newest = self.newest.max(status.report.as_ref().and_then(|report| report.timestamp));
            }
            Object::NodeMetrics(metrics) => self.newest = self.newest.max(metrics.timestamp),
            Object::PodMetrics(metrics) => self.newest = self.newest.max(metrics.timestamp),
            _ => {}
        }
    }

    fn settle_version(&mut self, stated: Option<Version>) {
        let features = self.assumptions.features(stated.or(self.newest_kubelet));
        if features != self.cluster.features() {
            self.cluster = self.cluster.with_features(features);
        }
    }

    fn finish(mut self, facts: Facts) -> Recording {
        self.settle_version(facts.version);
        let Self { mut cluster, newest, changed, ready, .. } = self;
        // The API server gives every pod that it stores a uid.
        let manifests = cluster.objects().pods.iter().filter(|pod| !pod.uid.is_set());
        for pod in manifests.map(|pod| cluster.admitted(pod)).collect_vec() {
            cluster.put_pod(pod);
        }
        drop_bystanders(&mut cluster);
        drop_idle_placements(&mut cluster);
        // Other ConfigMaps in a dump don't show that it would hold an add-on's.
        let is_held = |kind: Kind| {
            facts.kinds.contains(&kind) && (!kind.is_config_map() || cluster.objects().of_kind(kind).next().is_some())
        };
        for kind in Kind::typed().filter(|kind| !is_held(*kind)).collect_vec() {
            cluster.coverage.set_gap(kind, Some(Gap::NotInFiles));
        }
        if !facts.kindless.is_empty() {
            let files = words::some(&facts.kindless, 3);
            cluster.coverage.notes.push(format!("objects that state no kind were passed over in {files}").into());
        }
        // A snapshot knows better when things changed, up to its own time.
        let saved_at = facts.snapshot.as_ref().map(|header| header.saved_at);
        for (kind, time) in changed.into_iter().filter(|(_, time)| Some(*time) > saved_at) {
            cluster.coverage.note_change(kind, time);
        }
        let context = facts.snapshot.as_ref().and_then(|header| header.context.clone());
        match facts.snapshot {
            Some(header) => header.restore(&mut cluster),
            None => cluster.coverage.caveats = facts.signs.doubt(&cluster, &ready).into_iter().collect(),
        }
        let time = saved_at.or(newest).unwrap_or_else(Utc::now);
        cluster.coverage.as_of = time;
        Recording { cluster, time, context }
    }
}

/// Of the custom resources in a dump, only workloads and those that have a say in one bear on anything.
fn drop_bystanders(cluster: &mut Cluster) {
    let custom = &cluster.objects().custom;
    if custom.is_empty() {
        return;
    }
    let workloads = cluster.workloads().into_keys().chain(cluster.objects().workloads().map(|(id, _)| id));
    let of_workloads = workloads.flat_map(|id| Chain::to_be_read(cluster, cluster.reference_to(&id)));
    let wanted = wanted::custom_resources(cluster, Workloads::All);
    let (whole, named): (HashSet<_>, HashSet<_>) =
        of_workloads.chain(wanted).partition(|wanted| wanted.name.is_empty());
    let named: HashSet<_> = named.iter().map(|wanted| (wanted.qualified_kind(), &wanted.name)).collect();
    let matters = |object: &CustomObject| {
        let own = object.reference();
        named.contains(&(own.qualified_kind(), &own.name))
            || whole.iter().any(|kind| object.is_a(kind.group(), &kind.kind))
    };
    for key in custom.iter().filter(|object| !matters(object)).map(|object| object.key()).collect_vec() {
        cluster.delete(Kind::Custom, &key);
    }
}

/// As from a live cluster, they are kept only where pods wait.
fn drop_idle_placements(cluster: &mut Cluster) {
    let wanted = wanted::placements(cluster);
    let events = cluster.objects().events.iter().filter(|event| event.reason == PLACED_REASON);
    for key in events.map(|event| event.metadata.key()).filter(|key| !wanted.contains(&key.namespace)).collect_vec() {
        cluster.delete(Kind::Event, &key);
    }
}

/// When the object last changed in a way that could change a verdict, as far as it shows.
fn changed_at(object: &Object) -> Option<Time> {
    match object {
        Object::Pod(pod) => pod.node.as_ref().and(pod.started),
        Object::Node(node) => {
            node.spec.taints.iter().filter_map(|taint| taint.time_added).chain(node.metadata.creation_timestamp).max()
        }
        Object::Custom(_) => None,
        other => other.metadata()?.creation_timestamp,
    }
}
