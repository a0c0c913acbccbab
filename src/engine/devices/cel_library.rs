//! The environment of device selectors, with quantities, semantic versions and regular expressions.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::extractors::{Arguments, This};
use cel::objects::{Key, Opaque};
use cel::parser::Parser;
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, ResolveResult, Value};

use super::cel_error::wrong;
use super::{cel_collections, cel_network};
use crate::model::Quantity;

/// Looks up a domain, giving an empty map for an unknown one. No expression can spell this name.
pub const DOMAIN_FUNCTION: &str = "@domain";

#[derive(Debug, PartialEq, Eq)]
enum Ordered {
    Quantity(Quantity),
    Version(semver::Version),
}

impl Opaque for Ordered {
    fn runtime_type_name(&self) -> &str {
        match self {
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Version(_) => "kubernetes.Semver",
        }
    }
}

pub fn quantity(amount: Quantity) -> Value {
    Value::Opaque(Arc::new(Ordered::Quantity(amount)))
}

pub fn version(text: &str) -> Option<Value> {
    // Build metadata plays no part in comparing versions.
    let version = semver::Version { build: semver::BuildMetadata::EMPTY, ..text.parse().ok()? };
    Some(Value::Opaque(Arc::new(Ordered::Version(version))))
}

static ENVIRONMENT: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
    let mut environment = Env::stdlib().with_optional_support(true);
    environment.add_extension(cel::extensions::strings)?;
    environment.add_extension(cel::extensions::lists)?;
    cel_collections::macros().into_iter().try_for_each(|own| environment.add_macro(own))?;
    Ok(Arc::new(environment))
});

pub fn parser() -> Parser {
    ENVIRONMENT.as_ref().map_or_else(|_| Parser::new(), |environment| environment.parser())
}

pub fn evaluate(tree: &IdedExpr, device: Value) -> ResolveResult {
    thread_local! {
        static ROOT: Result<Context<'static, 'static>, String> = root().map_err(|error| error.to_string());
    }
    ROOT.with(|root| {
        let mut scope =
            root.as_ref().map_err(|error| ExecutionError::function_error("setup", error))?.new_inner_scope();
        scope.add_variable_from_value("device", device);
        scope.resolve(tree)
    })
}

/// A second argument of `true` forgives a leading `v`, leading zeros and missing parts.
fn parse_version(arguments: &[Value]) -> Result<Option<Value>, ExecutionError> {
    match arguments {
        [Value::String(text)] | [Value::String(text), Value::Bool(false)] => Ok(version(text)),
        [Value::String(text), Value::Bool(true)] => {
            let text = text.strip_prefix('v').unwrap_or(text);
            let (core, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
            Ok(match core.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
                Ok([major, minor, patch]) => version(&format!("{major}.{minor}.{patch}{suffix}")),
                Ok([major, minor]) if suffix.is_empty() => version(&format!("{major}.{minor}.0")),
                Ok([major]) if suffix.is_empty() => version(&format!("{major}.0.0")),
                _ => None,
            })
        }
        _ => Err(wrong("version")),
    }
}

fn matches(text: &str, pattern: &str, max: usize) -> Result<Vec<Value>, ExecutionError> {
    let pattern = regex::Regex::new(pattern).map_err(|_| wrong("pattern"))?;
    Ok(pattern.find_iter(text).take(max).map(|found| found.as_str().into()).collect())
}

fn ordered(value: &Value) -> Option<&Ordered> {
    if let Value::Opaque(opaque) = value { opaque.downcast_ref() } else { None }
}

fn amount(value: &Value) -> Result<Quantity, ExecutionError> {
    match (value, ordered(value)) {
        (_, Some(Ordered::Quantity(amount))) => Ok(*amount),
        (Value::Int(units), _) => Ok(Quantity::from_units(*units)),
        _ => Err(wrong("quantity")),
    }
}

