//! Making a change in the text of a manifest, so that all else stays as its author wrote it.

use std::ops::Range;

use itertools::Itertools;
use serde_json::{Value, json};

use super::positions::{Body, Node, object_at};
use crate::fixes::operations::{Difference, Segment};

/// For the object that starts on `line`. `None` where the text doesn't lend itself to it, as behind an alias.
pub fn revised(text: &str, line: usize, differences: &[Difference]) -> Option<String> {
    let mut text = text.to_owned();
    for Difference { path, before, after } in differences {
        let editor = Editor { text: &text };
        let (range, new) = editor.edit(&object_at(&text, line)?, path, before.as_ref(), after.as_ref())?;
        let new = if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
        text = [text.get(..range.start)?, &new, text.get(range.end..)?].concat();
    }
    object_at(&text, line).map(|_| text)
}

type Splice = (Range<usize>, String);

struct Editor<'a> {
    text: &'a str,
}

impl Editor<'_> {
    fn edit(&self, node: &Node, path: &[Segment], before: Option<&Value>, after: Option<&Value>) -> Option<Splice> {
        let (first, rest) = path.split_first()?;
        let Segment::Field(name) = first else { return self.edit(item(node, first)?, rest, before, after) };
        let Some(index) = node.position_of(name) else { return self.insert(node, name, &nested(rest, after?)?) };
        let (key, value) = &node.entries()[index];
        let is_filled = !(value.entries().is_empty() && value.items().is_empty());
        match after {
            None if rest.is_empty() || holds_only(value, rest) => self.remove(node, index),
            Some(after) if rest.is_empty() => {
                self.append(value, before, after).or_else(|| self.replace(node, key, value, after))
            }
            Some(after) if !is_filled && !matches!(value.body, Body::Alias) => {
                self.replace(node, key, value, &nested(rest, after)?)
            }
            _ => self.edit(value, rest, before, after),
        }
    }

    fn column(&self, at: usize) -> Option<usize> {
        Some(self.text.get(..at)?.rsplit('\n').next()?.chars().count())
    }

    /// After any comment on its last line.
    fn line_end(&self, node: &Node) -> Option<usize> {
        let end = self.text.get(..node.range.end)?.trim_end().len();
        Some(end + self.text.get(end..)?.find(['\r', '\n']).unwrap_or(self.text.len() - end))
    }

    fn is_json(&self, mapping: &Node) -> bool {
        mapping
            .entries()
            .iter()
            .all(|(key, _)| self.text.get(key.range.clone()).is_some_and(|own| own.starts_with('"')))
    }

    fn insert(&self, mapping: &Node, name: &str, value: &Value) -> Option<Splice> {
        let (key, last) = mapping.entries().last().filter(|_| mapping.position_of("<<").is_none())?;
        if mapping.is_flow {
            let is_json = self.is_json(mapping);
            return Some((
                last.range.end..last.range.end,
                format!(", {}: {}", flow(&name.into(), is_json), flow(value, is_json)),
            ));
        }
        let (end, column) = (self.line_end(last)?, self.column(key.range.start)?);
        Some((end..end, format!("\n{:column$}{}", "", block(&json!({ name: value }), column)?)))
    }

    /// `None` unless the list has only grown.
    fn append(&self, list: &Node, before: Option<&Value>, after: &Value) -> Option<Splice> {
        let added = after.as_array()?.strip_prefix(&before?.as_array()?[..])?;
        let final_item = list.items().last()?;
        if list.is_flow {
            return Some((
                final_item.range.end..final_item.range.end,
                added.iter().map(|own| format!(", {}", flow(own, self.is_json(final_item)))).join(""),
            ));
        }
        let (end, column) =
            (self.line_end(final_item)?, self.column(self.text.get(..final_item.range.start)?.rfind('-')?)?);
        Some((end..end, format!("\n{:column$}{}", "", block(&added.into(), column)?)))
    }

    fn replace(&self, mapping: &Node, key: &Node, value: &Node, new: &Value) -> Option<Splice> {
        let is_written = value.scalar().is_some_and(|own| {
            !own.is_empty() && self.text.get(value.range.clone()).is_some_and(|own| !own.is_empty())
        });
        let is_single = !new.is_object() && !new.is_array();
        if (is_written && is_single) || mapping.is_flow {
            return Some((value.range.clone(), flow(new, self.is_json(mapping))));
        }
        let end = if is_written || value.scalar().is_none() {
            self.text.get(..value.range.end)?.trim_end().len()
        } else {
            self.line_end(key)?
        };
        Some((key.range.start..end, block(&json!({ key.scalar()?: new }), self.column(key.range.start)?)?))
    }

    fn remove(&self, mapping: &Node, index: usize) -> Option<Splice> {
        let entries = mapping.entries();
        let (key, value) = &entries[index];
        let range = match (index.checked_sub(1).map(|before| &entries[before].1), entries.get(index + 1)) {
            (Some(previous), _) if !mapping.is_flow => self.line_end(previous)?..self.line_end(value)?,
            (_, Some((next, _))) => key.range.start..next.range.start,
            (Some(previous), None) => previous.range.end..value.range.end,
            (None, None) => return Some((mapping.range.clone(), "{}".to_owned())),
        };
        Some((range, String::new()))
    }
}

