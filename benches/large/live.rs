//! The real binary on a real API server, beside the bare download and kube-scheduler. It reads `/proc`, so Linux only.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::cluster::Plan;
use crate::harness::{Api, ControlPlane, Dashboard, Kubeconfig, LIVE, free_port};
use crate::process::{megabytes, run_to_end};
use crate::{median_of, percentile, show};

const UNSCHEDULED: &str = "/api/v1/pods?resourceVersion=0&fieldSelector=spec.nodeName=";
const CHANGES_A_SECOND: usize = 500;

pub fn run(nodes: usize) {
    let (plan, mut plane) = (Plan::usual(nodes), ControlPlane::start());
    // Writing to etcd itself takes a minute where the API would take twenty.
    plane.kill_server();
    let etcd = Api::new(&Kubeconfig::new(&plane.etcd_url).to_json());
    for batch in &plan.objects().chunks(100) {
        transact(&etcd, batch.map(|object| put(&object)));
    }
    plane.start_server();
    patiently(|| plane.api.request("GET", UNSCHEDULED, &Value::Null).ok());

    show(
        "bare protobuf download of the pods",
        median_of(3, || timed(|| plane.api.download("/api/v1/pods?resourceVersion=0"))),
    );
    scheduler(&mut plane, plan);
    explain(&plane);
    dashboard(&plane, &etcd, plan);
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The harness gives up sooner than a cluster of this size may need.
fn patiently<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    std::iter::repeat_with(|| probe().ok_or_else(|| sleep(Duration::from_millis(250))))
        .take(4000)
        .flatten()
        .next()
        .unwrap()
}

fn etcd_key(object: &Value) -> String {
    let folder = match object["kind"].as_str().unwrap() {
        "Node" => "minions".to_owned(),
        "Service" => "services/specs".to_owned(),
        "StorageClass" => "storageclasses".to_owned(),
        kind => format!("{}s", kind.to_lowercase()),
    };
    let name = ["namespace", "name"].iter().filter_map(|part| object["metadata"][part].as_str()).join("/");
    STANDARD.encode(format!("/registry/{folder}/{name}"))
}

fn put(object: &Value) -> Value {
    json!({ "requestPut": { "key": etcd_key(object), "value": STANDARD.encode(object.to_string()) } })
}

fn delete(object: &Value) -> Value {
    json!({ "requestDeleteRange": { "key": etcd_key(object) } })
}

fn transact(etcd: &Api, writes: impl IntoIterator<Item = Value>) {
    etcd.request("POST", "/v3/kv/txn", &json!({ "success": writes.into_iter().collect::<Value>() })).unwrap();
}

fn cpu_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    // User and system time, in hundredths of a second.
    let ticks: u64 = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    Duration::from_millis(ticks * 10)
}

fn scheduler(plane: &mut ControlPlane, plan: Plan) {
    let (port, start) = (free_port(), Instant::now());
    let flags =
        [&format!("--secure-port={port}"), "--bind-address=127.0.0.1", "--authorization-always-allow-paths=/metrics"];
    plane.start_scheduler(json!({}), &flags);
    let address =
        Kubeconfig::new(&format!("https://127.0.0.1:{port}")).cluster("insecure-skip-tls-verify", true.into());
    let api = Api::new(&address.to_json());
    let attempt = patiently(|| {
        let metrics =
            String::from_utf8(api.send(&http::Request::get("/metrics").body(Vec::new()).unwrap()).ok()?).ok()?;
        let [sum, count] = ["sum", "count"].map(|part| {
            let name = format!("scheduler_scheduling_algorithm_duration_seconds_{part} ");
            metrics.lines().find_map(|line| line.strip_prefix(&name)?.parse::<f64>().ok())
        });
        Some(sum? / count.filter(|count| *count >= plan.stuck_pods() as f64)?)
    });
    show("kube-scheduler, from start to all verdicts", start.elapsed());
    show("kube-scheduler, one attempt", Duration::from_secs_f64(attempt));
    println!("kube-scheduler, peak memory: {} MB", megabytes(plane.scheduler_pid(), "VmHWM").unwrap());
    patiently(|| messages(plane).iter().all(|(_, message)| message.is_string()).then_some(()));
    plane.stop_scheduler();
}

fn messages(plane: &ControlPlane) -> Vec<(Value, Value)> {
    let entry = |pod: &Value| (pod["metadata"]["name"].clone(), pod["status"]["conditions"][0]["message"].clone());
    plane.api.get(UNSCHEDULED)["items"].as_array().unwrap().iter().map(entry).collect()
}

