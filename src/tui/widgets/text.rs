//! Fitting text to the screen.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::elide::{Elision, Name, elide};
use crate::report::Document;
use crate::tui::state::State;

type Styled = (char, Style);

fn characters(line: &Line<'_>) -> Vec<Styled> {
    line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style))).collect()
}

fn assemble(characters: &[Styled], style: Style) -> Line<'static> {
    let span = |run: &[Styled]| Span::styled(run.iter().map(|(c, _)| c).collect::<String>(), run[0].1);
    characters.chunk_by(|a, b| a.1 == b.1).map(span).collect::<Line<'_>>().style(style)
}

/// How many of the characters fit in `room` cells.
fn fitting<'a>(characters: impl Iterator<Item = &'a Styled>, room: usize) -> usize {
    let mut used = 0;
    characters
        .take_while(|(c, _)| {
            used += c.width().unwrap_or(0);
            used <= room
        })
        .count()
}

/// Cuts at the end, or for a name in the middle, since names tend to differ at both ends.
pub fn shorten(line: Line<'static>, room: usize, in_middle: bool) -> Line<'static> {
    if line.width() <= room {
        return line;
    }
    let all = characters(&line);
    let kept = room.saturating_sub(1);
    let tail = if in_middle { fitting(all.iter().rev(), kept * 3 / 5) } else { 0 };
    let tail_width: usize = all[all.len() - tail..].iter().filter_map(|(c, _)| c.width()).sum();
    let head = fitting(all.iter(), kept - tail_width);
    let ellipsis = all.get(head).filter(|_| room > 0).map(|(_, style)| ('…', *style));
    assemble(
        &all[..head].iter().copied().chain(ellipsis).chain(all[all.len() - tail..].iter().copied()).collect_vec(),
        line.style,
    )
}

/// One column's names, each with the namespace beside it.
pub fn fit_names(cells: Vec<(Line<'static>, String)>, room: usize) -> Vec<Line<'static>> {
    let texts = cells.iter().map(|(line, _)| line.to_string()).collect_vec();
    // What Kubernetes names is ASCII. Anything else is shortened by its width, with no eye on its neighbours.
    let ascii = texts.iter().map(|text| if text.is_ascii() { text.as_str() } else { "" });
    let names = ascii.zip(&cells).map(|(text, (_, namespace))| Name { text, namespace }).collect_vec();
    let elisions = elide(&names, room);
    let fit = |(((line, _), text), elision): (((Line<'static>, String), &String), Elision)| {
        if !text.is_ascii() {
            return shorten(line, room, true);
        }
        assemble(&elision.apply(&characters(&line), |(_, style)| ('…', *style)), line.style)
    };
    cells.into_iter().zip(&texts).zip(elisions).map(fit).collect()
}

pub fn highlight(line: Line<'static>, positions: &[usize], style: Style) -> Line<'static> {
    if positions.is_empty() {
        return line;
    }
    let mut all = characters(&line);
    for index in positions {
        all.get_mut(*index).into_iter().for_each(|(_, own)| *own = own.patch(style));
    }
    assemble(&all, line.style)
}

/// Whatever is still too wide after the document's own layout, such as a long patch, runs on to the next line.
pub fn document(state: &State, document: &Document, width: u16) -> Vec<Line<'static>> {
    let room = usize::from(width).max(2);
    let mut lines = Vec::new();
    for spans in document.clone().abridged(&state.node_names).lines(Some(room)) {
        let line: Line<'_> = spans.into_iter().map(|span| state.paint_verbatim(span)).collect();
        if line.width() <= room {
            lines.push(line);
            continue;
        }
        let mut all = characters(&line);
        all.truncate(all.iter().rposition(|(c, _)| *c != ' ').map_or(0, |last| last + 1));
        let mut rest = &all[..];
        while !rest.is_empty() {
            let (now, later) = rest.split_at(fitting(rest.iter(), room).max(1));
            lines.push(assemble(now, line.style));
            rest = later;
        }
    }
    lines
}

/// Draws lines at the top of `area`, which shrinks to what is left. If they don't all fit, the last that does says so.
pub fn stack(frame: &mut Frame<'_>, area: &mut Rect, mut lines: Vec<Line<'static>>) {
    let height = lines.len().min(area.height.into());
    if let Some(last) = height.checked_sub(1).filter(|_| height < lines.len()) {
        lines[last].push_span(" …");
    }
    for (line, row) in lines.into_iter().zip(area.rows()) {
        frame.render_widget(shorten(line, row.width.into(), false), row);
    }
    *area = Rect { y: area.y + height as u16, height: area.height - height as u16, ..*area };
}

/// Swaps each glyph on the finished screen for one of the same meaning in ASCII.
pub fn to_ascii(buffer: &mut Buffer) {
    const STAND_INS: [(&str, char); 25] = [
        ("╭╮╰╯└✓", '+'),
        ("─▃", '-'),
        ("│┃‖", '|'),
        ("✗", 'x'),
        ("·▁", '.'),
        ("▂", ':'),
        ("▄▒≈", '='),
        ("▅", '+'),
        ("▆●◆", '*'),
        ("▇", '%'),
        ("█", '#'),
        ("▓", '!'),
        ("▸→›≥", '>'),
        ("←‹", '<'),
        ("▾↓", 'v'),
        ("↑", '^'),
        ("…", '~'),
        ("○◌", 'o'),
        ("×", 'x'),
        ("–—", '-'),
        ("“”", '"'),
        ("‘’", '\''),
        ("≤", '<'),
        ("░", '.'),
        ("•", '*'),
    ];
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        let stand_in =
            STAND_INS.iter().find(|(glyphs, _)| glyphs.contains(cell.symbol())).map_or('?', |(_, ascii)| *ascii);
        cell.set_char(stand_in);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortened_text_never_exceeds_its_room() {
        assert_eq!(shorten("monitoring/sts/metrics-db".into(), 16, true).to_string(), "monito…etrics-db");
        assert_eq!(shorten("no node has room".into(), 8, false).to_string(), "no node…");
        for room in 0..14 {
            assert!(shorten("节点-日本語-a".into(), room, true).width() <= room);
        }
    }
}
