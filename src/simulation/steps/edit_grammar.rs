//! Reading what follows the target in a step that changes a pod.

use super::arguments::Arguments;
use super::grammar::{amount, choice, keyword, label_change, pair, removal, toleration};
use crate::model::{InclusionPolicy, Operator, Requirement, Text, WhenUnsatisfiable};
use crate::simulation::edit::{Edit, NodeRule, Relation, SpreadSetting, TermChange};
use crate::simulation::error::StepError;

pub const SPREAD_FIELDS: [&str; 7] = [
    "maxSkew",
    "minDomains",
    "whenUnsatisfiable",
    "nodeTaintsPolicy",
    "nodeAffinityPolicy",
    "matchLabelKeys",
    "topologyKey",
];

pub fn parse_edit(arguments: &mut Arguments<'_>) -> Result<Edit, StepError> {
    Ok(match arguments.verb {
        "request" => Edit::Resources(arguments.each(amount)?),
        "tolerate" => match arguments.peek().and_then(removal) {
            Some(key) => arguments.word().map(|_| Edit::Untolerate(key))?,
            None => Edit::Tolerate(arguments.each(toleration)?),
        },
        "select" => Edit::Select(arguments.each(label_change)?),

        "affinity" => Edit::Affinity(node_rule(arguments.word()?)?),
        "pod-affinity" => Edit::Neighbours(Relation::Affinity, term_change(arguments)?),
        "anti-affinity" => Edit::Neighbours(Relation::AntiAffinity, term_change(arguments)?),
        "spread" => match arguments.word()?.into() {
            key if arguments.skip_if("none") => Edit::Unspread(key),
            key if arguments.peek().is_none() => Edit::Spread(key, Vec::new()),
            key => Edit::Spread(key, arguments.each(spread_setting)?),
        },
        "priority" => Edit::Priority(arguments.word()?.into()),
        "scheduler" => Edit::Scheduler(arguments.word()?.into()),
        "claim" => {
            pair(arguments.word()?, "OLD=NEW").map(|(from, to)| Edit::Pvc { from: from.into(), to: to.into() })?
        }
        "host-port" => {
            let word = arguments.word()?;
            let port = removal(word).and_then(|port| port.parse().ok());
            Edit::DropHostPort(port.ok_or_else(|| StepError::malformed(word, "a port to give up, such as 8080-"))?)
        }
        "ungate" => Edit::Ungate,
        verb => return Err(StepError::malformed(verb, "a change to a pod")),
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

fn term_change(arguments: &mut Arguments<'_>) -> Result<TermChange, StepError> {
    Ok(match keyword(arguments.word()?, "preferred, none, over or match", &["preferred", "none", "over", "match"])? {
        "preferred" => TermChange::Soften,
        "none" => TermChange::Drop,
        "over" => TermChange::Over(arguments.word()?.into()),
        _ => pair(arguments.word()?, "KEY=VALUE").map(|(key, value)| TermChange::Match(key.into(), value.into()))?,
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
