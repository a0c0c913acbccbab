//! Device selectors, which are CEL expressions over one variable, `device`.

use std::collections::HashMap;
use std::sync::Arc;

use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, MapExpr, StructExpr, operators};
use cel::{ExecutionError, IdedExpr, Value};

use super::cel_library::{self, DOMAIN_FUNCTION};
use crate::cluster::BoundedMap;
use crate::model::{Attribute, Device, DeviceCapacity, Text, TextMap};

/// The API server's own limit.
const MAX_BYTES: usize = 10 << 10;
const MAX_PARSER_DEPTH: u16 = 32;
/// The parser recurses for each link of a chain such as `1 + 1 + …` too, which its depth limit doesn't count.
const MAX_OPERATORS: usize = 1000;
const PARSER_STACK_BYTES: usize = 64 << 20;
const MAX_TREE_DEPTH: usize = 100;
/// The library has no cost limit, and only loops within loops or bindings that double a value can get costly.
const MAX_NESTED_LOOPS: usize = 2;
const MAX_NESTED_BINDINGS: usize = 8;
const MAX_SELECTORS: usize = 1024;
const MAX_ANSWERS: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectorError {
    /// The scheduler fails in the same way.
    NoSuchKey(Text),
    /// The scheduler may well know better.
    Unsupported(Text),
}

/// Compiles each expression once, and evaluates it once for devices that it can't tell apart.
#[derive(Default)]
pub struct Selectors(BoundedMap<String, Arc<Selector>, MAX_SELECTORS>);

struct Selector {
    tree: Result<IdedExpr, SelectorError>,
    /// The names of the attributes and capacities that it reads, unless it may read any.
    names: Option<Vec<String>>,
    answers: BoundedMap<Appearance, Result<bool, SelectorError>, MAX_ANSWERS>,
}

/// What a selector reads of a device.
#[derive(PartialEq, Eq, Hash)]
struct Appearance {
    driver: Text,
    is_shared: bool,
    attributes: TextMap<Attribute>,
    capacity: TextMap<DeviceCapacity>,
}

impl Selectors {
    pub fn test(&self, expression: &str, driver: &Text, device: &Device) -> Result<bool, SelectorError> {
        let selector = self.0.get(expression).unwrap_or_else(|| {
            self.0.get_or_insert_with(expression.to_owned(), || Arc::new(Selector::new(expression)))
        });
        let tree = selector.tree.as_ref().map_err(Clone::clone)?;
        let appearance = Appearance {
            driver: driver.clone(),
            is_shared: device.allow_multiple_allocations,
            attributes: selector.read(&device.attributes),
            capacity: selector.read(&device.capacity),
        };
        selector.answers.get_or_insert_with(appearance, || evaluate(tree, driver, device))
    }
}

impl Selector {
    fn new(expression: &str) -> Self {
        let mut tree = compile(expression).map_err(|why| SelectorError::Unsupported(why.into()));
        let mut names = Vec::new();
        let is_plain = tree.as_mut().is_ok_and(|tree| reads_by_name(tree, &mut names));
        Self { tree, names: is_plain.then_some(names), answers: BoundedMap::default() }
    }

