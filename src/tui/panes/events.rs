//! The events about a pod, a workload or a node.

use std::sync::Arc;

use itertools::Itertools;

use super::page::{Content, Page};
use super::pane::WORKING;
use crate::config::Action;
use crate::fixes::Check;
use crate::model::{Event, Key, Kind};
use crate::report::plans::check_command;
use crate::report::{Document, Span, Tone};
use crate::runtime::{Memory, Query, Question, View};
use crate::simulation::CancelToken;
use crate::tui::screen::{Screen, Subject};
use crate::tui::state::State;
use crate::views::events;
use crate::words::age;

const MAX_EVENTS: usize = 200;

#[derive(Clone, PartialEq)]
struct Events(Subject);

pub fn screen(subject: Subject) -> impl Screen {
    Page::new(Events(subject))
}

impl Question for Events {
    type Answer = Vec<Arc<Event>>;

    fn answer(&self, view: &View, _: &CancelToken, _: &mut Memory) -> Option<Self::Answer> {
        let cluster = &view.snapshot.cluster;
        Some(match &self.0 {
            Subject::Pod(key) => cluster.pod(key).map(|pod| events::of_pod(cluster, pod)).unwrap_or_default(),
            Subject::Workload(id, _) => events::of_workload(cluster, id),
            Subject::Node(node) | Subject::Zone(_, node) => events::of_node(cluster, node),
        })
    }
}

impl Content for Events {
    fn write(&self, state: &State) -> (Vec<Span>, Document) {
        let (name, object) = match &self.0 {
            Subject::Pod(key) => (key.to_string(), Kind::Pod.reference(key)),
            Subject::Workload(id, _) => (id.to_string(), state.cluster().reference_to(id)),
            Subject::Node(node) | Subject::Zone(_, node) => {
                (node.to_string(), Kind::Node.reference(&Key::global(node)))
            }
        };
        let title = vec![Tone::Strong.on(name), "events".into()];
        let mut page = Document::default();
        let Some(all) = state.answers.to(self) else {
            page.paragraph(Tone::Dim.on(WORKING));
            return (title, page);
        };
        if all.is_empty() {
            page.paragraph("None is in sight.");
        }
        let counts = all.iter().counts_by(|event| &event.message);
        for event in all.iter().unique_by(|event| &event.message).take(MAX_EVENTS) {
            let about = match counts[&event.message] {
                1 => event.involved_object.title(),
                several => format!("{several} like events"),
            };
            let by = event.reporter().non_empty().map(|reporter| format!(" · {reporter}")).unwrap_or_default();
            let when = Tone::Dim.on(age(event.last_seen(), state.now()));
            page.labelled(when, Tone::Strong.on(format!("{}{by} · {about}", event.reason)));
            page.labelled(Span::default(), event.message.as_str());
        }
        page.footer("unpend keeps only the events that bear on a wait or a change. For all of them:");
        page.commands(vec![check_command(&Check::Describe(object), &state.view.snapshot.access)]);
        (title, page)
    }

    fn queries(&self, _: &State) -> Vec<Query> {
        vec![Query::new(self.clone())]
    }

    fn subject(&self) -> Option<Subject> {
        Some(self.0.clone())
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        vec![(Action::GoTo, "go to"), (Action::CopyPart, "copy")]
    }
}
