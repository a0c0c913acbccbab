//! Making a change to pods in the custom resource from which they are made.

use itertools::Itertools;
use serde_json::Value;

use super::change::{Change, Difference, TOLERATIONS};
use super::operation::ByHand;
use super::path::{self, Segment};
use crate::addons::owners::{Child, Operator, Places};
use crate::model::{CustomObject, Quantity};

/// Its outline after the change. `differences` are those of a pod template. `template_at` is where the
/// resource is known to have that template.
pub fn changed(
    resource: &CustomObject,
    template_at: Option<&str>,
    child: &Child<'_>,
    differences: Vec<Difference>,
) -> Result<Value, ByHand> {
    let object = resource.reference();
    let operator = operator_of(resource)?;
    let places = operator.and_then(|operator| (operator.places)(resource, child)).unwrap_or_default();
    let mut after = resource.body.clone();
    for leaf in differences.into_iter().flat_map(Difference::leaves) {
        let place = match (template_at.or(places.template.as_deref()), operator) {
            (Some(template), _) => Some([path::of_pointer(template), leaf.path.clone()].concat()),
            (None, Some(operator)) => by_table(&leaf, operator, &places),
            (None, None) => by_value(&leaf, &resource.body),
        };
        let is_written = place.and_then(|place| write(&mut after, &place, &leaf)).is_some();
        if !is_written {
            let field =
                section(&leaf.path).map_or(&leaf.path[..], |(own, _)| own).iter().filter_map(Segment::field).join(".");
            return Err(ByHand(format!(
                "{} would undo a patch below it, and unpend can't tell which of its settings gives the pods their {field}",
                object.title(),
            )));
        }
    }
    Ok(after)
}

pub fn operator_of(resource: &CustomObject) -> Result<Option<&'static Operator>, ByHand> {
    let object = resource.reference();
    match Operator::of(&object) {
        Some(operator) if (operator.is_paused)(resource) => {
            Err(ByHand(format!("the change belongs in {}, which is paused: resume it first", object.title())))
        }
        operator => Ok(operator),
    }
}

/// The same change in the values that a chart is given. `None` unless each of its fields is found there.
pub fn in_values(change: &Change, release: &CustomObject) -> Option<Change> {
    let mut after = release.body.clone();
    for leaf in change.differences().into_iter().flat_map(Difference::leaves) {
        write(&mut after, &by_value(&leaf, &release.body)?, &leaf)?;
    }
    Some(Change::of_resource(&release.reference(), release, after))
}

/// The end of a path, from the field of the pod or of a container that it is in. With that container's name.
fn section(path: &[Segment]) -> Option<(&[Segment], Option<&Value>)> {
    let start = path.iter().rposition(|segment| segment.field() == Some("spec"))? + 1;
    match &path[start..] {
        [_, container, rest @ ..] if container.field().is_none() => Some((rest, container.name())),
        rest => Some((rest, None)),
    }
}

fn by_table(leaf: &Difference, operator: &Operator, places: &Places) -> Option<Vec<Segment>> {
    let (section, container) = section(&leaf.path)?;
    let is_own = |name: &Value| operator.containers.iter().any(|own| name == own);
    let (base, depth) = match section.iter().filter_map(Segment::field).collect_vec()[..] {
        ["resources", ..] if container.is_some_and(is_own) => (&places.resources, 1),
        ["nodeSelector", ..] => (&places.node_selector, 1),
        [TOLERATIONS] => (&places.tolerations, 1),
        ["affinity", "nodeAffinity", ..] if places.node_affinity.is_some() => (&places.node_affinity, 2),
        ["affinity", ..] => (&places.affinity, 1),
        _ => return None,
    };
    Some([&path::of_pointer(base.as_ref()?), &section[depth..]].concat())
}

/// The one place where the resource has the same field with the same value.
fn by_value(leaf: &Difference, resource: &Value) -> Option<Vec<Segment>> {
    let (section, container) = section(&leaf.path)?;
    let ((first, rest), old) = (section.split_first()?, leaf.before.as_ref()?);
    let is_for_another = |base: &[Segment]| match base {
        [.., list, entry, _] if list.field().is_some_and(|name| name.ends_with("ontainers")) => {
            entry.name() != container
        }
        _ => false,
    };
    let bases = path::all_named(resource, first.field()?).into_iter().filter(|base| !is_for_another(base));
    let places = bases.map(|base| [&base, rest].concat());
    places.filter(|place| path::read(resource, place).is_some_and(|own| is_same(own, old))).exactly_one().ok()
}

/// Only where the resource says what the pods have, or leaves a single value to the operator's default.
fn write(resource: &mut Value, place: &[Segment], leaf: &Difference) -> Option<()> {
    let own = path::read(resource, place);
    if leaf.path.last().and_then(Segment::field) == Some(TOLERATIONS) {
        return path::write(resource, place, Some(with_tolerations(own, leaf)?));
    }
    let is_its_say = match (own, &leaf.before) {
        (Some(own), Some(old)) => is_same(own, old),
        (Some(own), None) => is_blank(own),
        (None, Some(old)) => old.is_string() && leaf.after.is_some(),
        (None, None) => true,
    };
    is_its_say.then(|| path::write(resource, place, leaf.after.clone()))?
}

/// An operator may add tolerations of its own, which don't belong in its resource.
fn with_tolerations(own: Option<&Value>, leaf: &Difference) -> Option<Value> {
    let [own, before, after] = [own, leaf.before.as_ref(), leaf.after.as_ref()]
        .map(|list| list.and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
    Some(own.iter().chain(after.strip_prefix(before)?).cloned().collect())
}

/// Whether what the resource has is what the model made `read` of, which spells out defaults and drops blanks.
fn is_same(own: &Value, read: &Value) -> bool {
    match (own, read) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .all(|(name, field)| read.get(name).map_or_else(|| is_blank(field), |read| is_same(field, read))),
        (Value::Array(own), Value::Array(read)) => {
            own.len() == read.len() && own.iter().all(|entry| read.iter().any(|other| is_same(entry, other)))
        }
        _ => own == read || Quantity::of_json(own).is_some_and(|amount| Some(amount) == Quantity::of_json(read)),
    }
}

fn is_blank(value: &Value) -> bool {
    *value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}
