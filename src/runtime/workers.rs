//! One thread for each kind of query, which only ever works on the newest.
//!
//! A newer query cancels the work in hand. A newer snapshot doesn't, or a busy cluster would never get an answer.

use std::any::TypeId;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::query::{Answer, Pace, Query};
use super::view::{Memory, View};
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
    lanes: HashMap<TypeId, Lane>,
    deliver: Deliver,
}

impl Workers {
    /// `deliver` gets each answer with the epoch of the view that it is about.
    pub fn new(deliver: impl Fn(u64, Answer) + Send + Sync + 'static) -> Self {
        Self { lanes: HashMap::default(), deliver: Arc::new(deliver) }
    }

    /// Says what is wanted now, at most one query of each kind. It is cheap to say the same again.
    pub fn want(&mut self, queries: Vec<Query>, view: &View) {
        let is_wanted = |job: &Job| queries.contains(&job.query) && job.view.epoch == view.epoch;
        for lane in self.lanes.values_mut() {
            if let Some(unwanted) = lane.current.take_if(|job| !is_wanted(job)) {
                unwanted.token.cancel();
            }
        }
        for query in queries {
            let lane = self.lanes.entry(query.kind()).or_insert_with(|| Lane::start(self.deliver.clone()));
            let job = match &lane.current {
                None => Job { token: query.token(), query, view: view.clone(), urgent: true },
                Some(job)
                    if query.pace() != Pace::Once
                        && !Arc::ptr_eq(&job.view.snapshot.cluster, &view.snapshot.cluster) =>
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
            // A lane ends only with its sender.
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
    let mut own_pool = None;
    let mut memory = Memory::default();
    let mut unfinished = None;
    while let Some(job) = newest(inbox, unfinished.take(), rested) {
        let started = Instant::now();
        let mut answer = || job.token.check().ok().and_then(|()| job.query.answer(&job.view, &job.token, &mut memory));
        if job.query.pace() == Pace::Background && own_pool.is_none() {
            own_pool = rayon::ThreadPoolBuilder::new().build().ok();
        }
        let answer = match &own_pool {
            Some(pool) => pool.install(answer),
            None => answer(),
        };
        if let Some(answer) = answer {
            deliver(job.view.epoch, answer);
            unfinished = memory.is_behind().then(|| Job { urgent: false, ..job.clone() });
        }
        rested = Instant::now() + rest(job.query.pace(), started.elapsed());
    }
}

fn rest(pace: Pace, worked: Duration) -> Duration {
    match pace {
        Pace::Fresh => (worked * REST_FACTOR).min(FRESHNESS.saturating_sub(worked * 2).max(worked)),
        Pace::Steady | Pace::Once => worked * REST_FACTOR / 3,
        Pace::Slow | Pace::Background => worked * REST_FACTOR,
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
