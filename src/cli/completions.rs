//! `unpend completions` and `unpend man`.

use std::io::Write;

use anyhow::Result;
use clap::Command;

use super::finding::Finding;
use super::output::write_out;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut program: Command) -> Result<Finding> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut program, "unpend", &mut script);
    write_out(|out| out.write_all(&script))?;
    Ok(Finding::Clear)
}

pub fn man(program: Command) -> Result<Finding> {
    write_out(|out| clap_mangen::Man::new(program).render(out))?;
    Ok(Finding::Clear)
}
