//! Reading a step from its text.

use std::str::{FromStr, SplitWhitespace};

use super::edit::{Amount, Edit, LabelChange, NodeRule, Relation, SpreadSetting, TermChange};
use super::error::StepError;
use super::names::{NODE_KINDS, Name};
use super::step::{Manifests, NewNodes, RolloutSetting, Step};
use crate::engine::ScoringStrategy;
use crate::model::{
    Effect, InclusionPolicy, Operator, Quantity, Requirement, Resource, Taint, Text, Toleration, TolerationOperator,
    WhenUnsatisfiable,
};

/// The most pods and nodes that Kubernetes supports in one cluster.
const MAX_REPLICAS: usize = 150_000;
const MAX_NODES: usize = 5_000;

pub const SPREAD_FIELDS: [&str; 7] = [
    "maxSkew",
    "minDomains",
    "whenUnsatisfiable",
    "nodeTaintsPolicy",
    "nodeAffinityPolicy",
    "matchLabelKeys",
    "topologyKey",
];

impl Step {
    /// The form of each step, which starts with its verb, and what it does.
    pub const FORMS: &[(&str, &str)] = &[
        ("reschedule POD|WORKLOAD|all", "send pods back to the queue"),
        ("evict POD", "evict a pod, if its disruption budget allows"),
        ("delete POD|pvc/NAME", "delete a pod or a claim"),
        ("retry WORKLOAD", "delete its pods that have no node"),
        ("request TARGET [CONTAINER:][limits.]RESOURCE=AMOUNT…", "change requests or limits"),
        ("tolerate TARGET KEY[=VALUE][:EFFECT[:SECONDS]]…|KEY-", "add or remove tolerations"),
        ("select TARGET KEY=VALUE|KEY-…", "change the node selector"),
        ("affinity TARGET KEY=A,B|KEY!=A,B|KEY|!KEY|KEY-|none", "change the required node affinity"),
        ("pod-affinity TARGET preferred|none|over KEY|match KEY=VALUE", "change the required pod affinity"),
        ("anti-affinity TARGET preferred|none|over KEY|match KEY=VALUE", "change the required pod anti-affinity"),
        ("spread TARGET KEY [FIELD=VALUE…|none]", "add, change or remove a spread constraint"),
        ("priority TARGET CLASS|NUMBER", "change the priority"),
        ("scheduler TARGET NAME", "change the scheduler name"),
        ("claim TARGET OLD=NEW", "mount another claim"),
        ("host-port TARGET PORT-", "give up a host port"),
        ("ungate TARGET", "remove the scheduling gates"),
        ("label NODE|TARGET KEY=VALUE|KEY-", "set or remove a label"),
        ("scale WORKLOAD REPLICAS", "change the number of replicas"),
        ("restart WORKLOAD", "start a rolling restart"),
        ("strategy WORKLOAD maxSurge=N|maxUnavailable=N…|Recreate", "change the rollout strategy"),
        ("apply FILE", "create or update what a manifest holds"),
        ("fit WORKLOAD", "count how many more replicas fit"),
        ("cordon NODE", "mark a node unschedulable"),
        ("uncordon NODE", "mark a node schedulable"),
        ("drain NODE", "cordon a node and evict its pods"),
        ("taint NODE KEY[=VALUE]:EFFECT|KEY-", "add or remove a taint"),
        ("allocatable NODE RESOURCE=AMOUNT", "change what a node offers"),
        ("lose [node] NODE|zone ZONE", "have a node or a zone stop answering"),
        ("remove NODE", "delete a node"),
        ("add COUNT nodes|node NAME like NODE [in ZONE]", "add nodes, with their DaemonSet pods"),
        ("create pvc/NAME SIZE [CLASS]", "create a claim"),
        ("class pvc/NAME CLASS", "give an unbound claim a storage class"),
        ("default-class CLASS", "mark a storage class as the default"),
        ("copy-class CLASS NAME", "create a storage class like another"),
        ("reuse VOLUME", "make a released volume available"),
        ("scoring LeastAllocated|MostAllocated", "switch strategy, and place the scenario's pods again"),
    ];
}

