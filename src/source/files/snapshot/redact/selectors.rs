//! Device selectors are programs, and one that takes a name apart or compares versions would not survive aliases.
//!
//! Each of those is run on every device beforehand. Its answers become an attribute, which a new selector merely reads.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::aliases::Aliases;
use crate::engine::{SelectorError, Selectors};
use crate::model::{Device, ResourceSlice, Text};

const DOMAIN: &str = "unpend";

pub struct Tabulated {
    expressions: Vec<String>,
    selectors: Selectors,
}

/// Each selector's text in an object.
pub fn each_expression(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    if let Some(Value::String(expression)) = value.get_mut("cel").and_then(|cel| cel.get_mut("expression")) {
        visit(expression);
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| each_expression(field, visit)),
        Value::Array(items) => items.iter_mut().for_each(|item| each_expression(item, visit)),
        _ => {}
    }
}

impl Tabulated {
    /// Those of the expressions that would answer differently for any device once both have their aliases.
    pub fn new<'a>(
        expressions: BTreeSet<String>,
        slices: impl Iterator<Item = &'a ResourceSlice>,
        aliases: &Aliases,
    ) -> serde_json::Result<Self> {
        let mut own = Self { expressions: Vec::new(), selectors: Selectors::default() };
        let mut sound: Vec<_> = expressions.into_iter().map(|text| (aliases.replace(&text), text)).collect();
        for slice in slices {
            let (driver, alias) = (&slice.spec.driver, Text::from(aliases.replace(&slice.spec.driver)));
            for device in &slice.spec.devices {
                let mut hidden = serde_json::to_value(device)?;
                aliases.apply(&mut hidden);
                let hidden = serde_json::from_value(hidden)?;
                let differs = |(replaced, text): &mut (String, String)| {
                    own.answer(text, driver, device) != own.answer(replaced, &alias, &hidden)
                };
                let broken: Vec<_> = sound.extract_if(.., differs).collect();
                own.expressions.extend(broken.into_iter().map(|(_, text)| text));
            }
        }
        Ok(own)
    }

    /// As an attribute, which brings about the same answer or the same sort of error when it is read.
    fn answer(&self, expression: &str, driver: &Text, device: &Device) -> Option<Value> {
        match self.selectors.test(expression, driver, device) {
            Ok(answer) => Some(json!({ "bool": answer })),
            Err(SelectorError::NoSuchKey(_)) => None,
            Err(SelectorError::Unsupported(_)) => Some(json!({ "int": 0 })),
        }
    }

    /// Before the object gets its aliases.
    pub fn apply(&self, object: &mut Value) -> serde_json::Result<()> {
        if self.expressions.is_empty() {
            return Ok(());
        }
        each_expression(object, &mut |expression| {
            if let Some(index) = self.expressions.iter().position(|own| own == expression) {
                *expression = format!(r#"device.attributes["{DOMAIN}"]["{index}"]"#);
            }
        });
        let Some(driver) = object["spec"]["driver"].as_str().map(Text::new) else { return Ok(()) };
        for value in object.pointer_mut("/spec/devices").and_then(Value::as_array_mut).into_iter().flatten() {
            let device = serde_json::from_value(value.clone())?;
            for (index, expression) in self.expressions.iter().enumerate() {
                if let Some(answer) = self.answer(expression, &driver, &device) {
                    value["attributes"][format!("{DOMAIN}/{index}")] = answer;
                }
            }
        }
        Ok(())
    }
}
