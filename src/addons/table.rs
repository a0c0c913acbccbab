//! The table of add-ons.

use super::addon::{Addon, Autoscaler};
use super::{cluster_autoscaler, karpenter, kueue, volcano};

pub static ADDONS: &[Addon] = &[karpenter::ADDON, cluster_autoscaler::ADDON, kueue::ADDON, volcano::ADDON];

pub fn autoscalers() -> impl Iterator<Item = &'static Autoscaler> {
    ADDONS.iter().filter_map(|addon| addon.autoscaler.as_ref())
}
