//! Aiming the edits of a candidate at whoever has the last word on each field.

use std::sync::Arc;

use super::candidate::Candidate;
use super::case::Case;
use super::impact::Impact;
use super::remedies::{EditTemplate, Readmit};
use super::remedy::AnyRemedy;
use crate::simulation::Edit;
use crate::simulation::mutations::{Field, Mutation, Mutator, mutations_of};

pub struct Aim<'a> {
    case: &'a Case<'a>,
    mutations: Vec<Mutation>,
}

impl<'a> Aim<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        Self { case, mutations: mutations_of(case.cluster, case.pod) }
    }

    /// A template can override a LimitRange's default, and that is the smaller change, so there may be two ways.
    pub fn ways(&self, candidate: &Candidate) -> Vec<Candidate> {
        let is_final = |mutation: &Mutation| {
            // An injector takes the size of its container from annotations in the template.
            let is_annotated = matches!((&mutation.by, &mutation.field), (Mutator::Injector(injector), Field::Container { container, .. }) if container.name == injector.container);
            mutation.overrides(self.case.cluster, self.case.pod) && !is_annotated
        };
        let is_default = |mutation: &Mutation| matches!(mutation.by, Mutator::LimitRange(Some(_)));
        let mut all = vec![self.aimed(candidate, &is_final)];
        if self.mutations.iter().any(is_default) {
            all.push(self.aimed(candidate, &|mutation| is_final(mutation) || is_default(mutation)));
        }
        all.retain(|way| way.impact == Impact::Correction || !self.unpins_runtime(way));
        all
    }

    /// A RuntimeClass selects the nodes that have its runtime, so some of its selector has to stay.
    fn unpins_runtime(&self, way: &Candidate) -> bool {
        let readmits = way.remedies.iter().filter_map(|remedy| remedy.as_a::<Readmit>());
        let changed = readmits.filter(|own| matches!(own.by, Mutator::RuntimeClass(_))).count();
        changed > 0 && changed == self.mutations.iter().filter(|own| matches!(own.by, Mutator::RuntimeClass(_))).count()
    }

    fn aimed(&self, candidate: &Candidate, is_meant: &dyn Fn(&Mutation) -> bool) -> Candidate {
        let Case { pod, workload, .. } = *self.case;
        let mutator = |part: &Edit| {
            let mut meant = self.mutations.iter().filter(|mutation| is_meant(mutation));
            let mutation = meant.find(|mutation| mutation.is_changed_by(part, &pod.spec));
            mutation.filter(|_| matches!(part, Edit::Resources(_) | Edit::Select(_))).map(|mutation| &mutation.by)
        };
        let mut aimed = Candidate { remedies: Vec::new(), ..candidate.clone() };
        for remedy in &candidate.remedies {
            let Some(own) = remedy.as_a::<EditTemplate>().filter(|edit| edit.target == *workload) else {
                aimed.remedies.push(remedy.clone());
                continue;
            };
            let mut kept = Vec::new();
            for edit in &own.edits {
                let parts = edit.parts();
                if parts.iter().all(|part| mutator(part).is_none()) {
                    kept.push(edit.clone());
                    continue;
                }
                for part in parts {
                    let Some(by) = mutator(&part) else {
                        kept.push(part);
                        continue;
                    };
                    let readmit = Readmit { target: workload.clone(), pod: pod.clone(), by: by.clone(), edit: part };
                    if readmit.affects_others() && aimed.impact > Impact::Correction {
                        aimed.impact = aimed.impact.max(Impact::Disruptive);
                    }
                    aimed.remedies.push(Arc::new(readmit));
                }
            }
            let rest = (!kept.is_empty()).then(|| own.with_edits(kept));
            aimed.remedies.extend(rest.map(|rest| Arc::new(rest) as AnyRemedy));
        }
        aimed
    }
}
