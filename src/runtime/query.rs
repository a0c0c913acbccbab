//! How the dashboard has things worked out for it: a typed question, and the same with its type erased for the workers.

use std::any::{Any, TypeId};
use std::sync::Arc;

use foldhash::HashMap;

use super::view::{Memory, View};
use crate::failure::{self, Bug};
use crate::simulation::CancelToken;

/// Equal questions have the same answer on the same view.
pub trait Question: PartialEq + Send + Sync + 'static {
    type Answer: Send + Sync + 'static;

    const PACE: Pace = Pace::Steady;

    /// `None` if there is no answer yet, or it was cancelled.
    fn answer(&self, view: &View, token: &CancelToken, memory: &mut Memory) -> Option<Self::Answer>;

    /// For a question whose progress is shown.
    fn token(&self) -> CancelToken {
        CancelToken::default()
    }
}

/// How an answer follows a cluster that keeps changing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Within a second.
    Fresh,
    Steady,
    /// It takes simulations.
    Slow,
    /// It takes seconds on a large cluster, so it gets threads of its own: verdicts must not queue behind it.
    Background,
    /// It doesn't depend on the latest snapshot.
    Once,
}

trait AnyQuestion: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
    fn pace(&self) -> Pace;
    fn any_token(&self) -> CancelToken;
    fn any_answer(&self, view: &View, token: &CancelToken, memory: &mut Memory) -> Option<Arc<dyn Any + Send + Sync>>;
}

impl<Q: Question> AnyQuestion for Q {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn pace(&self) -> Pace {
        Q::PACE
    }

    fn any_token(&self) -> CancelToken {
        self.token()
    }

    fn any_answer(&self, view: &View, token: &CancelToken, memory: &mut Memory) -> Option<Arc<dyn Any + Send + Sync>> {
        Some(Arc::new(self.answer(view, token, memory)?))
    }
}

/// A question of any type.
#[derive(Clone)]
pub struct Query(Arc<dyn AnyQuestion>);

impl PartialEq for Query {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(other.question())
    }
}

impl Query {
    pub fn new(question: impl Question) -> Self {
        Self(Arc::new(question))
    }

    fn question(&self) -> &dyn Any {
        &*self.0
    }

    pub(super) fn kind(&self) -> TypeId {
        self.question().type_id()
    }

    pub(super) fn pace(&self) -> Pace {
        self.0.pace()
    }

    pub fn token(&self) -> CancelToken {
        self.0.any_token()
    }

    pub fn answer(&self, view: &View, token: &CancelToken, memory: &mut Memory) -> Option<Answer> {
        let answer = self.answer_with(|| self.0.any_answer(view, token, memory))?;
        if answer.value.is_err() {
            *memory = Memory::default();
        }
        token.check().ok().map(|()| answer)
    }

    /// A panic is an answer too.
    pub fn answer_with(&self, work: impl FnOnce() -> Option<Arc<dyn Any + Send + Sync>>) -> Option<Answer> {
        Some(Answer { query: self.clone(), value: failure::contain(work).transpose()? })
    }
}

pub struct Answer {
    query: Query,
    value: Result<Arc<dyn Any + Send + Sync>, Bug>,
}

impl Answer {
    /// With its question, if that is a `Q`.
    pub fn of<Q: Question>(&self) -> Option<(&Q, Arc<Q::Answer>)> {
        Some((self.query.question().downcast_ref()?, self.value.clone().ok()?.downcast().ok()?))
    }

    /// What went wrong, if the question is a `Q`.
    pub fn bug_in<Q: Question>(&self) -> Option<&Bug> {
        self.value.as_ref().err().filter(|_| self.query.question().is::<Q>())
    }
}

/// The latest answer of each kind. Each may lag the snapshot a little.
#[derive(Default)]
pub struct Answers(HashMap<TypeId, Answer>);

impl Answers {
    pub fn insert(&mut self, answer: Answer) {
        self.0.insert(answer.query.kind(), answer);
    }

    /// What came in place of the answer to a query that `is_asked`.
    pub fn bug(&self, is_asked: impl Fn(&Query) -> bool) -> Option<&Bug> {
        self.0.values().find_map(|answer| answer.value.as_ref().err().filter(|_| is_asked(&answer.query)))
    }

    /// To whichever `Q` was answered last.
    pub fn latest<Q: Question>(&self) -> Option<Arc<Q::Answer>> {
        self.0.get(&TypeId::of::<Q>())?.of::<Q>().map(|(_, answer)| answer)
    }

    /// To this very question.
    pub fn to<Q: Question>(&self, question: &Q) -> Option<Arc<Q::Answer>> {
        let (asked, answer) = self.0.get(&TypeId::of::<Q>())?.of::<Q>()?;
        (asked == question).then_some(answer)
    }
}

/// Compared by identity.
#[derive(Debug)]
pub struct Shared<T>(pub Arc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
