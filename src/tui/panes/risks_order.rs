//! The rows of the Risks pane: worded, folded, sorted and searched.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::listing::Arrangement;
use crate::model::OrderBy;
use crate::report::plans::risks::{self as report, RiskText};
use crate::runtime::{Memory, Pace, Question, Shared, View};
use crate::simulation::CancelToken;
use crate::tui::search::{Search, Searchable};
use crate::views::risks::{self, Alike, Risks};

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Urgency,
    Reach,
    Name,
}

/// The kind and the subject of a risk, and whether the row stands for those like it too.
pub type RowId = (&'static str, String, bool);

/// Positions: of a group of like risks, and of one risk among all unless it is the group's own row.
#[derive(Clone, Copy)]
pub struct Row(pub usize, pub Option<usize>);

pub struct WordedRisks {
    pub found: Arc<Risks>,
    /// In the order of the risks.
    pub texts: Vec<RiskText>,
    pub groups: Vec<Alike>,
}

impl WordedRisks {
    /// The position of the risk that a row shows. For a group that is its worst.
    pub fn shown_in(&self, Row(group, risk): Row) -> usize {
        risk.unwrap_or(self.groups[group].members[0])
    }

    pub fn id(&self, Row(group, risk): Row) -> RowId {
        // The worst of a group changes too easily to know it by.
        let index = risk.or_else(|| self.groups[group].members.iter().copied().min()).unwrap_or_default();
        (self.texts[index].kind, self.texts[index].subject.clone(), risk.is_none())
    }
}

#[derive(Clone, PartialEq)]
pub struct WordingQuestion(pub Shared<Risks>);

impl Question for WordingQuestion {
    type Answer = WordedRisks;

    const PACE: Pace = Pace::Once;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let Self(Shared(found)) = self;
        let texts = found.risks.iter().map(|risk| RiskText::new(risk, view.snapshot.now())).collect();
        Some(WordedRisks { found: found.clone(), texts, groups: risks::alike(&found.risks, &view.snapshot.cluster) })
    }
}

#[derive(Clone, PartialEq)]
pub struct RisksOrder {
    pub sort: Sort,
    pub search: Search,
    pub unfolded: BTreeSet<RowId>,
}

impl Arrangement for RisksOrder {
    type Source = WordedRisks;
    type Rows = Vec<(RowId, Row)>;

    fn size(all: &WordedRisks) -> usize {
        all.texts.len()
    }

    fn arrange(&self, all: &WordedRisks) -> Self::Rows {
        let mut groups = all.groups.iter().enumerate().collect_vec();
        let worst = |alike: &Alike| &all.texts[alike.members[0]];
        match self.sort {
            Sort::Urgency => {}
            Sort::Reach => groups.order_by(|(_, alike)| std::cmp::Reverse(worst(alike).affected.len())),
            Sort::Name => groups.order_by(|(_, alike)| &worst(alike).subject),
        }
        let rows = groups.into_iter().flat_map(|(group, alike)| {
            let folded = Some(Row(group, None)).filter(|_| alike.members.len() > 1 && self.search.is_empty());
            let is_open = folded.is_none_or(|row| self.unfolded.contains(&all.id(row)));
            let members = alike.members.iter().filter(move |_| is_open).map(move |risk| Row(group, Some(*risk)));
            folded.into_iter().chain(members)
        });
        let found = self.search.filter(rows, |row| {
            let RiskText { kind, subject, summary, affected, .. } = &all.texts[all.shown_in(*row)];
            let harm = report::harm_word(all.groups[row.0].harm).text;
            Searchable::new(subject, None).and(format!("{harm} {kind} {summary} {}", affected.join(" ")))
        });
        found.into_iter().map(|row| (all.id(row), row)).collect()
    }
}
