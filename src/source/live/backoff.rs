//! Pauses that grow with each failure.

use std::time::Duration;

pub struct Backoff {
    first: Duration,
    longest: Duration,
    failures: u32,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest, failures: 0 }
    }

    /// Counts a failure. The pause is up to a third shorter at random, so that clients don't all come back at once.
    pub fn next_pause(&mut self) -> Duration {
        let full = self.first.saturating_mul(2_u32.saturating_pow(self.failures)).min(self.longest);
        self.failures = self.failures.saturating_add(1);
        full.mul_f64(1.0 - fastrand::f64() / 3.0)
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest() {
        let mut backoff = Backoff::new(Duration::from_secs(3), Duration::from_secs(30));
        for full in [3, 6, 12, 24].into_iter().chain([30; 100]).map(Duration::from_secs) {
            assert!((full * 2 / 3..=full).contains(&backoff.next_pause()));
        }
        backoff.reset();
        assert!(backoff.next_pause() <= Duration::from_secs(3));
    }
}
