//! Changing a NodePool.

use super::provider::{Provider, canonical};
use crate::addons::autoscaling::PoolEdit;
use crate::model::{NodePool, PoolRequirement, Taint, Text};

/// The error is a clause.
pub fn edited(pool: &NodePool, edit: &PoolEdit) -> Result<NodePool, String> {
    if let Some(provider) = Provider::of(pool).filter(|own| own.built_in.contains(&pool.name().as_str())) {
        return Err(format!("NodePool {} is built into {}, and can't be edited", pool.name(), provider.name));
    }
    let mut pool = pool.clone();
    let spec = &mut pool.spec;
    let template = &mut spec.template.spec;
    match edit {
        PoolEdit::Limit(of, Some(max)) => spec.limits = spec.limits.with(of.name().into(), *max),
        PoolEdit::Limit(of, None) => spec.limits = spec.limits.without(of.name()),
        PoolEdit::Allow(key, values) if template.requirements.iter().any(|row| is_about(row, key)) => {
            for row in template.requirements.iter_mut().filter(|row| is_about(row, key)) {
                for value in values {
                    widen(row, value);
                }
            }
        }
        PoolEdit::Allow(key, values) | PoolEdit::Require(key, values) => {
            template.requirements.retain(|row| !is_about(row, key));
            template.requirements.push(PoolRequirement {
                key: key.clone(),
                operator: "In".into(),
                values: values.clone(),
                min_values: None,
            });
        }
        PoolEdit::MinValues(key, count) => {
            let row =
                template.requirements.iter_mut().filter(|row| is_about(row, key)).max_by_key(|row| row.min_values);
            row.ok_or_else(|| format!("it has no requirement on {key}"))?.min_values = Some(*count);
        }
        PoolEdit::Taint(taint) => set(&mut template.taints, taint),
        PoolEdit::StartupTaint(taint) => set(&mut template.startup_taints, taint),
        PoolEdit::Untaint(key) if template.taints.iter().any(|taint| taint.key == *key) => {
            template.taints.retain(|taint| taint.key != *key);
        }
        PoolEdit::Untaint(key) => return Err(format!("it has no taint {key}")),
    }
    Ok(pool)
}

fn is_about(row: &PoolRequirement, key: &Text) -> bool {
    canonical(&row.key) == canonical(key)
}

fn set(taints: &mut Vec<Taint>, taint: &Taint) {
    taints.retain(|own| (&own.key, own.effect) != (&taint.key, taint.effect));
    taints.push(taint.clone());
}

/// By as little as lets the value in. The row stays in its place, so that a patch touches no other.
fn widen(row: &mut PoolRequirement, value: &Text) {
    if row.allowed().contains(value) {
        return;
    }
    let bound = |step: i64| Some(vec![value.parse::<i64>().ok()?.checked_add(step)?.to_string().into()]);
    let values = match row.operator.as_str() {
        "In" => Some([&row.values[..], std::slice::from_ref(value)].concat()),
        "NotIn" => Some(row.values.iter().filter(|own| *own != value).cloned().collect()),
        "Gt" => bound(-1),
        "Lt" => bound(1),
        "Gte" | "Lte" => bound(0),
        _ => None,
    };
    row.values = values.unwrap_or_default();
    if row.values.is_empty() {
        row.operator = "Exists".into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_is_widened_by_as_little_as_will_do() {
        let widened = |operator: &str, values: &[&str]| {
            let values = values.iter().copied().map(Text::new).collect();
            let mut row = PoolRequirement { operator: operator.into(), values, ..PoolRequirement::default() };
            widen(&mut row, &"16".into());
            format!("{} {}", row.operator, row.values.join(","))
        };
        assert_eq!(widened("In", &["4", "8"]), "In 4,8,16");
        assert_eq!(widened("NotIn", &["16", "32"]), "NotIn 32");
        assert_eq!(widened("NotIn", &["16"]), "Exists ");
        assert_eq!(widened("Lt", &["9"]), "Lt 17");
        assert_eq!(widened("Gte", &["32"]), "Gte 16");
        assert_eq!(widened("Gt", &["2"]), "Gt 2");
    }
}
