//! The steps that change pods and their controllers.

use std::sync::Arc;

use itertools::Itertools;

use super::admission;
use super::cancel::Cancelled;
use super::controller::{Controller, from_template, is_live, live_pods};
use super::decision::{Note, Refusal, RemovalCause};
use super::driver::Simulation;
use super::edit::Edit;
use super::error::StepError;
use super::names::Name;
use super::step::{Manifests, RolloutSetting};
use crate::engine::{BatchPlacer, SchedulingCycle};
use crate::model::{ControllerType, LabelSelector, Object, Pod, Pvc, Strategy, Workload, WorkloadId, WorkloadKind};

/// Where counting the replicas that fit stops.
const MAX_COUNTED: usize = 10_000;

impl Simulation {
    /// Runs `act` on the named controller, if the step `takes` its kind.
    fn command(
        &mut self,
        name: &Name,
        takes: impl Fn(&WorkloadKind) -> bool,
        act: impl FnOnce(&mut Self, &mut Controller) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        let named = name.find(&self.cluster)?;
        let id = match self.cluster.pod(&named.key).filter(|_| named.is_pod()) {
            Some(pod) => self.cluster.workload_of(pod),
            None => self.cluster.parent_of(named.clone()),
        };
        if id != named {
            let (word, suggestion) = (name.to_string().into(), Some(id.to_string().into()));
            return Err(StepError::Unknown { word, expected: "the controller to change", suggestion });
        }
        if !takes(&id.kind) {
            let kinds = WorkloadKind::KNOWN.iter().filter(|kind| takes(kind)).join(" or ");
            return Err(StepError::Inapplicable(format!("{id} is a {}, and this step takes a {}", id.kind, kinds)));
        }
        self.with_controller(&id, act)
            .unwrap_or_else(|| Err(StepError::Inapplicable(format!("{id} has no template and no live pod"))))
    }

    pub(super) fn reschedule(&mut self, name: Option<&Name>) -> Result<(), StepError> {
        let pods = match name {
            Some(name) => live_pods(&self.cluster, &name.find(&self.cluster)?),
            None => self
                .cluster
                .objects()
                .pods
                .iter()
                .filter(|pod| is_live(pod) && !pod.is_tied_to_node())
                .cloned()
                .collect(),
        };
        for pod in pods {
            self.token.check()?;
            self.requeue(&pod, pod.unplaced());
        }
        Ok(())
    }

    pub(super) fn retry(&mut self, name: &Name) -> Result<(), StepError> {
        let pods = live_pods(&self.cluster, &name.find(&self.cluster)?);
        pods.iter().filter(|pod| pod.node.is_none()).for_each(|pod| self.disrupt(pod, RemovalCause::Deleted));
        Ok(())
    }

    pub(super) fn edit(&mut self, name: &Name, edit: &Edit) -> Result<(), StepError> {
        if let Edit::Priority(class) = edit {
            let classes = self.cluster.objects().priority_classes.iter().map(|class| class.metadata.name.as_str());
            let known = classes.chain(["system-cluster-critical", "system-node-critical"]).collect_vec();
            if class.parse::<i32>().is_err() && !known.contains(&class.as_str()) {
                return Err(StepError::unknown(class, "a priority class in this cluster, or a number", known));
            }
        }
        let id = name.find(&self.cluster)?;
        if let Some(pod) = self.cluster.pod(&id.key).filter(|_| id.is_pod()).cloned() {
            let mut edited = pod.unplaced();
            edit.apply(&mut edited.labels, &mut edited.spec)?;
            self.requeue(&pod, self.readmitted(edited));
            return Ok(());
        }
        self.command(
            name,
            |_| true,
            |simulation, controller| {
                let (mut template, mut model) =
                    (controller.workload.spec.template.clone(), controller.current.model.clone());
                edit.apply(&mut template.metadata.labels, &mut template.spec)?;
                edit.apply(&mut model.labels, &mut model.spec)?;
                let mut fixed = controller.workload.spec.selector.iter().flat_map(LabelSelector::requirements);
                if let Some(rule) =
                    fixed.find(|rule| matches!(edit, Edit::Label(_)) && !rule.matches(&template.metadata.labels))
                {
                    return Err(StepError::SelectorIsFixed {
                        workload: controller.id.clone(),
                        label: rule.to_string().into(),
                    });
                }
                drop(fixed);
                simulation.update(controller, |workload| workload.spec.template = template);
                simulation.revise(controller, model);
                if controller.id.controller_type() == ControllerType::DaemonSet {
                    controller.nodes_to_check.extend(simulation.cluster.nodes().iter().map(|node| node.name().clone()));
                }
                Ok(())
            },
        )
    }

