//! What applying some manifests would come to, set apart from what is wrong already.

mod ceiling;
mod harms;
mod outcome;
mod review;
mod trial;

pub use ceiling::Ceiling;
pub use harms::{Harm, Injury};
pub use outcome::{Checked, Outcome};
pub use review::Review;
