//! The cluster as the updates so far describe it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::needs::Needs;
use crate::cluster::{Change, Cluster, Gap};
use crate::model::{Key, Kind, Need, Object, Text, Time, Version};
use crate::runtime::access::Access;
use crate::runtime::snapshot::{Link, Snapshot};
use crate::source::Assumptions;
use crate::source::live::{Clock, Subject, Trouble, Update};

pub struct Store {
    cluster: Cluster,
    name: Text,
    access: Access,
    assumptions: Assumptions,
    server_version: Option<Version>,
    /// For each list under way, the known objects that it has yet to bring.
    unconfirmed: BTreeMap<Kind, HashSet<Key>>,
    troubles: BTreeMap<Subject, Trouble>,
    clock: Clock,
    expected_pods: Option<usize>,
    /// Set once the first lists have fallen silent. From then on only the kinds that it names are waited for.
    waits_only_for: Option<Needs>,
}

impl Store {
    pub fn new(
        name: Text,
        access: Access,
        clock: Clock,
        server_version: Option<Version>,
        assumptions: Assumptions,
    ) -> Self {
        let mut cluster = assumptions.empty_cluster(server_version);
        cluster.history.since = Some(clock.now());
        for kind in Kind::typed() {
            cluster.coverage.set_gap(kind, Some(Gap::Loading));
        }
        Self {
            cluster,
            name,
            access,
            assumptions,
            server_version,
            unconfirmed: BTreeMap::new(),
            troubles: BTreeMap::new(),
            clock,
            expected_pods: None,
            waits_only_for: None,
        }
    }

