//! What there is to do about one wait, before anything is simulated.

use std::sync::Arc;

use foldhash::HashMap;

use crate::addons::queueing::Group;
use crate::cluster::Cluster;
use crate::fixes::{Advice, Fix, NextStep, Standing};
use crate::model::{Pod, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Agenda {
    pub workload: WorkloadId,
    pub steps: Vec<NextStep>,
    pub to_simulate: Option<ToSimulate>,
    /// For what it waits for. That comes first.
    pub upstream: Option<Arc<Agenda>>,
    /// Whether its steps help all who wait in a circle, and no one of them first.
    pub breaks_circle: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToSimulate {
    /// Any change to scheduling that might help it.
    Pod(Arc<Pod>),
    /// Any change to the group, to its queue or to those in its way.
    Group(Arc<Group>),
    /// Without a pod to go by, there is only the way back.
    Rollback,
}

impl Agenda {
    pub fn of_steps(workload: WorkloadId, steps: Vec<NextStep>) -> Self {
        Self { workload, steps, to_simulate: None, upstream: None, breaks_circle: false }
    }

    pub fn searches(&self) -> impl Iterator<Item = (&WorkloadId, &ToSimulate)> {
        let all = self.upstream.as_deref().into_iter().chain([self]);
        all.filter_map(|agenda| Some((&agenda.workload, agenda.to_simulate.as_ref()?)))
    }

    /// `found` has the result of each of [`Self::searches`].
    pub fn advice(&self, cluster: &Cluster, found: &HashMap<WorkloadId, Advice>) -> Advice {
        let simulated = found.get(&self.workload).filter(|_| self.to_simulate.is_some()).cloned().unwrap_or_default();
        let mut advice = simulated.with_steps(cluster, &self.workload, &self.steps);
        if let Some(upstream) = &self.upstream {
            let names_it =
                |fix: &Fix| fix.next_step().is_some_and(|step| step.summary.contains(&fix.workload.to_string()));
            let marked = |fix: Fix| Fix {
                is_upstream: fix.workload != self.workload && !upstream.breaks_circle && !names_it(&fix),
                ..fix
            };
            let ahead = upstream.advice(cluster, found);
            advice.fixes.splice(0..0, ahead.fixes.into_iter().map(marked));
            advice.is_cut_short |= ahead.is_cut_short;
        }
        advice
    }

    /// Puts `step` in the place, and at the rank, of advice that would end in adding a node by hand.
    pub fn replace_node_steps(&mut self, step: NextStep) {
        let replaced = self.steps.extract_if(.., |own| own.adds_node || own.standing == Standing::Fallback);
        let standing = replaced.map(|own| own.standing).fold(step.standing, Standing::min);
        self.steps.insert(0, step.standing(standing));
    }

    /// With the root cause ahead of it. If `is_sole`, nothing helps until that is mended, save a way round it.
    pub fn behind(mut self, upstream: Arc<Self>, is_sole: bool) -> Self {
        self.steps.retain(|step| is_sole && matches!(step.standing, Standing::Among(_)));
        self.steps.retain(|step| upstream.steps.iter().all(|other| other.checks != step.checks));
        self.to_simulate.take_if(|_| is_sole);
        Self { upstream: Some(upstream), ..self }
    }
}
