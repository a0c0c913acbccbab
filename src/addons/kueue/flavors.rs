//! Choosing a flavor for each group of resources that a Workload draws on.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::applicant::{Applicant, last_word};
use super::ledger::Ledger;
use super::preemption::{self, Victim};
use super::tree::{NodeIndex, Pair, Usage};
use crate::addons::queueing::{Bound, Cause, Shortfall};
use crate::cluster::Cluster;
use crate::model::custom::cluster_queues::{
    FlavorFungibility, FlavorPreference, FlavorSearch, FlavorSpec, Preemptible, ResourceGroup,
};
use crate::model::{NodeTerm, PodSpec, Resource, Text, Time};

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    NoFit,
    /// It is entitled to the quota, and may evict nobody who holds it.
    NoCandidates,
    Preempt,
    Fit,
}

#[derive(Clone)]
pub struct Assignment {
    pub mode: Mode,
    /// How far up the tree it borrows.
    pub level: usize,
    /// For each pod set, its count and what it takes.
    pub pod_sets: Vec<(usize, Usage)>,
    pub usage: Usage,
    pub causes: Vec<Cause>,
    pub victims: Vec<Victim>,
    short: Vec<Pair>,
}

#[derive(Clone, Copy)]
struct Grade {
    mode: Mode,
    level: usize,
}

/// One flavor for one group of resources.
struct Offer {
    grade: Grade,
    usage: Usage,
    short: Vec<Pair>,
}

/// All that decides whom a Workload could evict for one amount.
#[derive(PartialEq, Eq, Hash)]
struct Claim(NodeIndex, Pair, i64, i32, Option<Time>);

pub struct Assigner<'a> {
    cluster: &'a Cluster,
    ledger: Ledger,
    /// The borrow level after the evictions, where any would do.
    known_claims: HashMap<Claim, Option<usize>>,
}

impl Grade {
    /// Higher is better.
    fn rank(self, fungibility: &FlavorFungibility) -> impl Ord + use<> {
        let first =
            (fungibility.preference == FlavorPreference::PreemptionOverBorrowing).then_some(Reverse(self.level));
        (self.mode.min(Mode::Preempt), first, self.mode, Reverse(self.level))
    }

    fn ends_search(self, fungibility: &FlavorFungibility) -> bool {
        let minds_preempting = fungibility.when_can_preempt != Some(FlavorSearch::MayStopSearch);
        let minds_borrowing = fungibility.when_can_borrow == Some(FlavorSearch::TryNextFlavor);
        let is_good = self.mode == Mode::Fit || (self.mode == Mode::Preempt && !minds_preempting);
        is_good && (self.level == 0 || !minds_borrowing)
    }
}

impl Assignment {
    pub fn is_feasible(&self) -> bool {
        self.mode >= Mode::Preempt
    }

    pub fn flavors(&self) -> impl Iterator<Item = &Text> {
        self.usage.keys().map(|pair| &pair.flavor).dedup()
    }

    fn take(&mut self, offer: Offer, of_pod_set: &mut Usage) {
        self.mode = self.mode.min(offer.grade.mode);
        self.level = self.level.max(offer.grade.level);
        self.short.extend(offer.short);
        for (pair, amount) in offer.usage {
            let sum = self.usage.entry(pair.clone()).or_default();
            *sum = sum.saturating_add(amount);
            of_pod_set.insert(pair, amount);
        }
    }
}

