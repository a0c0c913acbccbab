//! Where the request that doesn't fit comes from, unless that is simply the pod's one container.

use itertools::Itertools;

use super::rule::{Finding, Place, RemarkRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::{Obstacle, TooLarge};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::stage::Stage;
use crate::engine::Context;
use crate::model::{Container, LimitRule, Quantity, Resource, Text, Time, peak, pod_level};
use crate::words::{self, spoken};

entries! {
    INIT_PEAK = "init-container-peak",
        "The request that doesn't fit is an init container's",
        "Lower the init container's request, or its limit if it sets no request";
}

const MAX_PARTS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Makeup {
    /// The pod's own `resources` set it.
    PodLevel { resource: Resource, amount: Quantity },
    /// An init container, not the app, sets it. That is `decisive` if the app alone would fit.
    InitPeak {
        resource: Resource,
        container: Text,
        own: Quantity,
        from_limit: bool,
        sidecars: Vec<(Text, Quantity)>,
        decisive: bool,
    },
    /// It is their sum. `default_of` is a LimitRange that probably filled one of them in.
    Parts {
        resource: Resource,
        containers: Vec<(Text, Quantity)>,
        overhead: Option<Quantity>,
        default_of: Option<(Text, Quantity)>,
    },
}

impl Makeup {
    /// `5 cores for app, 100m for the injected proxy`, if that is all that there is to say.
    pub fn sum(&self, is_injected: impl Fn(&Text) -> bool) -> Option<String> {
        let Self::Parts { resource, containers, overhead: None, default_of: None } = self else { return None };
        let part = |(name, amount): &(Text, Quantity)| {
            format!("{} for {}{name}", written(resource, *amount), if is_injected(name) { "the injected " } else { "" })
        };
        (containers.len() <= MAX_PARTS).then(|| containers.iter().map(part).join(", "))
    }
}

impl Rule for Makeup {
    fn entry(&self) -> &'static Entry {
        &INIT_PEAK
    }
}

impl RemarkRule for Makeup {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let context = finding.scene.context;
        let (resource, room) = match finding.obstacle {
            Obstacle::NoRoom(room) => room.nearest.first().map(|short| (&short.resource, short.free))?,
            Obstacle::TooLarge(TooLarge(oversize)) => (&oversize.largest.resource, oversize.largest.allocatable),
            Obstacle::WrongShape(shape) if finding.scene.stage == Stage::Size => (&shape.resource, shape.allocatable),
            _ => return None,
        };
        let spec = &context.pod.spec;
        let request = |container: &Container| container.resources.requests.get(resource.name()).copied();
        let part = |container: &Container| Some((container.name.clone(), request(container)?));
        let running = spec.containers.iter().chain(spec.sidecars()).filter_map(part).collect_vec();
        let overhead = spec.overhead.get(resource.name()).copied();

        if let Some(amount) = pod_level(&spec.resources.requests, resource, context.features) {
            return Some(Self::PodLevel { resource: resource.clone(), amount });
        }
        if let Some(init) = peak(spec, |container, _| request(container).unwrap_or_default()).init {
            let before = spec.init_containers.iter().take_while(|container| container.name != init.name);
            let steady = running.iter().fold(overhead.unwrap_or_default(), |sum, (_, amount)| sum.plus(*amount));
            return Some(Self::InitPeak {
                resource: resource.clone(),
                container: init.name.clone(),
                own: request(init).unwrap_or_default(),
                from_limit: request(init) == init.resources.limits.get(resource.name()).copied(),
                sidecars: before.filter(|container| container.is_sidecar()).filter_map(part).collect(),
                decisive: resource.amount_of(steady) <= room,
            });
        }
        let default_of = range_with_default(context, resource, &running);
        (running.len() > 1 || overhead.is_some() || default_of.is_some()).then(|| Self::Parts {
            resource: resource.clone(),
            containers: running,
            overhead,
            default_of,
        })
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        match self {
            Self::PodLevel { resource, amount } => {
                format!(
                    "The pod's own spec.resources sets the request of {}, whatever its containers ask.",
                    written(resource, *amount)
                )
            }
            Self::InitPeak { resource, container, own, from_limit, sidecars, .. } => {
                init_peak(resource, container, *own, *from_limit, sidecars)
            }
            Self::Parts { resource, containers, overhead, default_of } => {
                parts(resource, containers, *overhead, default_of.as_ref())
            }
        }
    }

    fn headline(&self) -> Option<String> {
        let Self::InitPeak { resource, container, own, sidecars, decisive: true, .. } = self else { return None };
        Some(format!("init container {container} raises {resource} to {}", total(resource, *own, sidecars)))
    }

    fn place(&self) -> Place {
        if matches!(self, Self::InitPeak { decisive: true, .. }) { Place::First } else { Place::AfterObstacle }
    }
}

/// A `LimitRange` whose default is just what one of the containers requests, and that amount.
fn range_with_default(
    context: &Context<'_>,
    resource: &Resource,
    requests: &[(Text, Quantity)],
) -> Option<(Text, Quantity)> {
    let default = |rule: &LimitRule| {
        let lists = [&rule.default_request, &rule.default, &rule.max];
        lists.into_iter().find_map(|list| list.get(resource.name())).copied().filter(|_| rule.scope == "Container")
    };
    context.cluster.objects().limit_ranges.in_namespace(context.pod.namespace()).find_map(|range| {
        let amount = range.spec.limits.iter().find_map(default)?;
        requests.iter().any(|(_, request)| *request == amount).then(|| (range.metadata.name.clone(), amount))
    })
}

fn written(resource: &Resource, value: Quantity) -> String {
    spoken(resource, words::quantity(resource, value))
}

fn total(resource: &Resource, own: Quantity, sidecars: &[(Text, Quantity)]) -> String {
    written(resource, sidecars.iter().fold(own, |sum, (_, amount)| sum.plus(*amount)))
}

fn init_peak(
    resource: &Resource,
    container: &Text,
    own: Quantity,
    from_limit: bool,
    sidecars: &[(Text, Quantity)],
) -> String {
    let total = total(resource, own, sidecars);
    let source = from_limit.then(|| format!("its limit of {}, which is also its request", written(resource, own)));
    let beside = sidecars.iter().map(|(name, amount)| {
        format!(", plus sidecar {name} ({}), which starts before it", written(resource, *amount))
    });
    let beside = beside.collect::<String>();
    let sum =
        source.or_else(|| (!beside.is_empty()).then(|| written(resource, own))).map(|own| format!(": {own}{beside}"));

    format!(
        "The pod's {resource} request of {total} comes from init container {container}, not from the app{}.",
        sum.unwrap_or_default()
    )
}

fn parts(
    resource: &Resource,
    containers: &[(Text, Quantity)],
    overhead: Option<Quantity>,
    default_of: Option<&(Text, Quantity)>,
) -> String {
    let own = containers.iter().map(|(name, amount)| format!("{} for {name}", written(resource, *amount)));
    let overhead = overhead.map(|amount| format!("{} of RuntimeClass overhead", written(resource, amount)));
    let parts = overhead.into_iter().chain(own).collect_vec();
    let sum = (parts.len() > 1).then(|| format!("Its request adds up from {}.", words::some(parts, MAX_PARTS)));
    let default = default_of.map(|(range, amount)| {
        format!("LimitRange {range} gives {} to a container that sets no request.", written(resource, *amount))
    });
    sum.into_iter().chain(default).join(" ")
}
