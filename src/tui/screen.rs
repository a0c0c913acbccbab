//! What panes, and the screens that open from them, have in common.

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::search::Search;
use super::state::State;
use crate::cluster::Cluster;
use crate::config::Action;
use crate::model::{Key, Text, WorkloadId};
use crate::report::plans::FixText;
use crate::runtime::Query;
use crate::runtime::questions::FixesQuestion;
use crate::simulation::Step;
use crate::views::capacity::{Grouping, LoadGroup};

/// What is selected, for the keys that work alike everywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Pod(Key),
    /// With the pod that stands for it, if it has one.
    Workload(WorkloadId, Option<Key>),
    Node(Text),
    /// With one of its nodes.
    Zone(Text, Text),
}

impl Subject {
    /// A zone as such; any other group through one of its nodes.
    pub fn of_group(group: &LoadGroup, grouping: &Grouping) -> Option<Self> {
        let node = group.nodes.first()?.info.name().clone();
        Some(match group.name.clone().filter(|_| *grouping == Grouping::Zone) {
            Some(zone) => Self::Zone(zone, node),
            None => Self::Node(node),
        })
    }

    pub fn fixes_question(&self) -> Option<FixesQuestion> {
        match self {
            Self::Workload(id, None) => Some(FixesQuestion::Uncreated(id.clone())),
            _ => self.pod().cloned().map(FixesQuestion::Pod),
        }
    }

    pub fn workload(&self, cluster: &Cluster) -> Option<WorkloadId> {
        match self {
            Self::Pod(key) => cluster.pod(key).map(|pod| cluster.workload_of(pod)),
            Self::Workload(id, _) => Some(id.clone()),
            Self::Node(_) | Self::Zone(..) => None,
        }
    }

    pub fn node(&self) -> Option<&Text> {
        if let Self::Node(name) = self { Some(name) } else { None }
    }

    /// For the rows that name it. A pod goes by its workload.
    pub fn search(&self, cluster: &Cluster) -> Option<Search> {
        let name = match self {
            Self::Node(name) | Self::Zone(name, _) => name.to_string(),
            Self::Pod(_) | Self::Workload(..) => self.workload(cluster)?.to_string(),
        };
        Some(Search::exactly(name.clone(), [name]))
    }

    pub fn pod(&self) -> Option<&Key> {
        match self {
            Self::Pod(key) | Self::Workload(_, Some(key)) => Some(key),
            _ => None,
        }
    }
}

pub enum Reply {
    Done,
    /// The app's turn.
    Unhandled,
    Open(Box<dyn Screen>),
    /// For a screen that can itself be opened from the node's.
    OpenNode(Text),
    /// Starts a new what-if with these steps.
    Simulate(Vec<Step>),
    /// What it is called, and the text for the clipboard.
    Copy(&'static str, String),
    /// Lets the user choose among groupings by these names.
    PickGrouping(Vec<Text>),
}

impl Reply {
    pub fn done_if(handled: bool) -> Self {
        if handled { Self::Done } else { Self::Unhandled }
    }

    pub fn open(screen: Option<impl Screen + 'static>) -> Self {
        screen.map_or(Self::Done, |screen| Self::Open(Box::new(screen)))
    }
}

pub trait Screen {
    /// What it needs worked out to show what it now shows.
    fn queries(&self, _state: &State) -> Vec<Query> {
        Vec::new()
    }

    /// Rebuilds its rows, after an answer, a search or an action has changed them.
    fn refresh(&mut self, state: &State, search: &Search);

    fn act(&mut self, action: Action, state: &State) -> Reply;

    /// Returns whether the click was on what is already selected, which opens it.
    fn click(&mut self, position: Position) -> bool;

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &State, search: &Search);

    /// For the footer, the most useful first.
    fn hints(&self, state: &State) -> Vec<(Action, &'static str)>;

    fn subject(&self) -> Option<Subject>;

    /// Readies a pane to show what it has on the subject, and returns the search for that. `None` if it can have nothing.
    fn show_only(&mut self, _subject: &Subject, _cluster: &Cluster) -> Option<Search> {
        None
    }

    /// The one that is selected, or else the best for the selection.
    fn fix(&self, state: &State) -> Option<FixText> {
        Some(state.fix_text(state.advice(&self.subject()?.fixes_question()?)?.fixes.first()?))
    }

    /// Moves the selection to the best match of a search that has just changed.
    fn rewind(&mut self) {}

    fn group_by(&mut self, _grouping: Grouping) {}

    /// The pods whose usage it shows. An empty name stands for all.
    fn measured_pods(&self) -> Vec<Key> {
        Vec::new()
    }
}
