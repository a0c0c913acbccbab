//! Finding devices for claims.

mod allocator;
mod capacity;
mod cel;
mod cel_collections;
mod cel_error;
mod cel_library;
mod cel_network;
mod misses;
mod pools;

pub use allocator::{Allocator, Solution};
pub use cel::{SelectorError, Selectors};
pub use misses::Misses;
