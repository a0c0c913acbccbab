//! Why a step can't be read or taken.

use super::cancel::Cancelled;
use super::nearest::nearest;
use super::refusal::Refusal;
use crate::model::{Text, WorkloadId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StepError {
    #[error("{found} is not {expected}{}", hint(.suggestion.as_ref()), found = format_args!("\"{word}\""))]
    Unknown { word: Text, expected: &'static str, suggestion: Option<Text> },
    #[error("the step is incomplete; write: {usage}")]
    Incomplete { usage: &'static str },
    #[error("\"{word}\" is one word too many; write: {usage}")]
    Surplus { word: Text, usage: &'static str },
    #[error("\"{word}\" could be {}; write one of those", .matches.join(" or "))]
    Ambiguous { word: Text, matches: Vec<String> },
    #[error("the selector of {workload} can't be changed, and it needs the label {label}")]
    SelectorIsFixed { workload: WorkloadId, label: Text },
    #[error("the API server would refuse that: {0}")]
    Refused(Refusal),
    /// The step is well formed, but doesn't apply to what it names.
    #[error("{0}")]
    Inapplicable(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn hint(suggestion: Option<&Text>) -> String {
    suggestion.map(|right| format!("; did you mean \"{right}\"?")).unwrap_or_default()
}

impl StepError {
    pub(super) fn unknown<S: AsRef<str>>(
        word: &str,
        expected: &'static str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::Unknown { word: word.into(), expected, suggestion: nearest(word, known).map(|best| best.as_ref().into()) }
    }

    pub(super) fn malformed(word: &str, expected: &'static str) -> Self {
        Self::Unknown { word: word.into(), expected, suggestion: None }
    }
}
