//! Why one pod is waiting.

mod autoscaler;
mod blockage;
mod check;
mod claims;
mod doubts;
mod funnel;
mod labels;
mod neighbours;
mod room;
mod startup;

use std::sync::Arc;

pub use autoscaler::ScaleUp;
pub use blockage::{Blockage, Clause, Cut, Group, Note, Obstacle};
pub use check::{Check, Suspect, histogram};
use chrono::TimeDelta;
pub use claims::Unbound;
pub use doubts::Doubt;
pub use funnel::{Likeness, Stage, distance};
pub use labels::LabelHints;
pub use neighbours::Rollout;
pub use room::{Room, Shortfall, Slip};
pub use startup::Startup;

use crate::cluster::Cluster;
use crate::engine::{Attempt, Evaluation, Outcome, Preemption, Profiles, Reason};
use crate::model::{DEFAULT_SCHEDULER, Kind, Phase, Pod, Text, Time};

/// A working scheduler tries a new pod within moments, and retries after ten seconds at most.
const SCHEDULER_PATIENCE: TimeDelta = TimeDelta::seconds(30);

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
        Self {
            outcome: evaluation.outcome.clone(),
            fitting: evaluation.feasible().count(),
            nodes: context.cluster.nodes().len(),
            blockage: (evaluation.outcome != Outcome::Fits).then(|| funnel::blockage(context, evaluation)),
            doubts: doubts::about_judgement(context, evaluation, &preemption),
            preemption,
        }
    }

    /// The filter sentence of the scheduler's message.
    pub fn message(&self) -> Option<&str> {
        if let Outcome::Unschedulable(message) = &self.outcome { Some(message) } else { None }
    }

    /// Whether a missing device claim keeps the pod out of the scheduler's queue.
    fn holds_back(&self) -> bool {
        matches!(&self.blockage, Some(Blockage { obstacle: Obstacle::Everywhere(Reason::Device(fault)), .. }) if fault.holds_back())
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
        let overdue = pod.created.is_some_and(|created| now - created > SCHEDULER_PATIENCE);
        let served = profiles.serving(pod).is_some() || pod.spec.scheduler() == DEFAULT_SCHEDULER;
        self.doubts = judgement.map_or_else(|| doubts::about_unjudged(cluster), |judgement| judgement.doubts.clone());
        self.scale_up = ScaleUp::of(cluster, pod);
        if profiles.serving(pod).is_none() {
            self.doubts.insert(0, Doubt::Advisory(pod.spec.scheduler().into()));
        }
        if let (Some(judgement), Some(attempted), true) = (judgement, &attempted, served) {
            self.check = Check::of(cluster, judgement, attempted, now);
        }

        // Room that unseen pods may hold can't be called free.
        let judgement = judgement.filter(|judgement| judgement.blockage.is_some() || !cluster.coverage.lacks_pods());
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
        self.cause = match judgement {
            _ if !pod.spec.scheduling_gates.is_empty() => gated(cluster, pod),
            _ if !served => {
                let has_placed = || {
                    cluster
                        .objects()
                        .pods
                        .iter()
                        .any(|other| other.node.is_some() && other.spec.scheduler_name == pod.spec.scheduler_name)
                };
                Cause::OtherScheduler {
                    name: pod.spec.scheduler_name.clone(),
                    alive: attempted.is_some() || has_placed(),
                }
            }
            None => Cause::Unjudged,
            Some(judgement) if judgement.blockage.is_some() => Cause::Blocked,
            // A nominated pod that fits is waiting for its volumes or devices to be bound.
            Some(_) if attempted.is_some() && pod.notes().nominated_node.is_none() => Cause::TurnedAway,
            Some(_) if overdue && attempted.is_none() => Cause::Neglected,
            Some(_) => Cause::Queued,
        };
        self.stuck = match self.cause {
            Cause::Queued => overdue,
            Cause::TurnedAway => self.check != Check::Stale || overdue,
            Cause::Unjudged | Cause::OtherScheduler { alive: true, .. } => attempted.is_some() || overdue,
            _ => true,
        };
        self.said = attempted.map(|attempted| attempted.message);
    }

    pub fn blockage(&self) -> Option<&Blockage> {
        self.judgement.as_ref()?.blockage.as_ref()
    }
}

fn gated(cluster: &Cluster, pod: &Pod) -> Cause {
    // Kueue explains itself on its own Workload object, which it names after the pod, the pod's group or its job.
    let group = pod.labels.get("kueue.x-k8s.io/pod-group-name");
    let owner = pod.owner.as_ref().map_or(pod.name(), |owner| &owner.name);
    let is_ours = |name: &Text| {
        let stem = name.split_once('-').and_then(|(_, rest)| rest.rsplit_once('-')).map(|(stem, _)| stem);
        group == Some(name) || stem.is_some_and(|stem| *owner == stem || *pod.name() == stem)
    };
    let events = cluster.objects().events.in_namespace(pod.namespace());
    let events = events.filter(|event| {
        event.reporter().starts_with("kueue")
            && event.involved_object.kind == "Workload"
            && is_ours(&event.involved_object.name)
    });
    Cause::Gated {
        gates: pod.spec.scheduling_gates.iter().map(|gate| gate.name.clone()).collect(),
        said: events.max_by_key(|event| event.last_seen()).map(|event| event.message.clone()),
    }
}
