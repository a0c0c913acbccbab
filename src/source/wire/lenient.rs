//! Reads a number or boolean from text, where the model wants one and YAML has it as `yes`, `True` or `0x1F`.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Expected, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Map, Value};

/// It keeps the path to a fault itself. Wrapping it in a general tracker would have every type of the model compiled
/// several times over.
pub struct Lenient<'a> {
    value: Value,
    /// The steps down to the value that failed, the last first.
    trail: &'a RefCell<Vec<String>>,
}

/// The error names the field at fault.
pub fn read<T>(value: Value, read: impl FnOnce(Lenient<'_>) -> Result<T, Error>) -> Result<T, String> {
    let trail = RefCell::default();
    read(Lenient { value, trail: &trail }).map_err(|error| {
        let path: String = trail.take().into_iter().rev().collect();
        if path.is_empty() { error.to_string() } else { format!("{}: {error}", path.trim_start_matches('.')) }
    })
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

/// In YAML 1.1, which kubectl reads, a leading zero means octal.
fn integer(text: &str) -> Option<i64> {
    let text = text.replace('_', "");
    let radixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)];
    let prefixed = radixes.iter().find_map(|(mark, radix)| i64::from_str_radix(text.strip_prefix(mark)?, *radix).ok());
    let whole = || text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64);
    prefixed.or_else(|| text.parse().ok()).or_else(whole)
}

impl<'a> Lenient<'a> {
    fn into_fields(self, expected: &dyn Expected) -> Result<Fields<'a>, Error> {
        let found = match self.value {
            Value::Object(fields) => return Ok(Fields::new(fields, self.trail)),
            // Charts write an empty value either way.
            Value::Array(items) if items.is_empty() => return Ok(Fields::new(Map::new(), self.trail)),
            Value::Array(_) => Unexpected::Seq,
            Value::String(ref text) => Unexpected::Str(text),
            Value::Bool(flag) => Unexpected::Bool(flag),
            Value::Number(ref number) => number.as_i64().map_or(Unexpected::Other("a number"), Unexpected::Signed),
            Value::Null => Unexpected::Unit,
        };
        Err(de::Error::invalid_type(found, expected))
    }
}

impl<'de> Deserializer<'de> for Lenient<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { value, trail } = self;
        match value {
            Value::Array(items) => visitor.visit_seq(Items { items: items.into_iter().enumerate(), trail }),
            Value::Object(fields) => visitor.visit_map(Fields::new(fields, trail)),
            Value::String(text) => visitor.visit_str(&text),
            Value::Bool(flag) => visitor.visit_bool(flag),
            Value::Number(number) => number.deserialize_any(visitor),
            Value::Null => visitor.visit_unit(),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let fields = self.into_fields(&visitor)?;
        visitor.visit_map(fields)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.value.as_str().and_then(boolean).map_or(self.value, Value::from).deserialize_bool(visitor)
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_i64(visitor)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = match &self.value {
            Value::Number(number) => integer(&number.to_string()),
            other => other.as_str().and_then(integer),
        };
        number.map_or(self.value, Value::from).deserialize_i64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.value.deserialize_enum(name, variants, visitor)
    }

    forward_to_deserialize_any! {
        i8 i16 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct struct
        identifier ignored_any
    }
}

struct Items<'a> {
    items: std::iter::Enumerate<std::vec::IntoIter<Value>>,
    trail: &'a RefCell<Vec<String>>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Some((index, value)) = self.items.next() else { return Ok(None) };
        let item = seed.deserialize(Lenient { value, trail: self.trail });
        if item.is_err() {
            note(self.trail, format_args!("[{index}]"));
        }
        item.map(Some)
    }
}

struct Fields<'a> {
    fields: serde_json::map::IntoIter,
    current: Option<(String, Value)>,
    trail: &'a RefCell<Vec<String>>,
}

impl<'a> Fields<'a> {
    fn new(fields: Map<String, Value>, trail: &'a RefCell<Vec<String>>) -> Self {
        Self { fields: fields.into_iter(), current: None, trail }
    }
}

impl<'de> MapAccess<'de> for Fields<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        self.current = self.fields.next();
        self.current.as_ref().map(|(name, _)| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (name, value) = self.current.take().unwrap_or_default();
        let field = seed.deserialize(Lenient { value, trail: self.trail });
        if field.is_err() {
            note(self.trail, format_args!(".{name}"));
        }
        field
    }
}

#[cold]
fn note(trail: &RefCell<Vec<String>>, step: fmt::Arguments<'_>) {
    trail.borrow_mut().push(step.to_string());
}
