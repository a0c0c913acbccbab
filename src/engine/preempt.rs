//! `DefaultPreemption`: which pods the scheduler would evict to make room, and where.

use std::cmp::Reverse;
use std::sync::Arc;

use super::context::Context;
use super::cycle::{EarlyEnd, SchedulingCycle};
use super::descriptor::FilterScope;
use super::evaluation::{Evaluation, Outcome};
use super::message::{self, Histogram};
use super::plugins::Plugin;
use super::rejection::Rejection;
use super::view::Removed;
use crate::cluster::NodeInfo;
use crate::model::{Feature, LabelSelector, Pdb, Pod, PreemptionPolicy, Text, Time};

/// The scheduler weighs at least this many nodes against each other. Where more would do, it takes a random sample.
pub const SURELY_WEIGHED: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Preemption {
    /// The profile has no such plugin, or the attempt never reaches it.
    Off,
    PolicyNever,
    /// The pod's earlier victims on this node are still terminating.
    AwaitingVictims(Text),
    /// With the scheduler's count of the reasons, and how many nodes hold a pod of lower priority at all.
    Futile {
        message: String,
        nodes_with_lower_priority: usize,
    },
    Possible {
        /// Those that were weighed, the best first. Never empty.
        candidates: Vec<PreemptionCandidate>,
        /// On how many nodes it would make room.
        nodes: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct PreemptionCandidate {
    pub node: Text,
    pub victims: Vec<Arc<Pod>>,
    /// Victims whose eviction breaks a disruption budget. That only steers the choice; it stops nothing.
    pub violations: usize,
}

impl Preemption {
    /// What follows `preemption: ` in the scheduler's message.
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Off | Self::Possible { .. } => None,
            Self::PolicyNever => Some("not eligible due to preemptionPolicy=Never."),
            Self::AwaitingVictims(_) => Some("not eligible due to a terminating pod on the nominated node."),
            Self::Futile { message, .. } => Some(message),
        }
    }

    pub fn candidates(&self) -> &[PreemptionCandidate] {
        if let Self::Possible { candidates, .. } = self { candidates } else { &[] }
    }
}

/// A pod without a start time counts as starting now.
fn start(pod: &Pod) -> Time {
    pod.started.unwrap_or(Time::MAX_UTC)
}

fn importance(pod: &Pod) -> (Reverse<i32>, Time) {
    (Reverse(pod.priority()), start(pod))
}

impl PreemptionCandidate {
    /// Lower is better. Each part only breaks the ties of the one before.
    fn cost(&self) -> impl Ord + use<> {
        let victims = || self.victims.iter();
        let first_priority = victims().next().map(|pod| pod.priority());
        let shifted_priorities: i64 = victims().map(|pod| i64::from(pod.priority()) - i64::from(i32::MIN)).sum();
        let longest_running = victims().map(|pod| importance(pod)).min().map(|(_, started)| started);
        (self.violations, first_priority, shifted_priorities, self.victims.len(), Reverse(longest_running))
    }
}

