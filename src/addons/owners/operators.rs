//! The table of the operators whose resources say, in a way of their own, what their pods ask for.

use serde_json::Value;

use crate::model::custom_kinds::marks::{CNPG_RECONCILIATION, ECK_MANAGED, ECK_PAUSE, STRIMZI_PAUSE};
use crate::model::{CustomObject, Hpa, Labels, Reference};

pub struct Operator {
    group: &'static str,
    kinds: &'static [&'static str],
    /// `None` if the resource has no part for these pods.
    pub places: fn(&CustomObject, &Child<'_>) -> Option<Places>,
    /// The containers that get its `resources`.
    pub containers: &'static [&'static str],
    pub is_paused: fn(&CustomObject) -> bool,
    /// What a change to the resource costs beyond a rolling restart, as a sentence.
    pub warning: Option<&'static str>,
}

/// A workload under the resource.
pub struct Child<'a> {
    pub name: &'a str,
    /// Those of its pods.
    pub labels: &'a Labels,
}

/// JSON pointers to where the resource keeps the fields of those pods. It has none for the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Places {
    /// A pod template that the operator merges with its own.
    pub template: Option<String>,
    pub resources: Option<String>,
    pub node_selector: Option<String>,
    pub tolerations: Option<String>,
    /// The parent of `nodeAffinity`, `podAffinity` and `podAntiAffinity`.
    pub affinity: Option<String>,
    /// Where that is all there is of it.
    pub node_affinity: Option<String>,
    pub replicas: Option<String>,
}

const PLAIN: Operator = Operator {
    group: "",
    kinds: &[],
    places: |_, _| Some(side_by_side("/spec", "replicas")),
    containers: &[],
    is_paused: |object| object.spec()["paused"] == true,
    warning: None,
};

static OPERATORS: &[Operator] = &[
    Operator {
        group: "monitoring.coreos.com",
        kinds: &["Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"],
        containers: &["prometheus", "alertmanager", "thanos-ruler"],
        ..PLAIN
    },
    Operator {
        group: "postgresql.cnpg.io",
        kinds: &["Cluster"],
        places: |_, _| {
            let placement = side_by_side("/spec/affinity", "");
            let node_affinity = at("/spec/affinity", "nodeAffinity");
            Some(Places {
                resources: at("/spec", "resources"),
                affinity: None,
                node_affinity,
                replicas: at("/spec", "instances"),
                ..placement
            })
        },
        containers: &["postgres", "bootstrap-controller"],
        is_paused: |object| has_annotation(object, CNPG_RECONCILIATION, "disabled"),
        warning: Some("The operator restarts each instance, the primary too."),
    },
    Operator {
        group: "acid.zalan.do",
        kinds: &["postgresql"],
        places: |_, _| {
            let node_affinity = at("/spec", "nodeAffinity");
            Some(Places {
                node_selector: None,
                affinity: None,
                node_affinity,
                ..side_by_side("/spec", "numberOfInstances")
            })
        },
        containers: &["postgres"],
        warning: Some("The operator restarts each instance, the primary too."),
        ..PLAIN
    },
    Operator {
        group: "postgres-operator.crunchydata.com",
        kinds: &["PostgresCluster"],
        places: |object, child| {
            let name = child.labels.get("postgres-operator.crunchydata.com/instance-set")?;
            // A set without a name goes by its index, in two digits.
            let base = entry(object, "/spec/instances", |index, set| {
                set["name"] == name.as_str() || format!("{index:02}") == name.as_str()
            })?;
            Some(Places { node_selector: None, ..side_by_side(&base, "replicas") })
        },
        containers: &["database"],
        warning: Some("The operator restarts each instance, the primary too."),
        ..PLAIN
    },
    Operator {
        group: "kafka.strimzi.io",
        kinds: &["KafkaNodePool", "Kafka"],
        places: strimzi,
        containers: &["kafka", "zookeeper"],
        is_paused: |object| has_annotation(object, STRIMZI_PAUSE, "true"),
        ..PLAIN
    },
    Operator {
        group: "elasticsearch.k8s.elastic.co",
        kinds: &["Elasticsearch"],
        places: |object, child| {
            let own = child.name.strip_prefix(object.metadata.name.as_str())?.strip_prefix("-es-")?;
            let base = entry(object, "/spec/nodeSets", |_, set| set["name"] == own)?;
            Some(Places { template: at(&base, "podTemplate"), replicas: at(&base, "count"), ..Places::default() })
        },
        containers: &["elasticsearch"],
        is_paused: |object| has_annotation(object, ECK_PAUSE, "true") || has_annotation(object, ECK_MANAGED, "false"),
        ..PLAIN
    },
    Operator {
        group: "rabbitmq.com",
        kinds: &["RabbitmqCluster"],
        // Its replicas can't be lowered.
        places: |_, _| {
            let node_selector = at("/spec/override/statefulSet/spec/template/spec", "nodeSelector");
            Some(Places { node_selector, replicas: None, ..side_by_side("/spec", "") })
        },
        containers: &["rabbitmq"],
        is_paused: |object| {
            object.metadata.labels.get("rabbitmq.com/pauseReconciliation").is_some_and(|value| value == "true")
        },
        ..PLAIN
    },
    Operator {
        group: "operator.victoriametrics.com",
        kinds: &["VMCluster", "VMAgent", "VMSingle"],
        places: |object, child| {
            if object.kind != "VMCluster" {
                return Some(side_by_side("/spec", "replicaCount"));
            }
            let part = ["vmstorage", "vmselect", "vminsert"].into_iter().find(|part| child.name.starts_with(part))?;
            Some(side_by_side(&format!("/spec/{part}"), "replicaCount"))
        },
        containers: &["vmstorage", "vmselect", "vminsert", "vmagent", "vmsingle"],
        ..PLAIN
    },
    Operator {
        group: "ceph.rook.io",
        kinds: &["CephCluster"],
        places: rook,
        containers: &["mon", "mgr", "osd"],
        warning: Some("The operator restarts every daemon of that sort."),
        ..PLAIN
    },
    Operator {
        group: "opentelemetry.io",
        kinds: &["OpenTelemetryCollector"],
        containers: &["otc-container"],
        is_paused: |object| object.spec()["managementState"] == "unmanaged",
        ..PLAIN
    },
    Operator {
        group: "sparkoperator.k8s.io",
        kinds: &["SparkApplication", "ScheduledSparkApplication"],
        // Its amounts are the JVM's, which add up to a pod's in a way that depends on its settings.
        places: |object, child| {
            let role = child.labels.get("spark-role").filter(|_| object.kind == "SparkApplication")?;
            Some(Places { resources: None, ..side_by_side(&format!("/spec/{role}"), "instances") })
        },
        warning: Some("The operator kills the run, and submits it again."),
        ..PLAIN
    },
];

