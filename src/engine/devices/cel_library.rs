//! What Kubernetes adds to CEL for device selectors: `cel.bind`, quantities and semantic versions.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{ComprehensionExpr, Expr, ListExpr, LiteralValue};
use cel::extractors::This;
use cel::objects::{Key, Opaque};
use cel::parser::{Macro, Parser};
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, ResolveResult, Value};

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
    environment.add_macro(bind_macro())?;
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

/// `cel.bind(name, value, body)` is a loop over nothing whose accumulator holds the value.
fn bind_macro() -> Macro {
    Macro::receiver("bind", 3, |helper, target, args| {
        let is_cel = matches!(target.as_ref().map(|target| &target.expr), Some(Expr::Ident(name)) if name == "cel");
        let (true, [IdedExpr { expr: Expr::Ident(name), .. }, value, body]) = (is_cel, &args[..]) else {
            return Ok(None);
        };
        let comprehension = ComprehensionExpr {
            iter_range: helper.next_expr(Expr::List(ListExpr::default())),
            iter_var: "@unused".to_owned(),
            iter_var2: None,
            accu_var: name.clone(),
            accu_init: value.clone(),
            loop_cond: helper.next_expr(Expr::Literal(LiteralValue::Boolean(false.into()))),
            loop_step: helper.next_expr(Expr::Ident(name.clone())),
            result: body.clone(),
        };
        Ok(Some(helper.next_expr(Expr::Comprehension(Box::new(comprehension)))))
    })
}

fn wrong(expected: &str) -> ExecutionError {
    ExecutionError::function_error(expected, format!("expected a {expected}"))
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

    root.add_function("semver", |text: Arc<String>| version(&text).ok_or_else(|| wrong("version")))?;
    root.add_function("isSemver", |text: Arc<String>| version(&text).is_some())?;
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
