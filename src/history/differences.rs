//! What differs between two pod templates, or two lists of amounts, in words.

use itertools::Itertools;

use crate::model::{Container, Labels, PodSpec, PodTemplate, RESTARTED_ANNOTATION, ResourceList, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// With its verb in the past tense: `raised cpu from 1 to 2`.
    pub clause: String,
    pub bears_on_scheduling: bool,
}

/// Those that bear on scheduling first. Of the others, only a few are read.
pub fn between(before: &PodTemplate, after: &PodTemplate) -> Vec<Difference> {
    let (old, new) = (&*before.spec, &*after.spec);
    let mut bearing = containers(old, new);
    bearing.extend(amounts(&old.resources.requests, &new.resources.requests, |name| format!("the pod's {name}")));
    bearing.extend(pairs(&old.node_selector, &new.node_selector, "node selector"));
    bearing.extend(rules(old, new));
    bearing.extend(pairs(&before.metadata.labels, &after.metadata.labels, "label").filter(|_| selects_pods(new)));

    let image = |own: &Container| {
        let earlier = old.container(&own.name).filter(|earlier| earlier.image != own.image)?;
        Some(format!("changed the image from {} to {}", short(&earlier.image), short(&own.image)))
    };
    let restarted = |own: &PodTemplate| own.metadata.annotations.get(RESTARTED_ANNOTATION).cloned();
    let restart = (restarted(before) != restarted(after)).then(|| "restarted its pods".to_owned());
    let others = new.all_containers().filter_map(image).chain(restart).unique();
    let marked = |bears_on_scheduling| move |clause| Difference { clause, bears_on_scheduling };
    bearing.into_iter().map(marked(true)).chain(others.map(marked(false))).collect()
}

pub fn bears_on_scheduling(before: &PodTemplate, after: &PodTemplate) -> bool {
    between(before, after).iter().any(|own| own.bears_on_scheduling)
}

fn short(image: &str) -> &str {
    image.rsplit('/').next().unwrap_or(image)
}

fn selects_pods(spec: &PodSpec) -> bool {
    let affinity = &spec.affinity;
    !(affinity.pod_affinity.required.is_empty()
        && affinity.pod_anti_affinity.required.is_empty()
        && spec.topology_spread_constraints.iter().all(|rule| !rule.is_hard()))
}

fn containers(old: &PodSpec, new: &PodSpec) -> Vec<String> {
    let has_several = new.all_containers().nth(1).is_some();
    let mut all = Vec::new();
    for own in new.all_containers() {
        let Some(earlier) = old.container(&own.name) else {
            all.push(format!("added the container {}", own.name));
            continue;
        };
        let whose = if has_several { format!(" of {}", own.name) } else { String::new() };
        let (was, is) = (&earlier.resources, &own.resources);
        all.extend(amounts(&was.requests, &is.requests, |name| format!("{name}{whose}")));
        // A limit that moves with its request goes without saying.
        let [was_limited, is_limited] = [was, is].map(|own| {
            let apart = own.limits.iter().filter(|(name, _)| was.requests.get(name) == is.requests.get(name));
            apart.map(|(name, amount)| (name.clone(), *amount)).collect()
        });
        all.extend(amounts(&was_limited, &is_limited, |name| format!("the {name} limit{whose}")));
        if earlier.ports != own.ports {
            all.push(format!("changed the host ports{whose}"));
        }
    }
    let removed = old.all_containers().filter(|own| new.container(&own.name).is_none());
    all.extend(removed.map(|own| format!("removed the container {}", own.name)));
    all
}

/// `title` gives what an entry is called, by its name.
pub fn amounts(old: &ResourceList, new: &ResourceList, title: impl Fn(&str) -> String) -> Vec<String> {
    let describe = |name: &Text| {
        let what = title(name);
        Some(match (old.get(name), new.get(name)) {
            (Some(was), Some(is)) if was < is => format!("raised {what} from {was} to {is}"),
            (Some(was), Some(is)) if was > is => format!("lowered {what} from {was} to {is}"),
            (None, Some(is)) => format!("set {what} to {is}"),
            (Some(was), None) => format!("dropped {what}, which was {was}"),
            _ => return None,
        })
    };
    new.keys().chain(old.keys()).unique().filter_map(describe).collect()
}

fn pairs<'a>(old: &'a Labels, new: &'a Labels, what: &'a str) -> impl Iterator<Item = String> {
    new.keys().chain(old.keys()).unique().filter_map(move |key| match (old.get(key), new.get(key)) {
        (Some(was), Some(is)) => (was != is).then(|| format!("changed the {what} {key} from {was} to {is}")),
        (None, is) => Some(format!("added the {what} {key}={}", is?)),
        (was, None) => Some(format!("dropped the {what} {key}={}", was?)),
    })
}

fn rules(old: &PodSpec, new: &PodSpec) -> Vec<String> {
    let names = [
        ("PriorityClass", &old.priority_class_name, &new.priority_class_name),
        ("RuntimeClass", &old.runtime_class_name, &new.runtime_class_name),
        ("scheduler", &old.scheduler().into(), &new.scheduler().into()),
        ("node name", &old.node_name, &new.node_name),
    ];
    let renamed = names.into_iter().filter(|(_, was, is)| was != is).map(|(what, was, is)| match is.non_empty() {
        Some(is) => format!("set the {what} to {is}"),
        None => format!("dropped the {what} {was}"),
    });
    let dropped = old.tolerations.iter().filter(|own| !new.tolerations.contains(own));
    let dropped =
        dropped.map(|own| format!("dropped the toleration of {}", own.key.non_empty().map_or("all taints", |key| key)));
    let changed = [
        ("node affinity", old.affinity.node != new.affinity.node),
        ("pod affinity", old.affinity.pod_affinity != new.affinity.pod_affinity),
        ("anti-affinity", old.affinity.pod_anti_affinity != new.affinity.pod_anti_affinity),
        ("spread", old.topology_spread_constraints != new.topology_spread_constraints),
        ("volumes", old.volumes != new.volumes),
        ("device claims", old.resource_claims != new.resource_claims),
        ("scheduling gates", old.scheduling_gates != new.scheduling_gates),
    ];
    let changed = changed.into_iter().filter(|(_, differs)| *differs).map(|(what, _)| format!("changed the {what}"));
    renamed.chain(dropped).chain(changed).collect()
}
