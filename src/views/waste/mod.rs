//! What workloads ask for and don't use, and the nodes that this costs.

mod packing;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::capacity::MEASURED;
use super::overview::Running;
use crate::cluster::Cluster;
use crate::engine::{Profiles, can_judge};
use crate::fixes::sizing::Sizing;
use crate::model::{OrderBy, Resources, Text, WorkloadId};
use crate::simulation::{CancelToken, Cancelled};

/// Of the pods whose usage is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub pods: usize,
    pub requested: Resources,
    pub used: Resources,
    /// What they would ask for with the suggested requests.
    pub suggested: Resources,
}

impl Totals {
    pub fn idle(&self) -> Resources {
        MEASURED
            .into_iter()
            .map(|own| (own.clone(), self.requested.get(&own).saturating_sub(self.used.get(&own)).max(0)))
            .collect()
    }

    fn add(&mut self, other: &Self) {
        self.pods += other.pods;
        self.requested.add(&other.requested);
        self.used.add(&other.used);
        self.suggested.add(&other.suggested);
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: WorkloadId,
    pub totals: Totals,
    pub sizing: Option<Sizing>,
    /// Whether an HPA scales it, which may go by the share of its requests that is used.
    pub has_hpa: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Waste {
    /// The idlest first.
    pub workloads: Vec<Row>,
    pub namespaces: Vec<(Text, Totals)>,
    pub whole: Totals,
    /// Running pods without a figure for their usage.
    pub unmeasured: usize,
    /// `None` where not all nodes and pods are in sight.
    pub saving: Option<Saving>,
}

#[derive(Clone, Debug)]
pub struct Saving {
    /// The nodes that are left empty when pods are packed again with the suggested requests.
    pub nodes: Vec<Text>,
    /// How many are with today's requests.
    pub as_is: usize,
}

impl Waste {
    pub fn of<'a>(
        cluster: &Cluster,
        profiles: &Profiles,
        workloads: impl Iterator<Item = Running<'a>>,
        token: &CancelToken,
    ) -> Result<Self, Cancelled> {
        let mut waste = Self::default();
        let mut namespaces = BTreeMap::<Text, Totals>::new();
        for Running { id, pods, .. } in workloads {
            let (sizing, mut totals) = (Sizing::of(cluster, &id), Totals::default());
            for pod in pods.iter().filter(|pod| pod.node.is_some()) {
                let Some(metrics) = cluster.objects().pod_metrics.get(&pod.key) else {
                    waste.unmeasured += 1;
                    continue;
                };
                let requests = &cluster.pod_info(pod).resources.requests;
                let less = |sizing: Option<&Sizing>| -> Resources {
                    let saving = |resource| sizing.map_or(0, |own| own.saving(resource));
                    MEASURED.iter().map(|own| (own.clone(), (requests.get(own) - saving(own)).max(0))).collect()
                };
                totals.add(&Totals {
                    pods: 1,
                    requested: less(None),
                    used: metrics.usage(),
                    suggested: less(sizing.as_ref()),
                });
            }
            if totals.pods > 0 {
                waste.whole.add(&totals);
                namespaces.entry(id.key.namespace.clone()).or_default().add(&totals);
                waste.workloads.push(Row { has_hpa: cluster.hpa_of(&id).is_some(), id, totals, sizing });
            }
        }
        let whole = waste.whole.requested.clone();
        waste.workloads.order_by(|row| Reverse(weight(&row.totals, &whole)));
        waste.namespaces = namespaces.into_iter().collect();
        waste.namespaces.order_by(|(_, totals)| Reverse(weight(totals, &whole)));
        if can_judge(cluster) && !cluster.coverage.lacks_pods() && !waste.workloads.is_empty() {
            let sizings = waste.workloads.iter().filter_map(|row| Some((&row.id, row.sizing.as_ref()?))).collect_vec();
            let (nodes, as_is) = rayon::join(
                || packing::spare_nodes(packing::resized(cluster, &sizings), profiles, token),
                || packing::spare_nodes(cluster.clone(), profiles, token),
            );
            waste.saving = Some(Saving { nodes: nodes?, as_is: as_is?.len() });
        }
        Ok(waste)
    }
}

/// Its idle cpu and memory together, each as a share of all that is requested.
fn weight(totals: &Totals, whole: &Resources) -> i128 {
    let idle = totals.idle();
    MEASURED.iter().map(|own| (i128::from(idle.get(own)) << 32) / i128::from(whole.get(own).max(1))).sum()
}
