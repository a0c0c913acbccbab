//! The Pending pane: what is stuck, folded by workload, and below it the selection's cause.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::layout::{cut_top, table_rows};
use super::nodes::PANE as NODES;
use super::pane::{Pane, WORKING};
use super::pod::PodScreen;
use super::risks::PANE as RISKS;
use super::rows::{SortOrder, fold_mark};
use super::{fixes, resolved};
use crate::config::{Action, PaneSpec, TableSpec};
use crate::diagnosis::{Caveat, Diagnosis};
use crate::model::{Key, OrderBy, Time, WorkloadId};
use crate::report::plans::risks::RiskText;
use crate::report::{self, Document, Tone, cause, nodes, triggers};
use crate::runtime::Query;
use crate::runtime::questions::{CapacityQuestion, Overview, RisksQuestion, TriggersQuestion};
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::capacity::Grouping;
use crate::views::overview::Waiting;
use crate::words::{age, count};

pub const PANE: Pane = Pane {
    title: "Pending",
    spec: PaneSpec {
        name: "pending",
        key: "1",
        help: "Pending pods",
        tables: &[TableSpec { name: "pending", columns: &["pods", "waiting", "cause"] }],
    },
    open: || Box::<PendingPane>::default(),
};

const TOP_RISKS: usize = 5;

#[derive(Clone, Copy)]
enum Sort {
    Urgency,
    Age,
    Count,
    Name,
}

const SORTS: [(Sort, &str); 4] =
    [(Sort::Urgency, "urgency"), (Sort::Age, "waiting time"), (Sort::Count, "pods"), (Sort::Name, "name")];

/// Positions in the overview: of a workload, and of one of its pods if it is unfolded.
#[derive(Clone, Copy)]
struct Row(usize, Option<usize>);

#[derive(Default)]
struct PendingPane {
    overview: Option<Arc<Overview>>,
    /// The order is only provisional until the whole cluster is in.
    settled: bool,
    /// Whether the user has moved the selection, which from then on stays with its row.
    touched: bool,
    list: List<(WorkloadId, Option<Key>), Row>,
    unfolded: BTreeSet<WorkloadId>,
    order: SortOrder,
    preview: Option<PodScreen>,
}

/// A pod that has its node and nothing wrong with it has left the queue, which is all that this pane is about.
fn is_listed(diagnosis: &Diagnosis) -> bool {
    diagnosis.stuck || diagnosis.pod.node.is_none()
}

impl PendingPane {
    fn all(&self) -> &[Waiting] {
        self.overview.as_ref().map_or(&[], |overview| &overview.waiting)
    }

    fn selected(&self) -> Option<(&Waiting, Option<&Diagnosis>)> {
        let Row(workload, pod) = *self.list.selected()?;
        let waiting = self.all().get(workload)?;
        Some((waiting, waiting.pods.get(pod.unwrap_or(0)).filter(|diagnosis| is_listed(diagnosis))))
    }

    fn follow_selection(&mut self, state: &State) {
        let diagnosis = self.selected().and_then(|(_, diagnosis)| diagnosis).cloned();
        let kept = self
            .preview
            .take()
            .filter(|preview| diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.pod.key == *preview.key()));
        self.preview = diagnosis
            .map(|diagnosis| kept.unwrap_or_else(|| PodScreen::new(diagnosis.pod.key.clone())).knowing(diagnosis));
        if let Some(preview) = &mut self.preview {
            preview.refresh(state, &Search::default());
        }
    }

    fn cells(
        all: &[Waiting],
        unfolded: &BTreeSet<WorkloadId>,
        state: &State,
        Row(workload, pod): Row,
    ) -> Vec<Line<'static>> {
        let waiting = &all[workload];
        let now = state.now();
        let tone = |stuck| if stuck { Tone::Plain } else { Tone::Dim };
        let cells = if let Some(diagnosis) = pod.map(|index| &waiting.pods[index]) {
            let cause = diagnosis.words(now).headline;
            [format!("  {}", diagnosis.pod.name()), String::new(), age(diagnosis.pod.created, now), cause]
                .map(|text| tone(diagnosis.stuck).on(text))
        } else {
            let stuck = waiting.stuck_count() > 0;
            let fold = if waiting.pods.iter().filter(|pod| is_listed(pod)).count() > 1 {
                format!(" {}", fold_mark(unfolded.contains(&waiting.id)))
            } else {
                String::new()
            };
            let share = if stuck && waiting.down { Tone::Bad } else { tone(stuck) };
            let caveat = if waiting
                .pods
                .first()
                .is_some_and(|diagnosis| diagnosis.fit_result.is_some() && !diagnosis.caveats.is_empty())
            {
                "? "
            } else {
                ""
            };
            [
                tone(stuck).on(format!("{}{fold}", waiting.id)),
                share.on(cause::share(waiting)),
                tone(stuck).on(age(waiting.since(), now)),
                tone(stuck).on(format!("{caveat}{}", cause::of_workload(waiting, now))),
            ]
        };
        cells.map(|cell| state.line(cell)).into()
    }

    fn is_calm(&self, state: &State, search: &Search) -> bool {
        self.list.is_empty() && search.is_empty() && self.settled && !state.cluster().coverage.is_loading()
    }
}

