//! Where each value of a YAML or JSON text stands in it.

use std::ops::Range;

use itertools::Itertools;
use serde_saphyr::granit_parser::{Event, Parser, ScanError, Span, StructureStyle};

use super::limits::MAX_NESTING;

#[derive(Debug)]
pub struct Node {
    /// In bytes.
    pub range: Range<usize>,
    /// From 1.
    pub line: usize,
    pub is_flow: bool,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Scalar(String),
    Mapping(Vec<(Node, Node)>),
    Sequence(Vec<Node>),
    Alias,
}

type Events<'a, 't> = dyn Iterator<Item = Result<(Event<'t>, Span), ScanError>> + 'a;

/// The mapping that starts on this line.
pub fn object_at(text: &str, line: usize) -> Option<Node> {
    let events = &mut Parser::new_from_str(text);
    loop {
        let (event, span) = events.next()?.ok()?;
        if span.start.line() >= line && matches!(event, Event::MappingStart(..)) {
            return read(events, event, span, 0);
        }
    }
}

fn read<'t>(events: &mut Events<'_, 't>, event: Event<'t>, span: Span, depth: usize) -> Option<Node> {
    let (mut range, line) = (span.byte_range().filter(|_| depth <= MAX_NESTING)?, span.start.line());
    let (style, is_mapping) = match event {
        Event::Scalar(value, ..) => {
            return Some(Node { range, line, is_flow: false, body: Body::Scalar(value.into()) });
        }
        Event::MappingStart(style, ..) => (style, true),
        Event::SequenceStart(style, ..) => (style, false),
        _ => return Some(Node { range, line, is_flow: false, body: Body::Alias }),
    };
    let (is_flow, mut children) = (style == StructureStyle::Flow, Vec::<Node>::new());
    range.end = loop {
        match events.next()?.ok()? {
            (Event::MappingEnd | Event::SequenceEnd, end) if is_flow => break end.byte_range()?.start + 1,
            // A block is only seen to end where the next thing begins.
            (Event::MappingEnd | Event::SequenceEnd, _) => break children.last()?.range.end,
            (Event::Comment(..), _) => {}
            (event, span) => children.push(read(events, event, span, depth + 1)?),
        }
    };
    let body =
        if is_mapping { Body::Mapping(children.into_iter().tuples().collect()) } else { Body::Sequence(children) };
    Some(Node { range, line, is_flow, body })
}

impl Node {
    pub fn entries(&self) -> &[(Self, Self)] {
        if let Body::Mapping(entries) = &self.body { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Body::Sequence(items) = &self.body { items } else { &[] }
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Body::Scalar(text) = &self.body { Some(text) } else { None }
    }

    pub fn position_of(&self, key: &str) -> Option<usize> {
        self.entries().iter().position(|(own, _)| own.scalar() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        Some(&self.entries()[self.position_of(key)?].1)
    }

    /// The line of as much as it has of a path such as `spec.containers[0].name`. Other text may follow the path.
    pub fn line_of(&self, path: &str) -> Option<usize> {
        let (line, child, rest) =
            if let Some((index, rest)) = path.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                let item = self.items().get(index.parse::<usize>().ok()?)?;
                (item.line, item, rest)
            } else {
                // A key may have dots in it.
                let path = path.trim_start_matches('.');
                let matches = self
                    .entries()
                    .iter()
                    .filter_map(|(key, value)| Some((key.line, value, path.strip_prefix(key.scalar()?)?)));
                matches.filter(|(.., rest)| rest.starts_with(['.', '[', ':'])).min_by_key(|(.., rest)| rest.len())?
            };
        child.line_of(rest).or(Some(line))
    }
}
