//! Editing an autoscaler's pool.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::{keyword, number, pair, quantity, removal, taint};
use super::offers::Offers;
use super::verb::{Form, Verb};
use crate::addons::autoscaling::{Limited, PoolEdit};
use crate::addons::{edit_pool, pools};
use crate::model::Text;
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;

const FIELDS: [&str; 6] = ["limit", "allow", "require", "min-values", "taint", "startup-taint"];

#[derive(Clone, Debug, PartialEq)]
pub struct EditPool {
    pub pool: Text,
    pub edit: PoolEdit,
}

impl Verb for EditPool {
    const FORMS: &[Form] = &[
        Form::new(
            "pool NAME limit RESOURCE=AMOUNT|RESOURCE-",
            "set or remove a pool's limit; a node group's maximum is nodes",
        ),
        Form::new("pool NAME allow|require KEY=VALUE[,VALUE]", "widen a pool's requirement on a label, or replace it"),
        Form::new("pool NAME min-values KEY=COUNT", "set minValues on a pool's requirement"),
        Form::new("pool NAME taint|startup-taint KEY[=VALUE]:EFFECT|KEY-", "change the taints of a pool's next nodes"),
    ];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        let pool = arguments.word()?.into();
        let field = keyword(arguments.word()?, "a part of a pool, such as limit or allow", &FIELDS)?;
        let word = arguments.word()?;
        let values = || {
            pair(word, "KEY=VALUE[,VALUE]")
                .map(|(key, values)| (key.into(), values.split(',').map(Text::new).collect()))
        };
        let edit = match (field, removal(word)) {
            ("limit", Some(name)) => PoolEdit::Limit(limited(&name)?, None),
            ("limit", None) => {
                let (name, amount) = pair(word, "RESOURCE=AMOUNT, such as cpu=100")?;
                PoolEdit::Limit(limited(name)?, Some(quantity(amount)?))
            }
            ("allow", _) => values().map(|(key, values)| PoolEdit::Allow(key, values))?,
            ("require", _) => values().map(|(key, values)| PoolEdit::Require(key, values))?,
            ("min-values", _) => {
                let (key, count) = pair(word, "KEY=COUNT")?;
                PoolEdit::MinValues(key.into(), number(count)?)
            }
            ("taint", Some(key)) => PoolEdit::Untaint(key),
            ("taint", None) => PoolEdit::Taint(taint(word)?),
            _ => PoolEdit::StartupTaint(taint(word)?),
        };
        Ok(Self { pool, edit })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.add(pools(offers.cluster).iter().map(|pool| pool.name.as_str())),
            [_, _] => offers.add(FIELDS),
            [_, _, "limit"] => offers.add(["cpu=", "memory=", "nodes="]),
            _ => {}
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let cluster = simulation.cluster();
        let unknown = || {
            let names = pools(cluster).into_iter().map(|pool| pool.name.to_string());
            StepError::unknown(&self.pool, "a pool of an autoscaler that can be seen", names)
        };
        let edited =
            edit_pool(cluster, &self.pool, &self.edit).ok_or_else(unknown)?.map_err(StepError::Inapplicable)?;
        simulation.world.put(edited);
        simulation.autoscaler.forget_evidence();
        Ok(())
    }
}

fn limited(name: &str) -> Result<Limited, StepError> {
    Limited::parse(&name.into())
        .ok_or_else(|| StepError::unknown(name, "a resource, or nodes", ["cpu", "memory", "nodes"]))
}

impl fmt::Display for EditPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pool {} ", self.pool)?;
        match &self.edit {
            PoolEdit::Limit(of, Some(max)) => write!(f, "limit {}={}", of.name(), of.written(*max)),
            PoolEdit::Limit(of, None) => write!(f, "limit {}-", of.name()),
            PoolEdit::Allow(key, values) => write!(f, "allow {key}={}", values.iter().format(",")),
            PoolEdit::Require(key, values) => write!(f, "require {key}={}", values.iter().format(",")),
            PoolEdit::MinValues(key, count) => write!(f, "min-values {key}={count}"),
            PoolEdit::Taint(taint) => write!(f, "taint {taint}"),
            PoolEdit::Untaint(key) => write!(f, "taint {key}-"),
            PoolEdit::StartupTaint(taint) => write!(f, "startup-taint {taint}"),
        }
    }
}
