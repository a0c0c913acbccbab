//! Argo's Rollout, which is kept as the Deployment that it acts like once every step is promoted.

use crate::model::labels::LabelSelector;
use crate::model::macros::api_structs;
use crate::model::meta::{Meta, Reference};
use crate::model::pod_spec::Present;
use crate::model::workload::{PodTemplate, RollingUpdate, Strategy, Workload, WorkloadSpec};

api_structs! {
    pub struct Rollout {
        metadata: Meta,
        spec: RolloutSpec,
    }

    struct RolloutSpec {
        replicas: Option<i32>,
        paused: bool,
        selector: Option<LabelSelector>,
        template: PodTemplate,
        workload_ref: Option<Box<Reference>>,
        strategy: RolloutStrategy,
    }

    struct RolloutStrategy {
        canary: RollingUpdate,
        blue_green: Option<Present>,
    }
}

impl From<Rollout> for Workload {
    fn from(Rollout { metadata, spec }: Rollout) -> Self {
        let RolloutSpec { replicas, paused, selector, template, workload_ref, strategy } = spec;
        // Blue-green brings up the whole new revision before any old pod goes.
        let rolling_update = match strategy.blue_green {
            Some(_) => RollingUpdate { max_surge: "100%".into(), max_unavailable: "0".into(), partition: 0 },
            None => strategy.canary,
        };
        let spec = WorkloadSpec {
            replicas,
            paused,
            selector,
            template,
            template_ref: workload_ref,
            strategy: Strategy { rolling_update, ..Strategy::default() },
            ..WorkloadSpec::default()
        };
        Self { metadata, spec, ..Self::default() }
    }
}

impl From<Workload> for Rollout {
    fn from(Workload { metadata, spec, .. }: Workload) -> Self {
        let WorkloadSpec { replicas, paused, selector, template, template_ref, strategy, .. } = spec;
        let strategy = RolloutStrategy { canary: strategy.rolling_update, blue_green: None };
        Self {
            metadata,
            spec: RolloutSpec { replicas, paused, selector, template, workload_ref: template_ref, strategy },
        }
    }
}
