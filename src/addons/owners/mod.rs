//! Who else has a say in an object: operators above it, and the tools that deploy it.

mod argo_cd;
mod chain;
mod deployer;
mod deployers;
mod flux;
mod kinds;
mod operators;
mod packagers;

pub use chain::Chain;
pub use deployer::{Deployer, Drift, Pause};
pub use deployers::deployers_of;
pub use kinds::resource_name;
pub use operators::{Child, Operator, Places, scaled_object_of};
pub use packagers::is_telling_manager;
