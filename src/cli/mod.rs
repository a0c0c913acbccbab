//! The command line: arguments in, a report or the dashboard out.

mod args;
mod check;
mod completions;
mod dashboard;
mod explain;
mod finding;
mod input;
mod nodes;
mod output;
mod plan;
mod queues;
mod risks;
mod snapshot;
mod spread;
mod taints;
mod timeline;
mod wait;
mod waste;
mod whatif;

use std::process::ExitCode;

use args::{Args, Command};
use clap::{CommandFactory, Parser};
use finding::Finding;

use crate::model::printable;

pub fn run() -> ExitCode {
    match dispatch(Args::parse()) {
        Ok(Finding::Clear) => ExitCode::SUCCESS,
        Ok(Finding::Stuck) => ExitCode::from(1),
        Err(error) => {
            output::complain(&printable(&error.to_string()));
            ExitCode::from(2)
        }
    }
}

fn dispatch(args: Args) -> anyhow::Result<Finding> {
    let Args { input, dashboard, command } = args;
    match command {
        Some(Command::Explain(args)) => explain::run(&input, &args),
        Some(Command::Nodes(args)) => nodes::run(&input, &args),
        Some(Command::Taints(args)) => taints::run(&input, &args),
        Some(Command::Spread(args)) => spread::run(&input, &args),
        Some(Command::Queues(args)) => queues::run(&input, &args),
        Some(Command::Risks(args)) => risks::run(&input, &args),
        Some(Command::Timeline(args)) => timeline::run(&input, &args),
        Some(Command::Whatif(args)) => whatif::run(&input, &args),
        Some(Command::Check(args)) => check::run(&input, &args),
        Some(Command::Plan(plan)) => plan::run(&input, &plan),
        Some(Command::Waste(args)) => waste::run(&input, &args),
        Some(Command::Wait(args)) => wait::run(&input, &args),
        Some(Command::Snapshot(args)) => snapshot::run(&input, &args),
        Some(Command::Completions(args)) => completions::run(&args, Args::command()),
        Some(Command::Man) => completions::man(Args::command()),
        None => dashboard::run(&input, &dashboard),
    }
}
