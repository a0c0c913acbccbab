//! Why one pod is waiting.

mod autoscaler;
mod cache;
mod caveats;
mod check;
mod claims;
mod equipment;
pub mod kueue;
mod labels;
mod neighbours;
mod requests;
mod room;
mod root_cause;
mod stage;
mod stages;
mod startup;
mod taints;
pub mod uncreated;

pub use autoscaler::ScaleUp;
pub use cache::VerdictCache;
pub use caveats::Caveat;
pub use check::{SelfCheck, Suspect};
pub use claims::{Mismatch, Provisioning, Unbound};
pub use labels::LabelHints;
pub use neighbours::BlockedRollout;
pub use requests::Slip;
pub use room::{Room, Shortfall};
pub use root_cause::{Clause, Cut, Group, Obstacle, Remark, RootCause};
pub use stage::{Likeness, Stage, distance, is_passing};
pub use startup::Startup;

use std::sync::Arc;

use chrono::TimeDelta;

use crate::cluster::Cluster;
use crate::engine::{Evaluation, Outcome, Preemption, Profiles, Reason, SchedulingCycle, can_judge_pod};
use crate::model::{DEFAULT_SCHEDULER, Phase, Pod, Text, Time};

/// A working scheduler tries a new pod within moments, and retries after ten seconds at most.
const SCHEDULER_TIMEOUT: TimeDelta = TimeDelta::seconds(30);
/// Longer than a disk takes to make.
const PROVISIONER_TIMEOUT: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Unschedulable,
    Fits,
    Preempts,
    Gated,
    Starting,
    Running,
    Unknown,
}

/// What the engine makes of a pod. Like pods share one.
#[derive(Clone, Debug, PartialEq)]
pub struct FitResult {
    pub outcome: Outcome,
    pub fitting: usize,
    pub nodes: usize,
    /// `None` if a node fits.
    pub root_cause: Option<RootCause>,
    pub preemption: Preemption,
    pub caveats: Vec<Caveat>,
    /// Whether the pod names a scheduler that is not the default and has placed no pod.
    scheduler_unheard_of: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// See the fit result's blockage.
    Blocked,
    /// A node fits, and the scheduler will get to it.
    Queued,
    /// A node fits, yet the scheduler has never tried the pod.
    Neglected,
    /// A node fits, yet the scheduler turned the pod away.
    TurnedAway,
    /// A node fits, and the scheduler waits for a volume to be made before it binds the pod.
    Provisioning(Provisioning),
    Gated {
        gates: Vec<Text>,
        said: Option<Text>,
    },
    /// `alive`: it has said something about this pod, or has placed another.
    OtherScheduler {
        name: Text,
        alive: bool,
    },
    Starting(Startup),
    Running,
    /// The cluster is loading or can't be read whole, so all that is known is what the scheduler said.
    Unjudged,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub pod: Arc<Pod>,
    pub verdict: Verdict,
    pub cause: Cause,
    /// Whether it needs someone's attention, as opposed to being on its way.
    pub stuck: bool,
    /// `None` for a placed pod, and where the nodes can't be seen.
    pub fit_result: Option<Arc<FitResult>>,
    pub caveats: Vec<Caveat>,
    /// The scheduler's own latest message.
    pub said: Option<Text>,
    /// Whether the scheduler has had ample time to try the pod, and has not.
    pub untried: bool,
    pub check: SelfCheck,
    pub scale_up: Option<ScaleUp>,
}

impl FitResult {
    pub fn of(cluster: &Cluster, profiles: &Profiles, pod: &Pod) -> Self {
        let cycle = SchedulingCycle::new(cluster, profiles, pod);
        Self::from_evaluation(&cycle, &cycle.evaluate())
    }

    pub fn from_evaluation(cycle: &SchedulingCycle<'_>, evaluation: &Evaluation) -> Self {
        let context = cycle.context();
        let preemption = cycle.preempt(evaluation);
        let scheduler = context.pod.spec.scheduler();
        let has_placed = || {
            let mut pods = context.cluster.objects().pods.iter();
            pods.any(|other| other.node.is_some() && other.spec.scheduler() == scheduler)
        };
        Self {
            outcome: evaluation.outcome.clone(),
            fitting: evaluation.feasible().count(),
            nodes: context.cluster.nodes().len(),
            root_cause: (evaluation.outcome != Outcome::Fits).then(|| stages::root_cause(context, evaluation)),
            caveats: caveats::about_fit_result(cycle, evaluation, &preemption),
            preemption,
            scheduler_unheard_of: scheduler != DEFAULT_SCHEDULER && !has_placed(),
        }
    }

    /// The filter sentence of the scheduler's message.
    pub fn message(&self) -> Option<&str> {
        if let Outcome::Unschedulable(message) = &self.outcome { Some(message) } else { None }
    }

    /// Whether a missing device claim keeps the pod out of the scheduler's queue.
    fn holds_back(&self) -> bool {
        let obstacle = self.root_cause.as_ref().map(|root_cause| &root_cause.obstacle);
        matches!(obstacle, Some(Obstacle::Everywhere(Reason::Device(fault))) if fault.holds_back())
    }
}

