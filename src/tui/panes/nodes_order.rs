//! The rows of the Nodes pane and the cells of its heat map: sorted, searched and folded.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::heat_map::Section;
use super::listing::Arrangement;
use crate::model::{OrderBy, OrderedBy, Text};
use crate::report::nodes;
use crate::tui::search::{Search, Searchable};
use crate::views::capacity::{Capacity, Flag, Grouping, LoadGroup, MEASURED, NodeLoad};

/// What nodes are sorted by, and what the heat map shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Fullness,
    Requested(usize),
    Used(usize),
    Idle,
    Name,
}

impl Measure {
    /// In percent; `None` where there is no usage.
    fn of(self, load: &NodeLoad) -> Option<i64> {
        let idle = |resource| {
            Some(load.gauge(resource)).and_then(|gauge| Some(gauge.requested_percent() - gauge.used_percent()?))
        };
        match self {
            Self::Fullness | Self::Name => Some(load.fullness()),
            Self::Requested(index) => Some(load.gauge(&MEASURED[index]).requested_percent()),
            Self::Used(index) => load.gauge(&MEASURED[index]).used_percent(),
            Self::Idle => MEASURED.iter().filter_map(idle).max(),
        }
    }
}

/// Positions in the capacity: of a group, and of one of its nodes unless it is the group's own row.
#[derive(Clone, Copy)]
pub struct Row(pub usize, pub Option<usize>);

/// The name of a node or a group, and whether it is a group's.
pub type RowId = (Option<Text>, bool);

pub fn groups(capacity: &Capacity) -> &[LoadGroup] {
    if capacity.grouping == Grouping::None { std::slice::from_ref(&capacity.whole) } else { &capacity.groups }
}

#[derive(Clone, PartialEq)]
pub struct NodesOrder {
    pub measure: Measure,
    pub search: Search,
    pub unfolded: BTreeSet<Option<Text>>,
    pub is_heat_map: bool,
}

#[derive(Default)]
pub struct NodeRows {
    pub rows: Arc<Vec<(RowId, Row)>>,
    /// Empty unless they are for the heat map.
    pub sections: Vec<Section>,
    pub common_flags: Vec<(Flag, usize)>,
}

impl Arrangement for NodesOrder {
    type Source = Capacity;
    type Rows = NodeRows;

    fn size(capacity: &Capacity) -> usize {
        capacity.whole.nodes.len()
    }

    fn arrange(&self, capacity: &Capacity) -> NodeRows {
        let Self { measure, search, unfolded, is_heat_map } = self;
        let grouped = capacity.grouping != Grouping::None;
        let all = groups(capacity)
            .iter()
            .enumerate()
            .flat_map(|(index, group)| group.nodes.iter().enumerate().map(move |(node, load)| (index, node, load)));
        let sorted = all.ordered_by(|(.., load)| Reverse(measure.of(load).filter(|_| *measure != Measure::Name)));
        let mut found = search.filter(sorted, |(.., load)| {
            let more = [load.pool.as_ref(), load.info.node.zone()].map(|text| text.map_or("", Text::as_str));
            Searchable::new(load.info.name(), Some(load.info.labels()))
                .and([more[0], more[1], &nodes::flags(load).text].join(" "))
        });
        found.order_by(|(group, ..)| *group);

        let mut rows = Vec::new();
        let mut sections = Vec::new();
        for members in found.chunk_by(|a, b| a.0 == b.0) {
            let index = members[0].0;
            let group = &groups(capacity)[index];
            if *is_heat_map {
                let cells = members.iter().map(|(.., load)| (measure.of(load), load.is_open())).collect();
                sections.push((grouped.then(|| nodes::group_name(group)), cells));
            } else if grouped {
                rows.push(((group.name.clone(), true), Row(index, None)));
            }
            if !grouped || !search.is_empty() || *is_heat_map || unfolded.contains(&group.name) {
                for (_, node, load) in members {
                    rows.push(((Some(load.info.name().clone()), false), Row(index, Some(*node))));
                }
            }
        }
        NodeRows { rows: Arc::new(rows), sections, common_flags: nodes::common_flags(&capacity.whole.nodes) }
    }
}
