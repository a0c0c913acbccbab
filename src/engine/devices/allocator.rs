//! The search for devices that meet all of a pod's claims on one node: depth first, and the first solution wins.

use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::capacity::{consumption, has_room};
use super::cel::{SelectorError, Selectors};
use super::pools::{Flaw, Inventory, Offer, Stock, amounts};
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::device_fault::DeviceFault;
use crate::engine::reason::Reason;
use crate::model::{
    AllocatedDevice, AllocationMode, DeviceAsk, DeviceClass, DeviceConstraint, DeviceRequest, Feature, Quantity,
    ResourceClaim, SliceSpec, Text, TextMap, Uid,
};

const MAX_DEVICES_PER_CLAIM: usize = 32;
/// Stands in for the scheduler's ten-second limit, since the engine has no clock.
const MAX_STEPS: usize = 200_000;
/// The search recurses once for each device and request, so this bounds the stack.
const MAX_DEPTH: usize = 512;
const MISSING_KEY_HINT: &str = ". consider using CEL optional chaining (.? followed by orValue()) or guarding the check with has() for optional fields";

#[derive(Default)]
pub struct Solution {
    pub devices: Vec<(Arc<ResourceClaim>, Vec<AllocatedDevice>)>,
    /// For each request with alternatives, the position of the one that was chosen.
    pub alternatives: Vec<usize>,
}

pub struct Allocator<'a> {
    cluster: &'a Cluster,
    inventory: Inventory<'a>,
    selectors: Arc<Selectors>,
}

impl<'a> Allocator<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, inventory: Inventory::new(cluster), selectors: cluster.devices().of_selectors.of() }
    }

    pub fn allocate(&self, claims: &[Arc<ResourceClaim>], node: &NodeInfo) -> Result<Solution, Reason> {
        if claims.is_empty() {
            return Ok(Solution::default());
        }
        let Stock { offers, flawed } = self.inventory.stock(node);
        let mut search = Search {
            allocator: self,
            offers,
            requests: Vec::new(),
            taken: Vec::new(),
            selected: HashMap::default(),
            steps: 0,
        };
        for claim in claims {
            search.add_claim(claim, flawed.first())?;
        }
        if search.meet_request(0)? {
            return Ok(search.solution(claims));
        }
        let invalid =
            flawed.iter().find(|(_, flaw)| *flaw == Flaw::Invalid && search.has(Feature::BrokenPoolsArePassedOver));
        Err(invalid.map_or_else(
            || search.nearest_miss(),
            |(slice, _)| {
                Reason::Device(DeviceFault::InvalidPool(format!("{}/{}", slice.driver, slice.pool.name).into()))
            },
        ))
    }

    /// How many of the node's devices the class selects, and how many of those are allocated.
    pub fn count(&self, class: &DeviceClass, node: &NodeInfo) -> (usize, usize) {
        let mut offers = self.inventory.stock(node).offers;
        offers.retain(|Offer { slice, device, .. }| {
            let mut selectors = class.spec.selectors.iter();
            selectors.all(|own| self.selectors.test(&own.cel.expression, &slice.driver, device) == Ok(true))
        });
        (offers.len(), offers.iter().filter(|offer| !offer.holds.is_empty()).count())
    }
}

struct Request<'c> {
    claim: &'c Arc<ResourceClaim>,
    spec: &'c DeviceRequest,
    /// For each alternative that asks for all devices: which those are.
    all: Vec<Option<Vec<usize>>>,
    chosen: usize,
    /// The one device of it that `distinctAttribute` remembers through 1.36.
    latest: Option<usize>,
}

impl Request<'_> {
    fn ask(&self, alternative: usize) -> &DeviceAsk {
        &self.spec.alternatives()[alternative]
    }

    fn wanted(&self, alternative: usize) -> usize {
        let count = || usize::try_from(self.ask(alternative).count).unwrap_or(0).max(1);
        self.all[alternative].as_ref().map_or_else(count, Vec::len)
    }

    fn is_covered_by(&self, constraint: &DeviceConstraint, alternative: usize) -> bool {
        let name = self.spec.name.as_str();
        let sub = self.ask(alternative).name.as_str();
        let names_it = |listed: &Text| listed == name || listed.split_once('/') == Some((name, sub));
        constraint.requests.is_empty() || constraint.requests.iter().any(names_it)
    }

    fn error(&self, alternative: usize, text: &str) -> Reason {
        let name = self.ask(alternative).name.non_empty().unwrap_or(&self.spec.name);
        Reason::Error(format!("claim {}, request {name}: {text}", self.claim.metadata.key()).into())
    }
}

/// One alternative of one request.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    request: usize,
    alternative: usize,
}

