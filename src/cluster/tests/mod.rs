//! Every index and shortcut is held against the plain way, on clusters that come about by random changes.

mod devices;
mod fresh;
mod lookups;

use serde_json::Value;

use super::delta::Change;
use super::snapshot::Cluster;
use crate::model::{Features, Kind, Version};
use crate::source::wire::Decoder;

/// The cluster after each change, which puts its object or, if marked, deletes it. Each is a fork of the one before, and
/// is shown to `look` before the next is made, so that what is derived from it is there to go stale.
fn states(changes: Vec<((Kind, Value), bool)>, mut look: impl FnMut(&Cluster)) -> Vec<Cluster> {
    let mut cluster = Cluster::new(Features::new(Version::NEWEST, &[]));
    let mut decoder = Decoder::default();
    let next = |((kind, value), deletes)| {
        let object = decoder.decode_value(kind, value).unwrap().unwrap();
        cluster.apply(if deletes { Change::Delete(kind, object.key()) } else { Change::Put(object) });
        look(&cluster);
        cluster.clone()
    };
    changes.into_iter().map(next).collect()
}

/// Built anew from its objects, so that it shares nothing that is derived.
fn rebuilt(cluster: &Cluster) -> Cluster {
    cluster.with_features(cluster.features())
}
