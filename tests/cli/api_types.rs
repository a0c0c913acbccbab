//! The slim model, held against the API's full types.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use itertools::Itertools;
use k8s_openapi::Resource;
use k8s_openapi::api::{
    admissionregistration, apps, autoscaling, batch, core, node, policy, resource, scheduling, storage,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{fixture, unpend};

/// What is left of an object of this type after a trip through it, which drops any field that the API lacks.
fn through<T: Resource + Serialize + DeserializeOwned>(object: &Value) -> Option<Value> {
    let is_this = object["apiVersion"] == T::API_VERSION && object["kind"] == T::KIND;
    if !is_this {
        return None;
    }
    let mut object = object.clone();
    // The model has one field for a workload's strategy, and saves it under the Deployment's name for it.
    if ["StatefulSet", "DaemonSet"].contains(&T::KIND) {
        object["spec"]["updateStrategy"] = object["spec"]["strategy"].take();
    }
    Some(json!(T::deserialize(&object).unwrap_or_else(|error| panic!("{error}: {object}"))))
}

const TYPES: &[fn(&Value) -> Option<Value>] = &[
    through::<admissionregistration::v1::MutatingWebhookConfiguration>,
    through::<admissionregistration::v1::ValidatingWebhookConfiguration>,
    through::<apps::v1::DaemonSet>,
    through::<apps::v1::Deployment>,
    through::<apps::v1::ReplicaSet>,
    through::<apps::v1::StatefulSet>,
    through::<autoscaling::v2::HorizontalPodAutoscaler>,
    through::<batch::v1::CronJob>,
    through::<batch::v1::Job>,
    through::<core::v1::Event>,
    through::<core::v1::LimitRange>,
    through::<core::v1::Namespace>,
    through::<core::v1::Node>,
    through::<core::v1::PersistentVolume>,
    through::<core::v1::PersistentVolumeClaim>,
    through::<core::v1::Pod>,
    through::<core::v1::ReplicationController>,
    through::<core::v1::ResourceQuota>,
    through::<core::v1::Service>,
    through::<node::v1::RuntimeClass>,
    through::<policy::v1::PodDisruptionBudget>,
    through::<resource::v1::DeviceClass>,
    through::<resource::v1::ResourceClaim>,
    through::<resource::v1::ResourceClaimTemplate>,
    through::<resource::v1::ResourceSlice>,
    through::<scheduling::v1::PriorityClass>,
    through::<storage::v1::CSIDriver>,
    through::<storage::v1::CSINode>,
    through::<storage::v1::CSIStorageCapacity>,
    through::<storage::v1::StorageClass>,
    through::<storage::v1::VolumeAttachment>,
];

/// All that unpend keeps of the objects in a file.
fn kept_of(input: &Path, folder: &Path) -> Vec<Value> {
    let saved = folder.join("saved.json.gz");
    let run = unpend(&["snapshot", saved.to_str().unwrap(), "-f", input.to_str().unwrap()]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    let list: Value = serde_json::from_reader(GzDecoder::new(File::open(&saved).unwrap())).unwrap();
    std::fs::remove_file(saved).unwrap();
    list["items"].as_array().unwrap().clone()
}

/// A real server's replies, and the fixtures for the kinds that those lack.
fn inputs() -> impl Iterator<Item = PathBuf> {
    let places = [
        "../live/fixtures/replies",
        "../recordings/devices-1.34-1/cluster.json.gz",
        "../recordings/storage-1.34-1/cluster.json.gz",
        "../../assets/demo.yaml",
        "files",
        "owners/cron-job.yaml",
        "reports/fail-open-webhook-times-out.json.gz",
        "reports/network-policy-blocks-webhook.json.gz",
    ];
    let entries = places.into_iter().flat_map(|place| WalkDir::new(fixture(place)));
    let is_text = |path: &PathBuf| [".json.gz", ".yaml"].iter().any(|end| path.to_str().unwrap().ends_with(end));
    entries.map(|entry| entry.unwrap().into_path()).filter(is_text)
}

#[test]
fn every_field_that_is_kept_has_the_name_and_type_that_the_api_gives_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut kinds = BTreeSet::new();
    for input in inputs() {
        let kept = kept_of(&input, folder.path());
        let typed = kept.iter().map(|object| match TYPES.iter().find_map(|through| through(object)) {
            Some(typed) => {
                kinds.insert(typed["kind"].to_string());
                typed
            }
            None => object.clone(),
        });
        let path = folder.path().join("typed.json");
        std::fs::write(&path, typed.collect::<Value>().to_string()).unwrap();
        for (again, kept) in kept_of(&path, folder.path()).iter().zip_eq(&kept) {
            assert_eq!(again, kept, "{}", input.display());
        }
    }
    assert_eq!(kinds.len(), TYPES.len(), "{kinds:?}");
}