    pub(super) fn scale(&mut self, name: &Name, replicas: usize) -> Result<(), StepError> {
        self.command(name, WorkloadKind::scales, |simulation, controller| {
            let count = replicas.try_into().ok();
            if controller.id.controller_type() == ControllerType::Job {
                simulation.update(controller, |job| job.spec.parallelism = count);
            } else {
                simulation.update(controller, |workload| workload.spec.replicas = count);
            }
            if controller.id.controller_type() != ControllerType::Deployment {
                controller.current.replicas = controller.workload.wanted(&controller.id.kind);
            }
            Ok(())
        })
    }

    pub(super) fn restart(&mut self, name: &Name) -> Result<(), StepError> {
        self.command(name, WorkloadKind::rolls, |simulation, controller| {
            simulation.update(controller, |_| {});
            simulation.revise(controller, controller.current.model.clone());
            Ok(())
        })
    }

    pub(super) fn set_strategy(&mut self, name: &Name, settings: &[RolloutSetting]) -> Result<(), StepError> {
        let suits_daemon_set = matches!(settings, [RolloutSetting::MaxUnavailable(_)]);
        let kinds = |kind: &WorkloadKind| {
            *kind == WorkloadKind::Deployment || (*kind == WorkloadKind::DaemonSet && suits_daemon_set)
        };
        self.command(name, kinds, |simulation, controller| {
            let mut strategy = Strategy { kind: "RollingUpdate".into(), ..controller.workload.spec.strategy.clone() };
            for setting in settings {
                match setting {
                    RolloutSetting::Recreate => strategy = Strategy { kind: "Recreate".into(), ..Strategy::default() },
                    RolloutSetting::MaxSurge(bound) => strategy.rolling_update.max_surge = bound.clone(),
                    RolloutSetting::MaxUnavailable(bound) => strategy.rolling_update.max_unavailable = bound.clone(),
                }
            }
            let bounds = [&strategy.rolling_update.max_surge, &strategy.rolling_update.max_unavailable];
            if bounds.iter().all(|bound| bound.trim_end_matches('%') == "0") {
                return Err(StepError::Inapplicable("maxSurge and maxUnavailable can't both be 0".to_owned()));
            }
            simulation.update(controller, |workload| workload.spec.strategy = strategy);
            Ok(())
        })
    }

    /// Pods come last, so that they find the classes, quotas and claims that come with them.
    pub(super) fn apply(&mut self, manifests: &Manifests) -> Result<(), StepError> {
        if manifests.objects.is_empty() {
            return Err(StepError::Inapplicable(format!("{} holds nothing that bears on scheduling", manifests.path)));
        }
        let order = |object: &&Object| match object {
            Object::Pvc(_) => 1,
            Object::Pod(_) => 3,
            _ => 2 * u8::from(object.as_workload().is_some()),
        };
        for object in manifests.objects.iter().sorted_by_key(order) {
            let exists = self.cluster.objects().get(object.kind(), &object.key()).is_some();
            match (object, object.as_workload()) {
                (_, Some((kind, workload))) => {
                    self.apply_workload(object, &WorkloadId::new(kind, object.key()), workload)?;
                }
                (Object::Pod(pod), _) => {
                    let admitted = self.cluster.admitted(pod);
                    match self.cluster.pod(&pod.key).cloned() {
                        Some(old) => self.requeue(&old, admitted.unplaced()),
                        // A refusal is among the decisions, and doesn't stop the rest of the file.
                        None => drop(self.create(admitted)),
                    }
                }
                (Object::Pvc(_) | Object::Pv(_), _) if exists => {}
                (Object::Pvc(claim), _) => self.submit_claim(Pvc::clone(claim)),
                (Object::Pv(volume), _) => {
                    let mut volume = volume.clone();
                    Arc::make_mut(&mut volume).status.phase = "Available".into();
                    self.put(Object::Pv(volume));
                    self.resubmit_claims(|_| true);
                }
                (Object::Node(node), _) => {
                    self.put(object.clone());
                    self.queue.note_node(node.name());
                    self.alert_daemon_sets(std::slice::from_ref(node.name()), None);
                }
                _ => {
                    self.put(object.clone());
                    self.queue.note_storage();
                    self.unsynced.extend(self.refusals().map(|(id, ..)| id).collect_vec());
                }
            }
        }
        Ok(())
    }

