//! Kubernetes quantities, such as `250m` and `1.5Gi`, as exact numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::text::Text;

const UNIT: i128 = 1_000_000_000;
const MILLI: i128 = 1_000_000;
/// The API caps a quantity's magnitude at that of an int64.
const LARGEST: i128 = i64::MAX as i128 * UNIT;

/// An amount in billionths, the finest that the API keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{0}\" is not a quantity such as 250m, 2 or 512Mi")]
pub struct QuantityError(Text);

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub const fn from_units(units: i64) -> Self {
        Self(units as i128 * UNIT)
    }

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis as i128 * MILLI)
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        saturate(divide_up(self.0, UNIT))
    }

    /// Thousandths, rounded up.
    pub fn millis(self) -> i64 {
        saturate(divide_up(self.0, MILLI))
    }

    /// What the API server stores for a request, a limit or an allocatable amount.
    pub fn rounded_to_millis(self) -> Self {
        Self(divide_up(self.0, MILLI) * MILLI)
    }

    pub fn is_whole(self) -> bool {
        self.0 % UNIT == 0
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / UNIT as f64
    }

    pub fn plus(self, other: Self) -> Self {
        Self((self.0 + other.0).clamp(-LARGEST, LARGEST))
    }

    pub fn times(self, factor: Self) -> Self {
        Self(self.0.saturating_mul(factor.millis().into()) / 1000)
    }

    /// How many times `part` goes into it. `None` if that is zero.
    pub fn holds(self, part: Self) -> Option<usize> {
        Some(self.0.checked_div(part.0)?.try_into().unwrap_or(0))
    }

    /// From a string or a number.
    pub fn of_json(value: &serde_json::Value) -> Option<Self> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).ok()
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(Self(-other.0))
    }
}

/// Rounds away from zero.
fn divide_up(value: i128, by: i128) -> i128 {
    value / by + (value % by).signum()
}

fn saturate(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The powers of two and of ten that a suffix stands for.
fn suffix_powers(suffix: &str) -> Option<(u32, i64)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some((power, _)) = (1..).zip(BINARY).find(|(_, known)| *known == suffix) {
        return Some((power * 10, 0));
    }
    if let Some((power, _)) = (-3..).zip(DECIMAL).find(|(_, known)| *known == suffix) {
        return Some((0, power * 3));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((0, exponent.into()))
}

fn parse_billionths(text: &str) -> Option<i128> {
    // Leaves room to multiply by 2^60. Later digits only decide the rounding.
    const MAX_DIGITS: i128 = 10_i128.pow(19);

    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    let (twos, tens) = suffix_powers(suffix)?;
    let mut tens = tens + 9 - i64::try_from(fraction.len()).ok()?;
    let mut digits = 0;
    let mut inexact = false;
    let max = if twos == 0 { LARGEST } else { MAX_DIGITS };
    for digit in whole.bytes().chain(fraction.bytes()) {
        if digits < max {
            digits = digits * 10 + i128::from(digit - b'0');
        } else {
            inexact |= digit != b'0';
            tens += 1;
        }
    }
    let digits = (digits + i128::from(inexact)) << twos;
    let scale = u32::try_from(tens.abs()).ok().and_then(|power| 10_i128.checked_pow(power)).unwrap_or(i128::MAX);
    let magnitude = if tens < 0 { divide_up(digits, scale) } else { digits.saturating_mul(scale) }.min(LARGEST);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        parse_billionths(text.trim()).map(Self).ok_or_else(|| QuantityError(text.into()))
    }
}

/// The shortest exact form that the API accepts.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps =
            [(UNIT << 40, "Ti"), (UNIT << 30, "Gi"), (UNIT << 20, "Mi"), (UNIT << 10, "Ki"), (UNIT, ""), (MILLI, "m")];
        match steps.into_iter().find(|(step, _)| self.0 % step == 0) {
            _ if self.0 == 0 => f.write_str("0"),
            Some((step, suffix)) => write!(f, "{}{suffix}", self.0 / step),
            None => write!(f, "{}n", self.0),
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    #[inline(never)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer)?
            .non_empty()
            .map_or(Ok(Self::ZERO), |text| text.parse())
            .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn every_notation_reads_exactly() {
        for (text, millis) in [
            ("0", 0),
            ("250m", 250),
            ("7.91", 7910),
            ("+.5", 500),
            ("5.", 5000),
            ("100500u", 101),
            ("1n", 1),
            ("1e-400", 1),
            ("12e3", 12_000_000),
            ("1E2", 100_000),
            ("1.5Ki", 1_536_000),
            ("2k", 2_000_000),
            ("-1", -1000),
        ] {
            assert_eq!(quantity(text).millis(), millis, "{text}");
        }
        assert_eq!(quantity("400m").units(), 1);
        assert_eq!(quantity("1E").units(), 1_000_000_000_000_000_000);
        assert_eq!(quantity("15.5Gi").units(), 16_642_998_272);
    }

    #[test]
    fn huge_amounts_stop_at_the_largest_int64() {
        for text in ["9Ei", "1e400", &"9".repeat(80), &format!("{}Ei", "9".repeat(80))] {
            assert_eq!(quantity(text).units(), i64::MAX, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", ".", "Gi", "1gi", "1GB", "1K", "1.2.3", "1e", "1 Gi", "--1"] {
            assert_eq!(text.parse::<Quantity>(), Err(QuantityError(text.into())));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn what_parses_prints_back_to_the_same_amount(text in r"[-+]?[0-9]{0,45}\.?[0-9]{0,45}([numkMGTPE]|[KMGTPE]i|e-?[0-9]{1,12})?") {
            if let Ok(amount) = text.parse::<Quantity>() {
                prop_assert_eq!(amount.to_string().parse(), Ok(amount));
            }
        }
    }
}
