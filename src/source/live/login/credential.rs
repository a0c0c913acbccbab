//! What logging in takes, and what it gives.

use crate::model::{Text, Time};
use crate::source::live::options::Secret;
use crate::source::live::transport::Identity;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attendance {
    /// A plugin may use the terminal, for as long as it likes.
    Attended,
    Unattended,
}

/// What proves who the user is.
#[derive(Clone, Default)]
pub struct Credential {
    pub(super) token: Option<Secret>,
    pub(super) identity: Option<Identity>,
    /// By this machine's clock.
    pub expires: Option<Time>,
}

pub enum Failure {
    /// The kubeconfig needs mending.
    Config(Text),
    /// Logging in again may help.
    Login(Text),
}
