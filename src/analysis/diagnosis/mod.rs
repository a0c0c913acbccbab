//! Why one pod is waiting.

mod autoscaler;
mod blockage;
mod check;
mod claims;
mod doubts;
mod equipment;
mod funnel;
pub mod kueue;
mod labels;
mod neighbours;
mod requests;
mod room;
mod stage;
mod startup;
mod taints;

use std::sync::Arc;

pub use autoscaler::ScaleUp;
pub use blockage::{Blockage, Clause, Cut, Group, Note, Obstacle};
pub use check::{Check, Suspect, entries, histogram};
use chrono::TimeDelta;
pub use claims::{Mismatch, Provisioning, Unbound};
pub use doubts::Doubt;
pub use labels::LabelHints;
pub use neighbours::Rollout;
pub use requests::Slip;
pub use room::{Room, Shortfall};
pub use stage::{Likeness, Stage, distance, is_passing};
pub use startup::Startup;

use crate::cluster::Cluster;
use crate::engine::{Attempt, Evaluation, Outcome, Preemption, Profiles, Reason};
use crate::model::{DEFAULT_SCHEDULER, Kind, Phase, Pod, Text, Time};

/// A working scheduler tries a new pod within moments, and retries after ten seconds at most.
const SCHEDULER_PATIENCE: TimeDelta = TimeDelta::seconds(30);
/// Longer than a disk takes to make.
const PROVISIONER_PATIENCE: TimeDelta = TimeDelta::minutes(2);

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
pub struct Judgement {
    pub outcome: Outcome,
    pub fitting: usize,
    pub nodes: usize,
    /// `None` if a node fits.
    pub blockage: Option<Blockage>,
    pub preemption: Preemption,
    pub doubts: Vec<Doubt>,
    /// Whether the pod names a scheduler that is not the default and has placed no pod.
    scheduler_unheard_of: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// See the judgement's blockage.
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
    pub judgement: Option<Arc<Judgement>>,
    pub doubts: Vec<Doubt>,
    /// The scheduler's own latest message.
    pub said: Option<Text>,
    /// Whether the scheduler has had ample time to try the pod, and has not.
    pub untried: bool,
    pub check: Check,
    pub scale_up: Option<ScaleUp>,
}

/// Whether there is enough of the cluster to run the engine on.
pub fn can_judge(cluster: &Cluster) -> bool {
    let coverage = &cluster.coverage;
    !coverage.is_loading() && coverage.gap(Kind::Node).is_none()
}

/// An attempt for an unplaced pod, without the plugins whose objects can't be seen.
pub fn attempt<'a>(cluster: &'a Cluster, profiles: &'a Profiles, pod: &'a Pod) -> Attempt<'a> {
    let blind = doubts::Blindness::of(cluster, pod);
    Attempt::without(cluster, profiles, pod, |plugin| blind.hides(plugin))
}

impl Judgement {
    pub fn of(cluster: &Cluster, profiles: &Profiles, pod: &Pod) -> Self {
        let attempt = attempt(cluster, profiles, pod);
        Self::from_evaluation(&attempt, &attempt.evaluate())
    }

    pub fn from_evaluation(attempt: &Attempt<'_>, evaluation: &Evaluation) -> Self {
        let context = attempt.context();
        let preemption = attempt.preempt(evaluation);
        let scheduler = context.pod.spec.scheduler();
        let has_placed = || {
            let mut pods = context.cluster.objects().pods.iter();
            pods.any(|other| other.node.is_some() && other.spec.scheduler() == scheduler)
        };
        Self {
            outcome: evaluation.outcome.clone(),
            fitting: evaluation.feasible().count(),
            nodes: context.cluster.nodes().len(),
            blockage: (evaluation.outcome != Outcome::Fits).then(|| funnel::blockage(context, evaluation)),
            doubts: doubts::about_judgement(context, evaluation, &preemption),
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
        let obstacle = self.blockage.as_ref().map(|blockage| &blockage.obstacle);
        matches!(obstacle, Some(Obstacle::Everywhere(Reason::Device(fault))) if fault.holds_back())
    }
}

impl Diagnosis {
    pub fn of(cluster: &Cluster, profiles: &Profiles, pod: &Arc<Pod>, now: Time) -> Self {
        let judgement =
            (pod.node.is_none() && can_judge(cluster)).then(|| Arc::new(Judgement::of(cluster, profiles, pod)));
        Self::with_judgement(cluster, profiles, pod, judgement, now)
    }