impl SchedulingCycle<'_> {
    /// Weighs `enough` nodes, those with the lowest priorities first, and more until one breaks no budget.
    pub fn preempt(&self, evaluation: &Evaluation, enough: usize) -> Preemption {
        let Context { cluster, pod, features, .. } = self.context;
        let reached = matches!(evaluation.outcome, Outcome::Unschedulable(_)) && !cluster.nodes().is_empty();
        if !reached || !self.profile.post_filters.contains(&Plugin::DefaultPreemption) {
            return Preemption::Off;
        }
        if pod.spec.preemption_policy == Some(PreemptionPolicy::Never) {
            return Preemption::PolicyNever;
        }
        if let Some(index) = pod.status().nominated_node.as_ref().and_then(|name| cluster.node_index(name)) {
            let node = &cluster.nodes()[index];
            let leaving =
                |other: &Pod| other.priority() < pod.priority() && other.is_terminating() && other.status().preempted;
            if self.is_worth_trying(index, evaluation.rejections(index))
                && node.pod_infos().iter().any(|other| leaving(&other.pod))
            {
                return Preemption::AwaitingVictims(node.name().clone());
            }
        }

        let classes = evaluation.classes().iter();
        let is_worth_trying: Vec<_> =
            classes.map(|class| self.is_worth_trying(class.first, &class.rejections)).collect();
        let mut serving = Vec::new();
        let mut histogram = Histogram::default();
        let mut nodes_with_lower_priority = 0;
        let mut hopeless = 0;
        let mut without_victims = 0;
        for (index, (summary, class)) in cluster.summaries().iter().zip(evaluation.class_of()).enumerate() {
            let has_lower = summary.lowest_priority < pod.priority();
            nodes_with_lower_priority += usize::from(has_lower);
            if !is_worth_trying[*class] {
                hopeless += 1;
            } else if !has_lower {
                without_victims += 1;
            } else {
                let node = &cluster.nodes()[index];
                match &self.first_failure(node, &self.outranked(node))[..] {
                    [] => serving.push((summary.lowest_priority, index)),
                    remaining => histogram.add_recorded(remaining, features, 1),
                }
            }
        }
        histogram.add("Preemption is not helpful for scheduling", hopeless);
        histogram.add("No preemption victims found for incoming pod", without_victims);
        if serving.is_empty() {
            return Preemption::Futile {
                message: histogram.sentence(cluster.nodes().len()),
                nodes_with_lower_priority,
            };
        }
        serving.sort_unstable();
        let mut candidates = Vec::new();
        let mut spares_budgets = false;
        for candidate in serving.iter().filter_map(|(_, index)| self.victims_on(&cluster.nodes()[*index])) {
            spares_budgets |= candidate.violations == 0;
            candidates.push(candidate);
            if spares_budgets && candidates.len() >= enough {
                break;
            }
        }
        candidates.sort_by_cached_key(|candidate| (candidate.cost(), candidate.node.clone()));
        candidates.truncate(enough);
        Preemption::Possible { candidates, nodes: serving.len() }
    }

    /// The best node to preempt on, for a pod that fits none. Of these nodes it looks at the first `sample` that hold a
    /// lower priority, weighs the `max` with the lowest, and goes on only if that finds nothing.
    pub fn preempt_among(
        &self,
        nodes: impl Iterator<Item = usize>,
        sample: usize,
        max: usize,
    ) -> Option<PreemptionCandidate> {
        let Context { cluster, pod, .. } = self.context;
        let preempts = self.profile.post_filters.contains(&Plugin::DefaultPreemption)
            && pod.spec.preemption_policy != Some(PreemptionPolicy::Never);
        let is_closed = |node_class| {
            self.class_result(node_class).rejections.iter().any(|found| found.plugin.has_scope(FilterScope::Node))
        };
        let (summaries, priority) = (cluster.summaries(), pod.priority());
        let mut outranked = nodes
            .take_while(|_| preempts)
            .filter(|index| summaries[*index].lowest_priority < priority && !is_closed(summaries[*index].node_class));
        let mut sampled: Vec<_> = outranked.by_ref().take(sample).collect();
        sampled.sort_by_key(|index| summaries[*index].lowest_priority);
        let hopeful = sampled.into_iter().chain(outranked).filter(|index| {
            self.is_worth_trying(*index, &self.first_failure(&cluster.nodes()[*index], &Removed::NONE))
        });
        let candidates = hopeful
            .filter_map(|index| self.victims_on(&cluster.nodes()[index]))
            .filter(|found| !found.victims.is_empty());
        candidates.take(max).min_by_key(|found| (found.cost(), found.node.clone()))
    }

    fn is_worth_trying(&self, index: usize, rejections: &[Rejection]) -> bool {
        let features = self.context.features;
        match &self.early_end {
            Some(EarlyEnd::Rejected { resolvable, .. }) => *resolvable,
            Some(EarlyEnd::Aborted(_)) => false,
            None if self.passes_over(index) => features.has(Feature::NarrowedNodesAreTried),
            None => message::recorded(&self.recorded(index, rejections)).all(|reason| reason.is_resolvable(features)),
        }
    }

    fn outranked<'n>(&self, node: &'n NodeInfo) -> Removed<'n> {
        let priority = self.context.pod.priority();
        node.pod_infos().iter().filter(|other| other.priority < priority).collect()
    }

    /// Takes every pod of lower priority away, then puts back as many as fit, the most valuable first.
    fn victims_on(&self, node: &NodeInfo) -> Option<PreemptionCandidate> {
        let mut removed = self.outranked(node);
        let nominated = &self.nominated_to(node);
        if !self.admits_among(node, nominated, &removed) {
            return None;
        }
        let mut outranked = removed.pods().to_vec();
        outranked.sort_by_cached_key(|other| (Reverse(other.priority), start(&other.pod)));
        let mut allowances = Allowances::default();
        let mut order: Vec<_> =
            outranked.into_iter().map(|other| (other, allowances.overdrawn_by(&self.context, &other.pod))).collect();
        order.sort_by_key(|(_, violates)| !violates);

        let mut candidate = PreemptionCandidate { node: node.name().clone(), victims: Vec::new(), violations: 0 };
        for (other, violates) in order {
            removed.put_back(other);
            if !self.admits_among(node, nominated, &removed) {
                removed.push(other);
                candidate.victims.push(other.pod.clone());
                candidate.violations += usize::from(violates);
            }
        }
        if self.context.features.has(Feature::VictimsResorted) {
            candidate.victims.sort_by_key(|victim| importance(victim));
        }
        Some(candidate)
    }
}

/// What is left of each disruption budget as the pods of one node are counted against it.
#[derive(Default)]
struct Allowances<'a>(Vec<(&'a Arc<Pdb>, i64)>);

impl<'a> Allowances<'a> {
    fn overdrawn_by(&mut self, context: &Context<'a>, pod: &'a Pod) -> bool {
        let counts = |budget: &&Arc<Pdb>| {
            !pod.labels.is_empty()
                && !budget.spec.selector.as_ref().is_some_and(LabelSelector::is_empty)
                && !budget.status.disrupted_pods.has(pod.name())
        };
        let mut overdrawn = false;
        for budget in context.cluster.budgets_of(pod).filter(counts) {
            let index = self.0.iter().position(|(known, _)| Arc::ptr_eq(known, budget)).unwrap_or_else(|| {
                self.0.push((budget, budget.status.disruptions_allowed.into()));
                self.0.len() - 1
            });
            self.0[index].1 -= 1;
            overdrawn |= self.0[index].1 < 0;
        }
        overdrawn
    }
}
