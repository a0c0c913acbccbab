//! Reading the sorts of word that several steps take.

use std::str::FromStr;

use crate::model::{Effect, Quantity, Resource, Taint, Text, Toleration, TolerationOperator};
use crate::simulation::edit::{Amount, LabelChange};
use crate::simulation::error::StepError;

pub fn choice<T: Clone>(word: &str, expected: &'static str, options: &[(&str, T)]) -> Result<T, StepError> {
    let chosen = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, value)| value.clone());
    chosen.ok_or_else(|| StepError::unknown(word, expected, options.iter().map(|(name, _)| name)))
}

pub fn keyword<'k>(word: &str, expected: &'static str, options: &[&'k str]) -> Result<&'k str, StepError> {
    choice(word, expected, &options.iter().map(|name| (*name, *name)).collect::<Vec<_>>())
}

/// The key of a `KEY-`.
pub fn removal(word: &str) -> Option<Text> {
    word.strip_suffix('-')?.split(['=', ':']).next().filter(|key| !key.is_empty()).map(Text::new)
}

pub fn pair<'w>(word: &'w str, expected: &'static str) -> Result<(&'w str, &'w str), StepError> {
    let (key, value) =
        word.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or_else(|| StepError::malformed(word, expected))?;
    Ok((key, value.trim_matches(['"', '\''])))
}

pub fn label_change(word: &str) -> Result<LabelChange, StepError> {
    match removal(word) {
        Some(key) => Ok(LabelChange::remove(&key)),
        None => pair(word, "KEY=VALUE or KEY-").map(|(key, value)| LabelChange::set(&key.into(), &value.into())),
    }
}

pub fn number<T: FromStr>(word: &str) -> Result<T, StepError> {
    word.parse().map_err(|_| StepError::malformed(word, "a whole number"))
}

pub fn quantity(word: &str) -> Result<Quantity, StepError> {
    let amount = word.parse().ok().filter(|amount| *amount >= Quantity::ZERO);
    amount.ok_or_else(|| StepError::malformed(word, "an amount such as 250m, 2 or 512Mi"))
}

pub fn amount(word: &str) -> Result<Amount, StepError> {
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

pub fn taint(word: &str) -> Result<Taint, StepError> {
    match toleration(word)? {
        Toleration { key, value, effect, seconds: None, .. } if effect != Effect::Any && !key.is_empty() => {
            Ok(Taint { key, value, effect, time_added: None })
        }
        _ => Err(StepError::malformed(word, "a taint such as dedicated=batch:NoSchedule")),
    }
}

pub fn toleration(word: &str) -> Result<Toleration, StepError> {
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
