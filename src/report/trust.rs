//! How far to trust a verdict: the self-check, caveats, and gaps in the data.

use itertools::Itertools;

use super::document::{Span, Tone};
use crate::addons::queueing::Doubt;
use crate::cluster::{Cluster, Gap};
use crate::diagnosis::{Caveat, SelfCheck, Suspect};
use crate::model::{Kind, Need, Time, Version};
use crate::words;

/// For a title.
pub fn check_mark(check: &SelfCheck) -> Option<Span> {
    match check {
        SelfCheck::Agrees => Some(Tone::Good.on("✓ agrees with the scheduler")),
        SelfCheck::Stale => Some(Tone::Warn.on("~ scheduler's message is stale")),
        SelfCheck::Differs(_) => Some(Tone::Bad.on("✗ differs from the scheduler")),
        SelfCheck::None => None,
    }
}

/// Why the scheduler's message and ours aren't the same.
pub fn discrepancy(check: &SelfCheck) -> Option<String> {
    Some(match check {
        SelfCheck::Agrees | SelfCheck::None => return None,
        SelfCheck::Stale => "The cluster has changed since; it retries within five minutes.".to_owned(),
        SelfCheck::Differs(Suspect::ForeignReason(reason)) => {
            format!(
                "No built-in filter says \"{reason}\", so an extender or an out-of-tree plugin is probably at work."
            )
        }
        SelfCheck::Differs(Suspect::PartialView) => "unpend can't see all that the scheduler sees.".to_owned(),
        SelfCheck::Differs(Suspect::Profile) => {
            "It probably runs a custom profile, other feature gates or an extender; \
             pass --scheduler-config or --feature-gates."
                .to_owned()
        }
    })
}

fn gap(kind: Kind, gap: &Gap) -> String {
    let state = match gap {
        Gap::Loading => "still loading".to_owned(),
        Gap::Forbidden => "forbidden".to_owned(),
        Gap::OnlyNamespace(namespace) => format!("forbidden outside namespace {namespace}"),
        Gap::NotServed => "not served".to_owned(),
        Gap::Failed(why) => why.to_string(),
        Gap::NotInFiles => "none in the files".to_owned(),
    };
    format!("{}: {state}", kind.api().resource_name())
}

fn unknown_version(version: Version) -> String {
    format!("Kubernetes {version} is outside the known range; judged as {}", version.nearest_known())
}

pub fn caveat(caveat: &Caveat) -> String {
    match caveat {
        Caveat::Gap(Kind::Pod, missing @ Gap::OnlyNamespace(_)) => {
            format!("{}, so requested amounts are lower bounds", gap(Kind::Pod, missing))
        }
        Caveat::Gap(kind, missing) => gap(*kind, missing),
        Caveat::Skipped(kind, count) => format!("{}: {count} could not be decoded", kind.api().resource_name()),
        Caveat::Data(text) | Caveat::Undecided(text) => text.to_string(),
        Caveat::UnknownVersion(version) => unknown_version(*version),
        Caveat::Advisory(scheduler) => {
            format!("the pod is for {scheduler}; this verdict is the default profile's, and only advisory")
        }
        Caveat::Unseen(part) => format!("the profile's {part} can't be seen from the API"),
        Caveat::DevicesOff => {
            "its device claims were not checked; pass --feature-gates DynamicResourceAllocation=true (1.33 or later)"
                .to_owned()
        }
        Caveat::DeviceField(field) => format!("devices here have {field}, which unpend doesn't model for this version"),
        Caveat::Gang => {
            "it belongs to a gang, which is placed whole or not at all; only this pod was judged".to_owned()
        }
        Caveat::Queue(system, doubt) => match doubt {
            Doubt::Gap(kind, missing) => gap(*kind, missing),
            Doubt::Settings => format!("{system}'s configuration is not in sight, so its defaults are assumed"),
            Doubt::NotModelled(feature) => format!("{feature} in {system} is not modelled"),
            Doubt::UnseenHolders => "not all that hold quota are in sight".to_owned(),
            Doubt::Overdue => format!("{system} should have admitted it by now, and may be down"),
        },
    }
}

/// One sentence for all of them.
pub fn doubts(caveats: impl Iterator<Item = Caveat>) -> Option<String> {
    let text = caveats.map(|own| caveat(&own)).unique().join("; ");
    (!text.is_empty()).then(|| words::sentence(&text))
}

/// What is missing from the data as a whole. Usage is left to [`missing_usage`].
pub fn warnings(cluster: &Cluster) -> Vec<String> {
    let coverage = &cluster.coverage;
    let is_news = |(kind, gap): &(Kind, &Gap)| match gap {
        _ if kind.need() == Need::Never => false,
        Gap::NotInFiles => matches!(kind, Kind::Node | Kind::Pod),
        Gap::Loading | Gap::NotServed => false,
        Gap::Forbidden | Gap::OnlyNamespace(_) | Gap::Failed(_) => true,
    };
    let gaps = coverage.gaps().filter(is_news).map(|(kind, missing)| gap(kind, missing));
    let skipped = coverage
        .skipped()
        .map(|(kind, count, last)| format!("{} and skipped ({last})", caveat(&Caveat::Skipped(kind, count))));
    let version =
        Some(cluster.features().version()).filter(|version| version.nearest_known() != *version).map(unknown_version);
    gaps.chain(skipped)
        .chain(coverage.caveats.iter().chain(&coverage.notes).map(ToString::to_string))
        .chain(version)
        .collect()
}

/// Why usage is `n/a`, or how old it is if that is too old to pass for current.
pub fn missing_usage(cluster: &Cluster, now: Time) -> Option<String> {
    const FRESH_SECONDS: i64 = 300;

    let metrics = &cluster.objects().node_metrics;
    if let Some(newest) = metrics.iter().filter_map(|sample| sample.timestamp).max() {
        return ((now - newest).num_seconds() > FRESH_SECONDS)
            .then(|| format!("usage is {} old", words::age(Some(newest), now)));
    }
    let why = match cluster.coverage.gap(Kind::NodeMetrics) {
        _ if !metrics.is_empty() => return None,
        Some(Gap::NotServed) => "the cluster has no metrics API".to_owned(),
        Some(Gap::NotInFiles) => "the files hold no node metrics".to_owned(),
        Some(missing) => gap(Kind::NodeMetrics, missing),
        None => "the metrics API reports no nodes".to_owned(),
    };
    Some(format!("usage is n/a: {why}"))
}
