//! The nodes that are left are no machines of the cluster's.

use super::rule::{Extent, ObstacleRule, Telling};
use crate::addons::Virtual;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rejected::{distinct, untolerated};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::fixes::{NextStep, Standing};
use crate::model::custom_kinds::marks::EKS_COMPUTE_TYPE;
use crate::model::{ControllerType, Operator, Requirement};
use crate::simulation::{Edit, NodeRule};
use crate::words::Wording;

entries! {
    DAEMON = "daemon-on-virtual-node",
        "It is a DaemonSet's pod for a virtual node, which runs none",
        "Keep the DaemonSet off virtual nodes, with a node affinity for {rule|their label to be absent}";
    NO_PROFILE = "fargate-profile-missed",
        "There are only Fargate nodes, and no Fargate profile took the pod when it was made",
        "See that a Fargate profile selects {namespace|its namespace} and the pod's labels (aws eks \
         list-fargate-profiles), then delete the pods or restart the rollout, since a profile only takes new pods";
    OPTED_OUT = "fargate-opted-out",
        "There are only Fargate nodes, and its template asks for EC2",
        "Take the annotation eks.amazonaws.com/compute-type off the pod template, with a Fargate profile in place \
         for {namespace|its namespace}. Or add an EC2 node group";
}

#[derive(Clone, Debug, PartialEq)]
pub struct VirtualNodes {
    entry: &'static Entry,
    sort: Virtual,
}

impl Rule for VirtualNodes {
    fn entry(&self) -> &'static Entry {
        self.entry
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let (key, value) = self.sort.label();
        let rule = Requirement { key: key.into(), operator: Operator::NotIn, values: vec![value.into()].into() };
        let namespace = format!("namespace {}", inquiry.object.namespace);
        let step = self
            .entry
            .step(inquiry.describe(), &[("rule", &rule), ("namespace", &namespace)])
            .standing(Standing::Alone);
        vec![if *self.entry == DAEMON {
            inquiry.by_edit(step, Edit::Affinity(NodeRule::Require(rule)))
        } else if *self.entry == NO_PROFILE {
            inquiry.by_retry(step)
        } else {
            step
        }]
    }
}

impl ObstacleRule for VirtualNodes {
    fn recognise(scene: &Scene<'_>) -> Option<Self> {
        let (cluster, pod) = (scene.context.cluster, scene.context.pod);
        if let [only] = &scene.last[..]
            && pod.is_managed_by(ControllerType::DaemonSet)
            && scene.stage > Stage::Labels
        {
            return Virtual::of(&only.node.node).map(|sort| Self { entry: &DAEMON, sort });
        }
        let is_fargate = |judged| untolerated(judged).any(|taint| Virtual::of_taint(taint) == Some(Virtual::Fargate));
        if scene.last.is_empty() || !distinct(&scene.all).all(is_fargate) || scene.stage == Stage::Pod {
            return None;
        }
        let template = cluster.workload(&cluster.workload_of(pod)).map(|workload| &workload.spec.template);
        let asked = template.and_then(|template| template.metadata.annotations.get(EKS_COMPUTE_TYPE));
        Some(Self {
            entry: if asked.is_some_and(|own| *own == "ec2") { &OPTED_OUT } else { &NO_PROFILE },
            sort: Virtual::Fargate,
        })
    }

    fn words(&self, _: &Telling<'_>) -> Wording {
        const ONE_POD: &str = "All nodes are Fargate's, and each is made for one pod and takes no other.";
        if *self.entry == DAEMON {
            let sort = if self.sort == Virtual::Fargate { "a Fargate node" } else { "a virtual node" };
            let story = format!("Its DaemonSet's tolerations got it a pod for {sort}, which has no place for one.");
            Wording::new(format!("meant for {sort}, which runs no DaemonSet"), story)
        } else if *self.entry == OPTED_OUT {
            Wording::new("asks for EC2, and there is only Fargate", ONE_POD).then(format!(
                "Its template has the annotation {EKS_COMPUTE_TYPE}: ec2, so no Fargate profile takes it."
            ))
        } else {
            Wording::new("no Fargate profile took it", ONE_POD).then(
                "No Fargate profile matched this pod when it was created, so it was not given to fargate-scheduler.",
            )
        }
    }

    fn extent(&self) -> Extent {
        Extent::AllNodes
    }
}
