//! An object in the API's shape again.

use serde::Serialize;
use serde_json::Value;

use super::pod;
use crate::model::{Kind, Object};

pub fn to_json(object: &Object) -> serde_json::Result<Value> {
    let mut value = object.serialize(serde_json::value::Serializer, |pod, to| pod::to_wire(pod).serialize(to))?;
    drop_unset(&mut value);
    if object.kind() != Kind::Custom {
        let api = object.kind().api();
        value["apiVersion"] = api.version().into();
        value["kind"] = api.kind.into();
    }
    Ok(value)
}

/// An empty string or object stays, since it can differ from an absent one: an empty selector matches everything.
fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_unset(field);
            !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty())
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
