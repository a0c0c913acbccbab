//! Operations as commands for a POSIX shell. They run in order, without a prompt.

use std::fmt;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::kubectl::{Kubectl, quoted};
use crate::fixes::Check;
use crate::fixes::operations::{
    Awaited, Cascade, Deletion, Eviction, Operation, Patch, PatchType, Recreation, Relocation,
};
use crate::model::{Key, Reference, Text};
use crate::runtime::Access;

const TIMEOUT: &str = "--timeout=10m";

/// Steps of which each may run only if the one before it has worked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command(Vec<String>);

impl Command {
    /// So that its shell options and traps end with it.
    fn in_subshell(mut steps: Vec<String>) -> Self {
        steps.first_mut().into_iter().for_each(|first| first.insert(0, '('));
        steps.last_mut().into_iter().for_each(|last| last.push(')'));
        Self(steps)
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().format(" && ").fmt(f)
    }
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Lines that can be pasted together, and stop at the first failure.
pub fn script(commands: &[Command]) -> Vec<String> {
    let steps = commands.iter().flat_map(|command| &command.0).collect_vec();
    (1..)
        .zip(&steps)
        .map(|(number, step)| if number < steps.len() { format!("{step} &&") } else { (*step).clone() })
        .collect()
}

pub fn commands(operations: &[Operation], access: &Access) -> Vec<Command> {
    operations.iter().flat_map(|operation| of_operation(&Kubectl(access), operation)).collect()
}

pub fn check(check: &Check, access: &Access) -> String {
    let kubectl = Kubectl(access);
    match check {
        Check::Describe(object) => kubectl.on(object, "describe", &[]),
        Check::Get { namespace, resource, options } => kubectl.run(namespace, "get", &[resource], options),
        Check::Managers(object) => kubectl.on(object, "get", &["-o", "yaml", "--show-managed-fields"]),
        Check::Logs { pod, container, is_previous } => {
            let which = container.as_ref().map_or("--all-containers".to_owned(), |name| format!("--container={name}"));
            let options = [&which, "--tail=50"].into_iter().chain(is_previous.then_some("--previous")).collect_vec();
            kubectl.run(&pod.namespace, "logs", &[&pod.name], &options)
        }
    }
}

/// That of a cloud's own tool, or of an add-on.
pub fn foreign(words: &[String], access: &Access) -> String {
    match &words.iter().map(String::as_str).collect_vec()[..] {
        ["kubectl", verb, arguments @ ..] => Kubectl(access).run("", verb, &[], arguments),
        words => words.iter().copied().map(quoted).join(" "),
    }
}

fn of_operation(kubectl: &Kubectl<'_>, operation: &Operation) -> Vec<Command> {
    let line = match operation {
        Operation::Change(change) => patch(kubectl, &Patch::of(change)),
        Operation::OneWay(own) | Operation::Steer(own) => patch(kubectl, own),
        Operation::RollBack { change, revisions: [_, to] } => {
            kubectl.on(&change.object, "rollout undo", &[&format!("--to-revision={to}")])
        }
        Operation::Recreate(recreation) => return vec![recreate(kubectl, recreation)],
        Operation::Restore(own) => return vec![Command(replace(kubectl, own, &file_of(&own.change.object, "")))],
        Operation::Copy { patch, .. } => {
            let create = kubectl.run(&patch.object.namespace, "create -f -", &[], &[]);
            [get(kubectl, &patch.object), patch_file(kubectl, "-", patch), create].join(" | ")
        }
        Operation::Create { object, body } => {
            piped(&body.to_string(), &kubectl.run(&object.namespace, "create -f -", &[], &[]))
        }
        Operation::Discard(object) => {
            let save = format!("{} > {}", get(kubectl, object), file_of(object, ""));
            return vec![Command::in_subshell(vec![
                NO_OVERWRITING.to_owned(),
                save,
                kubectl.on(object, "delete", &[]),
            ])];
        }
        Operation::Delete(object) => kubectl.on(object, "delete", &["--wait=false"]),
        Operation::DeletePods(pods, deletion) => {
            return delete_pods(kubectl, pods, *deletion).into_iter().map(|line| Command(vec![line])).collect();
        }
        Operation::DeleteJobs(jobs) => {
            let Some(first) = jobs.first() else { return Vec::new() };
            let names = jobs.iter().map(|job| job.name.as_str()).collect_vec();
            kubectl.run(&first.namespace, "delete job", &names, &["--ignore-not-found"])
        }
        Operation::Relocate(relocation) => return vec![relocate(kubectl, relocation)],
        Operation::Scale(object, replicas) => kubectl.on(object, "scale", &[&format!("--replicas={replicas}")]),
        Operation::Await(object, awaited) => {
            let condition = match awaited {
                Awaited::Generation(generation) => {
                    format!("--for=jsonpath={{.status.observedGeneration}}={generation}")
                }
                Awaited::ReadyReplicas(count) => format!("--for=jsonpath={{.status.readyReplicas}}={count}"),
            };
            kubectl.on(object, "wait", &[&condition, TIMEOUT])
        }
        Operation::Cordon { nodes, cordoned } => cordon(kubectl, nodes, *cordoned),
        Operation::Taint { node, taints, tainted } => {
            let words = taints
                .iter()
                .map(|taint| if *tainted { taint.to_string() } else { format!("{}-", taint.key) })
                .dedup()
                .collect_vec();
            let operands = [node.as_str()].into_iter().chain(words.iter().map(String::as_str)).collect_vec();
            kubectl.run("", "taint node", &operands, if *tainted { &["--overwrite"] } else { &[] })
        }
        Operation::LabelNode { node, change, .. } => {
            kubectl.run("", "label node", &[node, &change.to_string()], &["--overwrite"])
        }
    };
    vec![Command(vec![line])]
}

/// A second run after a failure would otherwise empty the only copy.
const NO_OVERWRITING: &str = "set -C";

fn piped(input: &str, command: &str) -> String {
    format!("printf %s {} | {command}", quoted(input))
}

fn get(kubectl: &Kubectl<'_>, object: &Reference) -> String {
    kubectl.on(object, "get", &["-o", "json"])
}

fn patch_options(patch: &Patch) -> Vec<String> {
    let patch_type = match patch.patch_type {
        PatchType::Strategic => None,
        PatchType::Merge => Some("--type=merge".to_owned()),
        PatchType::Json => Some("--type=json".to_owned()),
    };
    let manager = patch.field_manager.map(|name| format!("--field-manager={name}"));
    patch_type.into_iter().chain(manager).chain(["-p".to_owned(), patch.body.to_string()]).collect()
}

fn patch(kubectl: &Kubectl<'_>, patch: &Patch) -> String {
    kubectl.on(&patch.object, "patch", &patch_options(patch).iter().map(String::as_str).collect_vec())
}

/// It fails on empty input, so a pipe into it fails if the command before it does.
fn patch_file(kubectl: &Kubectl<'_>, file: &str, patch: &Patch) -> String {
    let options = patch_options(patch);
    kubectl.run(
        "",
        "patch --local",
        &[],
        &["-f", file, "-o", "json"].into_iter().chain(options.iter().map(String::as_str)).collect_vec(),
    )
}

/// With a part of the uid, so that an object that is made anew a second time gets another.
fn file_of(object: &Reference, suffix: &str) -> String {
    let uid = object.uid.is_set().then(|| object.uid.to_string().chars().take(8).collect::<String>());
    let stem = [object.kind.to_lowercase(), object.name.to_string()].into_iter().chain(uid).join("-");
    let plain = stem.replace(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '.'), "_");
    format!("saved-{plain}{suffix}.json")
}

