//! One thread for each kind of query, which only ever works on the newest.
//!
//! A newer query cancels the work in hand. A newer snapshot doesn't, or a busy cluster would never get an answer.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::query::{Answer, Memory, Query, View};
use crate::simulation::CancelToken;

/// Following the cluster, a worker rests this many times as long as it worked…
const REST_FACTOR: u32 = 40;
/// …but a change may not take longer than this from a snapshot to a verdict. With the store's pace, that is a second.
const FRESHNESS: Duration = Duration::from_millis(850);

type Deliver = Arc<dyn Fn(u64, Answer) + Send + Sync>;

#[derive(Clone)]
struct Job {
    query: Query,
    view: View,
    token: CancelToken,
    /// Someone has just asked, as opposed to the cluster having moved on.
    urgent: bool,
}

struct Lane {
    jobs: Sender<Job>,
    current: Option<Job>,
}

pub struct Workers {
    lanes: HashMap<Discriminant<Query>, Lane>,
    deliver: Deliver,
}

impl Workers {
    /// `deliver` gets each answer with the epoch of the view that it is about.
    pub fn new(deliver: impl Fn(u64, Answer) + Send + Sync + 'static) -> Self {
        Self { lanes: HashMap::default(), deliver: Arc::new(deliver) }
    }

    /// Says what is wanted now, at most one query of each kind. It is cheap to say the same again.
    pub fn want(&mut self, queries: Vec<Query>, view: &View) {
        for (kind, lane) in &mut self.lanes {
            let is_wanted = |job: &Job| {
                queries.contains(&job.query) && job.view.epoch == view.epoch && discriminant(&job.query) == *kind
            };
            if let Some(unwanted) = lane.current.take_if(|job| !is_wanted(job)) {
                unwanted.token.cancel();
            }
        }
        for query in queries {
            let lane = self.lanes.entry(discriminant(&query)).or_insert_with(|| Lane::start(self.deliver.clone()));
            let job = match &lane.current {
                None => Job { token: query.token(), query, view: view.clone(), urgent: true },
                Some(job)
                    if query.follows_cluster() && !Arc::ptr_eq(&job.view.snapshot.cluster, &view.snapshot.cluster) =>
                {
                    // The first answer on the whole cluster is awaited as eagerly as a new question's.
                    Job {
                        view: view.clone(),
                        urgent: job.view.snapshot.cluster.coverage.is_loading()
                            && !view.snapshot.cluster.coverage.is_loading(),
                        ..job.clone()
                    }
                }
                Some(_) => continue,
            };
            // A lane only ends with a panic, and that ends the program.
            let _ = lane.jobs.send(job.clone());
            lane.current = Some(job);
        }
    }
}

impl Lane {
    fn start(deliver: Deliver) -> Self {
        let (jobs, inbox) = mpsc::channel();
        std::thread::spawn(move || work(&inbox, &deliver));
        Self { jobs, current: None }
    }
}

fn work(inbox: &Receiver<Job>, deliver: &Deliver) {
    let mut rested = Instant::now();
    let (mut own_pool, mut memory, mut unfinished) = (None, Memory::default(), None);
    while let Some(job) = newest(inbox, unfinished.take(), rested) {
        let started = Instant::now();
        let mut answer = || job.token.check().ok().and_then(|()| job.query.answer(&job.view, &job.token, &mut memory));
        // Risks take seconds on a large cluster, and verdicts must not queue behind them.
        let pool = (job.query == Query::Risks)
            .then(|| &*own_pool.get_or_insert_with(|| rayon::ThreadPoolBuilder::new().build().ok()));
        let answer = match pool.and_then(Option::as_ref) {
            Some(pool) => pool.install(answer),
            None => answer(),
        };
        if let Some(answer) = answer {
            deliver(job.view.epoch, answer);
            unfinished = memory.is_behind().then(|| Job { urgent: false, ..job.clone() });
        }
        let worked = started.elapsed();
        let rest = match job.query {
            Query::Overview { .. } | Query::Pod(_) => {
                (worked * REST_FACTOR).min(FRESHNESS.saturating_sub(worked * 2).max(worked))
            }
            Query::Risks | Query::Fixes(_) => worked * REST_FACTOR,
            _ => worked * REST_FACTOR / 3,
        };
        rested = Instant::now() + rest;
    }
}

/// Waits for a job, and for `rested` too unless one is urgent. Older jobs are dropped unseen.
fn newest(inbox: &Receiver<Job>, unfinished: Option<Job>, rested: Instant) -> Option<Job> {
    let mut job = unfinished.or_else(|| inbox.recv().ok())?;
    loop {
        let wait = if job.urgent { Duration::ZERO } else { rested.saturating_duration_since(Instant::now()) };
        match inbox.recv_timeout(wait) {
            Ok(newer) => job = Job { urgent: job.urgent || newer.urgent, ..newer },
            Err(RecvTimeoutError::Timeout) => return Some(job),
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}
