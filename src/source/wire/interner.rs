//! One copy of each value that many objects have in common.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashSet;

use crate::model::{Affinity, Container, Image, Owner, PodAffinity, PodSpec, Quantity, Text, Toleration};

pub struct Pool<T: ?Sized> {
    values: HashSet<Arc<T>>,
    sweep_at: usize,
}

const SMALLEST_SWEEP: usize = 1024;

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), sweep_at: SMALLEST_SWEEP }
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T> {
    /// Swaps `value` for the equal one that the pool already has.
    pub fn share(&mut self, value: &mut Arc<T>) {
        if let Some(known) = self.values.get(value) {
            *value = known.clone();
            return;
        }
        // Rollouts and jobs bring new values for ever, so those that no object holds any more have to go.
        if self.values.len() >= self.sweep_at {
            self.values.retain(|known| Arc::strong_count(known) > 1);
            self.sweep_at = SMALLEST_SWEEP.max(self.values.len() * 2);
        }
        self.values.insert(value.clone());
    }
}

#[derive(Default)]
pub struct Interner {
    pub labels: Pool<[(Text, Text)]>,
    pub amounts: Pool<[(Text, Quantity)]>,
    pub owners: Pool<Owner>,
    pub images: Pool<Image>,
    specs: Pool<PodSpec>,
    containers: Pool<[Container]>,
    tolerations: Pool<[Toleration]>,
    affinities: Pool<Affinity>,
    pod_affinities: Pool<PodAffinity>,
    texts: HashSet<Text>,
}

impl Interner {
    /// Pods of a StatefulSet or DaemonSet differ in a claim or a node name, so the parts are shared as well as the
    /// whole.
    pub fn spec(&mut self, mut spec: PodSpec) -> Arc<PodSpec> {
        if let Some(known) = self.specs.values.get(&spec) {
            return known.clone();
        }
        self.containers.share(&mut spec.containers);
        self.containers.share(&mut spec.init_containers);
        self.tolerations.share(&mut spec.tolerations);
        let affinity = Arc::make_mut(&mut spec.affinity);
        self.pod_affinities.share(&mut affinity.pod_affinity);
        self.pod_affinities.share(&mut affinity.pod_anti_affinity);
        self.affinities.share(&mut spec.affinity);
        let mut spec = Arc::new(spec);
        self.specs.share(&mut spec);
        spec
    }

    /// For long text with few distinct values, such as node names and label keys.
    pub fn text(&mut self, text: &Text) -> Text {
        /// Far more than a cluster has nodes. Starting afresh only costs some sharing.
        const MAX_TEXTS: usize = 50_000;

        if let Some(known) = self.texts.get(text) {
            return known.clone();
        }
        if self.texts.len() >= MAX_TEXTS {
            self.texts.clear();
        }
        self.texts.insert(text.clone());
        text.clone()
    }
}
