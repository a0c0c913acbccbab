//! Changing how a job stands in its queue.

use std::fmt;

use super::arguments::Arguments;
use super::grammar::{choice, keyword, number, pair};
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::addons::edit_group;
use crate::addons::queueing::{GroupEdit, Move};
use crate::simulation::admitters;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

const FIELDS: [&str; 4] = ["queue", "priority", "size", "active"];

#[derive(Clone, Debug, PartialEq)]
pub struct Requeue {
    pub job: Name,
    pub edit: GroupEdit,
}

impl Verb for Requeue {
    const FORMS: &[Form] = &[Form::new(
        "requeue JOB queue=NAME|priority=NUMBER|size=PODS|active=true|false",
        "change how a job stands in its queue",
    )];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let job = arguments.name()?;
        let (field, value) = pair(arguments.word()?, "FIELD=VALUE, such as queue=research")?;
        let edit = match keyword(field, "queue, priority, size or active", &FIELDS)? {
            "queue" => GroupEdit::Queue(value.into()),
            "priority" => GroupEdit::Priority(number(value)?),
            "size" => GroupEdit::Size(number(value)?),
            _ => choice(value, "true or false", &[("true", GroupEdit::Activate), ("false", GroupEdit::Deactivate)])?,
        };
        Ok(Self { job, edit })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.jobs(false),
            [_, _] => offers.add(FIELDS.map(|field| format!("{field}="))),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let Simulation { world, controllers, .. } = simulation;
        let Some(group) = self.job.find_group(world.cluster())? else {
            return Err(StepError::Inapplicable(format!("{} is in no queue", self.job.find(world.cluster())?)));
        };
        let edited = edit_group(world.cluster(), &group.object, &self.edit);
        let edited = edited.map_err(|why| StepError::Inapplicable(format!("{}: {why}", group.job)))?;
        admitters::carry_out(world, controllers, edited.objects.into_iter().map(Move::Put));
        Ok(())
    }
}

impl fmt::Display for Requeue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "requeue {} ", self.job)?;
        match &self.edit {
            GroupEdit::Queue(name) => write!(f, "queue={name}"),
            GroupEdit::Priority(priority) => write!(f, "priority={priority}"),
            GroupEdit::Size(size) => write!(f, "size={size}"),
            GroupEdit::Activate => f.write_str("active=true"),
            GroupEdit::Deactivate => f.write_str("active=false"),
        }
    }
}
