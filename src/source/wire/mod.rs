//! From the API's formats to the model. No wire object outlives its conversion.

mod decoder;
mod interner;
pub mod json;
pub mod lenient;
mod pod;

pub use decoder::Decoder;
