//! The Spread pane: the domains' own capacity, and each workload's pods across them.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::layout::{cut_bottom, cut_top, table_rows};
use super::listing::{Arrangement, Listing};
use super::nodes::{bar_cell, bar_column};
use super::pane::{Pane, WORKING};
use super::pod::PodScreen;
use super::rebalance;
use super::rows::{SortOrder, groupings};
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec, TableSpec};
use crate::model::{OrderBy, Resource, Text, WorkloadId};
use crate::report::matrix::Zones;
use crate::report::{Tone, nodes, spread};
use crate::runtime::{Memory, Query, Question, View};
use crate::simulation::CancelToken;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, count_bar, document, level, panel, stack};
use crate::views::capacity::{Grouping, MEASURED};
use crate::views::spread::{Spread, WorkloadSpread};
use crate::words::{self, count};

pub const PANE: Pane = Pane {
    title: "Spread",
    spec: PaneSpec {
        name: "spread",
        key: "4",
        help: "Spread over zones",
        tables: &[TableSpec { name: "spread", columns: &["pods", "domains", "skew", "notes"] }],
    },
    open: || Box::<SpreadPane>::default(),
};

/// How many of a workload's fullest domains are drawn where there are too many for columns.
const PROFILE_WIDTH: usize = 16;

#[derive(PartialEq)]
struct SpreadQuestion(Grouping);

impl Question for SpreadQuestion {
    type Answer = Spread;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        Some(Spread::of(&view.snapshot.cluster, &view.profiles, view.namespace.as_ref(), &self.0))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Concern,
    Skew,
    Pods,
    Name,
}

const SORTS: [(Sort, &str); 4] =
    [(Sort::Concern, "concern"), (Sort::Skew, "skew"), (Sort::Pods, "pods"), (Sort::Name, "name")];

#[derive(Clone, PartialEq)]
struct SpreadOrder {
    sort: Sort,
    search: Search,
}

impl Arrangement for SpreadOrder {
    type Source = Spread;
    type Rows = Vec<(WorkloadId, usize)>;

    fn size(all: &Spread) -> usize {
        all.workloads.len()
    }

    fn arrange(&self, all: &Spread) -> Self::Rows {
        let mut workloads = all.workloads.iter().enumerate().collect_vec();
        match self.sort {
            Sort::Concern => {}
            Sort::Skew => workloads.order_by(|(_, workload)| Reverse(spread::plain_skew(all, workload))),
            Sort::Pods => workloads.order_by(|(_, workload)| Reverse(workload.placed)),
            Sort::Name => workloads.order_by(|(_, workload)| &workload.id),
        }
        let found = self.search.filter(workloads, |(_, workload)| {
            Searchable::new(&workload.id, Some(&workload.example.labels)).and(spread::flags(workload).text)
        });
        found.into_iter().map(|(index, workload)| (workload.id.clone(), index)).collect()
    }
}

struct SpreadPane {
    listing: Listing<SpreadOrder>,
    by: Grouping,
    spread: Option<Arc<Spread>>,
    domains: List<Option<Text>, usize>,
    workloads: List<WorkloadId, usize>,
    on_domains: bool,
    order: SortOrder,
}

impl Default for SpreadPane {
    fn default() -> Self {
        Self {
            listing: Listing::default(),
            by: Grouping::Zone,
            spread: None,
            domains: List::default(),
            workloads: List::default(),
            on_domains: false,
            order: SortOrder::default(),
        }
    }
}

impl SpreadPane {
    fn selected(&self) -> Option<&WorkloadSpread> {
        self.spread.as_ref()?.workloads.get(*self.workloads.selected()?)
    }

