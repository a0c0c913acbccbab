//! The kubectl commands that carry out a fix. They run in order, without a prompt.

use itertools::Itertools;
use serde_json::{Value, json};

use super::patch;
use crate::cluster::Cluster;
use crate::fixes::Remedy;
use crate::model::{
    CORDON_TAINT, Key, Node, Pod, PodTemplate, Pvc, TemplateAccess, TemplateMeta, Text, WorkloadId, WorkloadKind,
};
use crate::simulation::{Edit, RolloutSetting};

pub struct Kubectl<'a> {
    pub cluster: &'a Cluster,
    pub context: Option<&'a Text>,
}

/// Names come from files as well as from the API server, so none is trusted.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=:,@/._-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else if word.contains('\'') {
        // Text never holds the NUL that would fail this.
        shlex::try_quote(word).unwrap_or_default().into_owned()
    } else {
        format!("'{word}'")
    }
}

impl Kubectl<'_> {
    /// `None` if some part is beyond kubectl.
    pub fn commands(&self, remedies: &[Remedy]) -> Option<Vec<String>> {
        remedies.iter().map(|remedy| self.of(remedy)).collect::<Option<Vec<_>>>().map(|all| all.concat())
    }

    fn run(&self, namespace: &str, words: &[&str]) -> String {
        let context = self.context.into_iter().flat_map(|context| ["--context", context]);
        let namespace = ["-n", namespace].into_iter().filter(|_| !namespace.is_empty());
        ["kubectl"].into_iter().chain(context).chain(namespace).chain(words.iter().copied()).map(quoted).join(" ")
    }

    fn patch(&self, namespace: &str, object: &str, patch: &Value) -> String {
        self.run(namespace, &["patch", object, "-p", &patch.to_string()])
    }

    /// For what can't be changed in place. If any part of the pipe fails, the last gets no input and deletes nothing.
    fn recreate(&self, namespace: &str, object: &str, patch: &Value, finish: &[&str]) -> String {
        let edit = self.run("", &["patch", "--local", "-f", "-", "-o", "json", "-p", &patch.to_string()]);
        [self.run(namespace, &["get", object, "-o", "json"]), edit, self.run(namespace, finish)].join(" | ")
    }

    fn replace(&self, namespace: &str, object: &str, patch: &Value) -> String {
        self.recreate(namespace, object, patch, &["replace", "--force", "-f", "-"])
    }

    fn delete_pods<'k>(&self, pods: impl Iterator<Item = &'k Key>, flags: &[&str]) -> Vec<String> {
        let by_namespace = pods.sorted().chunk_by(|key| &key.namespace);
        let command = |(namespace, keys): (&Text, _)| {
            let names = Iterator::map(keys, |key: &Key| key.name.as_str());
            self.run(namespace, &["delete", "pod"].into_iter().chain(names).chain(flags.iter().copied()).collect_vec())
        };
        by_namespace.into_iter().map(command).collect()
    }

    fn of(&self, remedy: &Remedy) -> Option<Vec<String>> {
        let command = match remedy {
            Remedy::Edit { target, edits } => self.edit(target, edits)?,
            Remedy::Retry { pods, .. } => return Some(self.delete_pods(pods.iter(), &["--ignore-not-found"])),
            Remedy::Strategy { target, settings } => self.patch(
                &target.key.namespace,
                &target.local_name(),
                &json!({ "spec": { "strategy": strategy(settings) } }),
            ),
            Remedy::Scale { target, replicas } => {
                self.run(&target.key.namespace, &["scale", &target.local_name(), &format!("--replicas={replicas}")])
            }
            Remedy::Move { node, pods, .. } => {
                return Some(self.move_off(node, &pods.iter().map(|pod| &**pod).collect_vec()));
            }
            Remedy::ForceDelete(pods) => {
                return Some(self.delete_pods(
                    pods.iter().map(|pod| &pod.key),
                    &["--force", "--grace-period=0", "--ignore-not-found"],
                ));
            }
            Remedy::Uncordon(nodes) => return Some(self.uncordon(nodes)),
            Remedy::Untaint { node, taint } => self.run("", &["taint", "node", node, &format!("{}-", taint.key)]),
            Remedy::LabelNode { node, change } => {
                self.run("", &["label", "node", node, &change.to_string(), "--overwrite"])
            }
            Remedy::Heal { .. } | Remedy::Advertise { .. } | Remedy::AddNodes { .. } | Remedy::RestoreNode { .. } => {
                return None;
            }
            Remedy::ClaimClass { claims, class } => {
                return Some(claims.iter().map(|claim| self.set_class(claim, class)).collect());
            }
            Remedy::DefaultClass(class) => self.run(
                "",
                &["annotate", "storageclass", class, "storageclass.kubernetes.io/is-default-class=true", "--overwrite"],
            ),
            Remedy::CopyClass { from, to } => {
                let metadata =
                    json!({ "name": to, "uid": null, "resourceVersion": null, "annotations": null, "labels": null });
                self.recreate(
                    "",
                    &format!("storageclass/{from}"),
                    &json!({ "metadata": metadata }),
                    &["create", "-f", "-"],
                )
            }
            Remedy::CreateClaim { claim, size, class } => {
                let spec = json!({ "accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": { "requests": { "storage": size } } });
                let object = json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": claim.name }, "spec": spec });
                format!("echo {} | {}", quoted(&object.to_string()), self.run(&claim.namespace, &["create", "-f", "-"]))
            }
            Remedy::ReuseVolume(volume) => {
                self.patch("", &format!("pv/{volume}"), &json!({ "spec": { "claimRef": null } }))
            }
            Remedy::ReplaceClaim { claim, by_controller: true } => {
                self.run(&claim.metadata.namespace, &["delete", &claim_name(claim)])
            }
            Remedy::ReplaceClaim { claim, by_controller: false } => {
                let patch = json!({ "metadata": { "annotations": null }, "spec": { "volumeName": null } });
                self.replace(&claim.metadata.namespace, &claim_name(claim), &patch)
            }
        };
        Some(vec![command])
    }

    fn edit(&self, target: &WorkloadId, edits: &[Edit]) -> Option<String> {
        let of_pod =
            |pod: &Pod| PodTemplate { metadata: TemplateMeta { labels: pod.labels.clone() }, spec: pod.spec.clone() };
        let listed = self
            .cluster
            .workload(target)
            .filter(|workload| workload.has_template())
            .map(|workload| workload.spec.template.clone());
        let template = listed
            .or_else(|| self.cluster.pods_of(target).min_by_key(|pod| pod.node.is_some()).map(|pod| of_pod(pod)))?;
        let (mut patch, namespace, name) = (patch::of(edits, &template)?, &target.key.namespace, target.local_name());
        let works_in_place = |edit: &Edit| matches!(edit, Edit::Tolerate(_) | Edit::Label(_) | Edit::Ungate);
        match target.kind.template_access() {
            TemplateAccess::Itself if edits.iter().all(works_in_place) => Some(self.patch(namespace, &name, &patch)),
            TemplateAccess::Itself => Some(self.replace(namespace, &name, &patch)),
            TemplateAccess::Recreate(_) => {
                // The new Job gets a uid of its own, and a selector and labels to match.
                let uids = ["controller-uid", "batch.kubernetes.io/controller-uid"];
                for label in &uids {
                    patch["metadata"]["labels"][label] = Value::Null;
                }
                let labels = uids.into_iter().map(|label| (label, Value::Null)).collect::<Value>();
                let job = json!({ "metadata": { "labels": labels }, "spec": { "selector": null, "template": patch } });
                Some(self.replace(namespace, &name, &job))
            }
            TemplateAccess::Patch(path) => {
                Some(self.patch(namespace, &name, &path.iter().rfold(patch, |inner, field| json!({ *field: inner }))))
            }
            TemplateAccess::None => None,
        }
    }

    /// `uncordon` leaves the cordon's taint to the node controller. Taking it off first works with or without one.
    fn uncordon(&self, nodes: &[Text]) -> Vec<String> {
        let has_taint = |name: &&Text| {
            self.cluster
                .node(name)
                .is_some_and(|info| info.node.spec.taints.iter().any(|taint| taint.key == CORDON_TAINT))
        };
        let untaint = nodes
            .iter()
            .filter(has_taint)
            .map(|node| self.run("", &["taint", "node", node, &format!("{CORDON_TAINT}-")]));
        untaint
            .chain([self.run("", &["uncordon"].into_iter().chain(nodes.iter().map(Text::as_str)).collect_vec())])
            .collect()
    }

    fn move_off(&self, node: &Node, pods: &[&Pod]) -> Vec<String> {
        let around = |verb| (!node.spec.unschedulable).then(|| self.run("", &[verb, node.name()]));
        // Waiting makes sure that the replacements have landed before the node opens again. It ends only for a sound workload.
        let can_be_awaited = |id: &WorkloadId| {
            matches!(id.kind, WorkloadKind::Deployment | WorkloadKind::StatefulSet)
                && self
                    .cluster
                    .workload(id)
                    .is_some_and(|workload| workload.spec.strategy.kind != "OnDelete" && !workload.spec.paused)
                && self.cluster.pods_of(id).all(|pod| pod.ready)
        };
        let owners = pods.iter().map(|pod| self.cluster.workload_of(pod)).unique().filter(can_be_awaited);
        let waits =
            owners.map(|id| self.run(&id.key.namespace, &["rollout", "status", &id.local_name(), "--timeout=10m"]));
        let deletions = self.delete_pods(pods.iter().map(|pod| &pod.key), &[]);
        around("cordon").into_iter().chain(deletions).chain(waits).chain(around("uncordon")).collect()
    }

    /// A class can be filled in, but not changed.
    fn set_class(&self, claim: &Pvc, class: &Text) -> String {
        let mut patch = json!({ "spec": { "storageClassName": class } });
        if claim.spec.storage_class_name.is_none() && claim.class().is_none() {
            return self.patch(&claim.metadata.namespace, &claim_name(claim), &patch);
        }
        patch["metadata"]["annotations"] = Value::Null;
        self.replace(&claim.metadata.namespace, &claim_name(claim), &patch)
    }
}

fn claim_name(claim: &Pvc) -> String {
    format!("pvc/{}", claim.metadata.name)
}

fn strategy(settings: &[RolloutSetting]) -> Value {
    let bound = |text: &Text| text.parse::<u32>().map_or_else(|_| json!(text), |count| json!(count));
    let mut strategy = json!({ "type": "RollingUpdate" });
    for setting in settings {
        match setting {
            RolloutSetting::Recreate => strategy = json!({ "type": "Recreate", "rollingUpdate": null }),
            RolloutSetting::MaxSurge(most) => strategy["rollingUpdate"]["maxSurge"] = bound(most),
            RolloutSetting::MaxUnavailable(most) => strategy["rollingUpdate"]["maxUnavailable"] = bound(most),
        }
    }
    strategy
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_shell_reads_any_name_back_as_one_word(name in r"[ -~]{0,12}") {
            prop_assert_eq!(shlex::split(&quoted(&name)), Some(vec![name]));
        }
    }
}
