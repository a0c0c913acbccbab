//! `unpend explain`.
