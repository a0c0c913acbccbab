//! What is remembered of devices, for other pods and later snapshots, changes no verdict.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Cluster, rebuilt, states};
use crate::engine::{Profiles, SchedulingCycle};
use crate::model::Kind;

fn objects() -> impl Strategy<Value = (Kind, Value)> {
    let slice = ("n[01]", prop::collection::vec(1..3, 1..4)).prop_map(|(node, sizes)| {
        let device = |(slot, size)| {
            let attributes = json!({ "size": { "int": size }, "serial": { "string": format!("{node}-{slot}") } });
            json!({ "name": format!("d{slot}"), "attributes": attributes })
        };
        let spec = json!({
            "driver": "gpu.example", "nodeName": node, "devices": (0..).zip(sizes).map(device).collect::<Value>(),
            "pool": { "name": node, "generation": 1, "resourceSliceCount": 1 },
        });
        (Kind::ResourceSlice, json!({ "metadata": { "name": node }, "spec": spec }))
    });
    let class = prop::sample::select(&["size >= 1", "size == 2", "serial != 'n0-1'"][..]).prop_map(|test| {
        let selector = json!({ "cel": { "expression": format!("device.attributes['gpu.example'].{test}") } });
        (Kind::DeviceClass, json!({ "metadata": { "name": "gpu" }, "spec": { "selectors": [selector] } }))
    });
    let claim = ("c[0-3]", 1..3, prop::option::weighted(0.4, ("n[01]", "d[0-2]"))).prop_map(|(name, count, held)| {
        let request = json!({ "name": "gpu", "exactly": { "deviceClassName": "gpu", "count": count } });
        let mut claim = json!({ "metadata": { "name": name }, "spec": { "devices": { "requests": [request] } } });
        if let Some((pool, device)) = held {
            let result = json!({ "request": "gpu", "driver": "gpu.example", "pool": pool, "device": device });
            claim["status"] = json!({ "allocation": { "devices": { "results": [result] } } });
        }
        (Kind::ResourceClaim, claim)
    });
    prop_oneof![2 => slice, 1 => class, 4 => claim]
}

fn setting() -> Vec<(Kind, Value)> {
    let node = |name| (Kind::Node, json!({ "metadata": { "name": name }, "status": { "allocatable": { "pods": 9 } } }));
    let pod = |name| {
        let spec = json!({ "containers": [{ "name": "app" }], "resourceClaims": [{ "name": "gpu", "resourceClaimName": name }] });
        (Kind::Pod, json!({ "metadata": { "name": name }, "spec": spec }))
    };
    ["n0", "n1"].map(node).into_iter().chain(["c0", "c1", "c2", "c3"].map(pod)).collect()
}

fn assert_like_a_first_look(cluster: &Cluster) {
    let profiles = Profiles::default();
    for pod in cluster.waiting_pods() {
        let [remembering, fresh] =
            [cluster, &rebuilt(cluster)].map(|cluster| SchedulingCycle::new(cluster, &profiles, pod).evaluate());
        assert_eq!(remembering, fresh);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    #[test]
    fn a_verdict_on_devices_is_that_of_a_cluster_that_remembers_nothing(
        changes in prop::collection::vec((objects(), prop::bool::weighted(0.1)), 1..30),
    ) {
        let changes = setting().into_iter().map(|object| (object, false)).chain(changes).collect();
        states(changes, assert_like_a_first_look).iter().for_each(assert_like_a_first_look);
    }
}
