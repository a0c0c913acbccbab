//! The table of the tools that deploy objects, and the stack of them above one object.

use super::deployer::{Deployer, Marked};
use super::{argo_cd, flux, packagers};
use crate::cluster::Cluster;
use crate::model::Reference;

/// The most telling marks first: the tools that render charts leave Helm's marks too.
const RECOGNISERS: [fn(&Marked<'_>) -> Option<Deployer>; 9] = [
    argo_cd::by_tracking_id,
    flux::helm_release,
    flux::kustomization,
    argo_cd::by_own_label,
    packagers::provider,
    packagers::kapp,
    packagers::helm,
    argo_cd::by_common_label,
    packagers::terraform,
];

const MAX_LAYERS: usize = 5;

/// What deploys the object, what deploys that one's record, and so on. An object that has an owner has none.
pub fn deployers_of(cluster: &Cluster, object: &Reference) -> Vec<Deployer> {
    match cluster.metadata_at(object) {
        Some(metadata) if metadata.controller().is_none() => {
            stack(&Marked { cluster, object, metadata, unseen_owner: None })
        }
        _ => Vec::new(),
    }
}

pub fn stack(lowest: &Marked<'_>) -> Vec<Deployer> {
    let cluster = lowest.cluster;
    let recognise = |marked: &Marked<'_>| RECOGNISERS.iter().find_map(|recognise| recognise(marked));
    let mut all = Vec::new();
    let mut next = recognise(lowest);
    // An Application may deploy itself.
    while let Some(deployer) = next.take_if(|next| all.len() < MAX_LAYERS && !all.contains(next)) {
        next = deployer.object.as_ref().and_then(|object| {
            let metadata = cluster.metadata_at(object)?;
            recognise(&Marked { cluster, object, metadata, unseen_owner: None })
        });
        all.push(deployer);
    }
    all
}

/// The objects that have to be read to know who deploys this one. Each that is found may lead to more.
pub fn to_be_read(marked: &Marked<'_>) -> Vec<Reference> {
    let known = stack(marked).into_iter().flat_map(|deployer| deployer.object.into_iter().chain(deployer.needs));
    known.chain(argo_cd::possible_application(marked)).chain(packagers::kapp_apps(marked)).collect()
}
