//! The table of add-ons.

use super::addon::Addon;
use super::{cluster_autoscaler, karpenter, kueue, volcano};

pub static ADDONS: &[Addon] = &[karpenter::ADDON, cluster_autoscaler::ADDON, kueue::ADDON, volcano::ADDON];
