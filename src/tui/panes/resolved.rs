//! The waits that have just ended, which would otherwise vanish from the Pending pane without a word.

use chrono::TimeDelta;
use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::layout::cut_top;
use crate::model::OrderedBy;
use crate::report::Tone;
use crate::tui::state::State;
use crate::tui::widgets::{panel, stack};
use crate::words::{self, age, count};

const LINGER: TimeDelta = TimeDelta::seconds(30);
/// A pod that waited for less was hardly on the screen.
const SHORTEST_WAIT: TimeDelta = TimeDelta::seconds(2);
const MAX_WORKLOADS: usize = 3;

/// Returns the room that is left.
pub fn draw(frame: &mut Frame<'_>, area: Rect, state: &State) -> Rect {
    let recent = state.cluster().history.waits.iter().rev().take_while(|wait| state.now() - wait.until < LINGER);
    let shown = recent.filter(|wait| {
        wait.node.is_some()
            && wait.since.is_none_or(|since| wait.until - since >= SHORTEST_WAIT)
            && state.view.namespace.as_ref().is_none_or(|own| wait.pod.namespace == *own)
    });
    let by_workload = shown.into_group_map_by(|wait| &wait.workload);
    if by_workload.is_empty() {
        return area;
    }
    let latest_first = by_workload.iter().ordered_by(|(id, waits)| (std::cmp::Reverse(waits[0].until), **id));
    let lines = latest_first.take(MAX_WORKLOADS).map(|(id, waits)| {
        let nodes = words::some(waits.iter().filter_map(|wait| wait.node.as_ref()).unique(), 2);
        let length = age(waits.iter().filter_map(|wait| wait.since).min(), waits[0].until);
        state.line(Tone::Good.on(format!("✓ {id}: {} placed after {length}, on {nodes}", count(waits.len(), "pod"))))
    });
    let lines = lines.collect_vec();
    let [top, rest] = cut_top(area, lines.len(), 20);
    let hidden = by_workload.len().saturating_sub(lines.len());
    let frame_box = panel(state, [Tone::Strong.on("Resolved")]).corner((hidden > 0).then(|| format!("{hidden} more")));
    let mut inner = frame_box.draw(frame, top);
    stack(frame, &mut inner, lines);
    rest
}
