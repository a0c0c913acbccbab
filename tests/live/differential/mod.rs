//! unpend beside the real scheduler, on random clusters.
