//! The engine, the simulation and the dashboard's frames, with the cluster already in memory.

use unpend::bench::Subject;

use crate::cluster::Plan;
use crate::{median_of, percentile, show};

const MOVES: &str = "jjjjjjjjjjjjjjjjjjjjGkkkkkgsssslh";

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
    frames(&subject, "Pending", "", "waiting-17");
    for (screen, keys, search) in [
        ("one pod's nodes", "\n", "ip-10-2-3"),
        ("Nodes", "2", "ip-10-2-3"),
        ("heat map", "2v", "ip-10-2-3"),
        ("Taints", "3", "svc-123"),
        ("Taints by node", "3v", "ip-10-2-3"),
        ("Spread", "4", "svc-123"),
        ("What-if, a zone lost", &format!(":lose zone {zone}\n"), "svc-123"),
        ("Risks", "6", "svc-123"),
    ] {
        frames(&subject, screen, keys, search);
    }
    drop(subject);

    let storm = load(Plan { nodes, stuck_workloads: 500, stuck_replicas: 40 });
    explain(&storm);
    frames(&storm, "Pending", "", "waiting-17");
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

fn frames(subject: &Subject, screen: &str, setup: &str, search: &str) {
    let keys = format!("{MOVES}/{search}{}\n", "⌫".repeat(search.len())).repeat(2);
    show(&format!("key to frame, 99th percentile: {screen}"), percentile(&subject.frames(setup, &keys).unwrap(), 99));
}
