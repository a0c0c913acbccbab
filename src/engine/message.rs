//! The scheduler's own words, byte for byte.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::plugins::Plugin;
use super::reason::{Origin, PvcFault, Reason};
use super::rejection::Rejection;
use crate::model::{Feature, Features, Resource};

impl Reason {
    pub fn scheduler_text(&self, features: Features) -> Cow<'static, str> {
        let either = |feature, new, old| if features.has(feature) { new } else { old };
        Cow::Borrowed(match self {
            Self::Cordoned => "node(s) were unschedulable",
            Self::OtherNodeNamed(_) => "node(s) didn't match the requested node name",
            Self::Taint(taint) if features.has(Feature::TaintReasonNamesKey) => {
                return format!("node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value).into();
            }
            Self::Taint(_) => "node(s) had untolerated taint(s)",
            Self::Label { origin: Origin::Profile, .. } | Self::NoTerms(Origin::Profile) => {
                "node(s) didn't match scheduler-enforced node affinity"
            }
            Self::Label { .. } | Self::NoTerms(_) => "node(s) didn't match Pod's node affinity/selector",
            Self::NamesConflict => "pod affinity terms conflict",
            Self::NarrowedOut => "node is filtered out by the prefilter result",
            Self::PortTaken { .. } => "node(s) didn't have free ports for the requested pod ports",
            Self::Short { resource: Resource::Pods, .. } => "Too many pods",
            Self::Short { resource: Resource::Cpu, .. } => "Insufficient cpu",
            Self::Short { resource: Resource::Memory, .. } => "Insufficient memory",
            Self::Short { resource, .. } => return format!("Insufficient {resource}").into(),
            Self::Pvc { claim, fault } => return claim_text(claim, fault).into(),
            Self::PvcInUse { .. } => either(
                Feature::NewSinglePodClaimReason,
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
                "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode",
            ),
            Self::DiskInUse { .. } => "node(s) had no available disk",
            Self::VolumeLimit { .. } => "node(s) exceed max volume count",
            Self::DriverMissing(driver) => return format!("{driver} CSI driver is not installed on the node").into(),
            Self::VolumeElsewhere { .. } => either(
                Feature::NewVolumeAffinityReason,
                "node(s) didn't match PersistentVolume's node affinity",
                "node(s) had volume node affinity conflict",
            ),
            Self::VolumeGone { .. } => "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
            Self::VolumeInOtherZone { .. } => "node(s) had no available volume zone",
            Self::NoVolume { .. } => "node(s) didn't find available persistent volumes to bind",
            Self::NoStorage { .. } => "node(s) did not have enough free storage",
            Self::SpreadLabelMissing(_) => {
                "node(s) didn't match pod topology spread constraints (missing required label)"
            }
            Self::Skew { .. } => "node(s) didn't match pod topology spread constraints",
            Self::NoNeighbour { .. } => "node(s) didn't match pod affinity rules",
            Self::Avoids { .. } => "node(s) didn't match pod anti-affinity rules",
            Self::RepelledBy { .. } => "node(s) didn't satisfy existing pods anti-affinity rules",
            Self::InvalidSelector(rule) => return format!("parsing pod: invalid selector requirement {rule}").into(),
            Self::Device(fault) => return fault.scheduler_text(),
            Self::Lacks(capability, _) => capability.scheduler_text,
            Self::Error(text) => return text.to_string().into(),
        })
    }
}

fn claim_text(claim: &str, fault: &PvcFault) -> String {
    match fault {
        PvcFault::Missing => format!("persistentvolumeclaim \"{claim}\" not found"),
        PvcFault::EphemeralMissing => {
            format!("waiting for ephemeral volume controller to create the persistentvolumeclaim \"{claim}\"")
        }
        PvcFault::Lost { volume } => {
            format!("persistentvolumeclaim \"{claim}\" bound to non-existent persistentvolume \"{volume}\"")
        }
        PvcFault::Terminating => format!("persistentvolumeclaim \"{claim}\" is being deleted"),
        PvcFault::OwnedByAnother { pod, namespace } => {
            format!("PVC {namespace}/{claim} was not created for pod {namespace}/{pod} (pod is not owner)")
        }
        PvcFault::Unbound => "pod has unbound immediate PersistentVolumeClaims".to_owned(),
        PvcFault::VolumeMissing { volume } => format!("persistentvolume \"{volume}\" not found"),
    }
}

/// Splits a node's rejections into runs, one for each reason that the scheduler would name if it asked every plugin.
///
/// A plugin stops at its first finding, except for two that name each. The rest of a run are the findings that it
/// skips.
pub fn reported(rejections: &[Rejection]) -> impl Iterator<Item = &[Rejection]> {
    rejections.chunk_by(|earlier, later| {
        earlier.plugin == later.plugin
            && match (&earlier.reason, &later.reason) {
                (_, Reason::Short { .. }) => false,
                (
                    Reason::VolumeElsewhere { .. } | Reason::VolumeGone { .. },
                    Reason::NoVolume { .. } | Reason::NoStorage { .. },
                ) => later.plugin != Plugin::VolumeBinding,
                _ => true,
            }
    })
}

