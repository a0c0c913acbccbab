//! The words that could complete a step as it is typed.

use itertools::Itertools;

use crate::addons::{pool_of, registrations};
use crate::cluster::Cluster;
use crate::model::{Key, Labels, OrderedBy, WorkloadId};
use crate::simulation::names::{self, Name};

const MAX_OFFERS: usize = 50;

pub struct Offers<'a> {
    pub cluster: &'a Cluster,
    /// The start of the word.
    pub partial: &'a str,
    /// The likeliest first.
    pub words: Vec<String>,
}

impl Offers<'_> {
    pub fn add<S: AsRef<str>>(&mut self, words: impl IntoIterator<Item = S>) {
        for word in words {
            let word = word.as_ref();
            if self.words.len() == MAX_OFFERS {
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

    pub fn nodes(&mut self) {
        self.add(self.cluster.nodes().iter().map(|node| node.name().as_str()));
    }

    /// For a step that starts with one node or several. Returns whether that is what comes next.
    pub fn selection(&mut self, typed: &[&str]) -> bool {
        match typed {
            [_] => {
                self.nodes();
                self.add(["pool", "-l"]);
            }
            [_, "pool"] => {
                let pools = self.cluster.nodes().iter().filter_map(|info| pool_of(&info.node));
                self.add(pools.unique().map(|pool| pool.to_string()));
            }
            [_, "-l"] => self.node_labels(),
            _ => return false,
        }
        true
    }

    /// Words are made only of the keys that can match, as there may be 150,000.
    fn may_match(partial: &str, key: &Key) -> bool {
        let last = partial.rsplit('/').next().unwrap_or_default();
        key.name.starts_with(last) || (key.namespace.starts_with(partial))
    }

    pub fn pods(&mut self) {
        let Self { cluster, partial, .. } = *self;
        let pods = cluster.waiting_pods().chain(cluster.objects().pods.iter());
        let with_kind = partial.split('/').rev().skip(1).any(|part| part == "pod");
        let word = |key: &Key| if with_kind { Name::pod(key).to_string() } else { key.to_string() };
        self.add(pods.filter(|pod| Self::may_match(partial, &pod.key)).take(20 * MAX_OFFERS).map(|pod| word(&pod.key)));
    }

    pub fn workloads(&mut self) {
        self.add(names::workloads(self.cluster).iter().map(WorkloadId::to_string));
    }

    /// Those that a queue knows, the ones that have started first or last.
    pub fn jobs(&mut self, started_first: bool) {
        let all = registrations(self.cluster).into_iter().ordered_by(|own| own.has_started != started_first);
        self.add(all.map(|own| Name::from(&own.job).to_string()));
    }

    pub fn claims(&mut self) {
        self.add(self.cluster.objects().pvcs.iter().map(|claim| Name::claim(&claim.metadata.key()).to_string()));
    }

    pub fn classes(&mut self) {
        self.add(self.cluster.objects().storage_classes.iter().map(|class| class.metadata.name.as_str()));
    }

    /// Keys, and once a key is typed, its values.
    pub fn node_labels(&mut self) {
        let labels = self.cluster.nodes().iter().map(|node| node.labels());
        match self.partial.split_once('=') {
            Some((key, _)) => {
                self.add(labels.filter_map(|labels| labels.get(key)).unique().map(|value| format!("{key}={value}")));
            }
            None => self.add(labels.flat_map(Labels::keys).unique().map(|key| format!("{key}="))),
        }
    }

    /// Workloads, then pods.
    pub fn targets(&mut self) {
        self.workloads();
        self.pods();
    }

    pub fn taints(&mut self) {
        let taints = self.cluster.nodes().iter().flat_map(|info| &info.node.spec.taints);
        self.add(taints.unique().map(ToString::to_string));
    }

    /// The start of an amount of each resource that nodes and pods always have.
    pub fn resources(&mut self) {
        self.add(["cpu=", "memory="]);
    }
}