impl<'a> Assigner<'a> {
    pub fn new(cluster: &'a Cluster, ledger: Ledger) -> Self {
        Self { cluster, ledger, known_claims: HashMap::default() }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn ledger_mut(&mut self) -> &mut Ledger {
        self.known_claims.clear();
        &mut self.ledger
    }

    /// For all of its pods, or else for as many as fit, if it can do with fewer.
    pub fn assign(&mut self, applicant: &Applicant) -> Assignment {
        let mut counts = applicant.demands.iter().map(|demand| demand.count).collect_vec();
        let mut best = self.assign_counts(applicant, &counts);
        let mut pod_sets = applicant.workload.spec.pod_sets.iter().enumerate();
        let flexible = pod_sets.find_map(|(index, own)| Some((index, own.min_count?))).filter(|_| !best.is_feasible());
        let Some((index, mut fewest)) = flexible else { return best };
        let mut too_many = counts[index];
        while fewest < too_many {
            counts[index] = usize::midpoint(fewest, too_many);
            let smaller = self.assign_counts(applicant, &counts);
            if smaller.is_feasible() {
                (best, fewest) = (smaller, counts[index] + 1);
            } else {
                too_many = counts[index];
            }
        }
        best
    }

    fn assign_counts(&mut self, applicant: &Applicant, counts: &[usize]) -> Assignment {
        let mut all = Assignment {
            mode: Mode::Fit,
            level: 0,
            pod_sets: Vec::new(),
            usage: Usage::new(),
            causes: Vec::new(),
            victims: Vec::new(),
            short: Vec::new(),
        };
        for (index, count) in counts.iter().enumerate() {
            if all.mode > Mode::NoFit {
                self.assign_pod_set(applicant, index, *count, &mut all);
            }
        }
        if matches!(all.mode, Mode::NoCandidates | Mode::Preempt) {
            all.victims = preemption::victims(&mut self.ledger, applicant, &all.usage, &all.short);
            all.mode = if all.victims.is_empty() { Mode::NoCandidates } else { Mode::Preempt };
        }
        if let Some(flavor) = self.refusing_topology(applicant, &all) {
            (all.mode, all.causes) = (Mode::NoFit, vec![Cause::Topology { flavor }]);
        }
        all
    }

    /// Placement by topology is not modelled, so the Workload's own word on that stands.
    fn refusing_topology(&self, applicant: &Applicant, assignment: &Assignment) -> Option<Text> {
        let is_refused = last_word(&applicant.workload).is_some_and(|message| message.contains("topology \""));
        let has_topology = |name: &&Text| self.flavor(name).is_some_and(|flavor| !flavor.topology_name.is_empty());
        assignment.flavors().find(has_topology).filter(|_| is_refused && assignment.is_feasible()).cloned()
    }

    fn flavor(&self, name: &Text) -> Option<&'a FlavorSpec> {
        self.cluster.objects().flavors.named(name).map(|flavor| &*flavor.spec)
    }

    fn assign_pod_set(&mut self, applicant: &Applicant, index: usize, count: usize, all: &mut Assignment) {
        let queue = self.ledger.queues[applicant.queue].object.clone();
        let amounts = applicant.demands[index].of_pods(count).collect_vec();
        let spec = &applicant.workload.spec.pod_sets[index].template.spec;
        let covers =
            |group: &ResourceGroup, own: &Resource| group.covered_resources.iter().any(|name| name == own.name());
        let mut usage = Usage::new();
        let mut causes = Vec::new();
        for (resource, _) in &amounts {
            if usage.keys().any(|pair| pair.resource == **resource) {
                continue;
            }
            let (offer, reasons) = match queue.spec.resource_groups.iter().find(|group| covers(group, resource)) {
                Some(group) => {
                    let own = amounts.iter().filter(|(other, _)| covers(group, other)).copied().collect_vec();
                    self.choose(applicant, spec, group, &own, &all.usage)
                }
                None => (None, vec![Cause::Uncovered((*resource).clone())]),
            };
            let Some(offer) = offer else {
                // The reasons of the pod set's other groups are lost, as they are in Kueue's own message.
                (all.mode, causes) = (Mode::NoFit, reasons);
                break;
            };
            causes.extend(reasons.into_iter().filter(|_| offer.grade.mode != Mode::Fit));
            all.take(offer, &mut usage);
        }
        all.causes.extend(causes);
        all.pod_sets.push((count, usage));
    }

    /// The best flavor that isn't out of the question, and all that speaks against those that were tried.
    fn choose(
        &mut self,
        applicant: &Applicant,
        spec: &PodSpec,
        group: &ResourceGroup,
        amounts: &[(&Resource, i64)],
        taken: &Usage,
    ) -> (Option<Offer>, Vec<Cause>) {
        let fungibility = self.ledger.spec(applicant.queue).flavor_fungibility.clone();
        let mut best: Option<Offer> = None;
        let mut causes = Vec::new();
        for name in group.flavors.iter().map(|flavor| &flavor.name) {
            if let Some(cause) = self.flavor(name).and_then(|flavor| self.mismatch(spec, name, flavor)) {
                causes.push(cause);
                continue;
            }
            let mut offer =
                Offer { grade: Grade { mode: Mode::Fit, level: 0 }, usage: Usage::new(), short: Vec::new() };
            for (resource, amount) in amounts {
                let pair = Pair { flavor: name.clone(), resource: (*resource).clone() };
                let wanted = amount.saturating_add(taken.get(&pair).copied().unwrap_or(0));
                let (grade, shortfall) = self.grade(applicant, &pair, wanted);
                if grade.rank(&fungibility) < offer.grade.rank(&fungibility) {
                    offer.grade = grade;
                }
                offer.short.extend(shortfall.is_some().then(|| pair.clone()));
                causes.extend(shortfall.map(Cause::Short));
                offer.usage.insert(pair, *amount);
            }
            if offer.grade.ends_search(&fungibility) {
                return (Some(offer), causes);
            }
            let is_better =
                best.as_ref().is_none_or(|best| offer.grade.rank(&fungibility) > best.grade.rank(&fungibility));
            if offer.grade.mode > Mode::NoFit && is_better {
                best = Some(offer);
            }
        }
        (best, causes)
    }

