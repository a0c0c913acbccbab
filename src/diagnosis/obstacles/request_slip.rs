//! A request that would be reasonable in another unit.

use itertools::Itertools;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::oversize::Oversize;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::shortfall::Shortfall;
use crate::fixes::amounts::{MI, request};
use crate::fixes::{Blocker, Candidate, Case, FilterFailure, Impact};
use crate::model::{Container, Quantity, Resource, Text};
use crate::simulation::{Amount, Edit};
use crate::words::{self, Wording};

entries! {
    REQUEST_UNIT_SLIP = "request-unit-slip",
        "A request would be reasonable in another unit",
        "Correct the unit of the request in the template";
}

#[derive(Clone, Debug, PartialEq)]
pub struct RequestSlip {
    largest: Shortfall,
    container: Text,
    written: Quantity,
    meant: Quantity,
    /// Its limit, if that is in the same unit.
    limit: Option<Quantity>,
}

impl Rule for RequestSlip {
    fn entry(&self) -> &'static Entry {
        &REQUEST_UNIT_SLIP
    }
}

impl ObstacleRule for RequestSlip {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        // A request that some node could hold is no slip.
        let oversize = Oversize::of(scene).filter(|oversize| oversize.of_any_node)?;
        scene.context.pod.spec.all_containers().find_map(|container| slip(container, &oversize.largest))
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let largest = &self.largest;
        let resource = &largest.resource;
        let [asked, meant] = [self.written, self.meant].map(|value| words::quantity(resource, value));
        let (brief, reading, fault) = match resource {
            Resource::Cpu => (
                format!("{asked} cores"),
                format!("cpu \"{asked}\", which is {asked} whole cores"),
                "The m suffix is probably missing",
            ),
            _ => (format!("{asked} {resource}"), format!("{asked} of {resource}"), "The unit is probably wrong"),
        };
        let limit = self.limit.filter(|limit| *limit >= self.written);
        let limit =
            limit.map(|limit| format!(", and likewise in its limit of \"{}\"", words::quantity(resource, limit)));
        Wording::new(
            format!("requests {brief}; meant {meant}?"),
            format!(
                "Container {} requests {reading}; the largest node has {}. {fault} ({meant}){}.",
                self.container,
                largest.whole(),
                limit.unwrap_or_default()
            ),
        )
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        let Blocker::Size(resource) = failure.blocker else { return Vec::new() };
        correction(failure.case, resource).into_iter().collect()
    }
}

/// Cores for millicores, or Gi for Mi: far beyond the largest node, and unremarkable a thousand times smaller.
fn slip(container: &Container, largest: &Shortfall) -> Option<RequestSlip> {
    let resource = &largest.resource;
    let written = *container.resources.requests.get(resource.name())?;
    let amount = resource.amount_of(written);
    let factor = match resource {
        Resource::Cpu => 1000,
        _ if !resource.is_bytes() => return None,
        _ if amount % (1 << 30) == 0 => 1024,
        _ => 1000,
    };
    // Below these, the amount as written is one that people do ask of a large machine.
    let least = if *resource == Resource::Cpu { 50 } else { 100 << 20 };
    let plausible = least..=largest.allocatable;
    let is_slip = amount % factor == 0 && amount / 2 > largest.allocatable && plausible.contains(&(amount / factor));
    let limit = container.resources.limits.get(resource.name()).copied();
    is_slip.then(|| RequestSlip {
        largest: largest.clone(),
        container: container.name.clone(),
        written,
        meant: resource.quantity_of(amount / factor),
        limit,
    })
}

/// Cores that were meant as millicores, or gibibytes as mebibytes.
pub fn correction(case: &Case<'_>, resource: &Resource) -> Option<Candidate> {
    let (unit, meant, least) = match resource {
        Resource::Cpu => (1000, 1, 50),
        Resource::Memory => (1024 * MI, MI, 128),
        _ => return None,
    };
    let largest = case.cluster.nodes().iter().map(|node| node.allocatable.get(resource)).max()?;
    let corrected = |container: &Container, is_limit| {
        let list = if is_limit { &container.resources.limits } else { &container.resources.requests };
        let amount = resource.amount_of(*list.get(resource.name())?);
        let is_slip = amount % unit == 0 && amount / unit >= least && amount / 2 > largest;
        is_slip.then(|| Amount { is_limit, ..request(container, resource, amount / unit * meant) })
    };
    let amounts = case
        .pod
        .spec
        .all_containers()
        .flat_map(|container| [false, true].map(|is_limit| corrected(container, is_limit)));
    let amounts = amounts.flatten().collect_vec();
    (!amounts.is_empty()).then(|| case.edit(Impact::Correction, Edit::Resources(amounts)))
}
