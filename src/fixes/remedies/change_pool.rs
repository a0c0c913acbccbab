//! Changing an autoscaler's pool, so that it adds the nodes itself.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::addons::autoscaling::{Headroom, Limited, PoolEdit};
use crate::addons::{Growth, edit_pool, raise_maximum};
use crate::cluster::Cluster;
use crate::fixes::impact::Impact;
use crate::fixes::operations::{ByHand, Change, Operation, Operations, expect_unowned};
use crate::fixes::remedy::{AnyRemedy, Remedy, Setting};
use crate::model::{ARCH_LABEL, Key, Kind, NodePool, OS_LABEL, Text};
use crate::simulation::{Step, steps};
use crate::words;

#[derive(Clone, Debug, PartialEq)]
pub struct ChangePool {
    pub pool: Text,
    /// `NodePool default`.
    pub title: String,
    pub edits: Vec<PoolEdit>,
    /// Its limits are raised as far as it takes to have `nodes` more nodes.
    pub headroom: Option<Headroom>,
    pub nodes: usize,
    /// Whether the pool is the cloud's, and no object of the cluster's.
    pub is_in_cloud: bool,
}

impl ChangePool {
    fn all_edits(&self) -> impl Iterator<Item = PoolEdit> {
        let raises = self.headroom.iter().flat_map(|headroom| headroom.raise(self.nodes));
        self.edits.iter().cloned().chain(raises.map(|(limit, max)| PoolEdit::Limit(limit.of.clone(), Some(max))))
    }

    pub fn is_empty(&self) -> bool {
        self.all_edits().next().is_none()
    }

    /// Whether pods that never asked for such nodes may get them, and suffer for it.
    pub fn affects_others(&self, cluster: &Cluster) -> bool {
        self.edits.iter().any(|edit| side_effect(cluster, &self.pool, edit).is_some())
    }
}

impl Remedy for ChangePool {
    fn steps(&self) -> Vec<Step> {
        self.all_edits().map(|edit| steps::EditPool { pool: self.pool.clone(), edit }.into()).collect()
    }

    fn operations(&self, cluster: &Cluster) -> Operations {
        let object = Kind::NodePool.reference(&Key::global(&self.pool));
        expect_unowned(cluster, &object)?;
        let mut after = cluster.clone();
        for edit in self.all_edits() {
            after.put(
                edit_pool(&after, &self.pool, &edit)
                    .ok_or_else(|| ByHand::unseen(cluster, &object))?
                    .map_err(ByHand)?,
            );
        }
        let [before, after] =
            [cluster, &after].map(|own| own.objects().node_pools.named(&self.pool).map(|pool| manifest(pool)));
        Ok(before
            .zip(after)
            .map(|(before, after)| Operation::Change(Change { object, before, after }))
            .into_iter()
            .collect())
    }

    fn growth(&self, cluster: &Cluster) -> Option<Growth> {
        let (_, max) = self.headroom.as_ref()?.raise(self.nodes).next()?;
        raise_maximum(cluster, &self.pool, max.units())
    }

    fn clause(&self, _: &Setting<'_>) -> String {
        let raises = self.headroom.iter().flat_map(|headroom| headroom.raise(self.nodes)).map(|(limit, max)| {
            let what = if self.is_in_cloud { "maximum".to_owned() } else { format!("{} limit", limit.of.name()) };
            format!("raise the {what} from {} to {}", limit.of.amount(limit.max), limit.of.written(max))
        });
        format!("in {}, {}", self.title, words::list(self.edits.iter().filter_map(clause).chain(raises)))
    }

    fn costs(&self, cluster: &Cluster, _: Impact) -> Vec<String> {
        let remains = self.edits.iter().filter_map(|edit| match edit {
            PoolEdit::StartupTaint(taint) => Some(format!(
                "The pool's nodes drift, and are replaced. The pods still wait until something takes {} off a new node.",
                taint.key
            )),
            _ => side_effect(cluster, &self.pool, edit),
        });
        remains.collect()
    }

    fn is_outside_api(&self) -> bool {
        self.is_in_cloud
    }

    fn for_nodes(&self, nodes: usize) -> Option<AnyRemedy> {
        let has_limits = self.headroom.as_ref().is_some_and(|headroom| !headroom.limits.is_empty());
        has_limits.then(|| Arc::new(Self { nodes, ..self.clone() }) as AnyRemedy)
    }
}

/// For those that a fix makes.
fn clause(edit: &PoolEdit) -> Option<String> {
    match edit {
        PoolEdit::Allow(key, values) => Some(format!("allow {key}={}", values.iter().format(","))),
        PoolEdit::MinValues(key, count) => Some(format!("lower minValues of {key} to {count}")),
        PoolEdit::StartupTaint(taint) => Some(format!("declare {taint} as a start-up taint")),
        PoolEdit::Limit(..) | PoolEdit::Require(..) | PoolEdit::Taint(_) | PoolEdit::Untaint(_) => None,
    }
}

fn side_effect(cluster: &Cluster, pool: &Text, edit: &PoolEdit) -> Option<String> {
    let PoolEdit::Allow(key, values) = edit else { return None };
    let rows = &cluster.objects().node_pools.named(pool)?.template().requirements;
    let values = words::list(values);
    if !rows.iter().any(|row| row.key == *key) {
        Some(format!("Each new node gets the label {key}, and those without it drift and are replaced."))
    } else if key == ARCH_LABEL || key == OS_LABEL {
        Some(format!("Any pod that doesn't select its platform may then land on {values}, and fail to start."))
    } else {
        key.ends_with("/capacity-type")
            .then(|| format!("Any pod that doesn't select a capacity type may then land on {values}."))
    }
}

/// The parts that an edit can change, with nothing that the real object may lack.
fn manifest(pool: &NodePool) -> Value {
    let limits =
        pool.spec.limits.iter().filter_map(|(name, max)| Some((name.as_str(), Limited::parse(name)?.written(*max))));
    let mut template = json!(pool.template());
    drop_unset(&mut template);
    json!({ "spec": { "limits": limits.collect::<Value>(), "template": { "spec": template } } })
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_unset(field);
            !field.is_null() && field != "" && field.as_array().is_none_or(|items| !items.is_empty())
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
