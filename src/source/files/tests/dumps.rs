//! What the usual tools write, and the signs that it is incomplete.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{CLUSTER, bare_items, gzip, items, read, tar, zip};
use crate::source::Assumptions;
use crate::source::files::{self, Recording};

fn typed(kind: &str) -> Value {
    json!({"apiVersion": "v1", "kind": format!("{kind}List"), "items": bare_items(kind)})
}

fn doubt(recording: &Recording) -> String {
    recording.cluster.coverage.caveats.iter().join("").replace("pods seem to be missing from the files: ", "")
}

#[track_caller]
fn assert_has_the_nodes_and_pods(recording: &Recording) {
    let clean = read(CLUSTER).cluster;
    assert!(recording.cluster.objects().nodes == clean.objects().nodes);
    assert!(recording.cluster.objects().pods == clean.objects().pods);
}

/// Reads the files as a folder and as each sort of archive, all of which must agree.
fn read_tree(tree: &[(&str, String)]) -> Recording {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in tree {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let read_path = |path| files::read(&[path], &Assumptions::default()).unwrap();
    let folder = read_path(root.path().to_owned());
    fs::write(root.path().join("all.zip"), zip(tree)).unwrap();
    for archive in [read(gzip(tar(tree))), read(zip(tree)), read_path(root.path().join("all.zip"))] {
        assert!(archive.cluster == folder.cluster);
    }
    folder
}

#[test]
fn cluster_info_dump_on_standard_output_skips_the_logs() {
    let log = "==== START logs for container app of pod a/b ====\n\
        {\"kind\":\"Node\",\"metadata\":{\"name\":\"from-a-log\"}}\n\"{[ cut short\
        ==== END logs for container app of pod a/b ====\n";
    let json = |kind| format!("{:#}\n", typed(kind));
    let yaml = |kind| format!("---\n{}", serde_saphyr::to_string(&typed(kind)).unwrap());
    for print in [&json as &dyn Fn(&'static str) -> String, &yaml] {
        let dump = |namespaces| {
            read(
                [print("Node"), print("Pod"), log.to_owned(), print("ReplicationController").repeat(namespaces)]
                    .concat(),
            )
        };
        assert_has_the_nodes_and_pods(&dump(2));
        assert_eq!(doubt(&dump(2)), "this cluster-info dump was made without -A");
        assert_eq!(doubt(&dump(4)), "");
    }
}

#[test]
fn cluster_info_dump_in_a_folder() {
    let recording = read_tree(&[
        ("nodes.json", typed("Node").to_string()),
        ("logs/pods.json", typed("Pod").to_string()),
        ("logs/replication-controllers.json", typed("ReplicationController").to_string()),
        ("logs/resized/logs.txt", "kind: {".to_owned()),
    ]);
    assert_has_the_nodes_and_pods(&recording);
    assert_eq!(doubt(&recording), "this cluster-info dump was made without -A");
}

#[test]
fn a_support_bundle_gives_its_version_and_may_leave_kinds_unstated() {
    let mut tree = vec![
        ("bundle/cluster-info/cluster_version.json", json!({"info": {"gitVersion": "v1.34.2"}}).to_string()),
        ("bundle/cluster-resources/nodes.json", bare_items("Node").to_string()),
        ("bundle/cluster-resources/pods/payments.json", typed("Pod").to_string()),
        ("bundle/cluster-resources/pods/logs/payments/a.json", "kind: {".to_owned()),
        ("bundle/cluster-resources/pvs-errors.json", json!(["kind PersistentVolume is forbidden"]).to_string()),
        ("bundle/cluster-resources/ingress/payments.json", json!([{"metadata": {"name": "a"}}]).to_string()),
        ("bundle/host-collectors/df.json", "Filesystem: {".to_owned()),
    ];
    let recording = read_tree(&tree);
    assert_has_the_nodes_and_pods(&recording);
    assert_eq!(recording.cluster.features().version().to_string(), "1.34.2");
    assert_eq!(doubt(&recording), "");

    tree.push(("bundle/cluster-resources/namespaces.json", json!({"metadata": {"name": "shop"}}).to_string()));
    assert_eq!(doubt(&read_tree(&tree)), "the support bundle has no list of those in namespace shop");
}

#[test]
fn must_gather_has_pods_twice_and_only_some_of_them() {
    let yaml = |value: &Value| serde_saphyr::to_string(value).unwrap();
    let recording = read_tree(&[
        ("image/cluster-scoped-resources/core/nodes/a.yaml", yaml(&items()[0])),
        ("image/cluster-scoped-resources/core/nodes/b.yaml", yaml(&items()[1])),
        ("image/namespaces/empty/core/pods.yaml", String::new()),
        ("image/namespaces/payments/core/pods.yaml", yaml(&typed("Pod"))),
        ("image/namespaces/payments/pods/ledger/ledger.yaml", yaml(&items()[2])),
    ]);
    assert_has_the_nodes_and_pods(&recording);
    assert_eq!(doubt(&recording), "must-gather collects only the platform's own namespaces");
}

#[test]
fn a_controller_that_counts_more_pods_than_the_files_hold_is_a_doubt() {
    let with_ready = |kind, name, ready| {
        let controller = json!({"kind": kind, "metadata": {"namespace": "payments", "name": name}, "status": {"readyReplicas": ready}});
        doubt(&read(format!("{CLUSTER}---\n{controller}")))
    };
    assert_eq!(with_ready("ReplicaSet", "ledger-7d4b9c", 1), "");
    assert_eq!(with_ready("Deployment", "ledger", 1), "");
    assert_eq!(with_ready("Deployment", "ledger", 3), "payments/deploy/ledger reports 3 ready, and they hold 1");
}

#[test]
fn real_nodes_without_system_pods_are_a_doubt() {
    let keeping = |keep: fn(&Value) -> bool| {
        doubt(&read(items().iter().filter(|item| item["kind"] == "Node" || keep(item)).join("\n")))
    };
    assert_eq!(keeping(|_| true), "");
    assert_eq!(keeping(|pod| pod["spec"]["nodeName"].is_null()), "they hold none that is on a node");
    assert_eq!(
        keeping(|pod| pod["metadata"]["namespace"] == "payments"),
        "they hold only those of namespace payments, as when -A is left out"
    );
}

#[test]
fn the_last_line_of_cluster_info_dump_is_passed_over() {
    let dump = format!("{:#}\n{:#}\nCluster info dumped to standard output\n", typed("Node"), typed("Pod"));
    assert_has_the_nodes_and_pods(&read(dump));
}

#[test]
fn a_deployment_of_a_retired_group_is_read() {
    let item = json!({"metadata": {"name": "old", "namespace": "shop"}});
    let list = json!({"apiVersion": "extensions/v1beta1", "kind": "DeploymentList", "items": [item]});
    let alone = json!({"apiVersion": "extensions/v1beta1", "kind": "Deployment", "metadata": item["metadata"]});
    for old in [list, alone] {
        assert_eq!(read(old.to_string()).cluster.objects().deployments.len(), 1);
    }
}

#[test]
fn an_object_without_a_kind_goes_by_its_folder() {
    let files = [("Node", "node"), ("Pod", "pod/shop")].map(|(kind, folder)| {
        let all = serde_json::to_value(bare_items(kind)).unwrap().as_array().unwrap().clone();
        all.iter()
            .enumerate()
            .map(|(index, item)| (format!("config/{folder}/{index}.json"), item.to_string()))
            .collect_vec()
    });
    let tree = files.iter().flatten().map(|(path, text)| (path.as_str(), text.clone())).collect_vec();
    assert_has_the_nodes_and_pods(&read_tree(&tree));
}
