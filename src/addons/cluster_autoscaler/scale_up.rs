//! The cluster autoscaler's loops: it puts the scheduler's own filters to a template for each group, and grows one
//! group at a time.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::flags::Flags;
use super::groups::{Group, short_name};
use super::template::Template;
use crate::addons::autoscaling::{Headroom, Limit, Obstacle, PoolVerdict, Shape};
use crate::cluster::Cluster;
use crate::engine::{Profiles, Reason, Rejection, SchedulingCycle};
use crate::model::{Key, MAX_NODES, Node, OrderedBy, Phase, Pod, PodResources, Resources, Taint, Text};

/// A copy of a template, which is on its way or is to be asked for.
pub struct Copy {
    pub group: usize,
    pub node: Arc<Node>,
    pub is_upcoming: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Place {
    Node(Text),
    /// A position in the copies.
    Copy(usize),
}

pub struct Loops<'a> {
    groups: &'a [Group<'a>],
    pub templates: Vec<Option<Template<'a>>>,
    flags: Flags<'a>,
    profiles: Profiles,
    /// With the copies, and the pods that are counted on them.
    cluster: Cluster,
    /// The capacity of all its nodes.
    total: Resources,
    pub copies: Vec<Copy>,
    pub places: HashMap<Key, Place>,
    /// Whether several groups would have done for some pod.
    pub had_choice: bool,
}