/// With nothing stuck: what is tightest, and what could be stuck next.
fn calm(state: &State) -> Document {
    let mut page = Document::default();
    let place = state.view.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    page.paragraph(Tone::Good.on(format!("✓ No pod is stuck{place}.")));
    let capacity = state.answers.latest::<CapacityQuestion>();
    if let Some((whole, (resource, gauge))) =
        capacity.as_ref().and_then(|capacity| Some((&capacity.whole, capacity.whole.tightest()?)))
    {
        page.heading(format!("Tightest resource ({} shows all)", state.key(NODES.action())));
        let used = gauge.used_percent().map(|used| format!(", {used}% in use")).unwrap_or_default();
        page.paragraph(format!(
            "{resource}: {}{}% requested{used}.",
            nodes::at_least(state.cluster()),
            gauge.requested_percent()
        ));
        page.paragraph(format!("The largest pod that still fits: {}.", nodes::largest_pod(whole)));
    }
    if let Some(found) = state.answers.to(&RisksQuestion).filter(|found| !found.risks.is_empty()) {
        page.heading(format!("Top risks ({} shows all {})", state.key(RISKS.action()), found.risks.len()));
        let mut table = report::Table::new(["OF", "WHAT HAPPENS"]);
        for risk in found.risks.iter().take(TOP_RISKS).map(|risk| RiskText::new(risk, state.now())) {
            table.row([Tone::Warn.on(risk.subject), risk.summary.into()]);
        }
        page.table(table);
    }
    page
}

impl Screen for PendingPane {
    fn queries(&self, state: &State) -> Vec<Query> {
        match &self.preview {
            Some(preview) => preview.queries(state),
            None if self.is_calm(state, &Search::default()) => {
                vec![Query::new(CapacityQuestion(Grouping::None)), Query::new(RisksQuestion)]
            }
            None => {
                let fixes = self.subject().and_then(|subject| subject.fixes_question()).map(Query::new);
                fixes
                    .into_iter()
                    .chain(self.selected().map(|(own, _)| Query::new(TriggersQuestion(own.id.clone()))))
                    .collect()
            }
        }
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.overview = state.overview();
        let all = self.all();
        let now = state.now();
        let mut shown = (0..all.len())
            .filter(|index| all[*index].pods.iter().any(is_listed) || !all[*index].uncreated.is_empty())
            .collect_vec();
        match self.order.of(&SORTS) {
            Sort::Urgency => {}
            Sort::Age => shown.order_by(|index| all[*index].since().unwrap_or(Time::MAX_UTC)),
            Sort::Count => shown.order_by(|index| Reverse(all[*index].stuck_count())),
            Sort::Name => shown.order_by(|index| &all[*index].id),
        }
        let shown = search.filter(shown, |index| {
            let waiting = &all[*index];
            let first = waiting.pods.first();
            let names = waiting.pods.iter().map(|diagnosis| diagnosis.pod.name().as_str()).collect_vec().join(" ");
            Searchable::new(&waiting.id, first.map(|diagnosis| &diagnosis.pod.labels))
                .and(format!("{} {names}", cause::of_workload(waiting, now)))
        });
        let rows = shown.into_iter().flat_map(|index| {
            let waiting = &all[index];
            let pods = if self.unfolded.contains(&waiting.id) { &waiting.pods[..] } else { &[] };
            let pods = pods.iter().enumerate().filter(|(_, diagnosis)| is_listed(diagnosis));
            let pods = pods.map(move |(pod, diagnosis)| {
                ((waiting.id.clone(), Some(diagnosis.pod.key.clone())), Row(index, Some(pod)))
            });
            [((waiting.id.clone(), None), Row(index, None))].into_iter().chain(pods)
        });
        let rows = rows.collect_vec();
        self.list.set(rows);
        if !self.settled && !self.touched {
            self.list.rewind();
        }
        self.settled = self.overview.as_ref().is_some_and(|overview| !overview.is_partial);
        self.follow_selection(state);
    }

