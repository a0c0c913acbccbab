//! Where a kind lives in the API, and how much unpend depends on it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Api {
    /// Each `apiVersion` whose shape the model reads, the preferred one first. They share one group.
    pub versions: &'static [&'static str],
    pub kind: &'static str,
    pub plural: &'static str,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// There is no verdict without it.
    Always,
    /// Only an answer that rests on it waits for it, and its absence is worth a warning.
    IfUsed,
    /// It adds detail where it can be read. Many clusters lack it, and many roles don't grant it.
    Never,
}

/// The group in an `apiVersion`, which is empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// Whether the API server itself serves the group.
pub fn is_built_in_group(group: &str) -> bool {
    !group.contains('.') || (group.ends_with(".k8s.io") && !matches!(group, "metrics.k8s.io" | "autoscaling.k8s.io"))
}

impl Api {
    /// The preferred one, such as `apps/v1`.
    pub fn version(self) -> &'static str {
        self.versions[0]
    }

    pub fn group(self) -> &'static str {
        group_of(self.version())
    }

    pub fn is_namespaced(self) -> bool {
        self.scope == Scope::Namespaced
    }

    pub fn is_built_in(self) -> bool {
        is_built_in_group(self.group())
    }

    /// As kubectl names it: with its group, unless it is built in.
    pub fn resource_name(self) -> String {
        if self.is_built_in() { self.plural.to_owned() } else { format!("{}.{}", self.plural, self.group()) }
    }
}
