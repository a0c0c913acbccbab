//! The ConfigMaps that hold the settings of Kueue and of Volcano. Of their text only what changes an answer is kept.

use serde::{Deserialize, Serialize};

use super::pod_groups::Unread;
use crate::model::macros::{api_enums, api_structs};
use crate::model::meta::Meta;
use crate::model::text::Text;

api_structs! {
    pub struct QueueConfig {
        pub metadata: Meta,
        /// `None` for any other ConfigMap.
        pub settings: Option<QueueSettings>,
    }

    pub struct QueueSettings {
        pub kind: QueueProgram,
        pub fair_sharing: bool,
        pub transforms_resources: bool,
        pub excluded_prefixes: Vec<Text>,
        pub actions: Vec<Text>,
        pub plugins: Vec<Text>,
        pub overcommit_percent: Option<i64>,
        pub has_hierarchy: bool,
    }
}

api_enums! {
    pub enum QueueProgram {
        #[default]
        Kueue,
        Volcano,
    }
}

/// A snapshot has the settings in place of their text.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ConfigMap {
    metadata: Meta,
    #[serde(skip_serializing)]
    data: Data,
    settings: Option<QueueSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    #[serde(rename = "controller_manager_config.yaml")]
    kueue: Option<String>,
    #[serde(rename = "volcano-scheduler.conf")]
    volcano: Option<String>,
}

/// The fields of both files together.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    api_version: Text,
    fair_sharing: Option<FairSharing>,
    resources: ResourceRules,
    actions: Text,
    tiers: Vec<Tier>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FairSharing {
    /// In `v1beta2` the section's presence switches it on.
    enable: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceRules {
    exclude_resource_prefixes: Vec<Text>,
    transformations: Vec<Unread>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tier {
    plugins: Vec<Plugin>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Plugin {
    name: Text,
    enable_hierarchy: bool,
    arguments: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    #[serde(rename = "overcommit-factor")]
    overcommit_factor: Option<f64>,
}

fn of_kueue(text: &str) -> Option<QueueSettings> {
    let File { api_version, fair_sharing, resources, .. } = serde_saphyr::from_str(text).ok()?;
    // Many operators keep their settings under the same key.
    api_version.starts_with("config.kueue.").then(|| QueueSettings {
        kind: QueueProgram::Kueue,
        fair_sharing: fair_sharing.is_some_and(|own| own.enable.unwrap_or(!api_version.ends_with("v1beta1"))),
        transforms_resources: !resources.transformations.is_empty(),
        excluded_prefixes: resources.exclude_resource_prefixes,
        ..QueueSettings::default()
    })
}

fn of_volcano(text: &str) -> Option<QueueSettings> {
    let File { actions, tiers, .. } = serde_saphyr::from_str(text).ok()?;
    let plugins = || tiers.iter().flat_map(|tier| &tier.plugins);
    let factor = plugins().find_map(|plugin| plugin.arguments.overcommit_factor).filter(|factor| *factor >= 1.0);
    Some(QueueSettings {
        kind: QueueProgram::Volcano,
        actions: actions.split(',').map(str::trim).filter(|action| !action.is_empty()).map(Text::new).collect(),
        plugins: plugins().map(|plugin| plugin.name.clone()).collect(),
        overcommit_percent: factor.map(|factor| (factor * 100.0).round() as i64),
        has_hierarchy: plugins().any(|plugin| plugin.enable_hierarchy),
        ..QueueSettings::default()
    })
}

impl From<ConfigMap> for QueueConfig {
    fn from(ConfigMap { metadata, data, settings }: ConfigMap) -> Self {
        let read = || data.kueue.as_deref().and_then(of_kueue).or_else(|| of_volcano(data.volcano.as_ref()?));
        Self { metadata, settings: settings.or_else(read) }
    }
}

impl From<QueueConfig> for ConfigMap {
    fn from(QueueConfig { metadata, settings }: QueueConfig) -> Self {
        Self { metadata, settings, data: Data::default() }
    }
}
