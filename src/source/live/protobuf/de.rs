//! A serde deserializer that shows a protobuf message as its JSON would look. Fields outside the schema cost a jump.

use chrono::{DateTime, SecondsFormat};
use serde::de::value::{BorrowedStrDeserializer, CowStrDeserializer};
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

impl<'de> Value<'de, '_> {
    fn single(field_type: FieldType, payload: Payload<'de>) -> Self {
        Self { field_type, payload, rest: None }
    }
}

/// Go cuts long messages at any byte, and its JSON encoder mends them in the same way.
fn visit_text<'de, V: Visitor<'de>>(bytes: &'de [u8], visitor: V) -> Result<V::Value, Error> {
    match str::from_utf8(bytes) {
        Ok(text) => visitor.visit_borrowed_str(text),
        Err(_) => visitor.visit_str(&String::from_utf8_lossy(bytes)),
    }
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
        let Self { field_type, payload, rest } = self;
        let fields = || payload.bytes().map(Fields);
        match field_type {
            FieldType::Text | FieldType::TextEvenIfEmpty => visit_text(payload.bytes()?, visitor),
            FieldType::Int => visitor.visit_i64(payload.number()?),
            FieldType::Bool => visitor.visit_bool(payload.number()? != 0),
            FieldType::Time => visitor.visit_str(&time(fields()?)?),
            FieldType::Quantity => visit_text(fields()?.bytes_of(1)?, visitor),
            FieldType::IntOrText if fields()?.number_of(1)? == 0 => visitor.visit_i64(fields()?.number_of(2)?),
            FieldType::IntOrText => visit_text(fields()?.bytes_of(3)?, visitor),
            FieldType::Message(schema) | FieldType::Inline(schema) => {
                visitor.visit_map(Message { schema, fields: fields()?, outer: None, current: None })
            }
            FieldType::List(field_type) => {
                visitor.visit_seq(Run { field_type: *field_type, ahead: Some(payload), rest, entry: &[] })
            }
            FieldType::Map(field_type) => {
                visitor.visit_map(Run { field_type: *field_type, ahead: Some(payload), rest, entry: &[] })
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(CowStrDeserializer::new(String::from_utf8_lossy(self.payload.bytes()?)))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

struct Message<'de> {
    schema: Schema,
    fields: Fields<'de>,
    /// Where to go on after an inlined message.
    outer: Option<(Schema, Fields<'de>)>,
    current: Option<(u64, FieldType, Payload<'de>)>,
}

impl<'de> MapAccess<'de> for Message<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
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
                    return seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some);
                }
            }
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (number, field_type, payload) = self.current.take().ok_or_else(|| Error::new("a value before its key"))?;
        seed.deserialize(Value { field_type, payload, rest: Some((number, &mut self.fields)) })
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

impl<'de> Run<'de, '_> {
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

impl<'de> MapAccess<'de> for Run<'de, '_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        let Some(entry) = self.advance()? else { return Ok(None) };
        self.entry = entry.bytes()?;
        seed.deserialize(Value::single(FieldType::Text, Payload::Bytes(Fields(self.entry).bytes_of(1)?))).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(Value::single(self.field_type, Payload::Bytes(Fields(self.entry).bytes_of(2)?)))
    }
}
