//! Editing a queue.

use std::fmt;

use super::arguments::Arguments;
use super::grammar::{choice, keyword, number, pair, quantity};
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::addons::queueing::{QueueEdit, QuotaField};
use crate::addons::{edit_queue, queue_objects};
use crate::model::custom::cluster_queues::{Preemptible, QueueingStrategy};
use crate::model::{Key, Resource, Text};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::words;

const SETTINGS: [&str; 6] = ["weight", "strategy", "preempt", "reclaim", "open", "hold"];
const STRATEGIES: [(&str, QueueingStrategy); 2] =
    [("BestEffortFIFO", QueueingStrategy::BestEffort), ("StrictFIFO", QueueingStrategy::Strict)];
const POLICIES: [(&str, Preemptible); 4] = [
    ("Never", Preemptible::Never),
    ("LowerPriority", Preemptible::LowerPriority),
    ("LowerOrNewerEqualPriority", Preemptible::LowerOrNewerEqualPriority),
    ("Any", Preemptible::Any),
];

#[derive(Clone, Debug, PartialEq)]
pub struct EditQueue {
    /// With a namespace for the queue of one.
    pub queue: Key,
    pub edit: QueueEdit,
}

fn fields() -> Vec<&'static str> {
    QuotaField::WORDS.iter().map(|(word, _)| *word).chain(SETTINGS).collect()
}

impl Verb for EditQueue {
    const FORMS: &[Form] = &[
        Form::new(
            "queue NAME quota|borrowing-limit|lending-limit [FLAVOR:]RESOURCE=AMOUNT|RESOURCE-",
            "change a queue's quota",
        ),
        Form::new("queue NAME capability|guarantee RESOURCE=AMOUNT|RESOURCE-", "change the bounds of a queue's share"),
        Form::new("queue NAME weight NUMBER|strategy NAME|preempt POLICY|reclaim POLICY", "change a queue's rules"),
        Form::new("queue [NAMESPACE/]NAME open|hold", "let a queue admit jobs, or stop it"),
    ];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let name = arguments.word()?;
        let (namespace, name) = name.split_once('/').unwrap_or(("", name));
        let queue = Key::new(&namespace.into(), &name.into());
        let edit = match keyword(arguments.word()?, "a part of a queue, such as quota or weight", &fields())? {
            "open" => QueueEdit::Open,
            "hold" => QueueEdit::Hold,
            "weight" => QueueEdit::Weight(number::<u32>(arguments.word()?)?.into()),
            "strategy" => QueueEdit::Strategy(choice(arguments.word()?, "BestEffortFIFO or StrictFIFO", &STRATEGIES)?),
            "preempt" => {
                QueueEdit::Preempt(choice(arguments.word()?, "a policy such as LowerPriority", &POLICIES[..3])?)
            }
            "reclaim" => QueueEdit::Reclaim(choice(arguments.word()?, "Never, LowerPriority or Any", &POLICIES)?),
            field => quota(choice(field, "a quota", &QuotaField::WORDS)?, arguments.word()?)?,
        };
        Ok(Self { queue, edit })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.add(queue_objects(offers.cluster).iter().map(|queue| queue.name.as_str())),
            [_, _] => offers.add(fields()),
            [_, _, "strategy"] => offers.add(STRATEGIES.map(|(word, _)| word)),
            [_, _, "preempt" | "reclaim"] => offers.add(POLICIES.map(|(word, _)| word)),
            [_, _, field] if !SETTINGS.contains(field) => offers.resources(),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let cluster = simulation.cluster();
        let unknown = || {
            let names = queue_objects(cluster).into_iter().map(|queue| queue.name.to_string());
            StepError::unknown(&self.name(), "a queue that can be seen", names)
        };
        let edited = edit_queue(cluster, &self.queue, &self.edit).ok_or_else(unknown)?;
        for object in edited.map_err(StepError::Inapplicable)?.objects {
            simulation.world.put(object);
        }
        Ok(())
    }
}

fn quota(field: QuotaField, word: &str) -> Result<QueueEdit, StepError> {
    let (left, amount) = if let Some(left) = word.strip_suffix('-') {
        (left, None)
    } else {
        let (left, amount) = pair(word, "[FLAVOR:]RESOURCE=AMOUNT, such as cpu=100")?;
        (left, Some(quantity(amount)?))
    };
    let (flavor, name) = left.split_once(':').map_or((None, left), |(flavor, name)| (Some(Text::new(flavor)), name));
    let resource =
        Resource::parse(&name.into()).ok_or_else(|| StepError::unknown(name, "a resource", ["cpu", "memory"]))?;
    Ok(QueueEdit::Quota { field, flavor, resource, amount })
}

fn word_for<T: PartialEq>(options: &[(&'static str, T)], value: &T) -> &'static str {
    options.iter().find(|(_, own)| own == value).map_or("", |(word, _)| word)
}

impl EditQueue {
    fn name(&self) -> String {
        if self.queue.namespace.is_empty() { self.queue.name.to_string() } else { self.queue.to_string() }
    }
}

impl fmt::Display for EditQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {} ", self.name())?;
        match &self.edit {
            QueueEdit::Quota { field, flavor, resource, amount } => {
                let flavor = flavor.as_ref().map(|flavor| format!("{flavor}:")).unwrap_or_default();
                let amount =
                    amount.map_or_else(|| "-".to_owned(), |own| format!("={}", words::quantity(resource, own)));
                write!(f, "{} {flavor}{resource}{amount}", field.word())
            }
            QueueEdit::Weight(weight) => write!(f, "weight {weight}"),
            QueueEdit::Strategy(strategy) => write!(f, "strategy {}", word_for(&STRATEGIES, strategy)),
            QueueEdit::Preempt(policy) => write!(f, "preempt {}", word_for(&POLICIES, policy)),
            QueueEdit::Reclaim(policy) => write!(f, "reclaim {}", word_for(&POLICIES, policy)),
            QueueEdit::Open => f.write_str("open"),
            QueueEdit::Hold => f.write_str("hold"),
        }
    }
}
