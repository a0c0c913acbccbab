//! Why a pod's device claims can't be met.

use std::borrow::Cow;
use std::sync::Arc;

use crate::model::{Key, ResourceClaim, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceFault {
    NotCreated {
        pod: Key,
        template: Text,
    },
    ClaimMissing(Key),
    ClaimTerminating(Key),
    OwnedByAnother {
        claim: Key,
        pod: Key,
    },
    ClassMissing {
        request: Text,
        class: Text,
    },
    UnknownRequest {
        claim: Key,
        request: Text,
    },
    /// The request that the node is furthest from meeting. With enough free for each, a constraint or a rival request
    /// is to blame.
    TooFew {
        claim: Text,
        class: Text,
        wanted: usize,
        matching: usize,
        free: usize,
    },
    /// The search failed, and passed over this pool, whose slices contradict each other.
    InvalidPool(Text),
    AllocatedElsewhere(Arc<ResourceClaim>),
    /// A device of the claim reports one of its `bindingFailureConditions`.
    BindingFailed(Key),
    /// Where devices stand behind one extended resource, the node must list each of the others.
    Unlisted(Text),
    /// unpend can't tell: a selector that it can't evaluate, or a search that is too large.
    Undecided(Text),
}

impl DeviceFault {
    /// Whether the pod never enters the scheduler's queue, so that it gets no message at all.
    pub fn holds_back(&self) -> bool {
        matches!(
            self,
            Self::NotCreated { .. } | Self::ClaimMissing(_) | Self::ClaimTerminating(_) | Self::OwnedByAnother { .. }
        )
    }

    pub(super) fn scheduler_text(&self) -> Cow<'static, str> {
        match self {
            Self::NotCreated { pod, .. } => format!("pod \"{pod}\": ResourceClaim not created yet").into(),
            Self::ClaimMissing(claim) => format!("could not find ResourceClaim \"{claim}\"").into(),
            Self::ClaimTerminating(claim) => format!("resourceclaim \"{}\" is being deleted", claim.name).into(),
            Self::OwnedByAnother { claim, pod } => {
                format!("ResourceClaim {claim} was not created for pod {pod} (pod is not owner)").into()
            }
            Self::ClassMissing { request, class } => {
                format!("request {request}: device class {class} does not exist").into()
            }
            Self::UnknownRequest { claim, request } => {
                format!("resource claim {claim}, request {request}: unknown request type").into()
            }
            Self::TooFew { .. } | Self::Undecided(_) => "cannot allocate all claims".into(),
            Self::InvalidPool(_) => "invalid resource pools were encountered".into(),
            Self::Unlisted(_) => "cannot fit resource".into(),
            Self::AllocatedElsewhere(_) | Self::BindingFailed(_) => "resourceclaim not available on the node".into(),
        }
    }
}
