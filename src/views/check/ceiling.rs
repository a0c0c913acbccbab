//! The most that a workload's largest container may ask for. This is the answer where no fix is in the manifest, as
//! for a request that is far off, or pods that a quota refuses.

use std::iter::successors;
use std::ops::Range;

use crate::fixes::amounts::{MI, request, round};
use crate::fixes::operations::{Change, Edited};
use crate::model::{Object, Reference, Resource, TemplateAccess};
use crate::simulation::{Amount, Edit};

/// A smaller request helps nobody.
const FLOORS: [(Resource, i64); 2] = [(Resource::Cpu, 10), (Resource::Memory, 16 * MI)];

pub struct Ceiling {
    pub amount: Amount,
    pub change: Change,
}

/// `runs` tries the manifests with another object in place of this one.
pub fn find(object: &Object, reference: &Reference, runs: impl Fn(Object) -> bool) -> Option<Ceiling> {
    let (kind, workload) = object.as_workload()?;
    let (TemplateAccess::Patch(path) | TemplateAccess::Recreate(path)) = kind.template_access() else { return None };
    let template = &workload.spec.template;
    let with = |amount: &Amount| {
        let mut edited = template.clone();
        Edit::Resources(vec![amount.clone()]).apply(&mut edited.metadata.labels, &mut edited.spec).ok()?;
        Some(edited)
    };
    let runs_with = |amount: &Amount| {
        let mut changed = object.clone();
        changed.workload_mut()?.spec.template = with(amount)?;
        Some(runs(changed))
    };
    FLOORS.iter().find_map(|(resource, floor)| {
        let asking = template
            .spec
            .all_containers()
            .filter_map(|own| Some((own, resource.amount_of(*own.resources.requests.get(resource.name())?))));
        let (container, asked) = asking.max_by_key(|(_, amount)| *amount)?;
        let most = largest(resource, *floor..asked, |own| runs_with(&request(container, resource, own)) == Some(true))?;
        let amount = request(container, resource, most);
        Some(Ceiling { change: Edited::between(template, &with(&amount)?).change(reference, path), amount })
    })
}

/// Of the round amounts.
fn largest(resource: &Resource, range: Range<i64>, works: impl Fn(i64) -> bool) -> Option<i64> {
    let below = |amount: &i64| Some(round(resource, amount - 1)).filter(|own| *own >= range.start);
    let descending: Vec<i64> = successors(below(&range.end), below).collect();
    // Where the least doesn't work, something else is at fault.
    descending.last().filter(|least| works(**least))?;
    descending.get(descending.partition_point(|amount| !works(*amount))).copied()
}