    /// Only the labels that the flavor sets count, and no real node is looked at.
    fn mismatch(&self, spec: &PodSpec, name: &Text, flavor: &FlavorSpec) -> Option<Cause> {
        let tolerations = [&spec.tolerations[..], &flavor.tolerations];
        let mut repelling = flavor.node_taints.iter().filter(|taint| taint.repels());
        let features = self.cluster.features();
        if let Some(taint) = repelling.find(|taint| !tolerations.iter().any(|own| taint.is_tolerated(own, features))) {
            return Some(Cause::Taint { flavor: name.clone(), taint: taint.clone() });
        }
        let labels = &flavor.node_labels;
        let is_selected = spec.node_selector.iter().all(|(key, value)| labels.get(key).is_none_or(|own| own == value));
        let is_met = |term: &NodeTerm| {
            term.match_expressions.iter().filter(|rule| labels.has(&rule.key)).all(|rule| rule.matches(labels))
        };
        let terms = spec.affinity.node.required.as_ref().map_or(&[][..], |required| &required.terms);
        let is_admitted = is_selected && (terms.is_empty() || terms.iter().any(is_met));
        (!is_admitted).then(|| Cause::Affinity { flavor: name.clone(), labels: labels.clone() })
    }

    fn grade(&mut self, applicant: &Applicant, pair: &Pair, wanted: i64) -> (Grade, Option<Shortfall>) {
        let (tree, queue) = (&self.ledger.tree, applicant.queue);
        let (most, free) = (tree.most(queue, pair), tree.free(queue, pair));
        let shortfall = |bound, available: i64| Shortfall {
            bound,
            flavor: Some(pair.flavor.clone()),
            resource: pair.resource.clone(),
            wanted,
            short: (wanted - available) as f64,
            limit: most as f64,
        };
        if wanted > most {
            return (Grade { mode: Mode::NoFit, level: 0 }, Some(shortfall(Bound::Maximum, most)));
        }
        let (level, is_below_root) = tree.borrow_level(queue, pair, wanted);
        if wanted <= free {
            return (Grade { mode: Mode::Fit, level }, None);
        }
        let may_preempt = wanted <= tree.account(queue, pair).nominal
            || is_below_root
            || self.ledger.spec(queue).preemption.borrow_within_cohort.policy != Preemptible::Never;
        let grade = match may_preempt.then(|| self.level_after_evictions(applicant, pair, wanted)) {
            None => Grade { mode: Mode::NoFit, level },
            Some(None) => Grade { mode: Mode::NoCandidates, level },
            Some(Some(level)) => Grade { mode: Mode::Preempt, level },
        };
        (grade, Some(shortfall(Bound::Quota, free)))
    }

    /// `None` if no evictions would free this one amount.
    fn level_after_evictions(&mut self, applicant: &Applicant, pair: &Pair, wanted: i64) -> Option<usize> {
        let Self { ledger, known_claims, .. } = self;
        let policies = Some(&ledger.spec(applicant.queue).preemption).filter(|own| preemption::is_on(own))?;
        let time = applicant.time.filter(|_| policies.within_cluster_queue == Preemptible::LowerOrNewerEqualPriority);
        let claim = Claim(applicant.queue, pair.clone(), wanted, applicant.workload.spec.priority, time);
        *known_claims.entry(claim).or_insert_with(|| {
            let usage = Usage::from([(pair.clone(), wanted)]);
            let victims = preemption::victims(ledger, applicant, &usage, std::slice::from_ref(pair));
            let leaving = victims.iter().map(|victim| (victim.queue, &victim.usage));
            let (level, _) = ledger.tree.without(leaving, |tree| tree.borrow_level(applicant.queue, pair, wanted));
            (!victims.is_empty()).then_some(level)
        })
    }
}