fn explain(plane: &ControlPlane) {
    let unpend = plane.unpend("admin");
    let once = |program: &str| {
        let report = Stdio::from(fs::File::create(unpend.path("report.json")).unwrap());
        run_to_end(unpend.command_of(program, &["explain", "-A", "-o", "json"]).stdout(report))
    };
    // They take turns, since the server's speed drifts.
    let baseline = std::env::var("UNPEND_BASELINE").ok().map(|path| ("the baseline", path));
    let programs = baseline.into_iter().chain([("unpend", env!("CARGO_BIN_EXE_unpend").to_owned())]).collect_vec();
    let rounds = (0..5).map(|_| programs.iter().map(|(_, path)| once(path)).collect_vec()).collect_vec();
    for (position, (name, _)) in programs.iter().enumerate() {
        let (times, peaks): (Vec<_>, Vec<_>) = rounds.iter().map(|round| round[position]).unzip();
        show(&format!("{name}: explain -A, with fixes"), percentile(&times, 50));
        println!("{name}: explain -A, peak memory: {} MB", peaks.iter().max().unwrap());
    }
    let report: Value = serde_json::from_slice(&fs::read(unpend.path("report.json")).unwrap()).unwrap();
    for (name, theirs) in messages(plane) {
        let ours = report["pods"].as_array().unwrap().iter().find(|pod| pod["name"] == name).unwrap();
        assert!(theirs.as_str().unwrap().starts_with(ours["message"].as_str().unwrap()), "{ours:#}\n{theirs}");
    }
}

fn dashboard(plane: &ControlPlane, etcd: &Api, plan: Plan) {
    let (unpend, start) = (plane.unpend("admin"), Instant::now());
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&["/waiting-"], &[]);
    show("dashboard, to the first stuck pods", start.elapsed());
    let mut presses = Vec::new();
    while !dashboard.screen().contains(LIVE) {
        presses.extend(["?", "\u{1b}"].map(|key| answer_time(&dashboard, key)));
        sleep(Duration::from_millis(50));
    }
    dashboard.shows(&["agrees"], &[]);
    show("dashboard, to its own verdicts", start.elapsed());
    if !presses.is_empty() {
        show("key to frame while loading, median", percentile(&presses, 50));
        show("key to frame while loading, 99th percentile", percentile(&presses, 99));
    }
    sleep(Duration::from_secs(5));
    load_during("idle", dashboard.pid(), || sleep(Duration::from_secs(30)));

    let minutes = std::env::var("UNPEND_CHURN_MINUTES").map_or(1, |minutes| minutes.parse().unwrap());
    let mut churn = Churn { etcd, plan, serial: 0, due: Instant::now() };
    let mut ages = Vec::new();
    for minute in 1..=minutes {
        load_during(&format!("{CHANGES_A_SECOND} changes a second, minute {minute}"), dashboard.pid(), || {
            ages.extend((0..6).map(|_| churn.ten_seconds(&dashboard)));
        });
    }
    show("from a write to its verdict on screen, median", percentile(&ages, 50));
    show("the same, the slowest", percentile(&ages, 100));
}

/// The help's title comes with `?` and goes with Escape.
fn answer_time(dashboard: &Dashboard, key: &str) -> Duration {
    timed(|| {
        dashboard.press(key);
        while dashboard.screen().contains("╭ Stuck") == (key == "?") {
            sleep(Duration::from_micros(500));
        }
    })
}

/// As the header gives it.
fn stuck_count(dashboard: &Dashboard) -> Option<usize> {
    let screen = dashboard.screen();
    screen.split_once(" stuck")?.0.rsplit(' ').next()?.parse().ok()
}

fn load_during(what: &str, pid: u32, work: impl FnOnce()) {
    let before = cpu_time(pid);
    let time = timed(work);
    let share = 100.0 * cpu_time(pid).saturating_sub(before).as_secs_f64() / time.as_secs_f64();
    let size = megabytes(pid, "VmRSS").unwrap();
    println!("dashboard, {what}: {share:.1}% of a core over {} s, {size} MB", time.as_secs());
}

/// Pods that come and go all over the cluster.
struct Churn<'a> {
    etcd: &'a Api,
    plan: Plan,
    serial: usize,
    due: Instant,
}

impl Churn<'_> {
    const TICKS_A_SECOND: u32 = 25;
    const ALIVE: usize = 1000;

    fn tick(&mut self) {
        let visitor =
            |serial: usize| self.plan.visitor(&format!("visitor-{serial}"), Some(serial * 7 % self.plan.nodes));
        let serials = self.serial..self.serial + CHANGES_A_SECOND / 2 / Self::TICKS_A_SECOND as usize;
        let leaving =
            serials.clone().filter_map(|serial| serial.checked_sub(Self::ALIVE)).map(|old| delete(&visitor(old)));
        transact(self.etcd, serials.clone().map(|serial| put(&visitor(serial))).chain(leaving));
        (self.serial, self.due) = (serials.end, self.due + Duration::from_secs(1) / Self::TICKS_A_SECOND);
        sleep(self.due.saturating_duration_since(Instant::now()));
    }

    /// Returns how long a new stuck pod took to be counted meanwhile. Its own row is far down the list.
    fn ten_seconds(&mut self, dashboard: &Dashboard) -> Duration {
        let name = format!("marker-{}", self.serial);
        let (before, start, mut age) = (stuck_count(dashboard), Instant::now(), None);
        transact(self.etcd, [put(&self.plan.visitor(&name, None))]);
        for _ in 0..10 * Self::TICKS_A_SECOND {
            self.tick();
            age = age.or_else(|| (stuck_count(dashboard) > before).then(|| start.elapsed()));
        }
        age.unwrap()
    }
}
