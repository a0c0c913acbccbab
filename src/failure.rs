//! When unpend itself fails: a panic becomes a value, and its details go to the log.

use std::any::Any;
use std::backtrace::Backtrace;
use std::panic::{self, AssertUnwindSafe};

use crate::model::Text;

/// What a panic said.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a bug in unpend ({0}); run it with --log-file FILE to report that")]
pub struct Bug(Text);

/// Keeps panics off the terminal, where they would smear the dashboard and bury a report's one line.
pub fn log_panics() {
    panic::set_hook(Box::new(|panic| log::error!("{panic}\n{}", Backtrace::capture())));
}

/// After a failure the caller must not use again what `work` was changing.
pub fn contain<T>(work: impl FnOnce() -> T) -> Result<T, Bug> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Bug(first_line(&*payload).into()))
}

fn first_line(payload: &dyn Any) -> &str {
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    message.and_then(|text| text.lines().next()).unwrap_or("a panic")
}