    fn read<T: Clone>(&self, entries: &TextMap<T>) -> TextMap<T> {
        let Some(names) = &self.names else { return entries.clone() };
        let is_read = |key: &str| names.iter().any(|name| name == key.split_once('/').map_or(key, |(_, name)| name));
        entries.iter().filter(|(key, _)| is_read(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

fn evaluate(tree: &IdedExpr, driver: &Text, device: &Device) -> Result<bool, SelectorError> {
    match cel_library::evaluate(tree, device_value(driver, device)) {
        Ok(Value::Bool(answer)) => Ok(answer),
        Ok(_) => Err(SelectorError::Unsupported("its result is not true or false".into())),
        Err(ExecutionError::NoSuchKey(key)) => Err(SelectorError::NoSuchKey(key.as_str().into())),
        Err(error) => Err(SelectorError::Unsupported(error.to_string().into())),
    }
}

/// Whether it gets at the device only as `device.driver` or `device.attributes[DOMAIN].NAME` do. Adds each such name.
fn reads_by_name(tree: &mut IdedExpr, names: &mut Vec<String>) -> bool {
    let is_device = |tree: &IdedExpr| matches!(&tree.expr, Expr::Ident(name) if name == "device");
    let is_domain = |tree: &IdedExpr| {
        matches!(&tree.expr, Expr::Call(call) if call.func_name == DOMAIN_FUNCTION
            && matches!(call.args[..], [_, IdedExpr { expr: Expr::Literal(_), .. }]))
    };
    match &tree.expr {
        Expr::Select(select) if is_domain(&select.operand) => {
            names.push(select.field.clone());
            true
        }
        Expr::Select(select) if is_device(&select.operand) => !is_map_of_domains(tree),
        _ => !is_device(tree) && children(&mut tree.expr).into_iter().all(|child| reads_by_name(child, names)),
    }
}

fn compile(expression: &str) -> Result<IdedExpr, String> {
    if expression.len() > MAX_BYTES || expression.matches(|c| "+-*/%.[<>=!?".contains(c)).count() > MAX_OPERATORS {
        return Err("it is too long".to_owned());
    }
    let parse = || {
        let parsed = cel_library::parser().max_recursion_depth(MAX_PARSER_DEPTH).parse(expression);
        let mut tree =
            parsed.map_err(|errors| errors.errors.first().map_or_else(String::new, |error| error.msg.clone()))?;
        adapt(&mut tree, Nesting::default())?;
        Ok(tree)
    };
    // The generated parser needs more stack than a worker thread has.
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse);
        parser.map_err(|error| error.to_string())?.join().unwrap_or_else(|_| Err("the parser failed".to_owned()))
    })
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    loops: usize,
    bindings: usize,
}

/// Checks the nesting, and makes a domain that the device lacks read as an empty map, as it does in Kubernetes.
fn adapt(tree: &mut IdedExpr, mut nesting: Nesting) -> Result<(), String> {
    nesting.depth += 1;
    if let Expr::Comprehension(comprehension) = &tree.expr {
        let is_binding = matches!(&comprehension.iter_range.expr, Expr::List(list) if list.elements.is_empty());
        *(if is_binding { &mut nesting.bindings } else { &mut nesting.loops }) += 1;
    }
    if nesting.depth > MAX_TREE_DEPTH || nesting.loops > MAX_NESTED_LOOPS || nesting.bindings > MAX_NESTED_BINDINGS {
        return Err("it is nested too deeply".to_owned());
    }
    match &mut tree.expr {
        Expr::Call(call) if call.func_name == operators::INDEX && call.args.first().is_some_and(is_map_of_domains) => {
            DOMAIN_FUNCTION.clone_into(&mut call.func_name);
        }
        Expr::Call(call)
            if [operators::OPT_INDEX, operators::OPT_SELECT].contains(&call.func_name.as_str())
                && call.args.first().is_some_and(is_map_of_domains) =>
        {
            let part = |expr| IdedExpr { id: tree.id, expr };
            let domain = CallExpr { func_name: DOMAIN_FUNCTION.to_owned(), ..call.clone() };
            let target = Some(Box::new(part(Expr::Ident("optional".to_owned()))));
            *call = CallExpr { func_name: "of".to_owned(), target, args: vec![part(Expr::Call(domain))] };
        }
        Expr::Select(select) if !select.test && is_map_of_domains(&select.operand) => {
            let domain =
                IdedExpr { id: tree.id, expr: Expr::Literal(LiteralValue::String(select.field.clone().into())) };
            let args = vec![std::mem::take(&mut *select.operand), domain];
            tree.expr = Expr::Call(CallExpr { func_name: DOMAIN_FUNCTION.to_owned(), target: None, args });
        }
        _ => {}
    }
    children(&mut tree.expr).into_iter().try_for_each(|child| adapt(child, nesting))
}

fn is_map_of_domains(tree: &IdedExpr) -> bool {
    matches!(&tree.expr, Expr::Select(select) if matches!(select.field.as_str(), "attributes" | "capacity")
        && matches!(&select.operand.expr, Expr::Ident(name) if name == "device"))
}

fn children(expr: &mut Expr) -> Vec<&mut IdedExpr> {
    match expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Select(select) => vec![&mut *select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Comprehension(parts) => {
            vec![
                &mut parts.iter_range,
                &mut parts.accu_init,
                &mut parts.loop_cond,
                &mut parts.loop_step,
                &mut parts.result,
            ]
        }
        Expr::Map(MapExpr { entries }) | Expr::Struct(StructExpr { entries, .. }) => entries
            .iter_mut()
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

fn device_value(driver: &Text, device: &Device) -> Value {
    let attribute = |attribute: &Attribute| {
        let text = || attribute.string.as_ref().map(|text| Value::from(text.as_str()));
        let version = || cel_library::version(attribute.version.as_ref()?);
        attribute
            .int
            .map(Value::Int)
            .or(attribute.bool.map(Value::Bool))
            .or_else(text)
            .or_else(version)
            .unwrap_or(Value::Null)
    };
    Value::from(HashMap::from([
        ("driver", Value::from(driver.as_str())),
        ("allowMultipleAllocations", Value::Bool(device.allow_multiple_allocations)),
        ("attributes", by_domain(driver, &device.attributes, attribute)),
        ("capacity", by_domain(driver, &device.capacity, |capacity| cel_library::quantity(capacity.value))),
    ]))
}

fn by_domain<T>(driver: &str, entries: &TextMap<T>, convert: impl Fn(&T) -> Value) -> Value {
    let mut domains = HashMap::<&str, HashMap<&str, Value>>::new();
    for (name, value) in entries.iter() {
        let (domain, name) = name.split_once('/').unwrap_or((driver, name));
        domains.entry(domain).or_default().insert(name, convert(value));
    }
    Value::from(domains)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(expression: &str) -> Result<bool, SelectorError> {
        let device = serde_json::json!({
            "attributes": {"model": {"string": "a100"}, "driverVersion": {"version": "1.10.2"}, "pci/numa": {"int": 1}},
            "capacity": {"memory": {"value": "80Gi"}},
        });
        Selectors::default().test(expression, &"gpu.example.com".into(), &serde_json::from_value(device).unwrap())
    }

    #[test]
    fn the_kubernetes_libraries_are_there() {
        for expression in [
            r#"device.driver == "gpu.example.com" && device.attributes.pci.numa < 1.5"#,
            r#"device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0"#,
            r#"device.capacity["gpu.example.com"].memory == quantity("81920Mi")"#,
            r#"quantity("1k").add(24).sub(quantity("1Ki")).sign() == 0 && !quantity("1m").isInteger()"#,
            r#"device.attributes["gpu.example.com"].driverVersion.isGreaterThan(semver("1.9.0"))"#,
            r#"semver("1.2.3").minor() == 2 && !isSemver("1.2") && isQuantity("1Gi")"#,
            r#"cel.bind(own, device.attributes["gpu.example.com"], own.model.upperAscii().matches("^A1"))"#,
            r#"!has(device.attributes["other"].model) && !("other" in device.attributes)"#,
            r#"device.attributes["other"].?model.orValue("none") == "none""#,
            r#"device.attributes[?"other"].hasValue() && !device.allowMultipleAllocations"#,
            r#"semver("v01.2", true) == semver("1.2.0") && isSemver("12", true) && !isSemver("12", false)"#,
            "sets.contains([1, 2], [2]) && sets.intersects([1], [1.0]) && !sets.equivalent([1], [1, 2])",
            "[3, 1].max() == 3 && [3, 1].min() == 1 && [3, 1].sum() == 4 && [3, 1].sort().isSorted()",
            r#""a100-80".find("[0-9]+") == "100" && "a100-80".findAll("[0-9]+") == ["100", "80"]"#,
            r#"device.attributes.pci.all(name, value, name == "numa" && value == 1)"#,
            "[5, 6].existsOne(index, value, index == 1) && [5, 6].transformList(i, v, i > 0, v + i) == [7]",
            r#"cidr("10.0.0.0/8").containsIP("10.1.2.3") && ip("::1").family() == 6 && !isIP("10.1")"#,
            "[1, 2].exists(n, n == device.attributes['pci'].numa) // a comment\n && true",
        ] {
            assert_eq!(test(expression), Ok(true), "{expression}");
        }
    }

    #[test]
    fn an_answer_is_only_reused_for_devices_that_the_selector_cannot_tell_apart() {
        let values = || [None, Some("a"), Some("b")];
        let devices = itertools::iproduct!(values(), values(), values(), ["x", "y"], [false, true]).map(
            |(model, id, other, driver, is_shared)| {
                let named = [("model", model), ("id", id), ("y/model", other)].into_iter();
                let attribute = |own: &str| Attribute { string: Some(own.into()), ..Attribute::default() };
                let attributes = named.filter_map(|(name, own)| Some((name.into(), attribute(own?)))).collect();
                (Text::new(driver), Device { attributes, allow_multiple_allocations: is_shared, ..Device::default() })
            },
        );
        let selectors = Selectors::default();
        for expression in [
            "device.driver == 'x' && device.allowMultipleAllocations",
            "device.attributes['x'].model == 'a' || device.attributes.y.model == 'b'",
            "has(device.attributes['x'].id)",
            "device.attributes[device.driver].id == 'a'",
            "device.attributes['x']['id'] == 'a'",
            "device.attributes['x'].?id.orValue('a') == 'a'",
            "size(device.attributes['x']) == 2 && 'y' in device.attributes",
            "cel.bind(own, device, own.attributes['x'].id == 'a')",
            "device.attributes['x'].exists(name, value, value == 'b')",
        ] {
            let tree = compile(expression).unwrap();
            for (driver, device) in devices.clone() {
                assert_eq!(
                    selectors.test(expression, &driver, &device),
                    evaluate(&tree, &driver, &device),
                    "{expression}"
                );
            }
        }
    }

    #[test]
    fn a_missing_attribute_is_the_schedulers_error_too() {
        assert_eq!(test(r#"device.attributes["other"].model == "x""#), Err(SelectorError::NoSuchKey("model".into())));
    }

    #[test]
    fn what_cannot_be_evaluated_is_never_an_answer() {
        let deep = format!("{}true{}", "(".repeat(500), ")".repeat(500));
        let [long, longer] = [1000, 4000].map(|terms| vec!["1"; terms].join("+"));
        let loops = "[1].all(a, [1].all(b, [1].all(c, true)))";
        for expression in ["device.", "1", "url('x').getHost() == ''", loops, &deep, &long, &longer] {
            assert!(matches!(test(expression), Err(SelectorError::Unsupported(_))), "{expression}");
        }
    }
}
