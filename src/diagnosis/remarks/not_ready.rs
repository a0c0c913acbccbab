//! What the kubelet says, where the pod has only closed nodes to go to. It often names a missing network plugin.

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::model::{Text, Time};
use crate::words::quote;

#[derive(Clone, Debug, PartialEq)]
pub struct NotReady {
    node: Text,
    why: Text,
}

impl RemarkRule for NotReady {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Scene { stage, ref last, .. } = *finding.scene;
        let mut closed = last.iter().filter(|_| stage == Stage::Closed);
        let (node, why) =
            closed.find_map(|judged| Some((judged.node, judged.node.node.unready()?.message.non_empty()?)))?;
        Some(Self { node: node.name().clone(), why: why.clone() })
    }

    fn sentence(&self, _: Time) -> String {
        quote::after(&format!("The Ready condition of {} says", self.node), &self.why)
    }
}
