//! `unpend` without a command.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;

use super::explain;
use super::finding::Finding;
use super::input::Input;
use crate::config::{self, Config, Depth, Theme};
use crate::tui::{self, Origin, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Dashboard")]
#[group(skip)]
pub struct Args {
    /// Start on one pod or workload, such as web-0 or deploy/web
    #[arg(long, value_name = "POD | KIND/NAME")]
    open: Option<String>,
    /// auto, dark, light, high-contrast, colour-blind, monochrome, or a theme of your own
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Draw with ASCII characters only
    #[arg(long)]
    ascii: bool,
    /// The config file, in place of unpend/config.toml in the XDG config folder
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    if !std::io::stdout().is_terminal() {
        return explain::run(input, &explain::Args::about(args.open.clone()));
    }
    let mut config = Config::load(args.config.as_deref(), &tui::pane_specs())?;
    config.ascii |= args.ascii;
    let profiles = input.profiles()?;
    let origin = match input.recorded()? {
        Some(snapshot) => Origin::Recorded(snapshot),
        None => Origin::Live(Box::new(input.live_options()), input.assumptions()?),
    };
    let depth = Depth::detect(|name| std::env::var(name).ok());
    let theme = args.theme.as_deref().or(config.theme.as_deref());
    let theme = Theme::load(theme, config::directory().as_deref(), depth, tui::has_light_background)?;
    tui::run(origin, Settings { profiles, namespace: input.namespace(), sought: args.open.clone(), config, theme })?;
    Ok(Finding::Clear)
}
