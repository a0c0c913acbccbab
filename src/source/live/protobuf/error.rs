//! What can be wrong with protobuf.

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<str>);

impl Error {
    #[cold]
    pub(super) fn new(why: &str) -> Self {
        Self(why.into())
    }
}

impl serde::de::Error for Error {
    fn custom<T: std::fmt::Display>(why: T) -> Self {
        Self(why.to_string().into())
    }
}
