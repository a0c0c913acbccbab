//! The Taints pane: workloads, or nodes, against each distinct taint.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::layout::{cut_bottom, cut_top, table_rows};
use super::listing::{Arrangement, Listing};
use super::node::NodeScreen;
use super::pane::{Pane, WORKING};
use super::pod::PodScreen;
use super::rows::SortOrder;
use crate::addons::pool_of;
use crate::cluster::{Cluster, NodeInfo};
use crate::config::{Action, PaneSpec, TableSpec};
use crate::model::{OrderBy, Taint, Text, WorkloadId};
use crate::report::{Document, Span, Tone, taints};
use crate::runtime::{Memory, Query, Question, View};
use crate::simulation::CancelToken;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, panel, stack};
use crate::views::taints::{TaintMatrix, WorkloadTaints, carries};
use crate::words::count;

pub const PANE: Pane = Pane {
    title: "Taints",
    spec: PaneSpec {
        name: "taints",
        key: "3",
        help: "Taints by workload",
        tables: &[TableSpec { name: "taints", columns: &["pods", "taints", "notes"] }],
    },
    open: || Box::<TaintsPane>::default(),
};

#[derive(PartialEq)]
struct TaintsQuestion;

impl Question for TaintsQuestion {
    type Answer = TaintMatrix;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        Some(TaintMatrix::of(&view.snapshot.cluster, view.namespace.as_ref()))
    }
}

#[derive(Clone, PartialEq)]
enum RowId {
    Workload(WorkloadId),
    Node(Text),
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Concern,
    Column,
    Pods,
    Name,
}

const SORTS: [(Sort, &str); 4] =
    [(Sort::Concern, "concern"), (Sort::Column, "the selected taint"), (Sort::Pods, "pods"), (Sort::Name, "name")];

#[derive(Clone, PartialEq)]
struct TaintsOrder {
    sort: Sort,
    /// For [`Sort::Column`].
    column: usize,
    by_node: bool,
    search: Search,
}

struct Listed {
    by_node: bool,
    columns: Arc<Vec<(Taint, usize)>>,
    rows: Arc<Vec<(RowId, usize)>>,
}

impl Arrangement for TaintsOrder {
    type Source = TaintMatrix;
    type Rows = Listed;

    fn size(matrix: &TaintMatrix) -> usize {
        matrix.workloads.len().max(matrix.nodes.len())
    }

    fn arrange(&self, matrix: &TaintMatrix) -> Listed {
        let Self { sort, column, by_node, ref search } = *self;
        let rows = if by_node {
            let mut nodes = matrix.nodes.iter().enumerate().collect_vec();
            match sort {
                Sort::Concern => {}
                Sort::Column => nodes.order_by(|(_, node)| {
                    !matrix.columns.get(column).is_some_and(|column| carries(node, &column.taint))
                }),
                Sort::Pods => nodes.order_by(|(_, node)| Reverse(node.pod_infos().len())),
                Sort::Name => nodes.order_by(|(_, node)| node.name()),
            }
            let found = search.filter(nodes, |(_, node)| {
                Searchable::new(node.name(), Some(node.labels())).and(node.node.spec.taints.iter().join(" "))
            });
            found.into_iter().map(|(index, node)| (RowId::Node(node.name().clone()), index)).collect()
        } else {
            let mut workloads = matrix.workloads.iter().enumerate().collect_vec();
            match sort {
                Sort::Concern => {}
                Sort::Column => workloads.order_by(|(_, workload)| matrix.stance(workload, column)),
                Sort::Pods => workloads.order_by(|(_, workload)| Reverse(workload.pods)),
                Sort::Name => workloads.order_by(|(_, workload)| &workload.id),
            }
            let found =
                search.filter(workloads, |(_, workload)| Searchable::new(&workload.id, Some(&workload.example.labels)));
            found.into_iter().map(|(index, workload)| (RowId::Workload(workload.id.clone()), index)).collect()
        };
        let columns = matrix.columns.iter().enumerate().map(|(index, column)| (column.taint.clone(), index)).collect();
        Listed { by_node, columns: Arc::new(columns), rows: Arc::new(rows) }
    }
}

