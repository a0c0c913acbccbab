//! One node: its resources, its pods and what they use, and its labels, taints and conditions.

use std::cmp::Reverse;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::layout::{cut_top, table_rows};
use super::page::{Content, Page};
use super::pod::PodScreen;
use super::rows::SortOrder;
use crate::config::Action;
use crate::model::{Key, OrderBy, Resource, Text, visible};
use crate::report::matrix::resource_title;
use crate::report::{Document, Span, Tone, nodes};
use crate::runtime::Link;
use crate::tui::screen::{Reply, Screen, Subject};
use crate::tui::search::{Search, Searchable};
use crate::tui::state::State;
use crate::tui::widgets::{Column, List, Table, document, gauge, level, panel, stack};
use crate::views::capacity::{LoadGroup, MEASURED, NodeLoad};
use crate::views::node_pods::{NodePod, node_pods};
use crate::words::{self, Scale, age, compact, count};

#[derive(Clone, Copy)]
enum Sort {
    Request(usize),
    Slack(usize),
    Eviction,
    Name,
}

const SORTS: [(Sort, &str); 6] = [
    (Sort::Request(1), "memory request"),
    (Sort::Request(0), "cpu request"),
    (Sort::Slack(1), "memory reserved but unused"),
    (Sort::Slack(0), "cpu reserved but unused"),
    (Sort::Eviction, "eviction order under memory pressure"),
    (Sort::Name, "name"),
];

pub struct NodeScreen {
    name: Text,
    load: Option<NodeLoad>,
    /// For cpu and memory, the pod that reserves the most without using it.
    hoarders: Vec<String>,
    list: List<Key, NodePod>,
    order: SortOrder,
}

pub(super) fn title(load: &NodeLoad) -> Vec<Span> {
    let node = &load.info.node;
    let facts = [load.pool.as_ref(), node.zone(), node.instance_type()]
        .into_iter()
        .flatten()
        .map(|fact| Tone::Dim.on(fact.as_str()));
    [Tone::Strong.on(node.name().as_str())]
        .into_iter()
        .chain(Some(nodes::flags(load)).filter(|flags| !flags.text.is_empty()))
        .chain(facts)
        .collect()
}

/// A header, and a bar with its figures for each resource.
pub(super) fn gauge_lines(state: &State, group: &LoadGroup, width: u16) -> Vec<Line<'static>> {
    const FIGURES_WIDTH: usize = 49;

    let resources = group.resources();
    let label = resources.iter().map(|resource| resource_title(resource).len()).max().unwrap_or(0) + 1;
    let bar = usize::from(width).saturating_sub(label + FIGURES_WIDTH + 1).clamp(4, 60);
    let figures = |[requested, used, limits, allocatable]: [&str; 4]| {
        format!("{requested:>13}{used:>13}{limits:>10}{allocatable:>13}")
    };
    let header = format!("{:1$}{2}", "", label + bar + 1, figures(["REQUESTED", "USED", "LIMITS", "ALLOCATABLE"]));
    let line = |resource: &Resource| {
        let amounts = group.gauge(resource);
        let bound = nodes::at_least(state.cluster());
        let requested = format!("{bound}{} {:>3}%", compact(resource, amounts.requested), amounts.requested_percent());
        let used = match amounts.used {
            Some((used, _)) => format!("{} {:>4}", compact(resource, used), nodes::used_percent(amounts)),
            None => if MEASURED.contains(resource) { "n/a" } else { "-" }.to_owned(),
        };
        let limits = if amounts.limits > 0 { compact(resource, amounts.limits) } else { "-".to_owned() };
        let numbers = state.paint(figures([&requested, &used, &limits, &compact(resource, amounts.allocatable)]));
        [state.paint(Tone::Dim.on(format!("{:label$}", resource_title(resource))))]
            .into_iter()
            .chain(gauge(state, amounts, bar))
            .chain([numbers])
            .collect()
    };
    [state.line(Tone::Dim.on(header))].into_iter().chain(resources.iter().map(line)).collect()
}

impl NodeScreen {
    pub fn new(name: Text) -> Self {
        Self { name, load: None, hoarders: Vec::new(), list: List::default(), order: SortOrder::default() }
    }