/// The file must pass a dry run first. The object's name is still taken, so that goes under another.
fn replace(kubectl: &Kubectl<'_>, recreation: &Recreation, file: &str) -> Vec<String> {
    let object = &recreation.change.object;
    let rename = Patch::merge(object.clone(), json!({ "metadata": { "name": null, "generateName": "trial-" } }));
    let dry_run = kubectl.run(&object.namespace, "create --dry-run=server -f -", &[], &[]);
    let cascade = match recreation.cascade {
        Cascade::Background => None,
        Cascade::Foreground => Some("--cascade=foreground"),
        Cascade::Orphan => Some("--cascade=orphan"),
    };
    let options = cascade.into_iter().chain(["-f", file]).collect_vec();
    vec![
        format!("{} | {dry_run}", patch_file(kubectl, file, &rename)),
        kubectl.run(&object.namespace, "replace --force", &[], &options),
    ]
}

fn recreate(kubectl: &Kubectl<'_>, recreation: &Recreation) -> Command {
    let object = &recreation.change.object;
    let [saved, new] = ["", "-new"].map(|suffix| file_of(object, suffix));
    let cleanup = patch_file(kubectl, "-", &Patch::merge(object.clone(), recreation.cleanup.clone()));
    let preparation = vec![
        NO_OVERWRITING.to_owned(),
        format!("{} | {cleanup} > {saved}", get(kubectl, object)),
        format!("{} > {new}", patch_file(kubectl, &saved, &Patch::of(&recreation.change))),
    ];
    Command::in_subshell([preparation, replace(kubectl, recreation, &new)].concat())
}

