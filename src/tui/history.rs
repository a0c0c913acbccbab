//! Each node's usage since the dashboard started.

use foldhash::HashMap;

use crate::cluster::Cluster;
use crate::model::{Resources, Text, Time};
use crate::views::capacity::MEASURED;
use crate::words::percent;

/// Past this many, neighbouring samples are merged, so that the whole time since the start stays in view.
const MAX_SAMPLES: usize = 120;

/// Percent of allocatable, for cpu and for memory.
pub type Sample = [u8; 2];

#[derive(Default)]
pub struct Trend {
    pub samples: Vec<Sample>,
    pub since: Option<Time>,
    last: Option<Time>,
    /// Each of `samples` stands for 2 to this power readings, and the last one for `pending` so far.
    merges: u32,
    pending: usize,
}

impl Trend {
    /// A merged sample is the peak of its readings.
    fn add(&mut self, sample: Sample) {
        let peak = |a: &Sample, b: &Sample| [a[0].max(b[0]), a[1].max(b[1])];
        if let Some(last) = self.samples.last_mut().filter(|_| self.pending < 1 << self.merges) {
            *last = peak(last, &sample);
            self.pending += 1;
            return;
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples = self.samples.chunks_exact(2).map(|pair| peak(&pair[0], &pair[1])).collect();
            self.merges += 1;
        }
        self.samples.push(sample);
        self.pending = 1;
    }
}

#[derive(Default)]
pub struct History(HashMap<Text, Trend>);

impl History {
    pub fn of(&self, node: &Text) -> Option<&Trend> {
        self.0.get(node)
    }

    pub fn record(&mut self, cluster: &Cluster) {
        if self.0.len() > cluster.nodes().len() {
            self.0.retain(|name, _| cluster.node(name).is_some());
        }
        for metrics in cluster.objects().node_metrics.iter() {
            let Some(node) = cluster.node(&metrics.metadata.name) else { continue };
            let trend = self.0.entry(node.name().clone()).or_default();
            if trend.samples.is_empty() || metrics.timestamp > trend.last {
                let usage = Resources::from(&metrics.usage);
                let share = |resource| {
                    percent(usage.get(&resource), node.allocatable.get(&resource))
                        .map_or(0, |share| u8::try_from(share).unwrap_or(u8::MAX))
                };
                trend.add(MEASURED.map(share));
                trend.since = trend.since.or(metrics.timestamp);
                trend.last = metrics.timestamp;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_stays_small_and_keeps_its_peaks() {
        let mut trend = Trend::default();
        (0..10_000).for_each(|index| trend.add([if index == 3 { 99 } else { 1 }, 2]));
        assert!((MAX_SAMPLES / 2..=MAX_SAMPLES).contains(&trend.samples.len()));
        assert_eq!(trend.samples[..2], [[99, 2], [1, 2]]);
    }
}
