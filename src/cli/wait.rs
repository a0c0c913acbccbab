//! `unpend wait`.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::connection::parse_duration;
use super::explain::{self, Form, Scope};
use super::finding::Finding;
use super::input::{Input, Loaded, parse_selector};
use super::output::{Output, complain};
use super::progress::Progress;
use crate::diagnosis::VerdictCache;
use crate::model::{LabelSelector, WorkloadId};
use crate::report::{cause, summary};
use crate::runtime::live::Feed;
use crate::runtime::{Link, Snapshot};
use crate::views::counsel::Budget;
use crate::views::overview::{Sieve, Waiting};
use crate::views::progress::Unfinished;
use crate::views::target::Target;
use crate::words;

const PAUSE: Duration = Duration::from_millis(250);
/// A state must last this long to count, as a controller takes a moment to answer a change.
const SETTLING_TIME: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// One pod or workload, such as deploy/web, which also has to finish making its pods
    #[arg(value_name = "POD | KIND/NAME")]
    target: Option<String>,
    /// Only the pods with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    /// How long to wait once the cluster has loaded. 0 looks once
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    /// End as soon as a pod is stuck with nothing on its way
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Done,
    Underway,
    Stuck,
}

/// What one snapshot shows.
struct Look {
    scope: Scope,
    state: State,
    waiting: Vec<Waiting>,
    unfinished: Vec<Unfinished>,
}

struct Watcher<'a> {
    input: &'a Input,
    args: &'a Args,
    /// The target as it was first found, so that a prefix can't come to mean another.
    id: Option<WorkloadId>,
    cache: VerdictCache,
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    let profiles = input.profiles()?;
    let mut watcher = Watcher { input, args, id: None, cache: VerdictCache::default() };
    if let Some(snapshot) = input.recorded()? {
        let loaded = Loaded { snapshot, profiles };
        return conclude(&loaded, &watcher.look(&loaded)?, args.output);
    }
    let latest = Arc::new(Mutex::new(None::<Snapshot>));
    let slot = latest.clone();
    let _feed = Feed::start(&input.live_options(), &input.assumptions()?, move |snapshot| {
        *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(snapshot);
    })?;
    let progress = Progress::new("loading");
    let (mut start, mut last) = (None, None);
    loop {
        sleep(PAUSE);
        let snapshot = latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Some(snapshot) = snapshot.filter(|own| !matches!(own.link, Link::Loading { .. })) else { continue };
        let is_over = start.get_or_insert_with(Instant::now).elapsed() >= args.timeout;
        // Old data may show that nothing waits.
        if let Link::Lost { why, .. } = &snapshot.link {
            if is_over {
                bail!("at the timeout the cluster was out of sight: {why}");
            }
            progress.0.set_message(why.to_string());
            last = None;
            continue;
        }
        let loaded = Loaded { snapshot, profiles: profiles.clone() };
        let look = watcher.look(&loaded)?;
        last.take_if(|(state, _)| *state != look.state);
        let has_settled = last.get_or_insert((look.state, Instant::now())).1.elapsed() >= SETTLING_TIME;
        let is_final = look.state == State::Done || (look.state == State::Stuck && args.fail_fast);
        if is_over || (is_final && has_settled) {
            drop(progress);
            return conclude(&loaded, &look, args.output);
        }
        progress.0.set_message(look.summary(&loaded.snapshot));
    }
}

impl Watcher<'_> {
    fn look(&mut self, Loaded { snapshot, profiles }: &Loaded) -> Result<Look> {
        let (cluster, now) = (&snapshot.cluster, snapshot.now());
        if let (None, Some(name)) = (&self.id, &self.args.target) {
            self.id = Some(self.input.find_target(cluster, name)?.id);
        }
        let target = self.id.as_ref().map(|id| Target::of(cluster, id).waiting_part());
        let sieve = Sieve { selector: self.args.selector.clone().unwrap_or_default(), created_before: None };
        let scope = Scope { namespace: self.input.namespace(), target, sieve };
        self.cache.next_round();
        let waiting = scope.waiting(cluster, profiles, now, &mut self.cache);

        // Any rollout in a whole cluster may halt for reasons of its own, so only those that are named count.
        let is_named = |id: &WorkloadId| match &self.id {
            Some(target) => id == target,
            None => self.args.selector.is_some() && scope.sieve.takes_workload(cluster, id),
        };
        let is_shown = |id: &WorkloadId| scope.namespace.as_ref().is_none_or(|own| *own == id.key.namespace);
        let named = cluster.objects().workloads().map(|(id, _)| id).filter(|id| is_shown(id) && is_named(id));
        let unfinished = named.filter_map(|id| Unfinished::of(cluster, &id, now)).collect_vec();
        // The room of an old pod is on its way too.
        let makes_room =
            |own: &Waiting| cluster.pods_of(&own.id).any(|pod| pod.deleted.is_some_and(|deadline| deadline >= now));
        let state = if waiting.iter().any(|own| own.stuck_count() > 0 && !makes_room(own)) {
            State::Stuck
        } else if waiting.is_empty() && unfinished.is_empty() {
            State::Done
        } else {
            State::Underway
        };
        Ok(Look { scope, state, waiting, unfinished })
    }
}

impl Look {
    fn summary(&self, snapshot: &Snapshot) -> String {
        let of_waiting = |own: &Waiting| {
            format!("{} of {} waiting: {}", summary::share([own]), own.id, cause::of_workload(own, snapshot.now()))
        };
        let first = self.waiting.first().map(of_waiting).or_else(|| self.unfinished.first().map(rollout));
        first.unwrap_or_else(|| "nothing waits".to_owned())
    }
}

fn rollout(Unfinished { id, made, wanted }: &Unfinished) -> String {
    format!("{id} has made {made} of {}", words::count(*wanted, "new pod"))
}

fn conclude(loaded: &Loaded, look: &Look, output: Output) -> Result<Finding> {
    let is_done = look.state == State::Done;
    explain::report(
        loaded,
        &look.scope,
        Form { output, all_nodes: false, is_thorough: !is_done, is_complete: false, budget: Budget::REPORT },
    )?;
    if look.waiting.is_empty() && !is_done {
        let halted = words::some(look.unfinished.iter().map(rollout), 3);
        complain(&format!("no pod is Pending, but {halted}; see why those don't get ready"));
    }
    Ok(Finding::stuck_if(!is_done))
}