/// The reasons that the scheduler records for a node: those of the first plugin that fails.
pub fn recorded(rejections: &[Rejection]) -> impl Iterator<Item = &Reason> {
    let first_plugin = rejections.chunk_by(|a, b| a.plugin == b.plugin).next().unwrap_or_default();
    reported(first_plugin).filter_map(|run| run.first()).map(|rejection| &rejection.reason)
}

#[derive(Default)]
pub struct Histogram(BTreeMap<Cow<'static, str>, usize>);

impl Histogram {
    pub fn add(&mut self, reason: impl Into<Cow<'static, str>>, nodes: usize) {
        if nodes > 0 {
            *self.0.entry(reason.into()).or_default() += nodes;
        }
    }

    pub fn add_recorded(&mut self, rejections: &[Rejection], features: Features, nodes: usize) {
        for reason in recorded(rejections) {
            self.add(reason.scheduler_text(features), nodes);
        }
    }

    /// Entries sort as whole strings, so `10 …` comes before `2 …`.
    pub fn sentence(&self, nodes: usize) -> String {
        sentence(nodes, &self.0.iter().map(|(reason, count)| format!("{count} {reason}")).sorted().join(", "))
    }
}

pub fn sentence(nodes: usize, body: &str) -> String {
    let head = format!("0/{nodes} nodes are available:");
    if body.is_empty() { head } else { format!("{head} {body}.") }
}

/// The part of a `PodScheduled` message that the filters wrote, without what preemption and devices added.
pub fn filter_sentence(message: &str) -> &str {
    const TAILS: [&str; 5] =
        [" no new claims", " still not schedulable", " deallocation", " not found", " preemption:"];
    let ends_sentence = |index: &usize| message[..*index].ends_with(['.', ':']);
    let starts = TAILS.iter().flat_map(|tail| message.match_indices(tail)).map(|(index, _)| index);
    &message[..starts.filter(ends_sentence).min().unwrap_or(message.len())]
}

/// A message's node count, and how many nodes it gives each reason for. A reason without a count holds for all.
pub fn parse_histogram(message: &str) -> Option<(usize, Vec<(usize, &str)>)> {
    let (head, body) = filter_sentence(message).split_once(" nodes are available:")?;
    let nodes = head.strip_prefix("0/")?.parse().ok()?;
    Some((nodes, parse_entries(body).map(|(count, reason)| (count.unwrap_or(nodes), reason)).collect()))
}

/// The parts of `2 this, 1 that`, whose reasons may hold commas themselves.
pub fn parse_entries(list: &str) -> impl Iterator<Item = (Option<usize>, &str)> {
    let list = list.trim().trim_end_matches('.');
    let starts_entry = |index: &usize| list[*index + 2..].starts_with(|c: char| c.is_ascii_digit());
    let ends = list.match_indices(", ").map(|(index, _)| index).filter(starts_entry).chain([list.len()]);
    let entries = ends.scan(0, |start, end| Some(&list[std::mem::replace(start, end + 2)..end]));
    entries.filter(|entry| !entry.is_empty()).map(|entry| {
        let counted = entry.split_once(' ').and_then(|(count, reason)| Some((Some(count.parse().ok()?), reason)));
        counted.unwrap_or((None, entry))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_sentence_ends_where_a_tail_begins() {
        let claim = "0/3 nodes are available: persistentvolumeclaim \"a\" not found.";
        assert_eq!(filter_sentence(&format!("{claim} not found")), claim);
        assert_eq!(filter_sentence(claim), claim);
        assert_eq!(filter_sentence("0/3 nodes are available: preemption: 0/3 nodes."), "0/3 nodes are available:");
    }

    #[test]
    fn a_histogram_splits_only_between_entries() {
        let message = "0/12 nodes are available: 1 node(s) had taint {a: b}, that the pod didn't tolerate, \
                       11 Insufficient cpu. preemption: 0/12 nodes are available: 12 x.";
        let entries = vec![(1, "node(s) had taint {a: b}, that the pod didn't tolerate"), (11, "Insufficient cpu")];
        assert_eq!(parse_histogram(message), Some((12, entries)));
        assert_eq!(
            parse_histogram("0/3 nodes are available: pod affinity terms conflict. not found"),
            Some((3, vec![(3, "pod affinity terms conflict")]))
        );
        assert_eq!(parse_histogram("0/3 nodes are available:"), Some((3, vec![])));
        assert_eq!(parse_histogram("3/5 tasks in gang unschedulable"), None);
    }
}