    fn apply_workload(&mut self, object: &Object, id: &WorkloadId, applied: &Workload) -> Result<(), StepError> {
        let old = self.cluster.workload(id).and_then(|old| old.spec.selector.as_ref());
        if let Some(old) = old.filter(|old| applied.spec.selector.as_ref().is_some_and(|new| new != *old)) {
            return Err(StepError::SelectorIsFixed { workload: id.clone(), label: old.to_string().into() });
        }
        if self.controller(id).is_none() {
            self.put(object.clone());
        }
        self.with_controller(id, |simulation, controller| {
            let old = controller.workload.clone();
            controller.is_listed = true;
            simulation.update(controller, |workload| {
                workload.spec = applied.spec.clone();
                // A manifest leaves the count out when an autoscaler owns it.
                workload.spec.replicas = applied.spec.replicas.or(old.spec.replicas);
            });
            if old.spec.template != applied.spec.template {
                simulation.revise(controller, from_template(&simulation.cluster, id, &applied.spec.template));
            }
            match id.controller_type() {
                ControllerType::Deployment => {}
                ControllerType::DaemonSet => {
                    controller.nodes_to_check.extend(simulation.cluster.nodes().iter().map(|node| node.name().clone()));
                }
                _ => controller.current.replicas = controller.workload.wanted(&id.kind),
            }
        });
        Ok(())
    }

    pub(super) fn fit(&mut self, name: &Name) -> Result<(), StepError> {
        let id = name.find(&self.cluster)?;
        let replica = self.next_replica(&id).filter(|_| id.controller_type() != ControllerType::DaemonSet);
        let replica =
            replica.ok_or_else(|| StepError::Inapplicable(format!("{id} has no number of replicas to raise")))?;
        let note = self.headroom(&id, &replica, MAX_COUNTED)?;
        self.note(note);
        Ok(())
    }

    /// How many pods like `replica` fit, up to `most` and without preemption, as a [`Note::Fits`].
    pub fn headroom(&self, id: &WorkloadId, replica: &Pod, most: usize) -> Result<Note, Cancelled> {
        let allowance = admission::allowance(&self.cluster, replica).filter(|(count, _)| *count < most);
        let wanted = allowance.as_ref().map_or(most, |(count, _)| *count);
        let mut placer = BatchPlacer::new(SchedulingCycle::new(&self.cluster, &self.profiles, replica));
        let mut more = 0;
        // One pod a node in each round, since a spread opens a domain again only once the others have caught up.
        while more < wanted {
            self.token.check()?;
            let before = more;
            for index in placer.scan(0) {
                if more < wanted && placer.fits(index) {
                    placer.take(index);
                    more += 1;
                }
            }
            if more == before {
                let limits = (0..self.cluster.nodes().len()).filter_map(|index| placer.last_obstacle(index)).counts();
                let limit =
                    limits.into_iter().max_by_key(|(plugin, count)| (*count, *plugin)).map(|(plugin, _)| plugin);
                return Ok(Note::Fits { workload: id.clone(), more, limit, quota: None });
            }
        }
        let quota = allowance.and_then(|(_, refusal)| match refusal {
            Refusal::Quota { quota, .. } | Refusal::Unspecified { quota, .. } => Some(quota),
            _ => None,
        });
        Ok(Note::Fits { workload: id.clone(), more, limit: None, quota })
    }
}
