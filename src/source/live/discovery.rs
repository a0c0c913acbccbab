//! Asking the server what a 404 means: a kind that isn't installed, another version, or a fault on the way.

use serde::Deserialize;

use super::connection::Connection;
use super::error::Fault;
use super::query::{self, Query};
use crate::model::{Api, Named, Text};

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
    resources: Vec<Named>,
}

/// The version to ask for in place of the one that gave `not_found`, or else what the 404 means.
pub async fn other_version(connection: &Connection, query: &Query, not_found: Fault) -> Result<&'static str, Fault> {
    let api = query.kind.api();
    // Every API server has the core group. Where discovery fails too, nothing shows that the kind is absent.
    if api.group().is_empty() {
        return Err(not_found);
    }
    let Ok(served) = served_versions(connection, api).await else { return Err(not_found) };
    if served.iter().any(|version| *version == query.version) {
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
