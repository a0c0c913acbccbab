//! Flux, with its Kustomizations and HelmReleases.

use serde_json::{Value, json};

use super::deployer::{Deployer, Drift, Marked, Pause, Source, text};
use crate::model::custom_kinds::marks::FLUX_RECONCILE;
use crate::model::{CustomObject, Key, Reference};

const TOOL: &str = "Flux";
const ON_SCHEDULE: &str = "at its next run";
const ON_RESUME: Drift = Drift::Overwritten { when: "once it is resumed" };

/// Flux strips the fields that kubectl adds under its usual name.
fn suspension(object: Reference, spec: &Value) -> Pause {
    Pause { field_manager: Some("flux-client-side-apply"), ..Pause::by_flag(object, spec, "suspend") }
}

fn source_of(owner: &CustomObject, reference: &Value) -> Option<Reference> {
    let namespace = text(&reference["namespace"]).unwrap_or_else(|| owner.metadata.namespace.clone());
    let key = Key::new(&namespace, &text(&reference["name"])?);
    Some(Reference::new("source.toolkit.fluxcd.io/v1", reference["kind"].as_str()?, &key))
}

pub fn kustomization(marked: &Marked<'_>) -> Option<Deployer> {
    let reference =
        marked.named_by("kustomize.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io/v1", "Kustomization")?;
    let own = marked.find(&reference);
    let is_exempt = marked.metadata.annotation(FLUX_RECONCILE).is_some_and(|value| value == "disabled");
    let drift = match own {
        _ if is_exempt => ON_RESUME,
        Some(own) if own.spec()["suspend"] == true => ON_RESUME,
        Some(own) => Drift::Reverted { when: ON_SCHEDULE, pause: suspension(own.reference(), own.spec()) },
        // This needs no knowledge of the Kustomization, nor any right to it.
        None => {
            let [pause, resume] = [json!("disabled"), Value::Null]
                .map(|value| json!({ "metadata": { "annotations": { FLUX_RECONCILE: value } } }));
            let pause =
                Pause { object: marked.object.clone(), pause, resume, field_manager: None, is_left_alone: true };
            Drift::Reverted { when: ON_SCHEDULE, pause }
        }
    };
    let repository = own.and_then(|own| source_of(own, &own.spec()["sourceRef"]));
    let spec = repository.as_ref().and_then(|found| marked.find(found)).map_or(&Value::Null, |found| found.spec());
    let source = Source {
        repository: text(&spec["url"]).or_else(|| repository.as_ref().map(|own| own.title().into())),
        path: own.and_then(|own| text(&own.spec()["path"])),
        revision: ["commit", "name", "semver", "tag", "branch"].iter().find_map(|field| text(&spec["ref"][field])),
        ..Source::default()
    };
    Some(Deployer {
        object: Some(reference),
        needs: repository.into_iter().collect(),
        source,
        ..Deployer::new(TOOL, drift)
    })
}

pub fn helm_release(marked: &Marked<'_>) -> Option<Deployer> {
    let reference = marked.named_by("helm.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io/v2", "HelmRelease")?;
    let spec = marked.find(&reference).map(|release| release.spec());
    let drift = match spec {
        Some(spec) if spec["suspend"] == true => ON_RESUME,
        Some(spec) if spec["driftDetection"]["mode"] != "enabled" => Drift::Overwritten { when: "at its next upgrade" },
        Some(spec) => Drift::Reverted { when: ON_SCHEDULE, pause: suspension(reference.clone(), spec) },
        None => Drift::Reverted {
            when: "at its next run, if it corrects drift",
            pause: suspension(reference.clone(), &Value::Null),
        },
    };
    let source = Source {
        chart: spec.and_then(|spec| text(&spec["chart"]["spec"]["chart"]).or_else(|| text(&spec["chartRef"]["name"]))),
        elsewhere: Some(format!("the values of HelmRelease {}", reference.key())),
        ..Source::default()
    };
    Some(Deployer { object: Some(reference), source, ..Deployer::new(TOOL, drift) })
}
