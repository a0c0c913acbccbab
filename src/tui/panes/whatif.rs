//! The What-if pane: the scenario's steps, each decision that follows from them, and before and after.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::layout::{cut_bottom, cut_top, table_rows};
use super::listing::{Arrangement, Listing};
use super::page::{Content, Page};
use super::pane::Pane;
use crate::config::{Action, PaneSpec};
use crate::report::plans::{trace, whatif};
use crate::report::{Document, Span, Tone};
use crate::runtime::{Memory, Pace, Query, Question, Shared, View};
use crate::simulation::{CancelToken, Decision, Detail, Scenario};
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::Search;
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, progress, stack};
use crate::words::{age, count};

pub const PANE: Pane = Pane {
    title: "What-if",
    spec: PaneSpec { name: "what-if", key: "5", help: "What-if simulations", tables: &[] },
    open: || Box::<WhatIfPane>::default(),
};

const NAMED_IN_PANE: usize = 3;
const NAMED_ON_PAGE: usize = 200;
/// So many decisions are searched in the time that another pane takes for a row.
const DECISIONS_PER_ROW: usize = 100;

/// A decision by its position, or with `None` the end of the scenario.
type Moment = Option<usize>;

/// The working of the decision at that position.
#[derive(PartialEq)]
struct DecisionQuestion(Shared<Scenario>, usize);

impl Question for DecisionQuestion {
    type Answer = Option<Detail>;

    const PACE: Pace = Pace::Once;

    fn answer(&self, _: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let Self(Shared(scenario), position) = self;
        Some(scenario.detail(*position))
    }
}

#[derive(Clone, PartialEq)]
struct DecisionsOrder(Search);

impl Arrangement for DecisionsOrder {
    type Source = Scenario;
    type Rows = Vec<(Moment, Moment)>;

    fn size(scenario: &Scenario) -> usize {
        scenario.decision_count() / DECISIONS_PER_ROW
    }

    fn arrange(&self, scenario: &Scenario) -> Self::Rows {
        let found = self.0.filter_in_order(scenario.named_decisions().enumerate(), |(_, (decision, names)), word| {
            names.contains(word) || trace::action(decision).0.contains(word)
        });
        found.map(|(position, _)| Some(position)).chain([None]).map(|moment| (moment, moment)).collect()
    }
}

#[derive(Default)]
struct WhatIfPane {
    scenario: Option<Arc<Scenario>>,
    listing: Listing<DecisionsOrder>,
    list: List<Moment, Moment>,
}

fn decision(scenario: &Scenario, moment: Moment) -> Option<&Decision> {
    scenario.decision(moment?).map(|(_, decision)| decision)
}

fn query(scenario: Option<&Arc<Scenario>>, moment: Moment) -> Vec<Query> {
    scenario
        .zip(moment)
        .map(|(scenario, position)| Query::new(DecisionQuestion(Shared(scenario.clone()), position)))
        .into_iter()
        .collect()
}

/// One decision with its working, or before and after.
fn describe(state: &State, scenario: &Arc<Scenario>, moment: Moment, max: usize) -> (Vec<Span>, Document) {
    let (Some(position), Some(decision)) = (moment, decision(scenario, moment)) else {
        return (
            vec![Tone::Strong.on("In the end"), whatif::tally(scenario.summary()).into()],
            whatif::outcome(scenario.summary(), max),
        );
    };
    let mut text = Document::default();
    text.paragraph(trace::action(decision).1.on(trace::line(decision)));
    let answer = state.answers.to(&DecisionQuestion(Shared(scenario.clone()), position));
    if let Some(Some(detail)) = answer.as_deref() {
        text.table(trace::filter_counts(detail));
        text.table(trace::scores(detail, decision.node(), max));
    }
    (vec![Tone::Strong.on(format!("Decision {} of {}", position + 1, scenario.decision_count()))], text)
}

