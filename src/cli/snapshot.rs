//! `unpend snapshot`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::finding::Finding;
use super::input::{Input, Loaded};
use super::output;
use super::progress::Progress;
use crate::model::printable;
use crate::runtime::live::Needs;
use crate::source::files;
use crate::words;

#[derive(clap::Args)]
pub struct Args {
    /// Where to save it, such as incident.json.gz. Open it again with -f
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Replace every word that isn't one of Kubernetes' own with an alias
    #[arg(long)]
    redact: bool,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    if args.file.as_os_str() == "-" {
        bail!("a snapshot can't go to standard output; name a file, such as incident.json.gz");
    }
    let Loaded { snapshot, .. } = input.load(Needs::Everything)?;
    let cluster = &snapshot.cluster;
    let progress = Progress::new("saving");
    files::write_snapshot(&args.file, cluster, snapshot.now(), snapshot.access.context.as_ref(), args.redact)?;
    drop(progress);

    let nodes = words::count(cluster.nodes().len(), "node");
    let pods = words::count(cluster.objects().pods.len(), "pod");
    let manner = if args.redact { ", redacted," } else { "" };
    let path = args.file.to_string_lossy();
    output::write_out(|out| writeln!(out, "Saved {nodes} and {pods}{manner} to {}", printable(&path)))?;
    Ok(Finding::Clear)
}
