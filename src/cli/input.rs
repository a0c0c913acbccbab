//! The flags that every command takes: which cluster, and what to assume about its scheduler.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::connection::Connection;
use super::output;
use super::progress::Progress;
use crate::cluster::Cluster;
use crate::engine::{Profiles, can_judge};
use crate::model::{Gate, LabelSelector, Text, Version, printable};
use crate::report::explain::not_found;
use crate::runtime::live::Needs;
use crate::runtime::{Access, Link, Snapshot};
use crate::source::{Assumptions, files, instance_types, live, scheduler_config};
use crate::views::target::{self, Target};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Input {
    /// Use the built-in demo cluster
    #[arg(long, global = true)]
    demo: bool,
    /// Read a dump instead of a cluster: JSON or YAML, gzip, a folder, an archive, or - for standard input. Can be
    /// repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", global = true, num_args = 1, action = clap::ArgAction::Append)]
    files: Vec<PathBuf>,
    /// Show only this namespace. Pods of the others are still counted
    #[arg(short, long, value_name = "NAME", global = true)]
    namespace: Option<String>,
    /// Show all namespaces, which is the default
    #[arg(short = 'A', long, global = true)]
    all_namespaces: bool,
    #[command(flatten)]
    connection: Connection,
    /// The scheduler's version, in place of what the server or the files say
    #[arg(long, value_name = "VERSION", global = true, help_heading = "Scheduler")]
    kubernetes_version: Option<Version>,
    /// The scheduler's KubeSchedulerConfiguration, if it isn't the default
    #[arg(long, value_name = "FILE", global = true, help_heading = "Scheduler")]
    scheduler_config: Option<PathBuf>,
    /// The scheduler's feature gates, as NAME=true,NAME=false
    #[arg(long, value_name = "GATES", global = true, value_delimiter = ',', help_heading = "Scheduler")]
    feature_gates: Vec<Gate>,
    /// The instance types that new nodes can have: a catalogue, or the JSON of `aws ec2 describe-instance-types`
    #[arg(long, value_name = "FILE", global = true, help_heading = "Scheduler")]
    instance_types: Option<PathBuf>,
}

pub fn parse_selector(text: &str) -> Result<LabelSelector, String> {
    text.parse().map_err(|expected| format!("expected {expected}"))
}

/// What a report works on.
pub struct Loaded {
    pub snapshot: Snapshot,
    pub profiles: Arc<Profiles>,
}

impl Input {
    pub fn namespace(&self) -> Option<Text> {
        self.namespace.as_deref().filter(|name| !name.is_empty() && !self.all_namespaces).map(Text::new)
    }

    pub fn assumptions(&self) -> Result<Assumptions> {
        let read = |path: &PathBuf| {
            let types = instance_types::parse(files::read_value(path)?);
            types.map(Arc::new).map_err(|error| anyhow!("{}: {error}", path.display()))
        };
        let instance_types = self.instance_types.as_ref().map(read).transpose()?;
        Ok(Assumptions { version: self.kubernetes_version, gates: self.feature_gates.clone(), instance_types })
    }

    pub fn live_options(&self) -> live::Options {
        self.connection.options(self.namespace())
    }

    pub fn profiles(&self) -> Result<Arc<Profiles>> {
        let Some(path) = &self.scheduler_config else { return Ok(Arc::default()) };
        let profiles = scheduler_config::parse(files::read_value(path)?);
        profiles.map(Arc::new).map_err(|error| anyhow!("{}: {error}", path.display()))
    }

    /// The demo or the files, or `None` if the cluster is a live one.
    pub fn recorded(&self) -> Result<Option<Snapshot>> {
        let snapshot = match (self.demo, &self.files[..]) {
            (false, []) => return Ok(None),
            (true, []) => Snapshot::demo(&self.assumptions()?)?,
            (true, _) => bail!("--demo and -f each name a cluster; give only one of them"),
            (false, [first, rest @ ..]) => {
                let name = title(first);
                let name = if rest.is_empty() { name } else { format!("{name} +{}", rest.len()) };
                let _progress = Progress::new("reading");
                Snapshot::recorded(&name, files::read(&self.files, &self.assumptions()?)?)
            }
        };
        Ok(Some(Snapshot { access: Access::new(&self.live_options(), snapshot.access.context.clone()), ..snapshot }))
    }

    pub fn reads_standard_input(&self) -> bool {
        self.files.iter().any(|path| path.as_os_str() == "-")
    }

    pub fn load(&self, needs: Needs) -> Result<Loaded> {
        let profiles = self.profiles()?;
        let snapshot = self.recorded()?.map_or_else(|| self.download(needs), Ok)?;
        // The process ends with its report, and freeing a large cluster first would only delay that.
        std::mem::forget(snapshot.cluster.clone());
        let version = snapshot.cluster.features().version();
        for gate in self.feature_gates.iter().filter(|gate| gate.features(version).next().is_none()) {
            output::complain(&format!(
                "note: feature gate {} changes nothing that unpend models for {version}",
                gate.name()
            ));
        }
        Ok(Loaded { snapshot, profiles })
    }

    /// For `what` needs a simulation, such as "a plan".
    pub fn load_to_simulate(&self, needs: Needs, what: &str) -> Result<Loaded> {
        let loaded = self.load(needs)?;
        if !can_judge(&loaded.snapshot.cluster) {
            bail!(
                "{what} needs the nodes, and they can't be seen; get the right to list nodes, or add them to the files"
            );
        }
        Ok(loaded)
    }

    pub fn find_target(&self, cluster: &Cluster, name: &str) -> Result<Target> {
        let namespace = self.namespace();
        let found = target::find(cluster, namespace.as_ref(), name);
        let target = found.map_err(|miss| anyhow!(not_found(name, namespace.as_ref(), miss)))?;
        if target.is_by_prefix {
            output::complain(&format!("note: taking {} for {}", printable(name), target.id));
        }
        Ok(target)
    }

    fn download(&self, needs: Needs) -> Result<Snapshot> {
        // Drawn only once the server answers, so that it can't smear a login prompt.
        let mut progress = None;
        let show = |link: &Link| {
            if let Link::Loading { pods: pods @ 1.., expected } = link {
                let of = expected.map(|all| format!(" of {all}")).unwrap_or_default();
                let Progress(bar) = progress.get_or_insert_with(|| Progress::new("loading"));
                bar.set_message(format!("loading: {pods}{of} pods"));
            }
        };
        Ok(crate::runtime::live::load(&self.live_options(), &self.assumptions()?, needs, show)?)
    }
}

/// `.` and `..` go by the name of the folder that they stand for.
fn title(path: &Path) -> String {
    if path.as_os_str() == "-" {
        return "stdin".to_owned();
    }
    let resolved = path.canonicalize().unwrap_or_default();
    path.file_name().or(resolved.file_name()).unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
