//! Listing and watching a cluster.