#[derive(Default)]
struct TaintsPane {
    listing: Listing<TaintsOrder>,
    matrix: Option<Arc<TaintMatrix>>,
    /// The selected one is the matrix's current column.
    columns: List<Taint, usize>,
    /// Positions among the matrix's workloads, or its nodes.
    rows: List<RowId, usize>,
    by_node: bool,
    order: SortOrder,
}

impl TaintsPane {
    fn workload(&self) -> Option<&WorkloadTaints> {
        self.matrix.as_ref().filter(|_| !self.by_node)?.workloads.get(*self.rows.selected()?)
    }

    fn node(&self) -> Option<&Arc<NodeInfo>> {
        self.matrix.as_ref().filter(|_| self.by_node)?.nodes.get(*self.rows.selected()?)
    }

    /// The columns that fit, in pages, so that they don't slide with every step.
    fn page(&self, width: u16) -> Range<usize> {
        let fitting = (usize::from(width) * 45 / 100 / 4).max(1);
        let first = self.columns.position() / fitting * fitting;
        first..self.columns.len().min(first + fitting)
    }

    fn draw_legend(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, matrix: &TaintMatrix) {
        let title = [Tone::Strong.on(count(matrix.columns.len(), "taint"))];
        let inner = panel(state, title).corner(self.columns.progress(area.height.saturating_sub(2))).draw(frame, area);
        let columns =
            vec![Column::right("", ""), Column::name("").up_to(62), Column::right("", ""), Column::rest("", "")];
        Table::new(state, &Search::default(), columns).headless().when_empty("No node has a taint.").draw(
            frame,
            inner,
            &mut self.columns,
            |index| {
                let column = &matrix.columns[*index];
                let cells = [
                    Tone::Accent.on((index + 1).to_string()),
                    column.taint.to_string().into(),
                    count(column.nodes.len(), "node").into(),
                    Tone::Dim.on(taints::pools(column)),
                ];
                cells.map(|cell| state.line(cell)).into()
            },
        );
    }

    fn draw_matrix(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search, matrix: &TaintMatrix) {
        let page = self.page(area.width);
        let more = (page.len() < matrix.columns.len())
            .then(|| Tone::Dim.on(format!("taints {} to {} of {}", page.start + 1, page.end, matrix.columns.len())));
        let title = [Tone::Strong.on(if self.by_node { "Nodes" } else { "Workloads" }), self.order.title(&SORTS)]
            .into_iter()
            .chain(more);
        let legend = if self.by_node { "● the node has the taint" } else { taints::LEGEND };
        let inner = panel(state, title)
            .focused()
            .footnote(Tone::Dim.on(legend))
            .corner(self.rows.progress(table_rows(area)))
            .draw(frame, area);
        let marks = page.clone().map(|index| {
            Column::centred("taints", format!("{:^3}", index + 1)).marked(index == self.columns.position())
        });
        let start =
            [Column::name(if self.by_node { "NODE" } else { "WORKLOAD" }), Column::right("pods", "PODS").if_spare(26)];
        let columns = ((!self.by_node).then(Column::namespace).into_iter())
            .chain(start)
            .chain(marks)
            .chain([Column::rest("notes", if self.by_node { "POOL" } else { "NOTES" })])
            .collect();
        let cells = |index: &usize| {
            let (name, pods, marks, last): (_, _, Vec<_>, _) = if self.by_node {
                let node = &matrix.nodes[*index];
                let mark = |index: usize| {
                    if carries(node, &matrix.columns[index].taint) { Tone::Warn.on("●") } else { Tone::Dim.on("·") }
                };
                (
                    node.name().to_string(),
                    node.pod_infos().len(),
                    page.clone().map(mark).collect(),
                    Tone::Dim.on(pool_of(&node.node).unwrap_or_default().as_str()),
                )
            } else {
                let workload = &matrix.workloads[*index];
                let marks =
                    page.clone().filter_map(|column| matrix.stance(workload, column)).map(taints::mark).collect();
                (
                    workload.id.local_name(),
                    workload.pods,
                    marks,
                    taints::joined(&taints::remarks(matrix, workload, state.now())),
                )
            };
            let namespace = (!self.by_node).then(|| Tone::Dim.on(matrix.workloads[*index].id.key.namespace.as_str()));
            namespace
                .into_iter()
                .chain([name.into(), pods.to_string().into()])
                .chain(marks)
                .chain([last])
                .map(|cell: Span| state.line(cell))
                .collect()
        };
        Table::new(state, search, columns).configured("taints").tight(true).draw(frame, inner, &mut self.rows, cells);
    }

