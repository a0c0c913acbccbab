//! Spread and pod affinity as Karpenter counts them, over domains that may have no node yet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::host::Host;
use super::pool::Pool;
use crate::addons::autoscaling::Affinity;
use crate::cluster::Cluster;
use crate::model::{
    Features, HOSTNAME_LABEL, Key, LabelSelector, Operator, Pod, PodTerm, RequirementSet, SpreadConstraint, Taint,
    Text, Toleration, ValueSet,
};

/// Pods with equal rules share their counts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    pub kind: Affinity,
    pub key: Text,
    selector: Option<LabelSelector>,
    namespaces: Vec<Text>,
    max_skew: i64,
    min_domains: usize,
    filter: NodeFilter,
}

/// The nodes that a spread counts.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct NodeFilter {
    /// Any one of these, unless there are none.
    pub terms: Vec<RequirementSet>,
    pub tolerations: Option<Arc<[Toleration]>>,
}

pub struct Group {
    pub rule: Rule,
    /// Of the pods that run. For hostnames, it has only those with pods.
    running: BTreeMap<Text, i64>,
    /// With those that are placed in this round.
    pub counts: BTreeMap<Text, i64>,
    /// A rule counts the pods of a round only once some pod has needed it.
    is_active: bool,
    /// Whether it counts the pods that have the rule, and binds those that the rule selects.
    is_inverse: bool,
}

/// The groups that bind one pod, each with whether it selects that pod.
pub struct Bonds(Vec<(usize, bool)>);

pub struct Topology<'a> {
    cluster: &'a Cluster,
    pools: &'a [Pool<'a>],
    hosts: &'a [Host],
    /// Placed pods that are to move, and so don't count where they are.
    moving: BTreeSet<&'a Key>,
    groups: Vec<Group>,
    positions: HashMap<(Rule, bool), usize>,
    /// The domains that nodes add, which many rules have in common.
    node_domains: HashMap<(Text, NodeFilter), Vec<Text>>,
}

impl Rule {
    pub fn of_spread(pod: &Pod, spread: &SpreadConstraint, filter: NodeFilter) -> Self {
        let mut selector = spread.label_selector.clone();
        if let Some(selector) = &mut selector {
            selector.narrow_by_keys(&spread.match_label_keys, Operator::In, &pod.labels);
        }
        Self {
            kind: Affinity::Spread,
            key: spread.topology_key.clone(),
            selector,
            namespaces: vec![pod.namespace().clone()],
            max_skew: spread.max_skew.into(),
            min_domains: spread.min_domains.and_then(|own| own.try_into().ok()).unwrap_or(0),
            filter,
        }
    }

    pub fn of_term(cluster: &Cluster, own: &Text, kind: Affinity, term: &PodTerm) -> Self {
        let namespaces = if term.is_local() {
            vec![own.clone()]
        } else {
            let listed = cluster.objects().namespaces.iter().map(|namespace| &namespace.metadata.name);
            let all = listed.chain(cluster.placed().namespaces()).chain(&term.namespaces).chain([own]).sorted().dedup();
            all.filter(|other| term.reaches(own, other, || cluster.namespace_labels(other))).cloned().collect()
        };
        let (key, selector) = (term.topology_key.clone(), term.label_selector.clone());
        Self { kind, key, selector, namespaces, max_skew: 0, min_domains: 0, filter: NodeFilter::default() }
    }

    pub fn is_by_host(&self) -> bool {
        self.key == HOSTNAME_LABEL
    }

    fn selects(&self, pod: &Pod) -> bool {
        self.namespaces.contains(pod.namespace()) && self.selector.as_ref().is_some_and(|own| own.matches(&pod.labels))
    }
}

impl NodeFilter {
    fn admits(&self, taints: &[Taint], meets: impl Fn(&RequirementSet) -> bool, features: Features) -> bool {
        (self.terms.is_empty() || self.terms.iter().any(meets))
            && self.tolerations.as_ref().is_none_or(|own| taints.iter().all(|taint| taint.is_tolerated(own, features)))
    }
}

impl Group {
    /// `wanted` is what the pod requires of the label.
    fn takes(&self, domain: &str, is_selected: bool, wanted: &ValueSet) -> bool {
        let Some(count) = self.counts.get(domain).copied().or(self.rule.is_by_host().then_some(0)) else {
            return false;
        };
        let allowed = || self.counts.iter().filter(|(domain, _)| wanted.contains(domain)).map(|(_, count)| *count);
        match self.rule.kind {
            Affinity::Spread => {
                let counts_from_zero = self.rule.is_by_host() || allowed().count() < self.rule.min_domains;
                let least = if counts_from_zero { 0 } else { allowed().min().unwrap_or(i64::MAX) };
                (count + i64::from(is_selected)).saturating_sub(least) <= self.rule.max_skew
            }
            Affinity::Apart => count == 0 && wanted.contains(domain),
            // The first of a kind that wants its own company may start anywhere.
            Affinity::Near => {
                wanted.contains(domain) && (count > 0 || (is_selected && allowed().all(|count| count == 0)))
            }
        }
    }

