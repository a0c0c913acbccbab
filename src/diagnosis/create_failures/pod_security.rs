//! The pod asks for more privilege than its namespace allows.

use itertools::Itertools;

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep};
use crate::model::{Key, Kind, Text};
use crate::words::{self, Wording, quote};

entries! {
    STANDARD = "pod-security",
        "It violates the Pod Security level that its namespace enforces",
        "Set in the template's securityContext what the violation lists. If the pod needs those privileges, label \
         {namespace|its namespace} pod-security.kubernetes.io/enforce with a level that allows them, such as \
         privileged";
    CONSTRAINT = "security-constraint",
        "No SecurityContextConstraints or PodSecurityPolicy that it may use allows it",
        "Take fixed user and group ids and other privileges out of the template's securityContext, or let its \
         ServiceAccount use an SCC or a policy that allows them (oc adm policy add-scc-to-user)";
    INJECTED = "pod-security-injected",
        "The container that violates it is one that a webhook injects",
        "Have the injector add {containers|its container} without those privileges, as a mesh does in its CNI mode. \
         Or label {namespace|the namespace} with a Pod Security level that allows them";
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodSecurity {
    message: Text,
    /// The containers that it objects to, if none of them is the template's.
    injected: Vec<Text>,
}

impl PodSecurity {
    fn level(&self) -> Option<&str> {
        quote::between(&self.message, "violates PodSecurity \"", "\"")
    }
}

impl Rule for PodSecurity {
    fn entry(&self) -> &'static Entry {
        if !self.injected.is_empty() {
            &INJECTED
        } else if self.level().is_some() {
            &STANDARD
        } else {
            &CONSTRAINT
        }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let namespace = &inquiry.object.namespace;
        vec![self.entry().step(
            Check::describe(Kind::Namespace, &Key::global(namespace)),
            &[("namespace", &format!("namespace {namespace}")), ("containers", &words::list(&self.injected))],
        )]
    }
}

impl CreateFailureRule for PodSecurity {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let reason = shortage.reason()?;
        let phrases = ["violates PodSecurity", "unable to validate against any", "PodSecurityPolicy"];
        let named = reason
            .split("container")
            .skip(1)
            .filter_map(|rest| rest.trim_start_matches('s').strip_prefix(" \"")?.split('"').next());
        let named = named.unique().map(Text::new).collect_vec();
        let injected = if named.iter().all(|name| shortage.is_injected(name)) { named } else { Vec::new() };
        phrases.iter().any(|phrase| reason.contains(phrase)).then(|| Self { message: reason.into(), injected })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let headline = self.level().map_or_else(
            || "no security constraint allows it".to_owned(),
            |level| format!("violates PodSecurity {level}"),
        );
        // Each constraint that it may not use at all is listed too, and says nothing about the pod.
        let (start, list) = self
            .message
            .split_once(": [")
            .map_or((self.message.as_str(), ""), |(start, list)| (start, list.trim_end_matches(']')));
        let faults = list
            .split(", ")
            .filter(|part| !part.is_empty() && !part.ends_with("not usable by user or serviceaccount"))
            .join(", ");
        let said = if faults.is_empty() { self.message.to_string() } else { format!("{start}: {faults}") };
        let injected = (!self.injected.is_empty())
            .then(|| format!("The template has no {}: a webhook injects that.", words::list(&self.injected)));
        Wording::new(headline, quote::after(&subject.cant_create, &said)).then_some(injected)
    }
}
