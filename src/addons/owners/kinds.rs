//! The kinds of custom resource that unpend knows, and reads where a fix needs them.

use super::operators::Operator;
use crate::model::{CUSTOM_WORKLOADS, Reference};

/// Beside workloads and operators' resources.
const OTHERS: [(&str, &[&str]); 7] = [
    ("argoproj.io", &["Application", "ApplicationSet"]),
    ("autoscaling.k8s.io", &["VerticalPodAutoscaler"]),
    ("helm.toolkit.fluxcd.io", &["HelmRelease"]),
    ("kappctrl.k14s.io", &["App"]),
    ("keda.sh", &["ScaledObject"]),
    ("kustomize.toolkit.fluxcd.io", &["Kustomization"]),
    ("source.toolkit.fluxcd.io", &["Bucket", "GitRepository", "OCIRepository"]),
];

/// Each group and kind.
fn known() -> impl Iterator<Item = (&'static str, &'static str)> {
    let others = OTHERS.iter().flat_map(|(group, kinds)| kinds.iter().map(|kind| (*group, *kind)));
    CUSTOM_WORKLOADS.iter().map(|known| (known.group, known.kind)).chain(Operator::kinds()).chain(others)
}

/// Those of the known kinds are all regular.
fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') || kind.ends_with("ch") => kind + "es",
        None => kind + "s",
    }
}

/// A custom resource's kind as kubectl takes it. It takes the kind's own name too, where the plural isn't known.
pub fn resource_name(object: &Reference) -> String {
    let is_known = known().any(|(group, kind)| object.group() == group && object.kind == kind);
    format!("{}.{}", if is_known { plural(&object.kind) } else { object.kind.to_string() }, object.group())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_role_lets_each_be_listed() {
        let role: Value = serde_saphyr::from_str(include_str!("../../../assets/rbac.yaml")).unwrap();
        let has = |rule: &Value, field: &str, wanted: &str| rule[field].as_array().unwrap().contains(&wanted.into());
        for (group, kind) in known() {
            let grants = |rule| {
                has(rule, "apiGroups", group) && has(rule, "resources", &plural(kind)) && has(rule, "verbs", "list")
            };
            assert!(role["rules"].as_array().unwrap().iter().any(grants), "{kind}.{group}");
        }
    }
}
