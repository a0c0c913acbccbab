//! Why the API server would not create an object.

use std::fmt;

use crate::model::{Quantity, Resource, Text};
use crate::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Quota {
        quota: Text,
        resource: Text,
        request: Quantity,
        left: Quantity,
    },
    /// A quota counts this resource, so every container must name it.
    Unspecified {
        quota: Text,
        resource: Text,
    },
    OutOfRange {
        range: Text,
        subject: Bounded,
        resource: Text,
        breach: Box<Breach>,
    },
    AboveLimit {
        container: Text,
        resource: Text,
        request: Quantity,
        limit: Quantity,
    },
    /// The pod and its RuntimeClass select different values.
    SelectorConflict {
        class: Text,
        key: Text,
    },
    NamespaceTerminating(Text),
    NoSuchClass {
        kind: &'static str,
        name: Text,
    },
}

/// What a LimitRange's rule is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bounded {
    Container(Text),
    Pod,
    Claim(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    /// The request or the limit, which the rule needs.
    Unset(&'static str),
    Beyond {
        amount: Quantity,
        bound: Quantity,
    },
    Ratio {
        request: Quantity,
        limit: Quantity,
        max: Quantity,
    },
}

/// An amount under one of a quota's or a LimitRange's names.
pub fn quota_amount(entry: &str, quantity: Quantity) -> String {
    let name = entry.trim_start_matches("requests.").trim_start_matches("limits.");
    let resource =
        if name.ends_with("storage") { Some(Resource::EphemeralStorage) } else { Resource::parse(&name.into()) };
    resource.map_or_else(|| quantity.units().to_string(), |resource| words::quantity(&resource, quantity))
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quota { quota, resource, request, left } => {
                let [request, left] = [request, left].map(|quantity| quota_amount(resource, *quantity));
                write!(f, "it needs {request} of {resource}, and quota {quota} has {left} left")
            }
            Self::Unspecified { quota, resource } => write!(f, "quota {quota} wants every container to set {resource}"),
            Self::OutOfRange { range, subject, resource, breach } => match **breach {
                Breach::Unset(what) => {
                    write!(f, "{subject} has no {resource} {what}, and LimitRange {range} needs one")
                }
                Breach::Beyond { amount: asked, bound } => {
                    let side = if asked > bound { "at most" } else { "no less than" };
                    let [asked, bound] = [asked, bound].map(|quantity| quota_amount(resource, quantity));
                    write!(f, "{subject} has {asked} of {resource}, and LimitRange {range} allows {side} {bound}")
                }
                Breach::Ratio { request, limit, max } => {
                    let [request, limit] = [request, limit].map(|quantity| quota_amount(resource, quantity));
                    write!(f, "{subject} has a {resource} limit of {limit} on a request of {request}, ")?;
                    write!(f, "and LimitRange {range} allows a ratio of at most {}", max.as_f64())
                }
            },
            Self::AboveLimit { container, resource, request, limit } => {
                let [request, limit] = [request, limit].map(|quantity| quota_amount(resource, *quantity));
                write!(
                    f,
                    "container {container} requests {request} of {resource}, above the limit of {limit} that it gets"
                )
            }
            Self::SelectorConflict { class, key } => write!(f, "RuntimeClass {class} selects another value for {key}"),
            Self::NamespaceTerminating(name) => write!(f, "namespace {name} is being deleted"),
            Self::NoSuchClass { kind, name } => write!(f, "there is no {kind} {name}"),
        }
    }
}

impl fmt::Display for Bounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Container(name) => write!(f, "container {name}"),
            Self::Pod => f.write_str("the pod"),
            Self::Claim(name) => write!(f, "PVC {name}"),
        }
    }
}