    fn sparklines(&self, state: &State, width: u16) -> Option<Line<'static>> {
        let trend = state.history.of(&self.name).filter(|_| !matches!(state.view.snapshot.link, Link::Recorded(_)))?;
        let cells = (usize::from(width).saturating_sub(34) / 2).max(1);
        let spark = |index: usize| {
            let peaks = trend
                .samples
                .chunks(trend.samples.len().div_ceil(cells).max(1))
                .map(|samples| samples.iter().map(|sample| sample[index]).max().unwrap_or(0));
            [
                Tone::Dim.on(format!("  {} ", MEASURED[index])),
                Tone::Good.on(peaks.map(|peak| level(peak.into())).join("")),
            ]
        };
        let label = Tone::Dim.on(format!("Usage over {}", age(trend.since, state.now())));
        Some([label].into_iter().chain(spark(0)).chain(spark(1)).map(|span| state.paint(span)).collect())
    }

    fn summary(&self, state: &State, load: &NodeLoad, width: u16) -> Vec<Line<'static>> {
        let mut words = Document::default();
        if let Some(verdict) = nodes::verdict(load) {
            words.paragraph(verdict);
        }
        if !self.hoarders.is_empty() {
            words.labelled(Tone::Dim.on("Most idle"), self.hoarders.join("; "));
        }
        if !load.info.node.spec.taints.is_empty() {
            words.labelled(Tone::Dim.on("Taints"), load.info.node.spec.taints.iter().join(", "));
        }
        let gauges = gauge_lines(state, &LoadGroup::new(None, vec![load.clone()]), width);
        gauges.into_iter().chain(self.sparklines(state, width)).chain(document(state, &words, width)).collect()
    }
}

fn cells(state: &State, node_pod: &NodePod) -> Vec<Line<'static>> {
    let pod = &node_pod.pod_info.pod;
    let amounts = MEASURED.iter().flat_map(|resource| {
        let (request, limit) = (node_pod.request(resource), node_pod.pod_info.resources.limits.get(resource));
        let used = node_pod.used.as_ref().map(|used| used.get(resource));
        let scale = Scale::of_largest(resource, [request, limit].into_iter().chain(used));
        let or_dash = |amount: i64| if amount > 0 { scale.number(amount) } else { "-".to_owned() };
        let used = match used {
            Some(used) if used > request => Tone::Warn.on(format!("!{}", scale.number(used))),
            Some(used) => scale.number(used).into(),
            None => Tone::Dim.on("n/a"),
        };
        [or_dash(request).into(), Tone::Dim.on(or_dash(limit)), used]
    });
    let eviction = match node_pod.eviction_rank {
        Some(rank) => rank.to_string().into(),
        None => Tone::Dim.on(if node_pod.is_critical() { "never" } else { "n/a" }),
    };
    let name = if pod.is_terminating() {
        Tone::Dim.on(format!("{} (terminating)", pod.name()))
    } else {
        pod.name().as_str().into()
    };
    let priority =
        if node_pod.is_critical() && pod.priority() > 0 { "system".to_owned() } else { pod.priority().to_string() };
    let rest = [format!("{:?}", node_pod.qos).into(), priority.into(), eviction];
    [Tone::Dim.on(pod.namespace().as_str()), name]
        .into_iter()
        .chain(amounts)
        .chain(rest)
        .map(|cell: Span| state.line(cell))
        .collect()
}

impl Screen for NodeScreen {
    fn refresh(&mut self, state: &State, search: &Search) {
        let cluster = state.cluster();
        self.load = cluster.node(&self.name).map(|info| NodeLoad::of(cluster, info));
        let mut all = self.load.as_ref().map(|load| node_pods(cluster, &load.info)).unwrap_or_default();
        let hoarder = |resource: &Resource| {
            let (slack, node_pod) = all
                .iter()
                .filter_map(|node_pod| Some((node_pod.slack(resource)?, node_pod)))
                .max_by_key(|(slack, _)| *slack)
                .filter(|(slack, _)| *slack > 0)?;
            Some(format!(
                "{} of {resource} by {}",
                words::spoken(resource, compact(resource, slack)),
                node_pod.pod_info.pod.name()
            ))
        };
        self.hoarders = MEASURED.iter().filter_map(hoarder).collect();
        match self.order.of(&SORTS) {
            Sort::Request(index) => all.order_by(|node_pod| Reverse(node_pod.request(&MEASURED[index]))),
            Sort::Slack(index) => all.order_by(|node_pod| Reverse(node_pod.slack(&MEASURED[index]))),
            Sort::Eviction => all.order_by(|node_pod| node_pod.eviction_rank.unwrap_or(usize::MAX)),
            Sort::Name => {}
        }
        let found = search
            .filter(&all, |node_pod| Searchable::new(&node_pod.pod_info.pod.key, Some(&node_pod.pod_info.pod.labels)));
        self.list.set(found.into_iter().map(|node_pod| (node_pod.pod_info.pod.key.clone(), node_pod.clone())));
    }

