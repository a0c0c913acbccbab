//! Polling `metrics.k8s.io`, which can't be watched.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::StatusCode;
use itertools::Itertools;
use tokio::sync::watch;
use tokio::time::sleep;

use super::backoff::Backoff;
use super::error::Fault;
use super::heartbeat::Heartbeat;
use super::list::{Reach, Reader, Skipped, ask};
use super::query::{Age, Query};
use super::update::Update;
use crate::model::{Key, Kind};

/// As often as metrics-server takes its samples.
const INTERVAL: Duration = Duration::from_secs(15);
const LONGEST_INTERVAL: Duration = Duration::from_mins(2);
/// Scrolling past a node shouldn't cost a request for each of its pods.
const SETTLING_TIME: Duration = Duration::from_millis(150);
const REQUESTS_AT_ONCE: usize = 4;

impl Reader<'_> {
    pub async fn poll_node_metrics(&self, heartbeat: &Heartbeat) {
        let mut backoff = Backoff::new(INTERVAL, LONGEST_INTERVAL);
        loop {
            heartbeat.is_back().await;
            let outcome = self.list(Kind::NodeMetrics, Reach::WholeCluster, &Age::Any).await.map(drop);
            sleep(self.pause_after(Kind::NodeMetrics, outcome, &mut backoff)).await;
        }
    }

    /// For the pods that are on screen, and those that fixes go by.
    pub async fn poll_pod_metrics(&self, heartbeat: &Heartbeat, wanted: [watch::Receiver<Vec<Key>>; 2]) {
        let [mut shown, mut for_fixes] = wanted;
        let mut backoff = Backoff::new(INTERVAL, LONGEST_INTERVAL);
        loop {
            heartbeat.is_back().await;
            let lists = [&mut shown, &mut for_fixes].map(|wanted| wanted.borrow_and_update().clone());
            let pods: Vec<_> = lists.into_iter().flatten().unique().collect();
            let round = async {
                let outcome = self.fetch_pod_metrics(&pods).await;
                sleep(self.pause_after(Kind::PodMetrics, outcome, &mut backoff)).await;
            };
            tokio::select! {
                () = round => {}
                Ok(()) = shown.changed() => sleep(SETTLING_TIME).await,
                Ok(()) = for_fixes.changed() => sleep(SETTLING_TIME).await,
            }
        }
    }

    /// The API can select one pod by its name, but not several, nor those of a node. An empty name stands for all.
    pub async fn fetch_pod_metrics(&self, pods: &[Key]) -> Result<(), Fault> {
        if pods.iter().any(|pod| pod.name.is_empty()) {
            return self.list(Kind::PodMetrics, Reach::AtLeastHome, &Age::Any).await.map(drop);
        }
        let fetch = async |pod| {
            let (_, reply) = ask(self.connection, Query::usage_of_pod(pod), Reach::WholeCluster, &Age::Any).await?;
            self.read_page(Kind::PodMetrics, reply, &mut Skipped::default()).await
        };
        self.send(Update::ListBegan(Kind::PodMetrics));
        let mut outcomes = stream::iter(pods).map(fetch).buffer_unordered(REQUESTS_AT_ONCE);
        let mut denials = 0;
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(_) => {}
                // Rights may differ from one namespace to the next.
                Err(fault) if fault.is(StatusCode::FORBIDDEN) && denials + 1 < pods.len() => denials += 1,
                Err(fault) => return Err(fault),
            }
        }
        self.send(Update::ListEnded(Kind::PodMetrics, None));
        Ok(())
    }

    fn pause_after(&self, kind: Kind, outcome: Result<(), Fault>, backoff: &mut Backoff) -> Duration {
        match outcome {
            Ok(()) => backoff.reset(),
            Err(fault) => self.report_failure(kind, &fault),
        }
        backoff.next_pause()
    }
}
