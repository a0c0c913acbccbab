//! Which rows the Pending pane lists, and in what order.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::listing::Arrangement;
use super::pending_rows::{self, Row, RowId, Rows, is_listed};
use crate::model::{OrderBy, Time, WorkloadId};
use crate::report::{Span, cause, summary};
use crate::runtime::questions::Overview;
use crate::tui::search::{Search, Searchable};
use crate::views::triage;

/// For how many rows the change that is to blame is looked for unasked, which takes simulations.
const MAX_BLAMED: usize = 12;
/// So many pods take about as long to search as a workload's words do.
const PODS_PER_ROW: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Urgency,
    Age,
    Count,
    Name,
}

pub const SORTS: [(Sort, &str); 4] =
    [(Sort::Urgency, "urgency"), (Sort::Age, "waiting time"), (Sort::Count, "pods"), (Sort::Name, "name")];

#[derive(Clone, PartialEq)]
pub struct PendingOrder {
    pub sort: Sort,
    pub search: Search,
    pub toggled: BTreeSet<RowId>,
    pub is_by_cause: bool,
}

#[derive(Default)]
pub struct Listed {
    pub rows: Arc<Vec<(RowId, Row)>>,
    pub census: Vec<Span>,
    pub to_blame: Vec<WorkloadId>,
}

impl Arrangement for PendingOrder {
    type Source = Overview;
    type Rows = Listed;

    fn size(overview: &Overview) -> usize {
        overview.waiting.len() + overview.tally.stuck_pods / PODS_PER_ROW
    }

    fn arrange(&self, overview: &Overview) -> Listed {
        let (all, now) = (&overview.waiting[..], overview.time);
        let mut shown = (0..all.len())
            .filter(|index| all[*index].pods.iter().any(is_listed) || !all[*index].uncreated.is_empty())
            .collect_vec();
        match self.sort {
            Sort::Urgency => {}
            Sort::Age => shown.order_by(|index| all[*index].since().unwrap_or(Time::MAX_UTC)),
            Sort::Count => shown.order_by(|index| Reverse(all[*index].stuck_count())),
            Sort::Name => shown.order_by(|index| &all[*index].id),
        }
        let shown = self.search.filter(shown, |index| {
            let waiting = &all[*index];
            let pods = waiting.pods.iter().map(|own| [Some(own.pod.name()), own.pod.node.as_ref()]);
            let state = summary::severity_word(waiting.severity).text;
            Searchable::new(&waiting.id, waiting.pods.first().map(|diagnosis| &diagnosis.pod.labels)).and(format!(
                "{state} {} {}",
                cause::of_workload(waiting, now),
                pods.flatten().flatten().join(" ")
            ))
        });
        let matters = triage::matters(all, shown);
        let census = pending_rows::census(all, &matters);
        let short_of_room =
            all.iter().filter(|own| own.example().is_some_and(|pod| pod.stuck && pod.merely_lacks_room()));
        let to_blame = short_of_room.take(MAX_BLAMED).map(|own| own.id.clone()).sorted().collect();
        let rows = Rows { all, toggled: &self.toggled }.of(matters, self.is_by_cause.then_some(now));
        Listed { rows: Arc::new(rows), census, to_blame }
    }
}
