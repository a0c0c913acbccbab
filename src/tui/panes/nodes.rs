//! The Nodes pane: requested against used, as bars or as a heat map.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::heat_map::HeatMap;
use super::layout::{cut_bottom, cut_top, table_rows};
use super::listing::Listing;
use super::node::{NodeScreen, gauge_lines};
use super::nodes_order::{Measure, NodeRows, NodesOrder, Row, RowId, groups};
use super::pane::{Pane, WORKING};
use super::rows::{SortOrder, fold_mark, groupings, unfolds};
use super::waste::WasteScreen;
use crate::cluster::Cluster;
use crate::config::{Action, PaneSpec, TableSpec};
use crate::model::{Resource, Text};
use crate::report::matrix::resource_title;
use crate::report::{Document, Span, Tone, nodes, pools};
use crate::runtime::Query;
use crate::runtime::questions::CapacityQuestion;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::Search;
use crate::tui::state::State;
use crate::tui::widgets::{BAR_LEGEND, Column, List, Table, document, gauge, panel, stack};
use crate::views::capacity::{Capacity, Gauge, Grouping, LoadGroup, MEASURED, NodeLoad};
use crate::words::{compact, count};

pub const PANE: Pane = Pane {
    title: "Nodes",
    spec: PaneSpec {
        name: "nodes",
        key: "2",
        help: "Nodes and their usage",
        tables: &[
            TableSpec { name: "nodes", columns: &["cpu", "memory", "pods", "extended", "pool", "zone", "notes"] },
            TableSpec { name: "node-pods", columns: &["cpu", "memory", "qos", "priority", "eviction"] },
        ],
    },
    open: || Box::<NodesPane>::default(),
};

/// With less, the list needs all the room.
const MIN_HEIGHT_FOR_SUMMARY: u16 = 17;

const SORTS: [(Measure, &str); 7] = [
    (Measure::Fullness, "fullest"),
    (Measure::Requested(0), "cpu requested"),
    (Measure::Requested(1), "memory requested"),
    (Measure::Used(0), "cpu used"),
    (Measure::Used(1), "memory used"),
    (Measure::Idle, "requested but idle"),
    (Measure::Name, "name"),
];

#[derive(Default)]
struct NodesPane {
    grouping: Grouping,
    capacity: Option<Arc<Capacity>>,
    listing: Listing<NodesOrder>,
    arranged: Arc<NodeRows>,
    list: List<RowId, Row>,
    unfolded: BTreeSet<Option<Text>>,
    order: SortOrder,
    heat_map: Option<HeatMap>,
}

/// A bar with the shares requested and used.
pub(super) fn bar_cell(state: &State, amounts: Gauge, width: usize) -> Line<'static> {
    let requested = amounts.requested_percent();
    let bounded = format!("{}{requested}%", nodes::at_least(state.cluster()));
    let numbers = [
        nodes::with_warning(&format!("{bounded:>4}"), Some(requested), Tone::Warn),
        nodes::with_warning(&format!("{:>4}", nodes::used_percent(amounts)), amounts.used_percent(), Tone::Bad),
    ];
    gauge(state, amounts, width).into_iter().chain(numbers.map(|number| state.paint(number))).collect()
}

pub(super) fn bar_column(id: &'static str, resource: &Resource, width: usize) -> Column {
    Column::left(id, format!("{:<width$}  REQ USED", resource_title(resource)))
}

impl NodesPane {
    fn selected(&self) -> Option<(&LoadGroup, Option<&NodeLoad>)> {
        let Row(group, node) = *self.list.selected()?;
        let group = groups(self.capacity.as_ref()?).get(group)?;
        Some((group, node.and_then(|index| group.nodes.get(index))))
    }

