//! One pod: its cause, its best fix, and every node. The Pending pane shows the same as a preview.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::page::{Content, Page};
use super::pane::WORKING;
use super::pod_story::{self, InFull, pool_table};
use super::rows::{fold_mark, unfolds};
use crate::config::Action;
use crate::diagnosis::Diagnosis;
use crate::engine::Plugin;
use crate::model::{Key, Text};
use crate::report::brief::Brief;
use crate::report::matrix::{self, Zones};
use crate::report::{Document, Span, Tone, cause, working};
use crate::runtime::questions::{Focus, PodQuestion};
use crate::runtime::{Link, Query};
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, Labelled, List, Panel, Table, document, panel, stack};
use crate::views::matrix::{Matrix, NodeRow};
use crate::words::age;

/// The table keeps at least this many lines, whatever the labelled lines need.
const MIN_TABLE_LINES: usize = 4;
const MIN_PREVIEW_TABLE_LINES: usize = 8;
const MIN_ROWS_ABOVE_POOLS: usize = 6;

#[derive(Clone, Copy)]
enum Row {
    Ranked(usize),
    /// A group of rejected nodes, folded or not.
    Group(usize),
    /// One node of a group; `nested` under its group's row, or found by a search.
    Member {
        group: usize,
        index: usize,
        nested: bool,
    },
}

impl Row {
    fn nodes(self, matrix: &Matrix) -> &[NodeRow] {
        match self {
            Self::Ranked(index) => &matrix.ranking[index..=index],
            Self::Group(group) => &matrix.rejected[group],
            Self::Member { group, index, .. } => &matrix.rejected[group][index..=index],
        }
    }
}

pub struct PodScreen {
    key: Key,
    /// What the overview knew, to show until the pod's own answer comes.
    known: Option<Diagnosis>,
    focus: Option<Arc<Focus>>,
    gone: bool,
    zones: Option<Zones>,
    /// By the first node's name, and whether it is a group's row.
    list: List<(Text, bool), Row>,
    unfolded: BTreeSet<Text>,
}

impl PodScreen {
    pub fn new(key: Key) -> Self {
        Self {
            key,
            known: None,
            focus: None,
            gone: false,
            zones: None,
            list: List::default(),
            unfolded: BTreeSet::new(),
        }
    }

