//! The table of the kinds that own pods. A kind is its name together with its API group.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::api::group_of;
use super::custom_kinds::workloads::{CUSTOM_WORKLOADS, CustomWorkload, OnChange};
use super::labels::TEMPLATE_HASH_LABEL;
use super::text::Text;

/// How a controller looks after its pods, under the name of the built-in kind that does it that way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControllerType {
    /// A bare pod, which nothing replaces.
    None,
    /// Keeps a number of pods, and leaves them as they are when its template changes.
    ReplicaSet,
    /// Moves its replicas from one ReplicaSet to the next.
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    /// Starts a Job from time to time.
    CronJob,
    /// Taken to replace each pod that goes with another like it.
    Unknown,
}

/// Where a kind keeps its pod template, and how kubectl can change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateAccess {
    /// The object is the pod.
    Itself,
    /// A patch changes the template at this path.
    Patch(&'static [&'static str]),
    /// The template at this path is fixed, so the object has to be made anew.
    Recreate(&'static [&'static str]),
    /// It has none, or only the object itself can say where its templates are.
    None,
}

/// A kind that isn't in the table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    pub group: Text,
    pub kind: Text,
}

struct Row {
    group: &'static str,
    kind: &'static str,
    /// As kubectl takes it.
    short_name: &'static str,
    controller: ControllerType,
    template: TemplateAccess,
}

/// Each row is a kind, its group, its short name, how it looks after its pods, and where its template is.
macro_rules! workload_kinds {
    ($($kind:ident $group:literal $short_name:literal $controller:ident $template:expr,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum WorkloadKind {
            $($kind,)*
            Other(Arc<GroupKind>),
        }

        impl WorkloadKind {
            pub const KNOWN: &[Self] = &[$(Self::$kind,)*];

            fn row(&self) -> Result<&'static Row, &GroupKind> {
                match self {
                    $(Self::$kind => Ok(&Row {
                        group: $group,
                        kind: stringify!($kind),
                        short_name: $short_name,
                        controller: ControllerType::$controller,
                        template: $template,
                    }),)*
                    Self::Other(other) => Err(other),
                }
            }
        }
    };
}

const TEMPLATE: &[&str] = &["spec", "template"];

workload_kinds! {
    Pod "" "pod" None TemplateAccess::Itself,
    Deployment "apps" "deploy" Deployment TemplateAccess::Patch(TEMPLATE),
    StatefulSet "apps" "sts" StatefulSet TemplateAccess::Patch(TEMPLATE),
    DaemonSet "apps" "ds" DaemonSet TemplateAccess::Patch(TEMPLATE),
    ReplicaSet "apps" "rs" ReplicaSet TemplateAccess::Patch(TEMPLATE),
    Job "batch" "job" Job TemplateAccess::Recreate(TEMPLATE),
    ReplicationController "" "rc" ReplicaSet TemplateAccess::Patch(TEMPLATE),
    CronJob "batch" "cronjob" CronJob TemplateAccess::Patch(&["spec", "jobTemplate", "spec", "template"]),
    Rollout "argoproj.io" "rollout" Deployment TemplateAccess::Patch(TEMPLATE),
}

/// What stands in a step for the pods that another pod owns, since `pod/NAME` is that pod itself.
const PODS_OF: &str = "pods-of";

impl WorkloadKind {
    /// The lowest in order, from which a search of an index can start.
    pub const MIN: Self = Self::Pod;

    /// The kind that an owner reference names. Without an `apiVersion`, as people write them, the name decides.
    ///
    /// A pod that owns others, as a Spark driver does, is not [`Self::Pod`]: its spec says nothing of theirs.
    pub fn of_owner(api_version: &str, name: &str) -> Self {
        let group = match group_of(api_version) {
            "extensions" => "apps",
            group => group,
        };
        let is_meant = |row: &Row| row.kind == name && (api_version.is_empty() || row.group == group);
        let known = Self::KNOWN.iter().find(|kind| **kind != Self::Pod && kind.row().is_ok_and(is_meant));
        known.cloned().unwrap_or_else(|| Self::Other(Arc::new(GroupKind { group: group.into(), kind: name.into() })))
    }

    /// The kind in the table that `word` names in any of kubectl's spellings.
    pub fn known_as(word: &str) -> Option<Self> {
        Self::KNOWN.iter().find(|kind| kind.is_called(word)).cloned()
    }

    /// Whether `word` can only be a kind, and not a namespace.
    pub fn is_keyword(word: &str) -> bool {
        let is_custom = |known: &CustomWorkload| {
            Self::Other(Arc::new(GroupKind { group: known.group.into(), kind: known.kind.into() })).is_called(word)
        };
        word == PODS_OF
            || word.contains('.')
            || Self::known_as(word).is_some()
            || CUSTOM_WORKLOADS.iter().any(is_custom)
    }

