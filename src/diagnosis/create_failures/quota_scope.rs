//! The API server admits pods of some priority classes only where a quota is scoped to them.

use serde_json::json;

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep, Operation};
use crate::model::{Key, Kind, Text};
use crate::words::{Wording, quote};

entries! {
    SCOPE = "quota-scope-missing",
        "Its PriorityClass is allowed only in namespaces with a ResourceQuota for it",
        "Create a ResourceQuota in {namespace|the namespace} that is scoped to {class|that PriorityClass}, or use \
         another class";
}

/// A DaemonSet needs one for each node, and a bound is required.
const GENEROUS_PODS: &str = "10k";

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaScope {
    namespace: Text,
    /// As the API server wrote them.
    scopes: Text,
    class: Option<Text>,
}

impl Rule for QuotaScope {
    fn entry(&self) -> &'static Entry {
        &SCOPE
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let class = self.class.clone().unwrap_or_default();
        let namespace = format!("namespace {}", self.namespace);
        let mut step =
            SCOPE.step(Check::get(&self.namespace, "resourcequotas"), &[("namespace", &namespace), ("class", &class)]);
        if !class.is_empty() {
            let scope = json!({ "scopeName": "PriorityClass", "operator": "In", "values": [class] });
            let spec = json!({ "hard": { "pods": GENEROUS_PODS }, "scopeSelector": { "matchExpressions": [scope] } });
            let body =
                json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": class }, "spec": spec });
            step.operations =
                Ok(vec![Operation::Create { object: Kind::Quota.reference(&Key::new(&self.namespace, &class)), body }]);
            step.costs = vec![format!("Any pod in that namespace may then use {class}, and preempt others with it.")];
        }
        vec![step]
    }
}

impl CreateFailureRule for QuotaScope {
    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        let (_, scopes) = shortage.reason()?.split_once("insufficient quota to match these scopes: ")?;
        let template = shortage.cluster.workload(&shortage.pods.controller).map(|own| &own.spec.template.spec);
        let class = template
            .and_then(|spec| spec.priority_class_name.non_empty())
            .filter(|class| scopes.contains(class.as_str()));
        Some(Self { namespace: shortage.namespace().clone(), scopes: scopes.into(), class: class.cloned() })
    }

    fn words(&self, subject: &Subject) -> Wording {
        let Self { namespace, scopes, class } = self;
        let start = &subject.cant_create;
        match class {
            Some(class) => Wording::new(
                format!("no quota allows {class} here"),
                format!(
                    "{start}: this API server admits PriorityClass {class} only where a quota is scoped to it, and namespace {namespace} has no quota like that."
                ),
            ),
            None => Wording::new(
                "no quota covers its scope",
                quote::after(&format!("{start}, as namespace {namespace} has no quota with these scopes"), scopes),
            ),
        }
    }
}
