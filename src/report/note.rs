//! A short note for the incident channel.

use itertools::Itertools;

use super::plans::FixText;
use super::{cause, matrix, trust};
use crate::diagnosis::Diagnosis;
use crate::diagnosis::scale_up::words::Answer;
use crate::diagnosis::uncreated::Uncreated;
use crate::runtime::Snapshot;
use crate::views::matrix::Matrix;
use crate::words;

const NEAREST_NODES: usize = 3;

fn head(snapshot: &Snapshot) -> String {
    format!("Cluster: {}, at {}", snapshot.name, words::timestamp(snapshot.now()))
}

pub fn of_pod(
    snapshot: &Snapshot,
    diagnosis: &Diagnosis,
    matrix: Option<&Matrix>,
    changes: &[String],
    fix: Option<&FixText>,
) -> String {
    let pod = &diagnosis.pod;
    let now = snapshot.now();
    let standing = cause::standing(diagnosis).iter().map(|span| &span.text).join(", ");
    let mut lines = vec![
        head(snapshot),
        format!(
            "Workload: {} (pod {}, created {} ago; {standing})",
            snapshot.cluster.workload_of(pod),
            pod.name(),
            words::age(pod.created, now)
        ),
        format!("Cause: {}", diagnosis.words(now).story),
    ];
    lines.extend(changed(changes));
    lines
        .extend(diagnosis.telling_prospect().map(|prospect| format!("New node: {}", Answer::of(prospect, now).line())));
    lines.extend(diagnosis.caveats.iter().map(|caveat| format!("Uncertain: {}", trust::caveat(caveat))));
    if let Some(matrix) = matrix.filter(|_| diagnosis.root_cause().is_some() && diagnosis.is_about_nodes()) {
        lines.push("Nearest nodes:".to_owned());
        lines.extend(
            matrix
                .rejected
                .iter()
                .take(NEAREST_NODES)
                .map(|rows| format!("- {}: {}", matrix::group_name(rows), matrix::why(matrix, rows))),
        );
    }
    lines.extend(fix.into_iter().flat_map(fix_lines));
    lines.join("\n") + "\n"
}

fn changed(changes: &[String]) -> impl Iterator<Item = String> {
    changes.iter().map(|sentence| format!("Changed: {sentence}"))
}

fn fix_lines(fix: &FixText) -> Vec<String> {
    let proof = if fix.simulated { "simulated" } else { "not simulated" };
    let commands = fix.script().into_iter().map(|command| format!("    {command}"));
    [format!("Fix ({proof}, not applied): {}", fix.summary)].into_iter().chain(commands).collect()
}

pub fn of_uncreated(snapshot: &Snapshot, entry: &Uncreated, changes: &[String], fix: Option<&FixText>) -> String {
    let lines = [head(snapshot), format!("Workload: {}", entry.workload), format!("Cause: {}", entry.words().story)];
    lines.into_iter().chain(changed(changes)).chain(fix.into_iter().flat_map(fix_lines)).join("\n") + "\n"
}
