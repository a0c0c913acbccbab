//! Changes to what a pod asks for, made alike to a pod and to a template.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::error::StepError;
use crate::model::{
    Container, InclusionPolicy, LabelSelector, Labels, NodeSelector, NodeTerm, Operator, PodAffinity, PodSpec, PodTerm,
    Quantity, REVISION_LABEL, Requirement, Resource, SpreadConstraint, TEMPLATE_HASH_LABEL, Text, Toleration,
    WeightedPodTerm, WhenUnsatisfiable,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Resources(Vec<Amount>),
    Tolerate(Vec<Toleration>),
    /// By key.
    Untolerate(Text),
    Select(Vec<LabelChange>),
    Label(LabelChange),
    Affinity(NodeRule),
    Neighbours(Relation, TermChange),
    /// Changes the constraint over a topology key, or adds one.
    Spread(Text, Vec<SpreadSetting>),
    Unspread(Text),
    /// A class, or a number.
    Priority(Text),
    Scheduler(Text),
    Pvc {
        from: Text,
        to: Text,
    },
    DropHostPort(i32),
    Ungate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amount {
    /// `None` for the first app container.
    pub container: Option<Text>,
    pub is_limit: bool,
    pub resource: Text,
    pub quantity: Quantity,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelChange {
    pub key: Text,
    /// `None` removes the label.
    pub value: Option<Text>,
}

/// A change to the required node affinity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeRule {
    /// In every term, in place of what the term says about that key.
    Require(Requirement),
    Drop(Text),
    DropAll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Affinity,
    AntiAffinity,
}

/// A change to the required terms of a pod affinity or anti-affinity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TermChange {
    /// Makes them preferences.
    Soften,
    Drop,
    /// Sets their topology key, or adds a term about the pod's own kind.
    Over(Text),
    /// Has their selectors ask for this label.
    Match(Text, Text),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpreadSetting {
    MaxSkew(i32),
    MinDomains(i32),
    When(WhenUnsatisfiable),
    Taints(InclusionPolicy),
    Affinity(InclusionPolicy),
    MatchLabelKey(Text),
    TopologyKey(Text),
}

impl LabelChange {
    pub fn set(key: &Text, value: &Text) -> Self {
        Self { key: key.clone(), value: Some(value.clone()) }
    }

    pub fn remove(key: &Text) -> Self {
        Self { key: key.clone(), value: None }
    }

    pub fn apply(&self, labels: &Labels) -> Result<Labels, StepError> {
        match &self.value {
            Some(value) => Ok(labels.with(self.key.clone(), value.clone())),
            None if labels.has(&self.key) => Ok(labels.without(&self.key)),
            None => Err(StepError::unknown(&self.key, "one of its labels", labels.keys().map(Text::as_str))),
        }
    }
}

impl Edit {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Resources(_) => "request",
            Self::Tolerate(_) | Self::Untolerate(_) => "tolerate",
            Self::Select(_) => "select",
            Self::Label(_) => "label",
            Self::Affinity(_) => "affinity",
            Self::Neighbours(Relation::Affinity, _) => "pod-affinity",
            Self::Neighbours(Relation::AntiAffinity, _) => "anti-affinity",
            Self::Spread(..) | Self::Unspread(_) => "spread",
            Self::Priority(_) => "priority",
            Self::Scheduler(_) => "scheduler",
            Self::Pvc { .. } => "claim",
            Self::DropHostPort(_) => "host-port",
            Self::Ungate => "ungate",
        }
    }

    /// Each of its amounts or labels as an edit of its own.
    pub fn parts(&self) -> Vec<Self> {
        match self {
            Self::Resources(amounts) => amounts.iter().map(|amount| Self::Resources(vec![amount.clone()])).collect(),
            Self::Select(changes) => changes.iter().map(|change| Self::Select(vec![change.clone()])).collect(),
            other => vec![other.clone()],
        }
    }

    /// Whether the API server lets it be made to a pod that exists.
    pub fn works_in_place(&self) -> bool {
        matches!(self, Self::Tolerate(_) | Self::Label(_) | Self::Ungate)
    }

    /// Leaves both as they were if it fails.
    pub fn apply(&self, labels: &mut Labels, shared: &mut Arc<PodSpec>) -> Result<(), StepError> {
        let mut spec = PodSpec::clone(shared);
        match self {
            Self::Resources(amounts) => amounts.iter().try_for_each(|amount| amount.apply(&mut spec))?,
            Self::Tolerate(added) => {
                spec.tolerations = spec.tolerations.iter().chain(added).unique().cloned().collect();
            }
            Self::Untolerate(key) => {
                expect(key, "a key that it tolerates", spec.tolerations.iter().map(|own| &own.key))?;
                spec.tolerations = spec.tolerations.iter().filter(|own| own.key != *key).cloned().collect();
            }
            Self::Select(changes) => {
                spec.node_selector =
                    changes.iter().try_fold(spec.node_selector, |pairs, change| change.apply(&pairs))?;
            }
            Self::Label(change) => *labels = change.apply(labels)?,
            Self::Affinity(rule) => rule.apply(&mut Arc::make_mut(&mut spec.affinity).node.required)?,
            Self::Neighbours(relation, change) => {
                let affinity = Arc::make_mut(&mut spec.affinity);
                let rules = if *relation == Relation::Affinity {
                    &mut affinity.pod_affinity
                } else {
                    &mut affinity.pod_anti_affinity
                };
                change.apply(Arc::make_mut(rules), labels)?;
            }
            Self::Spread(key, settings) => spread(&mut spec.topology_spread_constraints, key, settings, labels),
            Self::Unspread(key) => {
                let rules = &mut spec.topology_spread_constraints;
                expect(key, "a key that it spreads over", rules.iter().map(|rule| &rule.topology_key))?;
                rules.retain(|rule| rule.topology_key != *key);
            }
            Self::Priority(class) => {
                spec.priority = class.parse().ok();
                spec.priority_class_name = if spec.priority.is_some() { Text::default() } else { class.clone() };
                spec.preemption_policy = None;
            }
            Self::Scheduler(name) => spec.scheduler_name = name.clone(),
            Self::Pvc { from, to } => {
                let sources = spec.volumes.iter_mut().filter_map(|volume| volume.persistent_volume_claim.as_mut());
                let names = sources.map(|source| &mut source.claim_name).collect_vec();
                expect(from, "a PVC that it mounts", names.iter().map(|name| &**name))?;
                names.into_iter().filter(|name| *name == from).for_each(|name| *name = to.clone());
            }
            Self::DropHostPort(port) => {
                let held = spec.all_containers().flat_map(|container| &container.ports);
                let held = held.map(|held| Text::from(held.host_port.to_string())).collect_vec();
                expect(&port.to_string().into(), "one of its host ports", held.iter())?;
                spec.edit_containers(|container| container.ports.retain(|held| held.host_port != *port));
            }
            Self::Ungate => spec.scheduling_gates.clear(),
        }
        *shared = Arc::new(spec);
        Ok(())
    }
}