    fn draw_table(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let Some(capacity) = &self.capacity else {
            return frame.render_widget(state.line(Tone::Dim.on(WORKING)), area);
        };
        // What the names, the figures and a short note leave goes to the bars, and on a wide screen to further columns
        // too.
        let name = capacity
            .whole
            .nodes
            .first()
            .map_or(0, |load| state.node_names.shorten(load.info.name()).len() + 4)
            .max(if capacity.groups.is_empty() { 0 } else { 16 });
        let leftover = usize::from(area.width).saturating_sub(name.min(usize::from(area.width) / 4) + 48);
        let width = (leftover / 2).min(10 + leftover.saturating_sub(60) / 5).clamp(6, 32);
        let others = capacity
            .whole
            .resources()
            .into_iter()
            .filter(|resource| !MEASURED.contains(resource) && *resource != Resource::Pods)
            .collect_vec();
        let mut columns = vec![
            Column::name("NODE").up_to(24),
            bar_column("cpu", &Resource::Cpu, width),
            bar_column("memory", &Resource::Memory, width),
        ];
        columns.push(Column::right("pods", "PODS").if_spare(20));
        columns.extend(others.iter().map(|resource| {
            Column::right("extended", resource_title(resource)).if_spare(if resource.is_extended() { 22 } else { 44 })
        }));
        columns.extend([
            Column::left("pool", "POOL").if_spare(32),
            Column::left("zone", "ZONE").if_spare(36),
            Column::rest("notes", "NOTES"),
        ]);

        let cells = |&Row(group, node): &Row| {
            let group = &groups(capacity)[group];
            let load = node.map(|index| &group.nodes[index]);
            let amounts = |resource: &Resource| load.map_or_else(|| group.gauge(resource), |load| load.gauge(resource));
            let share = |resource: &Resource| match amounts(resource) {
                Gauge { allocatable: 0, requested: 0, .. } => Tone::Dim.on("-"),
                Gauge { allocatable, requested, .. } => {
                    (if requested >= allocatable { Tone::Warn } else { Tone::Plain }).on(format!(
                        "{}/{}",
                        compact(resource, requested),
                        compact(resource, allocatable)
                    ))
                }
            };
            let dim = |text: Option<&Text>| Tone::Dim.on(text.map_or("", Text::as_str));
            let (name, rest): (Span, _) = if let Some(load) = load {
                let indent = if capacity.grouping == Grouping::None { "" } else { "  " };
                (
                    format!("{indent}{}", load.info.name()).into(),
                    [
                        dim(load.pool.as_ref()),
                        dim(load.info.node.zone()),
                        nodes::flags_but(load, &self.arranged.common_flags),
                    ],
                )
            } else {
                let name = format!(
                    "{} {} ({})",
                    fold_mark(self.unfolded.contains(&group.name)),
                    nodes::group_name(group),
                    group.nodes.len()
                );
                (
                    Tone::Strong.on(name),
                    [
                        dim(None),
                        dim(None),
                        format!("largest pod {}; free {}", nodes::largest_pod(group), nodes::free(group)).into(),
                    ],
                )
            };
            let numbers =
                [&Resource::Pods].into_iter().chain(&others).map(share).chain(rest).map(|cell| state.line(cell));
            [state.line(name)]
                .into_iter()
                .chain(MEASURED.iter().map(|resource| bar_cell(state, amounts(resource), width)))
                .chain(numbers)
                .collect()
        };
        let empty = if state.cluster().coverage.is_loading() { "Loading…" } else { "No nodes can be seen." };
        Table::new(state, search, columns).configured("nodes").when_empty(empty).draw(
            frame,
            area,
            &mut self.list,
            cells,
        );
    }

    /// An autoscaler's pools, if there are any. Returns the room that is left.
    fn draw_pools(&self, frame: &mut Frame<'_>, area: Rect, state: &State) -> Rect {
        let Some(loads) = self.capacity.as_ref().map(|own| &own.pools).filter(|all| !all.is_empty()) else {
            return area;
        };
        let title = Tone::Strong.on(count(loads.len(), "autoscaled pool"));
        let mut table = Document::default();
        if let Some(text) = pools::all_full(loads) {
            table.paragraph(text);
            let lines = document(state, &table, area.width.saturating_sub(4));
            let [top, rest] = cut_top(area, lines.len(), 34);
            let mut inner = panel(state, [title, Tone::Warn.on("! each is at its limit")]).draw(frame, top);
            stack(frame, &mut inner, lines);
            return rest;
        }
        table.table(pools::loads(loads, state.now()));
        let lines = table.lines(None).into_iter().map(|line| line.into_iter().map(|span| state.paint(span)).collect());
        let [top, rest] = cut_top(area, loads.len() + 1, 34);
        let hidden = loads.len().saturating_sub(table_rows(top).into());
        let mut inner = panel(state, [title])
            .corner((hidden > 0).then(|| format!("{hidden} more in unpend nodes")))
            .draw(frame, top);
        stack(frame, &mut inner, lines.collect());
        rest
    }

    /// Every resource of the selection, and what to make of them.
    fn summary(&self, state: &State, width: u16) -> Option<(Vec<Span>, Vec<Line<'static>>)> {
        let (group, load) = self.selected()?;
        let mut words = Document::default();
        let (title, shown) = if let Some(load) = load {
            if let Some(verdict) = nodes::verdict(load) {
                words.paragraph(verdict);
            }
            (super::node::title(load), &LoadGroup::new(None, vec![load.clone()]))
        } else {
            words.paragraph(format!(
                "Free: {}. Largest pod that still fits: {}.",
                nodes::free(group),
                nodes::largest_pod(group)
            ));
            (vec![Tone::Strong.on(nodes::group_name(group)), count(group.nodes.len(), "node").into()], group)
        };
        Some((title, document(state, &words, width).into_iter().chain(gauge_lines(state, shown, width)).collect()))
    }
}

