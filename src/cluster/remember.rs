//! Which changes go into the history.

use foldhash::HashSet;

use super::delta::Delta;
use super::history::{EndedWait, History, POLICY_KINDS, Record};
use super::snapshot::Cluster;
use crate::model::{Kind, Node, Object, Pod, Time, Uid};

impl Cluster {
    /// Keeps the change in the history, if it belongs there.
    pub fn remember(&mut self, delta: Delta, span: [Time; 2]) {
        match (&delta.before, &delta.after) {
            (Some(Object::Pod(before)), after) => {
                let after = if let Some(Object::Pod(after)) = after { Some(&**after) } else { None };
                if let Some(wait) = self.ended_wait(before, after, span[1]) {
                    self.history.add_wait(wait);
                }
            }
            (before, after) if bears_on_scheduling(delta.kind, before.as_ref(), after.as_ref()) => {
                self.history.add_record(Record { span, delta });
            }
            _ => {}
        }
    }

    /// Takes all that differs from an earlier state of the same cluster for its history.
    pub fn remember_since(&mut self, earlier: &Self) {
        let span = [earlier.coverage.as_of, self.coverage.as_of];
        // What was watched since then is known more exactly.
        if self.history.since.is_some_and(|since| since <= span[0]) {
            return;
        }
        self.history = History { since: Some(span[0]), ..History::default() };
        let is_in_both = |kind: &Kind| [&*self, earlier].iter().all(|own| own.coverage.gap(*kind).is_none());
        for kind in Kind::typed().filter(is_in_both).collect::<Vec<_>>() {
            let (old, new) = (earlier.objects(), self.objects());
            let kept = old.of_kind(kind).map(|before| (new.get(kind, &before.key()), Some(before)));
            let added = new.of_kind(kind).filter(|after| old.get(kind, &after.key()).is_none());
            let pairs = kept.chain(added.map(|after| (Some(after), None))).filter(|(after, before)| after != before);
            for (after, before) in pairs.collect::<Vec<_>>() {
                self.remember(Delta { kind, before, after }, span);
            }
        }
    }

    /// Whether both know their objects' uids, and have none in common.
    pub fn is_another_than(&self, other: &Self) -> bool {
        fn uids(cluster: &Cluster) -> HashSet<Uid> {
            let objects =
                Kind::typed().filter(|kind| *kind != Kind::Pod).flat_map(|kind| cluster.objects().of_kind(kind));
            objects.filter_map(|object| Some(object.metadata()?.uid)).filter(|uid| uid.is_set()).collect()
        }
        let [own, others] = [self, other].map(uids);
        !own.is_empty() && !others.is_empty() && own.is_disjoint(&others)
    }

    fn ended_wait(&self, before: &Pod, after: Option<&Pod>, now: Time) -> Option<EndedWait> {
        let refusal = before.status().scheduled.as_ref().filter(|own| before.node.is_none() && !own.is_true())?;
        let after = after.filter(|after| after.uid == before.uid);
        after.is_none_or(|after| after.node.is_some()).then(|| EndedWait {
            pod: before.key.clone(),
            workload: self.workload_of(before),
            since: before.created,
            until: after.and_then(|after| after.placed).unwrap_or(now),
            node: after.and_then(|after| after.node.clone()),
            message: refusal.message.clone(),
        })
    }
}

fn bears_on_scheduling(kind: Kind, before: Option<&Object>, after: Option<&Object>) -> bool {
    fn offer(node: &Node) -> impl PartialEq {
        (node.labels(), &node.spec, &node.status.allocatable, node.unready().is_some())
    }
    // A ReplicaSet follows its Deployment, and Jobs come and go by the thousand.
    let is_workload = matches!(kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::Rollout);
    if !is_workload && kind != Kind::Node && !POLICY_KINDS.contains(&kind) {
        return false;
    }
    match before.zip(after) {
        None => true,
        Some((Object::Node(before), Object::Node(after))) => offer(before) != offer(after),
        Some((Object::Quota(before), Object::Quota(after))) => before.spec != after.spec,
        Some((Object::NodePool(before), Object::NodePool(after))) => before.spec != after.spec,
        Some((before, after)) => match before.as_workload().zip(after.as_workload()) {
            Some(((_, before), (_, after))) => {
                (before.spec.replicas, &before.spec.template) != (after.spec.replicas, &after.spec.template)
            }
            None => true,
        },
    }
}
