//! What the Pending pane shows with nothing stuck: what is tightest, and what could be stuck next.

use super::nodes::PANE as NODES;
use super::risks::PANE as RISKS;
use crate::report::plans::risks::{RiskText, harm_word};
use crate::report::{Document, Tone, nodes};
use crate::runtime::Query;
use crate::runtime::questions::{CapacityQuestion, RisksQuestion};
use crate::tui::state::State;
use crate::views::capacity::Grouping;
use crate::views::risks::Harm;

const TOP_RISKS: usize = 5;

pub fn queries() -> Vec<Query> {
    vec![Query::new(CapacityQuestion(Grouping::None)), Query::new(RisksQuestion)]
}

pub fn page(state: &State) -> Document {
    let mut page = Document::default();
    let place = state.view.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    page.paragraph(Tone::Good.on(format!("✓ No pod is stuck{place}.")));
    let capacity = state.answers.latest::<CapacityQuestion>();
    if let Some((whole, (resource, gauge))) =
        capacity.as_ref().and_then(|capacity| Some((&capacity.whole, capacity.whole.tightest()?)))
    {
        page.heading(format!("Tightest resource ({} shows all)", state.key(NODES.action())));
        let used = gauge.used_percent().map(|used| format!(", {used}% in use")).unwrap_or_default();
        page.paragraph(format!(
            "{resource}: {}{}% requested{used}.",
            nodes::at_least(state.cluster()),
            gauge.requested_percent()
        ));
        page.paragraph(format!("The largest pod that still fits: {}.", nodes::largest_pod(whole)));
    }
    if let Some(found) = state.answers.to(&RisksQuestion).filter(|found| !found.risks.is_empty()) {
        page.heading(format!("Top risks ({} shows all {})", state.key(RISKS.action()), found.risks.len()));
        for risk in found.risks.iter().take(TOP_RISKS) {
            let RiskText { subject, summary, .. } = RiskText::new(risk, state.now());
            page.labelled(harm_word(Harm::of(&risk.threat, state.cluster())), format!("{subject}: {summary}"));
        }
    }
    page
}
