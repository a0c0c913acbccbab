//! What stops the pod is not in its template: something set it on the pod's way in.

use itertools::Itertools;

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::engine::{Origin, Reason};
use crate::fixes::{NextStep, Standing};
use crate::model::{ControllerType, Quantity, Resource, Time};
use crate::simulation::mutations::{Field, Mutation, Mutator, SetAmount, mutations_of};
use crate::simulation::{Edit, LabelChange};
use crate::words::{self, spoken};

entries! {
    SET = "set-by-admission",
        "The request or selector that doesn't fit is not the template's: a VPA, a webhook, a RuntimeClass or the \
         namespace set it",
        "Change it at whoever sets it, then delete the waiting pods";
}

#[derive(Clone, Debug, PartialEq)]
pub struct SetByAdmission {
    /// Never empty. The one that says most about the cause is first.
    mutations: Vec<Mutation>,
    /// Whether the first alone keeps it off a node.
    is_decisive: bool,
}

impl SetByAdmission {
    pub fn has_added(&self, name: &str) -> bool {
        let adds = |own: &Mutation| matches!(&own.field, Field::Container { container, .. } if container.name == name);
        self.mutations.iter().any(adds)
    }
}

impl Rule for SetByAdmission {
    fn entry(&self) -> &'static Entry {
        &SET
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        match self.mutations.first() {
            // Its controller goes by the template, and so makes pods for nodes that the selector rules out.
            Some(Mutation { field: Field::Selector { key, value }, by })
                if inquiry.workload.controller_type() == ControllerType::DaemonSet =>
            {
                let summary = format!(
                    "Put the nodeSelector {key}={value} in the template too, so that no pod is made for other nodes. If it is to run there, take it out of {by}"
                );
                let step = NextStep::new(&summary, inquiry.describe()).standing(Standing::First);
                vec![inquiry.by_edit(step, Edit::Select(vec![LabelChange::set(key, value)]))]
            }
            _ => vec![SET.step(inquiry.describe(), &[])],
        }
    }
}

impl RemarkRule for SetByAdmission {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let scene = finding.scene;
        let mut mutations = mutations_of(scene.context.cluster, scene.context.pod);
        if mutations.is_empty() {
            return None;
        }
        let reasons = || scene.last.iter().flat_map(|judged| judged.at(scene.stage));
        mutations.retain(|mutation| reasons().any(|reason| bears_on(mutation, reason)));
        let decides = |mutation: &Mutation| {
            scene.last.iter().any(|judged| judged.at(scene.stage).all(|reason| is_all_of(mutation, reason)))
        };
        let decisive = mutations.iter().position(decides);
        mutations.rotate_left(decisive.unwrap_or(0));
        (!mutations.is_empty()).then_some(Self { mutations, is_decisive: decisive.is_some() })
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        self.mutations
            .iter()
            .take(if self.is_decisive { 1 } else { 2 })
            .map(|mutation| format!("{}.", words::capitalised(&told(mutation))))
            .unique()
            .join(" ")
    }

    fn headline(&self) -> Option<String> {
        let Mutation { field, by } = self.mutations.first().filter(|_| self.is_decisive)?;
        let by = match by {
            Mutator::Vpa(_) => "its VerticalPodAutoscaler".to_owned(),
            Mutator::Webhook => "a webhook".to_owned(),
            Mutator::Namespace(_) => "its namespace".to_owned(),
            Mutator::RuntimeClass(_) => by.to_string(),
            // A default or a sidecar is part of every pod there, and no surprise.
            Mutator::LimitRange(_) | Mutator::Injector(_) => return None,
        };
        Some(match field {
            Field::Amount(amount) => format!("{by} raised {} to {}", amount.resource, written(amount, amount.actual?)?),
            Field::Selector { key, value } => format!("{by} makes it select {key}={value}"),
            _ => return None,
        })
    }
}

fn bears_on(mutation: &Mutation, reason: &Reason) -> bool {
    match (&mutation.field, reason) {
        // The make-up of the request tells of a LimitRange that is in sight.
        (Field::Amount(_), _) if matches!(mutation.by, Mutator::LimitRange(Some(_))) => false,
        (Field::Amount(own), Reason::Short { resource, .. }) => {
            !own.is_limit && own.resource == resource.name() && own.actual > own.written
        }
        (Field::Container { container, is_init }, Reason::Short { resource, .. }) => {
            container.resources.requests.has(resource.name()) && (!is_init || container.is_sidecar())
        }
        (Field::Selector { key, .. }, Reason::Label { origin: Origin::NodeSelector, rule, .. }) => rule.key == *key,
        (Field::NodeAffinity(_), Reason::Label { origin, .. }) => *origin != Origin::NodeSelector,
        (Field::AntiAffinity(_), Reason::Avoids { .. }) | (Field::Spread(_), Reason::Skew { .. }) => true,
        _ => false,
    }
}

/// Whether the reason would be gone without the mutation.
fn is_all_of(mutation: &Mutation, reason: &Reason) -> bool {
    let is_enough = match (&mutation.field, reason) {
        (Field::Amount(SetAmount { actual, written, .. }), Reason::Short { resource, request, free, .. }) => {
            let raise = actual.unwrap_or_default().minus(written.unwrap_or_default());
            request.saturating_sub(resource.amount_of(raise)) <= *free
        }
        (field, _) => matches!(field, Field::Selector { .. }),
    };
    is_enough && bears_on(mutation, reason)
}

fn written(amount: &SetAmount, quantity: Quantity) -> Option<String> {
    let resource = Resource::parse(&amount.resource)?;
    Some(spoken(&resource, words::quantity(&resource, quantity)))
}

fn told(Mutation { field, by }: &Mutation) -> String {
    match field {
        Field::Amount(amount) => {
            let [actual, template] = [amount.actual, amount.written]
                .map(|own| own.and_then(|own| written(amount, own)).unwrap_or_else(|| "none".to_owned()));
            format!(
                "{by} set the {} request of {} to {actual}; its template has {template}",
                amount.resource, amount.container
            )
        }
        Field::Container { container, .. } => format!("{by} added {}", container.name),
        Field::Selector { key, value } => {
            let place = if let Mutator::Namespace(annotation) = by {
                format!(", in the annotation {annotation}")
            } else {
                String::new()
            };
            format!("the selector {key}={value} is not in its template: it comes from {by}{place}")
        }
        Field::NodeAffinity(_) => format!("{by} set its node affinity"),
        Field::AntiAffinity(_) => format!("{by} added to its anti-affinity"),
        Field::Spread(_) => format!("{by} added to its spread constraints"),
        Field::Scheduler(name) => format!("{by} gave it to {name}"),
    }
}
