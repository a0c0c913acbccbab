//! How a pod's containers add up to the room that it takes.

use itertools::Itertools;

use super::features::{Feature, Features};
use super::pod::{Held, Resize};
use super::pod_spec::{Container, PodSpec, Port};
use super::quantity::Quantity;
use super::resources::{Requirements, Resource, ResourceList, Resources};

/// What scoring assumes for a container that names no request.
const ASSUMED_CPU: Quantity = Quantity::from_millis(100);
const ASSUMED_MEMORY: Quantity = Quantity::from_units(200 << 20);

/// What a pod takes from its node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodResources {
    pub requests: Resources,
    /// Cpu and memory as `NodeResourcesFit` scores them, with an assumed amount where none is requested.
    pub scored: Resources,
    pub limits: Resources,
    pub ports: Vec<Port>,
}

impl PodResources {
    /// Of a pod on a node, which may hold more than its spec says while it is resized.
    pub fn placed(spec: &PodSpec, resize: &Resize, features: Features) -> Self {
        let sum = Sum { spec, features, resize: Some(resize).filter(|_| features.has(Feature::ResizeCounts)) };
        let requests = sum.requests();
        let scored = |resource: &Resource, assumed| {
            if !features.has(Feature::SidecarsScoredWhenPlaced) {
                sum.scored_without_sidecars(resource, assumed)
            } else if sum.has_pod_level_requests() {
                let named = sum.resources(|amounts| &amounts.requests).contains(resource);
                sum.total(resource, if named { Quantity::ZERO } else { assumed }, true)
            } else {
                sum.total(resource, assumed, true)
            }
        };
        Self { requests, scored: cpu_and_memory(scored), limits: sum.limits(), ports: host_ports(spec, features) }
    }

    /// Of the pod that is being scheduled.
    pub fn incoming(spec: &PodSpec, features: Features) -> Self {
        let sum = Sum { spec, features, resize: None };
        let pod_level = features.has(Feature::PodLevelScored) && sum.has_pod_level_requests();
        let scored = cpu_and_memory(|resource, assumed| sum.total(resource, assumed, pod_level));
        Self { requests: sum.requests(), scored, limits: sum.limits(), ports: host_ports(spec, features) }
    }
}

fn cpu_and_memory(amount: impl Fn(&Resource, Quantity) -> i64) -> Resources {
    let assumed = [(Resource::Cpu, ASSUMED_CPU), (Resource::Memory, ASSUMED_MEMORY)];
    assumed.into_iter().map(|(resource, assumed)| (resource.clone(), amount(&resource, assumed))).collect()
}

fn host_ports(spec: &PodSpec, features: Features) -> Vec<Port> {
    let sidecars = spec.sidecars().filter(|_| features.has(Feature::SidecarPorts));
    let ports = spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports);
    ports.filter(|port| port.host_port > 0).cloned().collect()
}

/// The moment in a pod's life at which it needs the most of a resource.
pub struct Peak<'a> {
    pub amount: Quantity,
    /// The init container that runs then, or `None` once the app is up.
    pub init: Option<&'a Container>,
}

/// Init containers run one at a time, each beside the sidecars that started before it.
pub fn peak(spec: &PodSpec, amount: impl Fn(&Container, bool) -> Quantity) -> Peak<'_> {
    let mut sidecars = Quantity::ZERO;
    let mut peak = Peak { amount: Quantity::ZERO, init: None };
    for container in spec.init_containers.iter() {
        let running = sidecars.plus(amount(container, container.is_sidecar()));
        if container.is_sidecar() {
            sidecars = running;
        } else if running > peak.amount {
            peak = Peak { amount: running, init: Some(container) };
        }
    }
    let steady = spec.containers.iter().fold(sidecars, |sum, container| sum.plus(amount(container, true)));
    if steady >= peak.amount { Peak { amount: steady, init: None } } else { peak }
}

/// The pod-level amount that stands in for the containers' sum, if this version honours one.
pub fn pod_level(amounts: &ResourceList, resource: &Resource, features: Features) -> Option<Quantity> {
    let supported = matches!(resource, Resource::Cpu | Resource::Memory)
        || (resource.name().starts_with("hugepages-") && features.has(Feature::PodLevelHugepages));
    amounts.get(resource.name()).copied().filter(|_| supported && features.has(Feature::PodLevelResources))
}

struct Sum<'a> {
    spec: &'a PodSpec,
    features: Features,
    resize: Option<&'a Resize>,
}

/// The three figures that a resize can leave in disagreement.
#[derive(Clone, Copy)]
enum Figure {
    Wanted,
    Allocated,
    Actual,
}

const FIGURES: [Figure; 3] = [Figure::Wanted, Figure::Allocated, Figure::Actual];

