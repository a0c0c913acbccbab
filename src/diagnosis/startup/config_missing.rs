//! A Secret or a ConfigMap that the pod needs is missing, or lacks a key. unpend reads neither, so the kubelet must say so.

use super::rule::{Placed, StartupRule, placed_but};
use crate::addons::Agent;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::lead::Lead;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{Key, Text};
use crate::words::{Wording, quote};

entries! {
    SECRET = "secret-missing",
        "A Secret that it mounts or reads doesn't exist",
        "Create {object|the Secret} in {namespace|the pod's namespace}, or correct its name in the template. If a \
         Helm hook, cert-manager or a secrets operator is to make it, find out why that hasn't";
    CONFIG_MAP = "configmap-missing",
        "A ConfigMap that it mounts or reads doesn't exist",
        "Create {object|the ConfigMap} in {namespace|the pod's namespace}, or correct its name in the template";
    KEY = "config-key-missing",
        "A Secret or a ConfigMap lacks a key that it refers to",
        "Add the key {key|that it needs} to {object|the Secret or ConfigMap}, or correct the key in the template";
    ROOT_CA = "root-ca-missing",
        "Its namespace lacks kube-root-ca.crt, which every pod mounts",
        "Get kube-controller-manager to publish kube-root-ca.crt in {namespace|the namespace}: check that it runs, \
         and that no webhook or quota refuses ConfigMaps there";
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigMissing {
    is_secret: bool,
    /// Its name is empty where the kubelet gives only the key.
    object: Key,
    key: Option<Text>,
    /// What fails for want of it, to follow "but".
    clause: String,
    message: Text,
}

impl ConfigMissing {
    fn of(placed: &Placed<'_>, clause: String, message: &Text) -> Option<Self> {
        let named = |kind: &str| {
            let name = quote::between(message, &format!("{kind} \""), "\" not found");
            name.or_else(|| quote::between(message, &format!("{kind}s \""), "\" not found"))
                .filter(|name| !name.contains(' '))
        };
        let (is_secret, name, key) = if let Some(key) = quote::word_after(message, "couldn't find key ") {
            let object = message.rsplit('/').next();
            (message.contains(" in Secret "), object?, Some(key))
        } else if message.contains("references non-existent") {
            (message.contains("non-existent secret key"), "", quote::word_after(message, " key: "))
        } else {
            named("secret").map(|name| (true, name, None)).or_else(|| Some((false, named("configmap")?, None)))?
        };
        Some(Self {
            is_secret,
            object: placed.pod.key.sibling(&name.into()),
            key: key.map(Text::new),
            clause,
            message: message.clone(),
        })
    }

    fn title(&self) -> String {
        let kind = if self.is_secret { "Secret" } else { "ConfigMap" };
        self.object
            .name
            .non_empty()
            .map_or_else(|| format!("the {kind} that it mounts"), |name| format!("{kind} {name}"))
    }

    fn headline(&self) -> String {
        match &self.key {
            Some(key) => format!("no key {key} in {}", self.title()),
            None => format!("{} doesn't exist", self.title()),
        }
    }
}

impl Rule for ConfigMissing {
    fn entry(&self) -> &'static Entry {
        match self {
            Self { key: Some(_), .. } => &KEY,
            Self { is_secret: true, .. } => &SECRET,
            Self { object, .. } if object.name == "kube-root-ca.crt" => &ROOT_CA,
            Self { .. } => &CONFIG_MAP,
        }
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let namespace = &self.object.namespace;
        vec![self.entry().step(
            Check::get(namespace, if self.is_secret { "secrets" } else { "configmaps" }),
            &[
                ("object", &self.title()),
                ("namespace", &format!("namespace {namespace}")),
                ("key", &self.key.clone().unwrap_or_default()),
            ],
        )]
    }

    fn lead(&self) -> Option<Lead> {
        (*self.entry() == ROOT_CA).then(|| Lead::Agent(Agent::controller_manager(), None))
    }

    fn shared_cause(&self) -> Option<String> {
        self.object.name.non_empty().map(|_| format!("{} in namespace {}", self.headline(), self.object.namespace))
    }
}

impl StartupRule for ConfigMissing {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        if let Some(container) = placed.pod.troubled_container() {
            let clause = format!("container {} can't be created ({})", container.container, container.reason);
            return Self::of(placed, clause, &container.message);
        }
        // Once an init container runs, or a sandbox is tried, all volumes are up.
        let is_past = placed.pod.status().unfinished.iter().any(|container| container.reason.is_empty());
        if is_past || placed.last_event(&["FailedCreatePodSandBox"]).is_some() {
            return None;
        }
        let messages =
            ["\" not found", "references non-existent"].map(|phrase| placed.last_event_saying("FailedMount", phrase));
        messages.into_iter().flatten().find_map(|message| Self::of(placed, "a volume won't mount".to_owned(), &message))
    }

    fn words(&self, node: &str) -> Wording {
        placed_but(node, self.headline(), &self.clause, &self.message)
    }
}