struct Search<'s, 'a> {
    allocator: &'s Allocator<'a>,
    offers: Vec<Offer<'a>>,
    requests: Vec<Request<'s>>,
    /// Offers by position, with what they were taken for.
    taken: Vec<(Slot, usize)>,
    selected: HashMap<(Slot, usize), bool>,
    steps: usize,
}

impl<'s> Search<'s, '_> {
    fn has(&self, feature: Feature) -> bool {
        self.allocator.cluster.features().has(feature)
    }

    fn has_subrequest_faults(&self) -> bool {
        !self.has(Feature::SubrequestFaultsFixed)
    }

    fn ask(&self, slot: Slot) -> &DeviceAsk {
        self.requests[slot.request].ask(slot.alternative)
    }

    fn add_claim(&mut self, claim: &'s Arc<ResourceClaim>, broken: Option<&(&SliceSpec, Flaw)>) -> Result<(), Reason> {
        let mut least = 0_usize;
        for spec in &claim.spec.devices.requests {
            let request = self.requests.len();
            self.requests.push(Request { claim, spec, all: Vec::new(), chosen: 0, latest: None });
            for (alternative, ask) in spec.alternatives().iter().enumerate() {
                let all = match broken {
                    _ if ask.allocation_mode != AllocationMode::All => None,
                    Some((slice, flaw)) => {
                        let state = flaw.state();
                        let text = format!(
                            "asks for all devices, but resource pool {}/{} is currently {state}",
                            slice.driver, slice.pool.name
                        );
                        return Err(self.requests[request].error(alternative, &text));
                    }
                    None => Some(self.all_selected(Slot { request, alternative })?),
                };
                self.requests[request].all.push(all);
            }
            let smallest =
                (0..spec.alternatives().len()).map(|alternative| self.requests[request].wanted(alternative)).min();
            least = least.saturating_add(smallest.unwrap_or(0));
        }
        if least > MAX_DEVICES_PER_CLAIM {
            let text = format!(
                "claim {}: number of requested devices {least} exceeds the claim limit of {MAX_DEVICES_PER_CLAIM}",
                claim.metadata.key()
            );
            return Err(Reason::Error(text.into()));
        }
        Ok(())
    }

    fn all_selected(&mut self, slot: Slot) -> Result<Vec<usize>, Reason> {
        // Through 1.35 the second alternative is handed the first one's answer.
        if let ([Some(first)], true) = (&self.requests[slot.request].all[..], self.has_subrequest_faults()) {
            return Ok(first.clone());
        }
        let mut all = Vec::new();
        for offer in 0..self.offers.len() {
            if self.selects(slot, offer)? && (self.has(Feature::SharingFaultsFixed) || self.has_capacity(slot, offer)) {
                all.push(offer);
            }
        }
        Ok(all)
    }

    fn selects(&mut self, slot: Slot, offer: usize) -> Result<bool, Reason> {
        if let Some(known) = self.selected.get(&(slot, offer)) {
            return Ok(*known);
        }
        let (request, Offer { slice, device, .. }) = (&self.requests[slot.request], &self.offers[offer]);
        let ask = request.ask(slot.alternative);
        let class = self.allocator.cluster.objects().device_classes.named(&ask.device_class_name);
        let claim = request.claim.metadata.key();
        let lists = [
            ("class", &ask.device_class_name as &dyn Display, class.map_or(&[][..], |class| &class.spec.selectors)),
            ("claim", &claim, &ask.selectors),
        ];
        let hint = if self.has(Feature::MissingKeyHasHint) { MISSING_KEY_HINT } else { "" };
        let mut selected = true;
        for (what, name, selectors) in lists {
            for (index, selector) in selectors.iter().enumerate() {
                selected = selected
                    && self.allocator.selectors.test(&selector.cel.expression, &slice.driver, device).map_err(
                        |error| match error {
                            SelectorError::NoSuchKey(key) => Reason::Error(
                                format!(
                                    "{what} {name}: selector #{index}: CEL runtime error: no such key: {key}{hint}"
                                )
                                .into(),
                            ),
                            SelectorError::Unsupported(why) => Reason::Device(DeviceFault::Undecided(
                                format!("selector #{index} of {what} {name} can't be evaluated: {why}").into(),
                            )),
                        },
                    )?;
            }
        }
        if self.has(Feature::DeviceSharing) {
            selected = selected && consumption(ask, device).is_some_and(|own| has_room(device, &[&own].into_iter()));
        }
        self.selected.insert((slot, offer), selected);
        Ok(selected)
    }

    fn meet_request(&mut self, request: usize) -> Result<bool, Reason> {
        let Some(count) = self.requests.get(request).map(|request| request.all.len()) else { return Ok(true) };
        for alternative in 0..count {
            self.requests[request].chosen = alternative;
            if self.fill(Slot { request, alternative }, 0, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Finds the slot's next device, with `done` found so far. Like devices are tried in one order only, from `first`
    /// on.
    fn fill(&mut self, slot: Slot, done: usize, first: usize) -> Result<bool, Reason> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.taken.len() + slot.request > MAX_DEPTH {
            return Err(Reason::Device(DeviceFault::Undecided(
                "there are too many combinations of devices to try".into(),
            )));
        }
        let request = &self.requests[slot.request];
        let wanted = request.wanted(slot.alternative);
        if wanted == 0 {
            return Ok(false);
        }
        if done >= wanted {
            return self.meet_request(slot.request + 1);
        }
        if self.of_same_claim(slot).count().saturating_add(wanted - done) > MAX_DEVICES_PER_CLAIM {
            return Ok(false);
        }
        if let Some(all) = &request.all[slot.alternative] {
            let offer = all[done];
            if !self.is_available(slot, offer) {
                return Ok(false);
            }
            if !self.meets_constraints(slot, offer) {
                let text = format!(
                    "cannot add device {} because a claim constraint would not be satisfied",
                    self.result(slot, offer)
                );
                return Err(request.error(slot.alternative, &text));
            }
            // Through 1.35 the scheduler forgets here which alternative it is on.
            let next = if self.has_subrequest_faults() { Slot { alternative: 0, ..slot } } else { slot };
            return self.with_taken(slot, offer, |search| search.fill(next, done + 1, 0));
        }
        for offer in first..self.offers.len() {
            if !self.is_available(slot, offer) || !self.selects(slot, offer)? {
                continue;
            }
            if let Offer { is_in_invalid_pool: true, slice, .. } = self.offers[offer] {
                return Err(Reason::Error(
                    format!("pool {} is invalid: a device name repeats", slice.pool.name).into(),
                ));
            }
            if self.meets_constraints(slot, offer)
                && self.with_taken(slot, offer, |search| search.fill(slot, done + 1, offer + 1))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps the device if `rest` succeeds.
    fn with_taken(
        &mut self,
        slot: Slot,
        offer: usize,
        rest: impl FnOnce(&mut Self) -> Result<bool, Reason>,
    ) -> Result<bool, Reason> {
        self.taken.push((slot, offer));
        self.requests[slot.request].latest = Some(offer);
        let solved = rest(self)?;
        if !solved {
            self.requests[slot.request].latest = None;
            self.taken.pop();
        }
        Ok(solved)
    }

    fn of_same_claim(&self, slot: Slot) -> impl Iterator<Item = &(Slot, usize)> {
        let claim = self.requests[slot.request].claim;
        self.taken.iter().filter(move |(other, _)| Arc::ptr_eq(self.requests[other.request].claim, claim))
    }

    fn is_shared(&self, offer: usize) -> bool {
        self.offers[offer].device.allow_multiple_allocations && self.has(Feature::DeviceSharing)
    }

    fn is_taken(&self, offer: usize) -> bool {
        self.taken.iter().any(|(_, taken)| *taken == offer)
    }

    fn is_available(&self, slot: Slot, offer: usize) -> bool {
        let (ask, Offer { holds, taints, .. }) = (self.ask(slot), &self.offers[offer]);
        let is_free = if self.is_shared(offer) {
            (ask.admin_access || holds.iter().all(|hold| hold.share_id.is_set())) && self.has_capacity(slot, offer)
        } else if ask.admin_access {
            !self.of_same_claim(slot).any(|(_, taken)| *taken == offer)
        } else {
            holds.is_empty() && !self.is_taken(offer)
        };
        let features = self.allocator.cluster.features();
        is_free
            && taints.iter().all(|taint| !taint.repels() || taint.is_tolerated(&ask.tolerations, features))
            && self.has_counters(offer)
    }

    /// What the slot would take of a shared device. It is empty for any other.
    fn share(&self, slot: Slot, offer: usize) -> TextMap<Quantity> {
        let share = self.is_shared(offer).then(|| consumption(self.ask(slot), self.offers[offer].device));
        share.flatten().unwrap_or_default()
    }

    fn has_capacity(&self, slot: Slot, offer: usize) -> bool {
        let Offer { device, holds, .. } = &self.offers[offer];
        let slots = self.taken.iter().filter(|(_, taken)| *taken == offer).map(|(slot, _)| *slot).chain([slot]);
        let shares = slots.map(|slot| self.share(slot, offer)).collect_vec();
        has_room(device, &holds.iter().map(|hold| &hold.consumed_capacity).chain(&shares))
    }

    /// A shared device takes its counters once, for its first user.
    fn has_counters(&self, offer: usize) -> bool {
        let Offer { device, counters, holds, .. } = &self.offers[offer];
        if device.consumes_counters.is_empty() || (self.is_shared(offer) && (!holds.is_empty() || self.is_taken(offer)))
        {
            return true;
        }
        let siblings = self.taken.iter().map(|(_, taken)| *taken).unique().map(|taken| &self.offers[taken]);
        let siblings = siblings.filter(|other| Rc::ptr_eq(&other.counters, counters) && other.holds.is_empty());
        let takings = siblings.flat_map(|other| &other.device.consumes_counters).flat_map(amounts).collect_vec();
        device.consumes_counters.iter().flat_map(amounts).all(|(counter, own)| {
            let taken = takings.iter().filter(|(other, _)| *other == counter).map(|(_, amount)| *amount);
            counters.get(&counter).is_some_and(|left| taken.fold(own, Quantity::plus) <= *left)
        })
    }

    fn meets_constraints(&self, slot: Slot, offer: usize) -> bool {
        let covers = |constraint: &DeviceConstraint, slot: Slot| {
            self.requests[slot.request].is_covered_by(constraint, slot.alternative)
        };
        let constraints = self.requests[slot.request].claim.spec.devices.constraints.iter();
        constraints.filter(|constraint| covers(constraint, slot)).all(|constraint| {
            let DeviceConstraint { match_attribute, distinct_attribute, .. } = constraint;
            let Some(name) = match_attribute.non_empty().or(distinct_attribute.non_empty()) else { return true };
            let value = |offer: usize| self.offers[offer].device.attribute(&self.offers[offer].slice.driver, name);
            let is_remembered = |other: Slot, peer: usize| {
                self.has(Feature::SharingFaultsFixed) || self.requests[other.request].latest == Some(peer)
            };
            let gets_on = |(other, peer): &(Slot, usize)| match (name == match_attribute, value(*peer) == value(offer))
            {
                (true, is_equal) => is_equal,
                (false, is_equal) => !is_equal || !is_remembered(*other, *peer),
            };
            value(offer).is_some()
                && self.of_same_claim(slot).filter(|(other, _)| covers(constraint, *other)).all(gets_on)
        })
    }

    fn result(&self, slot: Slot, offer: usize) -> AllocatedDevice {
        let (ask, Offer { slice, device, .. }) = (self.ask(slot), &self.offers[offer]);
        let request = [&self.requests[slot.request].spec.name].into_iter().chain(ask.name.non_empty()).join("/");
        AllocatedDevice {
            driver: slice.driver.clone(),
            pool: slice.pool.name.clone(),
            device: device.name.clone(),
            admin_access: ask.admin_access,
            share_id: if self.is_shared(offer) { Uid::new(&format!("share of {request}")) } else { Uid::default() },
            consumed_capacity: self.share(slot, offer),
            request: request.into(),
            ..AllocatedDevice::default()
        }
    }

    fn solution(&self, claims: &[Arc<ResourceClaim>]) -> Solution {
        let of_claim = |claim: &Arc<ResourceClaim>| {
            let own = self.taken.iter().filter(|(slot, _)| Arc::ptr_eq(self.requests[slot.request].claim, claim));
            (claim.clone(), own.map(|(slot, offer)| self.result(*slot, *offer)).collect())
        };
        let with_alternatives = self.requests.iter().filter(|request| !request.spec.first_available.is_empty());
        Solution {
            devices: claims.iter().map(of_claim).collect(),
            alternatives: with_alternatives.map(|request| request.chosen).collect(),
        }
    }

    /// Describes a failed search by the request that lacks the most, each taken at its most modest alternative.
    fn nearest_miss(&mut self) -> Reason {
        let mut worst = None;
        for request in 0..self.requests.len() {
            let alternatives =
                (0..self.requests[request].all.len()).map(|alternative| self.stock(Slot { request, alternative }));
            let best = alternatives.min_by_key(|(lack, _)| *lack);
            worst = worst.into_iter().chain(best).rev().max_by_key(|(lack, _)| *lack);
        }
        Reason::Device(
            worst.map_or_else(|| DeviceFault::Undecided("the claims hold no request".into()), |(_, fault)| fault),
        )
    }

    fn stock(&mut self, slot: Slot) -> (usize, DeviceFault) {
        let matching = (0..self.offers.len()).filter(|offer| self.selects(slot, *offer).unwrap_or(false)).collect_vec();
        let free = matching.iter().filter(|offer| self.is_available(slot, **offer)).count();
        let request = &self.requests[slot.request];
        let claim = request.claim.metadata.name.clone();
        let class = request.ask(slot.alternative).device_class_name.clone();
        let wanted = request.wanted(slot.alternative).max(1);
        (wanted.saturating_sub(free), DeviceFault::TooFew { claim, class, wanted, matching: matching.len(), free })
    }
}