impl Operator {
    pub fn of(reference: &Reference) -> Option<&'static Self> {
        OPERATORS
            .iter()
            .find(|known| known.group == reference.group() && known.kinds.contains(&reference.kind.as_str()))
    }

    /// Each group and kind in the table.
    pub fn kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
        OPERATORS.iter().flat_map(|known| known.kinds.iter().map(|kind| (known.group, *kind)))
    }
}

#[expect(clippy::unnecessary_wraps, reason = "it fills the fields of `Places`")]
fn at(base: &str, field: &str) -> Option<String> {
    Some(format!("{base}/{field}"))
}

/// Under the names that they have in a pod.
fn side_by_side(base: &str, replicas: &str) -> Places {
    Places {
        resources: at(base, "resources"),
        node_selector: at(base, "nodeSelector"),
        tolerations: at(base, "tolerations"),
        affinity: at(base, "affinity"),
        replicas: at(base, replicas),
        ..Places::default()
    }
}

fn entry(object: &CustomObject, list: &str, is_it: impl Fn(usize, &Value) -> bool) -> Option<String> {
    let mut entries = object.body.pointer(list)?.as_array()?.iter().enumerate();
    entries.find(|(index, entry)| is_it(*index, entry)).map(|(index, _)| format!("{list}/{index}"))
}

fn has_annotation(object: &CustomObject, key: &str, value: &str) -> bool {
    object.metadata.annotation(key).is_some_and(|own| own == value)
}

fn strimzi(object: &CustomObject, child: &Child<'_>) -> Option<Places> {
    let base = match object.kind.as_str() {
        "Kafka" => format!("/spec/{}", ["kafka", "zookeeper"].into_iter().find(|part| child.name.ends_with(part))?),
        _ => "/spec".to_owned(),
    };
    let placement = side_by_side(&format!("{base}/template/pod"), "");
    Some(Places {
        resources: at(&base, "resources"),
        node_selector: None,
        replicas: at(&base, "replicas"),
        ..placement
    })
}

fn rook(object: &CustomObject, child: &Child<'_>) -> Option<Places> {
    let (resources, placement) = if let Some(name) = child.labels.get("ceph.rook.io/DeviceSet") {
        let base = entry(object, "/spec/storage/storageClassDeviceSets", |_, set| set["name"] == name.as_str())?;
        (at(&base, "resources"), format!("{base}/placement"))
    } else {
        let daemon =
            child.labels.get("app")?.strip_prefix("rook-ceph-").filter(|name| ["mon", "mgr", "osd"].contains(name))?;
        (at("/spec/resources", daemon), format!("/spec/placement/{daemon}"))
    };
    Some(Places {
        resources,
        tolerations: at(&placement, "tolerations"),
        affinity: Some(placement),
        ..Places::default()
    })
}

/// KEDA writes an HPA's bounds from these two fields of a ScaledObject.
pub fn scaled_object_of(hpa: &Hpa) -> Option<(Reference, [&'static str; 2])> {
    let owner = hpa.metadata.owner().filter(|owner| owner.kind == "ScaledObject").map(|owner| owner.name.as_str());
    let name = owner.or_else(|| hpa.metadata.name.strip_prefix("keda-hpa-"))?;
    let reference = Reference::new("keda.sh/v1alpha1", "ScaledObject", &hpa.metadata.key().sibling(&name.into()));
    Some((reference, ["minReplicaCount", "maxReplicaCount"]))
}