    pub fn knowing(self, diagnosis: Diagnosis) -> Self {
        Self { known: Some(diagnosis), ..self }
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    fn diagnosis(&self) -> Option<&Diagnosis> {
        self.focus.as_ref().map(|focus| &focus.diagnosis).or(self.known.as_ref()).filter(|_| !self.gone)
    }

    fn matrix(&self) -> Option<&Matrix> {
        let focus = self.focus.as_ref()?;
        // The nodes that one member would fit alone are no answer for its group.
        focus.matrix.as_ref().filter(|matrix| matrix.ranking.is_empty() || focus.diagnosis.waiting_group().is_none())
    }

    /// The verdict, and how far to trust it.
    fn standing(&self, state: &State) -> Vec<Span> {
        let old = match &state.view.snapshot.link {
            Link::Lost { since, .. } => {
                Some(Tone::Warn.on(format!("? data is {} old", age(Some(*since), state.now()))))
            }
            _ => None,
        };
        old.into_iter().chain(self.diagnosis().into_iter().flat_map(cause::standing)).collect()
    }

    fn brief(&self, state: &State, thorough: bool) -> Brief {
        let Some(diagnosis) = self.diagnosis() else {
            return Brief::saying(Tone::Dim.on(if self.gone { "This pod no longer exists." } else { WORKING }));
        };
        pod_story::brief(state, diagnosis, thorough)
    }

    /// Why each pool gives it no node. Empty unless there are several.
    fn pool_table(&self) -> Document {
        self.diagnosis().map(pool_table).unwrap_or_default()
    }

    /// With a `search` it is the screen in front; without, a preview, whose nodes get only what the lines leave.
    pub fn draw_in(
        &mut self,
        frame: &mut Frame<'_>,
        area: Rect,
        state: &State,
        frame_box: Panel<'_>,
        search: Option<&Search>,
    ) {
        let mut room = Panel::inside(area);
        let height = usize::from(room.height);
        let labelled = Labelled::new(state, &self.brief(state, search.is_some() && area.height > 30), room.width);

        // A list of nodes would only distract from a cause that has nothing to do with them.
        let is_about_nodes = self.diagnosis().is_some_and(Diagnosis::is_about_nodes);
        let has_room = height >= labelled.height() + MIN_PREVIEW_TABLE_LINES;
        let with_table = self.matrix().is_some() && (search.is_some() || (is_about_nodes && has_room));
        let kept = if with_table { MIN_TABLE_LINES.max(height / 3) } else { 0 };
        let mut lines = labelled.fitted(height.saturating_sub(kept));
        if with_table && height > lines.len() + MIN_TABLE_LINES {
            lines.push(Line::default());
        }
        let rows = height.saturating_sub(lines.len() + 1);

        let corner = match search {
            Some(_) => self.list.progress(rows as u16),
            None => {
                (with_table && self.list.len() > rows).then(|| format!("{} for all nodes", state.key(Action::Open)))
            }
        };
        frame_box.footnotes(self.standing(state), " · ").corner(corner).draw(frame, area);
        stack(frame, &mut room, lines);
        if with_table {
            // The pools come below the nodes if they fit whole, and else have only their own page.
            let pools = document(state, &self.pool_table(), room.width);
            let left = usize::from(room.height).saturating_sub(pools.len() + 1);
            if !pools.is_empty() && left > self.list.len().min(MIN_ROWS_ABOVE_POOLS) {
                let height = left.min(self.list.len() + 1) as u16;
                stack(frame, &mut Rect { y: room.y + height + 1, height: room.height - height - 1, ..room }, pools);
                room.height = height;
            }
            self.draw_table(frame, room, state, search);
        }
    }

    fn draw_table(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: Option<&Search>) {
        let (Some(focus), Some(zones)) = (&self.focus, &self.zones) else { return };
        let Some(matrix) = &focus.matrix else { return };
        let ranked = !matrix.ranking.is_empty();
        let titles = if ranked {
            ["SCORE"]
                .into_iter()
                .chain(matrix::score_plugins(matrix).into_iter().map(Plugin::score_title))
                .map(str::to_owned)
                .collect_vec()
        } else {
            matrix.columns.iter().map(matrix::column_title).collect_vec()
        };
        let tight = titles.iter().map(|title| title.len() + 2).sum::<usize>() + if ranked { 40 } else { 62 }
            > area.width.into();
        let column = |title: &String| {
            let title = if tight { abbreviation(title) } else { title };
            if ranked { Column::right("", title) } else { Column::centred("", title) }
        };
        let zone_column = zones.any.then(|| Column::left("", "ZONE").if_spare(24));
        let columns = [Column::name("NODE").up_to(28)]
            .into_iter()
            .chain(zone_column)
            .chain(titles.iter().map(column))
            .chain([Column::rest("", if ranked { "" } else { "WHY" })]);

        let cells = |row: &Row| -> Vec<Line<'static>> {
            let nodes = row.nodes(matrix);
            let name = match row {
                Row::Group(_) if nodes.len() > 1 && search.is_some() => {
                    format!("{} {}", matrix::group_name(nodes), fold_mark(self.unfolded.contains(nodes[0].node.name())))
                }
                Row::Member { nested: true, .. } => format!("  {}", matrix::group_name(nodes)),
                _ => matrix::group_name(nodes),
            };
            let (marks, why) = match row {
                Row::Ranked(_) => (
                    matrix::score_cells(&nodes[0]).collect(),
                    matrix::rank_remark(matrix, &nodes[0], focus.diagnosis.pod.node.as_ref()),
                ),
                _ if ranked => (
                    [Tone::Bad.on("✗")].into_iter().pad_using(titles.len(), |_| Span::default()).collect(),
                    matrix::why(matrix, nodes).into(),
                ),
                _ => (
                    matrix.columns.iter().map(|column| matrix::mark(nodes, column)).collect_vec(),
                    matrix::why(matrix, nodes).into(),
                ),
            };
            let zone = zones.any.then(|| Tone::Dim.on(zones.of_rows(nodes)));
            [name.into()].into_iter().chain(zone).chain(marks).chain([why]).map(|cell: Span| state.line(cell)).collect()
        };
        let none = Search::default();
        Table::new(state, search.unwrap_or(&none), columns.collect()).tight(tight).with_cursor(search.is_some()).draw(
            frame,
            area,
            &mut self.list,
            cells,
        );
    }
}

fn abbreviation(title: &str) -> &str {
    match title {
        "TAINT" => "TNT",
        "LABELS" => "LBL",
        "CORDON" => "CRD",
        "SCORE" | "PORT" | "PODS" | "DISK" | "ROOM" => title,
        "IMAGE" => "IMG",
        _ => title.get(..3).unwrap_or(title),
    }
}