impl Sum<'_> {
    fn has_pod_level_requests(&self) -> bool {
        self.features.has(Feature::PodLevelResources) && !self.spec.resources.requests.is_empty()
    }

    fn resources(&self, list: impl Fn(&Requirements) -> &ResourceList) -> Vec<Resource> {
        let held = self.resize.iter().flat_map(|resize| resize.containers.iter().chain(&resize.pod));
        let of_containers = self.spec.all_containers().map(|container| list(&container.resources));
        let lists = of_containers
            .chain([list(&self.spec.resources), &self.spec.overhead])
            .chain(held.flat_map(|held| [list(&held.actual), &held.allocated]));
        lists.flat_map(ResourceList::keys).filter_map(Resource::parse).sorted().dedup().collect()
    }

    fn requests(&self) -> Resources {
        let amount = |resource: Resource| (resource.clone(), self.total(&resource, Quantity::ZERO, true));
        self.resources(|amounts| &amounts.requests).into_iter().map(amount).chain([(Resource::Pods, 1)]).collect()
    }

    /// As `kubectl describe node` adds them: a container without a limit counts as zero.
    fn limits(&self) -> Resources {
        let amount = |resource: Resource| {
            let limit =
                |container: &Container, _| container.resources.limits.get(resource.name()).copied().unwrap_or_default();
            let limit = pod_level(&self.spec.resources.limits, &resource, self.features)
                .unwrap_or_else(|| peak(self.spec, limit).amount);
            let amount = if limit == Quantity::ZERO { 0 } else { self.with_overhead(&resource, limit) };
            (resource, amount)
        };
        self.resources(|amounts| &amounts.limits).into_iter().map(amount).collect()
    }

    fn with_overhead(&self, resource: &Resource, amount: Quantity) -> i64 {
        resource.amount_of(amount.plus(self.spec.overhead.get(resource.name()).copied().unwrap_or_default()))
    }

    fn total(&self, resource: &Resource, assumed: Quantity, honor_pod_level: bool) -> i64 {
        let of_containers = |figures: &[Figure]| {
            peak(self.spec, |container, resizable| {
                self.request(container, resizable, resource, figures).unwrap_or(assumed)
            })
            .amount
        };
        let of_pod = pod_level(&self.spec.resources.requests, resource, self.features).filter(|_| honor_pod_level);
        let amount = match of_pod {
            Some(wanted) => {
                let held = self
                    .resize
                    .and_then(|resize| resize.pod.as_ref())
                    .filter(|_| self.features.has(Feature::PodLevelResize));
                self.largest(Some(wanted), held, resource, &FIGURES).unwrap_or(wanted)
            }
            None if self.features.has(Feature::ResizeComparesTotals) => {
                FIGURES.iter().map(|figure| of_containers(&[*figure])).max().unwrap_or_default()
            }
            None => of_containers(&FIGURES),
        };
        self.with_overhead(resource, amount)
    }

    fn request(
        &self,
        container: &Container,
        resizable: bool,
        resource: &Resource,
        figures: &[Figure],
    ) -> Option<Quantity> {
        let held = self
            .resize
            .filter(|_| resizable)
            .and_then(|resize| resize.containers.iter().find(|held| held.name == container.name));
        self.largest(container.resources.requests.get(resource.name()).copied(), held, resource, figures)
    }

    fn largest(
        &self,
        wanted: Option<Quantity>,
        held: Option<&Held>,
        resource: &Resource,
        figures: &[Figure],
    ) -> Option<Quantity> {
        let Some(held) = held else { return wanted };
        let amount = |figure: &Figure| match figure {
            Figure::Wanted => wanted.filter(|_| !self.resize.is_some_and(|resize| resize.infeasible)),
            Figure::Allocated => held.allocated.get(resource.name()).copied(),
            Figure::Actual => held.actual.requests.get(resource.name()).copied(),
        };
        figures.iter().filter_map(amount).max()
    }

    /// Through 1.31 a placed pod's sidecars count for scoring only while its init containers run.
    fn scored_without_sidecars(&self, resource: &Resource, assumed: Quantity) -> i64 {
        let of_app = |container| self.request(container, true, resource, &FIGURES).unwrap_or(assumed);
        let mut highest = self.spec.containers.iter().map(of_app).fold(Quantity::ZERO, Quantity::plus);
        let mut sidecars = None;
        for container in self.spec.init_containers.iter() {
            let own = container.resources.requests.get(resource.name()).copied();
            let running = own.into_iter().chain(sidecars).reduce(Quantity::plus);
            if container.is_sidecar() {
                sidecars = running;
            }
            highest = highest.max(running.unwrap_or(assumed));
        }
        self.with_overhead(resource, highest)
    }
}
