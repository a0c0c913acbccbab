//! The API's protobuf, which a server sends several times faster than JSON.
//!
//! It is read through serde as if it were the JSON, so the model has one set of types and one conversion for both.

mod de;
mod fields;
mod schema;
mod stream;
#[cfg(test)]
mod tests;

pub use de::message;
pub use schema::{HEADER, LIST_META, STATUS, Schema, schema};
pub use stream::{ListPart, ListSplitter, WatchSplitter, unwrap};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<str>);

impl Error {
    #[cold]
    fn new(why: &str) -> Self {
        Self(why.into())
    }
}

impl serde::de::Error for Error {
    fn custom<T: std::fmt::Display>(why: T) -> Self {
        Self(why.to_string().into())
    }
}
