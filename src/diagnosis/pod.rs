//! Why one pod is waiting.

use std::sync::Arc;

use super::agenda::{Agenda, ToSimulate};
use super::caveats::{self, Caveat};
use super::check::{LastAttempt, SelfCheck, Suspect};
use super::entry::{Entry, entries};
use super::fit_result::FitResult;
use super::lead::Lead;
use super::outdated::Outdated;
use super::particulars::Particulars;
use super::queueing::{self, InQueue};
use super::root_cause::RootCause;
use super::rule::{Inquiry, Rule};
use super::scale_up::{self, ScaleUp};
use super::startup::{Placed, Startup};
use super::trail::Trail;
use super::waits::{Facts, GATED, Unplaced, Wait, is_overdue};
use crate::addons::autoscaling::{Doubt, LastWord, Prospect, Stall};
use crate::addons::last_word;
use crate::addons::queueing::{Group, Outlook};
use crate::cluster::{Cluster, Gap};
use crate::engine::{Outcome, Preemption, Profiles, can_judge_pod};
use crate::model::{DEFAULT_SCHEDULER, Kind, Phase, Pod, Text, Time};
use crate::words::Wording;

entries! {
    RUNNING = "running",
        "It isn't waiting",
        "Do nothing";
}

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

#[derive(Clone, Debug, PartialEq)]
enum Cause {
    Unplaced(Wait),
    InQueue(InQueue),
    Starting(Startup),
    Running,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub pod: Arc<Pod>,
    pub verdict: Verdict,
    cause: Cause,
    /// Whether it needs someone's attention, as opposed to being on its way.
    pub stuck: bool,
    /// `None` for a placed pod, and where the nodes can't be seen.
    pub fit_result: Option<Arc<FitResult>>,
    pub caveats: Vec<Caveat>,
    /// The scheduler's own latest message.
    pub said: Option<Text>,
    /// Whether the scheduler has had ample time to try the pod, and has not.
    untried: bool,
    pub check: SelfCheck,
    /// An autoscaler's latest event on it.
    pub last_word: Option<LastWord>,
    /// Whether a node is coming, once a [`Tracer`](super::Tracer) has looked.
    pub prospect: Option<Arc<Prospect>>,
    /// The job or the gang that it is admitted or placed with, once a [`Tracer`](super::Tracer) has looked.
    pub group: Option<Arc<Group>>,
    /// Set if the cause lies there.
    scale_up: Option<ScaleUp>,
    outdated: Option<Outdated>,
    /// What lies behind its cause, once a [`Tracer`](super::Tracer) has looked.
    pub trail: Option<Arc<Trail>>,
}

