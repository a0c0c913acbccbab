//! The evictions that restore one workload's spread.

use std::sync::Arc;

use super::page::{Content, Page};
use super::pane::WORKING;
use crate::config::Action;
use crate::model::WorkloadId;
use crate::report::plans::rebalance as report;
use crate::report::{Document, Span, Tone};
use crate::runtime::{Memory, Pace, Query, Question, View};
use crate::simulation::{CancelToken, can_simulate};
use crate::tui::screen::{Reply, Screen};
use crate::tui::state::State;
use crate::views::overview;
use crate::views::rebalance::{self, Rebalance};

#[derive(Clone, PartialEq)]
struct RebalanceQuestion(WorkloadId);

impl Question for RebalanceQuestion {
    type Answer = Rebalance;

    const PACE: Pace = Pace::Slow;

    fn answer(&self, view: &View, token: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let cluster = Some(&view.snapshot.cluster).filter(|cluster| can_simulate(cluster))?;
        let workload = overview::running(cluster, Some(&self.0.key.namespace)).filter(|own| own.id == self.0);
        rebalance::plan(cluster, &view.profiles, workload, true, token).ok()
    }
}

pub fn screen(id: WorkloadId) -> impl Screen {
    Page::new(RebalanceQuestion(id))
}

impl RebalanceQuestion {
    fn plan(&self, state: &State) -> Option<Arc<Rebalance>> {
        state.answers.to(self)
    }
}

impl Content for RebalanceQuestion {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let mut title = vec![Tone::Strong.on("Rebalance"), "simulated, never run".into()];
        let Some(plan) = self.plan(state) else {
            let mut document = Document::default();
            document.paragraph(Tone::Dim.on(WORKING));
            return (title, document);
        };
        title.insert(1, report::headline(&plan).into());
        (title, report::body(&plan, &state.view.snapshot.access))
    }

    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(self.clone())]
    }

    fn act(&self, action: Action, state: &State) -> Reply {
        match (action, self.plan(state).filter(|plan| plan.moves().next().is_some())) {
            (Action::Open, Some(plan)) => Reply::Simulate(plan.moves().flat_map(|own| own.steps.clone()).collect()),
            (Action::Copy, Some(plan)) => {
                Reply::Copy("the commands", report::whole_script(&plan, &state.view.snapshot.access).join("\n"))
            }
            _ => Reply::Unhandled,
        }
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        vec![(Action::Open, "open in what-if"), (Action::Copy, "copy commands")]
    }
}
