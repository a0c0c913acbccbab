//! Device claims that are free, held by running pods, or allocated already and waiting to be shared.

use serde_json::{Value, json};

use super::{Draft, NAMESPACE, ZONE, ZONES, nodes_where};

const API: &str = "resource.k8s.io/v1";
const DRIVER: &str = "gpu.example.com";

/// A device that no claim holds yet.
struct Device {
    pool: String,
    name: String,
    /// The nodes that can reach it, unless all can.
    reach: Option<Value>,
}

pub fn fill(draft: &mut Draft) {
    draft.add_priority_class("high", 5);
    let selector = json!({"cel": {"expression": format!("device.driver == '{DRIVER}'")}});
    draft.add(API, "DeviceClass", json!({"metadata": {"name": DRIVER}, "spec": {"selectors": [selector]}}));
    let nodes = draft.several(3..=6, |draft| draft.add_node(|_, _| {}));
    let (mut free, mut allocated) = (Vec::new(), Vec::new());
    for node in &nodes {
        let by_name = json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]});
        let mut own = add_pool(draft, node, json!({"nodeName": node}), Some(&by_name));
        if let Some(device) = own.pop_if(|_| draft.chance(60)) {
            let claim = add_allocated_claim(draft, &device);
            add_pod(draft, Some(node), &[json!({"resourceClaimName": claim})]);
            allocated.push(claim);
        }
        free.extend(own);
    }
    let in_zone = nodes_where(ZONE, draft.pick(&ZONES));
    free.extend(add_pool(draft, "zonal", json!({"nodeSelector": in_zone}), Some(&in_zone)));
    if draft.chance(30) {
        free.extend(add_pool(draft, "global", json!({"allNodes": true}), None));
    }
    draft.random.shuffle(&mut free);
    draft.several(12..=12, |draft| {
        let mut sources = draft.several(1..=2, |draft| match draft.random.u8(..20) {
            0..=4 if !allocated.is_empty() => json!({"resourceClaimName": draft.pick(&allocated)}),
            5..=8 if let Some(device) = free.pop() => json!({"resourceClaimName": add_allocated_claim(draft, &device)}),
            _ => json!({"resourceClaimName": add_open_claim(draft)}),
        });
        sources.dedup();
        add_pod(draft, None, &sources);
    });
}

fn add_pool(draft: &mut Draft, pool: &str, mut spec: Value, reach: Option<&Value>) -> Vec<Device> {
    let names = draft.several(1..=4, |draft| draft.name("gpu"));
    let describe = |name| {
        let attributes =
            json!({"model": {"string": draft.pick(&["large", "small"])}, "socket": {"int": draft.pick(&[0, 1])}});
        json!({"name": name, "attributes": attributes})
    };
    spec["devices"] = names.iter().map(describe).collect();
    spec["driver"] = json!(DRIVER);
    spec["pool"] = json!({"name": pool, "generation": 1, "resourceSliceCount": 1});
    draft.add(API, "ResourceSlice", json!({"metadata": {"name": pool}, "spec": spec}));
    names.into_iter().map(|name| Device { pool: pool.to_owned(), name, reach: reach.cloned() }).collect()
}

fn add_claim(draft: &mut Draft, devices: &Value, status: &Value) -> String {
    let name = draft.name("claim");
    let metadata = json!({"name": name, "namespace": NAMESPACE});
    draft.add(API, "ResourceClaim", json!({"metadata": metadata, "spec": {"devices": devices}, "status": status}));
    name
}

/// It is reserved for some other pod too, or the scheduler would free it on the first veto.
fn add_allocated_claim(draft: &mut Draft, device: &Device) -> String {
    let result = json!({"request": "gpu", "driver": DRIVER, "pool": device.pool, "device": device.name});
    let status = json!({
        "allocation": {"devices": {"results": [result]}, "nodeSelector": device.reach},
        "reservedFor": [{"resource": "pods", "name": "other", "uid": "other"}],
    });
    add_claim(draft, &json!({"requests": [{"name": "gpu", "exactly": {"deviceClassName": DRIVER}}]}), &status)
}

fn add_open_claim(draft: &mut Draft) -> String {
    let large = json!([{"cel": {"expression": format!("device.attributes['{DRIVER}'].model == 'large'")}}]);
    let mut ask = json!({"deviceClassName": DRIVER, "selectors": draft.maybe(40, |_| large)});
    if draft.chance(15) {
        ask["allocationMode"] = json!("All");
    } else {
        ask["count"] = json!(draft.pick(&[1, 1, 2, 3]));
    }
    let constraints = draft.maybe(25, |_| json!([{"matchAttribute": format!("{DRIVER}/socket")}]));
    add_claim(draft, &json!({"requests": [{"name": "gpu", "exactly": ask}], "constraints": constraints}), &Value::Null)
}

fn add_pod(draft: &mut Draft, node: Option<&str>, sources: &[Value]) {
    let cpu = draft.pick(&["1", "3"]);
    let mut pod = draft.pod(node, cpu);
    let named = |source: &Value| {
        let mut source = source.clone();
        source["name"] = json!(draft.name("gpu"));
        source
    };
    pod["spec"]["resourceClaims"] = sources.iter().map(named).collect();
    pod["spec"]["priorityClassName"] = json!((node.is_none() && draft.chance(50)).then_some("high"));
    draft.add_pod(pod);
}
