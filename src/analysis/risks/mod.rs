//! What will break next.
