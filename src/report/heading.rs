//! What reports have in common at their top.

use super::document::{Document, Tone};
use super::trust;
use crate::runtime::Snapshot;
use crate::words::count;

/// The line with which every text report starts, and its warnings.
pub fn preamble(snapshot: &Snapshot, summary: &str) -> Document {
    let cluster = &snapshot.cluster;
    let mut document = Document::default();
    let nodes = count(cluster.nodes().len(), "node");
    let pods = count(cluster.objects().pods.len(), "pod");
    document.paragraph(Tone::Strong.on(format!(
        "{} · v{} · {nodes} · {pods} · {summary}",
        snapshot.name,
        cluster.features().version()
    )));
    for warning in trust::warnings(cluster) {
        document.labelled(Tone::Warn.on("Warning"), warning);
    }
    document
}
