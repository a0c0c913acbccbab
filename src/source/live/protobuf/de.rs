//! A serde deserializer that shows a protobuf message as its JSON would look. Fields outside the schema cost a jump.

use std::borrow::Cow;

use chrono::{DateTime, SecondsFormat};
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::error::Error;
use super::fields::{Fields, Payload};
use super::schema::{FieldType, Schema};

pub fn message(schema: Schema, bytes: &[u8]) -> impl Deserializer<'_, Error = Error> {
    Value { field_type: FieldType::Message(schema), payload: Payload::Bytes(bytes), rest: None }
}

struct Value<'de, 'rest> {
    field_type: FieldType,
    payload: Payload<'de>,
    /// For a list or a map, `payload` is only the first element. The others follow here, under the same number.
    rest: Option<(u64, &'rest mut Fields<'de>)>,
}

impl<'de, 'rest> Value<'de, 'rest> {
    fn into_entries(self) -> Result<Entries<'de, 'rest>, Error> {
        let Self { field_type, payload, rest } = self;
        match field_type {
            FieldType::Message(schema) | FieldType::Inline(schema) => {
                Ok(Entries::Message(Message { schema, fields: Fields(payload.bytes()?), outer: None, current: None }))
            }
            FieldType::Map(field_type) => Ok(Entries::Map(Run::new(*field_type, payload, rest))),
            _ => Err(Error::new("a value where the model has a map")),
        }
    }

    fn single(field_type: FieldType, payload: Payload<'de>) -> Self {
        Self { field_type, payload, rest: None }
    }
}

/// Go cuts long messages at any byte, and its JSON encoder mends them in the same way.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn time(fields: Fields<'_>) -> Result<String, Error> {
    let seconds = fields.number_of(1)?;
    let nanos = fields.number_of(2)?;
    let time = u32::try_from(nanos).ok().and_then(|nanos| DateTime::from_timestamp(seconds, nanos));
    Ok(time.ok_or_else(|| Error::new("a time out of range"))?.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}

impl<'de> Deserializer<'de> for Value<'de, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let payload = self.payload;
        let fields = || payload.bytes().map(Fields);
        match self.field_type {
            FieldType::Text | FieldType::TextEvenIfEmpty => visitor.visit_str(&text(payload.bytes()?)),
            FieldType::Int => visitor.visit_i64(payload.number()?),
            FieldType::Bool => visitor.visit_bool(payload.number()? != 0),
            FieldType::Time => visitor.visit_str(&time(fields()?)?),
            FieldType::Quantity => visitor.visit_str(&text(fields()?.bytes_of(1)?)),
            FieldType::IntOrText if fields()?.number_of(1)? == 0 => visitor.visit_i64(fields()?.number_of(2)?),
            FieldType::IntOrText => visitor.visit_str(&text(fields()?.bytes_of(3)?)),
            FieldType::Json | FieldType::Message(_) | FieldType::Inline(_) | FieldType::Map(_) => {
                self.deserialize_map(visitor)
            }
            FieldType::List(_) => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if let FieldType::Json = self.field_type {
            let mut json = serde_json::Deserializer::from_slice(Fields(self.payload.bytes()?).bytes_of(1)?);
            return json.deserialize_map(visitor).map_err(serde::de::Error::custom);
        }
        visitor.visit_map(self.into_entries()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let FieldType::List(field_type) = self.field_type else {
            return Err(Error::new("a value where the model has a list"));
        };
        visitor.visit_seq(Run::new(*field_type, self.payload, self.rest))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(StrDeserializer::new(&text(self.payload.bytes()?)))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple tuple_struct struct identifier
    }
}

struct Message<'de> {
    schema: Schema,
    fields: Fields<'de>,
    /// Where to go on after an inlined message.
    outer: Option<(Schema, Fields<'de>)>,
    current: Option<(u64, FieldType, Payload<'de>)>,
}

impl<'de> Message<'de> {
    fn next_name(&mut self) -> Result<Option<&'static str>, Error> {
        loop {
            let Some((number, payload)) = self.fields.read()? else {
                let Some(outer) = self.outer.take() else { return Ok(None) };
                (self.schema, self.fields) = outer;
                continue;
            };
            let Some(&(_, name, field_type)) = self.schema.iter().find(|(known, ..)| *known == number) else {
                continue;
            };
            match (field_type, payload) {
                // Go sends these even when they are unset, where the JSON leaves them out.
                (FieldType::Text | FieldType::Time, Payload::Bytes([])) => {}
                (FieldType::Inline(schema), _) => {
                    self.outer = Some((self.schema, self.fields));
                    self.schema = schema;
                    self.fields = Fields(payload.bytes()?);
                }
                _ => {
                    self.current = Some((number, field_type, payload));
                    return Ok(Some(name));
                }
            }
        }
    }

    fn value(&mut self) -> Result<Value<'de, '_>, Error> {
        let (number, field_type, payload) = self.current.take().ok_or_else(|| Error::new("a value before its key"))?;
        Ok(Value { field_type, payload, rest: Some((number, &mut self.fields)) })
    }
}

/// The elements of a list or the entries of a map. Go writes them one after another; were they apart, the model would
/// see the field twice and refuse the object.
struct Run<'de, 'rest> {
    field_type: FieldType,
    ahead: Option<Payload<'de>>,
    rest: Option<(u64, &'rest mut Fields<'de>)>,
    entry: &'de [u8],
}

impl<'de, 'rest> Run<'de, 'rest> {
    fn new(field_type: FieldType, first: Payload<'de>, rest: Option<(u64, &'rest mut Fields<'de>)>) -> Self {
        Self { field_type, ahead: Some(first), rest, entry: &[] }
    }

    fn advance(&mut self) -> Result<Option<Payload<'de>>, Error> {
        match (self.ahead.take(), &mut self.rest) {
            (None, Some((number, fields))) => fields.read_if(*number),
            (ahead, _) => Ok(ahead),
        }
    }
}

impl<'de> SeqAccess<'de> for Run<'de, '_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        self.advance()?.map(|payload| seed.deserialize(Value::single(self.field_type, payload))).transpose()
    }

    /// Exact, so that lists take no more room than they need.
    fn size_hint(&self) -> Option<usize> {
        let (number, mut fields) = self.rest.as_ref().map(|(number, fields)| (*number, **fields))?;
        let others = std::iter::from_fn(|| fields.read_if(number).ok().flatten()).count();
        Some(usize::from(self.ahead.is_some()) + others)
    }
}

/// One type for both, so that each type of the model is compiled once for protobuf.
enum Entries<'de, 'rest> {
    Message(Message<'de>),
    Map(Run<'de, 'rest>),
}

impl<'de> Entries<'de, '_> {
    fn next_name(&mut self) -> Result<Option<Cow<'de, str>>, Error> {
        match self {
            Self::Message(message) => Ok(message.next_name()?.map(Cow::Borrowed)),
            Self::Map(run) => {
                let Some(entry) = run.advance()? else { return Ok(None) };
                run.entry = entry.bytes()?;
                Ok(Some(text(Fields(run.entry).bytes_of(1)?)))
            }
        }
    }

    fn value(&mut self) -> Result<Value<'de, '_>, Error> {
        match self {
            Self::Message(message) => message.value(),
            Self::Map(run) => Ok(Value::single(run.field_type, Payload::Bytes(Fields(run.entry).bytes_of(2)?))),
        }
    }
}

impl<'de> MapAccess<'de> for Entries<'de, '_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        self.next_name()?.map(|name| seed.deserialize(StrDeserializer::new(&name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(self.value()?)
    }
}
