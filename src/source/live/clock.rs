//! The server's time. Objects carry times by its clock, and a laptop's may be minutes off.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use crate::model::Time;

/// This machine's clock, set right by the dates of the server's replies. Clones share the setting.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    lead_in_milliseconds: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Time {
        Utc::now() + TimeDelta::milliseconds(self.lead_in_milliseconds.load(Ordering::Relaxed))
    }

    /// `date` is the header of a reply that has just come, `round_trip` after its request.
    pub(super) fn set(&self, date: &str, round_trip: Duration) {
        /// The header is cut to whole seconds.
        const PRECISION: TimeDelta = TimeDelta::seconds(1);

        let Ok(date) = DateTime::parse_from_rfc2822(date).map(|date| date.to_utc()) else { return };
        // A setting that could be right stays, so that ages don't jump back and forth.
        if !(date - PRECISION..=date + PRECISION * 2 + round_trip).contains(&self.now()) {
            let lead = date + PRECISION / 2 - Utc::now();
            log::info!("the server's clock is {:+} s from this machine's", lead.num_seconds());
            self.lead_in_milliseconds.store(lead.num_milliseconds(), Ordering::Relaxed);
        }
    }
}
