//! Finding devices for claims.

mod allocator;
mod cel;
mod cel_library;

pub use allocator::{Allocator, Solution};
