//! What questions are asked of, and what a worker remembers of it.

use std::sync::Arc;

use super::snapshot::Snapshot;
use crate::diagnosis::VerdictCache;
use crate::engine::Profiles;
use crate::model::Text;

#[derive(Clone, Debug)]
pub struct View {
    pub snapshot: Snapshot,
    pub profiles: Arc<Profiles>,
    pub namespace: Option<Text>,
    /// Changes whenever earlier answers would be about something else: another context, namespace or simulation.
    pub epoch: u64,
}

/// What a worker keeps from one answer to the next.
#[derive(Default)]
pub struct Memory {
    last: Option<View>,
    cache: VerdictCache,
}

impl Memory {
    pub fn cache(&mut self, view: &View) -> &mut VerdictCache {
        let cluster = &view.snapshot.cluster;
        if let Some(last) = self.last.replace(view.clone()) {
            let before = &last.snapshot.cluster;
            if last.epoch != view.epoch
                || before.features() != cluster.features()
                || before.coverage.gaps().ne(cluster.coverage.gaps())
            {
                self.cache = VerdictCache::default();
            } else if !Arc::ptr_eq(before, cluster) {
                self.cache.next_round();
            }
        }
        &mut self.cache
    }

    /// Whether the same query on the same view would get a better answer.
    pub(super) fn is_behind(&self) -> bool {
        self.cache.is_behind()
    }
}
