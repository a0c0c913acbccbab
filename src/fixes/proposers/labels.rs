//! Telling which of a node's labels a pod means.

use crate::cluster::NodeInfo;
use crate::model::Text;
use crate::simulation::nearest;

/// The node's key that `key` is a slip or an older name for.
pub fn meant_key<'a>(node: &'a NodeInfo, key: &str) -> Option<&'a Text> {
    let last = |key: &str| key.rsplit('/').next().map(str::to_lowercase);
    let keys = || node.labels().keys();
    let typo = nearest(key, keys().map(Text::as_str)).filter(|near| strsim::osa_distance(near, key) <= 2);
    keys().find(|own| Some(own.as_str()) == typo).or_else(|| keys().find(|own| last(own) == last(key)))
}
