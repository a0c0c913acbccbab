//! Each queue with its quota, its holders and its line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::addons::Queues;
use crate::addons::queueing::{Group, Holder, Outlook, QueueLoad, System};
use crate::model::{OrderBy, OrderedBy, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub system: System,
    /// Empty for the gangs that are in no queue.
    pub name: Text,
    /// `None` for a queue that jobs name and that isn't in sight.
    pub load: Option<QueueLoad>,
    /// Who is next comes first.
    pub waiting: Vec<Arc<Group>>,
}

impl Line {
    pub fn stuck_count(&self) -> usize {
        self.waiting.iter().filter(|group| group.is_stuck()).count()
    }

    /// Those that don't use what they hold first, then the borrowers, then the oldest.
    pub fn holders(&self) -> impl ExactSizeIterator<Item = &Arc<Holder>> {
        let all = self.load.iter().flat_map(|load| &load.holders);
        all.ordered_by(|holder| (holder.idleness.is_none(), !holder.borrows, holder.since))
    }
}

/// Those with stuck jobs first, then the longest. With a namespace, only its jobs are in the lines.
pub fn lines(queues: &Queues, namespace: Option<&Text>) -> Vec<Line> {
    let empty = |system, name: &Text| Line { system, name: name.clone(), load: None, waiting: Vec::new() };
    let mut all = BTreeMap::new();
    for load in &queues.loads {
        let line = Line { load: Some(load.clone()), ..empty(load.system, &load.object.name) };
        all.insert((load.object.name.clone(), load.system), line);
    }
    let is_shown = |group: &&Arc<Group>| {
        group.outlook != Outlook::Released && namespace.is_none_or(|namespace| group.object.namespace == *namespace)
    };
    for group in queues.groups.iter().filter(is_shown) {
        let key = (group.queue.clone().unwrap_or_default(), group.system);
        all.entry(key).or_insert_with_key(|(name, system)| empty(*system, name)).waiting.push(group.clone());
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.order_by(|line| (line.stuck_count() == 0, Reverse(line.waiting.len()), line.holders().len() == 0));
    all
}
