//! The search for devices that meet all of a pod's claims on one node: depth first, and the first solution wins.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::cel::{SelectorError, Selectors};
use crate::cluster::{Cluster, NodeInfo};
use crate::engine::device_fault::DeviceFault;
use crate::engine::reason::Reason;
use crate::model::{
    AllocatedDevice, AllocationMode, Device, DeviceAsk, DeviceConstraint, DeviceRequest, Feature, ResourceClaim,
    SliceSpec, Text,
};

const MAX_DEVICES_PER_CLAIM: usize = 32;
/// Stands in for the scheduler's ten-second limit, since the engine has no clock.
const MAX_STEPS: usize = 200_000;
/// The search recurses once for each device and request, so this bounds the stack.
const MAX_DEPTH: usize = 512;

#[derive(Default)]
pub struct Solution {
    pub devices: Vec<(Arc<ResourceClaim>, Vec<AllocatedDevice>)>,
    /// For each request with alternatives, the position of the one that was chosen.
    pub alternatives: Vec<usize>,
}

pub struct Allocator<'a> {
    cluster: &'a Cluster,
    local_slices: HashMap<&'a Text, Vec<&'a SliceSpec>>,
    shared_slices: Vec<&'a SliceSpec>,
    /// By driver, pool and name.
    in_use: HashSet<(&'a Text, &'a Text, &'a Text)>,
    selectors: Selectors,
}

/// A device that reaches the node.
struct Offer<'a> {
    slice: &'a SliceSpec,
    device: &'a Device,
    in_use: bool,
    /// Its pool names a device twice.
    invalid: bool,
}

impl Offer<'_> {
    fn id(&self, admin_access: bool) -> AllocatedDevice {
        let driver = self.slice.driver.clone();
        let pool = self.slice.pool.name.clone();
        AllocatedDevice { driver, pool, device: self.device.name.clone(), admin_access }
    }
}

impl<'a> Allocator<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let objects = cluster.objects();
        let slices =
            objects.resource_slices.iter().map(|slice| &slice.spec).filter(|slice| !slice.per_device_node_selection);
        let (shared_slices, local): (Vec<_>, Vec<_>) = slices.partition(|slice| slice.node_name.is_empty());
        let mut local_slices = HashMap::<_, Vec<_>>::default();
        for slice in local {
            local_slices.entry(&slice.node_name).or_default().push(slice);
        }
        let results = objects
            .resource_claims
            .iter()
            .flat_map(|claim| &claim.status.allocation)
            .flat_map(|allocation| &allocation.devices.results);
        let in_use = results
            .filter(|result| !result.admin_access)
            .map(|result| (&result.driver, &result.pool, &result.device))
            .collect();
        Self { cluster, local_slices, shared_slices, in_use, selectors: Selectors::default() }
    }

    /// The node's devices, and the first pool that is incomplete or invalid, with the scheduler's words for its state.
    fn offers(&self, node: &NodeInfo) -> (Vec<Offer<'a>>, Option<(&'a SliceSpec, &'static str)>) {
        let reaches = |slice: &&&SliceSpec| {
            slice.all_nodes || slice.node_selector.as_ref().is_some_and(|selector| selector.matches(&node.node))
        };
        let local = self.local_slices.get(node.name()).into_iter().flatten();
        let pool = |slice: &&'a SliceSpec| (&slice.driver, &slice.pool.name);
        let slices = local.chain(self.shared_slices.iter().filter(reaches)).copied().sorted_by_key(pool).collect_vec();
        let passes_over = self.cluster.features().has(Feature::BrokenPoolsArePassedOver);

        let mut offers = Vec::new();
        let mut broken = None;
        for generations in slices.chunk_by(|a, b| pool(a) == pool(b)) {
            let newest = generations.iter().copied().max_set_by_key(|slice| slice.pool.generation);
            let devices = || newest.iter().flat_map(|slice| slice.devices.iter().map(move |device| (*slice, device)));
            let incomplete = newest.iter().any(|slice| slice.pool.resource_slice_count != newest.len());
            let invalid = !devices().map(|(_, device)| &device.name).all_unique();
            if incomplete || invalid {
                broken = broken.or(Some((generations[0], if incomplete { "being updated" } else { "invalid" })));
                if passes_over {
                    continue;
                }
            }
            let usable = devices()
                .filter(|(_, device)| device.consumes_counters.is_empty() && device.binding_conditions.is_empty());
            offers.extend(usable.map(|(slice, device)| Offer {
                slice,
                device,
                invalid,
                in_use: self.in_use.contains(&(&slice.driver, &slice.pool.name, &device.name)),
            }));
        }
        (offers, broken)
    }

    pub fn allocate(&self, claims: &[Arc<ResourceClaim>], node: &NodeInfo) -> Result<Solution, Reason> {
        if claims.is_empty() {
            return Ok(Solution::default());
        }
        let (offers, broken) = self.offers(node);
        let mut search = Search {
            allocator: self,
            offers,
            requests: Vec::new(),
            taken: Vec::new(),
            selected: HashMap::default(),
            steps: 0,
        };
        for claim in claims {
            search.add_claim(claim, broken)?;
        }
        if search.meet_request(0)? { Ok(search.solution(claims)) } else { Err(search.nearest_miss()) }
    }
}

