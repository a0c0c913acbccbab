//! Feeding the store, and deciding when its state is worth showing.

use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::needs::Needs;
use super::store::Store;
use crate::source::live::Update;

/// The shortest time between two snapshots.
const PACE: Duration = Duration::from_millis(100);

pub struct Pacer<'a> {
    store: &'a mut Store,
    updates: &'a Receiver<Update>,
    /// How long the first lists may be silent before only `needs` are waited for.
    grace: Duration,
    needs: Needs,
    last_listed: Instant,
}

impl<'a> Pacer<'a> {
    pub fn new(store: &'a mut Store, updates: &'a Receiver<Update>, grace: Duration, needs: Needs) -> Self {
        Self { store, updates, grace, needs, last_listed: Instant::now() }
    }

    /// Applies updates until they end or `show` breaks off. That is called at the start, and after a change as soon as
    /// the pace allows.
    pub fn run(&mut self, mut show: impl FnMut(&Store) -> ControlFlow<()>) -> ControlFlow<()> {
        loop {
            show(self.store)?;
            let shown = Instant::now();
            if self.await_change().and_then(|()| self.apply_until(shown + PACE)).is_none() {
                return ControlFlow::Continue(());
            }
        }
    }

    /// `None` once the updates have ended.
    fn await_change(&mut self) -> Option<()> {
        loop {
            let wait = if self.store.could_stop_waiting() {
                self.grace.saturating_sub(self.last_listed.elapsed())
            } else {
                Duration::MAX
            };
            // A busy cluster always has another update, so it may never come to a timeout.
            if wait.is_zero() {
                self.store.wait_only_for(self.needs);
                return Some(());
            }
            match self.updates.recv_timeout(wait) {
                Ok(update) => {
                    if self.apply(update) {
                        return Some(());
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
    }

    fn apply_until(&mut self, due: Instant) -> Option<()> {
        while let Some(wait) = due.checked_duration_since(Instant::now()) {
            match self.updates.recv_timeout(wait) {
                Ok(update) => drop(self.apply(update)),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
        Some(())
    }

    fn apply(&mut self, update: Update) -> bool {
        if matches!(update, Update::ListBegan(_) | Update::Listed(_) | Update::ListEnded(..) | Update::Retrying) {
            self.last_listed = Instant::now();
        }
        self.store.apply(update)
    }
}
