//! Edits of Volcano's queues and gangs.

use std::sync::Arc;

use serde_json::{Value, json};

use super::gang::{self, is_job};
use crate::addons::queueing::{Amendment, GroupEdit, QueueEdit, QuotaField, Rewrite};
use crate::cluster::Cluster;
use crate::model::custom::pod_groups::{PodGroup, Queue};
use crate::model::{Kind, Object, Quantity, Resource, ResourceList, Text};
use crate::words;

pub fn queue(queue: &Queue, edit: &QueueEdit) -> Result<Amendment, String> {
    let mut after = queue.clone();
    let object = Kind::Queue.reference(&queue.metadata.key());
    let rewrite = match edit {
        QueueEdit::Quota { field, flavor: None, resource, amount } => {
            let list = match field {
                QuotaField::Capability => &mut after.spec.capability,
                QuotaField::Guarantee => &mut after.spec.guarantee.resource,
                _ => return Err(format!("this queue has no {}, but a capability and a guarantee", field.word())),
            };
            *list = amount.map_or_else(|| list.without(resource.name()), |own| list.with(resource.name().into(), own));
            let [before, after] = [queue, &after].map(|own| {
                let guarantee = json!({ "resource": written(&own.spec.guarantee.resource) });
                json!({ "spec": { "capability": written(&own.spec.capability), "guarantee": guarantee } })
            });
            Ok(Rewrite { object, before, after })
        }
        QueueEdit::Weight(weight) => {
            after.spec.weight = Some(*weight);
            Ok(Rewrite::of_spec(object, "weight", [queue.spec.weight.unwrap_or(1).into(), (*weight).into()]))
        }
        QueueEdit::Open | QueueEdit::Hold => {
            let (state, action) = if *edit == QueueEdit::Open { ("Open", "open") } else { ("Closed", "close") };
            after.status.state = Text::constant(state);
            Err(format!("no patch changes a queue's state; `vcctl queue operate` with the action {action} does"))
        }
        _ => return Err("this queue has only a weight, a capability and a guarantee".to_owned()),
    };
    Ok(Amendment { objects: vec![Object::Queue(Arc::new(after))], rewrite })
}

pub fn setting(queue: &Queue, edit: &QueueEdit) -> Option<i64> {
    let (list, resource) = match edit {
        QueueEdit::Weight(_) => return Some(queue.spec.weight.unwrap_or(1)),
        QueueEdit::Quota { field: QuotaField::Capability, resource, .. } => (&queue.spec.capability, resource),
        QueueEdit::Quota { field: QuotaField::Guarantee, resource, .. } => (&queue.spec.guarantee.resource, resource),
        _ => return None,
    };
    list.get(resource.name()).map(|amount| resource.amount_of(*amount))
}

fn written(list: &ResourceList) -> Value {
    let entry = |(name, amount): (&Text, &Quantity)| {
        (
            name.to_string(),
            Resource::parse(name).map_or_else(|| amount.to_string(), |own| words::quantity(&own, *amount)),
        )
    };
    list.iter().map(entry).collect()
}

pub fn group(cluster: &Cluster, group: &PodGroup, edit: &GroupEdit) -> Result<Amendment, String> {
    let mut after = group.clone();
    let spec = &mut after.spec;
    match edit {
        GroupEdit::Queue(name) => spec.queue = name.clone(),
        GroupEdit::Size(size) => {
            let [part, whole] =
                [*size, group.spec.min_member.max(1)].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
            let scaled = |(name, amount): (&Text, &Quantity)| {
                (name.clone(), Quantity::from_millis((amount.millis() / whole).saturating_mul(part)))
            };
            spec.min_member = *size;
            spec.min_resources = spec.min_resources.as_ref().map(|list| list.iter().map(scaled).collect());
        }
        _ => return Err("only its queue and its size can be changed".to_owned()),
    }
    let manifest = |own: &PodGroup| {
        let spec = &own.spec;
        json!({ "spec": { "queue": spec.queue, "minMember": spec.min_member, "minResources": spec.min_resources.as_ref().map(written) } })
    };
    let owner = gang::owner(group).map(|id| (cluster.reference_to(&id), cluster.custom_workload(&id)));
    let rewrite = match (owner, edit) {
        (None, _) => Ok(Rewrite { object: gang::reference(group), before: manifest(group), after: manifest(&after) }),
        (Some((job, Some(seen))), GroupEdit::Size(size)) if is_job(seen) => {
            Ok(Rewrite::of_spec(job, "minAvailable", [group.spec.min_member.into(), (*size).into()]))
        }
        (Some((owner, _)), _) => Err(format!("{} sets this, so submit that again with the change", owner.title())),
    };
    Ok(Amendment { objects: vec![Object::PodGroup(Arc::new(after))], rewrite })
}
