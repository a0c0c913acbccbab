//! The `unpend` field of a snapshot. Its shape is a file format, so it has types of its own.

use serde::{Deserialize, Serialize};

use super::history::SavedHistory;
use crate::cluster::{Cluster, Gap};
use crate::model::{Kind, Text, Time};

/// Raised only for a change that an older release would misread. New fields and kinds don't need that.
pub const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    format: u64,
    pub saved_at: Time,
    pub kubernetes_version: Text,
    pub context: Option<Text>,
    kinds: Vec<KindCoverage>,
    #[serde(rename = "doubts")]
    caveats: Vec<Text>,
    #[serde(default)]
    history: SavedHistory,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct KindCoverage {
    #[serde(skip_serializing_if = "Option::is_none")]
    api_version: Option<Text>,
    kind: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<SavedGap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<Skipped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_at: Option<Time>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "reason")]
enum SavedGap {
    Forbidden,
    OnlyNamespace { namespace: Text },
    NotServed,
    Failed { message: Text },
    NotInFiles,
}

#[derive(Serialize, Deserialize)]
struct Skipped {
    count: usize,
    message: Text,
}

impl Header {
    pub fn new(cluster: &Cluster, saved_at: Time, context: Option<&Text>) -> serde_json::Result<Self> {
        let coverage = &cluster.coverage;
        let of_kind = |kind: &Kind| KindCoverage {
            api_version: Some(Text::constant(kind.api().version())),
            kind: Text::constant(kind.api().kind),
            gap: coverage.gap(*kind).cloned().map(SavedGap::from),
            skipped: coverage
                .skipped()
                .find(|(skipped, ..)| skipped == kind)
                .map(|(_, count, message)| Skipped { count, message: message.clone() }),
            changed_at: coverage.last_change(*kind),
        };
        let is_told_apart = |kind: &Kind| Kind::recognize(Some(kind.api().version()), kind.api().kind) == Some(*kind);
        Ok(Self {
            format: FORMAT,
            saved_at,
            kubernetes_version: cluster.features().version().to_string().into(),
            context: context.cloned(),
            kinds: Kind::typed().filter(is_told_apart).map(|kind| of_kind(&kind)).collect(),
            caveats: coverage.caveats.clone(),
            history: SavedHistory::new(&cluster.history)?,
        })
    }

    /// Fills in the kinds that the snapshot knows. One that a later release added keeps its gap.
    pub fn restore(self, cluster: &mut Cluster) {
        cluster.history = self.history.restore();
        let coverage = &mut cluster.coverage;
        for saved in self.kinds {
            let Some(kind) = Kind::recognize(saved.api_version.as_deref(), &saved.kind) else { continue };
            // Another file may bring a kind that the snapshot's own source lacked.
            if !matches!(saved.gap, Some(SavedGap::NotInFiles)) {
                coverage.set_gap(kind, saved.gap.map(Gap::from));
            }
            coverage.set_skipped(kind, saved.skipped.map(|skipped| (skipped.count, skipped.message)));
            saved.changed_at.into_iter().for_each(|time| coverage.note_change(kind, time));
        }
        coverage.caveats = self.caveats;
    }
}

impl From<Gap> for SavedGap {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Loading => Self::Failed { message: Text::constant("still loading when the snapshot was saved") },
            Gap::Forbidden => Self::Forbidden,
            Gap::OnlyNamespace(namespace) => Self::OnlyNamespace { namespace },
            Gap::NotServed => Self::NotServed,
            Gap::Failed(message) => Self::Failed { message },
            Gap::NotInFiles => Self::NotInFiles,
        }
    }
}

impl From<SavedGap> for Gap {
    fn from(gap: SavedGap) -> Self {
        match gap {
            SavedGap::Forbidden => Self::Forbidden,
            SavedGap::OnlyNamespace { namespace } => Self::OnlyNamespace(namespace),
            SavedGap::NotServed => Self::NotServed,
            SavedGap::Failed { message } => Self::Failed(message),
            SavedGap::NotInFiles => Self::NotInFiles,
        }
    }
}
