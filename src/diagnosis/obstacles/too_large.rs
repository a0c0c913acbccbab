//! The pod asks for more than a whole node has.

use super::request_slip;
use super::rule::{Extent, ObstacleRule, Telling};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::oversize::Oversize;
use crate::diagnosis::particulars::Lack;
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::fixes::proposers::requests;
use crate::fixes::{Blocker, Candidate, FilterFailure};
use crate::model::Resource;
use crate::words::Wording;

entries! {
    REQUEST_TOO_LARGE = "request-too-large",
        "The pod asks for more than a whole node has",
        "Lower the request, or add a larger node";
}

/// Kubelets keep back up to about this much of a machine.
const RESERVED_SHARE: i64 = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct TooLarge(pub Oversize);

impl TooLarge {
    /// For a request that was made to the size of the machine.
    fn reserved_share(&self) -> Option<&'static str> {
        let largest = &self.0.largest;
        let is_machine_sized = matches!(largest.resource, Resource::Cpu | Resource::Memory)
            && largest.request - largest.allocatable <= largest.request / RESERVED_SHARE;
        is_machine_sized.then_some("That is less than the machine's size, as the system keeps a share.")
    }
}

impl Rule for TooLarge {
    fn entry(&self) -> &'static Entry {
        &REQUEST_TOO_LARGE
    }
}

impl ObstacleRule for TooLarge {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        Oversize::of(scene).map(Self)
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let Oversize { largest, of_any_node } = &self.0;

        let needed = largest.needed();
        let which = if *of_any_node { "node" } else { "usable node" };
        let stated = largest.whole_as_stated().map(|own| format!(" ({own})")).unwrap_or_default();
        Wording::new(
            format!("needs {}, more than any {which} has", largest.needed_alone()),
            format!(
                "It needs {needed}, more than any {which} has even when empty: the largest, {}, has {}{stated} allocatable.",
                largest.node,
                largest.whole()
            ),
        )
        .then_some(self.reserved_share())
    }

    fn lack(&self, _: &Telling<'_>) -> Option<Lack> {
        let largest = &self.0.largest;
        Some(Lack {
            needs: largest.needed(),
            is_of_one_resource: true,
            closest: format!("{}, the largest, has only {} even when empty", largest.node, largest.whole()),
            detail: self.reserved_share().map(str::to_owned).into_iter().collect(),
        })
    }

    fn extent(&self) -> Extent {
        if self.0.of_any_node { Extent::AllNodes } else { Extent::LastNodes }
    }

    fn propose(failure: &FilterFailure<'_>) -> Vec<Candidate> {
        match failure.blocker {
            Blocker::Size(resource) if request_slip::correction(failure.case, resource).is_none() => {
                requests::lowering(failure)
            }
            _ => Vec::new(),
        }
    }
}
