//! `unpend whatif`.
