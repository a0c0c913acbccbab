//! A reply in either format, cut into objects as it streams.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Response, StatusCode};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::error::{Fault, first_line};
use super::protobuf;
use super::transport::Body;
use crate::model::{Key, Kind, Object, Text};
use crate::source::wire::Decoder;
use crate::source::wire::json::{Piece, SplitError, Splitter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Protobuf,
}

pub struct Reply {
    pub format: Format,
    body: Body,
    limit: Duration,
}

impl Reply {
    /// Any status but success is a fault.
    pub async fn new(response: Response<Body>, limit: Duration) -> Result<Self, Fault> {
        const LONGEST_RETRY_AFTER: u64 = 60;

        let (head, body) = response.into_parts();
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let is_protobuf = header(CONTENT_TYPE).is_some_and(|media| media.contains("protobuf"));
        let format = if is_protobuf { Format::Protobuf } else { Format::Json };
        let reply = Self { format, body, limit };
        if head.status.is_success() {
            return Ok(reply);
        }
        let body = reply.small_body().await.unwrap_or_default();
        let bytes = if is_protobuf { protobuf::unwrap(&body).unwrap_or_default() } else { &body };
        let message = Raw { format, bytes }.status().map(|status| first_line(&status.message));
        let seconds = header(RETRY_AFTER).and_then(|seconds| seconds.parse::<u64>().ok());
        let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.min(LONGEST_RETRY_AFTER)));
        Err(Fault::Status { code: head.status, message: message.unwrap_or_default(), retry_after })
    }

    /// `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        self.chunk_within(self.limit).await
    }

    pub async fn chunk_within(&mut self, limit: Duration) -> Result<Option<Bytes>, Fault> {
        let frame = tokio::time::timeout(limit, self.body.frame()).await.map_err(|_| Fault::Timeout(limit))?;
        let frame = frame.transpose().map_err(|_| Fault::CutShort)?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// As much of the body as a version or an error could need.
    pub async fn small_body(self) -> Result<Vec<u8>, Fault> {
        self.body_up_to(64 << 10).await
    }

    pub async fn body_up_to(mut self, enough: usize) -> Result<Vec<u8>, Fault> {
        let mut body = Vec::new();
        while body.len() < enough
            && let Some(chunk) = self.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

/// One object, yet to be decoded.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    format: Format,
    bytes: &'a [u8],
}

/// What can be read even of an object that the model can't take.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    name: Text,
    namespace: Text,
    pub resource_version: Text,
}

impl Identity {
    pub fn key(&self) -> Option<Key> {
        self.name.non_empty().map(|name| Key::new(&self.namespace, name))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
    message: String,
}

impl Raw<'_> {
    pub fn decode(self, decoder: &mut Decoder, kind: Kind) -> Result<Option<Object>, String> {
        match self.format {
            Format::Json => decoder.decode_json(kind, self.bytes),
            Format::Protobuf => {
                let schema = protobuf::schema(kind).ok_or("protobuf, where JSON was asked for")?;
                let again = || self.read(protobuf::INVOCATION).ok();
                decoder.decode(kind, protobuf::message(schema, self.bytes), &again).map_err(|error| error.to_string())
            }
        }
    }

    pub fn identity(self) -> Identity {
        #[derive(Deserialize)]
        struct Header {
            metadata: Identity,
        }

        self.read::<Header>(protobuf::HEADER).map(|header| header.metadata).unwrap_or_default()
    }

    /// Reads the object of a watch's error event.
    pub fn fault(self) -> Fault {
        let Status { code, message } = self.status().unwrap_or_default();
        let code = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Fault::Status { code, message: first_line(&message), retry_after: None }
    }

    fn status(self) -> Result<Status, Fault> {
        self.read(protobuf::STATUS)
    }