impl Screen for PodScreen {
    fn queries(&self, state: &State) -> Vec<Query> {
        pod_story::queries(state, &self.key, self.diagnosis())
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        self.gone = state.is_gone(&self.key);
        self.focus = state.focus(&self.key);
        let Some(matrix) = self.focus.as_ref().and_then(|focus| focus.matrix.as_ref()) else {
            return self.list.set([]);
        };
        self.zones = Some(matrix::zones(matrix));
        let ranked = (0..matrix.ranking.len()).map(Row::Ranked);
        let members = |group: usize, nested| {
            (0..matrix.rejected[group].len()).map(move |index| Row::Member { group, index, nested })
        };
        let rows = if search.is_empty() {
            let is_open = |group: usize| {
                matrix.rejected[group].len() > 1 && self.unfolded.contains(matrix.rejected[group][0].node.name())
            };
            let groups = (0..matrix.rejected.len()).flat_map(|group| {
                [Row::Group(group)]
                    .into_iter()
                    .chain(is_open(group).then(|| members(group, true)).into_iter().flatten())
            });
            ranked.chain(groups).collect()
        } else {
            search.filter(ranked.chain((0..matrix.rejected.len()).flat_map(|group| members(group, false))), |row| {
                let node = &row.nodes(matrix)[0].node;
                Searchable::new(node.name(), Some(node.labels()))
            })
        };
        self.list.set(
            rows.into_iter().map(|row| ((row.nodes(matrix)[0].node.name().clone(), matches!(row, Row::Group(_))), row)),
        );
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        if action == Action::View {
            return Reply::open(Some(Page::new(InFull(self.key.clone()))));
        }
        let Some((matrix, row)) =
            self.focus.as_ref().and_then(|focus| focus.matrix.as_ref()).zip(self.list.selected().copied())
        else {
            return Reply::Unhandled;
        };
        let group = match row {
            Row::Group(group) | Row::Member { group, nested: true, .. } => {
                Some(matrix.rejected[group][0].node.name().clone())
            }
            _ => None,
        };
        match (row.nodes(matrix), group) {
            ([only], _) if action == Action::Open => {
                Reply::open(Some(Page::new(Working { pod: self.key.clone(), node: only.node.name().clone() })))
            }
            (_, Some(group)) if let Some(open) = unfolds(action, self.unfolded.contains(&group)) => {
                if open {
                    self.unfolded.insert(group);
                } else {
                    self.unfolded.remove(&group);
                    self.list.select(&(group, true));
                }
                Reply::Done
            }
            _ => Reply::done_if(self.list.act(action)),
        }
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let frame_box = panel(state, [Tone::Strong.on(self.key.to_string())]).focused();
        self.draw_in(frame, area, state, frame_box, Some(search));
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let is_group = self.matrix().zip(self.list.selected()).is_some_and(|(matrix, row)| row.nodes(matrix).len() > 1);
        let fixes = self.diagnosis().is_some_and(Diagnosis::wants_advice).then_some((Action::Fixes, "fixes"));
        [(Action::Open, if is_group { "unfold" } else { "working" })]
            .into_iter()
            .chain(fixes)
            .chain([
                (Action::View, "in full"),
                (Action::Events, "events"),
                (Action::Simulate, "what-if"),
                (Action::Copy, "copy"),
            ])
            .collect()
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Pod(self.key.clone()))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }
}

/// The working for one pod on one node.
struct Working {
    pod: Key,
    node: Text,
}

impl Content for Working {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let focus = state.focus(&self.pod);
        let matrix = focus.as_ref().and_then(|focus| focus.matrix.as_ref());
        let found = matrix.and_then(|matrix| {
            Some(working::on_node(
                matrix,
                &state.view.profiles,
                matrix.rows().find(|row| *row.node.name() == self.node)?,
            ))
        });
        let page = found.unwrap_or_else(|| {
            let mut page = Document::default();
            page.paragraph(Tone::Dim.on(if focus.is_some() || state.is_gone(&self.pod) {
                "The pod or the node no longer exists."
            } else {
                WORKING
            }));
            page
        });
        (vec![Tone::Strong.on(self.pod.to_string()), format!("on {}", self.node).into()], page)
    }

    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(PodQuestion(self.pod.clone()))]
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Pod(self.pod.clone()))
    }

    fn act(&self, action: Action, _: &State) -> Reply {
        if action == Action::Open { Reply::OpenNode(self.node.clone()) } else { Reply::Unhandled }
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        vec![(Action::Open, "node"), (Action::Fixes, "fixes"), (Action::Simulate, "what-if"), (Action::Copy, "copy")]
    }
}
