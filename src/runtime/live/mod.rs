//! The store that turns a live cluster into snapshots.