    /// Adds to a judgement, which like pods may share, what is particular to this one.
    pub fn with_judgement(
        cluster: &Cluster,
        profiles: &Profiles,
        pod: &Arc<Pod>,
        judgement: Option<Arc<Judgement>>,
        now: Time,
    ) -> Self {
        let mut diagnosis = Self {
            pod: pod.clone(),
            verdict: Verdict::Running,
            cause: Cause::Running,
            stuck: false,
            doubts: Vec::new(),
            said: None,
            untried: false,
            check: Check::None,
            scale_up: None,
            judgement,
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
        let (pod, judgement) = (&*self.pod, self.judgement.as_deref());
        let attempted = check::LastAttempt::of(cluster, pod);
        let has_waited = |patience| pod.created.is_some_and(|created| now - created > patience);
        let overdue = has_waited(SCHEDULER_PATIENCE);
        let served = profiles.serving(pod).is_some() || pod.spec.scheduler() == DEFAULT_SCHEDULER;
        self.doubts = judgement.map_or_else(|| doubts::about_unjudged(cluster), |judgement| judgement.doubts.clone());
        self.scale_up = ScaleUp::of(cluster, pod);
        if profiles.serving(pod).is_none() {
            self.doubts.insert(0, Doubt::Advisory(pod.spec.scheduler().into()));
        }
        if let (Some(judgement), Some(attempted), true) = (judgement, &attempted, served) {
            self.check = Check::of(cluster, judgement, attempted, now);
        }

        // Room that unseen pods may hold can't be called free, and a scheduler that sees more knows better.
        let sees_less = cluster.coverage.lacks_pods() || self.check == Check::Differs(Suspect::PartialView);
        let judgement = judgement.filter(|judgement| judgement.blockage.is_some() || !sees_less);
        self.verdict = match judgement {
            _ if !pod.spec.scheduling_gates.is_empty() => Verdict::Gated,
            None => Verdict::Unknown,
            Some(judgement) if judgement.holds_back() => Verdict::Gated,
            Some(judgement) => match (&judgement.outcome, &judgement.preemption) {
                (Outcome::Fits, _) => Verdict::Fits,
                _ if self.doubts.iter().any(|doubt| matches!(doubt, Doubt::Undecided(_))) => Verdict::Unknown,
                (_, Preemption::Possible(_) | Preemption::AwaitingVictims(_)) => Verdict::Preempts,
                _ => Verdict::Unschedulable,
            },
        };
        self.untried = overdue && attempted.is_none() && served && self.verdict != Verdict::Gated;
        self.cause = match judgement {
            _ if !pod.spec.scheduling_gates.is_empty() => Cause::Gated {
                gates: pod.spec.scheduling_gates.iter().map(|gate| gate.name.clone()).collect(),
                said: kueue::about_pod(cluster, pod),
            },
            _ if !served => Cause::OtherScheduler {
                name: pod.spec.scheduler_name.clone(),
                alive: attempted.is_some() || judgement.is_none_or(|judgement| !judgement.scheduler_unheard_of),
            },
            None => Cause::Unjudged,
            Some(judgement) if judgement.blockage.is_some() => Cause::Blocked,
            Some(_) => match Provisioning::of(cluster, pod) {
                Some(provisioning) => Cause::Provisioning(provisioning),
                // A nominated pod that fits is waiting for its volumes or devices to be bound.
                None if pod.notes().nominated_node.is_some() => Cause::Queued,
                None if attempted.is_some() => Cause::TurnedAway,
                None if self.untried => Cause::Neglected,
                None => Cause::Queued,
            },
        };
        self.stuck = match &self.cause {
            Cause::Queued => overdue,
            Cause::TurnedAway => self.check != Check::Stale || overdue,
            Cause::Provisioning(volume) => volume.failure.is_some() || has_waited(PROVISIONER_PATIENCE),
            Cause::Unjudged | Cause::OtherScheduler { alive: true, .. } => attempted.is_some() || overdue,
            _ => true,
        };
        self.said = attempted.map(|attempted| attempted.message);
    }

    pub fn blockage(&self) -> Option<&Blockage> {
        self.judgement.as_ref()?.blockage.as_ref()
    }
}
