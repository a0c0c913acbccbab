//! Argo CD, whose Applications may heal what is changed by hand.

use serde_json::{Value, json};

use super::deployer::{Deployer, Drift, Marked, Pause, Source, text};
use crate::cluster::Cluster;
use crate::model::custom_kinds::marks::{ARGO_SKIP_RECONCILE, ARGO_TRACKING_ID, HELM_RELEASE_NAME};
use crate::model::{CustomObject, Key, Reference, Text};

const TOOL: &str = "Argo CD";
const API_VERSION: &str = "argoproj.io/v1alpha1";

/// `NAMESPACE_NAME` outside Argo's own namespace, and else a name alone.
fn application(name: &str) -> Reference {
    let (namespace, name) = name.split_once('_').unwrap_or(("", name));
    Reference::new(API_VERSION, "Application", &Key::new(&namespace.into(), &name.into()))
}

/// The id is `APPLICATION:GROUP/KIND:NAMESPACE/NAME`, and counts only for the object that it names.
pub fn by_tracking_id(marked: &Marked<'_>) -> Option<Deployer> {
    let (name, rest) = marked.metadata.annotation(ARGO_TRACKING_ID)?.split_once(':')?;
    let (group_kind, place) = rest.split_once(':')?;
    let (kind, (namespace, own_name)) = (group_kind.rsplit('/').next()?, place.split_once('/')?);
    let is_named = |object: &Reference| {
        object.kind == kind && object.name == own_name && (object.namespace.is_empty() || object.namespace == namespace)
    };
    (is_named(marked.object) || marked.unseen_owner.is_some_and(is_named))
        .then(|| deployer(marked.cluster, application(name)))
}

pub fn by_own_label(marked: &Marked<'_>) -> Option<Deployer> {
    let name = label(marked, "argocd.argoproj.io/instance")?;
    Some(deployer(marked.cluster, application(name)))
}

/// The Application that a chart's usual label would mean, if there is one.
pub fn possible_application(marked: &Marked<'_>) -> Option<Reference> {
    let name = label(marked, "app.kubernetes.io/instance")?;
    marked.metadata.annotation(HELM_RELEASE_NAME).is_none().then(|| application(name))
}

pub fn by_common_label(marked: &Marked<'_>) -> Option<Deployer> {
    let application = possible_application(marked).filter(|application| marked.find(application).is_some())?;
    Some(deployer(marked.cluster, application))
}

/// Where there is a tracking id, that decides.
fn label<'a>(marked: &Marked<'a>, key: &str) -> Option<&'a Text> {
    marked.metadata.labels.get(key).filter(|_| marked.metadata.annotation(ARGO_TRACKING_ID).is_none())
}

fn deployer(cluster: &Cluster, reference: Reference) -> Deployer {
    let Some(application) = cluster.find_custom(&reference) else {
        let drift = Drift::Unpausable(format!(
            "Argo CD may revert a patch, and its Application {}",
            cluster.why_unseen(&reference)
        ));
        return Deployer { object: Some(reference), ..Deployer::new(TOOL, drift) };
    };
    let set = application.metadata.owner().filter(|owner| owner.kind == "ApplicationSet");
    let set = set.map(|set| Reference::new(API_VERSION, &set.kind, &application.metadata.key().sibling(&set.name)));
    Deployer {
        object: Some(application.reference()),
        source: source(application.spec()),
        drift: drift(cluster, application, set.as_ref()),
        needs: set.into_iter().collect(),
        release: None,
        tool: TOOL,
    }
}

/// Of several sources, one with a path has the manifests, and else one without a chart has the chart's values.
fn source(spec: &Value) -> Source {
    let all = || spec["sources"].as_array().into_iter().flatten().chain(spec.get("source"));
    let own = all().min_by_key(|source| (text(&source["path"]).is_none(), text(&source["chart"]).is_some()));
    let own = own.unwrap_or(&Value::Null);
    Source {
        repository: text(&own["repoURL"]),
        path: text(&own["path"]),
        chart: all().find_map(|source| text(&source["chart"])),
        revision: text(&own["targetRevision"]),
        elsewhere: text(&own["chart"]).map(|_| "the Application's Helm values".to_owned()),
    }
}

fn drift(cluster: &Cluster, application: &CustomObject, set: Option<&Reference>) -> Drift {
    let automated = &application.spec()["syncPolicy"]["automated"];
    let is_skipped = application.metadata.annotation(ARGO_SKIP_RECONCILE).is_some_and(|value| value == "true");
    if !automated.is_object() || automated["enabled"] == false || is_skipped {
        return Drift::Overwritten { when: "at its next sync" };
    }
    if automated["selfHeal"] != true {
        return Drift::Overwritten { when: "at the next commit" };
    }
    if let Some(set) = set.filter(|set| !cluster.find_custom(set).is_some_and(|set| allows_pause(set))) {
        return Drift::Unpausable(format!(
            "Argo CD reverts a patch in seconds, and ApplicationSet {} would undo a pause",
            set.name
        ));
    }
    // `enabled: false` is gentler, but a version before 3.1 drops that field and goes on healing.
    let [pause, resume] =
        [&Value::Null, automated].map(|value| json!({ "spec": { "syncPolicy": { "automated": value } } }));
    let pause = Pause { object: application.reference(), pause, resume, field_manager: None, is_left_alone: false };
    Drift::Reverted { when: "in seconds", pause }
}

fn allows_pause(set: &CustomObject) -> bool {
    const COVERING: [&str; 4] =
        ["/spec/syncPolicy", "/spec/syncPolicy/automated", ".spec.syncPolicy", ".spec.syncPolicy.automated"];

    // A rule with a name is about one Application, which may be another.
    let rules = set.spec()["ignoreApplicationDifferences"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|rule| rule["name"].is_null());
    let lists = rules.flat_map(|rule| ["jsonPointers", "jqPathExpressions"].map(|field| rule[field].as_array()));
    lists.flatten().flatten().any(|path| COVERING.iter().any(|covering| path == covering))
}
