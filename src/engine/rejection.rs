//! A reason, with the plugin that gives it.

use super::plugins::Plugin;
use super::reason::Reason;

#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    pub plugin: Plugin,
    pub reason: Reason,
}
