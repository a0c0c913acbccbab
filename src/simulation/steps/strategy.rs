//! Changing how a workload rolls out.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::keyword;
use super::offers::Offers;
use super::target::find_controller;
use super::verb::{Form, Verb};
use crate::model::{Strategy, Text, WorkloadKind};
use crate::simulation::driver::Simulation;
use crate::simulation::error::StepError;
use crate::simulation::names::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct SetStrategy {
    pub target: Name,
    pub settings: Vec<RolloutSetting>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RolloutSetting {
    Recreate,
    MaxSurge(Text),
    MaxUnavailable(Text),
}

impl Verb for SetStrategy {
    const FORMS: &[Form] =
        &[Form::new("strategy WORKLOAD maxSurge=N|maxUnavailable=N…|Recreate", "change the rollout strategy")];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { target: arguments.name()?, settings: arguments.each(rollout_setting)? })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.workloads(),
            _ => offers.add(["maxUnavailable=", "maxSurge=", "Recreate"]),
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let suits_daemon_set = matches!(self.settings[..], [RolloutSetting::MaxUnavailable(_)]);
        let kinds = |kind: &WorkloadKind| {
            *kind == WorkloadKind::Deployment || (*kind == WorkloadKind::DaemonSet && suits_daemon_set)
        };
        let (controller, world) = find_controller(simulation, &self.target, kinds)?;
        let mut strategy = Strategy { kind: "RollingUpdate".into(), ..controller.workload.spec.strategy.clone() };
        for setting in &self.settings {
            match setting {
                RolloutSetting::Recreate => strategy = Strategy { kind: "Recreate".into(), ..Strategy::default() },
                RolloutSetting::MaxSurge(bound) => strategy.rolling_update.max_surge = bound.clone(),
                RolloutSetting::MaxUnavailable(bound) => strategy.rolling_update.max_unavailable = bound.clone(),
            }
        }
        let bounds = [&strategy.rolling_update.max_surge, &strategy.rolling_update.max_unavailable];
        if bounds.iter().all(|bound| bound.trim_end_matches('%') == "0") {
            return Err(StepError::Inapplicable("maxSurge and maxUnavailable can't both be 0".to_owned()));
        }
        controller.update(world, |workload| workload.spec.strategy = strategy);
        Ok(())
    }
}

impl fmt::Display for SetStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "strategy {} {}", self.target, self.settings.iter().format(" "))
    }
}

fn rollout_setting(word: &str) -> Result<RolloutSetting, StepError> {
    let (field, value) = word.split_once('=').unwrap_or((word, ""));
    let bound = || match value.strip_suffix('%').unwrap_or(value).parse::<u16>() {
        Ok(_) => Ok(value.into()),
        Err(_) => Err(StepError::malformed(word, "a bound such as maxSurge=1 or maxUnavailable=25%")),
    };
    Ok(match keyword(field, "maxSurge, maxUnavailable or Recreate", &["maxSurge", "maxUnavailable", "Recreate"])? {
        "maxSurge" => RolloutSetting::MaxSurge(bound()?),
        "maxUnavailable" => RolloutSetting::MaxUnavailable(bound()?),
        _ => RolloutSetting::Recreate,
    })
}

impl fmt::Display for RolloutSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recreate => f.write_str("Recreate"),
            Self::MaxSurge(bound) => write!(f, "maxSurge={bound}"),
            Self::MaxUnavailable(bound) => write!(f, "maxUnavailable={bound}"),
        }
    }
}
