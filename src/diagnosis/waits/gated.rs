//! The pod has scheduling gates.

use std::sync::Arc;

use itertools::Itertools;

use super::rule::{Facts, Unplaced, WaitRule};
use crate::addons::{self, Statement, gate_owner};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::remedies::EditTemplate;
use crate::fixes::{AnyRemedy, Candidate, Case, Impact};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Pod, Text, WorkloadKind};
use crate::simulation::Edit;
use crate::words::{self, Wording, agree};

entries! {
    pub GATED = "gated",
        "It has scheduling gates",
        "See why {owner|the controller that added the gate} has not released it: it may be down, or waiting for \
         quota or a condition of its own. Remove the gate only if nothing will";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gated {
    gates: Vec<Text>,
    said: Option<Statement>,
    /// Whether its template has no gates.
    is_injected: bool,
    /// Whether they are all of a queue whose own objects can't be seen.
    is_unseen: bool,
}

impl Rule for Gated {
    fn entry(&self) -> &'static Entry {
        &GATED
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let owner =
            |gate: &Text| gate_owner(gate).map_or_else(|| format!("the controller behind {gate}"), str::to_owned);
        let owners = words::list(self.gates.iter().map(owner).unique());
        vec![GATED.step(Check::Managers(inquiry.object.clone()), &[("owner", &owners)]).standing(Standing::First)]
    }
}

impl WaitRule for Gated {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let pod = unplaced.facts.pod;
        let gates: Vec<Text> = pod.spec.scheduling_gates.iter().map(|gate| gate.name.clone()).collect();
        let template = unplaced.cluster.workload(&unplaced.cluster.workload_of(pod)).filter(|own| own.has_template());
        let is_injected = template.is_some_and(|own| own.spec.template.spec.scheduling_gates.is_empty());
        let is_unseen =
            gates.iter().all(|gate| gate_owner(gate).is_some_and(|own| addons::is_queue_unseen(unplaced.cluster, own)));
        (!gates.is_empty()).then(|| Self {
            is_injected,
            is_unseen,
            gates,
            said: addons::about_gated_pod(unplaced.cluster, pod),
        })
    }

    fn is_stuck(&self, _: &Facts<'_>) -> bool {
        !(self.is_unseen && self.said.as_ref().is_none_or(|said| said.tells_of_a_turn))
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let Self { gates, said, is_injected, is_unseen } = self;
        let named = format!("scheduling {} {}", agree(gates.len(), "gate", "gates"), words::list(gates));
        let owner = gates.iter().map(|gate| gate_owner(gate)).all_equal_value().ok().flatten();
        let holders = words::list(gates.iter().map(|gate| gate_owner(gate).unwrap_or(gate)).unique());
        let queue =
            addons::queue_of(&facts.pod.labels).map(|queue| format!(" in queue {}", queue.name)).unwrap_or_default();
        let story = match owner {
            Some(owner) => format!("It waits{queue} until {owner} removes its {named}."),
            None => {
                format!(
                    "The scheduler won't try it while it has the {named}. Whatever added a gate is meant to remove it."
                )
            }
        };
        Wording::new(format!("gated by {holders}{queue}"), story)
            .then_some((*is_injected && owner.is_none()).then_some("Its template has no gate, so a webhook added it."))
            .then_some(said.as_ref().map(Statement::sentence))
            .then_some(is_unseen.then_some("The queue is not in sight, so whether its turn will come is unknown."))
            .then_some(facts.outlook("Once released, it"))
    }

    fn propose(case: &Case<'_>) -> Option<Vec<Candidate>> {
        if case.pod.spec.scheduling_gates.is_empty() {
            return None;
        }
        let is_in_template =
            case.controller().is_some_and(|controller| !controller.spec.template.spec.scheduling_gates.is_empty());
        if is_in_template && case.workload.kind != WorkloadKind::Job {
            return Some(vec![case.edit(Impact::Disruptive, Edit::Ungate)]);
        }
        // A gate that a webhook adds is not in the template, so it has to come off each pod.
        let ungate = |pod: &Arc<Pod>| -> AnyRemedy { Arc::new(EditTemplate::of_pod(pod, Edit::Ungate)) };
        let remedies = case.waiting.iter().map(ungate).collect();
        Some(vec![Candidate { remedies, impact: Impact::Disruptive, is_tempting: false }])
    }
}
