//! Requests, taints, ports, affinity and spread, with nominated pods that count towards them.

use serde_json::{Value, json};

use super::{APPS, Draft, HOST, ZONE, ZONES};
use crate::differential::oracle::HOLDING;

const NAMESPACES: [&str; 2] = [super::NAMESPACE, "batch"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn fill(draft: &mut Draft) {
    for name in NAMESPACES {
        draft.add("v1", "Namespace", json!({"metadata": {"name": name, "labels": {"team": name}}}));
    }
    draft.add_priority_class("low", -5);
    draft.add_priority_class("high", 5);
    let nodes = draft.several(4..=8, |draft| draft.add_node(vary_node));
    for node in &nodes {
        for pod in draft.several(0..=4, |draft| pod(draft, Some(node))) {
            draft.add_pod(pod);
        }
    }
    for mut holder in draft.several(0..=3, |draft| pod(draft, None)) {
        holder["spec"]["schedulerName"] = json!(HOLDING);
        holder["status"] = json!({"nominatedNodeName": draft.pick(&nodes)});
        draft.add_pod(holder);
    }
    for pod in draft.several(10..=10, |draft| pod(draft, None)) {
        draft.add_pod(pod);
    }
}

fn vary_node(draft: &mut Draft, node: &mut Value) {
    let labels = node["metadata"]["labels"].as_object_mut().unwrap();
    labels.extend(draft.maybe(70, |draft| ("generation".to_owned(), json!(draft.pick(&["3", "07", "12", "new"])))));
    if draft.chance(10) {
        labels.remove(ZONE);
    }
    let taint = |draft: &mut Draft| {
        let effect = draft.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
        json!([{"key": "dedicated", "value": draft.pick(&APPS), "effect": effect}])
    };
    node["spec"] = json!({"taints": draft.maybe(30, taint), "unschedulable": draft.chance(8)});
    node["status"]["allocatable"] = json!({
        "cpu": draft.pick(&["1930m", "4", "7.91"]),
        "memory": draft.pick(&["3800Mi", "8G", "15.5Gi"]),
        "pods": draft.pick(&["4", "110", "110"]),
    });
    let image = |draft: &mut Draft| json!([{"names": [format!("example.com/{}:1", draft.pick(&APPS))], "sizeBytes": 700_000_000}]);
    node["status"]["images"] = json!(draft.maybe(50, image));
}

fn pod(draft: &mut Draft, node: Option<&str>) -> Value {
    let mut pod = draft.pod(node, "0");
    pod["metadata"]["namespace"] = json!(draft.pick(&[NAMESPACES[0], NAMESPACES[0], NAMESPACES[1]]));
    let spec = &mut pod["spec"];
    spec["priorityClassName"] = json!(draft.pick(&[None, None, Some("low"), Some("high")]));
    spec["containers"][0]["resources"] = resources(draft);
    spec["containers"][0]["ports"] = json!(draft.maybe(20, |draft| {
        let (address, protocol) = (draft.pick(&["", "127.0.0.1", "127.0.0.2"]), draft.pick(&["TCP", "TCP", "UDP"]));
        json!([{"containerPort": 80, "hostPort": 80, "hostIP": address, "protocol": protocol}])
    }));
    let init = |draft: &mut Draft| {
        let (name, policy) = (draft.name("init"), draft.chance(50).then_some("Always"));
        json!({"name": name, "image": "example.com/init:1", "resources": resources(draft), "restartPolicy": policy})
    };
    spec["initContainers"] = json!(draft.maybe(25, |draft| draft.several(1..=2, init)));
    spec["tolerations"] = json!(draft.maybe(40, |draft| {
        let exact =
            json!([{"key": "dedicated", "value": draft.pick(&APPS), "effect": draft.pick(&["", "NoSchedule"])}]);
        draft.pick(&[exact, json!([{"operator": "Exists"}])])
    }));
    spec["affinity"] = json!({
        "nodeAffinity": draft.maybe(30, node_affinity),
        "podAffinity": draft.maybe(20, pod_affinity),
        "podAntiAffinity": draft.maybe(25, pod_affinity),
    });
    spec["topologySpreadConstraints"] = json!(draft.maybe(35, spread));
    pod
}

fn resources(draft: &mut Draft) -> Value {
    let amounts =
        json!({"cpu": draft.pick(&["0", "100m", "0.5", "1200m"]), "memory": draft.pick(&["64Mi", "1G", "2.5Gi"])});
    draft.pick(&[json!({}), json!({"limits": amounts}), json!({"requests": amounts}), json!({"requests": amounts})])
}

fn node_affinity(draft: &mut Draft) -> Value {
    let term = |draft: &mut Draft| {
        let rules = [
            json!({"key": ZONE, "operator": draft.pick(&["In", "NotIn"]), "values": [draft.pick(&ZONES)]}),
            json!({"key": "generation", "operator": draft.pick(&["Gt", "Lt"]), "values": ["7"]}),
            json!({"key": "generation", "operator": draft.pick(&["Exists", "DoesNotExist"])}),
        ];
        json!({"matchExpressions": draft.several(1..=2, |draft| draft.pick(&rules))})
    };
    json!({
        REQUIRED: draft.maybe(60, |draft| json!({"nodeSelectorTerms": draft.several(1..=2, term)})),
        PREFERRED: draft.several(0..=2, |draft| json!({"weight": draft.random.u8(1..=100), "preference": term(draft)})),
    })
}

fn pod_affinity(draft: &mut Draft) -> Value {
    let term = |draft: &mut Draft| {
        json!({
            "topologyKey": draft.pick(&[HOST, HOST, ZONE]),
            "labelSelector": {"matchLabels": {"app": draft.pick(&APPS)}},
            "namespaceSelector": draft.pick(&[Value::Null, Value::Null, json!({}), json!({"matchLabels": {"team": "batch"}})]),
        })
    };
    json!({
        REQUIRED: draft.several(0..=1, term),
        PREFERRED: draft.several(0..=2, |draft| json!({"weight": draft.random.u8(1..=100), "podAffinityTerm": term(draft)})),
    })
}

fn spread(draft: &mut Draft) -> Vec<Value> {
    let keys = draft.pick(&[&[HOST][..], &[ZONE], &[ZONE, HOST]]);
    let constraint = |key: &&str| {
        let is_hard = draft.chance(65);
        json!({
            "topologyKey": key,
            "maxSkew": draft.pick(&[1, 1, 2]),
            "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
            "labelSelector": {"matchLabels": {"app": draft.pick(&APPS)}},
            "minDomains": (is_hard && draft.chance(20)).then_some(3),
            "nodeAffinityPolicy": draft.maybe(20, |_| "Ignore"),
            "nodeTaintsPolicy": draft.maybe(30, |_| "Honor"),
        })
    };
    keys.iter().map(constraint).collect()
}
