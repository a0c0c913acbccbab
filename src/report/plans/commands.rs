//! Operations as kubectl commands. They run in order, without a prompt.

use itertools::Itertools;
use serde_json::Value;

use crate::fixes::{Deletion, ObjectRef, Operation};
use crate::model::{Key, Kind, Text};

pub struct Kubectl<'a> {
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
    pub fn commands(&self, operation: &Operation) -> Vec<String> {
        let command = match operation {
            Operation::Patch(object, patch) => {
                self.run(&object.key().namespace, &["patch", &name(object), "-p", &patch.to_string()])
            }
            Operation::Recreate(object, patch) => self.piped(object, patch, &["replace", "--force", "-f", "-"]),
            Operation::Copy(object, patch) => self.piped(object, patch, &["create", "-f", "-"]),
            Operation::Create { namespace, object } => {
                format!("echo {} | {}", quoted(&object.to_string()), self.run(namespace, &["create", "-f", "-"]))
            }
            Operation::Delete(object) => self.run(&object.key().namespace, &["delete", &name(object)]),
            Operation::DeletePods(pods, deletion) => return self.delete_pods(pods, *deletion),
            Operation::Annotate { object, key, value } => self.run(
                &object.key().namespace,
                &["annotate", &resource(object), &object.key().name, &format!("{key}={value}"), "--overwrite"],
            ),
            Operation::Scale(id, replicas) => {
                self.run(&id.key.namespace, &["scale", &id.local_name(), &format!("--replicas={replicas}")])
            }
            Operation::AwaitRollout(id) => {
                self.run(&id.key.namespace, &["rollout", "status", &id.local_name(), "--timeout=10m"])
            }
            Operation::Cordon(node) => self.run("", &["cordon", node]),
            Operation::Uncordon(nodes) => {
                self.run("", &["uncordon"].into_iter().chain(nodes.iter().map(Text::as_str)).collect_vec())
            }
            Operation::Untaint { node, key } => self.run("", &["taint", "node", node, &format!("{key}-")]),
            Operation::LabelNode(node, change) => {
                self.run("", &["label", "node", node, &change.to_string(), "--overwrite"])
            }
        };
        vec![command]
    }

    fn run(&self, namespace: &str, words: &[&str]) -> String {
        let context = self.context.into_iter().flat_map(|context| ["--context", context]);
        let namespace = ["-n", namespace].into_iter().filter(|_| !namespace.is_empty());
        ["kubectl"].into_iter().chain(context).chain(namespace).chain(words.iter().copied()).map(quoted).join(" ")
    }

    /// If any part of the pipe fails, the last gets no input and deletes nothing.
    fn piped(&self, object: &ObjectRef, patch: &Value, finish: &[&str]) -> String {
        let namespace = &object.key().namespace;
        let get = self.run(namespace, &["get", &name(object), "-o", "json"]);
        let edit = self.run("", &["patch", "--local", "-f", "-", "-o", "json", "-p", &patch.to_string()]);
        [get, edit, self.run(namespace, finish)].join(" | ")
    }

    fn delete_pods(&self, pods: &[Key], deletion: Deletion) -> Vec<String> {
        let flags: &[&str] = match deletion {
            Deletion::Plain => &[],
            Deletion::IfPresent => &["--ignore-not-found"],
            Deletion::Forced => &["--force", "--grace-period=0", "--ignore-not-found"],
        };
        let sorted = pods.iter().sorted().collect_vec();
        let command = |keys: &[&Key]| {
            let names = keys.iter().map(|key| key.name.as_str());
            let words = ["delete", "pod"].into_iter().chain(names).chain(flags.iter().copied());
            self.run(&keys[0].namespace, &words.collect_vec())
        };
        sorted.chunk_by(|a, b| a.namespace == b.namespace).map(command).collect()
    }
}

/// The object's kind, as kubectl takes it.
fn resource(object: &ObjectRef) -> String {
    match object {
        ObjectRef::Workload(id) => id.kind.short_name().into(),
        ObjectRef::Object(Kind::Pvc, _) => "pvc".to_owned(),
        ObjectRef::Object(Kind::Pv, _) => "pv".to_owned(),
        ObjectRef::Object(kind, _) if kind.api().is_built_in() => kind.api().kind.to_lowercase(),
        ObjectRef::Object(kind, _) => kind.api().resource_name(),
    }
}

fn name(object: &ObjectRef) -> String {
    format!("{}/{}", resource(object), object.key().name)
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
