//! How a fix is carried out so that it holds: the lasting change, the pauses around the quick one, and the way back.

use itertools::Itertools;

use super::operations::{ByHand, Change, Operation, Patch, Recreation, Undo, in_values};
use super::remedy::AnyRemedy;
use crate::addons::Growth;
use crate::addons::owners::{Deployer, Drift, Pause, deployers_of};
use crate::cluster::Cluster;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub lasting: Vec<LastingChange>,
    /// The highest layer first, since that one would undo the pause of the next.
    pub pauses: Vec<Pause>,
    /// Half of a fix can be worse than none, so there are none unless every part has its own.
    pub changes: Vec<Operation>,
    pub by_hand: Option<ByHand>,
    pub growth: Option<Growth>,
}

/// A change to an object that a tool deploys, which has to be made at its source too.
#[derive(Clone, Debug, PartialEq)]
pub struct LastingChange {
    /// The one that deploys the object, and those above it.
    pub deployers: Vec<Deployer>,
    pub change: Change,
}

impl Plan {
    pub fn new(cluster: &Cluster, remedies: &[AnyRemedy]) -> Self {
        if remedies.iter().any(|remedy| remedy.is_outside_api()) {
            return Self { growth: remedies.iter().find_map(|remedy| remedy.growth(cluster)), ..Self::default() };
        }
        let mut changes: Vec<Operation> =
            match remedies.iter().map(|remedy| remedy.operations(cluster)).flatten_ok().collect() {
                Ok(changes) => changes,
                Err(why) => return Self::default().left_to_hand(why),
            };
        // A wait is for the sake of what follows it.
        changes.pop_if(|last| matches!(last, Operation::Await(..)));
        let lasting = changes.iter().filter_map(Operation::manifest_change).filter_map(|change| {
            let deployers = deployers_of(cluster, &change.object);
            (!deployers.is_empty()).then(|| LastingChange::new(cluster, deployers, change))
        });
        let mut plan = Self { lasting: lasting.collect(), changes, ..Self::default() };
        let is_cramped = |own: &&Recreation| !own.has_room_for_dry_run(cluster);
        if let Some(cramped) = plan.changes.iter().filter_map(Operation::recreation).find(is_cramped) {
            let why = ByHand::no_dry_run(&cramped.change.object);
            return plan.left_to_hand(why);
        }
        match plan.lasting.iter().map(LastingChange::pauses).flatten_ok().collect::<Result<Vec<_>, _>>() {
            Ok(pauses) => plan.pauses = pauses.into_iter().unique_by(|pause| pause.object.clone()).collect(),
            Err(why) => return plan.left_to_hand(why),
        }
        plan
    }

    pub fn left_to_hand(self, why: ByHand) -> Self {
        Self { lasting: self.lasting, by_hand: Some(why), ..Self::default() }
    }

    pub fn has_commands(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn operations(&self) -> Vec<Operation> {
        self.pauses.iter().map(|pause| steer(pause, false)).chain(self.changes.iter().cloned()).collect()
    }

    pub fn resumption(&self) -> Vec<Operation> {
        self.pauses.iter().rev().map(|pause| steer(pause, true)).collect()
    }

    /// With clauses on what they leave as it is, or on why there are none.
    pub fn undo(&self) -> (Vec<Operation>, Vec<String>) {
        let (mut inverses, mut lasting, mut needless) = (Vec::new(), Vec::new(), None);
        for undo in self.changes.iter().rev().map(Operation::undo) {
            match undo {
                Undo::By(inverse) => inverses.push(*inverse),
                Undo::Impossible(why) => lasting.insert(0, why),
                Undo::Needless(why) => needless = Some(why),
            }
        }
        if inverses.is_empty() && lasting.is_empty() {
            lasting.extend(needless.map(str::to_owned));
        }
        inverses.extend(self.resumption());
        (inverses, lasting)
    }
}

impl LastingChange {
    /// For a chart, it is to the values that give those fields, where they can be found.
    fn new(cluster: &Cluster, deployers: Vec<Deployer>, change: &Change) -> Self {
        let release = deployers
            .first()
            .filter(|own| own.source.chart.is_some())
            .and_then(|own| cluster.find_custom(own.object.as_ref()?));
        let change = release.and_then(|release| in_values(change, release)).unwrap_or_else(|| change.clone());
        Self { deployers, change }
    }

    fn pauses(&self) -> Result<Vec<Pause>, ByHand> {
        let mut all = Vec::new();
        for deployer in &self.deployers {
            match &deployer.drift {
                Drift::Overwritten { .. } => break,
                Drift::Unpausable(why) => return Err(ByHand(why.clone())),
                Drift::Reverted { pause, .. } => {
                    all.insert(0, pause.clone());
                    if pause.is_left_alone {
                        break;
                    }
                }
            }
        }
        Ok(all)
    }
}

fn steer(pause: &Pause, is_resumed: bool) -> Operation {
    let body = if is_resumed { &pause.resume } else { &pause.pause };
    Operation::Steer(Patch { field_manager: pause.field_manager, ..Patch::merge(pause.object.clone(), body.clone()) })
}
