//! What the benchmarks time and the pictures show. It is no part of the public API, and may change in any release.
#![allow(clippy::missing_errors_doc, reason = "not a documented API")]

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::buffer::Buffer;

use crate::engine::{Profiles, SchedulingCycle};
use crate::runtime::Snapshot;
use crate::simulation::{CancelToken, Scenario};
use crate::source::{Assumptions, files};
use crate::tui::Driver;
use crate::views::counsel::{self, Budget};
use crate::views::{overview, risks};

pub struct Subject {
    snapshot: Snapshot,
    profiles: Profiles,
}

pub struct Dashboard(Driver);

impl Dashboard {
    /// Times each key up to its finished frame. Of the workers' answers, only taking them in counts.
    pub fn frames(&mut self, keys: &str) -> Vec<Duration> {
        let press = |key| {
            let (time, ()) = timed(|| self.0.press(key));
            time.max(self.0.settle())
        };
        keys.chars().map(press).collect()
    }
}

/// Dropping the result is not timed.
fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = std::hint::black_box(work());
    (start.elapsed(), result)
}

impl Subject {
    pub fn read(bytes: &[u8]) -> Result<(Duration, Self)> {
        let (time, recording) = timed(|| files::read_bytes("benchmark", bytes, &Assumptions::default()));
        Ok((time, Self { snapshot: Snapshot::recorded("benchmark", recording?), profiles: Profiles::default() }))
    }

    pub fn demo() -> Result<Self> {
        Ok(Self { snapshot: Snapshot::demo(&Assumptions::default())?, profiles: Profiles::default() })
    }

    #[must_use]
    pub fn size(&self) -> String {
        let cluster = &self.snapshot.cluster;
        format!(
            "{} nodes, {} pods, {} waiting",
            cluster.nodes().len(),
            cluster.objects().pods.len(),
            cluster.waiting_pods().count()
        )
    }

    /// A node in the middle of the list, and its zone.
    #[must_use]
    pub fn some_node(&self) -> Option<(String, String)> {
        let nodes = self.snapshot.cluster.nodes();
        let node = &nodes.get(nodes.len() / 2 + 2)?.node;
        Some((node.name().to_string(), node.zone()?.to_string()))
    }

    /// Every filter on every node, for each waiting pod, from scratch.
    #[must_use]
    pub fn filter_each(&self) -> Vec<Duration> {
        let cluster = &self.snapshot.cluster;
        cluster
            .waiting_pods()
            .map(|pod| timed(|| SchedulingCycle::new(cluster, &self.profiles, pod).evaluate()).0)
            .collect()
    }

    /// The verdicts on all waiting pods, and then their fixes.
    #[must_use]
    pub fn explain(&self) -> [Duration; 2] {
        let cluster = &self.snapshot.cluster;
        let (judging, waiting) = timed(|| overview::waiting(cluster, &self.profiles, None, self.snapshot.now()));
        [judging, timed(|| counsel::for_all(cluster, &self.profiles, &waiting, self.snapshot.now(), Budget::REPORT)).0]
    }

    /// From the cluster to the end of one step, the start of the scenario included.
    pub fn simulate(&self, step: &str) -> Result<Duration> {
        let step = step.parse()?;
        let token = CancelToken::default();
        let (time, scenario) = timed(|| -> Result<Scenario> {
            let mut scenario = Scenario::new(self.snapshot.cluster.clone(), &self.profiles, &token)?;
            scenario.push(step, &token)?;
            Ok(scenario)
        });
        scenario.map(|_| time)
    }

    #[must_use]
    pub fn risks(&self) -> Duration {
        timed(|| risks::find(&self.snapshot.cluster, &self.profiles, &CancelToken::default())).0
    }

    /// At 200x60.
    pub fn dashboard(&self) -> Result<Dashboard> {
        let mut driver = Driver::new(self.snapshot.clone(), "", (200, 60), None)?;
        driver.settle();
        Ok(Dashboard(driver))
    }

    /// What the dashboard shows after these keys, given this config file.
    pub fn screen(&self, config: &str, size: (u16, u16), keys: &str) -> Result<Buffer> {
        let mut driver = Driver::new(self.snapshot.clone(), config, size, None)?;
        driver.type_keys(keys);
        Ok(driver.buffer().clone())
    }
}
