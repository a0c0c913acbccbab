//! Bars. Each state has its own glyph, so none depends on colour.

use ratatui::text::Span;

use crate::tui::state::State;
use crate::views::capacity::Gauge;

pub const BAR_LEGEND: &str = "█ used  ▒ requested, idle  ▓ used above requests  │ limits  ! 90%+";

/// To the nearest cell, but anything at all gets one, and only all of it gets them all.
fn cells(percent: i64, width: usize) -> usize {
    let percent = usize::try_from(percent.clamp(0, 100)).unwrap_or(0);
    ((percent * width + 50) / 100).max(usize::from(percent > 0)).min(width.saturating_sub(usize::from(percent < 100)))
}

/// Requested and used, laid over allocatable. The mark for limits is `›` where they exceed it.
pub fn gauge(state: &State, gauge: Gauge, width: usize) -> Vec<Span<'static>> {
    let theme = &state.theme;
    let requested = cells(gauge.requested_percent(), width);
    let used = cells(gauge.used_percent().unwrap_or(0), width);
    let limits = gauge.limits_percent();
    let cell = |index: usize| match (index < used, index < requested) {
        (true, true) => Span::styled("█", theme.used),
        (true, false) => Span::styled("▓", theme.warn),
        (false, true) => Span::styled("▒", theme.requested),
        _ if limits <= 100 && index + 1 == cells(limits, width) => Span::styled("│", theme.dim),
        _ => Span::styled("·", theme.border),
    };
    (0..width).map(cell).chain([Span::styled(if limits > 100 { "›" } else { " " }, theme.dim)]).collect()
}

/// `part` of `whole`.
pub fn count_bar(state: &State, part: usize, whole: usize, width: usize) -> [Span<'static>; 2] {
    let filled = (part * width).div_ceil(whole.max(1)).min(width);
    [
        Span::styled("█".repeat(filled), state.theme.requested),
        Span::styled("·".repeat(width - filled), state.theme.border),
    ]
}

/// Without a total, a block that travels as the work goes on.
pub fn progress(state: &State, done: usize, total: Option<usize>, width: usize) -> Vec<Span<'static>> {
    const PER_CELL: usize = 1000;

    total.map_or_else(
        || (0..width).flat_map(|index| count_bar(state, usize::from(index == done / PER_CELL % width), 1, 1)).collect(),
        |total| count_bar(state, done, total, width).into(),
    )
}

/// One cell whose height is a share.
pub fn level(percent: i64) -> &'static str {
    const LEVELS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

    LEVELS[usize::try_from(percent.clamp(0, 99) * 8 / 100).unwrap_or(0)]
}
