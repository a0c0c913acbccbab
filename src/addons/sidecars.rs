//! The programs that inject a container into each new pod, and how one workload can size it.

use crate::model::custom_kinds::marks::{self, SidecarAmounts};

#[derive(Debug, PartialEq, Eq)]
pub struct Injector {
    pub name: &'static str,
    /// The one whose amounts the annotations set.
    pub container: &'static str,
    init_containers: &'static [&'static str],
    pub amounts: SidecarAmounts,
    /// Whether setting any one amount drops its defaults for the others.
    pub sets_all_at_once: bool,
}

static INJECTORS: [Injector; 4] = [
    Injector {
        name: "Istio",
        container: "istio-proxy",
        init_containers: &["istio-init", "istio-validation"],
        amounts: marks::ISTIO_AMOUNTS,
        sets_all_at_once: true,
    },
    Injector {
        name: "Linkerd",
        container: "linkerd-proxy",
        init_containers: &["linkerd-init"],
        amounts: marks::LINKERD_AMOUNTS,
        sets_all_at_once: false,
    },
    Injector {
        name: "Vault",
        container: "vault-agent",
        init_containers: &["vault-agent-init"],
        amounts: marks::VAULT_AMOUNTS,
        sets_all_at_once: false,
    },
    Injector {
        name: "Dapr",
        container: "daprd",
        init_containers: &[],
        amounts: marks::DAPR_AMOUNTS,
        sets_all_at_once: false,
    },
];

pub fn injector_of(container: &str) -> Option<&'static Injector> {
    INJECTORS.iter().find(|known| known.container == container || known.init_containers.contains(&container))
}
