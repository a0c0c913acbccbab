//! Placing a gang's pods on trial, and finding who has the room that it lacks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::cause::NoRoom;
use super::load::{Held, Holder};
use crate::cluster::Cluster;
use crate::engine::{BatchPlacer, Profiles, Reason, SchedulingCycle};
use crate::model::{ControllerType, Key, Kind, OrderedBy, Phase, Pod, Resource, Text, WorkloadId};

/// Scoring more nodes costs much, and changes nothing about how many pods fit.
const MAX_RANKED: usize = 100;

pub struct Trial<'a> {
    profiles: &'a Profiles,
    /// With the pods that have got a node so far.
    pub cluster: Cluster,
    pub placed: Vec<(Arc<Pod>, Text)>,
}

impl<'a> Trial<'a> {
    pub fn new(cluster: &Cluster, profiles: &'a Profiles) -> Self {
        Self { profiles, cluster: cluster.clone(), placed: Vec::new() }
    }

    /// Returns how many of these like pods get a node.
    pub fn place(&mut self, alike: &[Arc<Pod>]) -> usize {
        let Some(first) = alike.first() else { return 0 };
        let mut placer = BatchPlacer::new(SchedulingCycle::new(&self.cluster, self.profiles, first));
        let mut nodes = Vec::new();
        while nodes.len() < alike.len() {
            let feasible = placer.scan(0).filter(|index| placer.fits(*index)).take(MAX_RANKED).sorted().collect_vec();
            if feasible.is_empty() {
                break;
            }
            for index in placer.cycle().rank(&feasible).iter().map(|score| score.node) {
                if nodes.len() < alike.len() && placer.fits(index) {
                    placer.take(index);
                    nodes.push(self.cluster.nodes()[index].name().clone());
                }
            }
        }
        drop(placer);
        for (pod, node) in alike.iter().zip(&nodes) {
            self.cluster.put_pod(Pod { node: Some(node.clone()), phase: Phase::Running, ..pod.unplaced() });
            self.placed.push((pod.clone(), node.clone()));
        }
        nodes.len()
    }

    pub fn no_room(&self, pod: &Arc<Pod>) -> NoRoom {
        let evaluation = SchedulingCycle::new(&self.cluster, self.profiles, pod).evaluate();
        let mut counts = BTreeMap::<(Resource, i64), usize>::new();
        let mut crowded = Vec::new();
        for (node, rejections) in self.cluster.nodes().iter().zip(evaluation.by_node()) {
            let lacking = rejections.iter().map(|rejection| match &rejection.reason {
                Reason::Short { resource, request, allocatable, .. } if *allocatable > 0 => {
                    Some((resource.clone(), *request))
                }
                _ => None,
            });
            if let Some(lacking) = lacking.collect::<Option<Vec<_>>>() {
                for own in lacking {
                    *counts.entry(own).or_default() += 1;
                }
                crowded.push(node);
            }
        }
        let often = counts.into_iter().ordered_by(|((resource, _), count)| (Reverse(*count), !resource.is_extended()));
        let lacking = often.map(|(own, _)| own).collect_vec();
        let size = |index: &usize| lacking.first().map(|(resource, _)| crowded[*index].allocatable.get(resource));
        let example = (0..crowded.len()).rev().max_by_key(size).map(|index| crowded[index].name().clone());
        NoRoom { pod: pod.clone(), lacking, example }
    }
}

/// Runs of pods that ask for the same.
pub fn runs_of(pods: &[Arc<Pod>]) -> impl Iterator<Item = &[Arc<Pod>]> {
    pods.chunk_by(|a, b| Arc::ptr_eq(&a.spec, &b.spec) || a.spec == b.spec)
}

/// The workloads whose placed pods request this resource, but for the pods that `is_known`.
pub fn node_holders(cluster: &Cluster, resource: &Resource, is_known: impl Fn(&Key) -> bool) -> Vec<Arc<Holder>> {
    let mut all = BTreeMap::<WorkloadId, Holder>::new();
    for info in cluster.nodes().iter().flat_map(|node| node.pod_infos()) {
        let (pod, amount) = (&info.pod, info.resources.requests.get(resource));
        if amount == 0 || pod.is_tied_to_node() || is_known(&pod.key) {
            continue;
        }
        let holder = all.entry(cluster.workload_of(pod)).or_insert_with_key(|job| Holder {
            job: job.clone(),
            object: None,
            queue: None,
            held: vec![Held { flavor: None, resource: resource.clone(), amount: 0 }],
            since: None,
            priority: pod.priority(),
            borrows: false,
            idleness: None,
        });
        holder.held[0].amount = holder.held[0].amount.saturating_add(amount);
        holder.since = holder.since.into_iter().chain(pod.placed.or(pod.started)).min();
    }
    all.into_values().map(Arc::new).collect()
}

/// Ends the Jobs that run beside the gangs, but for the pods that are `kept`.
pub fn end_jobs(cluster: &mut Cluster, kept: impl Fn(&Key) -> bool) {
    let placed = cluster.nodes().iter().flat_map(|node| node.pod_infos()).map(|info| &info.pod);
    let ending = placed.filter(|pod| pod.is_managed_by(ControllerType::Job) && !kept(&pod.key));
    for key in ending.map(|pod| pod.key.clone()).collect_vec() {
        cluster.delete(Kind::Pod, &key);
    }
}
