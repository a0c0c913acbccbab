//! `DefaultPreemption`. Its search runs the other plugins' filters, and so is a part of the scheduling cycle.

use crate::engine::descriptor::Descriptor;

pub const PLUGIN: Descriptor = Descriptor { has_post_filter: true, ..Descriptor::BLANK };
