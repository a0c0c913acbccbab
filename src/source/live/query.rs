//! What to ask the server for.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::protobuf;
use crate::model::{Key, Kind, PLACED_REASON, Reference, Text};

/// Most of a busy cluster's events, and none that unpend follows. A field selector can exclude values but not list them.
const NOISY_REASONS: [&str; 14] = [
    PLACED_REASON,
    "Pulling",
    "Pulled",
    "Created",
    "Started",
    "Killing",
    "Unhealthy",
    "BackOff",
    "Completed",
    "SuccessfulCreate",
    "SuccessfulDelete",
    "SuccessfulAttachVolume",
    "SawCompletedJob",
    "PolicyViolation",
];

/// A kind as the server serves it.
#[derive(Clone, Debug)]
pub struct Resource {
    pub api_version: Text,
    pub plural: Text,
    pub is_namespaced: bool,
}

/// How old a list may be. All but the latest come from the server's watch cache, and so spare etcd.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Age {
    Any,
    NoOlderThan(Text),
    Latest,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub kind: Kind,
    /// Such as `apps/v1`.
    pub version: Text,
    plural: Text,
    pub namespace: Option<Text>,
    fields: String,
    parameters: Vec<(&'static str, String)>,
}

impl Query {
    /// All that is worth reading of a kind.
    pub fn of(kind: Kind) -> Self {
        let fields = match kind {
            // Failed pods are needed: the kubelet may have refused them.
            Kind::Pod => "status.phase!=Succeeded".to_owned(),
            Kind::Event => NOISY_REASONS.iter().map(|reason| format!("reason!={reason}")).join(","),
            _ => String::new(),
        };
        let (version, plural) = (Text::constant(kind.api().version()), Text::constant(kind.api().plural));
        Self { kind, version, plural, namespace: None, fields, parameters: Vec::new() }
    }

    /// The custom resources that a reference names. Without a name it is to all, and without a namespace in any.
    pub fn of_custom(resource: &Resource, reference: &Reference) -> Self {
        Self {
            version: resource.api_version.clone(),
            plural: resource.plural.clone(),
            namespace: reference.namespace.non_empty().filter(|_| resource.is_namespaced).cloned(),
            fields: reference.name.non_empty().map(|name| format!("metadata.name={name}")).unwrap_or_default(),
            ..Self::of(Kind::Custom)
        }
    }

    pub fn unscheduled_pods() -> Self {
        Self { fields: "spec.nodeName=,status.phase=Pending".to_owned(), ..Self::of(Kind::Pod) }
    }

    pub fn placements() -> Self {
        Self { fields: format!("reason={PLACED_REASON}"), ..Self::of(Kind::Event) }.with("limit", "2000")
    }

    /// One pod and the number of the others, which the server gives only where there is no selector.
    pub fn pod_count() -> Self {
        Self { fields: String::new(), ..Self::of(Kind::Pod) }.with("limit", "1")
    }

    pub fn usage_of_pod(pod: &Key) -> Self {
        Self { fields: format!("metadata.name={}", pod.name), ..Self::of(Kind::PodMetrics) }.within(&pod.namespace)
    }

    pub fn within(self, namespace: &Text) -> Self {
        Self { namespace: Some(namespace.clone()), ..self }
    }

    pub fn in_version(self, version: &'static str) -> Self {
        Self { version: Text::constant(version), ..self }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.parameters.push((name, value.to_owned()));
        self
    }

    /// For one name that nothing has. The server looks up a single key, and says at which version.
    pub fn probe(&self, home: &Text) -> Self {
        let namespace = self.kind.api().is_namespaced().then(|| self.namespace.as_ref().unwrap_or(home).clone());
        Self { namespace, fields: "metadata.name=unpend-probe".to_owned(), ..self.clone() }
    }

    pub fn aged(self, age: &Age) -> Self {
        match (self.kind, age) {
            // These have no cache.
            (Kind::Event | Kind::NodeMetrics | Kind::PodMetrics, _) | (_, Age::Latest) => self,
            (_, Age::Any) => self.with("resourceVersion", "0"),
            (_, Age::NoOlderThan(version)) => self.with("resourceVersion", version),
        }
    }

    pub fn accepts(&self) -> &'static str {
        match protobuf::schema(self.kind) {
            Some(_) => "application/vnd.kubernetes.protobuf, application/json",
            None => "application/json",
        }
    }

    pub fn path(&self) -> String {
        let scope = self.namespace.as_ref().map(|name| format!("/namespaces/{}", escape(name))).unwrap_or_default();
        let fields = (!self.fields.is_empty()).then_some(("fieldSelector", &self.fields));
        let parameters = fields.into_iter().chain(self.parameters.iter().map(|(name, value)| (*name, value)));
        let parameters = parameters.map(|(name, value)| format!("{name}={}", escape(value))).join("&");
        format!("{}{scope}/{}?{parameters}", path_of_version(&self.version), escape(&self.plural))
            .trim_end_matches('?')
            .to_owned()
    }
}

pub fn path_of_version(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(api_version)),
    }
}

pub fn path_of_object(kind: Kind, key: &Key) -> String {
    format!("{}/{}", Query::of(kind).within(&key.namespace).path(), escape(&key.name))
}

fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Event;

    #[test]
    fn a_namespace_stays_one_segment_of_the_path() {
        let query = Query::of(Kind::Deployment).within(&"a/secrets?".into()).aged(&Age::Any);
        assert_eq!(query.path(), "/apis/apps/v1/namespaces/a%2Fsecrets%3F/deployments?resourceVersion=0");
    }

    #[test]
    fn no_useful_event_is_cut_on_the_server() {
        for reason in NOISY_REASONS {
            assert!(!crate::addons::is_useful(&Event { reason: reason.into(), ..Event::default() }), "{reason}");
        }
    }
}
