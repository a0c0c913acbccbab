//! A change as a diff of the manifest, with no more context than leads to each field.

use serde_json::{Value, json};
use similar::TextDiff;

use crate::fixes::operations::{Change, Difference, Segment};
use crate::model::printable;

pub fn lines(change: &Change) -> Vec<String> {
    let object = &change.object;
    let mut lines = vec![format!("@@ {} @@", object.title())];
    let mut shown: Vec<Segment> = Vec::new();
    for Difference { mut path, before, after } in change.differences() {
        let Some(last) = path.pop() else { continue };
        let shared = shown.iter().zip(&path).take_while(|(a, b)| a == b).count();
        for (depth, segment) in path.iter().enumerate().skip(shared) {
            lines.extend(indented(' ', depth, &heading(segment)));
        }
        for (sign, value) in [('-', before), ('+', after)] {
            lines.extend(value.iter().flat_map(|value| indented(sign, path.len(), &field(&last, value))));
        }
        shown = path;
    }
    lines
}

fn heading(segment: &Segment) -> String {
    match segment {
        Segment::Field(name) => format!("{name}:"),
        Segment::Entry { key: Some((pointer, value)), .. } => yaml(&json!([pointer
            .rsplit('/')
            .filter(|name| !name.is_empty())
            .fold(value.clone(), |inner, name| json!({ name: inner }))])),
        Segment::Entry { index, .. } => format!("- # number {}", index + 1),
    }
}

fn field(segment: &Segment, value: &Value) -> String {
    yaml(&match segment {
        Segment::Field(name) => json!({ name: value }),
        Segment::Entry { .. } => json!([value]),
    })
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap_or_else(|_| value.to_string())
}

fn indented(sign: char, depth: usize, text: &str) -> Vec<String> {
    text.lines().map(|line| format!("{sign}{}{line}", "  ".repeat(depth))).collect()
}

/// As `patch -p0` takes it.
pub fn unified(file: &str, [before, after]: &[String; 2]) -> Vec<String> {
    const CONTEXT: usize = 3;

    let diff =
        TextDiff::from_lines(before, after).unified_diff().context_radius(CONTEXT).header(file, file).to_string();
    diff.lines().map(|line| printable(line).into_owned()).collect()
}
