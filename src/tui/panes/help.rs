//! The help page, written from the table of actions.

use itertools::Itertools;

use super::page::{Content, Page};
use crate::config::Action;
use crate::report::{Document, Span, Table, Tone, taints, trust};
use crate::simulation::Step;
use crate::tui::screen::Screen;
use crate::tui::state::State;
use crate::tui::widgets::BAR_LEGEND;

struct Help;

pub fn help() -> impl Screen {
    Page::new(Help)
}

impl Content for Help {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let mut page = Document::default();
        let warnings = trust::warnings(state.cluster());
        if !warnings.is_empty() {
            page.heading("What unpend can't see");
            for warning in warnings {
                page.paragraph(Tone::Warn.on(warning));
            }
        }

        page.heading("Keys");
        let entry = |(action, help): &(Action, &str)| {
            [Tone::Accent.on(state.config.keymap.keys(*action).take(2).join(" ")), (*help).into()]
        };
        let actions = state.config.keymap.actions().collect_vec();
        let (left, right) = actions.split_at(actions.len().div_ceil(2));
        let mut keys = Table::new(["KEY", "", "KEY", ""]);
        for (index, first) in left.iter().enumerate() {
            keys.row([first].into_iter().chain(right.get(index)).flat_map(entry));
        }
        page.table(keys);

        page.heading("Marks");
        page.labelled(Tone::Dim.on("Matrix"), "✗ this predicate rejects the node  · it passes");
        page.labelled(Tone::Dim.on("Bars  "), format!("{BAR_LEGEND}  › limits above allocatable"));
        page.labelled(Tone::Dim.on("Taints"), taints::LEGEND);

        page.heading("What-if steps, which are only ever simulated");
        for form in Step::forms() {
            page.paragraph(format!("{}: {}", form.usage, form.purpose));
        }
        (vec![Tone::Strong.on("Help"), Tone::Dim.on("unpend only reads; no key changes the cluster")], page)
    }
}
