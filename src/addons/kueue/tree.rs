//! The arithmetic of quota, in a tree whose leaves are ClusterQueues and whose other nodes are cohorts.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::custom::cluster_queues::{ClusterQueue, ResourceGroup};
use crate::model::{Objects, OrderedBy, Resource, Text};

/// What quota is counted by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair {
    pub flavor: Text,
    pub resource: Resource,
}

pub type Usage = BTreeMap<Pair, i64>;

/// A node's position. The queues come first, in the order in which they were given.
pub type NodeIndex = usize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Account {
    pub nominal: i64,
    /// With all that its children lend.
    pub quota: i64,
    /// For a cohort: what its children use beyond what they keep to themselves.
    pub used: i64,
    borrowing_limit: Option<i64>,
    lending_limit: Option<i64>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    parent: Option<NodeIndex>,
    height: usize,
    accounts: HashMap<Pair, Account>,
}

#[derive(Clone, Debug)]
pub struct Tree {
    nodes: Vec<Node>,
}

/// A queue may count any name, even one that the scheduler ignores.
pub fn resource_named(name: &Text) -> Resource {
    Resource::parse(name).unwrap_or_else(|| Resource::Scalar(name.clone()))
}

impl Account {
    /// What it never lends.
    fn kept(self) -> i64 {
        self.lending_limit.map_or(0, |limit| (self.quota - limit).max(0))
    }

    fn kept_and_unused(self) -> i64 {
        (self.kept() - self.used).max(0)
    }

    fn used_from_parent(self) -> i64 {
        (self.used - self.kept()).max(0)
    }

    /// How much more its borrowing limit lets it take from its parent.
    fn allowance(self) -> i64 {
        let own = self.quota - self.kept() - self.used_from_parent();
        self.borrowing_limit.map_or(i64::MAX, |limit| own.saturating_add(limit))
    }

    fn holds(self, amount: i64) -> bool {
        self.used.saturating_add(amount) <= self.quota
    }
}

impl Node {
    fn new(groups: &[ResourceGroup]) -> Self {
        let flavors = groups.iter().flat_map(|group| &group.flavors);
        let accounts = flavors.flat_map(|flavor| {
            flavor.resources.iter().map(|own| {
                let resource = resource_named(&own.name);
                let amount = |quantity| resource.amount_of(quantity);
                let account = Account {
                    nominal: amount(own.nominal_quota),
                    quota: amount(own.nominal_quota),
                    used: 0,
                    borrowing_limit: own.borrowing_limit.map(amount),
                    lending_limit: own.lending_limit.map(amount),
                };
                (Pair { flavor: flavor.name.clone(), resource }, account)
            })
        });
        Self { accounts: accounts.collect(), ..Self::default() }
    }
}

impl Tree {
    /// With nothing in use. A queue that is not active stands alone, and so lends nothing.
    pub fn new<'a>(objects: &'a Objects, queues: impl Iterator<Item = (&'a ClusterQueue, bool)>) -> Self {
        let mut tree = Self { nodes: Vec::new() };
        let mut links = Vec::new();
        for (queue, is_active) in queues {
            links.extend(queue.spec.cohort_name.non_empty().filter(|_| is_active).map(|name| (tree.nodes.len(), name)));
            tree.nodes.push(Node::new(&queue.spec.resource_groups));
        }
        let mut cohorts = HashMap::default();
        for cohort in objects.cohorts.iter() {
            links.extend(cohort.spec.parent_name.non_empty().map(|name| (tree.nodes.len(), name)));
            cohorts.insert(&cohort.metadata.name, tree.nodes.len());
            tree.nodes.push(Node::new(&cohort.spec.resource_groups));
        }
        for (child, name) in links {
            let parent = *cohorts.entry(name).or_insert_with(|| {
                tree.nodes.push(Node::default());
                tree.nodes.len() - 1
            });
            if tree.path(parent).all(|above| above != child) {
                tree.nodes[child].parent = Some(parent);
            }
        }
        tree.add_up();
        tree
    }

    fn add_up(&mut self) {
        for child in (0..self.nodes.len()).ordered_by(|node| self.path(*node).count()).rev() {
            let Node { parent: Some(parent), height, accounts } = self.nodes[child].clone() else { continue };
            let parent = &mut self.nodes[parent];
            parent.height = parent.height.max(height + 1);
            for (pair, account) in accounts {
                let sum = parent.accounts.entry(pair).or_default();
                sum.quota = sum.quota.saturating_add(account.quota - account.kept());
            }
        }
    }

