//! The root cause of an unschedulable pod: what narrows it down to a few nodes, and what stops it there.

use itertools::Itertools;

use super::obstacles::{Extent, Obstacle, Telling, is_powerless};
use super::phrases::node_state::reopening;
use super::phrases::scope;
use super::rejected::{Cut, Group};
use super::remarks::{Finding, Place, Remark, RemarkRule, Terminating};
use super::rule::Rule;
use super::scene::Scene;
use super::stage::Stage;
use crate::engine::{Context, Evaluation, Outcome};
use crate::model::{Pod, Time};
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
        let Scene { cuts, stage, groups, .. } = scene;
        Some(Self { cuts, stage, obstacle, groups, remarks, outranks_some })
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

    /// What narrows the choice, the obstacle, the remarks, and the other nodes. See [`Telling`] for `is_unlisted`.
    pub fn words(&self, pod: &Pod, is_unlisted: bool, now: Time) -> Wording {
        let rule = self.obstacle.rule();
        let telling = Telling {
            pod,
            cuts: &self.cuts,
            groups: &self.groups,
            is_unlisted,
            is_clearing: self.terminating().is_some(),
            outranks_some: self.outranks_some,
        };
        let Wording { mut headline, story } = rule.words(&telling);
        let (narrowing_cuts, other_cuts): (&[Cut], &[Cut]) = match rule.extent() {
            Extent::Pod | Extent::AllNodes => (&[], &[]),
            Extent::LastAndClosedNodes => (&self.cuts, &[]),
            Extent::LastNodes => (&self.cuts, &self.cuts),
        };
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
