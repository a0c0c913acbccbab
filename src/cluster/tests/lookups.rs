//! Each lookup finds what a pass over all objects does.

use std::sync::Arc;

use itertools::Itertools;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Cluster, states};
use crate::model::{HOSTNAME_LABEL, Key, Kind, LabelSelector, Labels, Pod, Text, WorkloadId, WorkloadKind};

fn selector() -> impl Strategy<Value = Value> {
    let rule = |operator, values: Value| json!([{ "key": "app", "operator": operator, "values": values }]);
    ("a[0-5]", "a[0-5]", "t[01]", 0..7).prop_map(move |(app, other, tier, form)| match form {
        0 => json!({ "matchLabels": { "app": app } }),
        1 => json!({ "matchLabels": { "app": app, "tier": tier } }),
        2 => json!({ "matchExpressions": rule("In", json!([app, other])) }),
        3 => json!({ "matchLabels": { "tier": tier }, "matchExpressions": rule("In", json!([app, other])) }),
        4 => json!({ "matchExpressions": rule("NotIn", json!([app])) }),
        5 => json!({ "matchExpressions": rule("Exists", json!([])) }),
        _ => json!({}),
    })
}

fn owned_by(kind: &str, name: &str) -> Value {
    json!([{ "apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true }])
}

fn objects() -> impl Strategy<Value = (Kind, Value)> {
    const SETS: &str = "web-1|web-2|web2-1|web-x-1|stray";
    let metadata =
        || ("o[0-9]", "ns[01]").prop_map(|(name, namespace)| json!({ "name": name, "namespace": namespace }));
    let pod = (metadata(), "a[0-5]", "t[01]", "(n0)?", SETS, selector(), 0..3).prop_map(
        |(mut metadata, app, tier, node, set, selector, reach)| {
            metadata["labels"] = json!({ "app": app, "tier": tier });
            metadata["ownerReferences"] = owned_by("ReplicaSet", &set);
            let namespaces = if reach == 2 { json!(["ns0"]) } else { json!([]) };
            let term = json!({ "labelSelector": selector, "topologyKey": HOSTNAME_LABEL, "namespaces": namespaces });
            let terms = json!({ "requiredDuringSchedulingIgnoredDuringExecution": vec![term; usize::from(reach > 0)] });
            let spec = json!({ "nodeName": node, "containers": [{ "name": "app" }], "affinity": { "podAntiAffinity": terms } });
            (Kind::Pod, json!({ "metadata": metadata, "spec": spec }))
        },
    );
    let budget = (metadata(), selector()).prop_map(|(metadata, selector)| {
        (Kind::Pdb, json!({ "metadata": metadata, "spec": { "selector": selector } }))
    });
    let service = (metadata(), selector()).prop_map(|(metadata, selector)| {
        (Kind::Service, json!({ "metadata": metadata, "spec": { "selector": selector["matchLabels"] } }))
    });
    let set = (SETS, "web|web2|web-x").prop_map(|(name, owner)| {
        let metadata = json!({ "name": name, "namespace": "ns0", "ownerReferences": owned_by("Deployment", &owner) });
        (Kind::ReplicaSet, json!({ "metadata": metadata, "spec": { "replicas": 1 } }))
    });
    let volume = ("v[0-7]", "(n[01])?", 1..4, "(c[01])?").prop_map(|(name, node, size, claim)| {
        let mut spec = json!({ "storageClassName": "local", "capacity": { "storage": size } });
        if !node.is_empty() {
            let rule = json!({ "key": HOSTNAME_LABEL, "operator": "In", "values": [node] });
            spec["nodeAffinity"] = json!({ "required": { "nodeSelectorTerms": [{ "matchExpressions": [rule] }] } });
        }
        if !claim.is_empty() {
            spec["claimRef"] = json!({ "namespace": "ns0", "name": claim });
        }
        (Kind::Pv, json!({ "metadata": { "name": name }, "spec": spec, "status": { "phase": "Available" } }))
    });
    prop_oneof![6 => pod, 1 => budget, 1 => service, 1 => set, 2 => volume]
}

fn keys<'a>(pods: impl Iterator<Item = &'a Arc<Pod>>) -> Vec<&'a Key> {
    pods.map(|pod| &pod.key).sorted().collect()
}

fn assert_pods_are_found(cluster: &Cluster, selectors: &[LabelSelector]) {
    let all = || cluster.objects().pods.iter();
    for (namespace, selector) in ["ns0", "ns1"].map(Text::new).iter().cartesian_product(selectors) {
        let selected = || all().filter(|pod| pod.namespace() == namespace && selector.matches(&pod.labels));
        let placed = cluster.placed().selected(namespace, selector);
        assert_eq!(keys(placed), keys(selected().filter(|pod| pod.node.is_some())));
        let unplaced = cluster.unplaced_selected(namespace, selector).into_iter().flatten();
        assert_eq!(keys(unplaced), keys(selected().filter(|pod| pod.node.is_none())));
    }
    for name in ["web", "web2", "web-x"] {
        let id = WorkloadId::new(WorkloadKind::Deployment, Key::new(&"ns0".into(), &name.into()));
        assert_eq!(keys(cluster.pods_of(&id)), keys(all().filter(|pod| cluster.workload_of(pod) == id)));
    }
}

fn assert_selectors_are_found(cluster: &Cluster, pod: &Pod) {
    let objects = cluster.objects();
    let budgets = objects.pdbs.in_namespace(pod.namespace()).filter(|budget| budget.selects(pod));
    assert_eq!(cluster.budgets_of(pod).collect_vec(), budgets.collect_vec());
    let services = objects.services.in_namespace(pod.namespace());
    let services = services.filter(|own| !own.spec.selector.is_empty() && pod.labels.contains_all(&own.spec.selector));
    assert_eq!(cluster.services_of(pod).collect_vec(), services.collect_vec());

    let repels = |other: &&Arc<Pod>| {
        let mut terms = other.spec.affinity.pod_anti_affinity.required.iter();
        other.node.is_some() && terms.any(|term| crate::engine::term_matches(cluster, term, other.namespace(), pod))
    };
    let found = cluster.placed().with_rules_about(pod).flat_map(|(_, pods)| pods);
    assert_eq!(keys(found.filter(repels)), keys(objects.pods.iter().filter(repels)));
}

fn assert_volumes_are_found(cluster: &Cluster) {
    let all = || cluster.objects().pvs.iter();
    for name in ["n0", "n1"] {
        let labels = Labels::from_iter([(HOSTNAME_LABEL.into(), name.into())]);
        let free = all().filter(|volume| volume.spec.claim_ref.is_none() && volume.reaches(&labels));
        let smallest = cluster.free_volumes(Some(&"local".into())).smallest(&labels, |_| true);
        assert_eq!(smallest, free.min_by_key(|volume| volume.size()));
    }
    for claim in ["c0", "c1"].map(|name| Key::new(&"ns0".into(), &name.into())) {
        let naming = all().filter(|volume| volume.spec.claim_ref.as_ref().is_some_and(|own| own.key() == claim));
        assert_eq!(cluster.volumes_naming(&claim).collect_vec(), naming.collect_vec());
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(48))]

    #[test]
    fn an_index_finds_what_a_scan_does_in_a_fork_and_in_its_parent(
        changes in prop::collection::vec((objects(), prop::bool::weighted(0.2)), 1..80),
        selectors in prop::collection::vec(selector(), 4),
        every in 1..6_usize,
    ) {
        let selectors = selectors.into_iter().map(|own| serde_json::from_value(own).unwrap()).collect_vec();
        let check = |cluster: &Cluster| {
            assert_pods_are_found(cluster, &selectors);
            cluster.objects().pods.iter().for_each(|pod| assert_selectors_are_found(cluster, pod));
            assert_volumes_are_found(cluster);
        };
        // Some states get their first look only after later ones have had theirs.
        let mut is_due = (0..every).map(|turn| turn == 0).cycle();
        let all = states(changes, |cluster| is_due.next().filter(|due| *due).map_or((), |_| check(cluster)));
        all.iter().rev().for_each(check);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    #[test]
    fn a_few_nodes_for_a_selector_include_all_that_it_matches(
        nodes in prop::collection::vec(("n[0-9]{2}", "a0|a0|a0|a[1-5]", "t[01]", prop::bool::weighted(0.1)), 1..120),
        selectors in prop::collection::vec(selector(), 4),
    ) {
        let selectors: Vec<LabelSelector> = selectors.into_iter().map(|own| serde_json::from_value(own).unwrap()).collect();
        let changes = nodes.into_iter().map(|(name, app, tier, deletes)| {
            ((Kind::Node, json!({ "metadata": { "name": name, "labels": { "app": app, "tier": tier } } })), deletes)
        });
        states(changes.collect(), |cluster| {
            for selector in &selectors {
                let few = cluster.few_nodes_for(selector);
                let mut matching = cluster.nodes().iter().positions(|node| selector.matches(node.labels()));
                assert!(few.is_none_or(|few| matching.all(|index| few.contains(&index))));
            }
        });
    }
}
