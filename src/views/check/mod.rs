//! What applying some manifests would come to, set apart from what is wrong already.

mod harms;
mod outcome;
mod review;
mod trial;

pub use harms::{Harm, Injury};
pub use outcome::{Checked, Outcome};
pub use review::Review;
