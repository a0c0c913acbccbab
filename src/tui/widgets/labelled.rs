//! Labelled lines in the room there is. The deciding one gets two rows, and then each gets one before any gets more.

use itertools::Itertools;
use ratatui::text::{Line, Span};

use super::text::{document, shorten};
use crate::model::OrderedBy;
use crate::report::Document;
use crate::report::brief::{Brief, Label};
use crate::tui::state::State;

/// With its gap. The text starts in the same column whichever labels there are.
const LABEL_WIDTH: u16 = 10;
/// These two may take this many rows before the others get their second.
const ROWS_FOR_WHY_AND_FIX: usize = 3;
/// Of the detail, less would be no use.
const FEWEST_DETAIL_ROWS: usize = 2;

pub struct Labelled {
    /// Each with its rank, and its rows.
    lines: Vec<(Label, usize, Vec<Line<'static>>)>,
    width: usize,
}

impl Labelled {
    pub fn new(state: &State, brief: &Brief, width: u16) -> Self {
        let lines = brief.lines().iter().map(|line| {
            let mut text = Document::default();
            text.paragraph(line.text.clone());
            let mut rows = document(state, &text, width.saturating_sub(LABEL_WIDTH));
            let titles = [line.title.text.as_str()].into_iter().chain(std::iter::repeat(""));
            for (row, title) in rows.iter_mut().zip(titles) {
                row.spans.insert(0, state.paint(line.title.tone.on(format!("{title:0$}", usize::from(LABEL_WIDTH)))));
            }
            (line.label, brief.rank(line.label), rows)
        });
        Self { lines: lines.collect(), width: width.into() }
    }

    /// The rows that all but the detail would take.
    pub fn height(&self) -> usize {
        self.lines.iter().filter(|(label, ..)| *label != Label::Detail).map(|(.., rows)| rows.len()).sum()
    }

    pub fn fitted(self, height: usize) -> Vec<Line<'static>> {
        let by_rank = (0..self.lines.len()).ordered_by(|index| self.lines[*index].1).collect_vec();
        let mut granted = vec![0; self.lines.len()];
        let mut left = height;
        for round in [1, 2, usize::MAX] {
            for &index in &by_rank {
                let (label, rank, rows) = &self.lines[index];
                let most = match (label, round) {
                    (Label::Detail, usize::MAX) if left >= rows.len().min(FEWEST_DETAIL_ROWS) => round,
                    (Label::Detail, _) => 0,
                    (_, 1) if *rank == 0 => 2,
                    (Label::Why | Label::Fix, 2) => ROWS_FOR_WHY_AND_FIX,
                    (Label::Owner, 2) => 1,
                    _ => round,
                };
                let more = (rows.len().min(most) - granted[index]).min(left);
                granted[index] += more;
                left -= more;
            }
        }
        self.lines.into_iter().zip(granted).flat_map(|((.., rows), granted)| cut(rows, granted, self.width)).collect()
    }
}

/// The last row that is kept runs on into the next, so that it is full up to its ellipsis.
fn cut(mut rows: Vec<Line<'static>>, kept: usize, width: usize) -> Vec<Line<'static>> {
    let next = rows.split_off(kept).into_iter().next().and_then(|mut next| next.spans.pop());
    if let Some((last, next)) = rows.last_mut().zip(next) {
        last.push_span(Span::styled(format!(" {} …", next.content), next.style));
        *last = shorten(std::mem::take(last), width, false);
    }
    rows
}
