//! A fix as the API server would get it, aimed at whoever owns each field.

mod change;
mod in_resource;
mod operation;
mod patch;
mod path;
mod pods;
mod recreation;
mod replicas;
mod template;

pub use change::{Change, Difference};
pub use in_resource::in_values;
pub use operation::{Awaited, ByHand, Deletion, Eviction, Operation, Operations, Relocation, Undo, expect_unowned};
pub use patch::{Patch, PatchType};
pub use path::Segment;
pub use pods::edit_pods;
pub use recreation::{Cascade, Recreation};
pub use replicas::scale_down;
pub use template::Edited;
