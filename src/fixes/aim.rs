//! Aiming the edits of a candidate at whoever has the last word on each field.

use std::sync::Arc;

use itertools::Itertools;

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
            mutation.overrides(self.case.cluster, self.case.pod) && !is_sized_by_annotations(mutation)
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

    /// With each change to a field that one of the meant mutations has set made at its mutator.
    fn aimed(&self, candidate: &Candidate, is_meant: &dyn Fn(&Mutation) -> bool) -> Candidate {
        let meant = self.mutations.iter().filter(|mutation| is_meant(mutation)).collect_vec();
        let mut aimed = Candidate { remedies: Vec::new(), ..candidate.clone() };
        for remedy in &candidate.remedies {
            let Some(own) = remedy.as_a::<EditTemplate>().filter(|edit| edit.target == *self.case.workload) else {
                aimed.remedies.push(remedy.clone());
                continue;
            };
            let (readmits, kept) = self.split(&own.edits, &meant);
            if readmits.iter().any(Readmit::affects_others) && aimed.impact > Impact::Correction {
                aimed.impact = aimed.impact.max(Impact::Disruptive);
            }
            aimed.remedies.extend(readmits.into_iter().map(|readmit| Arc::new(readmit) as AnyRemedy));
            aimed.remedies.extend((!kept.is_empty()).then(|| Arc::new(own.with_edits(kept)) as AnyRemedy));
        }
        aimed
    }

    /// Into what goes to a mutator, and what stays for the template.
    fn split(&self, edits: &[Edit], mutations: &[&Mutation]) -> (Vec<Readmit>, Vec<Edit>) {
        let Case { pod, workload, .. } = *self.case;
        let readmit = |part: &Edit| {
            let mutation = mutations.iter().find(|mutation| mutation.is_changed_by(part, &pod.spec))?;
            matches!(part, Edit::Resources(_) | Edit::Select(_)).then(|| Readmit {
                target: workload.clone(),
                pod: pod.clone(),
                by: mutation.by.clone(),
                edit: part.clone(),
            })
        };
        let apart = |edit: &Edit| Some(edit.parts()).filter(|parts| parts.iter().any(|part| readmit(part).is_some()));
        let parts = edits.iter().flat_map(|edit| apart(edit).unwrap_or_else(|| vec![edit.clone()]));
        parts.map(|part| readmit(&part).ok_or(part)).partition_result()
    }
}

/// Then the template can still change its amounts.
fn is_sized_by_annotations(mutation: &Mutation) -> bool {
    match (&mutation.by, &mutation.field) {
        (Mutator::Injector(injector), Field::Container { container, .. }) => container.name == injector.container,
        _ => false,
    }
}
