//! Volcano's own installation, and what its configuration switches on.

use crate::addons::controller::Controller;
use crate::addons::queueing::{Doubt, System};
use crate::cluster::Cluster;
use crate::engine::can_judge;
use crate::model::custom::queue_config::QueueProgram;
use crate::model::{Key, Kind, Text};

pub const SYSTEM: System = System { id: "volcano", name: "Volcano", places_pods: true };
pub const SCHEDULER_NAME: &str = "volcano";

const MODELLED_ACTIONS: [&str; 3] = ["enqueue", "allocate", "backfill"];
const MODELLED_PLUGINS: [&str; 10] = [
    "priority",
    "gang",
    "conformance",
    "overcommit",
    "drf",
    "predicates",
    "proportion",
    "capacity",
    "nodeorder",
    "binpack",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// By weight.
    Proportion,
    /// Up to each queue's capability.
    Capacity,
    None,
}

pub struct Rules {
    pub enqueues: bool,
    pub overcommit: Option<f64>,
    pub sharing: Sharing,
    pub doubts: Vec<Doubt>,
}

impl Rules {
    pub fn of(cluster: &Cluster) -> Self {
        const DEFAULT_OVERCOMMIT: f64 = 1.2;

        let mut all = cluster.objects().queue_configs.iter().filter_map(|config| config.settings.as_ref());
        let Some(settings) = all.find(|settings| settings.kind == QueueProgram::Volcano) else {
            let (overcommit, sharing) = (Some(DEFAULT_OVERCOMMIT), Sharing::Proportion);
            return Self { enqueues: true, overcommit, sharing, doubts: vec![Doubt::Settings] };
        };
        let has = |plugin: &str| settings.plugins.iter().any(|own| own == plugin);
        let unknown = |names: &[Text], known: &[&str], sort: &str| {
            let others = names.iter().filter(|name| !known.contains(&name.as_str()));
            others.map(|name| format!("the {name} {sort}")).collect::<Vec<_>>()
        };
        let mut features = unknown(&settings.actions, &MODELLED_ACTIONS, "action");
        features.extend(unknown(&settings.plugins, &MODELLED_PLUGINS, "plugin"));
        features.extend(settings.has_hierarchy.then(|| "a hierarchy of queues".to_owned()));
        features.extend((!has("gang")).then(|| "a configuration without the gang plugin".to_owned()));
        let factor = settings.overcommit_percent.map_or(DEFAULT_OVERCOMMIT, |percent| percent as f64 / 100.0);
        Self {
            enqueues: settings.actions.iter().any(|action| action == "enqueue"),
            overcommit: has("overcommit").then_some(factor),
            sharing: match (has("proportion"), has("capacity")) {
                (true, _) => Sharing::Proportion,
                (false, true) => Sharing::Capacity,
                (false, false) => Sharing::None,
            },
            doubts: features.into_iter().map(|feature| Doubt::NotModelled(feature.into())).collect(),
        }
    }
}

/// Whether all that its decisions rest on is in sight.
pub fn is_modelled(cluster: &Cluster) -> bool {
    let is_partial = cluster.coverage.is_blind_to(Kind::PodGroup) || cluster.coverage.is_blind_to(Kind::Queue);
    !cluster.objects().queues.is_empty() && can_judge(cluster) && !is_partial
}

pub fn controller(cluster: &Cluster) -> Option<Controller<'_>> {
    Controller::find(cluster, "vc-scheduler")
}

/// Its chart names the ConfigMap after the scheduler's Deployment.
pub fn config_key(cluster: &Cluster) -> Key {
    let usual = || Key::new(&Text::constant("volcano-system"), &Text::constant("volcano-scheduler"));
    let scheduler = controller(cluster).map_or_else(usual, |own| own.id().key);
    scheduler.sibling(&format!("{}-configmap", scheduler.name).into())
}
