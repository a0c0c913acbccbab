//! Making a released volume available again.

use std::fmt;
use std::sync::Arc;

use super::arguments::Arguments;
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::cluster::Cluster;
use crate::model::{Object, PersistentVolume, Text};
use crate::simulation::claims;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

#[derive(Clone, Debug, PartialEq)]
pub struct Reuse(pub Text);

impl Verb for Reuse {
    const FORMS: &[Form] = &[Form::new("reuse VOLUME", "make a released volume available")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self(arguments.word()?.trim_start_matches("pv/").into()))
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        if typed.len() == 1 {
            offers.add(released(offers.cluster).map(|volume| volume.metadata.name.as_str()));
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let world = &mut simulation.world;
        let Some(volume) = released(world.cluster()).find(|volume| volume.metadata.name == self.0) else {
            let names = released(world.cluster()).map(|volume| volume.metadata.name.as_str());
            return Err(StepError::unknown(&self.0, "a released volume", names));
        };
        let mut volume = PersistentVolume::clone(volume);
        volume.spec.claim_ref = None;
        volume.status.phase = "Available".into();
        let class = volume.class().cloned();
        world.put(Object::Pv(Arc::new(volume)));
        claims::resubmit(world, |claim| claim.class() == class.as_ref());
        Ok(())
    }
}

impl fmt::Display for Reuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reuse {}", self.0)
    }
}

fn released(cluster: &Cluster) -> impl Iterator<Item = &Arc<PersistentVolume>> {
    cluster.objects().pvs.iter().filter(|volume| volume.status.phase == "Released")
}
