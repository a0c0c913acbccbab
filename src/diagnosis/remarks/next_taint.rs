//! A taint that waits behind the obstacle, on the nodes that the pod was evidently meant for.

use itertools::Itertools;

use super::rule::{Finding, RemarkRule};
use crate::addons::is_transient;
use crate::diagnosis::entry::Entry;
use crate::diagnosis::obstacles::{NoSuchLabel, Obstacle, looks_equipped};
use crate::diagnosis::rejected::{RejectedNode, lasting_taints};
use crate::model::{Taint, Time};

pub const ENTRIES: &[Entry] = &[];

#[derive(Clone, Debug, PartialEq)]
pub struct NextTaint {
    taint: Taint,
    tolerated: bool,
}

impl RemarkRule for NextTaint {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let is_meant = |judged: &&RejectedNode<'_>| match finding.obstacle {
            Obstacle::NotAdvertised(unmet) => looks_equipped(judged.node, &unmet.resource),
            Obstacle::NoSuchLabel(NoSuchLabel { rule, hints, .. }) => {
                hints.meant_value().is_some_and(|value| judged.label(&rule.key) == Some(value))
            }
            _ => false,
        };
        let meant = finding.scene.all.iter().filter(is_meant).collect_vec();
        let open = meant.iter().find(|judged| lasting_taints(judged).next().is_none());
        let taint = match open {
            Some(open) => open.node.node.spec.taints.iter().find(|taint| taint.repels() && !is_transient(taint)),
            None => lasting_taints(meant.first()?).next(),
        };
        Some(Self { taint: taint?.clone(), tolerated: open.is_some() })
    }

    fn sentence(&self, _: Time) -> String {
        if self.tolerated {
            "The pod already tolerates the taint there.".to_owned()
        } else {
            format!("The pod would also have to tolerate {} there.", self.taint)
        }
    }
}