struct Request<'c> {
    claim: &'c Arc<ResourceClaim>,
    spec: &'c DeviceRequest,
    /// For each alternative that asks for all devices: which those are.
    all: Vec<Option<Vec<usize>>>,
    chosen: usize,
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
    fn has_subrequest_faults(&self) -> bool {
        !self.allocator.cluster.features().has(Feature::SubrequestFaultsFixed)
    }

    fn add_claim(&mut self, claim: &'s Arc<ResourceClaim>, broken: Option<(&SliceSpec, &str)>) -> Result<(), Reason> {
        let mut least = 0_usize;
        for spec in &claim.spec.devices.requests {
            let request = self.requests.len();
            self.requests.push(Request { claim, spec, all: Vec::new(), chosen: 0 });
            for (alternative, ask) in spec.alternatives().iter().enumerate() {
                let all = match broken {
                    _ if ask.allocation_mode != AllocationMode::All => None,
                    Some((slice, state)) => {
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
        (0..self.offers.len())
            .filter_map(|offer| self.selects(slot, offer).map(|yes| yes.then_some(offer)).transpose())
            .collect()
    }

    fn selects(&mut self, slot: Slot, offer: usize) -> Result<bool, Reason> {
        if let Some(known) = self.selected.get(&(slot, offer)) {
            return Ok(*known);
        }
        let (request, Offer { slice, device, .. }) = (&self.requests[slot.request], &self.offers[offer]);
        let ask = request.ask(slot.alternative);
        let class = self.allocator.cluster.objects().device_classes.named(&ask.device_class_name);
        let lists = [
            ("class", ask.device_class_name.to_string(), class.map_or(&[][..], |class| &class.spec.selectors)),
            ("claim", request.claim.metadata.key().to_string(), &ask.selectors),
        ];
        let mut selected = true;
        for (what, name, selectors) in lists {
            for (index, selector) in selectors.iter().enumerate() {
                selected = selected
                    && self.allocator.selectors.test(&selector.cel.expression, &slice.driver, device).map_err(
                        |error| match error {
                            SelectorError::NoSuchKey(key) => Reason::Error(
                                format!("{what} {name}: selector #{index}: CEL runtime error: no such key: {key}")
                                    .into(),
                            ),
                            SelectorError::Unsupported(why) => Reason::Device(DeviceFault::Undecided(
                                format!("selector #{index} of {what} {name} can't be evaluated: {why}").into(),
                            )),
                        },
                    )?;
            }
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
                    self.offers[offer].id(false)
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
            if let Offer { invalid: true, slice, .. } = self.offers[offer] {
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
        let solved = rest(self)?;
        if !solved {
            self.taken.pop();
        }
        Ok(solved)
    }

    fn of_same_claim(&self, slot: Slot) -> impl Iterator<Item = &(Slot, usize)> {
        let claim = self.requests[slot.request].claim;
        self.taken.iter().filter(move |(other, _)| Arc::ptr_eq(self.requests[other.request].claim, claim))
    }

    fn is_available(&self, slot: Slot, offer: usize) -> bool {
        let ask = self.requests[slot.request].ask(slot.alternative);
        let features = self.allocator.cluster.features();
        let mut taints = self.offers[offer].device.taints.iter().filter(|_| features.has(Feature::DeviceTaints));
        let free = if ask.admin_access {
            !self.of_same_claim(slot).any(|(_, taken)| *taken == offer)
        } else {
            !self.offers[offer].in_use && !self.taken.iter().any(|(_, taken)| *taken == offer)
        };
        free && taints.all(|taint| !taint.repels() || taint.is_tolerated(&ask.tolerations, features))
    }

    fn meets_constraints(&self, slot: Slot, offer: usize) -> bool {
        let covers = |constraint: &DeviceConstraint, slot: Slot| {
            self.requests[slot.request].is_covered_by(constraint, slot.alternative)
        };
        let constraints = self.requests[slot.request].claim.spec.devices.constraints.iter();
        constraints.filter(|constraint| !constraint.match_attribute.is_empty() && covers(constraint, slot)).all(
            |constraint| {
                let value = |offer: usize| {
                    self.offers[offer].device.attribute(&self.offers[offer].slice.driver, &constraint.match_attribute)
                };
                let mut peers = self.of_same_claim(slot).filter(|(other, _)| covers(constraint, *other));
                value(offer).is_some() && peers.all(|(_, peer)| value(*peer) == value(offer))
            },
        )
    }

    fn solution(&self, claims: &[Arc<ResourceClaim>]) -> Solution {
        let of_claim = |claim: &Arc<ResourceClaim>| {
            let own = self.taken.iter().filter(|(slot, _)| Arc::ptr_eq(self.requests[slot.request].claim, claim));
            let id = |(slot, offer): &(Slot, usize)| {
                self.offers[*offer].id(self.requests[slot.request].ask(slot.alternative).admin_access)
            };
            (claim.clone(), own.map(id).collect())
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