    fn read<T: serde::de::DeserializeOwned>(self, schema: protobuf::Schema) -> Result<T, Fault> {
        match self.format {
            Format::Json => serde_json::from_slice(self.bytes).map_err(Fault::garbled),
            Format::Protobuf => T::deserialize(protobuf::message(schema, self.bytes)).map_err(Fault::garbled),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub resource_version: Text,
    #[serde(rename = "continue")]
    pub next_page: Text,
    pub remaining_item_count: Option<usize>,
}

enum ListSplitter {
    Json(Splitter),
    Protobuf(protobuf::ListSplitter),
}

pub struct ListReader {
    splitter: ListSplitter,
    meta: Option<ListMeta>,
}

impl ListReader {
    pub fn new(format: Format) -> Self {
        let splitter = match format {
            Format::Json => ListSplitter::Json(Splitter::default()),
            Format::Protobuf => ListSplitter::Protobuf(protobuf::ListSplitter::default()),
        };
        Self { splitter, meta: None }
    }

    /// Of a list whose few items are of no interest.
    pub async fn meta(reply: Reply) -> Result<ListMeta, Fault> {
        let mut reader = Self::new(reply.format);
        reader.feed(&reply.body_up_to(4 << 20).await?, |_| {})?;
        reader.finish()
    }

    pub fn feed(&mut self, chunk: &[u8], mut item: impl FnMut(Raw<'_>)) -> Result<(), Fault> {
        match &mut self.splitter {
            ListSplitter::Json(splitter) => splitter.feed(chunk, |piece| {
                match piece {
                    Piece::Item { bytes, .. } => item(Raw { format: Format::Json, bytes }),
                    Piece::Document { bytes, .. } => self.meta = Some(json_list_meta(bytes)?),
                }
                Ok(())
            }),
            ListSplitter::Protobuf(splitter) => splitter.feed(chunk, |part, bytes| {
                let raw = Raw { format: Format::Protobuf, bytes };
                match part {
                    protobuf::ListPart::Item => item(raw),
                    protobuf::ListPart::Meta => self.meta = Some(raw.read(protobuf::LIST_META)?),
                }
                Ok(())
            }),
        }
    }

    /// Part of a list must never pass for the whole: what it lacks would count as deleted.
    pub fn finish(self) -> Result<ListMeta, Fault> {
        let complete = match self.splitter {
            ListSplitter::Json(splitter) => splitter.finish().is_ok(),
            ListSplitter::Protobuf(splitter) => splitter.is_complete(),
        };
        self.meta.filter(|_| complete).ok_or(Fault::CutShort)
    }
}

fn json_list_meta(document: &[u8]) -> Result<ListMeta, Fault> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct List {
        kind: String,
        metadata: ListMeta,
        items: Option<IgnoredAny>,
    }

    let list: List = serde_json::from_slice(document).map_err(Fault::garbled)?;
    let is_list = list.items.is_some() || list.kind.ends_with("List");
    is_list.then_some(list.metadata).ok_or_else(|| Fault::garbled("expected a list"))
}

pub enum WatchReader {
    Json(Splitter),
    Protobuf(protobuf::WatchSplitter),
}

impl WatchReader {
    pub fn new(format: Format) -> Self {
        match format {
            Format::Json => Self::Json(Splitter::default()),
            Format::Protobuf => Self::Protobuf(protobuf::WatchSplitter::default()),
        }
    }

    /// Calls `event` with the type and the object of each event that `chunk` completes.
    pub fn feed(
        &mut self,
        chunk: &[u8],
        mut event: impl FnMut(&str, Raw<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Event<'a> {
            #[serde(rename = "type")]
            action: &'a str,
            #[serde(borrow)]
            object: &'a RawValue,
        }

        match self {
            Self::Json(splitter) => splitter.feed(chunk, |piece| {
                let (Piece::Item { bytes, .. } | Piece::Document { bytes, .. }) = piece;
                let Event { action, object } = serde_json::from_slice(bytes).map_err(Fault::garbled)?;
                event(action, Raw { format: Format::Json, bytes: object.get().as_bytes() })
            }),
            Self::Protobuf(splitter) => {
                splitter.feed(chunk, |action, bytes| event(action, Raw { format: Format::Protobuf, bytes }))
            }
        }
    }
}

impl From<SplitError> for Fault {
    fn from(error: SplitError) -> Self {
        Self::garbled(error)
    }
}

impl From<protobuf::Error> for Fault {
    fn from(error: protobuf::Error) -> Self {
        Self::garbled(error)
    }
}
