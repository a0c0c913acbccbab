//! Writing a report to standard output.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anyhow::{Result, anyhow, ensure};
use crossterm::style::Stylize;
use serde::Serialize;

use super::progress::Progress;
use crate::cluster::Cluster;
use crate::report::{Document, Span, Tone};
use crate::words::NodeNames;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    #[value(alias = "md")]
    Markdown,
    /// Text with more columns or rows
    Wide,
    /// Only names, as kubectl takes them
    Name,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Output {
    /// The report's format
    #[arg(short = 'o', long = "output", value_name = "FORMAT", value_enum, default_value_t)]
    format: Format,
}

impl Output {
    pub fn is_wide(self) -> bool {
        self.format == Format::Wide
    }

    /// Whether the report will be a mere list, with no fixes or changes in it.
    pub fn is_list(self) -> bool {
        matches!(self.format, Format::Wide | Format::Name)
    }

    pub fn is_markdown(self) -> bool {
        self.format == Format::Markdown
    }

    pub fn is_data(self) -> bool {
        matches!(self.format, Format::Json | Format::Yaml)
    }

    /// The document with short names for the cluster's nodes, unless it is wide.
    pub fn abridge(self, cluster: &Cluster, document: Document) -> Document {
        let names = NodeNames::of(cluster);
        let Some(pattern) = names.pattern().filter(|_| !self.is_wide()) else { return document };
        let mut abridged = document.clone().abridged(&names);
        if abridged != document {
            abridged.footer(format!("In full, the nodes are called {pattern}"));
        }
        abridged
    }

    /// For a report that is no list of objects.
    pub fn emit<T: Serialize>(self, data: impl FnOnce() -> T, document: impl FnOnce() -> Document) -> Result<()> {
        ensure!(self.format != Format::Name, "this report is no list of objects, so it has no -o name; use -o json");
        self.emit_list(data, document, Vec::new)
    }

    /// Builds only the form that was asked for.
    pub fn emit_list<T: Serialize>(
        self,
        data: impl FnOnce() -> T,
        document: impl FnOnce() -> Document,
        names: impl FnOnce() -> Vec<String>,
    ) -> Result<()> {
        write_out(|out| match self.format {
            Format::Json => {
                serde_json::to_writer_pretty(&mut *out, &data()).map_err(io::Error::from).and_then(|()| writeln!(out))
            }
            Format::Yaml => out.write_all(composed(|| yaml(&serde_json::to_string_pretty(&data())?))?.as_bytes()),
            Format::Markdown => out.write_all(composed(|| document().to_markdown()).as_bytes()),
            Format::Name => names().iter().try_for_each(|name| writeln!(out, "{name}")),
            Format::Text | Format::Wide => out.write_all(composed(|| text(&document())).as_bytes()),
        })
    }
}

/// The spinner is gone before the first byte is written, as that may be for the same terminal.
fn composed<T>(compose: impl FnOnce() -> T) -> T {
    Progress::during("writing", compose)
}

/// A reader that stops early, such as `head`, is no error.
pub fn write_out(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(anyhow!("can't write the report: {error}")),
        _ => Ok(()),
    }
}

/// One line on standard error. If even that is closed there is no one left to tell.
pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "unpend: {message}");
}

/// Wrapped and coloured for a terminal. For a pipe, each paragraph stays on one line, so that it can be searched.
fn text(document: &Document) -> String {
    if !io::stdout().is_terminal() {
        return document.to_plain_text(None);
    }
    let width =
        crossterm::terminal::size().ok().map(|(columns, _)| usize::from(columns)).filter(|columns| *columns > 0);
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        document.to_plain_text(width)
    } else {
        document.to_text(width, paint)
    }
}

fn paint(span: &Span) -> String {
    let text = span.text.as_str();
    match span.tone {
        Tone::Plain => return text.to_owned(),
        Tone::Strong => text.bold(),
        Tone::Dim => text.dim(),
        Tone::Good => text.dark_green(),
        Tone::Warn => text.dark_yellow(),
        Tone::Bad => text.dark_red(),
        Tone::Accent => text.dark_cyan(),
    }
    .to_string()
}

/// By way of JSON, so that the YAML writer is compiled once and not for each report.
fn yaml(json: &str) -> io::Result<String> {
    let mut json = serde_json::Deserializer::from_str(json);
    serde_saphyr::to_string(&serde_transcode::Transcoder::new(&mut json)).map_err(io::Error::other)
}
