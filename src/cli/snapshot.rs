//! `unpend snapshot`.
