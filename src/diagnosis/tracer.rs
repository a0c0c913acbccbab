//! Following leads, from a symptom to whoever should have acted, and on to what keeps them from it.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::agenda::Agenda;
use super::agent_faults::AgentFault;
use super::cache::VerdictCache;
use super::lead::Lead;
use super::pod::Diagnosis;
use super::suspects::{State, Suspect, Suspects};
use super::trail::{Fault, Link, Trail};
use super::uncreated::{self, Uncreated};
use crate::addons::autoscaling::Forecast;
use crate::addons::{Presence, Queues, forecast};
use crate::cluster::Cluster;
use crate::engine::Profiles;
use crate::model::{Pod, Time, WorkloadId};
use crate::words::capitalised;

/// No real chain is longer.
const MAX_LINKS: usize = 6;

/// For one snapshot. Each lead is followed once, however many pods have it.
pub struct Tracer<'a> {
    cluster: &'a Cluster,
    profiles: &'a Profiles,
    now: Time,
    suspects: Suspects<'a>,
    trails: HashMap<Lead, Arc<Trail>>,
    /// Without their trails. Finding them looks at every workload, and each node's lead may ask.
    untraced: OnceCell<Vec<Uncreated>>,
    forecast: OnceCell<Arc<Forecast>>,
    queues: OnceCell<Arc<Queues>>,
}

/// A link, with what is wrong with it.
struct Visit {
    link: Link,
    /// The link's sentence, should it be the last.
    in_full: Option<String>,
    fault: Option<Fault>,
    next: Option<Lead>,
    way_out: Option<Agenda>,
}

impl<'a> Tracer<'a> {
    pub fn new(cluster: &'a Cluster, profiles: &'a Profiles, now: Time) -> Self {
        Self {
            cluster,
            profiles,
            now,
            suspects: Suspects::new(cluster),
            trails: HashMap::default(),
            untraced: OnceCell::new(),
            forecast: OnceCell::new(),
            queues: OnceCell::new(),
        }
    }

    /// With what was worked out for this snapshot already.
    pub fn knowing(self, cache: &mut VerdictCache) -> Self {
        let Self { cluster, now, .. } = self;
        Self { forecast: cache.forecast(cluster, now).into(), queues: cache.queues(cluster, now).into(), ..self }
    }

    fn forecast(&self) -> &Forecast {
        self.forecast.get_or_init(|| Arc::new(forecast(self.cluster, self.now)))
    }

    fn queues(&self) -> &Queues {
        self.queues.get_or_init(|| Arc::new(Queues::of(self.cluster, self.forecast(), self.now)))
    }

    fn with_addons(&self, diagnosis: Diagnosis) -> Diagnosis {
        if diagnosis.pod.node.is_some() {
            return diagnosis;
        }
        let diagnosis = match self.forecast().prospects.get(&diagnosis.pod.key) {
            Some(prospect) => diagnosis.with_prospect(prospect),
            None => diagnosis,
        };
        match self.queues().group_of(&diagnosis.pod) {
            Some(group) => diagnosis.with_group(group, self.now),
            None => diagnosis,
        }
    }

    pub fn diagnose(&mut self, pod: &Arc<Pod>) -> Diagnosis {
        self.traced(Diagnosis::of(self.cluster, self.profiles, pod, self.now))
    }

    pub fn traced(&mut self, diagnosis: Diagnosis) -> Diagnosis {
        let mut diagnosis = self.with_addons(diagnosis);
        let trail = diagnosis.lead().filter(|_| diagnosis.stuck).and_then(|lead| self.trail(&lead));
        let is_news = |trail: &Arc<Trail>| {
            trail.links[0].workload.is_some() || diagnosis.rules().iter().all(|rule| rule.misses_absent_lead())
        };
        diagnosis.trail = trail.filter(is_news);
        diagnosis
    }

