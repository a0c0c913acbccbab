//! The vocabulary that rules, fixes and reports share.

mod amounts;
mod grammar;
pub mod quote;

mod time;
mod wording;

pub use amounts::{amount, available, compact, fraction, percent, quantity, spoken};
pub use grammar::{agree, capitalised, count, domain, list, nodes, ordinal, sentence, some};
pub use time::{age, duration, timestamp};
pub use wording::Wording;