fn introduction(state: &State) -> Document {
    let mut text = Document::default();
    text.paragraph("Try a change on a copy of the cluster, and step through what the controllers and the scheduler would do. The real cluster is never touched.");
    text.heading(format!(
        "Press {} on any pod, workload, node or zone, or {} to type a step",
        state.key(Action::Simulate),
        state.key(Action::Command)
    ));
    let node = state.cluster().nodes().iter().max_by_key(|node| node.pod_infos().len()).map(|info| &info.node);
    let of_node = node
        .into_iter()
        .flat_map(|node| [format!("drain {}", node.name()), format!("add 2 nodes like {}", node.name())]);
    let of_zone = node.and_then(|node| node.zone()).map(|zone| format!("lose zone {zone}"));
    let of_workload = state
        .cluster()
        .objects()
        .deployments
        .iter()
        .next()
        .map(|first| format!("scale {}/deploy/{} 12", first.metadata.namespace, first.metadata.name));
    let examples = of_node
        .chain(of_zone)
        .chain(of_workload)
        .chain(["apply manifest.yaml".to_owned(), "scoring MostAllocated".to_owned()]);
    examples.for_each(|example| text.paragraph(Tone::Accent.on(example)));
    text
}

fn running(state: &State) -> Option<Line<'static>> {
    let (done, total) = state.what_if.running.as_ref()?.0.token.progress();
    let text =
        state.paint(Tone::Warn.on(format!(" simulating: {done} of {total}; {} cancels", state.key(Action::Back))));
    Some(progress(state, done, Some(total), 20).into_iter().chain([text]).collect())
}

impl WhatIfPane {
    fn moment(&self) -> Moment {
        self.list.selected().copied().flatten()
    }

    fn draw_steps(frame: &mut Frame<'_>, area: Rect, state: &State, scenario: &Scenario) -> Rect {
        let steps = (1..).zip(scenario.decisions()).map(|(number, (step, decisions))| {
            let parts = [
                Tone::Dim.on(format!("{number}. ")),
                Tone::Accent.on(step.to_string()),
                Tone::Dim.on(format!("  {}", count(decisions.len(), "decision"))),
            ];
            parts.map(|part| state.paint(part)).into_iter().collect::<Line<'_>>()
        });
        let mut lines = steps.chain(running(state)).collect_vec();
        let [top, rest] = cut_top(area, lines.len(), 25);
        let moved_on = state
            .what_if
            .base
            .as_ref()
            .filter(|(base, _)| !state.what_if.mirrored && !Arc::ptr_eq(base, state.cluster()));
        let moved_on = moved_on.map(|(_, at)| {
            Tone::Dim.on(format!(
                "data from {} ago; {} replays",
                age(Some(*at), state.now()),
                state.key(Action::Replay)
            ))
        });
        let mut inner =
            panel(state, [Tone::Strong.on("What if"), Tone::Warn.on("simulated")].into_iter().chain(moved_on))
                .draw(frame, top);
        let latest = lines.split_off(lines.len().saturating_sub(inner.height.into()));
        stack(frame, &mut inner, latest);
        rest
    }
}

