//! The root cause of an unschedulable pod: what narrows it down to a few nodes, and what stops it there.

use itertools::Itertools;

use super::obstacles::{Extent, Obstacle, Telling, is_powerless};
use super::particulars::{self, Need, Particulars};
use super::phrases::node_state::reopening;
use super::phrases::scope;
use super::reasons::brief;
use super::rejected::{Cut, Group, distinct};
use super::remarks::{Finding, Place, Remark, RemarkRule, Terminating};
use super::rule::Rule;
use super::scene::Scene;
use super::stage::{Stage, distance, telling};
use crate::engine::{Context, Evaluation, Outcome, Reason};
use crate::model::{Pod, Text, Time};
use crate::words::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct RootCause {
    /// The stages that ruled out some nodes before the obstacle ruled out the rest.
    pub cuts: Vec<Cut>,
    /// The stage of the obstacle.
    pub stage: Stage,
    pub obstacle: Obstacle,
    /// Of the nodes that reach the obstacle, the largest first.
    groups: Vec<Group>,
    /// The nearest of them, with what rules it out.
    closest: Option<(Text, Vec<Reason>)>,
    pub remarks: Vec<Remark>,
    /// Whether any pod on the nodes that reach the obstacle has a lower priority.
    pub outranks_some: bool,
}

impl RootCause {
    pub fn of(context: &Context<'_>, evaluation: &Evaluation) -> Option<Self> {
        if evaluation.outcome == Outcome::Fits {
            return None;
        }
        let scene = Scene::new(context, evaluation);
        let obstacle = Obstacle::recognise(&scene).next()?;
        let remarks = Remark::recognise(&Finding { scene: &scene, obstacle: &obstacle }).collect();
        let outranks_some = scene.outranks_some();
        let closest = distinct(&scene.last).min_by_key(|judged| distance(judged.rejections)).map(|judged| {
            (judged.node.name().clone(), telling(judged.rejections).map(|own| own.reason.clone()).collect())
        });
        let Scene { cuts, stage, groups, .. } = scene;
        Some(Self { cuts, stage, obstacle, groups, closest, remarks, outranks_some })
    }

    /// The one that gives the code first.
    pub fn rules(&self) -> Vec<&dyn Rule> {
        let remarks = self.remarks.iter().map(Remark::rule);
        let (nearer, others): (Vec<_>, Vec<_>) = remarks.partition(|remark| remark.headline().is_some());
        let [nearer, others] = [nearer, others].map(|remarks| remarks.into_iter().filter_map(RemarkRule::as_rule));
        nearer.chain([self.obstacle.rule() as &dyn Rule]).chain(others).collect()
    }

    /// Whether a list of nodes adds anything.
    pub fn is_about_nodes(&self) -> bool {
        self.obstacle.rule().extent() != Extent::Pod
    }

    /// The pods that are all that is in the way on some node, and are on their way out.
    pub fn terminating(&self) -> Option<&Terminating> {
        self.remarks.iter().find_map(|remark| match remark {
            Remark::Terminating(terminating) => Some(terminating),
            _ => None,
        })
    }

    /// Whether its words say that the pod can evict no one.
    pub fn tells_of_no_victims(&self) -> bool {
        matches!(self.obstacle, Obstacle::NoRoom(_)) && is_powerless(&self.cuts, self.outranks_some)
    }

    fn telling<'a>(&'a self, pod: &'a Pod, is_unlisted: bool) -> Telling<'a> {
        Telling {
            pod,
            cuts: &self.cuts,
            groups: &self.groups,
            is_unlisted,
            is_clearing: self.terminating().is_some(),
            outranks_some: self.outranks_some,
        }
    }

    /// Those that may be told of as narrowing the choice, and as the other nodes.
    fn cuts_to_tell(&self) -> (&[Cut], &[Cut]) {
        match self.obstacle.rule().extent() {
            Extent::Pod | Extent::AllNodes => (&[], &[]),
            Extent::LastAndClosedNodes => (&self.cuts, &[]),
            Extent::LastNodes => (&self.cuts, &self.cuts),
        }
    }

