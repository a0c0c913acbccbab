//! Helpers for the unit tests.

use proptest::test_runner::{Config, RngSeed};

/// Property tests run the same cases every time, so that a failure is never a matter of luck.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
