//! Finding a webhook in its configuration, and changing it there.

use serde_json::json;

use crate::cluster::Cluster;
use crate::fixes::operations::{Change, expect_unowned};
use crate::fixes::{Check, Operation, Operations};
use crate::model::{Kind, Reference, Webhook};

#[derive(Clone, Debug, PartialEq)]
pub struct Configured {
    pub configuration: Reference,
    pub webhook: Webhook,
    /// Whether all webhooks of the configuration have the same Service.
    pub speaks_for_all: bool,
}

pub fn all(cluster: &Cluster) -> impl Iterator<Item = Configured> {
    let objects = cluster.objects();
    let tables = [
        (Kind::MutatingWebhooks, &objects.mutating_webhooks),
        (Kind::ValidatingWebhooks, &objects.validating_webhooks),
    ];
    let configurations = tables.into_iter().flat_map(|(kind, table)| table.iter().map(move |own| (kind, own)));
    configurations.flat_map(|(kind, own)| {
        own.webhooks.iter().map(move |webhook| Configured {
            configuration: Reference { uid: own.metadata.uid, ..kind.reference(&own.metadata.key()) },
            webhook: webhook.clone(),
            speaks_for_all: own.webhooks.iter().all(|other| other.service() == webhook.service()),
        })
    })
}

pub fn listing() -> Check {
    Check::get_all("mutatingwebhookconfigurations,validatingwebhookconfigurations", &[])
}

impl Configured {
    pub fn failing_open(&self, cluster: &Cluster) -> Operations {
        expect_unowned(cluster, &self.configuration)?;
        let policies = ["Fail", "Ignore"].map(|policy| json!([{ "name": self.webhook.name, "failurePolicy": policy }]));
        Ok(vec![Operation::Change(Change::of_field(self.configuration.clone(), &["webhooks"], policies))])
    }
}
