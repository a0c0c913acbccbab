//! The slim model, held against the API's full types.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use flate2::read::GzDecoder;
use k8s_openapi::Resource;
use k8s_openapi::api::{apps, autoscaling, batch, core, node, policy, resource, scheduling, storage};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::{fixture, unpend};

/// What is left of an object of this type after a trip through it, which drops any field that the API lacks.
fn through<T: Resource + Serialize + DeserializeOwned>(object: &Value) -> Option<Value> {
    let is_this = object["apiVersion"] == T::API_VERSION && object["kind"] == T::KIND;
    is_this.then(|| json!(T::deserialize(object).unwrap_or_else(|error| panic!("{error}: {object}"))))
}

const TYPES: &[fn(&Value) -> Option<Value>] = &[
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

#[test]
fn every_field_that_is_kept_has_the_name_and_type_that_the_api_gives_it() {
    let folder = tempfile::tempdir().unwrap();
    let kept = kept_of(&fixture("../live/fixtures/every-field.yaml"), folder.path());
    let kinds: BTreeSet<_> = kept.iter().map(|object| object["kind"].as_str()).collect();
    assert_eq!(kinds.len(), TYPES.len(), "{kinds:?}");

    let typed = kept.iter().map(|object| TYPES.iter().find_map(|through| through(object)).unwrap());
    let path = folder.path().join("typed.json");
    std::fs::write(&path, typed.collect::<Value>().to_string()).unwrap();
    let again = kept_of(&path, folder.path());
    assert_eq!(again.len(), kept.len());
    for (again, kept) in again.iter().zip(&kept) {
        assert_eq!(again, kept);
    }
}
