//! Who has a say in a workload, in words.

use itertools::Itertools;

use crate::addons::owners::{Chain, Deployer, Drift, Operator};
use crate::cluster::Cluster;
use crate::model::WorkloadId;

/// `None` if nothing stands above it. What becomes of a patch comes before the long names of the tool's own objects.
pub fn line(cluster: &Cluster, id: &WorkloadId) -> Option<String> {
    let chain = Chain::of(cluster, id);
    let owners = chain.owners.iter().skip(usize::from(Operator::of(&chain.owners[0]).is_none())).map(|owner| {
        match cluster.metadata_at(owner) {
            None if owner.as_workload().kind.is_owning_pod() => owner.title(),
            None => format!("{} (which {})", owner.title(), cluster.why_unseen(owner)),
            Some(_) => owner.title(),
        }
    });
    let deployers = chain.deployers.iter().map(|deployer| match &deployer.source.path {
        Some(path) => format!("{}, path {path}", deployer.name()),
        None => deployer.name(),
    });
    let deployers = deployers.collect_vec().join(", under ");
    let tool = chain.deployers.first().map(|first| format!("{} ({deployers})", drift(first)));
    let owners = Some(owners.collect_vec().join(", under ")).filter(|text| !text.is_empty());
    Some(owners.into_iter().chain(tool).join("; ")).filter(|text| !text.is_empty())
}

/// What the tool does about a change that is made by hand, as a clause.
pub fn drift(deployer: &Deployer) -> String {
    match &deployer.drift {
        Drift::Overwritten { when } => format!("{} overwrites a patch {when}", deployer.tool),
        Drift::Reverted { when, .. } => format!("{} reverts a patch {when}", deployer.tool),
        Drift::Unpausable(why) => why.clone(),
    }
}

/// Where a lasting change goes, to follow "in". The first of `deployers` is the one that deploys the object.
pub fn source(deployers: &[Deployer]) -> String {
    let repository = deployers.iter().find_map(|deployer| {
        let source = &deployer.source;
        let details = [("path", &source.path), ("at", &source.revision)].into_iter();
        let details = details.filter_map(|(word, value)| Some(format!("{word} {}", value.as_ref()?)));
        source
            .repository
            .as_ref()
            .filter(|_| source.elsewhere.is_none())
            .map(|url| [url.to_string()].into_iter().chain(details).join(", "))
    });
    let Some(first) = deployers.first() else { return String::new() };
    let values = first.source.chart.as_ref().map(|chart| format!("the values for chart {chart}"));
    let places = first.source.elsewhere.clone().or(values).into_iter().chain(repository).join(", in ");
    if places.is_empty() { format!("the source of {}", first.name()) } else { places }
}
