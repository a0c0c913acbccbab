//! Addresses and networks in device selectors.

use core::net::IpAddr;
use std::sync::Arc;

use cel::extractors::This;
use cel::objects::Opaque;
use cel::{Context, DeclarationError, ExecutionError, Value};
use ipnet::IpNet;

use super::cel_error::wrong;

#[derive(Debug, PartialEq, Eq)]
enum Network {
    Address(IpAddr),
    Range(IpNet),
}

impl Opaque for Network {
    fn runtime_type_name(&self) -> &str {
        match self {
            Self::Address(_) => "net.IP",
            Self::Range(_) => "net.CIDR",
        }
    }
}

fn network(value: &Value) -> Option<&Network> {
    if let Value::Opaque(opaque) = value { opaque.downcast_ref() } else { None }
}

/// Kubernetes refuses an IPv4 address that is written as an IPv6 one.
fn address(value: &Value) -> Result<IpAddr, ExecutionError> {
    let parsed = match (value, network(value)) {
        (Value::String(text), _) => text.parse().ok().filter(|own: &IpAddr| own.to_canonical() == *own),
        (_, Some(Network::Address(own))) => Some(*own),
        (_, Some(Network::Range(own))) => Some(own.addr()),
        _ => None,
    };
    parsed.ok_or_else(|| wrong("valid address"))
}

fn range(value: &Value) -> Result<IpNet, ExecutionError> {
    let parsed = match (value, network(value)) {
        (Value::String(text), _) => text.parse().ok().filter(|own: &IpNet| own.addr().to_canonical() == own.addr()),
        (_, Some(Network::Range(own))) => Some(*own),
        _ => None,
    };
    parsed.ok_or_else(|| wrong("valid network"))
}

pub fn add_functions(root: &mut Context<'_, '_>) -> Result<(), DeclarationError> {
    let value = |own| Value::Opaque(Arc::new(own));
    root.add_function("ip", move |This(own): This<Value>| address(&own).map(Network::Address).map(value))?;
    root.add_function("cidr", move |own: Value| range(&own).map(Network::Range).map(value))?;
    root.add_function("isIP", |own: Value| address(&own).is_ok())?;
    root.add_function("isCIDR", |own: Value| range(&own).is_ok())?;
    root.add_function("family", |This(own): This<Value>| {
        address(&own).map(|own| if own.is_ipv4() { 4_i64 } else { 6 })
    })?;
    root.add_function("isLoopback", |This(own): This<Value>| address(&own).map(|own| own.is_loopback()))?;
    root.add_function("prefixLength", |This(own): This<Value>| range(&own).map(|own| i64::from(own.prefix_len())))?;
    root.add_function("containsIP", |This(own): This<Value>, other: Value| {
        range(&own).and_then(|own| Ok(own.contains(&address(&other)?)))
    })?;
    root.add_function("containsCIDR", |This(own): This<Value>, other: Value| {
        range(&own).and_then(|own| Ok(own.contains(&range(&other)?)))
    })
}
