//! However a snapshot came to be, it equals one that is built in one go.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Cluster, rebuilt, states};
use crate::engine::{BatchPlacer, Profiles, SchedulingCycle};
use crate::model::{HOSTNAME_LABEL, Kind, ZONE_LABEL};

/// Few names, so that changes often hit the same object, and pods often come before their node or outlive it.
fn objects() -> impl Strategy<Value = (Kind, Value)> {
    let node = ("n[0-3]", "[ab]", 1..3, "image[01]", 0..5).prop_map(|(name, zone, cpu, image, quirk)| {
        let status =
            json!({ "allocatable": { "cpu": cpu, "pods": 4 }, "images": [{ "names": [image], "sizeBytes": 1 << 29 }] });
        let metadata = json!({ "name": name, "labels": { HOSTNAME_LABEL: name, ZONE_LABEL: zone } });
        let spec = match quirk {
            0 => json!({}),
            1 => json!({ "unschedulable": true }),
            _ => json!({ "taints": [{ "key": "tenant", "value": format!("t{}", quirk % 2), "effect": "NoSchedule" }] }),
        };
        (Kind::Node, json!({ "metadata": metadata, "spec": spec, "status": status }))
    });
    let pod = ("p[0-7]", "ns[01]", "app[01]", "(n[0-3])?", 0..16).prop_map(|(name, namespace, app, node, quirk)| {
        let selector = json!({ "matchLabels": { "app": app } });
        let owner = json!({ "kind": "ReplicaSet", "name": app, "controller": true });
        let mut pod = json!({
            "metadata": { "name": name, "namespace": namespace, "labels": { "app": app }, "ownerReferences": [owner] },
            "spec": { "nodeName": node, "priority": quirk, "containers": [{ "name": "app", "resources": { "requests": { "cpu": "1" } } }] },
        });
        let term = json!([{ "labelSelector": selector, "topologyKey": ZONE_LABEL, "maxSkew": 1 }]);
        match quirk {
            0 => pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] = term,
            1 => pod["spec"]["topologySpreadConstraints"] = term,
            2 => pod["spec"]["containers"][0]["ports"] = json!([{ "containerPort": 80, "hostPort": 80 }]),
            3 => pod["spec"]["volumes"] = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]),
            4 => pod["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z"),
            5 => pod["status"]["nominatedNodeName"] = json!("n1"),
            6 => pod["status"] = json!({ "phase": "Failed", "reason": "OutOfcpu" }),
            7 => pod["spec"]["nodeSelector"] = json!({ HOSTNAME_LABEL: "n1" }),
            8 => pod["spec"]["nodeSelector"] = json!({ ZONE_LABEL: "a" }),
            9 => {
                pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                    json!([{ "labelSelector": selector, "topologyKey": HOSTNAME_LABEL, "namespaces": ["ns0"] }]);
            }
            10 => pod["spec"]["tolerations"] = json!([{ "key": "tenant", "value": "t0" }]),
            11 => pod["spec"]["tolerations"] = json!([{ "key": "tenant", "operator": "Exists" }]),
            12 => pod["spec"]["tolerations"] = json!([{ "operator": "Exists" }]),
            13 => {
                pod["spec"]["topologySpreadConstraints"] = term;
                pod["spec"]["topologySpreadConstraints"][0]["nodeTaintsPolicy"] = json!("Honor");
            }
            14 => {
                let over = |key| json!({ "labelSelector": selector, "topologyKey": key, "maxSkew": 1 });
                pod["spec"]["topologySpreadConstraints"] = json!([over(ZONE_LABEL), over(HOSTNAME_LABEL)]);
            }
            _ => pod["status"]["phase"] = json!("Running"),
        }
        (Kind::Pod, pod)
    });
    prop_oneof![1 => node, 3 => pod]
}

fn assert_like_a_fresh_build(cluster: &Cluster) {
    assert!(*cluster == rebuilt(cluster));
    let profiles = Profiles::default();
    for pod in cluster.objects().pods.iter().map(|pod| pod.unplaced()) {
        let fresh = rebuilt(cluster);
        let [changed, built] = [cluster, &fresh].map(|cluster| SchedulingCycle::new(cluster, &profiles, &pod));
        let evaluation = changed.evaluate();
        assert_eq!(evaluation, built.evaluate());
        // All of these take shortcuts, which asking every filter about one node doesn't.
        let series = BatchPlacer::new(changed);
        for (index, node) in cluster.nodes().iter().enumerate() {
            let plain = built.rejections(node);
            assert_eq!(evaluation.rejections(index), plain);
            assert_eq!(series.fits(index), plain.is_empty());
            assert!(!plain.is_empty() || series.scan(0).any(|scanned| scanned == index));
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(48))]

    #[test]
    fn changes_lead_to_the_same_indexes_and_verdicts_as_a_fresh_build(
        changes in prop::collection::vec((objects(), prop::bool::weighted(0.25)), 1..50),
    ) {
        states(changes, assert_like_a_fresh_build);
    }
}
