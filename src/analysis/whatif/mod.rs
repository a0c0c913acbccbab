//! Hypothetical changes, run on a fork of the snapshot.
