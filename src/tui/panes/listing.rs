//! Sorting and searching a pane's rows: at once if they are few, and by a worker if that would hold up a key.

use std::sync::Arc;

use crate::runtime::{Memory, Pace, Query, Question, Shared, View};
use crate::simulation::CancelToken;
use crate::tui::state::State;

/// Up to this many things to list, their rows are ready within the frame.
const FEW: usize = 300;

/// What the user wants of a pane's list: its order, its search, and what is unfolded.
pub trait Arrangement: Clone + PartialEq + Send + Sync + 'static {
    type Source: Send + Sync + 'static;
    type Rows: Send + Sync + 'static;

    fn size(source: &Self::Source) -> usize;

    fn arrange(&self, source: &Self::Source) -> Self::Rows;
}

type Arranged<A> = (Arc<<A as Arrangement>::Source>, Arc<<A as Arrangement>::Rows>);

struct RowsQuestion<A: Arrangement>(A, Shared<A::Source>);

impl<A: Arrangement> PartialEq for RowsQuestion<A> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 && self.1 == other.1
    }
}

impl<A: Arrangement> Question for RowsQuestion<A> {
    type Answer = A::Rows;

    const PACE: Pace = Pace::Once;

    fn answer(&self, _: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        Some(self.0.arrange(&self.1.0))
    }
}

/// Rows refer to their source by position, so the two are only ever taken up together.
pub struct Listing<A: Arrangement> {
    shown: Option<(RowsQuestion<A>, Arc<A::Rows>)>,
    asked: Option<RowsQuestion<A>>,
}

impl<A: Arrangement> Default for Listing<A> {
    fn default() -> Self {
        Self { shown: None, asked: None }
    }
}

impl<A: Arrangement> Listing<A> {
    /// The latest rows that are ready, with their source. They may be of an earlier source or arrangement.
    pub fn update(&mut self, state: &State, source: Option<Arc<A::Source>>, arrangement: A) -> Option<Arranged<A>> {
        let Some(source) = source else {
            *self = Self::default();
            return None;
        };
        if let Some(rows) = self.asked.as_ref().and_then(|asked| state.answers.to(asked)) {
            self.shown = self.asked.take().zip(Some(rows));
        }
        let wanted = RowsQuestion(arrangement, Shared(source));
        if self.shown.as_ref().is_some_and(|(shown, _)| *shown == wanted) {
            self.asked = None;
        } else if A::size(&wanted.1.0) <= FEW {
            let rows = Arc::new(wanted.0.arrange(&wanted.1.0));
            (self.shown, self.asked) = (Some((wanted, rows)), None);
        } else if self.asked.as_ref().is_none_or(|asked| asked.0 != wanted.0) {
            // A newer source alone cancels nothing, or a busy cluster would never get its rows.
            self.asked = Some(wanted);
        }
        self.shown.as_ref().map(|(RowsQuestion(_, Shared(source)), rows)| (source.clone(), rows.clone()))
    }

    pub fn query(&self) -> Option<Query> {
        self.asked
            .as_ref()
            .map(|RowsQuestion(arrangement, source)| Query::new(RowsQuestion(arrangement.clone(), source.clone())))
    }
}