fn compare(left: &Value, right: &Value) -> Result<Ordering, ExecutionError> {
    match (ordered(left), ordered(right)) {
        (Some(Ordered::Quantity(left)), Some(Ordered::Quantity(right))) => Ok(left.cmp(right)),
        (Some(Ordered::Version(left)), Some(Ordered::Version(right))) => Ok(left.cmp(right)),
        _ => Err(wrong("pair of quantities or of versions")),
    }
}

fn root() -> Result<Context<'static, 'static>, DeclarationError> {
    type Receiver = This<Value>;

    let mut root = Context::with_env(ENVIRONMENT.clone()?);
    root.add_function(DOMAIN_FUNCTION, |domains: Value, name: Arc<String>| -> ResolveResult {
        let Value::Map(domains) = domains else { return Err(wrong("map")) };
        Ok(domains.map.get(&Key::from(name)).cloned().unwrap_or_else(|| HashMap::<&str, Value>::new().into()))
    })?;

    root.add_function("quantity", |text: Arc<String>| text.parse().map(quantity).map_err(|_| wrong("quantity")))?;
    root.add_function("isQuantity", |text: Arc<String>| text.parse::<Quantity>().is_ok())?;
    root.add_function("sign", |This(own): Receiver| amount(&own).map(|own| own.cmp(&Quantity::ZERO) as i64))?;
    root.add_function("add", |This(own): Receiver, other: Value| -> ResolveResult {
        Ok(quantity(amount(&own)?.plus(amount(&other)?)))
    })?;
    root.add_function("sub", |This(own): Receiver, other: Value| -> ResolveResult {
        Ok(quantity(amount(&own)?.minus(amount(&other)?)))
    })?;
    root.add_function("isInteger", |This(own): Receiver| amount(&own).map(Quantity::is_whole))?;
    root.add_function("asInteger", |This(own): Receiver| {
        amount(&own).and_then(|own| own.is_whole().then(|| own.units()).ok_or_else(|| wrong("whole number")))
    })?;
    root.add_function("asApproximateFloat", |This(own): Receiver| amount(&own).map(Quantity::as_f64))?;

    root.add_function("semver", |Arguments(own): Arguments| parse_version(&own)?.ok_or_else(|| wrong("version")))?;
    root.add_function("isSemver", |Arguments(own): Arguments| parse_version(&own).map(|parsed| parsed.is_some()))?;
    root.add_function("find", |This(text): This<Arc<String>>, pattern: Arc<String>| {
        matches(&text, &pattern, 1).map(|found| found.into_iter().next().unwrap_or_else(|| "".into()))
    })?;
    root.add_function("findAll", |This(text): This<Arc<String>>, Arguments(own): Arguments| match &own[..] {
        [Value::String(pattern)] => matches(&text, pattern, usize::MAX).map(Arc::new),
        [Value::String(pattern), Value::Int(max)] => {
            matches(&text, pattern, usize::try_from(*max).unwrap_or(usize::MAX)).map(Arc::new)
        }
        _ => Err(wrong("pattern")),
    })?;
    cel_collections::add_functions(&mut root)?;
    cel_network::add_functions(&mut root)?;
    for (position, name) in ["major", "minor", "patch"].into_iter().enumerate() {
        root.add_function(name, move |This(own): Receiver| match ordered(&own) {
            Some(Ordered::Version(own)) => {
                i64::try_from([own.major, own.minor, own.patch][position]).map_err(|_| wrong("version"))
            }
            _ => Err(wrong("version")),
        })?;
    }

    root.add_function("compareTo", |This(own): Receiver, other: Value| {
        compare(&own, &other).map(|order| order as i64)
    })?;
    root.add_function("isGreaterThan", |This(own): Receiver, other: Value| compare(&own, &other).map(Ordering::is_gt))?;
    root.add_function("isLessThan", |This(own): Receiver, other: Value| compare(&own, &other).map(Ordering::is_lt))?;
    Ok(root)
}
