//! What stands around every pane: the header, the tabs, a banner, and the footer.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};
use unicode_width::UnicodeWidthStr;

use super::panes;
use super::search::Search;
use super::state::State;
use super::widgets::{progress, shorten};
use crate::config::Action;
use crate::failure::Bug;
use crate::model::printable;
use crate::report::{self, Tone, summary, trust};
use crate::runtime::{Link, Snapshot};
use crate::words::{age, count};

const SMALLEST: (u16, u16) = (60, 16);
/// In a narrower header, only what is stuck is counted.
const WHOLE_TALLY: u16 = 80;

/// Returns the room that is left for the pane, or `None` on a terminal that is too small.
pub fn header(frame: &mut Frame<'_>, state: &State, real: &Snapshot, pane: usize) -> Option<Rect> {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let text = format!(
            "unpend needs {}x{}; this terminal is {}x{}. Enlarge it, or press {} and run `unpend explain`.",
            SMALLEST.0,
            SMALLEST.1,
            area.width,
            area.height,
            state.key(Action::Quit)
        );
        frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
        return None;
    }
    let banners = banners(state, real);
    let rows = [
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Length(banners.len() as u16),
        Constraint::Fill(1),
        Constraint::Length(1),
    ];
    let [top, tabs_row, banner_rows, body, _] = Layout::vertical(rows).areas(area);
    status(frame, top, state, real);
    tabs(frame, tabs_row, state, pane);
    for (banner, row) in banners.into_iter().zip(banner_rows.rows()) {
        frame.render_widget(shorten(banner, row.width.into(), false), row);
    }
    Some(body)
}

fn link(state: &State, real: &Snapshot) -> report::Span {
    match &real.link {
        _ if state.what_if.mirrored => Tone::Warn.on("◆ simulated"),
        Link::Recorded(time) => Tone::Dim.on(format!("○ {}", time.format("%b %-d %H:%M UTC"))),
        _ if state.paused => Tone::Warn.on("‖ paused"),
        Link::Loading { .. } => Tone::Warn.on("◌ loading"),
        Link::Live => Tone::Good.on("● live"),
        Link::Lost { since, .. } => Tone::Bad.on(format!("✗ {} old", age(Some(*since), real.now()))),
    }
}

fn status(frame: &mut Frame<'_>, area: Rect, state: &State, real: &Snapshot) {
    let cluster = state.cluster();
    let tally = state.overview().map(|overview| {
        let stuck = overview.tally.stuck_pods;
        (stuck > 0, if area.width < WHOLE_TALLY { format!("{stuck} stuck") } else { summary::tally(overview.tally) })
    });
    let tally = match tally {
        Some((true, text)) => Tone::Bad.on(text + " "),
        Some((false, text)) if !cluster.coverage.is_loading() => Tone::Good.on(text + " "),
        _ => report::Span::default(),
    };
    let room = usize::from(area.width).saturating_sub(tally.text.width() + 1);
    let badge = [Span::styled(" unpend ", state.theme.badge), Span::raw(" ")];
    let freshness = [Span::raw("  "), state.paint(link(state, real)), Span::raw("  ")];
    let for_name =
        room.saturating_sub(badge.iter().chain(&freshness).map(Span::width).sum::<usize>().saturating_sub(1));
    let mut name = shorten(state.line(Tone::Strong.on(real.name.as_str())), for_name.max(8), true);
    // Which cluster it is matters more than its version.
    let version = state.paint(Tone::Dim.on(format!("  v{}", cluster.features().version())));
    if name.width() + version.width() <= for_name {
        name.push_span(version);
    }
    let mut line = badge.into_iter().chain(name.spans).chain(freshness).collect::<Line>();
    for size in [count(cluster.nodes().len(), "node"), count(cluster.objects().pods.len(), "pod")] {
        if line.width() + size.len() <= room {
            line.push_span(state.paint(Tone::Dim.on(size + "  ")));
        }
    }
    // The line ends in two spaces, which the tally may cover.
    let has_room = line.width() <= room + 2;
    frame.render_widget(line, area);
    if has_room {
        frame.render_widget(state.line(tally).right_aligned(), area);
    }
}

fn namespace_mark(state: &State) -> Option<String> {
    state.view.namespace.as_ref().map(|namespace| format!("ns {namespace} "))
}

/// Where room is short, the titles lose their padding, and then their ends.
fn tab_titles(state: &State, width: u16) -> Vec<String> {
    const SHORT_TITLE: usize = 4;

    let room = usize::from(width).saturating_sub(namespace_mark(state).map_or(0, |mark| mark.width() + 1));
    let titles = |letters: usize, padding: &str| {
        let panes = panes::shown(state.cluster()).iter();
        panes.map(|pane| format!(" {} {:.letters$}{padding}", state.key(pane.action()), pane.title)).collect_vec()
    };
    let fits = |titles: &Vec<String>| titles.iter().map(|title| title.width()).sum::<usize>() <= room;
    [titles(room, " "), titles(room, "")].into_iter().find(fits).unwrap_or_else(|| titles(SHORT_TITLE, ""))
}

pub fn pane_at(position: Position, state: &State, width: u16) -> Option<usize> {
    let mut ends = tab_titles(state, width).into_iter().scan(0, |end, title| {
        *end += title.width();
        Some(*end)
    });
    ends.position(|end| usize::from(position.x) < end).filter(|_| position.y == 1)
}