    /// Returns whether a snapshot would differ.
    pub fn apply(&mut self, update: Update) -> bool {
        match update {
            Update::ListBegan(kind) => {
                self.unconfirmed.insert(kind, self.cluster.objects().of_kind(kind).map(|known| known.key()).collect());
                false
            }
            Update::Listed(objects) => objects.into_iter().fold(false, |changed, object| self.listed(object) | changed),
            Update::ListEnded(kind, gap) => self.end_list(kind, gap),
            Update::Retrying => false,
            Update::Changed(change) => self.change(change),
            Update::Skipped(kind, skipped) => {
                let before = self.cluster.coverage.clone();
                self.cluster.coverage.set_skipped(kind, skipped);
                self.cluster.coverage != before
            }
            Update::CustomGaps(gaps) => {
                std::mem::replace(&mut self.cluster.coverage.custom_gaps, gaps) != self.cluster.coverage.custom_gaps
            }
            Update::Health(subject, trouble) => self.set_health(subject, trouble),
            Update::Version(version) => self.server_version.replace(version) != Some(version) && self.adopt_version(),
            Update::ExpectedPods(count) => self.expected_pods.replace(count) != Some(count),
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let link = self.link();
        // When the whole link is lost the last verdicts should stay as they were, and the link says how old they are.
        let is_lost = matches!(link, Link::Lost { .. });
        self.snapshot_with(link, |gap| !is_lost || gap == Some(&Gap::Loading))
    }

    /// For when no more updates will come: what has failed stays failed.
    pub fn finish(mut self) -> Snapshot {
        self.cluster.history.since = None;
        self.snapshot_with(Link::Live, |_| true)
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn progress(&self) -> Link {
        let pods = self.cluster.objects().pods.len();
        Link::Loading { pods, expected: self.expected_pods.map(|expected| expected.max(pods)) }
    }

    fn snapshot_with(&self, link: Link, shows_failure: impl Fn(Option<&Gap>) -> bool) -> Snapshot {
        let mut cluster = self.cluster.clone();
        cluster.coverage.as_of = self.clock.now();
        for kind in self.left_out() {
            cluster.coverage.set_gap(kind, Some(Gap::Failed(Text::constant("no answer in time, so left out"))));
        }
        for (subject, trouble) in &self.troubles {
            if let Subject::Kind(kind) = *subject
                && shows_failure(self.cluster.coverage.gap(kind))
            {
                cluster.coverage.set_gap(kind, Some(Gap::Failed(trouble.why.clone())));
            }
        }
        Snapshot {
            cluster: Arc::new(cluster),
            name: self.name.clone(),
            access: self.access.clone(),
            link,
            clock: self.clock.clone(),
        }
    }

    /// The kinds whose first list has neither come nor failed.
    fn outstanding(&self) -> impl Iterator<Item = Kind> {
        let kinds = Kind::ALL.iter().copied().filter(|kind| self.cluster.coverage.awaits(*kind));
        kinds.filter(|kind| !self.troubles.contains_key(&Subject::Kind(*kind)))
    }

    /// Those of them that are not worth waiting for any longer.
    fn left_out(&self) -> Vec<Kind> {
        let coverage = &self.cluster.coverage;
        // Until the pods are there, it isn't known what they need.
        let knows_needs = !coverage.awaits(Kind::Pod) && self.outstanding().next().is_some();
        let Some(needs) = self.waits_only_for.filter(|_| knows_needs) else { return Vec::new() };
        let needed = needs.kinds(&self.cluster);
        self.outstanding().filter(|kind| !needed.contains(kind)).collect()
    }

    pub fn awaited(&self) -> Vec<Kind> {
        let left_out = self.left_out();
        self.outstanding().filter(|kind| !left_out.contains(kind)).collect()
    }

    /// Whether the pods and the nodes are there, and other kinds are still waited for whether needed or not.
    pub fn could_stop_waiting(&self) -> bool {
        let mut outstanding = self.outstanding().peekable();
        self.waits_only_for.is_none()
            && outstanding.peek().is_some()
            && outstanding.all(|kind| kind.need() != Need::Always)
    }

    pub fn wait_only_for(&mut self, needs: Needs) {
        self.waits_only_for = Some(needs);
    }

    /// Whether all is there, but for kinds that are left out.
    pub fn has_enough(&self) -> bool {
        self.waits_only_for.is_some() && self.awaited().is_empty()
    }

    fn link(&self) -> Link {
        if let Some((since, trouble)) = self.lost_since().zip(self.vital_troubles().next()) {
            return Link::Lost { since, why: trouble.why.clone(), needs_login: trouble.needs_login };
        }
        if self.awaited().iter().any(|kind| kind.need() != Need::Never) { self.progress() } else { Link::Live }
    }

    /// The server's own comes first.
    fn vital_troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.troubles.iter().filter(|(subject, _)| subject.is_vital()).map(|(_, trouble)| trouble)
    }

    fn lost_since(&self) -> Option<Time> {
        self.vital_troubles().map(|trouble| trouble.since).min()
    }

    fn set_health(&mut self, subject: Subject, trouble: Option<Trouble>) -> bool {
        let changed = self.troubles.get(&subject) != trouble.as_ref();
        match trouble {
            Some(trouble) => self.troubles.insert(subject, trouble),
            None => self.troubles.remove(&subject),
        };
        changed
    }

    fn listed(&mut self, object: Object) -> bool {
        let kind = object.kind();
        if let Some(unconfirmed) = self.unconfirmed.get_mut(&kind).filter(|keys| !keys.is_empty()) {
            unconfirmed.remove(&object.key());
        }
        self.catch_up(kind, Change::Put(object))
    }

    fn end_list(&mut self, kind: Kind, gap: Option<Gap>) -> bool {
        let mut changed = self.cluster.coverage.gap(kind) != gap.as_ref();
        for ghost in self.unconfirmed.remove(&kind).unwrap_or_default() {
            changed |= self.catch_up(kind, Change::Delete(kind, ghost));
        }
        self.cluster.coverage.set_gap(kind, gap);
        if kind == Kind::Node && self.server_version.is_none() {
            changed |= self.adopt_version();
        }
        // Whoever follows a vital kind says when it is current, which takes more than a list.
        let subject = Subject::Kind(kind);
        (!subject.is_vital() && self.set_health(subject, None)) | changed
    }

    /// What a later list finds different has changed meanwhile, but the first list tells of no change.
    fn catch_up(&mut self, kind: Kind, change: Change) -> bool {
        if self.cluster.coverage.is_blind_to(kind) { self.cluster.apply(change).is_some() } else { self.change(change) }
    }

    fn change(&mut self, change: Change) -> bool {
        let Some(delta) = self.cluster.apply(change) else { return false };
        let now = self.clock.now();
        if delta.bears_on_others() {
            self.cluster.coverage.note_change(delta.kind, now);
        }
        self.cluster.remember(delta, [self.lost_since().unwrap_or(now), now]);
        true
    }

    /// A server that won't give its version is at least as new as its newest kubelet.
    fn adopt_version(&mut self) -> bool {
        let kubelets = self.cluster.objects().nodes.iter().map(|node| &node.status.node_info.kubelet_version);
        let found = self.server_version.or_else(|| kubelets.filter_map(|version| version.parse().ok()).max());
        let features = self.assumptions.features(found);
        let changed = features != self.cluster.features();
        if changed {
            self.cluster = self.cluster.with_features(features);
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::source::wire::Decoder;

    fn object(kind: Kind, value: Value) -> Object {
        Decoder::default().decode_value(kind, value).unwrap().unwrap()
    }

    fn pod(name: &str, node: &str, ready: bool) -> Object {
        let status = json!({ "conditions": [{ "type": "Ready", "status": if ready { "True" } else { "False" } }] });
        object(Kind::Pod, json!({ "metadata": { "name": name }, "spec": { "nodeName": node }, "status": status }))
    }

    fn list(store: &mut Store, kind: Kind, objects: &[Object]) -> bool {
        let updates = [Update::ListBegan(kind), Update::Listed(objects.to_vec()), Update::ListEnded(kind, None)];
        updates.into_iter().fold(false, |changed, update| store.apply(update) | changed)
    }

    fn loaded(pods: &[Object]) -> Store {
        let mut store = Store::new("test".into(), Access::default(), Clock::default(), None, Assumptions::default());
        let node = json!({ "metadata": { "name": "a" }, "status": { "nodeInfo": { "kubeletVersion": "v1.31.2" } } });
        for kind in Kind::ALL {
            assert!(matches!(store.link(), Link::Loading { .. }) || *kind >= Kind::NodeMetrics);
            match kind {
                Kind::Pod => list(&mut store, *kind, pods),
                Kind::Node => list(&mut store, *kind, &[object(*kind, node.clone())]),
                _ => list(&mut store, *kind, &[]),
            };
        }
        store
    }

    fn trouble(second: i64, why: &str) -> Trouble {
        Trouble { since: Time::from_timestamp(second, 0).unwrap(), why: why.into(), needs_login: false }
    }

    #[test]
    fn nothing_new_is_no_change() {
        let pods = [pod("web", "a", true)];
        let mut store = loaded(&pods);
        assert_eq!(store.link(), Link::Live);
        assert!(!list(&mut store, Kind::Pod, &pods));
        assert!(!store.apply(Update::Changed(Change::Put(pods[0].clone()))));
        assert!(!store.apply(Update::Health(Subject::Server, None)));
        assert!(!store.apply(Update::Skipped(Kind::Pod, None)));
    }

    #[test]
    fn only_a_change_to_what_a_node_holds_is_noted() {
        let is_noted = |change| {
            let mut store = loaded(&[pod("placed", "a", true), pod("waiting", "", false)]);
            assert!(store.apply(Update::Changed(change)));
            store.cluster.coverage.last_change(Kind::Pod).is_some()
        };
        let delete = |name: &str| Change::Delete(Kind::Pod, Key::new(&"default".into(), &name.into()));
        assert!(is_noted(Change::Put(pod("waiting", "a", false))) && is_noted(delete("placed")));
        assert!(!is_noted(Change::Put(pod("placed", "a", false))) && !is_noted(delete("waiting")));
        assert!(!is_noted(Change::Put(pod("new", "", false))));
    }

    #[test]
    fn the_history_keeps_the_latest_changes_that_bear_on_scheduling_and_says_since_when() {
        let mut store = loaded(&[]);
        let started = store.cluster.history.since;
        let mut change = |metadata: Value| {
            store.apply(Update::Changed(Change::Put(object(Kind::Node, json!({ "metadata": metadata })))));
            store.cluster.history.clone()
        };
        assert_eq!(change(json!({ "name": "a", "uid": "1" })).records.len(), 0);
        let last = (0..2001).map(|turn| change(json!({ "name": "a", "labels": { "turn": turn.to_string() } }))).last();
        let history = last.unwrap();
        assert_eq!(history.records.len(), 2000);
        assert!(history.since > started && history.since <= Some(history.records[0].span[0]));
    }

    #[test]
    fn the_data_is_as_old_as_its_oldest_vital_part_and_a_list_alone_does_not_make_it_live() {
        let mut store = loaded(&[]);
        let lost =
            |second, why: &str| Link::Lost { since: trouble(second, "").since, why: why.into(), needs_login: false };
        store.apply(Update::Health(Subject::Kind(Kind::Pod), Some(trouble(20, "cut"))));
        store.apply(Update::Health(Subject::Server, Some(trouble(10, "refused"))));
        assert_eq!(store.link(), lost(10, "refused"));
        store.apply(Update::Health(Subject::Server, None));
        list(&mut store, Kind::Pod, &[]);
        assert_eq!(store.link(), lost(20, "cut"));
        store.apply(Update::Health(Subject::Kind(Kind::Pod), None));
        assert_eq!(store.link(), Link::Live);
    }

    #[test]
    fn a_minor_kind_fails_on_its_own_but_a_lost_link_leaves_verdicts_as_they_were() {
        let mut store = loaded(&[]);
        store.apply(Update::Health(Subject::Kind(Kind::Pv), Some(trouble(10, "500"))));
        let snapshot = store.snapshot();
        assert_eq!(snapshot.link, Link::Live);
        assert_eq!(snapshot.cluster.coverage.gap(Kind::Pv), Some(&Gap::Failed("500".into())));
        store.apply(Update::Health(Subject::Server, Some(trouble(10, "refused"))));
        assert_eq!(store.snapshot().cluster.coverage.gaps().count(), 0);
    }

    #[test]
    fn the_kubelets_stand_in_until_the_server_gives_its_version() {
        let mut store = loaded(&[]);
        assert_eq!(store.cluster.features().version(), Version::new(1, 31, 2));
        assert!(store.apply(Update::Version(Version::new(1, 33, 0))));
        assert_eq!(store.cluster.features().version(), Version::new(1, 33, 0));
    }

    fn pods() -> impl Strategy<Value = Vec<Object>> {
        let states = prop::collection::btree_map("[p-u]", ("[ab]?", any::<bool>()), 0..6);
        states.prop_map(|pods| pods.iter().map(|(name, (node, ready))| pod(name, node, *ready)).collect())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn a_list_after_a_broken_one_leaves_what_a_fresh_start_would(first in pods(), cut in pods(), last in pods()) {
            let mut store = loaded(&first);
            store.apply(Update::ListBegan(Kind::Pod));
            store.apply(Update::Listed(cut));
            list(&mut store, Kind::Pod, &last);
            let fresh = loaded(&last).cluster;
            store.cluster.coverage.clone_from(&fresh.coverage);
            store.cluster.history.clone_from(&fresh.history);
            prop_assert_eq!(store.cluster, fresh);
        }
    }
}
