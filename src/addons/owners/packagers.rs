//! The tools of which an object's own marks tell nearly all there is to know.

use super::deployer::{Deployer, Drift, Marked, Pause, Source, text};
use crate::model::custom_kinds::marks::{FLEET_ID, HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE};
use crate::model::{Key, Reference};

const EKS_MANAGER: &str = "eks";
const TERRAFORM_MANAGERS: [&str; 2] = ["Terraform", "HashiCorp"];

/// Whether a field manager's name is the only mark that its tool leaves.
pub fn is_telling_manager(name: &str) -> bool {
    name == EKS_MANAGER || TERRAFORM_MANAGERS.contains(&name)
}

fn plain(tool: &'static str, place: impl Into<String>, drift: Drift) -> Deployer {
    Deployer { source: Source { elsewhere: Some(place.into()), ..Source::default() }, ..Deployer::new(tool, drift) }
}

pub fn helm(marked: &Marked<'_>) -> Option<Deployer> {
    let metadata = marked.metadata;
    let name = metadata.annotation(HELM_RELEASE_NAME)?;
    let release = Key::new(metadata.annotation(HELM_RELEASE_NAMESPACE).unwrap_or(&metadata.namespace), name);
    Some(if metadata.annotation(FLEET_ID).is_some() {
        let when = "at its next deployment, or sooner if its GitRepo corrects drift";
        plain("Fleet", format!("the repository behind bundle {name}"), Drift::Overwritten { when })
    } else {
        let when = "at the next upgrade, which under Helm 4 fails without --force-conflicts";
        Deployer {
            release: Some(name.clone()),
            ..plain("Helm", format!("the values of release {release}"), Drift::Overwritten { when })
        }
    })
}

/// All Apps, since only an App's status says which label is its own.
pub fn kapp_apps(marked: &Marked<'_>) -> Option<Reference> {
    marked.metadata.labels.get(KAPP_LABEL)?;
    Some(Reference::new("kappctrl.k14s.io/v1alpha1", "App", &Key::default()))
}

const KAPP_LABEL: &str = "kapp.k14s.io/app";

pub fn kapp(marked: &Marked<'_>) -> Option<Deployer> {
    const TOOL: &str = "kapp";

    let apps = kapp_apps(marked)?;
    let label = format!("{KAPP_LABEL}={}", marked.metadata.labels.get(KAPP_LABEL)?);
    let mut all = marked.cluster.objects().custom.iter().filter(|app| app.is_a(apps.group(), &apps.kind));
    let Some(app) = all.find(|app| app.body["status"]["deploy"]["kapp"]["associatedResources"]["label"] == label)
    else {
        let drift = match marked.cluster.coverage.custom_gap(&apps) {
            Some(_) => {
                Drift::Unpausable(format!("kapp may revert a patch, and its App {}", marked.cluster.why_unseen(&apps)))
            }
            None => Drift::Overwritten { when: "at its next deploy" },
        };
        return Some(plain(TOOL, "the manifests that it deploys", drift));
    };
    // A PackageInstall writes its App's spec, and passes a pause on to it.
    let owner = app.metadata.owner().map(|owner| owner.reference(&app.metadata.namespace));
    let drift = if app.spec()["paused"] == true {
        Drift::Overwritten { when: "once it is resumed" }
    } else {
        Drift::Reverted {
            when: "at its next sync",
            pause: Pause::by_flag(owner.unwrap_or_else(|| app.reference()), app.spec(), "paused"),
        }
    };
    let source = Source { repository: text(&app.spec()["fetch"][0]["git"]["url"]), ..Source::default() };
    Some(Deployer { object: Some(app.reference()), source, ..Deployer::new(TOOL, drift) })
}

/// The clouds' own ways to keep their add-ons.
pub fn provider(marked: &Marked<'_>) -> Option<Deployer> {
    let is_reconciled =
        marked.metadata.labels.get("addonmanager.kubernetes.io/mode").is_some_and(|mode| mode == "Reconcile");
    if is_reconciled {
        let drift = Drift::Unpausable("the addon manager reverts a patch within a minute, and has no pause".to_owned());
        return Some(plain("Addon manager", "the provider's settings, or change the nodes instead", drift));
    }
    let drift = || Drift::Unpausable("EKS may revert a patch at any time, and has no pause".to_owned());
    has_manager(marked, &[EKS_MANAGER])
        .then(|| plain("EKS", "the add-on's configuration values, with aws eks update-addon", drift()))
}

pub fn terraform(marked: &Marked<'_>) -> Option<Deployer> {
    has_manager(marked, &TERRAFORM_MANAGERS)
        .then(|| plain("Terraform", "its Terraform configuration", Drift::Overwritten { when: "at the next apply" }))
}

fn has_manager(marked: &Marked<'_>, names: &[&str]) -> bool {
    marked.metadata.managed_fields.iter().any(|entry| names.contains(&entry.manager.as_str()))
}