    fn draw_domains(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, all: &Spread) {
        let groups = &all.capacity.groups;
        let unit = words::domain(self.by.name());
        let mut frame_box = panel(state, [Tone::Strong.on(format!("Capacity by {unit}"))])
            .corner(self.domains.progress(table_rows(area)));
        if self.on_domains {
            frame_box = frame_box.focused();
        }
        let inner = frame_box.draw(frame, area);
        let width = (usize::from(inner.width).saturating_sub(46) / 5).clamp(6, 30);
        let columns = vec![
            Column::name("").up_to(24),
            Column::right("", "NODES"),
            bar_column("", &Resource::Cpu, width),
            bar_column("", &Resource::Memory, width),
            Column::left("", "FREE").if_spare(18),
            Column::rest("", "LARGEST POD"),
        ];
        Table::new(state, &Search::default(), columns).with_cursor(self.on_domains).draw(
            frame,
            inner,
            &mut self.domains,
            |index| {
                let group = &groups[*index];
                let bars = MEASURED.iter().map(|resource| bar_cell(state, group.gauge(resource), width));
                let [name, size, free, largest] = [
                    nodes::group_name(group),
                    group.nodes.len().to_string(),
                    nodes::free(group),
                    nodes::largest_pod(group),
                ]
                .map(|text| state.line(text));
                [name, size].into_iter().chain(bars).chain([free, largest]).collect()
            },
        );
    }

    fn draw_workloads(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search, all: &Spread) {
        let mut frame_box = panel(state, [Tone::Strong.on("Workloads"), self.order.title(&SORTS)])
            .corner(self.workloads.progress(table_rows(area)));
        if !self.on_domains {
            frame_box = frame_box.focused();
        }
        let inner = frame_box.footnote(Tone::Dim.on("pods: placed+waiting  skew: actual/maxSkew")).draw(frame, area);
        let groups = &all.capacity.groups;
        let in_columns = groups.len() <= spread::MAX_COLUMNS;
        let width = (usize::from(inner.width) * 28 / 100 / groups.len().max(1)).saturating_sub(5).clamp(1, 16);
        let names = Zones::of(groups.iter().filter_map(|group| group.name.as_ref()));
        let title = |name: Option<&Text>| match name {
            Some(name) if name.len() <= width + 3 => name.to_string(),
            _ => names.short(name).chars().take(width + 3).collect(),
        };
        let domains = if in_columns {
            groups.iter().map(|group| Column::left("domains", title(group.name.as_ref()))).collect()
        } else {
            vec![Column::left("domains", "DOMAINS, FULLEST FIRST")]
        };
        let columns = [Column::namespace(), Column::name("WORKLOAD").up_to(26), Column::right("pods", "PODS")]
            .into_iter()
            .chain(domains)
            .chain([Column::right("skew", "SKEW"), Column::rest("notes", "NOTES")]);
        let cells = |index: &usize| {
            let workload = &all.workloads[*index];
            let fullest = workload.counts.values().copied().max().unwrap_or(0);
            let bar = |name: &Option<Text>| {
                let pods = workload.counts.get(name).copied().unwrap_or(0);
                let number = (if pods == 0 { Tone::Dim } else { Tone::Plain }).on(format!("{pods:>2} "));
                [state.paint(number)]
                    .into_iter()
                    .chain(count_bar(state, pods, fullest.max(width.min(4)), width))
                    .collect::<Line<'_>>()
            };
            let profile = || {
                let fullest = workload
                    .counts
                    .values()
                    .k_largest(PROFILE_WIDTH)
                    .map(|pods| level((pods * 100 / fullest.max(1)).try_into().unwrap_or(0)))
                    .join("");
                Line::from(vec![
                    state.paint(Tone::Accent.on(format!("{fullest:PROFILE_WIDTH$} "))),
                    state.paint(spread::summary(workload)),
                ])
            };
            let domains =
                if in_columns { groups.iter().map(|group| bar(&group.name)).collect() } else { vec![profile()] };
            let [name, pods] = [workload.id.local_name(), spread::pods(workload)].map(|text| state.line(text));
            [state.line(Tone::Dim.on(workload.id.key.namespace.as_str())), name, pods]
                .into_iter()
                .chain(domains)
                .chain([spread::skew(all, workload), spread::flags(workload)].map(|cell| state.line(cell)))
                .collect()
        };
        let table = Table::new(state, search, columns.collect())
            .configured("spread")
            .tight(area.width < 100)
            .with_cursor(!self.on_domains);
        table.when_empty("There are no workloads.").draw(frame, inner, &mut self.workloads, cells);
    }
}

