//! The pod is a rollout's surge, and pods of the old revision are in its way.

use foldhash::HashSet;
use itertools::Itertools;

use super::rule::{Finding, RemarkRule};
use crate::addons::is_accelerator;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rejected::RejectedNode;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::engine::{Context, Reason};
use crate::fixes::remedies::ChangeStrategy;
use crate::fixes::{Candidate, Case, Impact};
use crate::model::{Pod, REVISION_ANNOTATION, Resources, Text, Time, WorkloadId, WorkloadKind};
use crate::simulation::RolloutSetting;
use crate::words::count;

entries! {
    BLOCKED = "rollout-blocked",
        "The pod is a rollout's surge, and the old revision is in its way",
        "Let an old pod go first, with maxUnavailable above 0 or the Recreate strategy";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockedRollout {
    workload: WorkloadId,
    old_pods: usize,
    /// The stage at which the old pods are in the way.
    through: Stage,
    /// Whether the obstacle is a host port.
    is_port: bool,
    /// If no old pod may leave before a new one is ready: `maxUnavailable` as written, and the replica count.
    frozen_by: Option<(Text, usize)>,
    /// Whether its strategy lets old pods go first, so that they may not be in the way for long.
    may_yield: bool,
}

impl Rule for BlockedRollout {
    fn entry(&self) -> &'static Entry {
        &BLOCKED
    }
}

impl RemarkRule for BlockedRollout {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Scene { context, stage, ref last, ref cuts, ref groups, .. } = *finding.scene;
        let Context { cluster, pod, .. } = *context;
        let workload = Some(cluster.workload_of(pod)).filter(|workload| workload.kind == WorkloadKind::Deployment)?;
        let is_old =
            |other: &Pod| other.owner != pod.owner && other.occupied_node().is_some() && !other.is_terminating();
        let old = cluster.pods_of(&workload).filter(|other| is_old(other)).collect_vec();
        let first_old = old.first()?;
        let revision = |pod: &Pod| {
            let set = cluster.objects().replica_sets.get(&pod.key.sibling(&pod.owner.as_ref()?.name))?;
            set.metadata.annotation(REVISION_ANNOTATION)?.parse::<u64>().ok()
        };
        if revision(pod).zip(revision(first_old)).is_some_and(|(own, other)| own < other) {
            return None;
        }

        let in_the_way = |reason: &&Reason| match reason {
            Reason::Skew { counts, .. } => {
                counts.constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(&first_old.labels))
            }
            _ => reason.blocking_pod().is_some_and(|other| is_old(other) && cluster.workload_of(other) == workload),
        };
        let at_obstacle = last.iter().flat_map(|judged| judged.at(stage));
        let mut reasons = at_obstacle.chain(cuts.iter().flat_map(|cut| &cut.groups).map(|group| &group.reason));
        let through = reasons.find(in_the_way).map(Stage::of).or_else(|| {
            let hosts: HashSet<_> = old.iter().filter_map(|old| old.node.as_ref()).collect();
            let held = cluster.pod_info(first_old).resources;
            let mut hosting = last.iter().filter(|judged| hosts.contains(judged.node.name()));
            hosting.any(|judged| would_fit_given(judged, &held.requests)).then_some(Stage::Room)
        })?;

        let deployment = cluster.workload(&workload);
        let frozen_by = deployment.filter(|deployment| deployment.rollout_bounds().1 == 0).map(|deployment| {
            let written = deployment.spec.strategy.rolling_update.max_unavailable.non_empty().cloned();
            (written.unwrap_or(Text::constant("25%")), deployment.wanted(&WorkloadKind::Deployment))
        });
        let may_yield = deployment.is_some() && frozen_by.is_none();
        let is_port = groups.iter().any(|group| matches!(group.reason, Reason::PortTaken { .. }));
        Some(Self { old_pods: old.len(), workload: workload.clone(), through, is_port, frozen_by, may_yield })
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        let role = match self.through {
            Stage::Spread => "The spread counts",
            Stage::Room => "The room it needs is held by",
            _ => "In its way is",
        };
        let pods = count(self.old_pods, "pod");
        let frozen = self.frozen_by.as_ref().map(|(bound, replicas)| {
            let is_rounded = bound.ends_with('%') && *bound != "0%";
            let zero =
                if is_rounded { format!("of {bound} rounds down to 0 of {replicas}") } else { "is 0".to_owned() };
            format!(", whose maxUnavailable {zero}, so no old pod leaves before a new one is ready")
        });
        format!("{role} the old revision ({pods}) of {}{}.", self.workload.local_name(), frozen.unwrap_or_default())
    }

    fn headline(&self) -> Option<String> {
        let what = match self.through {
            Stage::AntiAffinity => "its own anti-affinity",
            Stage::Spread => "its spread over old pods",
            Stage::Room => "the room its old pods hold",
            _ if self.is_port => "its own host port",
            Stage::Pod => "its own PVC",
            _ => "its own old pods",
        };
        (!self.may_yield).then(|| format!("rollout blocked by {what}"))
    }

    fn propose(case: &Case<'_>) -> Vec<Candidate> {
        if !case.is_rolling() || case.workload.kind != WorkloadKind::Deployment {
            return Vec::new();
        }
        let target = case.workload;
        let strategy = |impact, settings| Candidate::new(impact, ChangeStrategy { target: target.clone(), settings });
        let (_, allowed) = case.controller().map_or((1, 0), |deployment| deployment.rollout_bounds());
        let wanted = case.controller().map(|deployment| deployment.wanted(&target.kind));
        // Replicas that are already missing use up the allowance before an old pod may go.
        let ready = case.cluster.pods_of(target).filter(|pod| pod.ready && !pod.is_terminating()).count();
        let unavailable = allowed.max(wanted.unwrap_or(0).saturating_sub(ready));
        let one_more = RolloutSetting::MaxUnavailable((unavailable + 1).to_string().into());
        let is_single = wanted.is_some_and(|wanted| wanted <= unavailable + 1);
        // Nobody keeps a spare device just for rollouts.
        let has_device = case
            .pod
            .spec
            .all_containers()
            .flat_map(|own| own.resources.requests.keys())
            .any(|name| is_accelerator(name));
        let impact = match (is_single, has_device) {
            (false, _) => Impact::Routine,
            (true, true) => Impact::Brief,
            (true, false) => Impact::Concession,
        };
        vec![
            strategy(impact, vec![one_more.clone()]),
            strategy(impact.max(Impact::Brief), vec![one_more, RolloutSetting::MaxSurge("0".into())]),
            strategy(Impact::Disruptive, vec![RolloutSetting::Recreate]),
        ]
    }
}

fn would_fit_given(judged: &RejectedNode<'_>, released: &Resources) -> bool {
    judged.reasons().all(|reason| match reason {
        Reason::Short { resource, request, free, .. } => free.saturating_add(released.get(resource)) >= *request,
        _ => false,
    })
}
