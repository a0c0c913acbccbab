//! Reading a `KubeSchedulerConfiguration` into the engine's profiles.

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wire::json::drop_nulls;
use super::wire::lenient;
use crate::engine::{Plugin, Point, Profile, Profiles, ScoringStrategy, UtilizationShape};
use crate::model::{DEFAULT_SCHEDULER, NodeAffinity, Resource, SpreadConstraint, Text, api_structs};

/// In-tree plugins that have no say in which nodes fit or how they rank.
const NEUTRAL_PLUGINS: [&str; 5] =
    ["SchedulingGates", "PrioritySort", "DefaultBinder", "CinderLimits", "GangScheduling"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    kind: Text,
    profiles: Vec<WireProfile>,
    extenders: Vec<Extender>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireProfile {
    scheduler_name: Text,
    plugins: Points,
    plugin_config: Vec<PluginConfig>,
}

#[derive(Deserialize)]
struct PluginConfig {
    name: Text,
    #[serde(default)]
    args: Value,
}

api_structs! {
    struct Extender {
        url_prefix: Text,
        filter_verb: Text,
        prioritize_verb: Text,
        preempt_verb: Text,
        managed_resources: Vec<ManagedResource>,
    }

    struct ManagedResource {
        name: Text,
        ignored_by_scheduler: bool,
    }

    struct Points {
        multi_point: PluginSet,
        pre_filter: PluginSet,
        filter: PluginSet,
        post_filter: PluginSet,
        score: PluginSet,
        pre_enqueue: PluginSet,
        permit: PluginSet,
    }

    struct PluginSet {
        enabled: Vec<Weighted>,
        disabled: Vec<Weighted>,
    }

    struct Weighted {
        name: Text,
        weight: i32,
    }

    /// The arguments of all plugins together; their names don't overlap.
    struct Arguments {
        scoring_strategy: Option<Strategy>,
        ignored_resources: Vec<Text>,
        ignored_resource_groups: Vec<Text>,
        resources: Vec<Weighted>,
        added_affinity: NodeAffinity,
        hard_pod_affinity_weight: Option<i32>,
        ignore_preferred_terms_of_existing_pods: bool,
        defaulting_type: Text,
        default_constraints: Vec<SpreadConstraint>,
        shape: Vec<ShapePoint>,
    }

    struct Strategy {
        #[serde(rename = "type")]
        kind: Text,
        resources: Vec<Weighted>,
        requested_to_capacity_ratio: Ratio,
    }

    struct Ratio {
        shape: Vec<ShapePoint>,
    }

    struct ShapePoint {
        utilization: i32,
        score: i32,
    }
}

fn decode<T: DeserializeOwned + Default>(value: Value) -> Result<T, Error> {
    if value.is_null() {
        Ok(T::default())
    } else {
        lenient::read(value, |lenient| T::deserialize(lenient)).map_err(Error)
    }
}

pub fn parse(mut document: Value) -> Result<Profiles, Error> {
    drop_nulls(&mut document);
    let Configuration { kind, mut profiles, extenders } = decode(document)?;
    if kind != "KubeSchedulerConfiguration" {
        return Err(Error(
            "expected kind: KubeSchedulerConfiguration, the file that kube-scheduler's --config names".to_owned(),
        ));
    }
    if profiles.is_empty() {
        profiles.push(WireProfile::default());
    }
    let profiles: Vec<_> = profiles.into_iter().map(|profile| profile.resolve(&extenders)).try_collect()?;
    match profiles.iter().map(|profile| &profile.name).duplicates().next() {
        Some(name) => Err(Error(format!("two profiles are called {name}"))),
        None => Ok(Profiles::new(profiles)),
    }
}

impl Weighted {
    /// An omitted weight is 1, not the plugin's default.
    fn weight(&self) -> i64 {
        self.weight.max(1).into()
    }
}

impl PluginSet {
    fn disables(&self, plugin: Plugin) -> bool {
        self.disabled.iter().any(|entry| entry.name == "*" || entry.name == plugin.name())
    }

    fn known(&self) -> Vec<(Plugin, i64)> {
        self.enabled.iter().filter_map(|entry| Some((Plugin::named(&entry.name)?, entry.weight()))).collect()
    }

    /// As `multiPoint`: an entry replaces a surviving default in place, and any other goes to the end.
    fn over_defaults(&self) -> Vec<(Plugin, i64)> {
        let defaults = Plugin::ALL.iter().filter(|plugin| !self.disables(**plugin));
        let mut all = defaults.map(|plugin| (*plugin, plugin.descriptor().weight)).collect_vec();
        for entry in self.known() {
            match all.iter_mut().find(|(plugin, _)| *plugin == entry.0) {
                Some(default) => *default = entry,
                None => all.push(entry),
            }
        }
        all
    }

    /// As one extension point: entries that `multiPoint` also has move to the front, and the others go to the end.
    fn at(&self, point: Point, multi_point: &[(Plugin, i64)]) -> Vec<(Plugin, i64)> {
        let inherited = multi_point.iter().copied().filter(|(plugin, _)| !self.disables(*plugin)).collect_vec();
        let (front, back): (Vec<_>, Vec<_>) =
            self.known().into_iter().partition(|(own, _)| inherited.iter().any(|(plugin, _)| plugin == own));
        let all = front.into_iter().chain(inherited).chain(back);
        all.filter(|(plugin, _)| plugin.implements(point)).unique_by(|(plugin, _)| *plugin).collect()
    }
}

impl WireProfile {
    fn resolve(self, extenders: &[Extender]) -> Result<Profile, Error> {
        let points = &self.plugins;
        let multi_point = points.multi_point.over_defaults();
        let plugins =
            |set: &PluginSet, point| set.at(point, &multi_point).into_iter().map(|(plugin, _)| plugin).collect();
        let sets = [
            &points.multi_point,
            &points.pre_enqueue,
            &points.pre_filter,
            &points.filter,
            &points.post_filter,
            &points.score,
            &points.permit,
        ];
        let foreign = sets.into_iter().flat_map(|set| &set.enabled).map(|entry| &entry.name).unique();
        let foreign = foreign.filter(|name| Plugin::named(name).is_none() && !NEUTRAL_PLUGINS.contains(&name.as_str()));
        let deciding = extenders.iter().filter(|extender| {
            [&extender.filter_verb, &extender.prioritize_verb, &extender.preempt_verb]
                .iter()
                .any(|verb| !verb.is_empty())
        });
        let unseen = foreign
            .map(|name| format!("plugin {name}"))
            .chain(deciding.map(|extender| format!("extender {}", extender.url_prefix)));

        let mut profile = Profile {
            name: self.scheduler_name.non_empty().cloned().unwrap_or(Text::constant(DEFAULT_SCHEDULER)),
            pre_filters: plugins(&points.pre_filter, Point::PreFilter),
            filters: plugins(&points.filter, Point::Filter),
            post_filters: plugins(&points.post_filter, Point::PostFilter),
            scores: points.score.at(Point::Score, &multi_point),
            unseen: unseen.map(Text::from).collect(),
            ..Profile::default()
        };
        for PluginConfig { name, args } in self.plugin_config {
            let Some(plugin) = Plugin::named(&name) else { continue };
            let applied = decode::<Arguments>(args).and_then(|arguments| arguments.apply(plugin, &mut profile));
            applied.map_err(|error| Error(format!("arguments of {name}: {error}")))?;
        }
        let managed = extenders
            .iter()
            .flat_map(|extender| &extender.managed_resources)
            .filter(|resource| resource.ignored_by_scheduler);
        let ignored = managed.map(|resource| resource.name.clone()).collect_vec();
        if !ignored.is_empty() {
            profile.args.ignored_resources = ignored;
        }
        Ok(profile)
    }
}

impl Arguments {
    fn apply(self, plugin: Plugin, profile: &mut Profile) -> Result<(), Error> {
        match plugin {
            Plugin::NodeResourcesFit => {
                profile.args.ignored_resources = self.ignored_resources;
                profile.args.ignored_resource_groups = self.ignored_resource_groups;
                let Some(strategy) = self.scoring_strategy else { return Ok(()) };
                profile.args.strategy = match strategy.kind.as_str() {
                    "LeastAllocated" => ScoringStrategy::LeastAllocated,
                    "MostAllocated" => ScoringStrategy::MostAllocated,
                    "RequestedToCapacityRatio" => {
                        ScoringStrategy::RequestedToCapacityRatio(shape(&strategy.requested_to_capacity_ratio.shape)?)
                    }
                    other => {
                        return Err(Error(format!(
                            "scoringStrategy.type is \"{other}\"; use LeastAllocated, MostAllocated or RequestedToCapacityRatio"
                        )));
                    }
                };
                if !strategy.resources.is_empty() {
                    profile.args.scored_resources = weighted_resources(&strategy.resources).collect();
                }
            }
            Plugin::NodeResourcesBalancedAllocation if !self.resources.is_empty() => {
                profile.args.balanced_resources =
                    weighted_resources(&self.resources).map(|(resource, _)| resource).collect();
            }
            Plugin::NodeAffinity => profile.args.added_affinity = self.added_affinity,
            Plugin::InterPodAffinity => {
                profile.args.hard_pod_affinity_weight = self.hard_pod_affinity_weight.unwrap_or(1).into();
                profile.args.ignore_preferences_of_placed_pods = self.ignore_preferred_terms_of_existing_pods;
            }
            Plugin::PodTopologySpread if self.defaulting_type == "List" => {
                profile.args.default_constraints = Some(self.default_constraints);
            }
            Plugin::PodTopologySpread if !self.default_constraints.is_empty() => {
                return Err(Error("defaultConstraints needs defaultingType: List".to_owned()));
            }
            Plugin::VolumeBinding if !self.shape.is_empty() => profile.args.volume_shape = Some(shape(&self.shape)?),
            _ => {}
        }
        Ok(())
    }
}

fn weighted_resources(entries: &[Weighted]) -> impl Iterator<Item = (Resource, i64)> {
    entries.iter().filter_map(|entry| Some((Resource::parse(&entry.name)?, entry.weight())))
}

fn shape(points: &[ShapePoint]) -> Result<UtilizationShape, Error> {
    let in_range = |point: &ShapePoint| (0..=100).contains(&point.utilization) && (0..=10).contains(&point.score);
    if points.is_empty() || !points.iter().all(in_range) || !points.is_sorted_by(|a, b| a.utilization < b.utilization) {
        return Err(Error(
            "a shape needs points of rising utilization from 0 to 100, with scores from 0 to 10".to_owned(),
        ));
    }
    Ok(UtilizationShape(points.iter().map(|point| (point.utilization.into(), point.score.into())).collect()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn profile(profile: &Value) -> Result<Profile, Error> {
        parse(json!({"kind": "KubeSchedulerConfiguration", "profiles": [profile]}))
            .map(|mut all| all.configured.remove(0))
    }

    #[test]
    fn an_empty_profile_is_the_default_one() {
        assert_eq!(profile(&json!({})), Ok(Profile::default()));
    }

    #[test]
    fn listing_a_plugin_again_moves_it_and_resets_its_weight() {
        let plugins = json!({
            "multiPoint": {"disabled": [{"name": "NodeName"}], "enabled": [{"name": "NodeName"}, {"name": "TaintToleration"}]},
            "filter": {"enabled": [{"name": "NodePorts"}, {"name": "Coscheduling"}]},
        });
        let profile = profile(&json!({"plugins": plugins})).unwrap();
        assert_eq!(profile.filters.first(), Some(&Plugin::NodePorts));
        assert_eq!(profile.filters.last(), Some(&Plugin::NodeName));
        assert_eq!(profile.scores[0], (Plugin::TaintToleration, 1));
        assert_eq!(profile.unseen, ["plugin Coscheduling"]);
    }

    #[test]
    fn a_star_leaves_only_what_the_point_enables() {
        let score = json!({"disabled": [{"name": "*"}], "enabled": [{"name": "ImageLocality", "weight": 4}]});
        assert_eq!(profile(&json!({"plugins": {"score": score}})).unwrap().scores, [(Plugin::ImageLocality, 4)]);
    }

    #[test]
    fn bad_arguments_are_named() {
        let config = json!([{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "Most"}}}]);
        let error = profile(&json!({"pluginConfig": config})).unwrap_err().to_string();
        assert!(error.starts_with("arguments of NodeResourcesFit: scoringStrategy.type is \"Most\""), "{error}");
    }
}
