//! Custom resources, one file for each project.

pub mod argo;
