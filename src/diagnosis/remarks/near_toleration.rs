//! A toleration that looks meant for a taint of the closed nodes, and has no use on any other node of the pod's.

use std::cmp::Ordering;

use itertools::Itertools;

use super::rule::{Finding, Place, RemarkRule};
use crate::addons::is_transient;
use crate::diagnosis::entry::{Entry, entries};
use crate::diagnosis::rejected::{RejectedNode, distinct, lasting_taints, untolerated};
use crate::diagnosis::rule::Rule;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::stage::Stage;
use crate::model::{Effect, Taint, Time, Toleration, TolerationOperator};
use crate::words::Wording;

entries! {
    NEAR_MISS = "toleration-near-miss",
        "A toleration looks meant for their taint, and doesn't match it",
        "Correct the toleration to match the taint's key, value and effect";
}

#[derive(Clone, Debug, PartialEq)]
pub struct NearToleration {
    toleration: Toleration,
    taint: Taint,
    decisive: bool,
}

impl Rule for NearToleration {
    fn entry(&self) -> &'static Entry {
        &NEAR_MISS
    }
}

impl RemarkRule for NearToleration {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Scene { context, stage, ref all, .. } = *finding.scene;
        let closed = &all.iter().copied().filter(|judged| judged.first_stage() == Some(Stage::Closed)).collect_vec();
        let has_use = |own: &Toleration| {
            let selected = distinct(all).filter(|judged| judged.first_stage() > Some(Stage::Labels));
            selected
                .flat_map(|judged| &judged.node.node.spec.taints)
                .any(|taint| own.tolerates(taint, context.features))
        };
        let unused = context.pod.spec.tolerations.iter().filter(|own| !closed.is_empty() && !has_use(own));
        let near = unused.flat_map(|own| distinct(closed).flat_map(untolerated).map(move |taint| (own, taint)));
        let (toleration, taint) = near
            .filter(|(own, taint)| own.nearly_tolerates(taint) && !is_transient(taint))
            .min_by_key(|(own, taint)| strsim::osa_distance(&taint.value, &own.value))?;
        let is_all =
            |judged: &RejectedNode<'_>| judged.rejections.len() == 1 && lasting_taints(judged).contains(&taint);
        Some(Self {
            toleration: toleration.clone(),
            taint: taint.clone(),
            decisive: stage == Stage::Closed || distinct(closed).any(is_all),
        })
    }

    fn as_rule(&self) -> Option<&dyn Rule> {
        Some(self)
    }

    fn sentence(&self, _: Time) -> String {
        words(&self.toleration, &self.taint).story
    }

    fn headline(&self) -> Option<String> {
        self.decisive.then(|| words(&self.toleration, &self.taint).headline)
    }

    /// It may be about the other nodes' taint.
    fn place(&self) -> Place {
        Place::AfterOtherNodes
    }
}

fn words(own: &Toleration, taint: &Taint) -> Wording {
    let Taint { key, value, effect, .. } = taint;
    let is_comparison = matches!(own.operator, TolerationOperator::Gt | TolerationOperator::Lt);
    let is_other_effect = own.effect != Effect::Any && own.effect != *effect;
    let (headline, fault) = if own.key != *key {
        (format!("tolerates {}; meant {key}?", own.key), format!("its key is not {key}"))
    } else if is_other_effect && (own.value == *value || own.operator != TolerationOperator::Equal) {
        (format!("tolerates {key}, but not for {effect:?}"), format!("the taint's effect is {effect:?}"))
    } else if is_comparison {
        let wanted = if own.operator == TolerationOperator::Gt { Ordering::Greater } else { Ordering::Less };
        let numbers = value.parse::<i64>().ok().zip(own.value.parse::<i64>().ok());
        let fault = if numbers.is_some_and(|(value, bound)| value.cmp(&bound) == wanted) {
            "comparing needs the feature gate TaintTolerationComparisonOperators".to_owned()
        } else {
            format!("the taint's value is {value}")
        };
        (format!("its toleration doesn't cover {key}={value}"), fault)
    } else if own.value.is_empty() {
        let fault = format!("it needs the value \"{value}\" or operator Exists");
        (format!("its {key} toleration lacks a value"), fault)
    } else if value.is_empty() {
        (format!("tolerates {key}={}, but the taint has no value", own.value), "the taint has no value".to_owned())
    } else {
        (format!("tolerates {key}={}; meant {value}?", own.value), format!("the taint's value is \"{value}\""))
    };
    let is_value_too = own.operator == TolerationOperator::Equal && own.value != *value;
    let more = if is_other_effect && is_value_too { format!(", and the effect is {effect:?}") } else { String::new() };
    Wording::new(headline, format!("Its toleration {own} just misses: {fault}{more}."))
}
