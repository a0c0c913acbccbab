//! The command line: arguments in, a report or the dashboard out.

mod args;
mod check;
mod completions;
mod connection;
mod dashboard;
mod explain;
mod finding;
mod input;
mod logging;
mod nodes;
mod output;
mod plan;
mod progress;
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
use clap::{CommandFactory, FromArgMatches};
use finding::Finding;

use crate::failure;
use crate::model::printable;

pub fn run() -> ExitCode {
    let matches = Args::command().get_matches_from(logging::spell_out_verbosity(std::env::args_os()));
    let args = Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    failure::log_panics();
    let (status, complaint) = conclude(|| {
        args.logging.start(matches.subcommand_name())?;
        dispatch(args)
    });
    if let Some(complaint) = complaint {
        log::error!("{complaint}");
        output::complain(&complaint);
    }
    log::info!("exit status {status}");
    status.into()
}

/// The exit status, and the one line that goes with an error.
fn conclude(work: impl FnOnce() -> anyhow::Result<Finding>) -> (u8, Option<String>) {
    match failure::contain(work).unwrap_or_else(|bug| Err(bug.into())) {
        Ok(Finding::Clear) => (0, None),
        Ok(Finding::Stuck) => (1, None),
        Err(error) => (2, Some(printable(&error.to_string()).into_owned())),
    }
}

fn dispatch(args: Args) -> anyhow::Result<Finding> {
    let Args { input, dashboard, command, logging: _ } = args;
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

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_panic_on_any_thread_of_a_report_is_one_line_and_status_2() {
        let outcome = conclude(|| {
            (0..4).into_par_iter().for_each(|index| assert!(index != 3, "no pod {index}\nmore"));
            Ok(Finding::Clear)
        });
        let line = "a bug in unpend (no pod 3); run it with --log-file FILE to report that";
        assert_eq!(outcome, (2, Some(line.to_owned())));
    }
}