    /// The domains in which the node may be. A spread takes the emptiest, and tries no other.
    fn choose(&self, offered: &ValueSet, is_selected: bool, wanted: &ValueSet) -> ValueSet {
        let domains = self.counts.iter().filter(|(domain, _)| offered.contains(domain));
        let mut open = domains.filter(|(domain, _)| self.takes(domain, is_selected, wanted)).collect_vec();
        let is_first = self.rule.kind == Affinity::Near && open.iter().all(|(_, count)| **count == 0);
        if self.rule.kind == Affinity::Spread || is_first {
            open = open.into_iter().min_by_key(|(_, count)| **count).into_iter().collect();
        }
        ValueSet::of(open.into_iter().map(|(domain, _)| domain.clone()))
    }

    fn count_in(&mut self, node: &RequirementSet) {
        let domains = node.get(&self.rule.key).and_then(ValueSet::listed);
        // A pod that keeps others away does so in every domain where its node may yet be.
        for domain in domains.filter(|all| all.len() == 1 || self.rule.kind == Affinity::Apart).into_iter().flatten() {
            *self.counts.entry(domain.clone()).or_default() += 1;
        }
    }
}

impl<'a> Topology<'a> {
    pub fn new(cluster: &'a Cluster, pools: &'a [Pool<'a>], hosts: &'a [Host], pods: &'a [Arc<Pod>]) -> Self {
        let moving = pods.iter().filter(|pod| pod.node.is_some()).map(|pod| &pod.key).collect();
        let (groups, positions, node_domains) = Default::default();
        let mut topology = Self { cluster, pools, hosts, moving, groups, positions, node_domains };
        let mut seen = BTreeSet::new();
        for namespace in pods.iter().map(|pod| pod.namespace()).unique() {
            for (rules, holders) in cluster.placed().with_rules_in(namespace).filter(|(rules, _)| seen.insert(*rules)) {
                for term in &rules.pod_anti_affinity.required {
                    let rule = Rule::of_term(cluster, &rules.namespace, Affinity::Apart, term);
                    topology.add_holders(&rule, holders);
                }
            }
        }
        topology
    }

    fn add_holders(&mut self, rule: &Rule, holders: &[Arc<Pod>]) {
        let Some(first) = holders.first() else { return };
        let position = self.position(rule, true, &first.spec.tolerations);
        let group = &mut self.groups[position];
        let nodes =
            holders.iter().filter(|pod| !self.moving.contains(&pod.key)).filter_map(|pod| self.cluster.node_of(pod));
        for domain in nodes.filter_map(|node| node.labels().get(&rule.key)) {
            *group.running.entry(domain.clone()).or_default() += 1;
        }
    }

    fn position(&mut self, rule: &Rule, is_inverse: bool, tolerations: &[Toleration]) -> usize {
        let key = (rule.clone(), is_inverse);
        if let Some(position) = self.positions.get(&key) {
            return *position;
        }
        let mut running: BTreeMap<_, _> = self.pool_domains(rule, tolerations).map(|domain| (domain, 0)).collect();
        if !is_inverse {
            self.count_running(rule, &mut running);
        }
        self.groups.push(Group { rule: rule.clone(), counts: running.clone(), running, is_active: false, is_inverse });
        self.positions.insert(key, self.groups.len() - 1);
        self.groups.len() - 1
    }

    /// Every ready pool adds its own, whether or not the pod could use it.
    fn pool_domains(&self, rule: &Rule, tolerations: &[Toleration]) -> impl Iterator<Item = Text> {
        let honours_taints = rule.kind != Affinity::Spread || rule.filter.tolerations.is_some();
        let counts = move |pool: &&Pool<'_>| !honours_taints || pool.untolerated(tolerations).next().is_none();
        let ready = self.pools.iter().filter(|pool| pool.unready.is_none() && !rule.is_by_host());
        ready.filter(counts).flat_map(|pool| pool.domains(&rule.key))
    }

    fn count_running(&mut self, rule: &Rule, counts: &mut BTreeMap<Text, i64>) {
        let (cluster, features) = (self.cluster, self.cluster.features());
        let admits = |host: &Host| {
            let taints = host.info.as_ref().map(|info| &info.node.spec.taints);
            taints.is_some_and(|taints| rule.filter.admits(taints, |term| host.meets(term), features))
        };
        if !rule.is_by_host() {
            let domains = self.node_domains.entry((rule.key.clone(), rule.filter.clone())).or_insert_with(|| {
                let hosts = self.hosts.iter().filter(|host| !host.is_leaving && admits(host));
                hosts.filter_map(|host| host.labels.get(&rule.key)).unique().cloned().collect()
            });
            counts.extend(domains.iter().map(|domain| (domain.clone(), 0)));
        }
        let Some(selector) = &rule.selector else { return };
        let pods = rule.namespaces.iter().flat_map(|namespace| cluster.placed().selected(namespace, selector));
        let live = pods.filter(|pod| !pod.is_terminating() && !self.moving.contains(&pod.key));
        for host in live.filter_map(|pod| Host::named(self.hosts, pod.node.as_ref()?)).filter(|host| admits(host)) {
            let domain = if rule.is_by_host() { Some(host.hostname()) } else { host.labels.get(&rule.key) };
            if let Some(domain) = domain {
                *counts.entry(domain.clone()).or_default() += 1;
            }
        }
    }

    /// Forgets the pods that the last round placed.
    pub fn begin_round(&mut self) {
        for group in &mut self.groups {
            group.counts.clone_from(&group.running);
            group.is_active = false;
        }
    }

    /// Has the pod's rules count from now on. Returns the inverse groups that count the pod itself.
    pub fn enrol(&mut self, pod: &Pod, rules: &[Rule]) -> Vec<usize> {
        self.own_groups(pod, rules, &pod.spec.tolerations);
        let terms = pod.spec.affinity.pod_anti_affinity.required.iter();
        let inverse =
            terms.map(|term| Rule::of_term(self.cluster, pod.namespace(), Affinity::Apart, term)).collect_vec();
        inverse.iter().map(|rule| self.position(rule, true, &pod.spec.tolerations)).collect()
    }

    fn own_groups(&mut self, pod: &Pod, rules: &[Rule], tolerations: &[Toleration]) -> Vec<(usize, bool)> {
        let activate = |rule: &Rule| {
            let position = self.position(rule, false, tolerations);
            self.groups[position].is_active = true;
            (position, rule.selects(pod))
        };
        rules.iter().map(activate).collect()
    }

    pub fn bonds(&mut self, pod: &Pod, rules: &[Rule], tolerations: &[Toleration]) -> Bonds {
        let mut all = self.own_groups(pod, rules, tolerations);
        all.extend(
            self.groups.iter().positions(|group| group.is_inverse && group.rule.selects(pod)).map(|own| (own, true)),
        );
        Bonds(all)
    }

    /// Whether any of them is about more than single nodes, and so rests on which domains there are.
    pub fn spans_nodes(&self, bonds: &Bonds) -> bool {
        bonds.0.iter().any(|(position, _)| !self.groups[*position].rule.is_by_host())
    }

    /// The rule over single nodes that keeps the pod off this one.
    pub fn bars_host(&self, bonds: &Bonds, hostname: &str) -> Option<&Group> {
        let any = ValueSet::any();
        let mut groups = bonds.0.iter().map(|(position, is_selected)| (&self.groups[*position], *is_selected));
        groups
            .find(|(group, is_selected)| group.rule.is_by_host() && !group.takes(hostname, *is_selected, &any))
            .map(|own| own.0)
    }

    /// Narrows the node's labels by the other rules, or returns one that can't be met. Each chooses on its own.
    pub fn narrow(
        &self,
        bonds: &Bonds,
        strict: &RequirementSet,
        node: &RequirementSet,
        is_open: impl Fn(&str) -> bool,
    ) -> Result<RequirementSet, &Group> {
        let mut chosen = RequirementSet::default();
        for (position, is_selected) in &bonds.0 {
            let group = &self.groups[*position];
            let key = &group.rule.key;
            if group.rule.is_by_host() {
                continue;
            }
            let offered = node.get(key).cloned().or_else(|| is_open(key).then(ValueSet::any)).ok_or(group)?;
            let wanted = strict.get(key).cloned().unwrap_or_else(ValueSet::any);
            chosen.narrow(key, &group.choose(&offered, *is_selected, &wanted));
            if chosen.get(key).is_some_and(ValueSet::is_empty) {
                return Err(group);
            }
        }
        Ok(chosen)
    }

    /// `node` includes its hostname, and `inverse` is what [`Self::enrol`] gave for the pod.
    pub fn record(&mut self, pod: &Pod, inverse: &[usize], taints: &[Taint], node: &RequirementSet) {
        let features = self.cluster.features();
        for group in self.groups.iter_mut().filter(|group| group.is_active) {
            if group.rule.selects(pod) && group.rule.filter.admits(taints, |term| node.meets(term, |_| false), features)
            {
                group.count_in(node);
            }
        }
        for position in inverse {
            self.groups[*position].count_in(node);
        }
    }
}
