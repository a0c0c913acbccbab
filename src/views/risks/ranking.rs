//! How much each risk matters, and which risks are alike.

use std::cmp::Reverse;
use std::mem::{Discriminant, discriminant};

use foldhash::HashMap;
use itertools::Itertools;

use super::risk::{Risk, Stranded, Threat, Why};
use crate::addons::pool_of;
use crate::cluster::Cluster;
use crate::model::{OrderBy, Text, WorkloadId};

/// Fewer workloads or zones than this are better named one by one.
const FEWEST_FOLDED: usize = 3;

/// The worst that would come of it, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harm {
    /// A service is left without a pod.
    Outage,
    /// A rollout or a drain doesn't end.
    Hangs,
    /// A service is left with too few pods, or a bare pod is lost.
    Degrades,
    /// Only batch work suffers.
    Batch,
}

impl Harm {
    pub fn of(threat: &Threat, cluster: &Cluster) -> Self {
        let is_alone = |id: &WorkloadId| cluster.pods_of(id).filter(|pod| pod.ready).nth(1).is_none();
        let (stranded, lost) = threat.casualties();
        match threat {
            _ if threat.workload().is_some_and(|id| id.kind.is_batch()) => Self::Batch,
            Threat::Restart { workload, .. } if is_alone(workload) => Self::Outage,
            Threat::Restart { .. } | Threat::Autoscaler { .. } => Self::Degrades,
            Threat::Rollout { .. } => Self::Hangs,
            _ if stranded.iter().any(Stranded::is_outage) => Self::Outage,
            Threat::Drain { blocked, .. } if !blocked.is_empty() => Self::Hangs,
            _ if lost.is_empty() && stranded.iter().all(|own| own.workload.kind.is_batch()) => Self::Batch,
            _ => Self::Degrades,
        }
    }
}

/// Risks that make one row.
pub struct Alike {
    pub harm: Harm,
    /// That of the nodes, for drains.
    pub pool: Option<Text>,
    /// Positions among the risks, the worst first. Never empty.
    pub members: Vec<usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    harm: Harm,
    threat: Discriminant<Threat>,
    pool: Option<Text>,
    /// The services that go down, and those whose pods can't be evicted.
    victims: Vec<WorkloadId>,
    code: Option<&'a str>,
}

impl<'a> Likeness<'a> {
    fn of(threat: &'a Threat, cluster: &Cluster) -> Self {
        let down = threat.casualties().0.iter().filter(|own| own.is_outage()).map(|own| own.workload.clone());
        let mut likeness = Self {
            harm: Harm::of(threat, cluster),
            threat: discriminant(threat),
            pool: None,
            victims: down.collect(),
            code: None,
        };
        match threat {
            Threat::Drain { node, blocked, .. } => {
                likeness.pool = cluster.node(node).and_then(|info| pool_of(&info.node));
                likeness.victims.extend(blocked.iter().map(|(pod, _)| cluster.workload_of(pod)).sorted().dedup());
            }
            Threat::Restart { why: Why::Stuck(diagnosis), .. } | Threat::Rollout { why: Why::Stuck(diagnosis), .. }
                if likeness.harm != Harm::Outage =>
            {
                likeness.code = Some(diagnosis.code());
            }
            _ => likeness.victims.extend(threat.workload().cloned()),
        }
        likeness
    }
}

/// Each stands where the first of its members stood.
pub fn alike(risks: &[Risk], cluster: &Cluster) -> Vec<Alike> {
    let mut all = Vec::<Alike>::new();
    let mut positions = HashMap::default();
    for (index, risk) in risks.iter().enumerate() {
        let likeness = Likeness::of(&risk.threat, cluster);
        let (harm, pool) = (likeness.harm, likeness.pool.clone());
        let position = *positions.entry(likeness).or_insert(all.len());
        match all.get_mut(position) {
            Some(alike) => alike.members.push(index),
            None => all.push(Alike { harm, pool, members: vec![index] }),
        }
    }
    let stranded_pods = |index: &usize| risks[*index].threat.casualties().0.iter().map(|own| own.pods).sum::<usize>();
    let finish = |mut alike: Alike| {
        let is_of_drains = matches!(risks[alike.members[0]].threat, Threat::Drain { .. });
        if is_of_drains || alike.members.len() >= FEWEST_FOLDED {
            alike.members.order_by(|index| Reverse(stranded_pods(index)));
            return vec![alike];
        }
        alike.members.iter().map(|index| Alike { harm: alike.harm, pool: None, members: vec![*index] }).collect()
    };
    all.into_iter().flat_map(finish).collect()
}
