//! The engine, the simulation and the dashboard's frames, with the cluster already in memory.

use std::time::Duration;

use unpend::bench::{Dashboard, Subject};

use crate::cluster::Plan;
use crate::{median_of, percentile, show};

const MOVES: &str = "jkjkjkjkjkjkGkjgsssslh";

/// Each with the keys that lead there from the one before, and whether its rows are nodes.
pub const SCREENS: [(&str, &str, bool); 11] = [
    ("Pending", "", false),
    ("one pod", "\n", true),
    ("Nodes", "⎋2", true),
    ("heat map", "v", true),
    ("Taints", "3", false),
    ("by node", "v", true),
    ("Spread", "4", false),
    ("Risks", "6", false),
    ("Timeline", "7", false),
    ("Queues", "8", false),
    ("What-if", ":lose zone ZONE\n", false),
];

pub fn run(nodes: usize) {
    let subject = load(Plan::usual(nodes));
    let attempts = subject.filter_each();
    show("all filters on all nodes for one pod, median", percentile(&attempts, 50));
    show("the same, the slowest cause", percentile(&attempts, 99));
    explain(&subject);
    let (node, zone) = subject.some_node().unwrap();
    for (what, step) in [("drain a node", format!("drain {node}")), ("lose a zone", format!("lose zone {zone}"))] {
        show(what, median_of(3, || subject.simulate(&step).unwrap()));
    }
    show("risks", median_of(3, || subject.risks()));
    let mut dashboard = subject.dashboard().unwrap();
    for (screen, keys, about_nodes) in SCREENS {
        let search = match keys {
            "" => "waiting-17",
            _ if about_nodes => "ip-10-2-3",
            _ => "svc-123",
        };
        frames(&mut dashboard, screen, &keys.replace("ZONE", &zone), search);
    }
    drop((subject, dashboard));

    let storm = load(Plan { nodes, stuck_workloads: 500, stuck_replicas: 40 });
    explain(&storm);
    frames(&mut storm.dashboard().unwrap(), "Pending", "", "waiting-17");
}

fn load(plan: Plan) -> Subject {
    let json = plan.to_json();
    let (time, subject) = Subject::read(&json).unwrap();
    println!("\n{}", subject.size());
    show(&format!("read {} MB of JSON", json.len() / 1_000_000), time);
    subject
}

fn explain(subject: &Subject) {
    let rounds = [(); 3].map(|()| subject.explain());
    show("all verdicts", percentile(&rounds.map(|[verdicts, _]| verdicts), 50));
    show("all fixes", percentile(&rounds.map(|[_, fixes]| fixes), 50));
}

fn frames(dashboard: &mut Dashboard, screen: &str, setup: &str, search: &str) {
    show(&format!("key to frame, 99th percentile: {screen}"), slowest_frame(dashboard, setup, search));
}

/// The 99th percentile, while opening a screen, and moving, sorting and searching in it.
pub fn slowest_frame(dashboard: &mut Dashboard, setup: &str, search: &str) -> Duration {
    let keys = format!("{MOVES}/{search}{}\n", "⌫".repeat(search.len())).repeat(3);
    percentile(&dashboard.frames(&format!("{setup}{keys}")), 99)
}