impl<'a> Loops<'a> {
    pub fn new(cluster: &Cluster, groups: &'a [Group<'a>], flags: Flags<'a>) -> Self {
        let total = cluster.nodes().iter().fold(Resources::default(), |sum, info| sum.plus(&info.node.capacity()));
        let mut loops = Self {
            groups,
            templates: groups.iter().map(|group| Template::of(group, flags)).collect(),
            flags,
            profiles: Profiles::default(),
            cluster: cluster.clone(),
            total,
            copies: Vec::new(),
            places: HashMap::default(),
            had_choice: false,
        };
        for (position, group) in
            groups.iter().enumerate().filter(|(_, group)| group.status.scale_up.status != "Backoff")
        {
            for _ in 0..group.status.upcoming().min(MAX_NODES) {
                loops.add_copy(position, true);
            }
        }
        loops
    }

    pub fn run(&mut self, pods: &[Arc<Pod>]) {
        let mut waiting = pods.iter().ordered_by(|pod| Reverse(pod.priority())).collect_vec();
        loop {
            self.place_on_what_there_is(&waiting);
            waiting.retain(|pod| !self.places.contains_key(&pod.key));
            let options = self.options(&waiting);
            self.had_choice |= options.len() > 1;
            let Some((group, pods)) = options.into_iter().min_by_key(|(group, pods)| self.waste(*group, pods)) else {
                return;
            };
            if !self.grow(group, &pods) {
                return;
            }
            waiting.retain(|pod| !self.places.contains_key(&pod.key));
        }
    }

    fn next_node(&self, group: usize) -> Option<Arc<Node>> {
        let template = self.templates[group].as_ref()?;
        let stem = short_name(self.groups[group].status).trim_end_matches("grp").trim_end_matches('-');
        let mut names = (self.copies.len() + 1..).map(|serial| Text::from(format!("{stem}-new-{serial}")));
        Some(template.copy(&names.find(|name| self.cluster.node(name).is_none())?))
    }

    fn add_copy(&mut self, group: usize, is_upcoming: bool) -> Option<usize> {
        let node = self.next_node(group)?;
        self.templates[group].as_ref()?.add_to(&mut self.cluster, &node);
        self.total.add(&node.capacity());
        self.copies.push(Copy { group, node, is_upcoming });
        Some(self.copies.len() - 1)
    }

    fn place(&mut self, pod: &Arc<Pod>, node: &Text) {
        let copy = self.copies.iter().rposition(|copy| copy.node.name() == node);
        self.places.insert(pod.key.clone(), copy.map_or_else(|| Place::Node(node.clone()), Place::Copy));
        self.cluster.put_pod(Pod { node: Some(node.clone()), phase: Phase::Running, ..pod.unplaced() });
    }

    fn first_fit<'n>(&self, pod: &Pod, mut nodes: impl Iterator<Item = &'n Text>) -> Option<Text> {
        let cycle = SchedulingCycle::new(&self.cluster, &self.profiles, pod);
        nodes.find(|name| self.cluster.node(name).is_some_and(|info| cycle.admits(info, &[]))).cloned()
    }

    fn place_on_what_there_is(&mut self, pods: &[&Arc<Pod>]) {
        let mut refused = foldhash::HashSet::default();
        for pod in pods {
            if refused.contains(&Shape::of(pod)) {
                continue;
            }
            let cycle = SchedulingCycle::new(&self.cluster, &self.profiles, pod);
            let found =
                self.cluster.nodes().iter().find(|info| cycle.admits(info, &[])).map(|info| info.name().clone());
            drop(cycle);
            match found {
                Some(node) => self.place(pod, &node),
                None => drop(refused.insert(Shape::of(pod))),
            }
        }
    }

    /// The cluster with one more node for each group that has a template, and their names.
    fn with_templates(&self) -> (Cluster, Vec<Option<Text>>) {
        let mut cluster = self.cluster.clone();
        let add = |(group, template): (usize, &Option<Template<'_>>)| {
            let node = self.next_node(group)?;
            template.as_ref()?.add_to(&mut cluster, &node);
            Some(node.name().clone())
        };
        let names = self.templates.iter().enumerate().map(add).collect();
        (cluster, names)
    }

    /// Each group that may grow, with the pods that its template takes.
    fn options<'p>(&self, pods: &[&'p Arc<Pod>]) -> Vec<(usize, Vec<&'p Arc<Pod>>)> {
        let open = (0..self.groups.len()).filter(|group| self.skip(*group).is_none()).collect_vec();
        if pods.is_empty() || open.is_empty() {
            return Vec::new();
        }
        let (cluster, names) = self.with_templates();
        let mut known = HashMap::default();
        let mut takers = Vec::new();
        for pod in pods {
            let groups = known.entry(Shape::of(pod)).or_insert_with(|| {
                let cycle = SchedulingCycle::new(&cluster, &self.profiles, pod);
                let template = |group: &usize| cluster.node(names[*group].as_ref()?);
                open.iter()
                    .copied()
                    .filter(|group| template(group).is_some_and(|info| cycle.admits(info, &[])))
                    .collect_vec()
            });
            takers.extend(groups.iter().map(|group| (*group, *pod)));
        }
        takers.into_iter().into_group_map().into_iter().ordered_by(|(group, _)| *group).collect()
    }

    /// In thousandths: the share of cpu, plus that of memory, that the pods would leave unused on new nodes.
    fn waste(&self, group: usize, pods: &[&Arc<Pod>]) -> i64 {
        let Some(model) = self.templates[group].as_ref().map(|template| template.model) else { return i64::MAX };
        let own = model.pod_infos().iter().filter(|own| own.pod.is_tied_to_node());
        let empty = own.fold(model.allocatable.clone(), |free, own| free.less(&own.resources.requests));
        let (mut nodes, mut free, mut requested) = (0.0, Resources::default(), Resources::default());
        for requests in pods.iter().map(|pod| PodResources::incoming(&pod.spec, self.cluster.features()).requests) {
            if !free.covers(&requests) {
                (nodes, free) = (nodes + 1.0, empty.clone());
            }
            free = free.less(&requests);
            requested.add(&requests);
        }
        let capacity = model.node.capacity();
        let unused = |requested: i64, capacity: i64| 1.0 - requested as f64 / (nodes * capacity as f64);
        (1000.0 * (unused(requested.cpu, capacity.cpu) + unused(requested.memory, capacity.memory))) as i64
    }

    /// First fit, with one more copy whenever none takes the pod. Returns whether any pod was placed.
    fn grow(&mut self, group: usize, pods: &[&Arc<Pod>]) -> bool {
        let (first, placed) = (self.copies.len(), self.places.len());
        let mut refused = foldhash::HashSet::default();
        for pod in pods {
            if refused.contains(&Shape::of(pod)) {
                continue;
            }
            let node = self.first_fit(pod, self.copies[first..].iter().map(|copy| copy.node.name()));
            match node.or_else(|| self.add_copy_for(group, pod)) {
                Some(node) => self.place(pod, &node),
                None => drop(refused.insert(Shape::of(pod))),
            }
        }
        self.places.len() > placed
    }

    fn add_copy_for(&mut self, group: usize, pod: &Pod) -> Option<Text> {
        if self.skip(group).is_some() || self.copies.len() >= MAX_NODES {
            return None;
        }
        let before = (self.cluster.clone(), self.total.clone());
        let copy = self.add_copy(group, false)?;
        let found = self.first_fit(pod, [self.copies[copy].node.name()].into_iter());
        if found.is_none() {
            (self.cluster, self.total) = before;
            self.copies.pop();
        }
        found
    }

    fn size(&self, group: usize) -> Limit {
        let health = &self.groups[group].status.health;
        let added = self.copies.iter().filter(|copy| copy.group == group && !copy.is_upcoming).count();
        Limit::on_nodes(health.cloud_provider_target.saturating_add(added), health.max_size)
    }

    /// Why the group is passed over before any pod is looked at.
    pub fn skip(&self, group: usize) -> Option<(&'static str, Obstacle)> {
        let status = self.groups[group].status;
        let model = self.templates[group].as_ref().map(|template| &*template.model.node);
        let is_lost = |node: &Node| node.zone().is_some_and(|zone| self.cluster.autoscaling.lost_zones.contains(zone));
        if status.health.status == "Unhealthy" || model.is_some_and(is_lost) {
            return Some(("not-ready", Obstacle::NotReady("too many of its nodes are missing or unready".to_owned())));
        }
        if status.scale_up.status == "Backoff" {
            let info = &status.scale_up.backoff_info;
            return Some((
                "backoff",
                Obstacle::Backoff(info.error_message.non_empty().unwrap_or(&info.error_code).clone()),
            ));
        }
        if self.size(group).left() <= 0 {
            return Some(("max-size", Obstacle::Limit));
        }
        let flag =
            self.flags.limit_reached(self.cluster.nodes().len(), &self.total, model.unwrap_or(&Node::default()))?;
        Some(("cluster-limit", Obstacle::ClusterLimit(flag)))
    }

    /// For each pod, each group's. The autoscaler never tests a group that it passes over, but this does.
    pub fn verdicts(&self, pods: &[&Arc<Pod>]) -> Vec<Vec<PoolVerdict>> {
        if pods.is_empty() {
            return Vec::new();
        }
        let (cluster, names) = self.with_templates();
        let of_pod = |pod: &&Arc<Pod>| {
            let cycle = SchedulingCycle::new(&cluster, &self.profiles, pod);
            let rejections = |name: &Option<Text>| Some(cycle.rejections(cluster.node(name.as_ref()?)?));
            names.iter().enumerate().filter_map(|(group, name)| self.verdict(group, rejections(name))).collect()
        };
        pods.iter().map(of_pod).collect()
    }

    /// `rejections` are `None` without a template.
    fn verdict(&self, group: usize, rejections: Option<Vec<Rejection>>) -> Option<PoolVerdict> {
        let Group { status, nodes } = &self.groups[group];
        let skip = self.skip(group);
        let Some(rejections) = rejections else {
            let reason = skip.as_ref().map_or("unknown", |(reason, _)| reason);
            let obstacles = skip.map(|(_, obstacle)| obstacle).into_iter().chain([Obstacle::Unseen]).collect();
            let headroom = Headroom { limits: vec![self.size(group)], capacity: Resources::default() };
            return Some(PoolVerdict { headroom: Some(headroom), ..PoolVerdict::new(&status.name, reason, obstacles) });
        };
        let reason = skip.as_ref().map(|(reason, _)| *reason).or_else(|| Some(rejections.first()?.plugin.name()))?;
        // A group's own taint is one that the pods on its nodes were written for.
        let tainted_later = |taint: &Taint| {
            let info = nodes.iter().exactly_one().ok()?;
            let mut pods = info.pod_infos().iter().map(|own| &own.pod);
            pods.all(|pod| pod.spec.tolerations.iter().all(|own| own.key != taint.key)).then(|| info.name().clone())
        };
        let obstacle = |rejection: Rejection| match rejection.reason {
            Reason::Taint(taint) => Obstacle::Taint(taint.clone(), tainted_later(&taint)),
            Reason::Short { resource, request, free, allocatable } => {
                let instance_type =
                    nodes.first().and_then(|info| info.node.instance_type()).cloned().unwrap_or_default();
                Obstacle::TooLarge { resource, request, daemons: allocatable - free, allocatable, instance_type }
            }
            reason => Obstacle::Filter(reason),
        };
        let obstacles = rejections.into_iter().map(obstacle).chain(skip.map(|(_, obstacle)| obstacle)).collect_vec();
        let can_be_cleared = obstacles.iter().all(|own| matches!(own, Obstacle::Limit | Obstacle::Taint(..)));
        Some(PoolVerdict {
            edits: can_be_cleared.then(Vec::new),
            headroom: Some(Headroom { limits: vec![self.size(group)], capacity: Resources::default() }),
            ..PoolVerdict::new(&status.name, reason, obstacles)
        })
    }
}
