//! The table of add-ons.

use super::addon::{Addon, Autoscaler};
use super::queueing::Admitter;
use super::{cluster_autoscaler, gangs, karpenter, kueue, volcano};

pub static ADDONS: &[Addon] =
    &[karpenter::ADDON, cluster_autoscaler::ADDON, kueue::ADDON, volcano::ADDON, gangs::ADDON];

pub fn autoscalers() -> impl Iterator<Item = &'static Autoscaler> {
    ADDONS.iter().filter_map(|addon| addon.autoscaler.as_ref())
}

pub fn admitters() -> impl Iterator<Item = &'static dyn Admitter> {
    ADDONS.iter().filter_map(|addon| addon.admitter)
}
