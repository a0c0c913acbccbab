//! The few flags and variables that are read of an autoscaler's Deployment. All others may hold secrets.

use crate::model::macros::api_structs;
use crate::model::text::Text;
use crate::model::workload::{Setting, Workload};

pub const KARPENTER: &str = "karpenter";
pub const CLUSTER_AUTOSCALER: &str = "cluster-autoscaler";

/// By their names as flags.
const KEPT: [&str; 15] = [
    "preference-policy",
    "min-values-policy",
    "ignore-dra-requests",
    "cores-total",
    "memory-total",
    "gpu-total",
    "max-nodes-total",
    "expander",
    "expendable-pods-priority-cutoff",
    "startup-taint",
    "ignore-taint",
    "status-taint",
    "namespace",
    "status-config-map-name",
    "node-autoprovisioning-enabled",
];

api_structs! {
    /// A Deployment, as it is read a second time for these.
    pub struct Invocation {
        spec: InvocationSpec,
    }

    struct InvocationSpec {
        template: InvocationTemplate,
    }

    struct InvocationTemplate {
        spec: Programs,
    }

    struct Programs {
        containers: Vec<Program>,
    }

    struct Program {
        command: Vec<Text>,
        args: Vec<Text>,
        env: Vec<Variable>,
    }

    struct Variable {
        name: Text,
        value: Text,
    }
}

/// Whether a Deployment is that of the program, and not of an exporter or an operator that is named after it.
pub fn runs(deployment: &Workload, program: &str) -> bool {
    let template = &deployment.spec.template;
    let images = template.spec.containers.iter().filter_map(|container| container.image.rsplit('/').next());
    let images = images.filter_map(|image| image.split([':', '@']).next());
    let labels = ["app.kubernetes.io/name", "app"].into_iter().filter_map(|key| template.metadata.labels.get(key));
    let mut names = labels.chain([&deployment.metadata.name]).map(Text::as_str).chain(images);
    names.any(|name| name.strip_suffix(program).is_some_and(|start| start.is_empty() || start.ends_with('-')))
}

pub fn has_settings(deployment: &Workload) -> bool {
    [KARPENTER, CLUSTER_AUTOSCALER].iter().any(|program| runs(deployment, program))
}

impl Invocation {
    /// Flags come after variables, as they override them.
    pub fn settings(&self) -> Vec<Setting> {
        let mut all = Vec::new();
        for program in &self.spec.template.spec.containers {
            let variables = program.env.iter().filter(|variable| !variable.value.is_empty());
            all.extend(variables.filter_map(|own| kept(&own.name.to_lowercase().replace('_', "-"), &own.value)));
            // A command may be one string for a shell.
            let mut words =
                program.command.iter().chain(&program.args).flat_map(|own| own.split_whitespace()).peekable();
            while let Some(word) = words.next() {
                let flag = word.trim_start_matches('-');
                let (name, value) = match flag.split_once('=') {
                    _ if flag == word => continue,
                    Some(pair) => pair,
                    None => (flag, words.next_if(|next| !next.starts_with("--")).unwrap_or("true")),
                };
                all.extend(kept(name, value));
            }
        }
        all
    }
}

fn kept(name: &str, value: &str) -> Option<Setting> {
    let name = KEPT.iter().find(|known| **known == name)?;
    Some(Setting { flag: Text::constant(name), value: value.trim_matches(['"', '\'']).into() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_known_settings_are_kept_however_they_are_given() {
        let container = json!({
            "command": ["./run", "--token=hunter2", "--expander", "priority", "--expendable-pods-priority-cutoff", "-5"],
            "args": ["--cores-total=0:12 --node-autoprovisioning-enabled"],
            "env": [{ "name": "PASSWORD", "value": "hunter2" }, { "name": "MIN_VALUES_POLICY", "value": "BestEffort" }],
        });
        let deployment = json!({ "spec": { "template": { "spec": { "containers": [container] } } } });
        let settings = serde_json::from_value::<Invocation>(deployment).unwrap().settings();
        let expected = [
            "min-values-policy=BestEffort",
            "expander=priority",
            "expendable-pods-priority-cutoff=-5",
            "cores-total=0:12",
            "node-autoprovisioning-enabled=true",
        ];
        assert_eq!(settings.iter().map(|own| format!("{}={}", own.flag, own.value)).collect::<Vec<_>>(), expected);
    }
}