    fn act(&mut self, action: Action, state: &State) -> Reply {
        self.touched = true;
        let selected =
            self.selected().map(|(waiting, diagnosis)| (waiting.id.clone(), waiting.pods.len(), diagnosis.cloned()));
        match (action, selected) {
            (Action::Open, Some((.., diagnosis))) => {
                return Reply::open(
                    diagnosis.map(|diagnosis| PodScreen::new(diagnosis.pod.key.clone()).knowing(diagnosis)),
                );
            }
            (Action::Right, Some((id, pods, _))) => {
                if pods > 1 {
                    self.unfolded.insert(id);
                }
            }
            (Action::Left, Some((id, ..))) => {
                self.unfolded.remove(&id);
                self.list.select(&(id, None));
            }
            (Action::Sort, _) => self.order.next(),
            _ if self.list.act(action) => self.follow_selection(state),
            _ => return Reply::Unhandled,
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.touched = true;
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let area = resolved::draw(frame, area, state);
        if self.is_calm(state, search) {
            let mut inner = panel(state, [Tone::Strong.on("Nothing is stuck")]).focused().draw(frame, area);
            let lines = document(state, &calm(state), inner.width);
            return stack(frame, &mut inner, lines);
        }
        if self.selected().and_then(|(_, diagnosis)| diagnosis).map(|diagnosis| &diagnosis.pod.key)
            != self.preview.as_ref().map(PodScreen::key)
        {
            self.follow_selection(state);
        }
        let [top, bottom] = cut_top(area, self.list.len().max(1) + 1, if area.height < 30 { 40 } else { 45 });
        let all = self.overview.as_ref().map_or(&[][..], |overview| &overview.waiting);
        let are_some_coming = all.iter().any(|waiting| waiting.coming_count() > 0 || waiting.waits_its_turn());
        let title = [Tone::Strong.on(if are_some_coming { "Waiting" } else { "Stuck" }), self.order.title(&SORTS)];
        let inner = panel(state, title).focused().corner(self.list.progress(table_rows(top))).draw(frame, top);
        let waiting_title = if area.width < 100 { "WAIT" } else { "WAITING" };
        let columns = vec![
            Column::name("WORKLOAD").up_to(33),
            Column::right("pods", "PODS"),
            Column::right("waiting", waiting_title),
            Column::rest("cause", "CAUSE"),
        ];
        let table = Table::new(state, search, columns)
            .configured("pending")
            .when_empty(if state.cluster().coverage.is_loading() { "None so far." } else { WORKING });
        table.draw(frame, inner, &mut self.list, |row| Self::cells(all, &self.unfolded, state, *row));

        if let Some(preview) = &mut self.preview {
            return preview.draw_in(frame, bottom, state, None);
        }
        let mut story = Document::default();
        let uncreated = self.selected().map(|(waiting, _)| waiting);
        for entry in uncreated.iter().flat_map(|waiting| &waiting.uncreated) {
            story.paragraph(entry.words().story);
            story.append(cause::doubts(entry.group().into_iter().flat_map(|group| Caveat::of_group(group))));
        }
        let title = uncreated.map(|waiting| {
            [
                Tone::Strong.on(waiting.id.to_string()),
                format!("{} not created", count(waiting.uncreated.iter().map(|own| own.missing).sum(), "pod")).into(),
            ]
        });
        let inner = panel(state, title.into_iter().flatten()).draw(frame, bottom);
        let changed = uncreated.map(|own| triggers::lines(&state.triggers(&own.id), &own.id, state.now(), 2));
        let mut fix = changed.unwrap_or_default();
        if let Some(question) = self.subject().and_then(|subject| subject.fixes_question()) {
            fix.append(fixes::best(state, &question));
        }
        let [story, fix] = [story, fix].map(|part| document(state, &part, inner.width));
        // Where room is short, the end of the story gives way to the fix.
        let room = usize::from(inner.height).saturating_sub(fix.len()).max(usize::from(inner.height / 2));
        let height = story.len().min(room) as u16;
        stack(frame, &mut Rect { height, ..inner }, story);
        stack(frame, &mut Rect { y: inner.y + height, height: inner.height - height, ..inner }, fix);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let Some((waiting, _)) = self.selected() else {
            return vec![(NODES.action(), "nodes"), (RISKS.action(), "risks")];
        };
        let own = [
            (Action::Open, "details"),
            (Action::Fixes, "fixes"),
            (Action::Simulate, "what-if"),
            (Action::Copy, "copy"),
            (Action::Search, "search"),
            (Action::Namespace, "namespace"),
        ];
        own.into_iter()
            .chain((waiting.pods.len() > 1).then_some((Action::Right, "pods")))
            .chain([(Action::Sort, "sort")])
            .collect()
    }

    fn subject(&self) -> Option<Subject> {
        let (waiting, diagnosis) = self.selected()?;
        let pod = diagnosis.map(|diagnosis| diagnosis.pod.key.clone());
        Some(match (self.list.selected()?, pod) {
            (Row(_, Some(_)), Some(pod)) => Subject::Pod(pod),
            (_, pod) => Subject::Workload(waiting.id.clone(), pod),
        })
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}
