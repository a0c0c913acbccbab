//! Agreement with recorded verdicts of the real scheduler.
