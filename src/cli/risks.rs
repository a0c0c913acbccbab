//! `unpend risks`.