fn expect<'a>(word: &Text, expected: &'static str, known: impl Iterator<Item = &'a Text>) -> Result<(), StepError> {
    let known = known.map(Text::as_str).collect_vec();
    if known.contains(&word.as_str()) { Ok(()) } else { Err(StepError::unknown(word, expected, known)) }
}

/// Matches the pod's fellow replicas, of any revision.
fn own_kind(labels: &Labels) -> LabelSelector {
    let is_shared = |key: &Text| {
        ![TEMPLATE_HASH_LABEL, REVISION_LABEL].contains(&key.as_str())
            && !key.ends_with("/pod-name")
            && !key.ends_with("-index")
    };
    labels
        .iter()
        .filter(|(key, _)| is_shared(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect::<Labels>()
        .into()
}

impl Amount {
    /// What the spec has in this place.
    pub fn in_spec(&self, spec: &PodSpec) -> Option<Quantity> {
        let lists = &self.container.as_ref().map_or(spec.containers.first(), |name| spec.container(name))?.resources;
        if self.is_limit { &lists.limits } else { &lists.requests }.get(&self.resource).copied()
    }

    fn apply(&self, spec: &mut PodSpec) -> Result<(), StepError> {
        let first = spec.containers.first().map(|container| container.name.clone());
        let name = self.container.clone().or(first).unwrap_or_default();
        expect(&name, "one of its containers", spec.all_containers().map(|container| &container.name))?;
        spec.edit_containers(|container| {
            if container.name == name {
                self.set(container);
            }
        });
        Ok(())
    }

    /// Moves the other figure along where the API server would refuse the pair.
    fn set(&self, container: &mut Container) {
        let lists = &mut container.resources;
        let (own, other) = if self.is_limit {
            (&mut lists.limits, &mut lists.requests)
        } else {
            (&mut lists.requests, &mut lists.limits)
        };
        let must_be_equal = matches!(Resource::parse(&self.resource), Some(Resource::Scalar(_)));
        let crosses = |other: &Quantity| if self.is_limit { *other > self.quantity } else { *other < self.quantity };
        *own = own.with(self.resource.clone(), self.quantity);
        if must_be_equal || other.get(&self.resource).is_some_and(crosses) {
            *other = other.with(self.resource.clone(), self.quantity);
        }
    }
}

impl NodeRule {
    fn apply(&self, required: &mut Option<NodeSelector>) -> Result<(), StepError> {
        match self {
            Self::DropAll => *required = None,
            Self::Require(rule) => {
                let terms = &mut required.get_or_insert_default().terms;
                if terms.is_empty() {
                    terms.push(NodeTerm::default());
                }
                for term in terms {
                    term.match_expressions.retain(|own| own.key != rule.key);
                    term.match_expressions.push(rule.clone());
                }
            }
            Self::Drop(key) => {
                let terms = &mut required.get_or_insert_default().terms;
                expect(
                    key,
                    "a key in its node affinity",
                    terms.iter().flat_map(NodeTerm::requirements).map(|own| &own.key),
                )?;
                for term in terms.iter_mut() {
                    term.match_expressions.retain(|own| own.key != *key);
                    term.match_fields.retain(|own| own.key != *key);
                }
                // A term with nothing left to ask should admit every node, but an empty one admits none.
                required.take_if(|selector| selector.terms.iter().any(NodeTerm::is_empty));
            }
        }
        Ok(())
    }
}

impl TermChange {
    fn apply(&self, rules: &mut PodAffinity, labels: &Labels) -> Result<(), StepError> {
        match self {
            Self::Over(key) if rules.required.is_empty() => {
                let term =
                    PodTerm { label_selector: Some(own_kind(labels)), topology_key: key.clone(), ..PodTerm::default() };
                rules.required.push(Arc::new(term));
            }
            _ if rules.required.is_empty() => {
                return Err(StepError::Inapplicable("it has no required rule of that kind to change".to_owned()));
            }
            Self::Soften => {
                rules.preferred.extend(rules.required.drain(..).map(|term| WeightedPodTerm { weight: 100, term }));
            }
            Self::Drop => rules.required.clear(),
            Self::Over(key) => {
                rules.required.iter_mut().for_each(|term| Arc::make_mut(term).topology_key = key.clone());
            }
            Self::Match(key, value) => {
                for selector in rules.required.iter_mut().filter_map(|term| Arc::make_mut(term).label_selector.as_mut())
                {
                    selector.match_expressions.retain(|rule| rule.key != *key);
                    selector.match_labels = selector.match_labels.with(key.clone(), value.clone());
                }
            }
        }
        Ok(())
    }
}

fn spread(rules: &mut Vec<SpreadConstraint>, key: &Text, settings: &[SpreadSetting], labels: &Labels) {
    let over_key = rules.iter().positions(|rule| rule.topology_key == *key);
    let index = over_key.min_by_key(|index| !rules[*index].is_hard()).unwrap_or_else(|| {
        let label_selector = Some(own_kind(labels));
        rules.push(SpreadConstraint {
            max_skew: 1,
            topology_key: key.clone(),
            label_selector,
            ..SpreadConstraint::default()
        });
        rules.len() - 1
    });
    let rule = &mut rules[index];
    for setting in settings {
        match setting {
            SpreadSetting::MaxSkew(skew) => rule.max_skew = *skew,
            SpreadSetting::MinDomains(least) => rule.min_domains = Some(*least),
            SpreadSetting::When(when) => rule.when_unsatisfiable = *when,
            SpreadSetting::Taints(policy) => rule.node_taints_policy = Some(*policy),
            SpreadSetting::Affinity(policy) => rule.node_affinity_policy = Some(*policy),
            SpreadSetting::MatchLabelKey(key) if rule.match_label_keys.contains(key) => {}
            SpreadSetting::MatchLabelKey(key) => rule.match_label_keys.push(key.clone()),
            SpreadSetting::TopologyKey(key) => rule.topology_key = key.clone(),
        }
    }
    // The API server takes minDomains only on a hard constraint, and only one constraint of each kind for a key.
    if !rule.is_hard() {
        rule.min_domains = None;
    }
    *rules = rules.drain(..).unique_by(|rule| (rule.topology_key.clone(), rule.when_unsatisfiable)).collect();
}

/// What follows the verb and the name in a step.
impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resources(amounts) => amounts.iter().format(" ").fmt(f),
            Self::Tolerate(tolerations) => {
                let timed =
                    |own: &Toleration| own.seconds.map_or_else(|| own.to_string(), |max| format!("{own}:{max}s"));
                tolerations.iter().map(timed).format(" ").fmt(f)
            }
            Self::Untolerate(key) | Self::Affinity(NodeRule::Drop(key)) => write!(f, "{key}-"),
            Self::Select(changes) => changes.iter().format(" ").fmt(f),
            Self::Label(change) => change.fmt(f),
            Self::Affinity(NodeRule::Require(rule)) => match rule.operator {
                Operator::In => write!(f, "{}={}", rule.key, rule.values.iter().format(",")),
                Operator::NotIn => write!(f, "{}!={}", rule.key, rule.values.iter().format(",")),
                _ => rule.fmt(f),
            },
            Self::Affinity(NodeRule::DropAll) | Self::Neighbours(_, TermChange::Drop) => f.write_str("none"),
            Self::Neighbours(_, TermChange::Soften) => f.write_str("preferred"),
            Self::Neighbours(_, TermChange::Over(key)) => write!(f, "over {key}"),
            Self::Neighbours(_, TermChange::Match(key, value)) => write!(f, "match {key}={value}"),
            Self::Spread(key, settings) => {
                key.fmt(f)?;
                settings.iter().try_for_each(|setting| write!(f, " {setting}"))
            }
            Self::Unspread(key) => write!(f, "{key} none"),
            Self::Priority(name) | Self::Scheduler(name) => name.fmt(f),
            Self::Pvc { from, to } => write!(f, "{from}={to}"),
            Self::DropHostPort(port) => write!(f, "{port}-"),
            Self::Ungate => Ok(()),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.container.iter().try_for_each(|container| write!(f, "{container}:"))?;
        write!(f, "{}{}={}", if self.is_limit { "limits." } else { "" }, self.resource, self.quantity)
    }
}

/// As `kubectl label` takes it.
impl fmt::Display for LabelChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{}={value}", self.key),
            None => write!(f, "{}-", self.key),
        }
    }
}

impl fmt::Display for SpreadSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MaxSkew(skew) => write!(f, "maxSkew={skew}"),
            Self::MinDomains(least) => write!(f, "minDomains={least}"),
            Self::When(when) => write!(f, "whenUnsatisfiable={when:?}"),
            Self::Taints(policy) => write!(f, "nodeTaintsPolicy={policy:?}"),
            Self::Affinity(policy) => write!(f, "nodeAffinityPolicy={policy:?}"),
            Self::MatchLabelKey(key) => write!(f, "matchLabelKeys={key}"),
            Self::TopologyKey(key) => write!(f, "topologyKey={key}"),
        }
    }
}