pub fn cordon(kubectl: &Kubectl<'_>, nodes: &[Text], cordoned: bool) -> String {
    kubectl.run("", if cordoned { "cordon" } else { "uncordon" }, &nodes.iter().map(Text::as_str).collect_vec(), &[])
}

/// An empty `node` is for a pod that has none.
fn selector(pod: &Key, node: &str) -> String {
    format!("--field-selector=metadata.name={},spec.nodeName={node}", pod.name)
}

fn relocate(kubectl: &Kubectl<'_>, Relocation { node, cordons, evictions }: &Relocation) -> Command {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

    let mut steps = Vec::new();
    for Eviction { pod, budget, workload } in evictions {
        steps.extend(budget.iter().map(|own| kubectl.on(own, "wait", &["--for=condition=DisruptionAllowed", TIMEOUT])));
        let [namespace, name] = [&pod.namespace, &pod.name].map(|part| utf8_percent_encode(part, RESERVED));
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction");
        let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": pod.name } });
        steps.push(piped(&eviction.to_string(), &kubectl.run("", "create", &[], &["--raw", &path, "-f", "-"])));
        steps.push(kubectl.run(&pod.namespace, "wait pod --for=delete", &[], &[&selector(pod, node), TIMEOUT]));
        steps.extend(workload.iter().map(|own| kubectl.on(own, "rollout status", &[TIMEOUT])));
    }
    if !cordons {
        return Command(steps);
    }
    let [close, open] = [true, false].map(|cordoned| cordon(kubectl, std::slice::from_ref(node), cordoned));
    Command::in_subshell([format!("trap {} EXIT", quoted(&open)), close].into_iter().chain(steps).collect())
}

fn delete_pods(kubectl: &Kubectl<'_>, pods: &[Key], deletion: Deletion) -> Vec<String> {
    let sorted = pods.iter().sorted().collect_vec();
    let options: &[&str] = match deletion {
        Deletion::IfUnplaced => {
            return sorted
                .iter()
                .map(|pod| kubectl.run(&pod.namespace, "delete pod", &[], &[&selector(pod, "")]))
                .collect();
        }
        Deletion::IfPresent => &["--ignore-not-found"],
        Deletion::Forced => &["--force", "--grace-period=0", "--ignore-not-found"],
    };
    let command = |keys: &[&Key]| {
        kubectl.run(&keys[0].namespace, "delete pod", &keys.iter().map(|key| key.name.as_str()).collect_vec(), options)
    };
    sorted.chunk_by(|a, b| a.namespace == b.namespace).map(command).collect()
}
