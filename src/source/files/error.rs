//! What can be wrong with a file, in one line that says what to do about it.

use std::{fmt, io};

use super::limits::Limit;
use crate::model::{Api, Text, printable};

const HOW_TO_DUMP: &str = "save the cluster with `unpend snapshot FILE` or `kubectl get nodes,pods -A -o json`";
/// A cause can quote the input, which can be of any length.
const MAX_CAUSE_CHARS: usize = 400;

#[derive(Debug)]
pub struct Error {
    file: Text,
    line: Option<usize>,
    fault: Box<Fault>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("no such file or folder; check the path")]
    NotFound,
    #[error("can't be read: {0}")]
    Unreadable(String),
    #[error("the file is cut off; copy or save it again")]
    CutOff,
    #[error("not valid JSON: {0}; mend it or save it again")]
    Json(String),
    #[error("not valid YAML: {0}; mend it or save it again")]
    Yaml(String),
    #[error("{object}: {cause}; mend or remove that object")]
    Malformed { object: String, cause: String },
    #[error("an object has no kind; give it an apiVersion and a kind")]
    NoKind,
    #[error("there is no kind \"{kind}\" in {version}; did you mean {} in {}?", meant.kind, meant.version())]
    Misspelled { version: Text, kind: Text, meant: Api },
    #[error("\"{0}\" is not the name of a kind; mend or remove that object")]
    NotAKind(Text),
    #[error("no Kubernetes objects found; {HOW_TO_DUMP}")]
    NoObjects,
    #[error("it holds no manifest; check what should have written it")]
    NoManifests,
    #[error("expected a Kubernetes object; {HOW_TO_DUMP}")]
    NotAnObject,
    #[error("this is {0}, which leaves out what the scheduler reads; {HOW_TO_DUMP}")]
    ForPeople(&'static str),
    #[error("this is {0}, which unpend can't read; give it JSON or YAML, as it is or in gzip, tar or zip")]
    Unsupported(&'static str),
    #[error("expected exactly one JSON or YAML document")]
    NotOneDocument,
    #[error("this snapshot has format {found}, and this unpend reads up to format {newest}; upgrade unpend")]
    NewerFormat { found: u64, newest: u64 },
    #[error("can't be written: {0}; choose another path")]
    Unwritable(String),
    #[error(transparent)]
    Limit(#[from] Limit),
}

impl Error {
    /// For a malformed object: at the line that `find` gives for its file, its own line and the cause.
    pub(super) fn narrowed(self, find: impl FnOnce(&Text, usize, &str) -> Option<usize>) -> Self {
        let (Fault::Malformed { cause, .. }, Some(line)) = (&*self.fault, self.line) else { return self };
        Self { line: find(&self.file, line, cause).or(self.line), ..self }
    }
}

impl Fault {
    pub fn unwritable(error: &io::Error) -> Self {
        Self::Unwritable(without_code(error))
    }

    pub fn in_file(self, file: &Text) -> Error {
        Error { file: file.clone(), line: None, fault: Box::new(self) }
    }

    pub fn at(self, file: &Text, line: usize) -> Error {
        Error { file: file.clone(), line: Some(line), fault: Box::new(self) }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Limit>() {
            Ok(limit) => limit.into(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::NotFound,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Self::CutOff,
            Err(error) => Self::Unreadable(without_code(&error)),
        }
    }
}

fn without_code(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        let cause: Vec<char> = printable(&self.fault.to_string()).chars().collect();
        if cause.len() <= MAX_CAUSE_CHARS {
            return write!(f, ": {}", String::from_iter(cause));
        }
        let start = &cause[..MAX_CAUSE_CHARS / 2];
        let end = &cause[cause.len() - MAX_CAUSE_CHARS / 2..];
        write!(f, ": {}…{}", String::from_iter(start), String::from_iter(end))
    }
}

impl std::error::Error for Error {}
