//! The words of a step after its verb.

use crate::model::Text;
use crate::simulation::error::StepError;
use crate::simulation::names::{NODE_KINDS, Name};
use crate::simulation::selection::Nodes;

pub struct Arguments<'a> {
    pub verb: &'static str,
    /// For names that give none.
    pub namespace: Option<&'a Text>,
    rest: &'a str,
    usage: &'static str,
}

impl<'a> Arguments<'a> {
    pub fn new(verb: &'static str, usage: &'static str, rest: &'a str, namespace: Option<&'a Text>) -> Self {
        Self { verb, namespace, rest, usage }
    }

    pub fn incomplete(&self) -> StepError {
        StepError::Incomplete { usage: self.usage }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.rest.split_whitespace().next()
    }

    pub fn remaining(&self) -> usize {
        self.rest.split_whitespace().count()
    }

    pub fn optional(&mut self) -> Option<&'a str> {
        let word = self.peek()?;
        self.rest = &self.rest.trim_start()[word.len()..];
        Some(word)
    }

    pub fn word(&mut self) -> Result<&'a str, StepError> {
        self.optional().ok_or_else(|| self.incomplete())
    }

    pub fn skip_if(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.optional().is_some()
    }

    /// All that is left, spaces included.
    pub fn rest(&mut self) -> Result<&'a str, StepError> {
        self.peek().ok_or_else(|| self.incomplete())?;
        Ok(std::mem::take(&mut self.rest).trim())
    }

    pub fn name(&mut self) -> Result<Name, StepError> {
        Ok(Name::parse(self.word()?)?.or_in(self.namespace))
    }

    /// Takes kubectl's `node/NAME` and `node NAME` too.
    pub fn node(&mut self) -> Result<Text, StepError> {
        let word = self.word()?;
        let word = if NODE_KINDS.contains(&word) && self.peek().is_some() { self.word()? } else { word };
        Ok(word.split_once('/').filter(|(kind, _)| NODE_KINDS.contains(kind)).map_or(word, |(_, name)| name).into())
    }

    /// One node, a pool or a selector, and then `after` more words.
    pub fn nodes_before(&mut self, after: usize) -> Result<Nodes, StepError> {
        if let Some(pool) = self.peek().and_then(|word| word.strip_prefix("pool/")) {
            return self.word().map(|_| Nodes::Pool(pool.into()));
        }
        // A node may itself be called "pool".
        if self.remaining() > after + 1 && self.skip_if("pool") {
            return Ok(Nodes::Pool(self.word()?.into()));
        }
        if !self.skip_if("-l") {
            return Ok(Nodes::from(&self.node()?));
        }
        let count = self.remaining().saturating_sub(after).max(1);
        let text = (0..count).map(|_| self.word()).collect::<Result<Vec<_>, _>>()?.join(" ");
        text.parse().map(Nodes::Selected).map_err(|expected| StepError::malformed(&text, expected))
    }

    /// Any number of nodes, a pool or a selector, up to the end.
    pub fn nodes(&mut self) -> Result<Nodes, StepError> {
        let mut nodes = self.nodes_before(0)?;
        while let (Nodes::Named(names), Some(_)) = (&mut nodes, self.peek()) {
            names.push(self.node()?);
        }
        Ok(nodes)
    }

    /// One or more, up to the end.
    pub fn each<T>(&mut self, read: impl Fn(&str) -> Result<T, StepError>) -> Result<Vec<T>, StepError> {
        self.rest()?.split_whitespace().map(read).collect()
    }

    pub fn finish(self) -> Result<(), StepError> {
        self.peek().map_or(Ok(()), |word| Err(StepError::Surplus { word: word.into(), usage: self.usage }))
    }
}
