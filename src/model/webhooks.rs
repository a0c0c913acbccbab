//! The configurations of admission webhooks.

use super::macros::api_structs;
use super::meta::{Key, Meta};
use super::text::Text;

api_structs! {
    /// A mutating or a validating one.
    pub struct WebhookConfiguration {
        pub metadata: Meta,
        pub webhooks: Vec<Webhook>,
    }

    pub struct Webhook {
        pub name: Text,
        pub client_config: WebhookClient,
        pub failure_policy: Text,
        pub timeout_seconds: Option<i32>,
        pub rules: Vec<WebhookRule>,
    }

    /// Its `url` is not read, as that may hold a token.
    pub struct WebhookClient {
        pub service: Option<WebhookService>,
        /// Only its start is kept, to show that there is one.
        pub ca_bundle: Text,
    }

    pub struct WebhookService {
        pub namespace: Text,
        pub name: Text,
    }

    pub struct WebhookRule {
        pub operations: Vec<Text>,
        pub resources: Vec<Text>,
    }
}

impl WebhookConfiguration {
    pub fn trim(&mut self) {
        for client in self.webhooks.iter_mut().map(|webhook| &mut webhook.client_config) {
            // One group of base64, so that it stays valid.
            client.ca_bundle = client.ca_bundle.chars().take(4).collect::<String>().into();
        }
    }
}

impl Webhook {
    pub fn service(&self) -> Option<Key> {
        self.client_config.service.as_ref().map(|service| Key::new(&service.namespace, &service.name))
    }

    pub fn sees_new_pods(&self) -> bool {
        let has = |list: &[Text], word: &str| list.iter().any(|own| own == word || own.starts_with('*'));
        self.rules.iter().any(|rule| has(&rule.operations, "CREATE") && has(&rule.resources, "pods"))
    }

    pub fn timeout(&self) -> i32 {
        self.timeout_seconds.unwrap_or(10)
    }
}