    fn act(&mut self, action: Action, _: &State) -> Reply {
        match action {
            Action::Open => {
                Reply::open(self.list.selected().map(|node_pod| PodScreen::new(node_pod.pod_info.pod.key.clone())))
            }
            Action::View => Reply::open(Some(Page::new(Facts(self.name.clone())))),
            Action::Sort => {
                self.order.next();
                self.list.forget();
                Reply::Done
            }
            _ => Reply::done_if(self.list.act(action)),
        }
    }

    fn click(&mut self, position: Position) -> bool {
        self.list.click(position)
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search) {
        let Some(load) = &self.load else {
            let inner = panel(state, [Tone::Strong.on(self.name.as_str())]).draw(frame, area);
            return frame.render_widget(state.line(Tone::Dim.on("This node no longer exists.")), inner);
        };
        let lines = self.summary(state, load, area.width.saturating_sub(4));
        let [top, bottom] = cut_top(area, lines.len(), 58);
        let mut inner = panel(state, title(load)).draw(frame, top);
        stack(frame, &mut inner, lines);

        let title = [Tone::Strong.on(count(load.info.pod_infos().len(), "pod")), self.order.title(&SORTS)];
        let legend = Tone::Dim.on("! uses more than it requests");
        let inner = panel(state, title)
            .focused()
            .footnote(legend)
            .corner(self.list.progress(table_rows(bottom)))
            .draw(frame, bottom);
        let amounts = [("cpu", "CPU"), ("memory", "MEM")]
            .into_iter()
            .flat_map(|(id, title)| [title, "LIM", "USED"].map(|title| Column::right(id, title)));
        let rest = [
            Column::left("qos", "QOS").if_spare(1),
            Column::right("priority", "PRIO"),
            Column::right("eviction", "EVICT"),
        ];
        let table = Table::new(
            state,
            search,
            [Column::any_namespace(), Column::name("POD").up_to(50)].into_iter().chain(amounts).chain(rest).collect(),
        );
        table.configured("node-pods").tight(area.width < 110).when_empty("It runs no pods.").draw(
            frame,
            inner,
            &mut self.list,
            |node_pod| cells(state, node_pod),
        );
    }

    fn hints(&self, _: &State) -> Vec<(Action, &'static str)> {
        vec![(Action::Open, "pod"), (Action::View, "labels"), (Action::Sort, "sort"), (Action::Simulate, "what-if")]
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Node(self.name.clone()))
    }

    fn rewind(&mut self) {
        self.list.rewind();
    }

    fn measured_pods(&self) -> Vec<Key> {
        self.load.iter().flat_map(|load| load.info.pod_infos()).map(|pod_info| pod_info.pod.key.clone()).collect()
    }
}

/// A node's conditions, taints and labels.
struct Facts(Text);

impl Content for Facts {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let mut page = Document::default();
        if let Some(node) = state.cluster().node(&self.0).map(|info| &info.node) {
            page.heading("Conditions");
            if node.status.conditions.is_empty() {
                page.paragraph(Tone::Good.on("None reports trouble."));
            }
            for condition in &node.status.conditions {
                let since = age(condition.last_transition_time, state.now());
                page.labelled(
                    Tone::Bad.on(format!("{}={}", condition.kind, condition.status)),
                    format!("for {since}. {}", condition.message),
                );
            }
            page.heading("Taints");
            if node.spec.taints.is_empty() {
                page.paragraph("None.");
            }
            node.spec.taints.iter().for_each(|taint| page.paragraph(taint.to_string()));
            page.heading("Labels");
            node.labels().iter().for_each(|(key, value)| page.paragraph(format!("{key}={}", visible(value))));
        }
        (vec![Tone::Strong.on(format!("node/{}", self.0)), "conditions, taints and labels".into()], page)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Node(self.0.clone()))
    }
}
