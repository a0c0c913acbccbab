//! Candidates for a node selector or node affinity that the node doesn't meet.

use super::candidates::{Candidate, Case};
use super::remedy::{Impact, Remedy};
use crate::cluster::NodeInfo;
use crate::engine::Origin;
use crate::model::{ControllerType, Operator, Requirement, Text};
use crate::simulation::{Edit, LabelChange, NodeRule, nearest};

/// Whether the label states a fact about the machine, which writing it by hand would falsify.
fn is_fact(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_control_plane = key.ends_with("/control-plane") || key.ends_with("/master");
    is_control_plane
        || (domain.ends_with("kubernetes.io") && !domain.starts_with("node-role."))
        || domain == "nvidia.com"
        || domain.starts_with("karpenter.")
}

/// The node's key that `key` is a slip or an older name for.
pub fn meant_key<'a>(node: &'a NodeInfo, key: &str) -> Option<&'a Text> {
    let last = |key: &str| key.rsplit('/').next().map(str::to_lowercase);
    let keys = || node.labels().keys();
    let typo = nearest(key, keys().map(Text::as_str)).filter(|near| strsim::osa_distance(near, key) <= 2);
    keys().find(|own| Some(own.as_str()) == typo).or_else(|| keys().find(|own| last(own) == last(key)))
}

pub fn mend(
    case: &Case<'_>,
    node: &NodeInfo,
    origin: Origin,
    rule: &Requirement,
    found: Option<&Text>,
) -> Vec<Candidate> {
    let key = &rule.key;
    let mut all = Vec::new();
    let wanted = rule.values.first().filter(|_| rule.operator == Operator::In);
    if let Some(value) =
        wanted.or(Some(&Text::default()).filter(|_| rule.operator == Operator::Exists)).filter(|_| !is_fact(key))
    {
        let impact = if found.is_some() { Impact::Disruptive } else { Impact::Concession };
        all.push(Candidate::new(
            impact,
            Remedy::LabelNode { node: node.name().clone(), change: LabelChange::set(key, value) },
        ));
    }
    // Changing where a DaemonSet runs would give up on its node, not get the pod onto it.
    if origin == Origin::Profile || case.workload.controller_type() == ControllerType::DaemonSet {
        return all;
    }

    let is_selector = origin == Origin::NodeSelector;
    let ask_for = |key: &Text, values: Vec<Text>| match &values[..] {
        [.., value] if is_selector => Edit::Select(vec![LabelChange::set(key, value)]),
        _ => Edit::Affinity(NodeRule::Require(Requirement {
            key: key.clone(),
            operator: Operator::In,
            values: values.into(),
        })),
    };
    let drop = if is_selector {
        Edit::Select(vec![LabelChange::remove(key)])
    } else {
        Edit::Affinity(NodeRule::Drop(key.clone()))
    };
    let is_met_nowhere = !case.cluster.nodes().iter().any(|other| rule.matches(other.labels()));
    // An image built for one kind of machine won't start on another.
    let concession =
        if key.ends_with("/arch") || key.ends_with("/os") { Impact::LastResort } else { Impact::Concession };
    let mut own = Vec::new();
    match (wanted, found) {
        (Some(wanted), Some(found)) => {
            let is_flag = |value: &Text| ["", "true", "yes", "1"].contains(&value.to_lowercase().as_str());
            let is_typo =
                nearest(wanted, [found.as_str()]).is_some() && !wanted.ends_with(|c: char| c.is_ascii_digit());
            let is_slip = is_met_nowhere && !key.ends_with("zone") && (is_typo || (is_flag(wanted) && is_flag(found)));
            if is_slip {
                return vec![case.edit(Impact::Correction, ask_for(key, vec![found.clone()]))];
            }
            own.push(case.edit(concession, ask_for(key, rule.values.iter().chain([found]).cloned().collect())));
        }
        (Some(_), None) if is_met_nowhere => {
            let meant = meant_key(node, key).and_then(|meant| Some((meant, node.labels().get(meant)?)));
            if let Some((meant, value)) = meant.filter(|(_, value)| rule.values.contains(value)) {
                let edits = vec![drop.clone(), ask_for(meant, vec![value.clone()])];
                own.push(Candidate::new(Impact::Correction, Remedy::Edit { target: case.workload.clone(), edits }));
            }
        }
        _ => {}
    }
    own.push(case.edit(concession, drop));
    own.into_iter().chain(all).collect()
}
