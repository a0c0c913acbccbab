//! Finding the budgets, services and autoscalers that are about a pod or a workload.

use std::sync::Arc;

use foldhash::HashMap;

use super::derived::Derived;
use super::selector_index::SelectorIndex;
use crate::model::{Hpa, Kind, Objects, Pdb, Pod, Service, WorkloadId};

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

    /// The disruption budgets that select the pod.
    pub fn budgets_of<'a>(&'a self, objects: &Objects, pod: &'a Pod) -> impl Iterator<Item = &'a Arc<Pdb>> + use<'a> {
        let index = self.budgets.get(|| {
            let mut index = SelectorIndex::new();
            for budget in objects.pdbs.iter() {
                if let Some(selector) = &budget.spec.selector {
                    index.insert(Some(&budget.metadata.namespace), selector, budget.clone());
                }
            }
            index
        });
        index.candidates(Some(pod.namespace()), &pod.labels).filter(|budget| budget.selects(pod))
    }

    /// The services that select the pod. One without a selector selects none.
    pub fn services_of<'a>(
        &'a self,
        objects: &Objects,
        pod: &'a Pod,
    ) -> impl Iterator<Item = &'a Arc<Service>> + use<'a> {
        let index = self.services.get(|| {
            let mut index = SelectorIndex::new();
            for service in objects.services.iter().filter(|own| !own.spec.selector.is_empty()) {
                index.insert(Some(&service.metadata.namespace), &service.spec.selector.clone().into(), service.clone());
            }
            index
        });
        index.candidates(Some(pod.namespace()), &pod.labels).filter(|own| pod.labels.contains_all(&own.spec.selector))
    }

    /// Of several, the first by name.
    pub fn hpa_of(&self, objects: &Objects, id: &WorkloadId) -> Option<&Arc<Hpa>> {
        let index = self.hpas.get(|| {
            let mut index = HashMap::default();
            for hpa in objects.hpas.iter() {
                index.entry(hpa.target()).or_insert_with(|| hpa.clone());
            }
            index
        });
        index.get(id)
    }
}