impl Screen for SpreadPane {
    fn queries(&self, _: &State) -> Vec<Query> {
        [Query::new(SpreadQuestion(self.by.clone()))].into_iter().chain(self.listing.query()).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let order = SpreadOrder { sort: self.order.of(&SORTS), search: search.clone() };
        let (spread, rows) =
            self.listing.update(state, state.answers.to(&SpreadQuestion(self.by.clone())), order).unzip();
        self.spread = spread;
        let Some((all, rows)) = self.spread.as_ref().zip(rows) else { return };
        self.domains.set(all.capacity.groups.iter().enumerate().map(|(index, group)| (group.name.clone(), index)));
        self.workloads.share(rows);
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        match action {
            Action::View => self.on_domains = !self.on_domains,
            Action::Sort => {
                self.order.next();
                self.workloads.forget();
            }
            Action::GroupBy => {
                let keys = self.spread.as_ref().map_or(&[][..], |all| &all.capacity.label_keys);
                return Reply::PickGrouping(groupings(&["zone", "hostname", "pool", "instance-type"], keys));
            }
            _ if self.on_domains => return Reply::done_if(self.domains.act(action)),
            Action::Open => {
                return Reply::open(self.selected().map(|workload| PodScreen::new(workload.example.key.clone())));
            }
            Action::Fixes if let Some(workload) = self.selected().filter(|own| own.is_lopsided()) => {
                return Reply::open(Some(rebalance::screen(workload.id.clone())));
            }
            _ => return Reply::done_if(self.workloads.act(action)),
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.on_domains = self.domains.contains(position) || (self.on_domains && !self.workloads.contains(position));
        self.domains.click(position);
        self.workloads.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let Some(all) = self.spread.clone() else {
            let inner = panel(state, [Tone::Strong.on("Spread")]).draw(frame, area);
            return frame.render_widget(state.line(Tone::Dim.on(WORKING)), inner);
        };
        let [top, rest] = cut_top(area, all.capacity.groups.len() + 1, 30);
        self.draw_domains(frame, top, state, &all);
        let [middle, bottom] = cut_bottom(rest, if area.height < 30 { 3 } else { 4 }, 40);
        self.draw_workloads(frame, middle, state, search, &all);
        let title = self.selected().map(|workload| {
            [Tone::Strong.on(workload.id.to_string()), count(workload.constraints.len(), "constraint").into()]
        });
        let mut inner = panel(state, title.into_iter().flatten()).draw(frame, bottom);
        if let Some(workload) = self.selected() {
            let mut text = spread::constraints(workload);
            if !workload.flags.is_empty() {
                text.paragraph(spread::flags(workload));
            }
            if workload.constraints.is_empty() {
                text.paragraph(
                    Tone::Dim.on("No spread constraint: only the scheduler's soft defaults keep its pods apart."),
                );
            }
            let lines = document(state, &text, inner.width);
            stack(frame, &mut inner, lines);
        }
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let view = if self.on_domains { "workloads" } else { "domains" };
        let is_lopsided = !self.on_domains && self.selected().is_some_and(WorkloadSpread::is_lopsided);
        let others = [
            (Action::Open, "details"),
            (Action::GroupBy, "key"),
            (Action::View, view),
            (Action::Sort, "sort"),
            (Action::Simulate, "what-if"),
        ];
        is_lopsided.then_some((Action::Fixes, "rebalance")).into_iter().chain(others).collect()
    }

    fn subject(&self) -> Option<Subject> {
        if !self.on_domains {
            return self
                .selected()
                .map(|workload| Subject::Workload(workload.id.clone(), Some(workload.example.key.clone())));
        }
        Subject::of_group(self.spread.as_ref()?.capacity.groups.get(*self.domains.selected()?)?, &self.by)
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        subject.workload(cluster).and(subject.search(cluster))
    }

    fn rewind(&mut self) {
        self.workloads.rewind();
    }

    fn group_by(&mut self, grouping: Grouping) {
        self.by = grouping;
        self.spread = None;
        self.domains = List::default();
    }
}