    /// Whether nodes are too full or too small, and no remark knows more about why.
    pub fn is_mere_lack(&self) -> bool {
        matches!(self.obstacle, Obstacle::NoRoom(_) | Obstacle::TooLarge(_))
            && self.remarks.iter().all(|remark| remark.rule().headline().is_none())
    }

    /// What the pod needs and the closest node lacks. For a mere lack, the rest of the story is the detail.
    pub fn particulars(&self, pod: &Pod, now: Time) -> Particulars {
        let (narrowing_cuts, other_cuts) = self.cuts_to_tell();
        let narrowing = narrowing_cuts.iter().filter(|cut| scope::narrowing(cut, pod).is_some());
        let narrowing = narrowing.flat_map(|cut| &cut.groups).filter_map(|group| Need::of(&group.reason));
        let Some(lack) = self.obstacle.rule().lack(&self.telling(pod, false)) else {
            let reasons = self.closest.iter().flat_map(|(_, reasons)| reasons);
            let own = reasons.clone().filter(|reason| Stage::of(reason) == self.stage).filter_map(Need::of);
            let objections = reasons.map(brief).unique().join("; ");
            return Particulars {
                needs: particulars::needs(narrowing.chain(own)),
                closest: self.closest.as_ref().map(|(node, _)| format!("{node}: {objections}")),
                ..Particulars::default()
            };
        };

        let is_injected = |name: &Text| {
            self.remarks.iter().any(|remark| matches!(remark, Remark::SetByAdmission(own) if own.has_added(name)))
        };
        let sum_of = |remark: &Remark| if let Remark::Makeup(own) = remark { own.sum(is_injected) } else { None };
        let places = narrowing.filter(|need| matches!(need, Need::Place(_))).collect_vec();
        // With more to say of its needs, the sum is for the detail.
        let sum = self.remarks.iter().find_map(sum_of).filter(|_| places.is_empty() && lack.is_of_one_resource);
        let remarks = self.remarks.iter().filter(|remark| sum.is_none() || sum_of(remark).is_none());
        let remarks = remarks.map(|remark| remark.rule().sentence(now)).filter(|own| !own.is_empty());
        let detail = lack.detail.into_iter().chain(remarks).chain(scope::rest(other_cuts)).join(" ");
        let amounts = Need::Thing([lack.needs].into_iter().chain(sum).join(": "));
        let needs = particulars::needs([amounts].into_iter().chain(places));
        Particulars { why: None, needs, closest: Some(lack.closest), detail }
    }

    /// What narrows the choice, the obstacle, the remarks, and the other nodes. See [`Telling`] for `is_unlisted`.
    pub fn words(&self, pod: &Pod, is_unlisted: bool, now: Time) -> Wording {
        let rule = self.obstacle.rule();
        let Wording { mut headline, story } = rule.words(&self.telling(pod, is_unlisted));
        let (narrowing_cuts, other_cuts) = self.cuts_to_tell();
        if let Some(nearer) = self.remarks.iter().find_map(|remark| remark.rule().headline()) {
            headline = nearer;
        } else if let Some(closed) = reopening(other_cuts) {
            headline = format!("{headline}; {closed}");
        }

        let narrowings = narrowing_cuts.iter().filter_map(|cut| Some((cut, scope::narrowing(cut, pod)?))).collect_vec();
        let story = narrowings.last().and_then(|(cut, _)| scope::referring_back(&story, &cut.left)).unwrap_or(story);
        let remarks_at = |place| {
            let rules = self.remarks.iter().map(Remark::rule);
            rules.filter(move |rule| rule.place() == place).map(|rule| rule.sentence(now)).filter(|own| !own.is_empty())
        };
        let mut sentences = remarks_at(Place::First).collect_vec();
        sentences.extend(narrowings.into_iter().map(|(_, sentence)| sentence));
        sentences.push(story);
        sentences.extend(remarks_at(Place::AfterObstacle));
        sentences.extend(scope::rest(other_cuts));
        sentences.extend(remarks_at(Place::AfterOtherNodes));
        sentences.extend(rule.closing().map(str::to_owned));
        Wording::new(headline, sentences.join(" "))
    }
}
