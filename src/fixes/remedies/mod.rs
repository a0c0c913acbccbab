//! The remedies that several rules propose. One that a single rule proposes is in that rule's file.

mod add_nodes;
mod change_pool;
mod edit_template;
mod edit_words;
mod move_pods;
mod queues;
mod readmit;
pub mod retry;
mod rollback;
mod scale_down;
mod storage;
mod strategy;
mod trim;
mod untaint;

pub use add_nodes::{AddNodes, RestoreNode};
pub use change_pool::ChangePool;
pub use edit_template::EditTemplate;
pub use edit_words::{amount, label, used};
pub use move_pods::{ForceDelete, MovePods, can_be_awaited};
pub use queues::{ChangeGroup, ChangeQueue, EndJob};
pub use readmit::Readmit;
pub use retry::Retry;
pub use rollback::Rollback;
pub use scale_down::ScaleDown;
pub use storage::{CopyClass, MakeDefault, ReplaceClaim, ReuseVolume, SetClass, SetTemplateClass};
pub use strategy::{ChangeStrategy, ResumeRollout, RolloutBrake};
pub use trim::TrimIdle;
pub use untaint::Untaint;
