//! What to do about a cause that no simulation can prove a fix for.

use super::check::Check;
use super::impact::Impact;
use super::operations::Operations;
use super::remedy::{Remedy, Setting};
use crate::cluster::Cluster;
use crate::simulation::Step;

#[derive(Clone, Debug, PartialEq)]
pub struct NextStep {
    /// In the imperative, without the last full stop.
    pub summary: String,
    pub checks: Vec<Check>,
    /// Only where kubectl can do all of it.
    pub operations: Operations,
    pub costs: Vec<String>,
    pub standing: Standing,
    /// Whether it asks for a node by hand, which an autoscaler's user has no way to add.
    pub adds_node: bool,
}

/// Where a step stands among the simulated fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// They would only hide the fault, so none is looked for.
    Alone,
    First,
    Among(Impact),
    /// It is shown if there is nothing else.
    Fallback,
}

impl NextStep {
    pub fn new(summary: &str, check: Check) -> Self {
        Self {
            summary: summary.trim_end_matches('.').to_owned(),
            checks: vec![check],
            operations: Ok(Vec::new()),
            costs: Vec::new(),
            standing: Standing::Fallback,
            adds_node: false,
        }
    }

    pub fn checking(self, checks: impl IntoIterator<Item = Check>) -> Self {
        Self { checks: checks.into_iter().collect(), ..self }
    }

    pub fn standing(self, standing: Standing) -> Self {
        Self { standing, ..self }
    }

    /// With a remedy's operations and costs.
    pub fn done_by(self, remedy: &impl Remedy, cluster: &Cluster) -> Self {
        Self { operations: remedy.operations(cluster), costs: remedy.costs(cluster, Impact::Routine), ..self }
    }
}

impl Remedy for NextStep {
    fn steps(&self) -> Vec<Step> {
        Vec::new()
    }

    fn operations(&self, _: &Cluster) -> Operations {
        self.operations.clone()
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        self.summary.clone()
    }

    fn costs(&self, _: &Cluster, _: Impact) -> Vec<String> {
        self.costs.clone()
    }
}
