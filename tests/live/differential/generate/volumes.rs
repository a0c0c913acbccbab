//! Claims in every state, named and ephemeral, and volumes that are free, promised or bound.

use serde_json::{Value, json};

use super::{Draft, HOST, NAMESPACE, ZONE, ZONES, nodes_where};

const DRIVER: &str = "disk.example.com";
const STORAGE: &str = "storage.k8s.io/v1";
const MODES: [&[&str]; 5] = [
    &["ReadWriteOnce"],
    &["ReadWriteOnce"],
    &["ReadWriteMany"],
    &["ReadWriteOnce", "ReadOnlyMany"],
    &["ReadWriteOncePod"],
];

pub fn fill(draft: &mut Draft) {
    draft.add_priority_class("high", 5);
    for (name, provisioner, mode) in [
        ("local", "kubernetes.io/no-provisioner", "WaitForFirstConsumer"),
        ("lazy", DRIVER, "WaitForFirstConsumer"),
        ("eager", DRIVER, "Immediate"),
    ] {
        let zones =
            |draft: &mut Draft| json!([{"matchLabelExpressions": [{"key": ZONE, "values": [draft.pick(&ZONES)]}]}]);
        let fence = draft.maybe(40, zones);
        let class = json!({"metadata": {"name": name}, "provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": fence});
        draft.add(STORAGE, "StorageClass", class);
    }
    let nodes = draft.several(3..=6, |draft| draft.add_node(|_, _| {}));
    let mut shelf = Shelf { nodes: nodes.clone(), in_use: Vec::new() };
    for node in &nodes {
        let driver = json!({"name": DRIVER, "nodeID": node, "allocatable": {"count": draft.pick(&[1, 2, 3, 25])}});
        draft.add(STORAGE, "CSINode", json!({"metadata": {"name": node}, "spec": {"drivers": [driver]}}));
        for volume in draft.several(0..=4, |draft| local_volume(draft, node)) {
            draft.add("v1", "PersistentVolume", volume);
        }
        draft.several(0..=2, |draft| shelf.add_pod(draft, Some(node)));
    }
    draft.several(12..=12, |draft| shelf.add_pod(draft, None));
}

fn local_volume(draft: &mut Draft, node: &str) -> Value {
    json!({
        "metadata": {"name": draft.name("local")},
        "spec": {
            "storageClassName": draft.pick(&["local", "local", "local", "lazy"]),
            "capacity": {"storage": draft.pick(&["5Gi", "10Gi", "10Gi", "80Gi"])},
            "accessModes": draft.pick(&MODES),
            "volumeMode": draft.maybe(10, |_| "Block"),
            "local": {"path": "/mnt/disk"},
            "nodeAffinity": {"required": nodes_where(HOST, node)},
        },
        "status": {"phase": "Available"},
    })
}

fn claim(draft: &mut Draft, name: &str, class: &str) -> Value {
    json!({
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "storageClassName": class,
            "accessModes": draft.pick(&MODES),
            "volumeMode": draft.maybe(10, |_| "Block"),
            "resources": {"requests": {"storage": draft.pick(&["1Gi", "1Gi", "10Gi", "50Gi"])}},
        },
    })
}

struct Shelf {
    nodes: Vec<String>,
    /// The named claims of running pods.
    in_use: Vec<String>,
}

impl Shelf {
    fn add_pod(&mut self, draft: &mut Draft, node: Option<&str>) {
        let mut pod = draft.pod(node, "500m");
        let pod_name = pod["metadata"]["name"].as_str().unwrap().to_owned();
        let (mut volumes, mut claims) = (Vec::new(), Vec::new());
        for name in draft.pick(&[&["data"][..], &["data"], &["data", "logs"]]) {
            if draft.chance(45) {
                let mut claim = self.claim(draft, &format!("{pod_name}-{name}"), node.is_some());
                let template = self::claim(draft, "", "lazy");
                volumes.push(json!({"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": template["spec"]}}}));
                if node.is_some() || draft.chance(93) {
                    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": pod_name, "controller": true});
                    claim["metadata"]["ownerReferences"] = json!([owner]);
                }
                claims.extend((node.is_some() || draft.chance(93)).then_some(claim));
            } else {
                let claim_name = self.named_claim(draft, node.is_some(), &mut claims);
                volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": claim_name}}));
            }
        }
        pod["spec"]["volumes"] = json!(volumes);
        pod["spec"]["priorityClassName"] = json!((node.is_none() && draft.chance(50)).then_some("high"));
        draft.add_pod(pod);
        for claim in claims {
            draft.add("v1", "PersistentVolumeClaim", claim);
        }
    }

    fn named_claim(&mut self, draft: &mut Draft, is_running: bool, claims: &mut Vec<Value>) -> String {
        if !is_running && !self.in_use.is_empty() && draft.chance(25) {
            return draft.pick(&self.in_use);
        }
        let name = draft.name("claim");
        let mut claim = self.claim(draft, &name, is_running);
        if is_running {
            self.in_use.push(name.clone());
        } else if claim["spec"]["volumeName"].is_null() && draft.chance(60) {
            // Pre-binding, from the volume's side or from the claim's.
            let node = draft.pick(&self.nodes);
            let mut volume = local_volume(draft, &node);
            if draft.chance(85) {
                let stale_uid = draft.maybe(15, |_| "of-an-earlier-claim");
                volume["spec"]["claimRef"] = json!({"namespace": NAMESPACE, "name": name, "uid": stale_uid});
            } else {
                claim["spec"]["volumeName"] = volume["metadata"]["name"].clone();
            }
            draft.add("v1", "PersistentVolume", volume);
        }
        claims.push(claim);
        name
    }

    /// Adds the claim's volume too, if it is bound.
    fn claim(&self, draft: &mut Draft, name: &str, must_be_bound: bool) -> Value {
        if !must_be_bound && draft.chance(70) {
            let class = if draft.chance(5) { "eager" } else { draft.pick(&["local", "local", "lazy"]) };
            let mut claim = claim(draft, name, class);
            let selected = |draft: &mut Draft| json!({"volume.kubernetes.io/selected-node": draft.pick(&self.nodes)});
            claim["metadata"]["annotations"] = json!(draft.maybe(10, selected));
            return claim;
        }
        let (mut claim, volume) = (claim(draft, name, "eager"), draft.name("disk"));
        claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes"});
        claim["spec"]["volumeName"] = json!(volume);
        claim["status"] = json!({"phase": "Bound"});
        let volume = json!({
            "metadata": {"name": volume, "labels": draft.maybe(30, |draft| json!({ZONE: draft.pick(&ZONES)}))},
            "spec": {
                "storageClassName": "eager",
                "capacity": {"storage": "50Gi"},
                "accessModes": claim["spec"]["accessModes"],
                "csi": {"driver": DRIVER, "volumeHandle": volume},
                "claimRef": {"namespace": NAMESPACE, "name": name},
                "nodeAffinity": draft.maybe(40, |draft| json!({"required": nodes_where(ZONE, draft.pick(&ZONES))})),
            },
            "status": {"phase": "Bound"},
        });
        draft.add("v1", "PersistentVolume", volume);
        claim
    }
}
