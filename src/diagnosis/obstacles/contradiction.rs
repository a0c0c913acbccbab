//! Each of the pod's demands holds on some nodes, but on none together.

use itertools::Itertools;

use super::rule::{Extent, ObstacleRule, Telling};
use crate::cluster::NodeSet;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::label_fault::{Clause, LabelFault, clause};
use crate::diagnosis::phrases::PinnedDisk;
use crate::diagnosis::reasons::{self, brief};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::engine::{DeviceFault, Reason};
use crate::fixes::{Check, NextStep, Standing};
use crate::words::{self, Wording, nodes};

entries! {
    CONTRADICTION = "rules-contradict",
        "Each of the pod's demands holds on some nodes, but on none together",
        "Add a node that meets them all, or drop one of them";
    VOLUMES_APART = "volumes-apart",
        "Its volumes are in different zones, or on different nodes",
        "Make one of its volumes anew in the zone or on the node of the other, from a snapshot if it holds data. Use \
         a StorageClass with WaitForFirstConsumer, so that it doesn't happen again";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contradiction(Vec<(Clause, NodeSet)>);

impl Rule for Contradiction {
    fn entry(&self) -> &'static Entry {
        let is_disk = |(clause, _): &(Clause, NodeSet)| matches!(clause, Clause::Avoiding(reason) if PinnedDisk::of(reason).is_some());
        if self.0.iter().all(is_disk) { &VOLUMES_APART } else { &CONTRADICTION }
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        if *self.entry() == CONTRADICTION {
            return vec![CONTRADICTION.step(Check::get_all("nodes", &["--show-labels"]), &[])];
        }
        vec![VOLUMES_APART.step(Check::get(&inquiry.object.namespace, "pvc"), &[]).standing(Standing::Alone)]
    }
}

impl ObstacleRule for Contradiction {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        if let Some(LabelFault::Apart(clauses)) = &scene.label_fault {
            return Some(Self(clauses.clone()));
        }
        if scene.needs.is_empty() || scene.unmet_need().is_some() {
            return None;
        }
        let needs = scene.needs.iter().map(|(need, having)| (Clause::Avoiding((*need).clone()), having.clone()));
        let earlier = scene.cuts.iter().filter_map(|cut| match &cut.groups.first()?.reason {
            Reason::Label { origin, .. } => Some((clause(scene.context, *origin), cut.left.clone())),
            reason => Some((Clause::Avoiding(reason.clone()), scene.without(reason))),
        });
        let clauses = needs.chain(earlier).collect_vec();
        (clauses.len() > 1).then_some(Self(clauses))
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        let clauses = &self.0[..];
        let parties = clauses.iter().map(|(clause, _)| describe(clause).0).unique().collect_vec();
        let headline = match (&parties[..], clauses) {
            ([_], [(Clause::Labels(origin, _), _), ..]) => {
                format!("no node has all that its {} wants", reasons::origin(*origin))
            }
            ([_], [(Clause::Avoiding(reason), _), ..]) if reason.claim().is_some() => {
                "no node can reach all of its volumes".to_owned()
            }
            ([_], _) => "no node has all that it needs".to_owned(),
            (several, _) => format!("{} share no node", words::list(several)),
        };
        let parts = clauses.iter().map(|(clause, set)| format!("{} {}", describe(clause).1, nodes(set))).join("; ");
        let all = if clauses.len() == 2 { "both" } else { "all" };
        Wording::new(headline, format!("No node satisfies {all} of these: {parts}."))
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }
}

/// What a clause is called in a headline, and what it says, to be followed by its nodes.
fn describe(clause: &Clause) -> (String, String) {
    let reason = match clause {
        Clause::Labels(origin, terms) => {
            let origin = reasons::origin(*origin);
            let mut rules = terms.iter().map(|term| term.requirements().join(","));
            return (origin.to_owned(), format!("its {origin} {} matches", rules.join(" or ")));
        }
        Clause::Avoiding(reason) => reason,
    };
    if let Some(disk) = PinnedDisk::of(reason) {
        return ("disk".to_owned(), format!("PVC {}, usable on", disk.binding()));
    }
    match reason {
        Reason::Short { resource, .. } => (resource.to_string(), format!("{resource} is offered by")),
        Reason::SpreadLabelMissing(key) => ("spread".to_owned(), format!("the {key} label that it spreads over is on")),
        Reason::NoVolume { claim, .. } | Reason::NoStorage { claim, .. } => {
            ("claim".to_owned(), format!("PVC {claim} can get a volume on"))
        }
        Reason::Device(DeviceFault::TooFew { claim, .. }) => {
            ("devices".to_owned(), format!("devices for claim {claim} are on"))
        }
        Reason::DriverMissing(driver) => ("CSI driver".to_owned(), format!("CSI driver {driver} is installed on")),
        reason => ("other needs".to_owned(), format!("\"{}\" is true of all but", brief(reason))),
    }
}
