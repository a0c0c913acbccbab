//! Objects as someone wrote them, yet to be applied.

use super::kinds::Object;
use super::text::Text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifests {
    /// In order, without the defaults that admission would give them.
    pub objects: Vec<Object>,
    /// The kind and name of each object that has a pod template, and is of a kind that isn't read.
    pub passed_over: Vec<Text>,
}
