//! The pod's node is cordoned for a drain that a disruption budget holds up.

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::Obstacle;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Key, Kind, Text, Time};
use crate::simulation::{EvictionDenial, eviction_denial};

entries! {
    STALLED = "drain-stalled",
        "Its node is cordoned, and all that is left on it are pods that a PDB keeps from being evicted",
        "Let the drain of {node|the node} end, by loosening {budget|the PDB} or adding a node for the pod that it \
         waits for. If you uncordon the node, stop whatever drains it first";
}

#[derive(Clone, Debug, PartialEq)]
pub struct StalledDrain {
    node: Text,
    pod: Key,
    budget: Key,
}

impl Rule for StalledDrain {
    fn entry(&self) -> &'static Entry {
        &STALLED
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        let budget = format!("PDB {}", self.budget);
        vec![
            STALLED
                .step(Check::describe(Kind::Pdb, &self.budget), &[("node", &self.node), ("budget", &budget)])
                .standing(Standing::First),
        ]
    }

    fn shared_cause(&self) -> Option<String> {
        self.headline()
    }
}

impl RemarkRule for StalledDrain {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let (Obstacle::Cordoned(_), scene) = (finding.obstacle, finding.scene) else { return None };
        let cluster = scene.context.cluster;
        scene.last.iter().map(|judged| judged.node).filter(|node| node.node.spec.unschedulable).find_map(|node| {
            let mut left = node.pod_infos().iter().map(|own| &own.pod).filter(|pod| !pod.is_tied_to_node());
            let pod = left.next()?;
            let EvictionDenial::Pdb { budget, .. } = eviction_denial(cluster, pod)? else { return None };
            let is_all_held = left.all(|other| eviction_denial(cluster, other).is_some());
            is_all_held.then(|| Self { node: node.name().clone(), pod: pod.key.clone(), budget })
        })
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        let Self { node, pod, budget } = self;
        format!("That looks like a drain that can't end: {pod} is left on {node}, and PDB {budget} allows no eviction.")
    }

    fn headline(&self) -> Option<String> {
        Some(format!("a PDB holds up the drain of {}", self.node))
    }
}
