//! Asking the server how it serves a kind, and so what a 404 means: not installed, another version, or a fault.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::connection::Connection;
use super::error::Fault;
use super::query::{self, Query, Resource};
use crate::model::{Api, OrderedBy, Reference, Text};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    name: Text,
    versions: Vec<GroupVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GroupVersion {
    group_version: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceList {
    resources: Vec<Served>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Served {
    name: Text,
    kind: Text,
    namespaced: bool,
}

/// What discovery has said so far.
#[derive(Default)]
pub struct Catalogue {
    groups: Option<Result<Groups, Fault>>,
    versions: BTreeMap<Text, ResourceList>,
}

impl Catalogue {
    /// In the reference's own version if that is served, and else in the one that the server prefers.
    pub async fn find(&mut self, connection: &Connection, reference: &Reference) -> Result<Resource, Fault> {
        let groups = match self.groups.take() {
            Some(known) => known,
            None => connection.document("/apis").await,
        };
        let groups = &self.groups.insert(groups).as_ref().map_err(Fault::clone)?.groups;
        let versions = groups.iter().filter(|group| group.name == reference.group()).flat_map(|group| &group.versions);
        for version in versions.map(|own| &own.group_version).ordered_by(|own| **own != reference.api_version) {
            if !self.versions.contains_key(version) {
                self.versions.insert(version.clone(), connection.document(&query::path_of_version(version)).await?);
            }
            let mut served = self.versions.get(version).into_iter().flat_map(|list| &list.resources);
            if let Some(own) = served.find(|own| own.kind == reference.kind && !own.name.contains('/')) {
                return Ok(Resource {
                    api_version: version.clone(),
                    plural: own.name.clone(),
                    is_namespaced: own.namespaced,
                });
            }
        }
        Err(Fault::NotInstalled)
    }

    /// So that the next question is put to the server again.
    pub fn forget_failure(&mut self) {
        self.groups.take_if(|groups| groups.is_err());
    }
}

/// The version to ask for in place of the one that gave `not_found`, or else what the 404 means.
pub async fn other_version(connection: &Connection, query: &Query, not_found: Fault) -> Result<&'static str, Fault> {
    let api = query.kind.api();
    // Every API server has the core group. Where discovery fails too, nothing shows that the kind is absent.
    if api.group().is_empty() {
        return Err(not_found);
    }
    let Ok(served) = served_versions(connection, api).await else { return Err(not_found) };
    if served.contains(&query.version) {
        return Err(not_found);
    }
    match api.versions.iter().find(|known| served.iter().any(|version| version == *known)) {
        Some(version) => Ok(version),
        None => Err(served.into_iter().next().map_or(Fault::NotInstalled, Fault::OtherVersion)),
    }
}

async fn served_versions(connection: &Connection, api: Api) -> Result<Vec<Text>, Fault> {
    let Groups { groups } = connection.document("/apis").await?;
    let versions = groups.into_iter().filter(|group| group.name == api.group()).flat_map(|group| group.versions);
    let mut served = Vec::new();
    for GroupVersion { group_version } in versions {
        // Several projects can share one group, so having the group is not having the kind.
        let ResourceList { resources } = connection.document(&query::path_of_version(&group_version)).await?;
        if resources.iter().any(|resource| resource.name == api.plural) {
            served.push(group_version);
        }
    }
    Ok(served)
}