impl Screen for NodesPane {
    fn queries(&self, _: &State) -> Vec<Query> {
        [Query::new(CapacityQuestion(self.grouping.clone()))].into_iter().chain(self.listing.query()).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let order = NodesOrder {
            measure: self.order.of(&SORTS),
            search: search.clone(),
            unfolded: self.unfolded.clone(),
            is_heat_map: self.heat_map.is_some(),
        };
        let latest = state.answers.to(&CapacityQuestion(self.grouping.clone()));
        let (capacity, arranged) = self.listing.update(state, latest, order).unzip();
        (self.capacity, self.arranged) = (capacity, arranged.unwrap_or_default());
        self.list.share(self.arranged.rows.clone());
        if let Some(heat_map) = &mut self.heat_map {
            heat_map.set(&self.arranged.sections);
        }
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        if let Some(target) = self.heat_map.as_ref().and_then(|heat_map| heat_map.step(self.list.position(), action)) {
            self.list.go_to(target);
            return Reply::Done;
        }
        let selected =
            self.selected().map(|(group, load)| (group.name.clone(), load.map(|load| load.info.name().clone())));
        match (action, selected) {
            (Action::Open, Some((_, Some(node)))) => return Reply::open(Some(NodeScreen::new(node))),
            (_, Some((group, _))) if let Some(open) = unfolds(action, self.unfolded.contains(&group)) => {
                if open {
                    self.unfolded.insert(group);
                } else {
                    self.unfolded.remove(&group);
                    self.list.select(&(group, true));
                }
            }
            (Action::Sort, _) => {
                self.order.next();
                self.list.forget();
            }
            (Action::View, _) => self.heat_map = self.heat_map.is_none().then(HeatMap::default),
            (Action::Fixes, _) => return Reply::open(Some(WasteScreen::default())),
            (Action::GroupBy, _) => {
                let keys = self.capacity.as_ref().map_or(&[][..], |capacity| &capacity.label_keys);
                return Reply::PickGrouping(groupings(&["pool", "zone", "instance-type", "none"], keys));
            }
            _ => return Reply::done_if(self.list.act(action)),
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        let Some(heat_map) = &self.heat_map else { return self.list.click(position) };
        heat_map.node_at(position).is_some_and(|node| self.list.go_to(node) == node)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let area = self.draw_pools(frame, area, state);
        let summary = self.summary(state, area.width.saturating_sub(4));
        // The same height for every selection, so that the list above holds still.
        let lines = self
            .capacity
            .as_ref()
            .map_or(0, |capacity| capacity.whole.resources().len() + if area.width < 140 { 3 } else { 2 });
        let [top, bottom] =
            cut_bottom(area, lines, if summary.is_some() && area.height > MIN_HEIGHT_FOR_SUMMARY { 39 } else { 0 });

        let mut title = vec![Tone::Strong.on("Nodes"), self.order.title(&SORTS)];
        title.extend(nodes::caveats(&state.view.snapshot).into_iter().map(|caveat| Tone::Warn.on(caveat)));
        title.extend(
            self.capacity
                .iter()
                .map(|capacity| format!("largest pod that fits: {}", nodes::largest_pod(&capacity.whole)).into()),
        );
        title.extend(
            self.capacity
                .iter()
                .filter(|_| area.width >= 120)
                .map(|capacity| format!("free: {}", nodes::free(&capacity.whole)).into()),
        );
        let frame_box = panel(state, title).focused();
        if let Some(heat_map) = &mut self.heat_map {
            heat_map.draw(frame, top, state, frame_box, self.list.position());
        } else {
            let all = self.capacity.as_ref().map_or(0, |capacity| capacity.whole.nodes.len());
            let note = nodes::said_once(&self.arranged.common_flags, all).map(|note| state.line(note));
            let mut inner = frame_box
                .footnote(Tone::Dim.on(BAR_LEGEND))
                .corner(self.list.progress(table_rows(top).saturating_sub(note.is_some().into())))
                .draw(frame, top);
            stack(frame, &mut inner, note.into_iter().collect());
            self.draw_table(frame, inner, state, search);
        }
        if let Some((title, lines)) = summary {
            let mut inner = panel(state, title).draw(frame, bottom);
            stack(frame, &mut inner, lines);
        }
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let open = if self.selected().is_some_and(|(_, load)| load.is_none()) { "unfold" } else { "details" };
        let view = if self.heat_map.is_some() { "bars" } else { "heat map" };
        vec![
            (Action::Open, open),
            (Action::Fixes, "waste"),
            (Action::View, view),
            (Action::GroupBy, "group"),
            (Action::Sort, "sort"),
            (Action::Simulate, "what-if"),
        ]
    }

    fn subject(&self) -> Option<Subject> {
        match self.selected()? {
            (_, Some(load)) => Some(Subject::Node(load.info.name().clone())),
            (group, None) => Subject::of_group(group, &self.grouping),
        }
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        let Some(id) = subject.workload(cluster) else { return subject.search(cluster) };
        let hosts = cluster.pods_of(&id).filter_map(|pod| Some(pod.node.as_ref()?.to_string())).collect_vec();
        (!hosts.is_empty()).then(|| Search::exactly(id.to_string(), hosts))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }

    fn group_by(&mut self, grouping: Grouping) {
        self.grouping = grouping;
        self.unfolded.clear();
        self.list.forget();
    }
}
