//! The vocabulary that rules, fixes and reports share.

mod amounts;
mod grammar;
mod node_names;
pub mod quote;
mod scale;
mod time;
mod wording;

pub use amounts::{amount, compact, fraction, percent, quantity, spoken};
pub use grammar::{agree, capitalised, count, domain, list, nodes, ordinal, sentence, some};
pub use node_names::NodeNames;
pub use scale::{Scale, rounded};
pub use time::{age, duration, timestamp};
pub use wording::Wording;
