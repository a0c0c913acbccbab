//! What the user says about the connection.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::Text;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Where to look instead for a kind that may not be read in all namespaces.
    pub namespace: Option<Text>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    /// The longest wait for the server to begin a reply, or to go on with a list.
    pub request_timeout: Option<Duration>,
}
