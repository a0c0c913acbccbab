//! The programs that inject a container into each new pod, and how one workload can size it.

use crate::model::PodTemplate;
use crate::model::custom_kinds::marks::{self, SidecarAmounts};

#[derive(Debug, PartialEq, Eq)]
pub struct Injector {
    pub name: &'static str,
    /// The one whose amounts the annotations set.
    pub container: &'static str,
    init_containers: &'static [&'static str],
    /// The annotation or label by which a template asks for it, or declines.
    switch: &'static str,
    /// Whether it can be switched on for a whole namespace.
    pub takes_namespaces: bool,
    pub amounts: SidecarAmounts,
    /// Whether setting any one amount drops its defaults for the others.
    pub sets_all_at_once: bool,
}

pub static INJECTORS: [Injector; 4] = [
    Injector {
        name: "Istio",
        container: "istio-proxy",
        init_containers: &["istio-init", "istio-validation"],
        switch: marks::ISTIO_INJECT,
        takes_namespaces: true,
        amounts: marks::ISTIO_AMOUNTS,
        sets_all_at_once: true,
    },
    Injector {
        name: "Linkerd",
        container: "linkerd-proxy",
        init_containers: &["linkerd-init"],
        switch: marks::LINKERD_INJECT,
        takes_namespaces: true,
        amounts: marks::LINKERD_AMOUNTS,
        sets_all_at_once: false,
    },
    Injector {
        name: "Vault",
        container: "vault-agent",
        init_containers: &["vault-agent-init"],
        switch: marks::VAULT_INJECT,
        takes_namespaces: false,
        amounts: marks::VAULT_AMOUNTS,
        sets_all_at_once: false,
    },
    Injector {
        name: "Dapr",
        container: "daprd",
        init_containers: &[],
        switch: marks::DAPR_INJECT,
        takes_namespaces: false,
        amounts: marks::DAPR_AMOUNTS,
        sets_all_at_once: false,
    },
];

impl Injector {
    /// `None` if the template leaves it to its namespace.
    pub fn is_wanted_by(&self, template: &PodTemplate) -> Option<bool> {
        if template.spec.host_network && self.takes_namespaces {
            return Some(false);
        }
        let value =
            template.metadata.labels.get(self.switch).or_else(|| template.metadata.annotations.get(self.switch))?;
        Some(!["false", "disabled", "no", "off"].iter().any(|word| value.eq_ignore_ascii_case(word)))
    }
}

pub fn injector_of(container: &str) -> Option<&'static Injector> {
    INJECTORS.iter().find(|known| known.container == container || known.init_containers.contains(&container))
}