impl Diagnosis {
    pub fn of(cluster: &Cluster, profiles: &Profiles, pod: &Arc<Pod>, now: Time) -> Self {
        let is_judged = pod.node.is_none() && can_judge_pod(cluster, pod);
        let fit_result = is_judged.then(|| Arc::new(FitResult::of(cluster, profiles, pod)));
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
            last_word: None,
            prospect: None,
            group: None,
            scale_up: None,
            outdated: None,
            trail: None,
            fit_result,
        };
        if pod.node.is_none() {
            diagnosis.explain_unplaced(cluster, profiles, now);
        } else if pod.phase == Phase::Pending || pod.was_refused() {
            diagnosis.explain_placed(&Placed { cluster, pod, now });
        }
        diagnosis.outdated = diagnosis.stuck.then(|| Outdated::of(cluster, pod)).flatten();
        diagnosis
    }

    fn explain_placed(&mut self, placed: &Placed<'_>) {
        self.verdict = Verdict::Starting;
        if let Some(startup) = Startup::recognise(placed).next() {
            self.stuck = startup.rule().is_stuck(placed);
            self.cause = Cause::Starting(startup);
        }
    }

    fn explain_unplaced(&mut self, cluster: &Cluster, profiles: &Profiles, now: Time) {
        let pod = &*self.pod;
        let fit_result = self.fit_result.as_deref();
        let attempt = LastAttempt::of(cluster, pod);
        let is_served = profiles.serving(pod).is_some() || pod.spec.scheduler() == DEFAULT_SCHEDULER;
        self.caveats =
            fit_result.map_or_else(|| caveats::about_unjudged(cluster, pod), |fit_result| fit_result.caveats.clone());
        if profiles.serving(pod).is_none() {
            self.caveats.insert(0, Caveat::Advisory(pod.spec.scheduler().into()));
        }
        self.last_word = last_word(cluster, pod);
        if let Some((fit_result, attempt)) = fit_result.zip(attempt.as_ref()).filter(|_| is_served) {
            self.check = SelfCheck::of(cluster, fit_result, attempt, now);
        }
        self.said = attempt.map(|attempt| attempt.message);

        // Room that unseen pods may hold can't be called free, and a scheduler that sees more knows better.
        let sees_less = cluster.coverage.lacks_pods() || self.check == SelfCheck::Differs(Suspect::PartialView);
        let trusted = fit_result.filter(|fit_result| fit_result.root_cause.is_some() || !sees_less);
        self.verdict = verdict(pod, trusted, &self.caveats);
        self.untried = is_overdue(pod, now) && self.said.is_none() && is_served && self.verdict != Verdict::Gated;

        let unplaced = Unplaced { cluster, facts: self.facts(now), trusted, is_served };
        let Some(wait) = Wait::recognise(&unplaced).next() else { return };
        self.stuck = wait.rule().is_stuck(&unplaced.facts);
        self.cause = Cause::Unplaced(wait);
    }

    pub fn with_prospect(mut self, prospect: &Arc<Prospect>) -> Self {
        let mut prospect = prospect.clone();
        if self.verdict != Verdict::Unschedulable && matches!(prospect.stall, Some(Stall::NodeRefused(_))) {
            Arc::make_mut(&mut prospect).stall = None;
        }
        for doubt in &prospect.doubts {
            if let Doubt::Gap(kind, gap @ (Gap::Forbidden | Gap::Failed(_))) = doubt {
                self.caveats.push(Caveat::Gap(*kind, gap.clone()));
            }
        }
        if self.lacks_only_a_node() {
            self.scale_up = ScaleUp::recognise(&prospect);
            self.stuck &= !prospect.is_coming();
        }
        Self { prospect: Some(prospect), ..self }
    }

    pub fn with_group(mut self, group: &Arc<Group>, now: Time) -> Self {
        self.group = Some(group.clone());
        // A gate keeps the pod from its gang's scheduler as from any other.
        if group.outlook == Outlook::Released || (self.verdict == Verdict::Gated && group.system.places_pods) {
            return self;
        }
        self.caveats.retain(|caveat| !matches!(caveat, Caveat::Advisory(_) | Caveat::Gang));
        for caveat in Caveat::of_group(group) {
            if !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
        let verdict = match (&group.outlook, self.verdict) {
            (_, Verdict::Gated) => Verdict::Gated,
            (Outlook::Next(_), _) => Verdict::Fits,
            (Outlook::Unknown { .. }, _) => Verdict::Unknown,
            _ => Verdict::Unschedulable,
        };
        let cause = Cause::InQueue(InQueue::new(group, now));
        let prospect = self.prospect.filter(|_| group.lacks_nodes());
        Self { verdict, cause, prospect, stuck: group.is_stuck(), check: SelfCheck::None, scale_up: None, ..self }
    }

    /// Its group, if that is what it waits with.
    pub fn waiting_group(&self) -> Option<&Arc<Group>> {
        if let Cause::InQueue(own) = &self.cause { Some(&own.group) } else { None }
    }

    /// Whether it merely waits until others have had their turn.
    pub fn waits_its_turn(&self) -> bool {
        match &self.cause {
            Cause::InQueue(_) => !self.stuck && !self.awaits_new_node(),
            Cause::Unplaced(Wait::Gated(_)) => !self.stuck,
            _ => false,
        }
    }

    /// Whether there is a wait to shorten.
    pub fn wants_advice(&self) -> bool {
        self.stuck || self.waiting_group().is_some()
    }

    /// What keeps this very pod off every node, if that is why its gang doesn't fit.
    fn own_obstacle(&self) -> Option<&RootCause> {
        let group = self.waiting_group().filter(|group| group.is_stuck() && group.lacks_nodes())?;
        self.root_cause().filter(|own| group.minimum <= Some(1) || !own.stage.is_about_other_pods())
    }

    /// Whether a list of the nodes says anything about its wait.
    pub fn is_about_nodes(&self) -> bool {
        let is_its_own = self.waiting_group().is_none() || self.own_obstacle().is_some();
        self.pod.node.is_none() && is_its_own && self.root_cause().is_none_or(RootCause::is_about_nodes)
    }

    /// Whether the right new node would end its wait.
    fn lacks_only_a_node(&self) -> bool {
        let has_no_nodes = self.fit_result.as_ref().is_some_and(|fit_result| fit_result.nodes == 0);
        self.is_blocked() && !self.untried && (has_no_nodes || self.root_cause().is_some_and(RootCause::is_about_nodes))
    }

    pub fn awaits_new_node(&self) -> bool {
        let is_gang_served = self.waiting_group().is_some_and(|group| group.outlook == Outlook::NodeComing);
        is_gang_served || (self.scale_up.is_some() && !self.stuck)
    }

    /// The prospect, if it bears on the wait. It is old news once the pod fits.
    pub fn telling_prospect(&self) -> Option<&Prospect> {
        let is_beside_the_point = |prospect: &&Prospect| prospect.is_coming() && self.is_blocked() && self.stuck;
        self.prospect.as_deref().filter(|prospect| self.verdict != Verdict::Fits && !is_beside_the_point(prospect))
    }

    fn facts(&self, now: Time) -> Facts<'_> {
        Facts {
            pod: &self.pod,
            fit_result: self.fit_result.as_deref(),
            caveats: &self.caveats,
            said: self.said.as_ref(),
            check: &self.check,
            untried: self.untried,
            now,
        }
    }

    pub fn root_cause(&self) -> Option<&RootCause> {
        self.fit_result.as_ref()?.root_cause.as_ref()
    }

    /// Whether the filters are all that keeps it waiting.
    pub fn is_blocked(&self) -> bool {
        matches!(self.cause, Cause::Unplaced(Wait::Blocked(_)))
    }

    /// The rule that gives the code, and then the others that have a say.
    pub(super) fn rules(&self) -> Vec<&dyn Rule> {
        match &self.scale_up {
            Some(scale_up) if scale_up.stands_alone() => vec![scale_up],
            Some(scale_up) => [scale_up as &dyn Rule].into_iter().chain(self.own_rules()).collect(),
            None => self.own_rules(),
        }
    }

    fn own_rules(&self) -> Vec<&dyn Rule> {
        let root_cause = self.root_cause();
        match &self.cause {
            Cause::Unplaced(Wait::Blocked(_)) if let Some(root_cause) = root_cause => root_cause.rules(),
            Cause::Unplaced(Wait::AwaitingVictims(wait)) => {
                let victims = root_cause.and_then(RootCause::terminating);
                [wait as &dyn Rule].into_iter().chain(victims.map(|own| own as &dyn Rule)).collect()
            }
            Cause::Unplaced(wait) => vec![wait.rule()],
            Cause::InQueue(own) => self.own_obstacle().map_or_else(|| vec![own as &dyn Rule], RootCause::rules),
            Cause::Starting(startup) => {
                self.outdated.iter().map(|own| own as &dyn Rule).chain([startup.rule() as &dyn Rule]).collect()
            }
            Cause::Running => Vec::new(),
        }
    }

    /// The stable name of its cause.
    pub fn code(&self) -> &'static str {
        if self.verdict == Verdict::Gated && self.waits_its_turn() {
            return GATED.code;
        }
        self.rules().first().map_or(&RUNNING, |rule| rule.entry()).code
    }

    pub(super) fn lead(&self) -> Option<Lead> {
        self.rules().iter().find_map(|rule| rule.lead())
    }

    /// Whether the lead is the whole cause, and not only one way in among others.
    fn is_lead_sole(&self) -> bool {
        self.rules().first().is_some_and(|rule| rule.lead().is_some() && !rule.has_way_round_lead())
    }

    fn is_lead_at_fault(&self) -> bool {
        self.is_lead_sole() && self.trail.as_ref().is_some_and(|trail| trail.fault.is_some())
    }

    /// A clause for its root cause, if other workloads may wait for the same.
    pub fn shared_cause(&self) -> Option<String> {
        let fault = self.trail.as_ref().and_then(|trail| trail.fault.as_ref());
        fault.map(|fault| fault.summary.clone()).or_else(|| self.rules().first()?.shared_cause())
    }

    pub(super) fn inquiry<'a>(&'a self, cluster: &'a Cluster, now: Time) -> Inquiry<'a> {
        Inquiry {
            cluster,
            workload: cluster.workload_of(&self.pod),
            object: Kind::Pod.reference(&self.pod.key),
            pod: Some(&self.pod),
            found: self.trail.as_ref().and_then(|trail| trail.links.first()),
            now,
        }
    }

    pub fn agenda(&self, cluster: &Cluster, now: Time) -> Agenda {
        let inquiry = self.inquiry(cluster, now);
        let mut own = match &self.cause {
            Cause::InQueue(own) if self.own_obstacle().is_none() => own.agenda(&inquiry),
            _ => inquiry.agenda(&self.rules()),
        };
        if self.scale_up.as_ref().is_some_and(ScaleUp::has_remedy) {
            own.to_simulate = Some(ToSimulate::Pod(self.pod.clone()));
        }
        let refused = self.prospect.as_ref().filter(|_| self.lacks_only_a_node());
        if let Some(step) = refused.and_then(|prospect| scale_up::for_refusal(prospect, &inquiry)) {
            own.replace_node_steps(step);
        }
        match self.trail.as_ref().and_then(|trail| trail.fault.as_ref()) {
            Some(fault) => own.behind(fault.agenda.clone(), self.is_lead_sole()),
            None => own,
        }
    }

    /// Whether all that is known is that the nodes are too full or too small, which says nothing of why they are.
    pub fn merely_lacks_room(&self) -> bool {
        let has_more = self.untried || self.outdated.is_some() || self.trail.is_some();
        let is_blocked = self.is_blocked() && self.verdict == Verdict::Unschedulable;
        is_blocked && !has_more && self.root_cause().is_some_and(RootCause::is_mere_lack)
    }

    pub fn particulars(&self, now: Time) -> Particulars {
        let Wording { headline, story } = self.own_words(now);
        let obstacle = if self.is_blocked() { self.root_cause() } else { self.own_obstacle() };
        match obstacle.filter(|own| own.is_about_nodes()).map(|own| own.particulars(&self.pod, now)) {
            Some(parts) if self.merely_lacks_room() => parts,
            Some(parts) if parts.closest.is_some() => Particulars { why: Some(headline), detail: story, ..parts },
            _ => Particulars::of_story(story),
        }
    }

    /// What it is listed under when waits are grouped by their root cause.
    pub fn root_summary(&self, now: Time) -> String {
        let of_pool = || scale_up::words::headline(&self.scale_up.as_ref()?.prospect);
        self.shared_cause().or_else(of_pool).unwrap_or_else(|| self.own_words(now).headline)
    }

    pub fn words(&self, now: Time) -> Wording {
        let wording = self.own_words(now);
        Wording { headline: self.with_autoscaler(&wording.headline, scale_up::words::headline), ..wording }
    }

    /// The headline, for a narrow column.
    pub fn gist(&self, now: Time) -> String {
        self.with_autoscaler(&self.own_words(now).headline, scale_up::words::gist)
    }

    fn with_autoscaler(&self, own: &str, word: fn(&Prospect) -> Option<String>) -> String {
        match self.telling_prospect().and_then(word) {
            Some(first) if self.scale_up.is_some() && !self.is_lead_at_fault() => format!("{first}; {own}"),
            Some(last) if own.ends_with('?') => format!("{own} ({last})"),
            Some(last) => format!("{own}; {last}"),
            None => own.to_owned(),
        }
    }

    /// Whatever an autoscaler does.
    fn own_words(&self, now: Time) -> Wording {
        let node = self.pod.node.as_deref().unwrap_or_default();
        let wording = match &self.cause {
            Cause::Unplaced(wait) => {
                let admission = self.group.as_ref().filter(|group| group.outlook == Outlook::Released);
                wait.rule().words(&self.facts(now)).then_some(admission.map(|own| queueing::words::admission(own, now)))
            }
            Cause::InQueue(own) => match self.own_obstacle().map(|obstacle| obstacle.words(&self.pod, false, now)) {
                Some(Wording { headline, story }) => {
                    Wording::new(headline, queueing::words::standing(&own.group)).then(story)
                }
                None => own.words(),
            },
            Cause::Starting(startup) => startup.rule().words(node),
            Cause::Running => Wording::plain(format!("it runs on {node}")),
        };
        let wording = if self.outdated.is_some() { Outdated::added_to(wording) } else { wording };
        match &self.trail {
            Some(trail) => trail.added_to(
                wording,
                self.is_lead_sole(),
                self.rules().iter().find_map(|rule| rule.despite_sound_lead()),
            ),
            None => wording,
        }
    }
}

fn verdict(pod: &Pod, fit_result: Option<&FitResult>, caveats: &[Caveat]) -> Verdict {
    if !pod.spec.scheduling_gates.is_empty() || fit_result.is_some_and(FitResult::holds_back) {
        return Verdict::Gated;
    }
    let Some(fit_result) = fit_result else { return Verdict::Unknown };
    match (&fit_result.outcome, &fit_result.preemption) {
        (Outcome::Fits, _) => Verdict::Fits,
        _ if caveats.iter().any(|caveat| matches!(caveat, Caveat::Undecided(_))) => Verdict::Unknown,
        (_, Preemption::Possible { .. } | Preemption::AwaitingVictims(_)) => Verdict::Preempts,
        _ => Verdict::Unschedulable,
    }
}