pub fn verb_of(form: &str) -> &str {
    form.split(' ').next().unwrap_or(form)
}

/// The words after the verb.
struct Words<'a> {
    rest: SplitWhitespace<'a>,
    usage: &'static str,
}

impl<'a> Words<'a> {
    fn word(&mut self) -> Result<&'a str, StepError> {
        self.rest.next().ok_or(StepError::Incomplete { usage: self.usage })
    }

    fn peek(&self) -> Option<&'a str> {
        self.rest.clone().next()
    }

    fn skip_if(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.rest.next().is_some()
    }

    fn name(&mut self) -> Result<Name, StepError> {
        Name::parse(self.word()?)
    }

    /// Takes kubectl's `node/NAME` and `node NAME` too.
    fn node(&mut self) -> Result<Text, StepError> {
        let word = self.word()?;
        let word = if NODE_KINDS.contains(&word) && self.peek().is_some() { self.word()? } else { word };
        Ok(word.split_once('/').filter(|(kind, _)| NODE_KINDS.contains(kind)).map_or(word, |(_, name)| name).into())
    }

    /// One or more, up to the end.
    fn each<T>(&mut self, read: impl Fn(&str) -> Result<T, StepError>) -> Result<Vec<T>, StepError> {
        [self.word()?].into_iter().chain(&mut self.rest).map(read).collect()
    }
}

impl FromStr for Step {
    type Err = StepError;

    fn from_str(text: &str) -> Result<Self, StepError> {
        let mut rest = text.split_whitespace();
        let verb = rest.next().ok_or(StepError::Incomplete { usage: "a step such as \"drain NODE\"" })?;
        let forms = || Self::FORMS.iter().map(|(form, _)| *form);
        let usage = forms()
            .find(|form| verb_of(form) == verb)
            .ok_or_else(|| StepError::unknown(verb, "a step", forms().map(verb_of)))?;
        let mut words = Words { rest, usage };
        if verb == "apply" {
            words.word()?;
            let path = text.trim_start().trim_start_matches(verb).trim();
            let path = path.strip_prefix("-f ").unwrap_or(path).trim().to_owned();
            return Ok(Self::Apply(Manifests { path, objects: [].into() }));
        }
        let step = step(verb, &mut words)?;
        words.rest.next().map_or(Ok(step), |word| Err(StepError::Surplus { word: word.into(), usage }))
    }
}

fn step(verb: &str, words: &mut Words<'_>) -> Result<Step, StepError> {
    Ok(match verb {
        "reschedule" if words.skip_if("all") => Step::Reschedule(None),
        "reschedule" => Step::Reschedule(Some(words.name()?)),
        "evict" => Step::Evict(words.name()?),
        "delete" => Step::Delete(words.name()?),
        "retry" => Step::Retry(words.name()?),
        "label"
            if words.peek().and_then(|word| word.split('/').next()).is_some_and(|kind| NODE_KINDS.contains(&kind)) =>
        {
            Step::LabelNode(words.node()?, label_change(words.word()?)?)
        }
        "scale" => {
            let (name, word) = (words.name()?, words.word()?);
            let replicas = word.trim_start_matches("--replicas=").parse().ok().filter(|count| *count <= MAX_REPLICAS);
            Step::Scale(name, replicas.ok_or_else(|| StepError::malformed(word, "a number of replicas up to 150000"))?)
        }
        "restart" => Step::Restart(words.name()?),
        "strategy" => Step::Strategy(words.name()?, words.each(rollout_setting)?),
        "fit" => Step::Fit(words.name()?),
        "cordon" => Step::Cordon(words.node()?),
        "uncordon" => Step::Uncordon(words.node()?),
        "drain" => Step::Drain(words.node()?),
        "taint" => taint(words.node()?, words.word()?)?,
        "allocatable" => {
            let (node, Amount { resource, quantity, .. }) = (words.node()?, amount(words.word()?)?);
            Step::Allocatable(node, resource, quantity)
        }
        "lose" => lose(words)?,
        "remove" => Step::Remove(words.node()?),
        "add" => add(words)?,
        "create" => Step::CreateClaim(words.name()?, quantity(words.word()?)?, words.rest.next().map(Text::new)),
        "class" => Step::ClaimClass(words.name()?, words.word()?.into()),
        "default-class" => Step::DefaultClass(words.word()?.into()),
        "copy-class" => Step::CopyClass { from: words.word()?.into(), to: words.word()?.into() },
        "reuse" => Step::Reuse(words.word()?.trim_start_matches("pv/").into()),
        "scoring" => {
            let strategies = [
                ("LeastAllocated", ScoringStrategy::LeastAllocated),
                ("MostAllocated", ScoringStrategy::MostAllocated),
            ];
            Step::Scoring(choice(words.word()?, "LeastAllocated or MostAllocated", &strategies)?)
        }
        _ => Step::Edit(words.name()?, edit(verb, words)?),
    })
}