impl Diagnosis {
    pub fn of(cluster: &Cluster, profiles: &Profiles, pod: &Arc<Pod>, now: Time) -> Self {
        let fit_result = (pod.node.is_none() && can_judge_pod(cluster, pod))
            .then(|| Arc::new(FitResult::of(cluster, profiles, pod)));
        Self::with_fit_result(cluster, profiles, pod, fit_result, now)
    }

    /// Adds to a fit result, which like pods may share, what is particular to this one.
    pub fn with_fit_result(
        cluster: &Cluster,
        profiles: &Profiles,
        pod: &Arc<Pod>,
        fit_result: Option<Arc<FitResult>>,
        now: Time,
    ) -> Self {
        let mut diagnosis = Self {
            pod: pod.clone(),
            verdict: Verdict::Running,
            cause: Cause::Running,
            stuck: false,
            caveats: Vec::new(),
            said: None,
            untried: false,
            check: SelfCheck::None,
            scale_up: None,
            fit_result,
        };
        if pod.node.is_none() {
            diagnosis.explain_unplaced(cluster, profiles, now);
        } else if pod.phase == Phase::Pending || pod.was_refused() {
            let startup = Startup::of(cluster, pod);
            diagnosis.stuck = startup.is_stuck(cluster, pod, now);
            (diagnosis.verdict, diagnosis.cause) = (Verdict::Starting, Cause::Starting(startup));
        }
        diagnosis
    }

    fn explain_unplaced(&mut self, cluster: &Cluster, profiles: &Profiles, now: Time) {
        let (pod, fit_result) = (&*self.pod, self.fit_result.as_deref());
        let attempted = check::LastAttempt::of(cluster, pod);
        let has_waited = |timeout| pod.created.is_some_and(|created| now - created > timeout);
        let overdue = has_waited(SCHEDULER_TIMEOUT);
        let served = profiles.serving(pod).is_some() || pod.spec.scheduler() == DEFAULT_SCHEDULER;
        self.caveats =
            fit_result.map_or_else(|| caveats::about_unjudged(cluster, pod), |fit_result| fit_result.caveats.clone());
        self.scale_up = ScaleUp::of(cluster, pod);
        if profiles.serving(pod).is_none() {
            self.caveats.insert(0, Caveat::Advisory(pod.spec.scheduler().into()));
        }
        if let (Some(fit_result), Some(attempted), true) = (fit_result, &attempted, served) {
            self.check = SelfCheck::of(cluster, fit_result, attempted, now);
        }

        // Room that unseen pods may hold can't be called free, and a scheduler that sees more knows better.
        let sees_less = cluster.coverage.lacks_pods() || self.check == SelfCheck::Differs(Suspect::PartialView);
        let fit_result = fit_result.filter(|fit_result| fit_result.root_cause.is_some() || !sees_less);
        self.verdict = match fit_result {
            _ if !pod.spec.scheduling_gates.is_empty() => Verdict::Gated,
            None => Verdict::Unknown,
            Some(fit_result) if fit_result.holds_back() => Verdict::Gated,
            Some(fit_result) => match (&fit_result.outcome, &fit_result.preemption) {
                (Outcome::Fits, _) => Verdict::Fits,
                _ if self.caveats.iter().any(|caveat| matches!(caveat, Caveat::Undecided(_))) => Verdict::Unknown,
                (_, Preemption::Possible(_) | Preemption::AwaitingVictims(_)) => Verdict::Preempts,
                _ => Verdict::Unschedulable,
            },
        };
        self.untried = overdue && attempted.is_none() && served && self.verdict != Verdict::Gated;
        self.cause = match fit_result {
            _ if !pod.spec.scheduling_gates.is_empty() => Cause::Gated {
                gates: pod.spec.scheduling_gates.iter().map(|gate| gate.name.clone()).collect(),
                said: kueue::about_pod(cluster, pod),
            },
            _ if !served => Cause::OtherScheduler {
                name: pod.spec.scheduler_name.clone(),
                alive: attempted.is_some() || fit_result.is_none_or(|fit_result| !fit_result.scheduler_unheard_of),
            },
            None => Cause::Unjudged,
            Some(fit_result) if fit_result.root_cause.is_some() => Cause::Blocked,
            Some(_) => match Provisioning::of(cluster, pod) {
                Some(provisioning) => Cause::Provisioning(provisioning),
                // A nominated pod that fits is waiting for its volumes or devices to be bound.
                None if pod.status().nominated_node.is_some() => Cause::Queued,
                None if attempted.is_some() => Cause::TurnedAway,
                None if self.untried => Cause::Neglected,
                None => Cause::Queued,
            },
        };
        self.stuck = match &self.cause {
            Cause::Queued => overdue,
            Cause::TurnedAway => self.check != SelfCheck::Stale || overdue,
            Cause::Provisioning(volume) => volume.failure.is_some() || has_waited(PROVISIONER_TIMEOUT),
            Cause::Unjudged | Cause::OtherScheduler { alive: true, .. } => attempted.is_some() || overdue,
            _ => true,
        };
        self.said = attempted.map(|attempted| attempted.message);
    }

    pub fn root_cause(&self) -> Option<&RootCause> {
        self.fit_result.as_ref()?.root_cause.as_ref()
    }
}
