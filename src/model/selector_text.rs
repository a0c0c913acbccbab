//! Label selectors as kubectl's `-l` takes them.

use std::str::FromStr;

use super::labels::{LabelSelector, Operator, Requirement};
use super::text::Text;

/// `a=b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a` or `!a`.
fn requirement(text: &str) -> Requirement {
    let forms = [
        ("!=", Operator::NotIn),
        ("==", Operator::In),
        ("=", Operator::In),
        (" notin", Operator::NotIn),
        (" in", Operator::In),
    ];
    let text = text.trim();
    let binary = forms.into_iter().find_map(|(sign, operator)| Some((text.split_once(sign)?, operator)));
    match (binary, text.strip_prefix('!')) {
        (Some(((key, values), operator)), _) => {
            let values = values.trim_matches([' ', '(', ')']).split(',').map(|value| Text::new(value.trim()));
            Requirement { key: key.trim().into(), operator, values: values.collect() }
        }
        (None, Some(key)) => {
            Requirement { key: key.trim().into(), operator: Operator::DoesNotExist, ..Requirement::default() }
        }
        (None, None) => Requirement { key: text.into(), operator: Operator::Exists, ..Requirement::default() },
    }
}

impl LabelSelector {
    /// Makes the best of any text, as for one that is still being typed.
    pub fn read_loosely(text: &str) -> Self {
        let mut in_brackets = false;
        let parts = text.split(move |c| {
            in_brackets = (in_brackets || c == '(') && c != ')';
            c == ',' && !in_brackets
        });
        Self {
            match_expressions: parts.filter(|part| !part.trim().is_empty()).map(requirement).collect(),
            ..Self::default()
        }
    }
}

impl FromStr for LabelSelector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_value = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let is_key = |text: &str| text.splitn(2, '/').all(|part| !part.is_empty() && is_value(part));
        let is_sound = |rule: &Requirement| is_key(&rule.key) && rule.values.iter().all(|value| is_value(value));
        let selector = Self::read_loosely(text);
        // An empty one is most often an unset variable, and would select everything.
        let is_whole = !selector.is_empty() && text.matches('(').count() == text.matches(')').count();
        (is_whole && selector.match_expressions.iter().all(is_sound))
            .then_some(selector)
            .ok_or("a selector such as app=web, tier!=batch or 'zone in (a,b)'")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_reads_as_it_prints_and_a_broken_one_is_refused() {
        for text in ["app=web", "example.com/tier!=batch,!gpu", "zone in (a,b),index", "zone notin (a,b)"] {
            assert_eq!(text.parse::<LabelSelector>().unwrap().to_string(), text);
        }
        for text in ["", " ", "=web", "app=a b", "zone in (a,b", "app web", "a=b=c"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }
}