fn edit(verb: &str, words: &mut Words<'_>) -> Result<Edit, StepError> {
    Ok(match verb {
        "request" => Edit::Resources(words.each(amount)?),
        "tolerate" => match words.peek().and_then(removal) {
            Some(key) => words.word().map(|_| Edit::Untolerate(key))?,
            None => Edit::Tolerate(words.each(toleration)?),
        },
        "select" => Edit::Select(words.each(label_change)?),
        "label" => Edit::Label(label_change(words.word()?)?),
        "affinity" => Edit::Affinity(node_rule(words.word()?)?),
        "pod-affinity" => Edit::Neighbours(Relation::Affinity, term_change(words)?),
        "anti-affinity" => Edit::Neighbours(Relation::AntiAffinity, term_change(words)?),
        "spread" => match words.word()?.into() {
            key if words.skip_if("none") => Edit::Unspread(key),
            key => Edit::Spread(key, words.rest.by_ref().map(spread_setting).collect::<Result<_, _>>()?),
        },
        "priority" => Edit::Priority(words.word()?.into()),
        "scheduler" => Edit::Scheduler(words.word()?.into()),
        "claim" => pair(words.word()?, "OLD=NEW").map(|(from, to)| Edit::Pvc { from: from.into(), to: to.into() })?,
        "host-port" => {
            let word = words.word()?;
            let port = removal(word).and_then(|port| port.parse().ok());
            Edit::DropHostPort(port.ok_or_else(|| StepError::malformed(word, "a port to give up, such as 8080-"))?)
        }
        _ => Edit::Ungate,
    })
}

fn choice<T: Clone>(word: &str, expected: &'static str, options: &[(&str, T)]) -> Result<T, StepError> {
    let chosen = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, value)| value.clone());
    chosen.ok_or_else(|| StepError::unknown(word, expected, options.iter().map(|(name, _)| name)))
}

fn keyword<'k>(word: &str, expected: &'static str, options: &[&'k str]) -> Result<&'k str, StepError> {
    choice(word, expected, &options.iter().map(|name| (*name, *name)).collect::<Vec<_>>())
}

/// The key of a `KEY-`.
fn removal(word: &str) -> Option<Text> {
    word.strip_suffix('-')?.split(['=', ':']).next().filter(|key| !key.is_empty()).map(Text::new)
}

fn pair<'w>(word: &'w str, expected: &'static str) -> Result<(&'w str, &'w str), StepError> {
    let (key, value) =
        word.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or_else(|| StepError::malformed(word, expected))?;
    Ok((key, value.trim_matches(['"', '\''])))
}

fn label_change(word: &str) -> Result<LabelChange, StepError> {
    match removal(word) {
        Some(key) => Ok(LabelChange::remove(&key)),
        None => pair(word, "KEY=VALUE or KEY-").map(|(key, value)| LabelChange::set(&key.into(), &value.into())),
    }
}

