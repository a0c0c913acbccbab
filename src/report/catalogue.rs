//! The catalogue of causes, for `explain --code` and for the documentation.

use itertools::Itertools;
use serde::Serialize;

use super::document::{Document, Table, Tone};
use super::json::SCHEMA_VERSION;
use crate::diagnosis::catalogue::{self, Section};
use crate::simulation::nearest;
use crate::words::sentence;

/// Stands for every code.
const ALL: &str = "all";

pub struct Catalogue(Vec<Section>);

impl Catalogue {
    /// The error names the nearest code.
    pub fn of(code: &str) -> Result<Self, String> {
        let mut sections = catalogue::sections();
        let codes = sections.iter().flat_map(|section| &section.entries).map(|entry| entry.code).collect_vec();
        if code != ALL && !codes.contains(&code) {
            let near =
                nearest(code, codes.iter().copied()).or_else(|| codes.iter().copied().find(|own| own.contains(code)));
            let next = near.map_or_else(|| format!("--code {ALL} lists them"), |near| format!("did you mean {near}?"));
            return Err(format!("no cause has the code {code}; {next}"));
        }
        for section in &mut sections {
            section.entries.retain(|entry| code == ALL || entry.code == code);
        }
        sections.retain(|section| !section.entries.is_empty());
        Ok(Self(sections))
    }

    pub fn document(&self) -> Document {
        let mut document = Document::default();
        for Section { title, entries } in &self.0 {
            if let ([_], [entry]) = (&self.0[..], &entries[..]) {
                document.heading(format!("{} · {title}", entry.code));
                document.labelled(Tone::Accent.on("Cause"), sentence(entry.meaning));
                document.labelled(Tone::Good.on("Next "), sentence(&entry.next_step(&[])));
                continue;
            }
            let mut table = Table::new(["CODE", "CAUSE AND NEXT STEP"]);
            for entry in entries {
                table.row([entry.code.to_owned(), format!("{}. {}.", entry.meaning, entry.next_step(&[]))]);
            }
            document.heading(*title);
            document.table(table);
        }
        document
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct EntryJson {
            code: &'static str,
            stage: &'static str,
            cause: &'static str,
            next_step: String,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body {
            schema_version: u32,
            causes: Vec<EntryJson>,
        }
        let causes = self.0.iter().flat_map(|section| {
            section.entries.iter().map(|entry| EntryJson {
                code: entry.code,
                stage: section.title,
                cause: entry.meaning,
                next_step: entry.next_step(&[]),
            })
        });
        Body { schema_version: SCHEMA_VERSION, causes: causes.collect() }
    }
}
