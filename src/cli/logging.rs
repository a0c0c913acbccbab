//! What a bug report needs. No request's headers or body, and none of the arguments' values, is ever logged.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use env_logger::Target;
use itertools::Itertools;
use log::LevelFilter;

use super::output::complain;

/// From this level on, kubectl too shows each request.
const REQUESTS: u8 = 6;

#[derive(clap::Args)]
#[command(next_help_heading = "When unpend itself fails")]
pub struct Logging {
    /// Add what a bug report needs to this file. It never holds a credential
    #[arg(long, value_name = "FILE", global = true)]
    log_file: Option<PathBuf>,
    /// Log to standard error; from level 6 on, each request too. Also -v, or -v LEVEL
    #[arg(long = "v", value_name = "LEVEL", global = true)]
    verbosity: Option<u8>,
}

/// kubectl's `-v` takes a level, and `whatif` has a `-v` of its own that takes none. Clap can't have both.
pub fn spell_out_verbosity(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let is_level = |text: &str| text.parse::<u8>().is_ok();
    let mut arguments = arguments.peekable();
    let mut spelled: Vec<OsString> = Vec::new();
    while let Some(argument) = arguments.next_if(|argument| argument != "--") {
        let level = match argument.to_str().and_then(|text| text.strip_prefix("-v")) {
            Some("") => match arguments.next_if(|next| next.to_str().is_some_and(is_level)) {
                Some(level) => level.into_string().ok(),
                None => (!spelled.iter().any(|earlier| earlier == "whatif")).then(|| REQUESTS.to_string()),
            },
            attached => attached.map(|text| text.trim_start_matches('=').to_owned()).filter(|text| is_level(text)),
        };
        spelled.push(level.map_or(argument, |level| format!("--v={level}").into()));
    }
    spelled.extend(arguments);
    spelled
}

impl Logging {
    /// A dashboard has the terminal, so its log goes to a file even if none is named.
    pub fn start(&self, command: Option<&str>) -> Result<()> {
        let level = match (self.verbosity, &self.log_file) {
            (None | Some(0), None) => return Ok(()),
            (Some(..REQUESTS), _) => LevelFilter::Info,
            _ => LevelFilter::Debug,
        };
        let target = match &self.log_file {
            Some(path) => {
                let file = fs::OpenOptions::new().append(true).create(true).open(path);
                Target::Pipe(Box::new(
                    file.map_err(|error| anyhow::anyhow!("can't log to {}: {error}", path.display()))?,
                ))
            }
            None if command.is_none() && io::stdout().is_terminal() && io::stderr().is_terminal() => {
                let file = tempfile::Builder::new().prefix("unpend-").suffix(".log").tempfile();
                let (file, path) = file.and_then(|file| Ok(file.keep()?)).context("can't log; name a --log-file")?;
                complain(&format!("logging to {}", path.display()));
                Target::Pipe(Box::new(file))
            }
            None => Target::Stderr,
        };
        let mut logger = env_logger::Builder::new();
        logger.filter_module(env!("CARGO_CRATE_NAME"), level).target(target).format(|out, record| {
            let text = record.args().to_string().lines().map(crate::model::printable).join("\n");
            writeln!(out, "{} {:5} {text}", chrono::Utc::now().format("%FT%T%.3fZ"), record.level())
        });
        // A program that calls `unpend::run` may have a logger of its own.
        let _ = logger.try_init();
        let (version, command) = (env!("CARGO_PKG_VERSION"), command.unwrap_or("dashboard"));
        log::info!("unpend {version} on {} {}: {command}", env::consts::OS, env::consts::ARCH);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_verbosity_is_taken_and_whatif_keeps_its_own() {
        for (given, expected) in [
            ("-v explain", "--v=6 explain"),
            ("explain -v 4 -v=8 -v2", "explain --v=4 --v=8 --v=2"),
            ("whatif -v drain -v 7", "whatif -v drain --v=7"),
            ("whatif -vo json", "whatif -vo json"),
            ("explain -- -v", "explain -- -v"),
        ] {
            let spelled = spell_out_verbosity(given.split(' ').map(OsString::from));
            assert_eq!(spelled.join(" ".as_ref()), expected);
        }
    }
}