    /// Its row in the table of the custom resources that have pod templates.
    pub fn custom(&self) -> Option<&'static CustomWorkload> {
        self.row().err().and_then(|other| CustomWorkload::find(&other.group, &other.kind))
    }

    pub fn name(&self) -> &str {
        self.row().map_or_else(|other| other.kind.as_str(), |row| row.kind)
    }

    pub fn group(&self) -> &str {
        self.row().map_or_else(|other| other.group.as_str(), |row| row.group)
    }

    pub fn controller_type(&self) -> ControllerType {
        match self.row() {
            Ok(row) => row.controller,
            // Other projects' extended versions of these two keep to the rules of the originals.
            Err(other) if other.kind == Self::DaemonSet.name() => ControllerType::DaemonSet,
            Err(other) if other.kind == Self::StatefulSet.name() => ControllerType::StatefulSet,
            Err(_) => ControllerType::Unknown,
        }
    }

    pub fn template_access(&self) -> TemplateAccess {
        self.row().map_or(TemplateAccess::None, |row| row.template)
    }

    /// Whether its pods do some work and end, as opposed to serving. A custom kind tells by its name.
    pub fn is_batch(&self) -> bool {
        const ENDINGS: [&str; 6] = ["Job", "JobSet", "Run", "Workflow", "SparkApplication", "RayCluster"];

        self.is_owning_pod() || ENDINGS.iter().any(|ending| self.name().ends_with(ending))
    }

    /// Whether it has a number of replicas to set.
    pub fn scales(&self) -> bool {
        use ControllerType::{Deployment, Job, ReplicaSet, StatefulSet};
        self.row().is_ok_and(|row| matches!(row.controller, Deployment | StatefulSet | ReplicaSet | Job))
            || (self.custom().is_some() && self.controller_type() != ControllerType::DaemonSet)
    }

    /// Whether it replaces its pods by itself when its template changes.
    pub fn rolls(&self) -> bool {
        use ControllerType::{DaemonSet, Deployment, StatefulSet};
        matches!(self.controller_type(), Deployment | StatefulSet | DaemonSet)
            || self.custom().is_some_and(|known| known.on_change == OnChange::Rolls)
    }

    /// Whether its rollouts go in steps, which may wait for a person or an analysis.
    pub fn rolls_in_steps(&self) -> bool {
        *self == Self::Rollout
    }

    /// The label that tells the pods of its ReplicaSets apart.
    pub fn hash_label(&self) -> &'static str {
        if *self == Self::Rollout { "rollouts-pod-template-hash" } else { TEMPLATE_HASH_LABEL }
    }

    /// Whether it has the name of a kind in the table, and is not that kind.
    pub fn is_namesake(&self) -> bool {
        self.row().is_err_and(|other| Self::KNOWN.iter().any(|known| other.kind == known.name()))
    }

    pub fn is_owning_pod(&self) -> bool {
        self.row().is_err_and(|other| other.group.is_empty() && other.kind == Self::Pod.name())
    }

    /// As kubectl takes it. A namesake needs its group, or kubectl would take it for the built-in kind.
    pub fn short_name(&self) -> Cow<'static, str> {
        match self.row() {
            Ok(row) => row.short_name.into(),
            Err(other) if self.is_namesake() && !other.group.is_empty() => {
                format!("{}.{}", other.kind.to_lowercase(), other.group).into()
            }
            Err(other) => other.kind.to_lowercase().into(),
        }
    }

    /// As a what-if step takes it.
    pub fn step_name(&self) -> Cow<'static, str> {
        if self.is_owning_pod() { PODS_OF.into() } else { self.short_name() }
    }

    /// Whether `word` names it as kubectl would take it: `deploy`, `deployments` or `Deployment.v1.apps`.
    pub fn is_called(&self, word: &str) -> bool {
        if self.is_owning_pod() {
            return word == PODS_OF;
        }
        let word = word.to_lowercase();
        let (name, qualifier) = word.split_once('.').unwrap_or((&word, ""));
        let is_long = |name: &str| self.name().eq_ignore_ascii_case(name);
        let is_short = self.row().is_ok_and(|row| row.short_name == name) || (*self == Self::Pod && name == "po");
        (is_short || is_long(name) || name.strip_suffix('s').is_some_and(is_long)) && self.is_in(qualifier)
    }

    /// `qualifier` is what follows the name: nothing, or a group with or without a version before it.
    fn is_in(&self, qualifier: &str) -> bool {
        let (first, rest) = qualifier.split_once('.').unwrap_or((qualifier, ""));
        let is_version = first.strip_prefix('v').is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
        let group = if is_version { rest } else { qualifier };
        group.is_empty() || group == self.group()
    }
}

impl fmt::Display for WorkloadKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_of_another_group_is_not_the_built_in_one() {
        let foreign = WorkloadKind::of_owner("batch.example.org/v1alpha1", "Job");
        assert_eq!(
            (foreign.short_name().as_ref(), foreign.template_access()),
            ("job.batch.example.org", TemplateAccess::None)
        );
        assert!(foreign.is_called("jobs.v1alpha1.batch.example.org") && !foreign.is_called("job.batch"));
        assert!(WorkloadKind::Job.is_called("job.batch") && !WorkloadKind::Job.is_called("job.batch.example.org"));
        assert_eq!(
            [WorkloadKind::of_owner("batch/v1", "Job"), WorkloadKind::of_owner("", "Job")],
            [WorkloadKind::Job, WorkloadKind::Job]
        );
    }

    #[test]
    fn a_pod_that_owns_others_has_no_template() {
        let owner = WorkloadKind::of_owner("v1", "Pod");
        assert_eq!((owner.template_access(), owner.step_name().as_ref()), (TemplateAccess::None, PODS_OF));
        assert!(!owner.is_called("pod"));
    }
}