fn tabs(frame: &mut Frame<'_>, area: Rect, state: &State, pane: usize) {
    /// Which namespace is shown matters more than the last tabs.
    const SHORTEST_MARK: usize = 16;

    let theme = &state.theme;
    let style = |index| if index == pane { theme.selected.patch(theme.strong).underlined() } else { theme.dim };
    let titles = tab_titles(state, area.width).into_iter().enumerate();
    let line: Line<'_> = titles.map(|(index, title)| Span::styled(title, style(index))).collect();
    let room = usize::from(area.width).saturating_sub(line.width()).max(SHORTEST_MARK);
    frame.render_widget(line, area);
    if let Some(mark) = namespace_mark(state) {
        frame
            .render_widget(shorten(state.line(Tone::Accent.on(format!(" {mark}"))), room, false).right_aligned(), area);
    }
}

fn banners(state: &State, real: &Snapshot) -> Vec<Line<'static>> {
    let simulated = state.what_if.active().filter(|_| state.what_if.mirrored).map(|scenario| {
        let text = format!(
            " SIMULATED, NOT THE REAL CLUSTER ({} goes back) · after: {}",
            state.key(Action::Mirror),
            scenario.steps().join("; ")
        );
        Line::styled(text, state.theme.banner)
    });
    let trouble = match &real.link {
        Link::Lost { why, needs_login: true, .. } => {
            Some(state.line(Tone::Bad.on(format!(" Press {} to log in again: {why}", state.key(Action::LogIn)))))
        }
        Link::Lost { why, .. } => Some(state.line(Tone::Bad.on(format!(" Not live, retrying: {why}")))),
        Link::Loading { pods, expected } => {
            let of = expected.map(|all| format!(" of {all}")).unwrap_or_default();
            let text =
                state.paint(Tone::Dim.on(format!(" {pods}{of} pods; until all are in, causes are the scheduler's")));
            Some([Span::raw(" ")].into_iter().chain(progress(state, *pods, *expected, 16)).chain([text]).collect())
        }
        Link::Live | Link::Recorded(_) => {
            let warnings = trust::warnings(&real.cluster);
            let start = if warnings.len() > 1 {
                format!("{} gaps ({} lists them): ", warnings.len(), state.key(Action::Help))
            } else {
                String::new()
            };
            (!warnings.is_empty()).then(|| state.line(Tone::Warn.on(format!(" ! {start}{}", warnings.join("; ")))))
        }
    };
    simulated.into_iter().chain(trouble).collect()
}

/// Takes the top of a pane to say that a part of it won't come. Returns the rest.
pub fn failure(frame: &mut Frame<'_>, pane: Rect, state: &State, bug: &Bug) -> Rect {
    let text = format!("Part of this pane is missing, through {bug}");
    let lines = textwrap::wrap(&text, usize::from(pane.width.saturating_sub(2)).max(1));
    let lines: Vec<_> = lines.iter().map(|line| state.line(Tone::Bad.on(format!(" {line}")))).collect();
    let [top, rest] = Layout::vertical([Constraint::Length(lines.len() as u16), Constraint::Fill(1)]).areas(pane);
    frame.render_widget(Paragraph::new(lines), top);
    rest
}

/// As many of the hints as fit, and always help and quit.
pub fn footer(
    frame: &mut Frame<'_>,
    state: &State,
    hints: &[(Action, &str)],
    search: &Search,
    notice: Option<&report::Span>,
) {
    let area = frame.area().rows().next_back().unwrap_or_default();
    if let Some(notice) = notice {
        let line = state.line(notice.tone.on(format!(" {}", printable(&notice.text))));
        return frame.render_widget(shorten(line, area.width.into(), false), area);
    }
    let hint = |&(action, label): &(Action, &str)| {
        [
            state.paint(Tone::Accent.on(format!(" {}", state.key(action)))),
            state.paint(Tone::Dim.on(format!(" {label} "))),
        ]
    };
    let last: Line<'_> = [(Action::Help, "help"), (Action::Quit, "quit")].iter().flat_map(hint).collect();
    let mut line = Line::default();
    if !search.text().is_empty() {
        line.extend([Span::raw(" "), Span::styled(format!("/{}", search.text()), state.theme.matched), Span::raw(" ")]);
        line.extend(hint(&(Action::Back, "clear")));
    }
    if let Some(name) = search.only() {
        let name = shorten(state.line(name), usize::from(area.width) / 4, true);
        line.extend([Span::raw(" "), Span::styled(format!("only {name}"), state.theme.matched), Span::raw(" ")]);
    }
    let general = [
        (Action::Search, "search"),
        (Action::Namespace, "namespace"),
        (Action::Command, "step"),
        (Action::Pause, "pause"),
        (Action::Events, "events"),
        (Action::GoTo, "go to"),
    ];
    let general = general.iter().filter(|(action, _)| !hints.iter().any(|(own, _)| own == action));
    let is_offered =
        |action: Action| state.config.keymap.is_bound(action) && (action != Action::Back || search.text().is_empty());
    for spans in hints.iter().chain(general).filter(|(action, _)| is_offered(*action)).map(hint) {
        if line.width() + spans.iter().map(Span::width).sum::<usize>() + last.width() > area.width.into() {
            break;
        }
        line.extend(spans);
    }
    line.extend(last.spans);
    frame.render_widget(line, area);
}
