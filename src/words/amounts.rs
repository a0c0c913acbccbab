//! Amounts of a resource as people write them.

use crate::model::{Quantity, Resource};

const KI: i64 = 1 << 10;
const MI: i64 = 1 << 20;
const GI: i64 = 1 << 30;

/// A request, in a form that is valid in a manifest. It is never rounded down, so never to zero.
pub fn amount(resource: &Resource, value: i64) -> String {
    if *resource == Resource::Cpu {
        return match value % 1000 {
            0 => (value / 1000).to_string(),
            500 if value > 1000 => format!("{}.5", value / 1000),
            _ => format!("{value}m"),
        };
    }
    if !resource.is_bytes() || value < KI {
        return value.to_string();
    }
    let exact = [(GI << 10, "Ti"), (GI, "Gi"), (1_000_000_000, "G"), (MI, "Mi"), (1_000_000, "M")];
    let rounded = [(GI, "Gi", 100 * GI), (MI, "Mi", 10 * MI)]
        .into_iter()
        .find(|(.., from)| value >= *from)
        .map(|(unit, suffix, _)| (unit, suffix));
    let (unit, suffix) = exact
        .into_iter()
        .find(|(unit, _)| value % unit == 0 && value / unit < 100_000)
        .or(rounded)
        .unwrap_or((KI, "Ki"));
    format!("{}{suffix}", value / unit + i64::from(value % unit > 0))
}

/// Like [`amount`] for a share, which can be part of a device.
pub fn fraction(resource: &Resource, value: f64) -> String {
    if *resource == Resource::Cpu || resource.is_bytes() {
        return amount(resource, value.round() as i64);
    }
    format!("{value:.2}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub fn quantity(resource: &Resource, value: Quantity) -> String {
    amount(resource, resource.amount_of(value))
}

/// Adds the unit to a bare number of cores.
pub fn spoken(resource: &Resource, written: String) -> String {
    match resource {
        Resource::Cpu if written == "1" => "1 core".to_owned(),
        Resource::Cpu if !written.ends_with('m') => written + " cores",
        _ => written,
    }
}

/// Three digits or so, for a column.
pub fn compact(resource: &Resource, value: i64) -> String {
    let scaled = |unit: i64, suffix: &str| {
        let number = value as f64 / unit as f64;
        let digits = format!("{number:.decimals$}", decimals = usize::from(number < 99.95));
        format!("{}{suffix}", digits.trim_end_matches(".0"))
    };
    match resource {
        Resource::Cpu if value >= 1000 => scaled(1000, ""),
        _ if !resource.is_bytes() || value < MI => amount(resource, value),
        _ if value >= GI << 10 => scaled(GI << 10, "Ti"),
        _ if value >= GI => scaled(GI, "Gi"),
        _ => format!("{}Mi", value / MI),
    }
}

/// `None` where there is no whole.
pub fn percent(part: i64, whole: i64) -> Option<i64> {
    (whole > 0).then(|| (i128::from(part) * 100 / i128::from(whole)) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_in_the_units_that_people_write() {
        for (millis, text) in [(250, "250m"), (500, "500m"), (1500, "1.5"), (2000, "2"), (7910, "7910m")] {
            assert_eq!(amount(&Resource::Cpu, millis), text);
        }
        for (bytes, text) in
            [(6 * GI, "6Gi"), (1372 * MI, "1372Mi"), (500_000_000, "500M"), (6_000_000_000, "6G"), (0, "0")]
        {
            assert_eq!(amount(&Resource::Memory, bytes), text);
        }
    }

    #[test]
    fn rounding_never_lowers_an_amount() {
        assert_eq!(amount(&Resource::Memory, 1), "1");
        assert_eq!(amount(&Resource::Memory, 1025), "2Ki");
        assert_eq!(amount(&Resource::Memory, GI + 1), "1025Mi");
    }
}
