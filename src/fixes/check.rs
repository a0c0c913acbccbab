//! A command that only reads, and shows whether a cause is what unpend takes it for.

use crate::model::{Key, Kind, Pod, Reference, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Describe(Reference),
    /// A resource as kubectl names it, in a namespace unless that is empty.
    Get {
        namespace: Text,
        resource: &'static str,
        options: &'static [&'static str],
    },
    Logs {
        pod: Key,
        container: Option<Text>,
        is_previous: bool,
    },
    /// What an object's managers have written, and when.
    Managers(Reference),
}

impl Check {
    pub fn describe(kind: Kind, key: &Key) -> Self {
        Self::Describe(kind.reference(key))
    }

    pub fn node(name: &Text) -> Self {
        Self::describe(Kind::Node, &Key::global(name))
    }

    pub fn get(namespace: &Text, resource: &'static str) -> Self {
        Self::Get { namespace: namespace.clone(), resource, options: &[] }
    }

    pub fn get_all(resource: &'static str, options: &'static [&'static str]) -> Self {
        Self::Get { namespace: Text::default(), resource, options }
    }

    /// Of its failing container's last run, or else of all its containers.
    pub fn logs(pod: &Pod) -> Self {
        let failing = pod.troubled_container().or(pod.status().unfinished.first());
        let is_previous = failing.is_some_and(|own| own.restarts > 0 && !own.reason.is_empty());
        Self::Logs { pod: pod.key.clone(), container: failing.map(|own| own.container.clone()), is_previous }
    }
}