fn quantity(word: &str) -> Result<Quantity, StepError> {
    let amount = word.parse().ok().filter(|amount| *amount >= Quantity::ZERO);
    amount.ok_or_else(|| StepError::malformed(word, "an amount such as 250m, 2 or 512Mi"))
}

fn amount(word: &str) -> Result<Amount, StepError> {
    let (left, value) = pair(word, "RESOURCE=AMOUNT, such as cpu=500m")?;
    let (container, left) = left.split_once(':').map_or((None, left), |(name, rest)| (Some(name.into()), rest));
    let resource = Text::new(left.trim_start_matches("requests.").trim_start_matches("limits."));
    if Resource::parse(&resource).is_none() {
        return Err(StepError::unknown(&resource, "a resource", ["cpu", "memory", "ephemeral-storage", "pods"]));
    }
    Ok(Amount { container, is_limit: left.starts_with("limits."), resource, quantity: quantity(value)? })
}

fn effect(word: &str) -> Result<Effect, StepError> {
    let effects = [
        ("NoSchedule", Effect::NoSchedule),
        ("NoExecute", Effect::NoExecute),
        ("PreferNoSchedule", Effect::PreferNoSchedule),
    ];
    choice(word, "NoSchedule, NoExecute or PreferNoSchedule", &effects)
}

fn taint(node: Text, word: &str) -> Result<Step, StepError> {
    if let Some(key) = removal(word) {
        return Ok(Step::Untaint(node, key));
    }
    match toleration(word)? {
        Toleration { key, value, effect, seconds: None, .. } if effect != Effect::Any && !key.is_empty() => {
            Ok(Step::Taint(node, Taint { key, value, effect, time_added: None }))
        }
        _ => Err(StepError::malformed(word, "a taint such as dedicated=batch:NoSchedule")),
    }
}

fn toleration(word: &str) -> Result<Toleration, StepError> {
    const EXPECTED: &str = "KEY[=VALUE][:EFFECT]";
    let mut parts = word.splitn(3, ':');
    let (key, value) = match parts.next().unwrap_or_default() {
        "" => return Err(StepError::malformed(word, EXPECTED)),
        "*" => ("", None),
        head if head.contains('=') => pair(head, EXPECTED).map(|(key, value)| (key, Some(value)))?,
        key => (key, None),
    };
    let seconds =
        |text: &str| text.trim_end_matches('s').parse().map_err(|_| StepError::malformed(text, "a number of seconds"));
    Ok(Toleration {
        key: key.into(),
        operator: if value.is_some() { TolerationOperator::Equal } else { TolerationOperator::Exists },
        value: value.unwrap_or_default().into(),
        effect: parts.next().map_or(Ok(Effect::Any), effect)?,
        seconds: parts.next().map(seconds).transpose()?,
    })
}

fn node_rule(word: &str) -> Result<NodeRule, StepError> {
    if word == "none" {
        return Ok(NodeRule::DropAll);
    }
    if let Some(key) = removal(word) {
        return Ok(NodeRule::Drop(key));
    }
    let signs = [("!=", Operator::NotIn), ("=", Operator::In), (">", Operator::Gt), ("<", Operator::Lt)];
    let compared = signs.into_iter().find_map(|(sign, operator)| word.split_once(sign).map(|sides| (operator, sides)));
    let (key, operator, values) = match (compared, word.strip_prefix('!')) {
        (Some((operator, (key, values))), _) => (key, operator, values.split(',').map(Text::new).collect()),
        (None, Some(key)) => (key, Operator::DoesNotExist, [].into()),
        (None, None) => (word, Operator::Exists, [].into()),
    };
    let rule = Requirement { key: key.into(), operator, values };
    if key.is_empty() || !rule.is_valid() {
        return Err(StepError::malformed(word, "a rule such as pool=a,b or pool!=spot"));
    }
    Ok(NodeRule::Require(rule))
}

