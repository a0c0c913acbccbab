//! Each shape at a tenth of its size and in full: the reports as whole programs, and the dashboard's frames.

use std::process::Stdio;
use std::time::Duration;

use itertools::Itertools;
use unpend::bench::Subject;

use crate::dump::Dump;
use crate::harness::Unpend;
use crate::memory::{SCREENS, slowest_frame};
use crate::process::run_to_end;
use crate::shapes::{SHAPES, Shape};

const REPORTS: [&[&str]; 6] = [&["nodes"], &["explain"], &["taints"], &["spread"], &["whatif", "drain n1"], &["risks"]];

/// With no shape among the `arguments`, it takes all.
fn chosen(arguments: &[String]) -> Vec<(&'static str, Shape)> {
    let named = SHAPES.into_iter().filter(|(name, _)| arguments.iter().any(|own| own == name)).collect_vec();
    if named.is_empty() { SHAPES.to_vec() } else { named }
}

pub fn reports(nodes: usize, arguments: &[String]) {
    println!("At {nodes} nodes: the time, its multiple of that at a tenth, and the same multiple of peak memory");
    println!("{:<16}{}", "", REPORTS.iter().map(|report| format!("{:>21}", report[0])).join(""));
    let unpend = Unpend::without_kubeconfig();
    for (name, shape) in chosen(arguments) {
        let [small, large] = [(nodes / 10, 3), (nodes, 1)].map(|(nodes, rounds)| {
            shape(&mut Dump::create(&unpend.path("dump.json"), nodes));
            REPORTS.map(|report| {
                let once = |_| run_to_end(unpend.command(report).args(["-f", "dump.json"]).stdout(Stdio::null()));
                (0..rounds).map(once).sorted().nth(rounds / 2).unwrap()
            })
        });
        let cell = |((before, memory_before), (time, memory)): ((Duration, u64), (Duration, u64))| {
            let growth = [time.div_duration_f64(before), memory as f64 / memory_before as f64];
            format!("{:>7.1} s {:>4.0}x {:>4.1}x", time.as_secs_f64(), growth[0], growth[1])
        };
        println!("{name:<16}{}", small.into_iter().zip(large).map(cell).join(""));
    }
}

pub fn frames(nodes: usize, arguments: &[String]) {
    println!("At {nodes} nodes: key to frame in ms, 99th percentile");
    println!("{:<16}{}", "", SCREENS.iter().map(|(screen, ..)| format!("{screen:>10}")).join(""));
    let unpend = Unpend::without_kubeconfig();
    for (name, shape) in chosen(arguments) {
        shape(&mut Dump::create(&unpend.path("dump.json"), nodes));
        let (_, subject) = Subject::read(&std::fs::read(unpend.path("dump.json")).unwrap()).unwrap();
        let mut dashboard = subject.dashboard().unwrap();
        let cell = |(_, keys, about_nodes): &(&str, &str, bool)| {
            let time =
                slowest_frame(&mut dashboard, &keys.replace("ZONE", "z1"), if *about_nodes { "n123" } else { "c-123" });
            format!("{:>10.1}", time.as_secs_f64() * 1000.0)
        };
        println!("{name:<16}{}", SCREENS.iter().map(cell).join(""));
    }
}