impl Screen for WhatIfPane {
    fn queries(&self, _: &State) -> Vec<Query> {
        query(self.scenario.as_ref(), self.moment()).into_iter().chain(self.listing.query()).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let order = DecisionsOrder(search.clone());
        let (scenario, rows) = self.listing.update(state, state.what_if.active().cloned(), order).unzip();
        let is_new = self.scenario.clone().map(Shared) != scenario.clone().map(Shared);
        self.scenario = scenario;
        self.list.share(rows.unwrap_or_default());
        if is_new {
            self.list.select(&None);
        }
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        match action {
            Action::Left => self.list.move_by(-1),
            Action::Right => self.list.move_by(1),
            Action::Open => {
                return Reply::open(self.scenario.clone().map(|scenario| Page::new(InFull(scenario, self.moment()))));
            }
            _ => return Reply::done_if(self.list.act(action)),
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let Some(scenario) = &self.scenario else {
            let mut inner = panel(state, [Tone::Strong.on("What if")]).focused().draw(frame, area);
            let lines =
                running(state).map_or_else(|| document(state, &introduction(state), inner.width), |line| vec![line]);
            return stack(frame, &mut inner, lines);
        };
        let rest = Self::draw_steps(frame, area, state, scenario);
        let spare = usize::from(rest.height).saturating_sub(self.list.len() + 5);
        let [middle, bottom] = cut_bottom(rest, spare.max(usize::from(rest.height) / 2), 100);

        let inner = panel(state, [Tone::Strong.on("Decisions")])
            .focused()
            .corner(self.list.progress(table_rows(middle)))
            .draw(frame, middle);
        let columns = vec![
            Column::right("", "#"),
            Column::left("", "ACTION   "),
            Column::any_namespace(),
            Column::name("POD").up_to(32),
            Column::rest("", ""),
        ];
        Table::new(state, search, columns).tight(area.width < 100).draw(frame, inner, &mut self.list, |moment| {
            let cells = match moment.zip(decision(scenario, *moment)) {
                Some((position, decision)) => {
                    let (action, tone) = trace::action(decision);
                    [
                        Tone::Dim.on((position + 1).to_string()),
                        tone.on(action),
                        Tone::Dim.on(decision.pod.namespace().as_str()),
                        decision.pod.name().as_str().into(),
                        trace::circumstance(decision).into(),
                    ]
                }
                None => [
                    Span::default(),
                    Tone::Strong.on("end"),
                    Span::default(),
                    Tone::Strong.on("before and after"),
                    whatif::tally(scenario.summary()).into(),
                ],
            };
            cells.map(|cell| state.line(cell)).into()
        });

        let max = NAMED_IN_PANE.max(usize::from(bottom.height) / 4);
        let (title, text) = describe(state, scenario, self.list.selected().copied().flatten(), max);
        let mut lines = document(state, &text, bottom.width.saturating_sub(4));
        if lines.len() + 2 > bottom.height.into() {
            lines.retain(|line| !line.to_string().trim().is_empty());
        }
        let cut = (lines.len() + 2 > bottom.height.into()).then(|| format!("{} for all", state.key(Action::Open)));
        let mut inner = panel(state, title).corner(cut).draw(frame, bottom);
        stack(frame, &mut inner, lines);
    }

    fn hints(&self, state: &State) -> Vec<(Action, &'static str)> {
        if self.scenario.is_none() {
            return [(Action::Command, "type a step")]
                .into_iter()
                .chain(state.what_if.scenario.is_some().then_some((Action::Redo, "redo")))
                .collect();
        }
        let mirror = if state.what_if.mirrored { "real in panes" } else { "show in panes" };
        vec![
            (Action::Left, "back"),
            (Action::Right, "on"),
            (Action::Command, "add"),
            (Action::Undo, "undo"),
            (Action::Mirror, mirror),
            (Action::Reset, "clear"),
            (Action::Top, "start"),
            (Action::Bottom, "end"),
            (Action::Redo, "redo"),
            (Action::Replay, "replay"),
            (Action::Open, "in full"),
        ]
    }

    /// Its pods may exist only in the simulation, so the workload stands for them.
    fn subject(&self) -> Option<Subject> {
        let scenario = self.scenario.as_ref()?;
        decision(scenario, self.moment())
            .map(|decision| Subject::Workload(scenario.cluster().workload_of(&decision.pod), None))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}

struct InFull(Arc<Scenario>, Moment);

impl Content for InFull {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let (mut title, text) = describe(state, &self.0, self.1, NAMED_ON_PAGE);
        title.insert(1, Tone::Warn.on("simulated"));
        (title, text)
    }

    fn queries(&self, _: &State) -> Vec<Query> {
        query(Some(&self.0), self.1)
    }
}
