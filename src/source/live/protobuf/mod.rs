//! The API's protobuf, which a server sends several times faster than JSON.
//!
//! It is read through serde as if it were the JSON, so the model has one set of types and one conversion for both.

mod de;
mod error;
mod fields;
mod schema;
mod stream;
#[cfg(test)]
mod tests;

pub use de::message;
pub use error::Error;
pub use schema::{HEADER, INVOCATION, LIST_META, STATUS, Schema, schema};
pub use stream::{ListPart, ListSplitter, WatchSplitter, unwrap};
