//! Stand-ins for what runs on nodes. An object may be gone by the time of a request, which the next round sees to.

use serde_json::{Value, json};

use super::api::Api;

fn path(pod: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap());
    format!("/api/v1/namespaces/{namespace}/pods/{name}")
}

/// Starts a pod that has a node, or ends it if it is deleted.
pub fn tend(api: &Api, pod: &Value) {
    let set_status = |status: Value| {
        let patch = json!({ "metadata": { "uid": pod["metadata"]["uid"] }, "status": status });
        drop(api.request("PATCH", &format!("{}/status", path(pod)), &patch));
    };
    if pod["spec"]["nodeName"].is_null() {
        return;
    }
    if pod["metadata"]["deletionTimestamp"].is_string() {
        // Only a Job waits to hear how its pod has ended.
        if pod["metadata"]["finalizers"].is_array() {
            set_status(json!({ "phase": "Failed" }));
        }
        let now = json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod["metadata"]["uid"] } });
        drop(api.request("DELETE", &path(pod), &now));
    } else if pod["status"]["phase"] == "Pending" {
        set_status(json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] }));
    }
}

/// As `kubectl drain` does, which may be denied.
pub fn evict(api: &Api, pod: &Value) {
    let eviction =
        json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": pod["metadata"]["name"] } });
    drop(api.request("POST", &format!("{}/eviction", path(pod)), &eviction));
}

/// Makes a volume that any node reaches for each claim that the scheduler has picked a node for.
pub fn provision_volumes(api: &Api) {
    for claim in api.get("/api/v1/persistentvolumeclaims")["items"].as_array().unwrap() {
        let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
        if metadata["annotations"]["volume.kubernetes.io/selected-node"].is_null() || spec["volumeName"].is_string() {
            continue;
        }
        let spec = json!({
            "storageClassName": spec["storageClassName"],
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "csi": { "driver": "disk.example.com", "volumeHandle": metadata["uid"] },
            "claimRef": { "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"] },
        });
        drop(api.request(
            "POST",
            "/api/v1/persistentvolumes",
            &json!({ "metadata": { "name": metadata["uid"] }, "spec": spec }),
        ));
    }
}
