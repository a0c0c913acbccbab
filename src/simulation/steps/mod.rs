//! The table of what-if steps, and one file for each.

mod add;
mod admission;
mod allocatable;
mod apply;
mod arguments;
mod autoscaler;
mod claim_class;
mod copy_class;
mod cordon;
mod create_claim;
mod default_class;
mod delete;
mod drain;
mod edit_grammar;
mod edit_pods;
mod evict;
mod finish;
mod fit;
mod grammar;
mod label;
mod lose;
mod offers;
mod pool;
mod queue;
mod remove;
mod requeue;
mod reschedule;
mod restart;
mod resume;
mod retry;
mod reuse;
mod rollback;
mod scale;
mod scoring;
mod strategy;
mod taint;
mod target;
mod template_class;
mod unpin;
mod verb;

pub use add::NewNodes;
pub use strategy::RolloutSetting;

use std::fmt;
use std::slice::from_ref;
use std::str::FromStr;

use arguments::Arguments;
use offers::Offers;
use verb::{Form, Verb};

use super::driver::Simulation;
use super::error::StepError;
use super::journal::Journal;
use super::selection::Nodes;
use crate::cluster::Cluster;
use crate::model::Text;

/// Each row is a type that implements [`Verb`].
macro_rules! steps {
    ($table:ident; $($module:ident::$name:ident,)*) => {
        $(pub use $module::$name;)*

        #[derive(Clone, Debug, PartialEq)]
        pub enum $table {
            $($name($name),)*
        }

        $(impl From<$name> for $table {
            fn from(step: $name) -> Self {
                Self::$name(step)
            }
        })*

        const GRAMMARS: &[Grammar] = &[$(
            Grammar {
                forms: $name::FORMS,
                parse: |arguments| $name::parse(arguments).map($table::$name),
                complete: $name::complete,
            },
        )*];

        impl $table {
            fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
                match self {
                    $(Self::$name(step) => step.start(simulation),)*
                }
            }
        }

        impl fmt::Display for $table {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$name(step) => step.fmt(f),)*
                }
            }
        }
    };
}

// In the order of the help.
steps! {
    Step;
    reschedule::Reschedule,
    evict::Evict,
    delete::Delete,
    retry::Retry,
    edit_pods::EditPods,
    label::Label,
    admission::Admission,
    scale::Scale,
    restart::Restart,
    rollback::Rollback,
    resume::Resume,
    strategy::SetStrategy,
    apply::Apply,
    fit::Fit,
    cordon::Cordon,
    drain::Drain,
    taint::SetTaint,
    allocatable::Allocatable,
    lose::Lose,
    remove::Remove,
    add::Add,
    pool::EditPool,
    autoscaler::SetAutoscaler,
    finish::Finish,
    requeue::Requeue,
    queue::EditQueue,
    create_claim::CreateClaim,
    claim_class::ClaimClass,
    template_class::TemplateClass,
    default_class::DefaultClass,
    copy_class::CopyClass,
    reuse::Reuse,
    unpin::Unpin,
    scoring::SetScoring,
}

/// What a [`Verb`] knows before there is a step.
struct Grammar {
    forms: &'static [Form],
    parse: fn(&mut Arguments<'_>) -> Result<Step, StepError>,
    complete: fn(&[&str], &mut Offers<'_>),
}

fn grammar_of(verb: &str) -> Option<(&'static Grammar, &'static Form)> {
    GRAMMARS.iter().find_map(|grammar| Some((grammar, grammar.forms.iter().find(|form| form.verb() == verb)?)))
}

impl Step {
    pub fn forms() -> impl Iterator<Item = &'static Form> {
        GRAMMARS.iter().flat_map(|grammar| grammar.forms)
    }

    /// What the step names is looked for in `namespace`, unless it names another.
    pub fn parse(text: &str, namespace: Option<&Text>) -> Result<Self, StepError> {
        let text = text.trim_start();
        let (verb, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        if verb.is_empty() {
            return Err(StepError::Incomplete { usage: "a step such as \"drain NODE\"" });
        }
        let unknown = || StepError::unknown(verb, "a step", Self::forms().map(Form::verb));
        let (grammar, form) = grammar_of(verb).ok_or_else(unknown)?;
        let mut arguments = Arguments::new(form.verb(), form.usage, rest, namespace);
        let step = (grammar.parse)(&mut arguments)?;
        arguments.finish().map(|()| step)
    }

    /// After an error the simulation is half changed, so take a step on a clone to keep the original.
    pub fn take(&self, simulation: &mut Simulation) -> Result<Journal, StepError> {
        Self::take_together(from_ref(self), simulation)
    }

    /// Gives the cluster no time to react between the steps, as when they are one patch.
    pub fn take_together(steps: &[Self], simulation: &mut Simulation) -> Result<Journal, StepError> {
        for step in steps {
            step.start(simulation)?;
        }
        Ok(simulation.run()?)
    }
}

impl FromStr for Step {
    type Err = StepError;

    fn from_str(text: &str) -> Result<Self, StepError> {
        Self::parse(text, None)
    }
}

impl FromStr for Nodes {
    type Err = StepError;

    fn from_str(text: &str) -> Result<Self, StepError> {
        let mut arguments = Arguments::new("", "NODE… or pool NAME", text, None);
        let nodes = arguments.nodes()?;
        arguments.finish().map(|()| nodes)
    }
}

/// Whole lines: `prefix` with its last word completed, the likeliest first.
pub fn complete(prefix: &str, cluster: &Cluster) -> Vec<String> {
    let (done, partial) = prefix.split_at(prefix.rfind(' ').map_or(0, |index| index + 1));
    let typed: Vec<&str> = done.split_whitespace().collect();
    let mut offers = Offers { cluster, partial, words: Vec::new() };
    match typed.first() {
        None => offers.add(Step::forms().map(Form::verb)),
        Some(verb) => {
            if let Some((grammar, _)) = grammar_of(verb) {
                (grammar.complete)(&typed, &mut offers);
            }
        }
    }
    offers.words.into_iter().map(|word| format!("{done}{word}")).collect()
}
