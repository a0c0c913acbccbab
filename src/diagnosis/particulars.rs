//! A cause taken apart, for labelled lines.

use itertools::Itertools;

use super::phrases::storage::PinnedDisk;
use super::reasons::{self, taint_state};
use super::stage::is_passing;
use crate::engine::{DeviceFault, Reason};
use crate::model::{NAME_FIELD, Operator, Resource};
use crate::words::{self, Scale, domain};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Particulars {
    /// `None` where what it needs and what the closest node lacks say it all.
    pub why: Option<String>,
    pub needs: Option<String>,
    pub closest: Option<String>,
    /// Sentences, or nothing.
    pub detail: String,
}

impl Particulars {
    /// For a cause that has nothing to do with the choice of a node.
    pub fn of_story(story: String) -> Self {
        Self { why: Some(story), ..Self::default() }
    }
}

/// What an obstacle that is a mere lack of room has to say.
pub struct Lack {
    pub needs: String,
    pub is_of_one_resource: bool,
    pub closest: String,
    pub detail: Vec<String>,
}

/// What would keep a reason from holding.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Need {
    Thing(String),
    /// To follow "a node".
    Place(String),
}

impl Need {
    pub fn of(reason: &Reason) -> Option<Self> {
        use Need::{Place, Thing};

        if let Some(disk) = PinnedDisk::of(reason) {
            let place = disk.node().map_or_else(|| disk.place.clone(), |node| format!("named {node}"));
            return Some(Place(format!("{place}, where its disk is")));
        }
        Some(match reason {
            Reason::Cordoned => Place("that isn't cordoned".to_owned()),
            Reason::Taint(taint) if is_passing(reason) => Place(format!("that isn't {}", taint_state(taint))),
            Reason::Taint(taint) => Place(format!("without the taint {taint}")),
            Reason::OtherNodeNamed(node) => Place(format!("named {node}")),
            Reason::Label { rule, .. } if rule.key == NAME_FIELD && rule.operator == Operator::In => {
                Place(format!("named {}", rule.values.iter().join(" or ")))
            }
            Reason::Label { rule, .. } => Place(format!("with {rule}")),
            Reason::SpreadLabelMissing(key) => Place(format!("with the label {key}")),
            Reason::DriverMissing(driver) => Place(format!("with CSI driver {driver}")),
            Reason::Skew { counts, .. } => {
                let rule = &counts.constraint;
                Place(format!("that keeps its {} skew within {}", domain(&rule.topology_key), rule.max_skew))
            }
            Reason::NoNeighbour { term, .. } => Place(format!("near a pod with {}", reasons::selection(term))),
            Reason::Avoids { term, .. } => Place(format!("away from pods with {}", reasons::selection(term))),
            Reason::RepelledBy { term, .. } => Place(format!("whose pods don't repel {}", reasons::selection(term))),
            Reason::PortTaken { port, .. } => Thing(format!("host port {port}")),
            Reason::Short { resource: Resource::Pods, .. } => Thing("a pod slot".to_owned()),
            Reason::Short { resource, request, .. } => Thing(Scale::of(resource, [*request]).named(*request)),
            Reason::NoVolume { claim, .. } | Reason::NoStorage { claim, .. } => Thing(format!("a PV for PVC {claim}")),
            Reason::DiskInUse { disk, .. } => Thing(format!("disk {disk}")),
            Reason::VolumeLimit { driver, adding, .. } => Thing(format!("{adding} more {driver} attachments")),
            Reason::Device(DeviceFault::TooFew { class, wanted, .. }) => Thing(format!("{wanted} of {class}")),
            Reason::Lacks(_, missing) => Thing(words::list(missing)),
            _ => return None,
        })
    }
}

/// `4 nvidia.com/gpu, on a node with pool=gpu`.
pub fn needs(all: impl IntoIterator<Item = Need>) -> Option<String> {
    let (mut things, mut places) = (Vec::new(), Vec::new());
    for need in all.into_iter().unique() {
        match need {
            Need::Thing(thing) => things.push(thing),
            Need::Place(place) => places.push(place),
        }
    }
    let node = (!places.is_empty()).then(|| format!("a node {}", places.join(", ")));
    let things = (!things.is_empty()).then(|| words::list(things));
    Some(things.into_iter().chain(node).join(", on ")).filter(|text| !text.is_empty())
}
