//! A pod was resized down in place, and its node still holds the old amount for it.

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::Obstacle;
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::engine::Context;
use crate::fixes::{Check, NextStep, Standing};
use crate::model::{Key, Kind, PodResources, Resize, Resource, Time};
use crate::words::{rounded, spoken};

entries! {
    RESIZING = "held-by-resize",
        "The room that it needs is held by a pod whose resize the kubelet has not carried out",
        "Find out from the conditions of {pod|that pod} why its resize is not done, such as memory in use above the \
         new limit. Restarting it frees the room";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resizing {
    pod: Key,
    resource: Resource,
    /// Beyond what its spec asks.
    held: i64,
}

impl Rule for Resizing {
    fn entry(&self) -> &'static Entry {
        &RESIZING
    }

    fn next_steps(&self, _: &Inquiry<'_>) -> Vec<NextStep> {
        vec![RESIZING.step(Check::describe(Kind::Pod, &self.pod), &[("pod", &self.pod)]).standing(Standing::First)]
    }
}

impl RemarkRule for Resizing {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Obstacle::NoRoom(room) = finding.obstacle else { return None };
        let [short] = &room.nearest[..] else { return None };
        let Context { cluster, features, .. } = *finding.scene.context;
        let resized =
            cluster.node(&short.node)?.pod_infos().iter().filter(|own| own.pod.status().resize != Resize::default());
        let mut all = resized.map(|own| {
            let asked = PodResources::placed(&own.pod.spec, &Resize::default(), features).requests.get(&short.resource);
            let held = own.resources.requests.get(&short.resource).saturating_sub(asked);
            Self { pod: own.pod.key.clone(), resource: short.resource.clone(), held }
        });
        all.find(|own| own.held.saturating_add(short.free) >= short.request)
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        let held = spoken(&self.resource, rounded(&self.resource, self.held));
        format!(
            "{} is being resized, and still holds {held} more than its spec asks; the pod fits once that is done.",
            self.pod
        )
    }

    fn headline(&self) -> Option<String> {
        Some("a pod in mid-resize still holds its place".to_owned())
    }
}
