//! Whom a Workload would evict to get its quota.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::applicant::{Applicant, queueing_time};
use super::ledger::{Holding, Ledger};
use super::tree::{NodeIndex, Pair, Tree, Usage};
use crate::model::OrderBy;
use crate::model::custom::cluster_queues::{Preemptible, QueuePreemption, QueuedWorkload};

#[derive(Clone)]
pub struct Victim {
    pub queue: NodeIndex,
    pub workload: Arc<QueuedWorkload>,
    pub usage: Usage,
}

/// In the order in which they are taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// It borrows what the applicant's side of the tree is entitled to.
    Reclaimed,
    OtherBorrower,
    SameQueue,
}

struct Candidate<'a> {
    queue: NodeIndex,
    holding: &'a Holding,
    class: Class,
    /// The nodes that must still be borrowing when its turn comes.
    borrowers: Vec<NodeIndex>,
    /// Whether it may be evicted for an applicant that will borrow itself.
    yields_to_borrower: bool,
}

pub fn is_on(policies: &QueuePreemption) -> bool {
    policies.within_cluster_queue != Preemptible::Never || policies.reclaim_within_cohort != Preemptible::Never
}

/// Empty if no eviction makes the whole `usage` fit. The tree is left as it was.
pub fn victims(ledger: &mut Ledger, applicant: &Applicant, usage: &Usage, short: &[Pair]) -> Vec<Victim> {
    let queue = applicant.queue;
    let policies = ledger.spec(queue).preemption.clone();
    if !is_on(&policies) {
        return Vec::new();
    }
    let neighbours = ledger.neighbours(queue).collect_vec();
    let Ledger { queues, tree, .. } = ledger;
    let mut candidates = Vec::new();
    for other in neighbours.into_iter().chain([queue]) {
        let search = Search { tree, applicant, usage, short, policies: &policies };
        candidates.extend(search.candidates(other, &queues[other].holdings));
    }
    candidates.order_by(|Candidate { holding, class, .. }| {
        let workload = &holding.workload;
        (!holding.is_evicted(), *class, workload.spec.priority, Reverse(holding.since), workload.metadata.uid)
    });

    let has = |class| candidates.iter().any(|candidate| candidate.class == class);
    let may_borrow = policies.borrow_within_cohort.policy != Preemptible::Never;
    let is_under_nominal = short.iter().map(|pair| tree.account(queue, pair)).all(|own| own.used < own.nominal);
    let has_others = has(Class::Reclaimed) || has(Class::OtherBorrower);
    let passes: &[bool] = if !has_others || !(may_borrow || is_under_nominal) {
        &[true]
    } else if may_borrow || has(Class::Reclaimed) {
        &[true, false]
    } else {
        &[false, true]
    };
    let found = passes.iter().find_map(|borrows| pass(tree, queue, usage, short, &candidates, *borrows));
    let victim = |own: &Candidate<'_>| Victim {
        queue: own.queue,
        workload: own.holding.workload.clone(),
        usage: own.holding.usage.clone(),
    };
    found.into_iter().flatten().map(victim).collect()
}

struct Search<'a> {
    tree: &'a Tree,
    applicant: &'a Applicant,
    usage: &'a Usage,
    short: &'a [Pair],
    policies: &'a QueuePreemption,
}

impl Search<'_> {
    fn candidates<'h>(&self, queue: NodeIndex, holdings: &'h [Holding]) -> Vec<Candidate<'h>> {
        let Self { tree, applicant, short, policies, .. } = *self;
        let is_shared = |node: &NodeIndex| tree.path(applicant.queue).contains(node);
        let borrowers = tree.path(queue).take_while(|node| !is_shared(node)).collect_vec();
        if !are_borrowing(tree, &borrowers, short) {
            return Vec::new();
        }
        let (class, policy) = match tree.path(queue).find(is_shared) {
            _ if queue == applicant.queue => (Class::SameQueue, policies.within_cluster_queue),
            Some(ancestor) if self.is_entitled_below(ancestor) => (Class::Reclaimed, policies.reclaim_within_cohort),
            _ => (Class::OtherBorrower, policies.reclaim_within_cohort),
        };
        let while_borrowing = &policies.borrow_within_cohort;
        let candidate = |holding: &'h Holding| {
            let priority = holding.workload.spec.priority;
            let is_low = while_borrowing.policy != Preemptible::Never
                && priority < applicant.workload.spec.priority
                && while_borrowing.max_priority_threshold.is_none_or(|threshold| priority <= threshold);
            let yields_to_borrower = class != Class::OtherBorrower || is_low;
            Candidate { queue, holding, class, borrowers: borrowers.clone(), yields_to_borrower }
        };
        let of_use = holdings.iter().filter(|holding| short.iter().any(|pair| holding.usage.contains_key(pair)));
        of_use.filter(|holding| self.allows(policy, &holding.workload)).map(candidate).collect()
    }

    /// Whether the unused quota of the applicant's queue, or of a cohort below the ancestor, holds all that it asks for.
    fn is_entitled_below(&self, ancestor: NodeIndex) -> bool {
        let Self { tree, applicant, usage, .. } = *self;
        let holds_all = |node| {
            usage.iter().all(|(pair, amount)| tree.holds_along(applicant.queue, pair, *amount).contains(&(node, true)))
        };
        tree.path(applicant.queue).take_while(|node| *node != ancestor).any(holds_all)
    }

    fn allows(&self, policy: Preemptible, holder: &QueuedWorkload) -> bool {
        let (own, theirs) = (self.applicant.workload.spec.priority, holder.spec.priority);
        match policy {
            Preemptible::Never => false,
            Preemptible::Any => true,
            Preemptible::LowerPriority => theirs < own,
            Preemptible::LowerOrNewerEqualPriority => {
                theirs < own || (theirs == own && self.applicant.time < queueing_time(holder))
            }
        }
    }
}

fn are_borrowing(tree: &Tree, nodes: &[NodeIndex], short: &[Pair]) -> bool {
    nodes.iter().all(|node| short.iter().map(|pair| tree.account(*node, pair)).any(|own| own.used > own.quota))
}

/// Takes candidates until the usage fits, and then spares each that turns out not to be needed.
fn pass<'c, 'h>(
    tree: &mut Tree,
    queue: NodeIndex,
    usage: &Usage,
    short: &[Pair],
    candidates: &'c [Candidate<'h>],
    borrows: bool,
) -> Option<Vec<&'c Candidate<'h>>> {
    let fits = |tree: &Tree| {
        let is_own = |(pair, amount): (&Pair, &i64)| {
            let account = tree.account(queue, pair);
            account.used.saturating_add(*amount) <= account.nominal
        };
        tree.fits(queue, usage) && (borrows || usage.iter().all(is_own))
    };
    let mut taken = Vec::new();
    let mut is_enough = false;
    for candidate in candidates.iter().filter(|candidate| candidate.yields_to_borrower || !borrows) {
        if are_borrowing(tree, &candidate.borrowers, short) {
            tree.remove(candidate.queue, &candidate.holding.usage);
            taken.push(candidate);
            is_enough = fits(tree);
        }
        if is_enough {
            break;
        }
    }
    let doubtful = if is_enough { taken.len() - 1 } else { 0 };
    for index in (0..doubtful).rev() {
        let Candidate { queue, holding, .. } = taken[index];
        tree.add(*queue, &holding.usage);
        if fits(tree) {
            taken.remove(index);
        } else {
            tree.remove(*queue, &holding.usage);
        }
    }
    for candidate in &taken {
        tree.add(candidate.queue, &candidate.holding.usage);
    }
    is_enough.then_some(taken)
}