    fn detail(&self, state: &State, matrix: &TaintMatrix) -> (Span, Document) {
        let mut text = Document::default();
        if let Some(node) = self.node() {
            text.paragraph(if node.node.spec.taints.is_empty() {
                "It has no taints.".to_owned()
            } else {
                node.node.spec.taints.iter().join(", ")
            });
            return (Tone::Strong.on(node.name().as_str()), text);
        }
        let Some(workload) = self.workload() else { return (Span::default(), text) };
        if let Some(column) = matrix.columns.get(self.columns.position()) {
            text.paragraph(taints::explanation(matrix, workload, &column.taint));
        }
        text.paragraph(taints::joined(&taints::remarks(matrix, workload, state.now())));
        (Tone::Strong.on(workload.id.to_string()), text)
    }
}

impl Screen for TaintsPane {
    fn queries(&self, _: &State) -> Vec<Query> {
        [Query::new(TaintsQuestion)].into_iter().chain(self.listing.query()).collect()
    }

    fn refresh(&mut self, state: &State, search: &Search) {
        let sort = self.order.of(&SORTS);
        let column = if sort == Sort::Column { self.columns.position() } else { 0 };
        let order = TaintsOrder { sort, column, by_node: self.by_node, search: search.clone() };
        let Some((matrix, listed)) = self.listing.update(state, state.answers.to(&TaintsQuestion), order) else {
            self.matrix = None;
            return;
        };
        self.columns.share(listed.columns.clone());
        // Rows of the other view would be read as this one's.
        self.rows.share(if listed.by_node == self.by_node { listed.rows.clone() } else { Arc::default() });
        self.matrix = Some(matrix);
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        match action {
            Action::Left => self.columns.move_by(-1),
            Action::Right => self.columns.move_by(1),
            Action::Sort => {
                self.order.next();
                self.rows.forget();
            }
            Action::View => {
                self.by_node = !self.by_node;
                self.rows = List::default();
            }
            Action::Open if self.by_node => {
                return Reply::open(self.node().map(|node| NodeScreen::new(node.name().clone())));
            }
            Action::Open => {
                return Reply::open(self.workload().map(|workload| PodScreen::new(workload.example.key.clone())));
            }
            _ => return Reply::done_if(self.rows.act(action)),
        }
        Reply::Done
    }

    fn click(&mut self, position: Position) -> bool {
        self.columns.click(position);
        self.rows.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let Some(matrix) = self.matrix.clone() else {
            let inner = panel(state, [Tone::Strong.on("Taints")]).draw(frame, area);
            return frame.render_widget(state.line(Tone::Dim.on(WORKING)), inner);
        };
        let [top, rest] = cut_top(area, matrix.columns.len().max(1), 30);
        self.draw_legend(frame, top, state, &matrix);
        let [middle, bottom] = cut_bottom(rest, if area.height < 30 { 2 } else { 3 }, 40);
        self.draw_matrix(frame, middle, state, search, &matrix);
        let (title, text) = self.detail(state, &matrix);
        let mut inner = panel(state, [title]).draw(frame, bottom);
        let lines = document(state, &text, inner.width);
        stack(frame, &mut inner, lines);
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        let view = if self.by_node { "workloads" } else { "nodes" };
        vec![
            (Action::Open, "details"),
            (Action::Right, "next taint"),
            (Action::View, view),
            (Action::Sort, "sort"),
            (Action::Simulate, "what-if"),
        ]
    }

    fn subject(&self) -> Option<Subject> {
        let workload =
            self.workload().map(|workload| Subject::Workload(workload.id.clone(), Some(workload.example.key.clone())));
        workload.or_else(|| self.node().map(|node| Subject::Node(node.name().clone())))
    }

    fn show_only(&mut self, subject: &Subject, cluster: &Cluster) -> Option<Search> {
        self.by_node = subject.node().is_some();
        subject.search(cluster).filter(|_| !matches!(subject, Subject::Zone(..)))
    }

    fn rewind(&mut self) {
        self.rows.rewind();
    }
}
