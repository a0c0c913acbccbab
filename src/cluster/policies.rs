//! Finding the budgets, services and autoscalers that are about a pod or a workload.

use std::sync::Arc;

use foldhash::HashMap;

use super::derived::Derived;
use super::selector_index::SelectorIndex;
use super::snapshot::Cluster;
use crate::model::{Hpa, Kind, Pdb, Pod, Service, WorkloadId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policies {
    budgets: Derived<SelectorIndex<Arc<Pdb>>>,
    services: Derived<SelectorIndex<Arc<Service>>>,
    hpas: Derived<HashMap<WorkloadId, Arc<Hpa>>>,
}

impl Policies {
    pub fn note_change(&mut self, kind: Kind) {
        match kind {
            Kind::Pdb => self.budgets.reset(),
            Kind::Service => self.services.reset(),
            Kind::Hpa => self.hpas.reset(),
            _ => {}
        }
    }
}

impl Cluster {
    /// The disruption budgets that select the pod.
    pub fn budgets_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Pdb>> {
        let index = self.policies.budgets.get(|| {
            let mut index = SelectorIndex::new();
            for budget in self.objects().pdbs.iter() {
                if let Some(selector) = &budget.spec.selector {
                    index.insert(Some(&budget.metadata.namespace), selector, budget.clone());
                }
            }
            index
        });
        index.candidates(Some(pod.namespace()), &pod.labels).filter(|budget| budget.selects(pod))
    }

    /// The services that select the pod. One without a selector selects none.
    pub fn services_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Service>> {
        let index = self.policies.services.get(|| {
            let mut index = SelectorIndex::new();
            for service in self.objects().services.iter().filter(|own| !own.spec.selector.is_empty()) {
                index.insert(Some(&service.metadata.namespace), &service.spec.selector.clone().into(), service.clone());
            }
            index
        });
        index.candidates(Some(pod.namespace()), &pod.labels).filter(|own| pod.labels.contains_all(&own.spec.selector))
    }

    /// Of several, the first by name.
    pub fn hpa_of(&self, id: &WorkloadId) -> Option<&Arc<Hpa>> {
        let index = self.policies.hpas.get(|| {
            let mut index = HashMap::default();
            for hpa in self.objects().hpas.iter() {
                index.entry(hpa.target()).or_insert_with(|| hpa.clone());
            }
            index
        });
        index.get(id)
    }
}
