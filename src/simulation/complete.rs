//! Completing a step as it is typed.

use itertools::Itertools;

use super::names::{self, Name};
use super::parse::{SPREAD_FIELDS, verb_of};
use super::step::Step;
use crate::cluster::Cluster;
use crate::model::{HOSTNAME_LABEL, Key, Labels, Pod, Text, WorkloadId, ZONE_LABEL};

const MOST: usize = 50;

/// Whole lines: `prefix` with its last word completed, the likeliest first.
pub fn complete(prefix: &str, cluster: &Cluster) -> Vec<String> {
    let (done, partial) = prefix.split_at(prefix.rfind(' ').map_or(0, |index| index + 1));
    let before = done.split_whitespace().collect_vec();
    let mut offers = Offers { cluster, partial, words: Vec::new() };
    match before[..] {
        [] => offers.add(Step::FORMS.iter().map(|(form, _)| verb_of(form))),
        [verb] => offers.first_argument(verb),
        ["add", .., last] => match last {
            "like" => offers.nodes(),
            "in" => offers.add(names::zones(cluster)),
            _ if before.contains(&"in") => {}
            _ if before.contains(&"like") => offers.add(["in"]),
            _ => offers.add([if before.len() == 2 { "nodes" } else { "like" }]),
        },
        [verb, target, ref rest @ ..] => offers.later_argument(verb, target, rest),
    }
    offers.words.into_iter().map(|word| format!("{done}{word}")).collect()
}

struct Offers<'a> {
    cluster: &'a Cluster,
    partial: &'a str,
    words: Vec<String>,
}

impl Offers<'_> {
    fn add<S: AsRef<str>>(&mut self, words: impl IntoIterator<Item = S>) {
        for word in words {
            let word = word.as_ref();
            if self.words.len() == MOST {
                break;
            }
            // The part after any slash will do, so that `web` finds `shop/deploy/web`.
            let mut starts = [0].into_iter().chain(word.match_indices('/').map(|(index, _)| index + 1));
            if starts.any(|index| word[index..].starts_with(self.partial))
                && !self.words.iter().any(|known| known == word)
            {
                self.words.push(word.to_owned());
            }
        }
    }

    fn nodes(&mut self) {
        self.add(self.cluster.nodes().iter().map(|node| node.name().as_str()));
    }

    /// Words are made only of the keys that can match, as there may be 150,000.
    fn may_match(partial: &str, key: &Key) -> bool {
        let last = partial.rsplit('/').next().unwrap_or_default();
        key.name.starts_with(last) || (key.namespace.starts_with(partial))
    }

    fn pods(&mut self) {
        let Self { cluster, partial, .. } = *self;
        let pods = cluster.waiting_pods().chain(cluster.objects().pods.iter());
        let with_kind = partial.split('/').rev().skip(1).any(|part| part == "pod");
        let word = |key: &Key| if with_kind { Name::pod(key).to_string() } else { key.to_string() };
        self.add(pods.filter(|pod| Self::may_match(partial, &pod.key)).take(20 * MOST).map(|pod| word(&pod.key)));
    }

    fn workloads(&mut self) {
        self.add(names::workloads(self.cluster).iter().map(WorkloadId::to_string));
    }

    fn claims(&mut self) {
        self.add(self.cluster.objects().pvcs.iter().map(|claim| Name::claim(&claim.metadata.key()).to_string()));
    }

    fn classes(&mut self) {
        self.add(self.cluster.objects().storage_classes.iter().map(|class| class.metadata.name.as_str()));
    }

    /// Keys, and once a key is typed, its values.
    fn node_labels(&mut self) {
        let labels = self.cluster.nodes().iter().map(|node| node.labels());
        match self.partial.split_once('=') {
            Some((key, _)) => {
                self.add(labels.filter_map(|labels| labels.get(key)).unique().map(|value| format!("{key}={value}")));
            }
            None => self.add(labels.flat_map(Labels::keys).unique().map(|key| format!("{key}="))),
        }
    }

    fn first_argument(&mut self, verb: &str) {
        let objects = self.cluster.objects();
        match verb {
            "cordon" | "drain" | "taint" | "allocatable" | "remove" => self.nodes(),
            "uncordon" => {
                self.add(objects.nodes.iter().filter(|node| node.spec.unschedulable).map(|node| node.name().as_str()));
            }
            "lose" => {
                self.add(["zone", "node"]);
                self.nodes();
            }
            "add" => self.add(["1", "node"]),
            "scoring" => self.add(["LeastAllocated", "MostAllocated"]),
            "scale" | "restart" | "strategy" | "fit" | "retry" => self.workloads(),
            "evict" => self.pods(),
            "delete" => {
                self.pods();
                self.claims();
            }
            "class" => self.claims(),
            "default-class" | "copy-class" => self.classes(),
            "reuse" => {
                let released = objects.pvs.iter().filter(|volume| volume.status.phase == "Released");
                self.add(released.map(|volume| volume.metadata.name.as_str()));
            }
            "apply" | "create" => {}
            _ if Step::FORMS.iter().any(|(form, _)| verb_of(form) == verb) => {
                match verb {
                    "label" => self.nodes(),
                    "reschedule" => self.add(["all"]),
                    _ => {}
                }
                self.workloads();
                self.pods();
            }
            _ => {}
        }
    }

    fn later_argument(&mut self, verb: &str, target: &str, rest: &[&str]) {
        let cluster = self.cluster;
        let taints = || cluster.nodes().iter().flat_map(|info| &info.node.spec.taints);
        let pod = || cluster.pods_of(&Name::parse(target).ok()?.find(cluster).ok()?).next().cloned();
        match (verb, rest) {
            ("lose", []) if target == "zone" => self.add(names::zones(cluster)),
            ("lose", []) if target == "node" => self.nodes(),
            ("taint", []) => {
                let own = cluster.node(target).into_iter().flat_map(|info| &info.node.spec.taints);
                self.add(own.map(|taint| format!("{}-", taint.key)));
                if let Some((head, _)) = self.partial.split_once(':') {
                    self.add(["NoSchedule", "NoExecute", "PreferNoSchedule"].map(|effect| format!("{head}:{effect}")));
                }
                self.add(taints().unique().map(ToString::to_string));
            }
            ("tolerate", _) => self.add(taints().unique().map(ToString::to_string)),
            ("select", _) | ("affinity" | "label", []) => self.node_labels(),
            ("request", _) | ("allocatable", []) => {
                self.add(["cpu=", "memory="]);
                let containers = pod().iter().flat_map(|pod| container_names(pod)).collect_vec();
                self.add(containers.iter().flat_map(|name| [format!("{name}:cpu="), format!("{name}:memory=")]));
            }
            ("pod-affinity" | "anti-affinity", []) => self.add(["preferred", "none", "over", "match"]),
            ("pod-affinity" | "anti-affinity", ["over"]) | ("spread", []) => self.add([ZONE_LABEL, HOSTNAME_LABEL]),
            ("spread", _) => {
                self.add(SPREAD_FIELDS.map(|field| format!("{field}=")).into_iter().chain(["none".to_owned()]));
            }
            ("strategy", _) => self.add(["maxUnavailable=", "maxSurge=", "Recreate"]),
            ("priority", []) => {
                self.add(cluster.objects().priority_classes.iter().map(|class| class.metadata.name.as_str()));
            }
            ("class", []) => self.classes(),
            _ => {}
        }
    }
}

fn container_names(pod: &Pod) -> Vec<Text> {
    pod.spec.all_containers().map(|container| container.name.clone()).collect()
}