fn term_change(words: &mut Words<'_>) -> Result<TermChange, StepError> {
    Ok(match keyword(words.word()?, "preferred, none, over or match", &["preferred", "none", "over", "match"])? {
        "preferred" => TermChange::Soften,
        "none" => TermChange::Drop,
        "over" => TermChange::Over(words.word()?.into()),
        _ => pair(words.word()?, "KEY=VALUE").map(|(key, value)| TermChange::Match(key.into(), value.into()))?,
    })
}

fn spread_setting(word: &str) -> Result<SpreadSetting, StepError> {
    let (field, value) = pair(word, "FIELD=VALUE, such as maxSkew=2")?;
    let positive =
        || value.parse().ok().filter(|count| *count > 0).ok_or_else(|| StepError::malformed(value, "a number above 0"));
    let policy =
        || choice(value, "Honor or Ignore", &[("Honor", InclusionPolicy::Honor), ("Ignore", InclusionPolicy::Ignore)]);
    let whens =
        [("DoNotSchedule", WhenUnsatisfiable::DoNotSchedule), ("ScheduleAnyway", WhenUnsatisfiable::ScheduleAnyway)];
    Ok(match keyword(field, "a field of a spread constraint", &SPREAD_FIELDS)? {
        "maxSkew" => SpreadSetting::MaxSkew(positive()?),
        "minDomains" => SpreadSetting::MinDomains(positive()?),
        "whenUnsatisfiable" => SpreadSetting::When(choice(value, "DoNotSchedule or ScheduleAnyway", &whens)?),
        "nodeTaintsPolicy" => SpreadSetting::Taints(policy()?),
        "nodeAffinityPolicy" => SpreadSetting::Affinity(policy()?),
        "matchLabelKeys" => SpreadSetting::MatchLabelKey(value.into()),
        _ => SpreadSetting::TopologyKey(value.into()),
    })
}

fn rollout_setting(word: &str) -> Result<RolloutSetting, StepError> {
    let (field, value) = word.split_once('=').unwrap_or((word, ""));
    let bound = || match value.strip_suffix('%').unwrap_or(value).parse::<u16>() {
        Ok(_) => Ok(value.into()),
        Err(_) => Err(StepError::malformed(word, "a bound such as maxSurge=1 or maxUnavailable=25%")),
    };
    Ok(match keyword(field, "maxSurge, maxUnavailable or Recreate", &["maxSurge", "maxUnavailable", "Recreate"])? {
        "maxSurge" => RolloutSetting::MaxSurge(bound()?),
        "maxUnavailable" => RolloutSetting::MaxUnavailable(bound()?),
        _ => RolloutSetting::Recreate,
    })
}

fn lose(words: &mut Words<'_>) -> Result<Step, StepError> {
    if words.rest.clone().count() < 2 {
        let word = words.node()?;
        return match word.strip_prefix("zone/") {
            Some(zone) => Ok(Step::LoseZone(zone.into())),
            None if word == "zone" => Err(StepError::Incomplete { usage: words.usage }),
            None => Ok(Step::Lose(word)),
        };
    }
    match keyword(words.word()?, "node or zone", &["node", "zone"])? {
        "zone" => Ok(Step::LoseZone(words.word()?.into())),
        _ => Ok(Step::Lose(words.word()?.into())),
    }
}

fn add(words: &mut Words<'_>) -> Result<Step, StepError> {
    let nodes = match words.word()? {
        "node" if words.peek() == Some("like") => NewNodes::Count(1),
        "node" => NewNodes::Named(words.word()?.into()),
        word => {
            let count = word.parse().ok().filter(|count| (1..=MAX_NODES).contains(count));
            let count = count.ok_or_else(|| StepError::malformed(word, "a number of nodes from 1 to 5000"))?;
            if words.peek() != Some("like") {
                keyword(words.word()?, "the word \"nodes\"", &["nodes", "node"])?;
            }
            NewNodes::Count(count)
        }
    };
    keyword(words.word()?, "the word \"like\"", &["like"])?;
    let like = words.node()?;
    let zone = if words.skip_if("in") { Some(words.word()?.into()) } else { None };
    Ok(Step::Add { nodes, like, zone })
}
