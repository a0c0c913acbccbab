//! A page of headings, paragraphs and tables, for a terminal, for Markdown, or for the dashboard to draw.

use std::fmt::Write;

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::continuation::continued;
use crate::words::NodeNames;

const CODE_INDENT: &str = "     ";

/// What a piece of text means, for whoever picks its colour. The text must say the same without it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Dim,
    Good,
    Warn,
    Bad,
    Accent,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
}

impl Tone {
    pub fn on(self, text: impl Into<String>) -> Span {
        Span { text: text.into(), tone: self }
    }
}

impl From<String> for Span {
    fn from(text: String) -> Self {
        Tone::Plain.on(text)
    }
}

impl From<&str> for Span {
    fn from(text: &str) -> Self {
        Tone::Plain.on(text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Center,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub columns: Vec<(String, Align)>,
    pub rows: Vec<Vec<Span>>,
}

impl Table {
    /// A title that starts with `>` is aligned right, and one that starts with `^` is centred.
    pub fn new(titles: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let column = |title: &str| match (title.strip_prefix('>'), title.strip_prefix('^')) {
            (Some(title), _) => (title.to_owned(), Align::Right),
            (_, Some(title)) => (title.to_owned(), Align::Center),
            _ => (title.to_owned(), Align::Left),
        };
        Self { columns: titles.into_iter().map(|title| column(title.as_ref())).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Span>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// The header and the rows, each cell padded to its column. The last column wraps if there is a `width`.
    fn lines(&self, width: Option<usize>) -> Vec<Vec<Span>> {
        const NARROWEST_WRAP: usize = 20;

        let header = self.columns.iter().map(|(title, _)| Tone::Dim.on(title)).collect_vec();
        let all = || [&header].into_iter().chain(&self.rows);
        let widths = (0..header.len())
            .map(|index| all().filter_map(|row| row.get(index)).map(|cell| cell.text.width()).max().unwrap_or(0))
            .collect_vec();
        let before_last: usize = widths.iter().rev().skip(1).map(|width| width + 2).sum();
        let mut lines = Vec::new();
        for row in all() {
            let padded = |(index, cell): (usize, &Span)| {
                cell.tone.on(pad(&cell.text, widths[index], self.columns[index].1) + "  ")
            };
            let mut line = row.iter().take(widths.len()).enumerate().map(padded).collect_vec();
            let room = width.map(|width| width.saturating_sub(before_last).max(NARROWEST_WRAP));
            if let (Some(last), Some((_, Align::Left))) = (row.get(widths.len().wrapping_sub(1)), self.columns.last()) {
                line.pop();
                lines.extend(hanging(line, before_last, last, room));
            } else {
                lines.push(line);
            }
        }
        lines
    }
}

fn pad(text: &str, width: usize, align: Align) -> String {
    let spare = width.saturating_sub(text.width());
    let before = match align {
        Align::Left => 0,
        Align::Right => spare,
        Align::Center => spare / 2,
    };
    format!("{:before$}{text}{:after$}", "", "", after = spare - before)
}

/// `lead` and then `body`, whose further lines are indented to where it starts.
fn hanging(mut lead: Vec<Span>, indent: usize, body: &Span, room: Option<usize>) -> Vec<Vec<Span>> {
    let options =
        textwrap::Options::new(room.unwrap_or(usize::MAX).max(1)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let line = |part: std::borrow::Cow<'_, str>| {
        let mut line = std::mem::replace(&mut lead, vec![" ".repeat(indent).into()]);
        line.push(body.tone.on(part));
        line
    };
    textwrap::wrap(&body.text, options).into_iter().map(line).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    Heading(String),
    Paragraph(Span),
    /// A paragraph after a short label, such as `Fix`.
    Labelled(Span, Span),
    Table(Table),
    /// Lines to be copied as they are.
    Commands(Vec<String>),
    Diff(Vec<String>),
    /// A remark on the whole document, at its end.
    Footer(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub blocks: Vec<Block>,
}

impl Document {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<Span>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn labelled(&mut self, label: Span, text: impl Into<Span>) {
        self.blocks.push(Block::Labelled(label, text.into()));
    }

    /// A table without rows is left out.
    pub fn table(&mut self, table: Table) {
        self.blocks.extend((!table.rows.is_empty()).then_some(Block::Table(table)));
    }

    pub fn commands(&mut self, lines: Vec<String>) {
        self.blocks.extend((!lines.is_empty()).then_some(Block::Commands(lines)));
    }

    pub fn diff(&mut self, lines: Vec<String>) {
        self.blocks.push(Block::Diff(lines));
    }

    pub fn footer(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Footer(text.into()));
    }

    pub fn append(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
    }

    /// With short names for nodes, except in commands and diffs.
    pub fn abridged(mut self, names: &NodeNames) -> Self {
        let shorten = |text: &mut String| *text = names.shorten(text).into_owned();
        for block in &mut self.blocks {
            match block {
                Block::Heading(text) | Block::Paragraph(Span { text, .. }) | Block::Labelled(_, Span { text, .. }) => {
                    shorten(text);
                }
                Block::Table(table) => table.rows.iter_mut().flatten().for_each(|cell| shorten(&mut cell.text)),
                Block::Commands(_) | Block::Diff(_) | Block::Footer(_) => {}
            }
        }
        self
    }

    /// For each block, the widest label between the headings, paragraphs and tables around it.
    fn label_widths(&self) -> Vec<usize> {
        let goes_on = |block: &Block| matches!(block, Block::Labelled(..) | Block::Commands(_) | Block::Diff(_));
        let width = |block: &Block| if let Block::Labelled(label, _) = block { label.text.width() } else { 0 };
        let runs = self.blocks.chunk_by(|one, next| goes_on(one) && goes_on(next));
        runs.flat_map(|run| std::iter::repeat_n(run.iter().map(width).max().unwrap_or(0), run.len())).collect()
    }

    /// Laid out for a terminal that is `width` wide. Commands break only as a shell allows, so that they can be copied.
    pub fn lines(&self, width: Option<usize>) -> Vec<Vec<Span>> {
        let mut lines = Vec::new();
        let mut indent = 0;
        let mut previous = None;
        for (block, label_width) in self.blocks.iter().zip(self.label_widths()) {
            let gap = match (previous, block) {
                (Some(&Block::Footer(_)), Block::Footer(_)) => false,
                (Some(_), Block::Heading(_) | Block::Footer(_)) => true,
                (None | Some(&Block::Heading(_)), _) => false,
                (Some(before), _) => matches!(before, Block::Table(_)) || matches!(block, Block::Table(_)),
            };
            lines.extend(gap.then(Vec::new));
            let room = |used: usize| width.map(|width| width.saturating_sub(indent + used));
            let body = match block {
                Block::Heading(text) => {
                    lines.extend(hanging(Vec::new(), 0, &Tone::Strong.on(text), width));
                    indent = 2;
                    Vec::new()
                }
                Block::Footer(text) => {
                    indent = 0;
                    hanging(Vec::new(), 0, &Tone::Dim.on(text), width)
                }
                Block::Paragraph(text) => hanging(Vec::new(), 0, text, room(0)),
                Block::Labelled(label, text) => {
                    let used = label_width + 2;
                    hanging(vec![label.tone.on(pad(&label.text, used, Align::Left))], used, text, room(used))
                }
                Block::Table(table) => table.lines(room(0)),
                Block::Commands(commands) => {
                    let lines = commands.iter().flat_map(|command| continued(command, room(CODE_INDENT.len())));
                    lines.map(|line| vec![CODE_INDENT.into(), Tone::Accent.on(line)]).collect()
                }
                Block::Diff(lines) => {
                    lines.iter().map(|line| vec![CODE_INDENT.into(), diff_tone(line).on(line)]).collect()
                }
            };
            lines.extend(body.into_iter().map(|line| [" ".repeat(indent).into()].into_iter().chain(line).collect()));
            previous = Some(block);
        }
        lines
    }

    pub fn to_text(&self, width: Option<usize>, paint: impl Fn(&Span) -> String) -> String {
        self.lines(width).iter().map(|line| line.iter().map(&paint).join("").trim_end().to_owned() + "\n").collect()
    }

    pub fn to_plain_text(&self, width: Option<usize>) -> String {
        self.to_text(width, |span| span.text.clone())
    }

    pub fn to_markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("## {}\n", escape(text)),
            Block::Paragraph(Span { text, .. }) | Block::Footer(text) => format!("{}\n", escape(text)),
            Block::Labelled(label, text) => format!("**{}** {}\n", escape(label.text.trim()), escape(&text.text)),
            // Indented rather than fenced, so that no text can end the block.
            Block::Commands(commands) => commands
                .iter()
                .flat_map(|command| command.lines())
                .fold(String::new(), |all, line| all + "    " + line + "\n"),
            Block::Diff(lines) => {
                let text = lines.join("\n");
                let longest_run = text.split(|own| own != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest_run.max(2) + 1);
                format!("{fence}diff\n{text}\n{fence}\n")
            }
            Block::Table(table) => {
                let rule = |(_, align): &(String, Align)| match align {
                    Align::Left => "---",
                    Align::Right => "--:",
                    Align::Center => ":-:",
                };
                let mut text = format!("| {} |\n", table.columns.iter().map(|(title, _)| escape(title)).join(" | "));
                let _ = writeln!(text, "|{}|", table.columns.iter().map(rule).join("|"));
                for row in &table.rows {
                    let _ = writeln!(text, "| {} |", row.iter().map(|cell| escape(cell.text.trim())).join(" | "));
                }
                text
            }
        };
        self.blocks.iter().map(block).join("\n")
    }
}

fn diff_tone(line: &str) -> Tone {
    match line.chars().next() {
        Some('-') => Tone::Bad,
        Some('+') => Tone::Good,
        _ => Tone::Dim,
    }
}

fn escape(text: &str) -> String {
    let escaped = text.chars().flat_map(|c| r"\`*_[]<>|#&~".contains(c).then_some('\\').into_iter().chain([c]));
    escaped.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Document {
        let mut table = Table::new(["NODE", ">PODS", "WHY"]);
        table.row(["节点", "7", "a|b <i> and then enough words to wrap"]);
        let mut document = Document::default();
        document.heading("web");
        document.labelled(Tone::Good.on("Fix"), "move one pod to another node, if there is one");
        document.table(table);
        document
    }

    #[test]
    fn text_wraps_under_its_own_column_and_wide_characters_stay_aligned() {
        let expected = "\
web
  Fix  move one pod to another node, if
       there is one

  NODE  PODS  WHY
  节点     7  a|b <i> and then enough
              words to wrap
";
        assert_eq!(sample().to_plain_text(Some(40)), expected);
    }

    #[test]
    fn no_cell_breaks_out_of_a_markdown_table() {
        assert!(sample().to_markdown().ends_with("| 节点 | 7 | a\\|b \\<i\\> and then enough words to wrap |\n"));
    }
}