    /// The pods that should exist and don't.
    pub fn uncreated(&mut self) -> Vec<Uncreated> {
        let mut all = self.untraced().to_vec();
        for entry in &mut all {
            entry.trail = entry.rule().lead().and_then(|lead| self.trail(&lead));
        }
        all
    }

    fn untraced(&self) -> &[Uncreated] {
        self.untraced.get_or_init(|| uncreated::find(self.cluster, self.queues(), self.now))
    }

    fn trail(&mut self, lead: &Lead) -> Option<Arc<Trail>> {
        if self.cluster.coverage.is_loading() {
            return None;
        }
        if !self.trails.contains_key(lead) {
            let trail = Arc::new(self.follow(lead));
            self.trails.insert(lead.clone(), trail);
        }
        // An agent that merely can't be seen would pass for one that is missing.
        let is_sure = |trail: &&Arc<Trail>| trail.fault.is_some() || !self.cluster.coverage.lacks_pods();
        self.trails.get(lead).filter(is_sure).cloned()
    }

    fn follow(&mut self, lead: &Lead) -> Trail {
        let mut visits = vec![self.visit(lead)];
        let mut circle = None;
        while let Some(lead) = visits.last().and_then(|last| last.next.clone()).filter(|_| visits.len() < MAX_LINKS) {
            let visit = self.visit(&lead);
            circle =
                visits.iter().position(|known| visit.fault.is_some() && known.link.workload == visit.link.workload);
            if circle.is_some() {
                break;
            }
            visits.push(visit);
        }
        let fault = match circle {
            Some(start) => way_out(&visits[start..]),
            None => visits.iter_mut().rfind(|visit| visit.fault.is_some()).and_then(|root| {
                root.link.sentence = root.in_full.take().unwrap_or_else(|| root.link.sentence.clone());
                root.fault.clone()
            }),
        };
        Trail { links: visits.into_iter().map(|visit| visit.link).collect(), is_circle: circle.is_some(), fault }
    }

    fn visit(&mut self, lead: &Lead) -> Visit {
        let Some(Suspect { workload, state }) = self.suspects.behind(lead) else { return Visit::absent(lead) };
        match state {
            State::Healthy(pod) => Visit::new(lead, &workload, Some(&pod), "is running", "is running and ready"),
            State::Failing(pod) => Visit::at_fault(lead, &workload, Some(&pod), AgentFault::failing(&workload, &pod)),
            State::Waiting(pod) => self.visit_waiting(lead, &workload, &pod),
            State::Podless => self.visit_podless(lead, &workload),
        }
    }

    fn visit_waiting(&mut self, lead: &Lead, workload: &WorkloadId, pod: &Arc<Pod>) -> Visit {
        let (cluster, now) = (self.cluster, self.now);
        let diagnosis = self.with_addons(Diagnosis::of(cluster, self.profiles, pod, now));
        if !diagnosis.stuck {
            return Visit::new(lead, workload, None, "is starting", "is still starting");
        }
        let wording = diagnosis.words(now);
        let mut visit =
            Visit::new(lead, workload, Some(pod), "is stuck", &format!("is stuck too: {}", wording.headline));
        let inquiry = diagnosis.inquiry(cluster, now);
        let way_out = diagnosis.rules().iter().find_map(|rule| rule.way_out_of_circle(&inquiry));
        let summary = diagnosis.shared_cause().unwrap_or_else(|| format!("{workload} is stuck: {}", wording.headline));
        visit.link.code = Some(diagnosis.code());
        Visit {
            in_full: Some(format!("{} is stuck too. {}", subject(lead, workload), wording.story)),
            fault: Some(Fault { summary, agenda: Arc::new(diagnosis.agenda(cluster, now)) }),
            next: diagnosis.lead(),
            way_out: way_out.map(|step| Agenda::of_steps(workload.clone(), vec![step])),
            ..visit
        }
    }

