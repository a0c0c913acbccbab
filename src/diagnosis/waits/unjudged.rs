//! The cluster is loading or can't be read whole, so all that is known is what the scheduler said.

use super::rule::{Facts, Unplaced, WaitRule};
use crate::cluster::Gap;
use crate::diagnosis::caveats::Caveat;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::obstacles::NO_NODES;
use crate::diagnosis::rule::Rule;
use crate::model::Kind;
use crate::words::{Wording, quote};

entries! {
    UNJUDGED = "unjudged",
        "The cluster is loading or can't be read whole, so only the scheduler's message is known",
        "Let unpend see the nodes and the pods of all namespaces, with the role in assets/rbac.yaml or a fuller \
         dump";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unjudged {
    /// By the scheduler's word.
    has_no_nodes: bool,
}

impl Rule for Unjudged {
    fn entry(&self) -> &'static Entry {
        if self.has_no_nodes { &NO_NODES } else { &UNJUDGED }
    }
}

impl WaitRule for Unjudged {
    fn recognise(unplaced: &Unplaced<'_>) -> Option<Self> {
        let has_no_nodes = unplaced.facts.said.is_some_and(|said| said.starts_with("no nodes available"));
        unplaced.trusted.is_none().then_some(Self { has_no_nodes })
    }

    fn is_stuck(&self, facts: &Facts<'_>) -> bool {
        facts.said.is_some() || facts.is_overdue()
    }

    fn words(&self, facts: &Facts<'_>) -> Wording {
        let why = facts.caveats.iter().find_map(|caveat| match caveat {
            Caveat::Gap(Kind::Node, Gap::NotInFiles) => Some("the files hold no nodes"),
            Caveat::Gap(_, Gap::Loading) => Some("the cluster is still loading"),
            Caveat::Gap(Kind::Node, _) => Some("the nodes can't be read"),
            _ => None,
        });
        match facts.said.map(|said| quote::decoded(said)) {
            Some(_) if self.has_no_nodes => {
                Wording::new("the cluster has no nodes", "The scheduler says that the cluster has no nodes.")
            }
            Some(said) => Wording::new(format!("scheduler says: {said}"), quote::after("The scheduler says", &said))
                .then("It counts only the first filter that each node fails."),
            None => {
                let why = why.unwrap_or("not all pods can be seen");
                Wording::new(
                    format!("can't be judged: {why}"),
                    format!("It can't be judged, as {why}, and the scheduler has said nothing about it."),
                )
            }
        }
    }
}
