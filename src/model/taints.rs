//! Taints and the tolerations that match them.

use std::fmt;

use super::features::{Feature, Features};
use super::labels::{ARCH_LABEL, OS_LABEL, visible};
use super::macros::{api_enums, api_structs};
use super::meta::Time;
use super::text::Text;

pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";
pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";

/// By its present name, and by its old one.
const CONTROL_PLANE_TAINTS: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

api_enums! {
    pub enum Effect {
        NoSchedule,
        NoExecute,
        PreferNoSchedule,
        /// In a toleration: every effect.
        #[default]
        #[serde(rename = "")]
        Any,
        #[serde(other)]
        Unknown,
    }

    pub enum TolerationOperator {
        #[default]
        #[serde(alias = "")]
        Equal,
        Exists,
        Gt,
        Lt,
        #[serde(other)]
        Unknown,
    }
}

api_structs! {
    pub struct Taint {
        pub key: Text,
        pub value: Text,
        pub effect: Effect,
        pub time_added: Option<Time>,
    }

    pub struct Toleration {
        pub key: Text,
        pub operator: TolerationOperator,
        pub value: Text,
        pub effect: Effect,
        #[serde(rename = "tolerationSeconds")]
        pub seconds: Option<i64>,
    }
}

impl Taint {
    pub const CORDON: Self = Self {
        key: Text::constant(CORDON_TAINT),
        value: Text::constant(""),
        effect: Effect::NoSchedule,
        time_added: None,
    };

    /// Whether it keeps out the pods that don't tolerate it, rather than only lowering the node's score.
    pub fn repels(&self) -> bool {
        matches!(self.effect, Effect::NoSchedule | Effect::NoExecute)
    }

    pub fn is_tolerated(&self, tolerations: &[Toleration], features: Features) -> bool {
        tolerations.iter().any(|toleration| toleration.tolerates(self, features))
    }

    /// The same taint on any node, whenever it was added.
    pub fn timeless(&self) -> Self {
        Self { time_added: None, ..self.clone() }
    }

    pub fn marks_control_plane(&self) -> bool {
        CONTROL_PLANE_TAINTS.contains(&self.key.as_str())
    }

    /// The label by which a pod says that it can run there, if the taint marks an operating system or an architecture.
    pub fn platform(&self) -> Option<&'static str> {
        match self.key.rsplit('/').next()? {
            "arch" => Some(ARCH_LABEL),
            "os" | "windows" => Some(OS_LABEL),
            _ => None,
        }
    }

    pub fn marks_node_down(&self) -> bool {
        matches!(self.key.as_str(), NOT_READY_TAINT | UNREACHABLE_TAINT)
    }

    /// Set by Kubernetes or a node's agent to report a passing state, as opposed to reserving the node.
    pub fn reports_node_state(&self) -> bool {
        (self.key.starts_with("node.kubernetes.io/") && self.platform().is_none())
            || self.key.starts_with("node.cloudprovider.kubernetes.io/")
            || self.key.ends_with("agent-not-ready")
    }
}

impl Toleration {
    /// For that taint and no other.
    pub fn of(taint: &Taint) -> Self {
        let operator = if taint.value.is_empty() { TolerationOperator::Exists } else { TolerationOperator::Equal };
        Self { key: taint.key.clone(), operator, value: taint.value.clone(), effect: taint.effect, seconds: None }
    }

    pub fn tolerates(&self, taint: &Taint, features: Features) -> bool {
        let compare = || {
            let enabled = features.has(Feature::TolerationComparisons);
            Some(plain_integer(&taint.value)?.cmp(&plain_integer(&self.value)?)).filter(|_| enabled)
        };
        (self.effect == Effect::Any || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator {
                TolerationOperator::Equal => self.value == taint.value,
                TolerationOperator::Exists => true,
                TolerationOperator::Gt => compare().is_some_and(std::cmp::Ordering::is_gt),
                TolerationOperator::Lt => compare().is_some_and(std::cmp::Ordering::is_lt),
                TolerationOperator::Unknown => false,
            }
    }

    /// Whether it looks meant for a taint that it doesn't tolerate: the right key, a typo of it, or its other name.
    pub fn nearly_tolerates(&self, taint: &Taint) -> bool {
        let is_renamed = taint.marks_control_plane() && CONTROL_PLANE_TAINTS.contains(&self.key.as_str());
        !self.key.is_empty()
            && (self.key == taint.key || is_renamed || strsim::osa_distance(&self.key, &taint.key) == 1)
    }

    pub fn tolerates_everything(&self) -> bool {
        self.key.is_empty() && self.operator == TolerationOperator::Exists && self.effect == Effect::Any
    }
}

/// A decimal number without a plus sign or leading zeros.
fn plain_integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|number: &i64| number.to_string() == text)
}

/// As `kubectl taint` writes it.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{:?}", self.key, self.value, self.effect)
    }
}

impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.key.is_empty() { "*" } else { &self.key })?;
        match self.operator {
            TolerationOperator::Equal => write!(f, "={}", visible(&self.value))?,
            TolerationOperator::Gt => write!(f, ">{}", self.value)?,
            TolerationOperator::Lt => write!(f, "<{}", self.value)?,
            TolerationOperator::Exists | TolerationOperator::Unknown => {}
        }
        if self.effect == Effect::Any { Ok(()) } else { write!(f, ":{:?}", self.effect) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Version;

    #[test]
    fn comparisons_need_their_gate_and_plain_numbers() {
        let taint = |value: &str| Taint {
            key: "sla".into(),
            value: value.into(),
            effect: Effect::NoSchedule,
            time_added: None,
        };
        let above = Toleration {
            key: "sla".into(),
            operator: TolerationOperator::Gt,
            value: "900".into(),
            ..Toleration::default()
        };
        let off = Features::new(Version::new(1, 35, 0), &[]);
        let on = Features::new(Version::new(1, 35, 0), &["TaintTolerationComparisonOperators=true".parse().unwrap()]);
        assert!(above.tolerates(&taint("950"), on));
        assert!(!above.tolerates(&taint("950"), off));
        assert!(!above.tolerates(&taint("900"), on));
        assert!(!above.tolerates(&taint("0950"), on));
    }
}