    fn visit_podless(&mut self, lead: &Lead, workload: &WorkloadId) -> Visit {
        let (cluster, now) = (self.cluster, self.now);
        let node = if let Lead::Agent(_, node) = lead { node.as_ref() } else { None };
        if let Some(fault) = AgentFault::podless(cluster, workload, node) {
            return Visit::at_fault(lead, workload, None, fault);
        }
        let Some(entry) = self.untraced().iter().find(|entry| entry.workload == *workload) else {
            let state = node.map_or_else(|| "has no pods".to_owned(), |node| format!("has no pod on {node}"));
            return Visit::new(lead, workload, None, "has no pod", &state);
        };
        let wording = entry.words();
        let mut visit = Visit::new(lead, workload, None, "gets no pods", "gets no pods");
        visit.link.code = Some(entry.code());
        visit.link.sentence = format!("{} {}", visit.link.sentence, wording.story);
        let summary = entry.shared_cause().unwrap_or_else(|| format!("{workload} is {}", wording.headline));
        let way_out = entry.rule().way_out_of_circle(&entry.inquiry(cluster, now));
        Visit {
            fault: Some(Fault { summary, agenda: Arc::new(entry.agenda(cluster, now)) }),
            next: entry.rule().lead(),
            way_out: way_out.map(|step| Agenda::of_steps(workload.clone(), vec![step])),
            ..visit
        }
    }
}

/// A circle is broken where pods are refused, if they are anywhere, since nothing can be done for a pod that isn't there.
fn way_out(circle: &[Visit]) -> Option<Fault> {
    let visit =
        circle.iter().min_by_key(|visit| (visit.way_out.is_none(), visit.link.pod.is_some(), &visit.link.workload))?;
    let own = visit.fault.clone()?;
    Some(Fault {
        agenda: visit.way_out.clone().map_or(own.agenda, |agenda| Arc::new(Agenda { breaks_circle: true, ..agenda })),
        summary: own.summary,
    })
}

fn subject(lead: &Lead, workload: &WorkloadId) -> String {
    format!("{}, {workload},", capitalised(lead.title()))
}

impl Visit {
    fn of(link: Link) -> Self {
        Self { link, in_full: None, fault: None, next: None, way_out: None }
    }

    fn new(lead: &Lead, workload: &WorkloadId, pod: Option<&Arc<Pod>>, brief: &str, state: &str) -> Self {
        Self::of(Link {
            role: lead.title().to_owned(),
            workload: Some(workload.clone()),
            pod: pod.cloned(),
            code: None,
            brief: format!("{} {brief}", workload.key.name),
            sentence: format!("{} {state}.", subject(lead, workload)),
        })
    }

    fn at_fault(lead: &Lead, workload: &WorkloadId, pod: Option<&Arc<Pod>>, fault: AgentFault) -> Self {
        let mut visit = Self::new(lead, workload, pod, fault.brief, &fault.state);
        visit.link.code = Some(fault.entry.code);
        let agenda = Arc::new(Agenda::of_steps(workload.clone(), vec![fault.step]));
        Self {
            fault: Some(Fault { summary: format!("{workload} {}", fault.brief), agenda }),
            next: fault.lead,
            ..visit
        }
    }

    fn absent(lead: &Lead) -> Self {
        let role = lead.title().to_owned();
        let sentence = match lead {
            Lead::Agent(agent, _) if agent.presence == Presence::MayBeHidden => {
                format!("No pod of {role} is in sight, so it is not installed, unless it runs outside the cluster.")
            }
            Lead::Agent(..) => format!("No DaemonSet of {role} is in sight, so it may not be installed."),
            Lead::Pod(..) | Lead::Workload(..) | Lead::Webhook(_) => format!("No pod of {role} is in sight."),
        };
        Self::of(Link {
            brief: format!("{role} is not in sight"),
            role,
            workload: None,
            pod: None,
            code: None,
            sentence,
        })
    }
}
