//! Redaction, word by word.
//!
//! Kubernetes builds names out of other names: a replica's from its controller's, an ephemeral claim's from its
//! pod's. Giving each word one alias wherever it stands, messages included, keeps all those ties. Every word of every
//! key and string gets one unless it is on a public list, so a field that the model gains is hidden by default.

mod aliases;
mod selectors;
mod words;

use std::collections::BTreeSet;

use aliases::{Aliases, Vocabulary};
use selectors::Tabulated;
use serde_json::Value;

use crate::cluster::Cluster;

pub struct Redactor {
    aliases: Aliases,
    selectors: Tabulated,
}

impl Redactor {
    /// `values` are all that will be redacted.
    pub fn new(cluster: &Cluster, values: impl Iterator<Item = serde_json::Result<Value>>) -> serde_json::Result<Self> {
        let objects = cluster.objects();
        let mut vocabulary = Vocabulary::default();
        let owners = objects.pods.iter().filter_map(|pod| Some(&pod.owner.as_ref()?.name));
        let workloads = objects.stateful_sets.iter().chain(objects.jobs.iter()).map(|own| &own.metadata.name);
        owners.chain(workloads).for_each(|name| vocabulary.splitter.note_name(name));
        let mut expressions = BTreeSet::new();
        for value in values {
            let mut value = value?;
            vocabulary.add(&mut value);
            selectors::each_expression(&mut value, &mut |text| expressions.extend([text.clone()]));
        }
        let aliases = Aliases::new(vocabulary);
        let selectors = Tabulated::new(expressions, objects.resource_slices.iter().map(|own| &**own), &aliases)?;
        Ok(Self { aliases, selectors })
    }

    pub fn apply(&self, value: &mut Value) -> serde_json::Result<()> {
        self.selectors.apply(value)?;
        self.aliases.apply(value);
        Ok(())
    }
}
