//! The wire format: a message is a run of numbered fields.

use super::error::Error;

#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl<'a> Payload<'a> {
    #[inline]
    pub fn bytes(self) -> Result<&'a [u8], Error> {
        if let Self::Bytes(bytes) = self {
            Ok(bytes)
        } else {
            Err(Error::new("a number in place of a protobuf message"))
        }
    }

    /// Negative numbers of either width are sent as 64 bits.
    #[inline]
    pub fn number(self) -> Result<i64, Error> {
        match self {
            Self::Number(number) => Ok(number.cast_signed()),
            Self::Bytes(_) => Err(Error::new("a protobuf message in place of a number")),
        }
    }
}

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
pub const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// The fields of a message that are yet to be read.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// The next field's number and payload.
    #[expect(clippy::inline_always, reason = "as a call it takes a twelfth of all instructions, and a hint is ignored")]
    #[inline(always)]
    pub fn read(&mut self) -> Result<Option<(u64, Payload<'a>)>, Error> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let length = match key & 7 {
            VARINT => return Ok(Some((key >> 3, Payload::Number(self.varint()?)))),
            DELIMITED => usize::try_from(self.varint()?).unwrap_or(usize::MAX),
            FIXED_64 => 8,
            FIXED_32 => 4,
            _ => return Err(Error::new("an unknown protobuf wire type")),
        };
        let bytes = self.0.split_off(..length).ok_or_else(|| Error::new("a protobuf field overruns its message"))?;
        Ok(Some((key >> 3, Payload::Bytes(bytes))))
    }

    /// Reads the next field only if it has this number.
    #[inline]
    pub fn read_if(&mut self, number: u64) -> Result<Option<Payload<'a>>, Error> {
        let mut ahead = *self;
        let field = ahead.read()?.filter(|(found, _)| *found == number);
        Ok(field.map(|(_, payload)| payload).inspect(|_| *self = ahead))
    }

    pub fn find(mut self, number: u64) -> Result<Option<Payload<'a>>, Error> {
        while let Some((found, payload)) = self.read()? {
            if found == number {
                return Ok(Some(payload));
            }
        }
        Ok(None)
    }

    /// Empty if the field is absent.
    pub fn bytes_of(self, number: u64) -> Result<&'a [u8], Error> {
        self.find(number)?.map_or(Ok(&[]), Payload::bytes)
    }

    /// Zero if the field is absent.
    pub fn number_of(self, number: u64) -> Result<i64, Error> {
        self.find(number)?.map_or(Ok(0), Payload::number)
    }

    /// Seven bits to a byte, the lowest first, and the eighth set on all but the last.
    #[inline]
    pub fn varint(&mut self) -> Result<u64, Error> {
        const MAX_BYTES: usize = 10;
        if let Some((byte @ ..0x80, rest)) = self.0.split_first() {
            self.0 = rest;
            return Ok((*byte).into());
        }
        let mut value = 0;
        for (index, byte) in self.0.iter().take(MAX_BYTES).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if *byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok(value);
            }
        }
        Err(Error::new("a broken protobuf number"))
    }
}