/// An entry with a name is found by it.
fn item<'a>(list: &'a Node, segment: &Segment) -> Option<&'a Node> {
    match (segment, segment.name()) {
        (_, Some(name)) => list.items().iter().find(|own| own.get("name").and_then(Node::scalar) == name.as_str()),
        (Segment::Entry { index, .. }, None) => list.items().get(*index),
        (Segment::Field(_), None) => None,
    }
}

/// Whether nothing would be left of it without the field at this path.
fn holds_only(node: &Node, path: &[Segment]) -> bool {
    match (path.split_first(), node.entries()) {
        (None, _) => true,
        (Some((first, rest)), [(key, value)]) => key.scalar() == first.field() && holds_only(value, rest),
        _ => false,
    }
}

fn nested(path: &[Segment], value: &Value) -> Option<Value> {
    path.iter().try_rfold(value.clone(), |inner, segment| Some(json!({ segment.field()?: inner })))
}

/// Lines of YAML, of which all but the first are indented.
fn block(value: &Value, column: usize) -> Option<String> {
    Some(serde_saphyr::to_string(value).ok()?.lines().join(&format!("\n{:column$}", "")))
}

/// On one line, with quotes only where they are needed.
fn flow(value: &Value, is_json: bool) -> String {
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    match value {
        Value::Object(fields) => {
            let entries = fields
                .iter()
                .map(|(name, own)| format!("{}: {}", flow(&name.as_str().into(), is_json), flow(own, is_json)));
            format!("{{{}}}", entries.format(", "))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(|own| flow(own, is_json)).format(", ")),
        Value::String(text) if !is_json && is_word(text) => block(value, 0).unwrap_or_else(|| value.to_string()),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixes::operations::Change;
    use crate::model::Reference;

    const STYLES: [&str; 4] = [
        "# é\nspec:\n  nodeSelector:\n    pool: a # why\n  tolerations:\n  - key: a\n  containers:\n    - name: app\n      resources:\n      args:\n      - |\n        run\n  replicas: 3\n",
        "# é\r\nspec:\r\n  replicas: 3\r\n  nodeSelector: {pool: a}\r\n  tolerations: [{key: a}]\r\n  containers:\r\n  - name: app\r\n    resources: {}\r\n    args: [\"run\\n\"]",
        "\nspec: {replicas: 3, nodeSelector: {pool: 'a'}, tolerations: [{key: a}], containers: [{name: app, args: [\"run\\n\"]}]}\n",
        "\n{\"spec\": {\"replicas\": 3, \"nodeSelector\": {\"pool\": \"a\"}, \"tolerations\": [{\"key\": \"a\"}],\n \"containers\": [{\"name\": \"app\", \"args\": [\"run\\n\"]}]}}",
    ];

    #[test]
    fn any_style_of_text_reads_back_as_the_changed_object() {
        let edits: [fn(&mut Value); 7] = [
            |spec| spec["replicas"] = 2.into(),
            |spec| spec["nodeSelector"]["pool"] = "true".into(),
            |spec| spec["nodeSelector"]["example.com/disk"] = "a, b".into(),
            |spec| drop(spec.as_object_mut().unwrap().remove("nodeSelector")),
            |spec| spec["tolerations"] = json!([{ "key": "a" }, { "key": "b", "operator": "Exists" }]),
            |spec| spec["tolerations"] = json!([{ "key": "b" }]),
            |spec| spec["containers"][0]["resources"] = json!({ "requests": { "cpu": "1" } }),
        ];
        for (text, edit) in STYLES.into_iter().cartesian_product(edits) {
            let before: Value = serde_saphyr::from_str(text).unwrap();
            let mut after = before.clone();
            edit(&mut after["spec"]);
            let differences = Change { object: Reference::default(), before, after: after.clone() }.differences();
            let new = revised(text, 2, &differences).unwrap_or_else(|| panic!("{text}\n{after}"));
            assert_eq!(serde_saphyr::from_str::<Value>(&new).unwrap(), after, "{new}");
            assert_eq!(
                serde_json::from_str::<Value>(&new).is_ok(),
                serde_json::from_str::<Value>(text).is_ok(),
                "{new}"
            );
        }
    }
}
