//! What every rule that names a cause has, whichever table it is in.

use std::sync::Arc;

use itertools::Itertools;

use super::agenda::{Agenda, ToSimulate};
use super::entry::Entry;
use super::lead::Lead;
use super::trail::Link;
use crate::cluster::Cluster;
use crate::fixes::remedies::{EditTemplate, Retry};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Pod, Reference, Time, WorkloadId};
use crate::simulation::Edit;

pub trait Rule {
    fn entry(&self) -> &'static Entry;

    /// What to do beside the simulated fixes, or in their place. Never empty for the rule that gives the code.
    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        vec![self.entry().step(inquiry.describe(), &[])]
    }

    /// Who should have acted, and hasn't.
    fn lead(&self) -> Option<Lead> {
        None
    }

    /// Whether the pod can do without its lead, so that fixes are worth simulating though that is at fault.
    fn has_way_round_lead(&self) -> bool {
        matches!(self.lead(), Some(Lead::Pod(..)))
    }

    /// Whether it is worth saying that no pod of the lead is in sight. It isn't where the lead has plainly acted.
    fn misses_absent_lead(&self) -> bool {
        true
    }

    /// A sentence on what is left to suspect, should the lead be running and ready.
    fn despite_sound_lead(&self) -> Option<&'static str> {
        None
    }

    /// A clause for a cause that other workloads may share, in the same words for all.
    fn shared_cause(&self) -> Option<String> {
        None
    }

    /// How to do without the lead, should that be waiting for this in turn.
    fn way_out_of_circle(&self, _inquiry: &Inquiry<'_>) -> Option<NextStep> {
        None
    }
}

/// One wait, for which next steps are wanted.
pub struct Inquiry<'a> {
    pub cluster: &'a Cluster,
    pub workload: WorkloadId,
    /// The pod, or the controller that can't create it.
    pub object: Reference,
    pub pod: Option<&'a Arc<Pod>>,
    /// What was found at the lead.
    pub found: Option<&'a Link>,
    pub now: Time,
}

impl Inquiry<'_> {
    pub fn describe(&self) -> Check {
        Check::Describe(self.object.clone())
    }

    /// The logs of the program at the lead, if that runs.
    pub fn lead_logs(&self) -> Option<Check> {
        self.found?.pod.as_deref().map(Check::logs)
    }

    /// The step, with the commands for this edit of the workload's template.
    pub fn by_edit(&self, step: NextStep, edit: Edit) -> NextStep {
        match self.pod {
            Some(pod) => step.done_by(&EditTemplate::new(self.cluster, pod, vec![edit]), self.cluster),
            None => step,
        }
    }

    /// The step, with the commands that have the pods without a node made anew, if a controller would do that.
    pub fn by_retry(&self, step: NextStep) -> NextStep {
        let waiting = self.cluster.pods_of(&self.workload).filter(|pod| pod.node.is_none() && pod.is_waiting());
        if !self.workload.kind.rolls() {
            return step;
        }
        step.done_by(&Retry::new(&self.workload, &waiting.cloned().collect_vec()), self.cluster)
    }

    /// The first rule is the one that gives the code.
    pub fn agenda(&self, rules: &[&dyn Rule]) -> Agenda {
        let mut steps = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            steps.extend(
                rule.next_steps(self).into_iter().filter(|step| index == 0 || step.standing != Standing::Fallback),
            );
        }
        let is_settled = steps.iter().any(|step| step.standing == Standing::Alone);
        let to_simulate = self.pod.filter(|pod| pod.node.is_none() && !is_settled).cloned().map(ToSimulate::Pod);
        Agenda { to_simulate, ..Agenda::of_steps(self.workload.clone(), steps) }
    }
}