    /// From the node up to its root.
    pub fn path(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        std::iter::successors(Some(node), |node| self.nodes[*node].parent)
    }

    pub fn root(&self, node: NodeIndex) -> NodeIndex {
        self.path(node).last().unwrap_or(node)
    }

    pub fn account(&self, node: NodeIndex, pair: &Pair) -> Account {
        self.nodes[node].accounts.get(pair).copied().unwrap_or_default()
    }

    pub fn add(&mut self, queue: NodeIndex, usage: &Usage) {
        for (pair, amount) in usage {
            self.change(queue, pair, *amount);
        }
    }

    pub fn remove(&mut self, queue: NodeIndex, usage: &Usage) {
        for (pair, amount) in usage {
            self.change(queue, pair, -amount);
        }
    }

    /// What `look` finds while these usages are left out.
    pub fn without<'a, T>(
        &mut self,
        usages: impl Iterator<Item = (NodeIndex, &'a Usage)> + Clone,
        look: impl FnOnce(&Self) -> T,
    ) -> T {
        for (queue, usage) in usages.clone() {
            self.remove(queue, usage);
        }
        let found = look(self);
        for (queue, usage) in usages {
            self.add(queue, usage);
        }
        found
    }

    fn change(&mut self, index: NodeIndex, pair: &Pair, by: i64) {
        let node = &mut self.nodes[index];
        let account = node.accounts.entry(pair.clone()).or_default();
        let before = account.used_from_parent();
        account.used = account.used.saturating_add(by).max(0);
        let passed_on = account.used_from_parent() - before;
        if let Some(parent) = node.parent.filter(|_| passed_on != 0) {
            self.change(parent, pair, passed_on);
        }
    }

    /// What the queue can take now.
    pub fn free(&self, queue: NodeIndex, pair: &Pair) -> i64 {
        self.balance(queue, pair).max(0)
    }

    /// Below zero in a cohort that is overdrawn.
    fn balance(&self, node: NodeIndex, pair: &Pair) -> i64 {
        let own = self.account(node, pair);
        match self.nodes[node].parent {
            None => own.quota - own.used,
            Some(parent) => own.kept_and_unused().saturating_add(self.balance(parent, pair).min(own.allowance())),
        }
    }

    /// What it could take if nothing were in use.
    pub fn most(&self, node: NodeIndex, pair: &Pair) -> i64 {
        let own = self.account(node, pair);
        let Some(parent) = self.nodes[node].parent else { return own.quota };
        let limit = own.borrowing_limit.map_or(i64::MAX, |limit| own.quota.saturating_add(limit));
        own.kept().saturating_add(self.most(parent, pair)).min(limit)
    }

    /// Whether the queue would have more if other queues used less.
    pub fn depends_on_others(&self, queue: NodeIndex, pair: &Pair) -> bool {
        let own = self.account(queue, pair);
        self.free(queue, pair) < self.most(queue, pair).saturating_sub(own.used)
    }

    pub fn fits(&self, queue: NodeIndex, usage: &Usage) -> bool {
        usage.iter().all(|(pair, amount)| *amount <= self.free(queue, pair))
    }

    /// For each node from the queue up, whether its own unused quota holds what is left of the amount there.
    pub fn holds_along(&self, queue: NodeIndex, pair: &Pair, amount: i64) -> impl Iterator<Item = (NodeIndex, bool)> {
        self.path(queue).scan(amount, move |left, node| {
            let account = self.account(node, pair);
            let holds = account.holds(*left);
            *left = (*left - account.kept_and_unused()).max(0);
            Some((node, holds))
        })
    }

    /// How far up the tree the queue must go to borrow the amount, and whether that is still below the root.
    pub fn borrow_level(&self, queue: NodeIndex, pair: &Pair, amount: i64) -> (usize, bool) {
        let lender = self.holds_along(queue, pair, amount).find(|(_, holds)| *holds);
        let lender = &self.nodes[lender.map_or_else(|| self.root(queue), |(node, _)| node)];
        (lender.height, lender.parent.is_some())
    }

    /// What a job that must wait keeps from others, for one cycle.
    pub fn set_aside(&self, queue: NodeIndex, usage: &Usage, would_borrow: bool) -> Usage {
        let kept = |(pair, amount): (&Pair, &i64)| {
            let own = self.account(queue, pair);
            let limit = if would_borrow { own.borrowing_limit } else { Some(0) };
            let room = limit.map_or(i64::MAX, |limit| own.nominal.saturating_add(limit) - own.used);
            (pair.clone(), room.clamp(0, *amount))
        };
        usage.iter().map(kept).collect()
    }
}
