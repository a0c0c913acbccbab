//! Changing how a workload rolls out.

use std::fmt;

use itertools::Itertools;

use super::arguments::Arguments;
use super::grammar::keyword;
use super::offers::Offers;
use super::target::{find_workload, own_controllers};
use super::verb::{Form, Verb};
use crate::model::{ControllerType, Strategy, Text, WorkloadKind, scaled_up};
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
    OnDelete,
    RollingUpdate,
    MaxSurge(Text),
    MaxUnavailable(Text),
}

impl Verb for SetStrategy {
    const FORMS: &[Form] = &[Form::new(
        "strategy WORKLOAD maxSurge=N|maxUnavailable=N…|Recreate|OnDelete|RollingUpdate",
        "change the rollout strategy",
    )];

    fn parse(arguments: &mut Arguments<'_>) -> Result<Self, StepError> {
        Ok(Self { target: arguments.name()?, settings: arguments.each(rollout_setting)? })
    }

    fn complete(typed: &[&str], offers: &mut Offers<'_>) {
        match typed {
            [_] => offers.workloads(),
            _ => offers.add(["maxUnavailable=", "maxSurge=", "Recreate", "OnDelete", "RollingUpdate"]),
        }
    }

    fn start(&self, simulation: &mut Simulation) -> Result<(), StepError> {
        let suits = |kind: &WorkloadKind, setting: &RolloutSetting| match (kind.controller_type(), setting) {
            (ControllerType::Deployment, RolloutSetting::Recreate) => !kind.rolls_in_steps(),
            (ControllerType::Deployment, RolloutSetting::OnDelete)
            | (_, RolloutSetting::Recreate)
            | (ControllerType::StatefulSet, RolloutSetting::MaxSurge(_) | RolloutSetting::MaxUnavailable(_)) => false,
            _ => kind.rolls(),
        };
        let takes = |kind: &WorkloadKind| self.settings.iter().all(|setting| suits(kind, setting));
        let id = find_workload(simulation.cluster(), &self.target, takes)?;
        let (controllers, world) = own_controllers(simulation, &id, self.target.role())?;
        for controller in controllers {
            let strategy = Self::applied_to(&self.settings, &controller.workload.spec.strategy);
            check(&strategy, id.controller_type())?;
            controller.update(world, |workload| workload.spec.strategy = strategy);
        }
        Ok(())
    }
}

impl SetStrategy {
    pub fn applied_to(settings: &[RolloutSetting], old: &Strategy) -> Strategy {
        let mut strategy = Strategy { kind: "RollingUpdate".into(), ..old.clone() };
        for setting in settings {
            match setting {
                RolloutSetting::Recreate | RolloutSetting::OnDelete => {
                    strategy = Strategy { kind: setting.to_string().into(), ..Strategy::default() };
                }
                RolloutSetting::RollingUpdate => {}
                RolloutSetting::MaxSurge(bound) => strategy.rolling_update.max_surge = bound.clone(),
                RolloutSetting::MaxUnavailable(bound) => strategy.rolling_update.max_unavailable = bound.clone(),
            }
        }
        strategy
    }
}

fn check(strategy: &Strategy, controller_type: ControllerType) -> Result<(), StepError> {
    let bounds = &strategy.rolling_update;
    let [surge, unavailable] = [&bounds.max_surge, &bounds.max_unavailable].map(|bound| scaled_up(bound, 1));
    let fault = match (surge, unavailable) {
        (Some(0), Some(0)) => "maxSurge and maxUnavailable can't both be 0",
        (Some(1..), None | Some(1..)) if controller_type == ControllerType::DaemonSet => {
            "a DaemonSet that surges needs maxUnavailable=0"
        }
        _ => return Ok(()),
    };
    Err(StepError::Inapplicable(fault.to_owned()))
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
    let fields = ["maxSurge", "maxUnavailable", "Recreate", "OnDelete", "RollingUpdate"];
    Ok(match keyword(field, "maxSurge, maxUnavailable or a type of strategy", &fields)? {
        "OnDelete" => RolloutSetting::OnDelete,
        "RollingUpdate" => RolloutSetting::RollingUpdate,
        "maxSurge" => RolloutSetting::MaxSurge(bound()?),
        "maxUnavailable" => RolloutSetting::MaxUnavailable(bound()?),
        _ => RolloutSetting::Recreate,
    })
}

impl fmt::Display for RolloutSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recreate | Self::OnDelete | Self::RollingUpdate => write!(f, "{self:?}"),
            Self::MaxSurge(bound) => write!(f, "maxSurge={bound}"),
            Self::MaxUnavailable(bound) => write!(f, "maxUnavailable={bound}"),
        }
    }
}
