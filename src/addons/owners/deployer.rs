//! A tool that keeps an object as a repository or a chart has it.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::model::{CustomObject, Key, Meta, Reference, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Deployer {
    pub tool: &'static str,
    /// Its own record, such as an Application. The namespace is empty if it isn't known.
    pub object: Option<Reference>,
    /// The name of its record, where that is no object of its own.
    pub release: Option<Text>,
    /// Further objects that have to be read to know the source.
    pub needs: Vec<Reference>,
    pub source: Source,
    pub drift: Drift,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub repository: Option<Text>,
    pub path: Option<Text>,
    pub chart: Option<Text>,
    pub revision: Option<Text>,
    /// Where the change belongs if that is no repository, to follow "in".
    pub elsewhere: Option<String>,
}

/// What becomes of a change that is made by hand.
#[derive(Clone, Debug, PartialEq)]
pub enum Drift {
    /// It stays until then.
    Overwritten {
        when: &'static str,
    },
    Reverted {
        when: &'static str,
        pause: Pause,
    },
    /// It may be reverted, and there is no known way to prevent that. This says so in a clause.
    Unpausable(String),
}

/// Two merge patches.
#[derive(Clone, Debug, PartialEq)]
pub struct Pause {
    pub object: Reference,
    pub pause: Value,
    pub resume: Value,
    pub field_manager: Option<&'static str>,
    /// Whether it only adds a field, which whatever deploys that object leaves alone.
    pub is_left_alone: bool,
}

/// An object that may carry a tool's marks.
pub struct Marked<'a> {
    pub cluster: &'a Cluster,
    pub object: &'a Reference,
    pub metadata: &'a Meta,
    /// Its owner, if that can't be seen. An operator copies the marks of its resource to what it makes.
    pub unseen_owner: Option<&'a Reference>,
}

impl Deployer {
    pub fn new(tool: &'static str, drift: Drift) -> Self {
        Self { tool, object: None, release: None, needs: Vec::new(), source: Source::default(), drift }
    }

    /// `Argo CD Application shop`.
    pub fn name(&self) -> String {
        match (&self.object, &self.release) {
            (Some(object), _) => format!("{} {}", self.tool, object.title()),
            (_, Some(release)) => format!("{} release {release}", self.tool),
            _ => self.tool.to_owned(),
        }
    }
}

impl Pause {
    /// By a flag in `spec`. One that is spelled out may be so in the repository, and would then be set back.
    pub fn by_flag(object: Reference, spec: &Value, flag: &str) -> Self {
        let [pause, resume] = [&json!(true), &spec[flag]].map(|value| json!({ "spec": { flag: value } }));
        Self { object, pause, resume, field_manager: None, is_left_alone: spec[flag].is_null() }
    }
}

impl Marked<'_> {
    /// The object that the two labels name.
    pub fn named_by(&self, prefix: &str, api_version: &str, kind: &str) -> Option<Reference> {
        let [namespace, name] = ["namespace", "name"].map(|part| self.metadata.labels.get(&format!("{prefix}/{part}")));
        Some(Reference::new(api_version, kind, &Key::new(namespace?, name?)))
    }

    pub fn find(&self, reference: &Reference) -> Option<&Arc<CustomObject>> {
        self.cluster.find_custom(reference)
    }
}

pub fn text(value: &Value) -> Option<Text> {
    value.as_str().filter(|text| !text.is_empty()).map(Text::new)
}
