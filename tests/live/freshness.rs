//! Old data never passes for live, and heals unaided.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::harness::{
    ControlPlane, Dashboard, Fault, Gateway, LIVE, Stub, Unpend, incident, seeds, stuck_pod, wait_for,
};

struct Scene {
    dashboard: Dashboard,
    unpend: Unpend,
    gateway: Gateway,
    plane: ControlPlane,
}

impl Scene {
    fn new() -> Self {
        let mut plane = incident();
        plane.stop_scheduler();
        let gateway = Gateway::start(&plane.serve_plainly());
        let unpend = Unpend::with(&gateway.kubeconfig());
        let dashboard = unpend.dashboard(&[]);
        dashboard.shows(&[LIVE, "checkout", "2 nodes"], &[]);
        Self { dashboard, unpend, gateway, plane }
    }
}

fn items(snapshot: &Path) -> Value {
    let mut text = String::new();
    flate2::read::GzDecoder::new(fs::File::open(snapshot).unwrap()).read_to_string(&mut text).unwrap();
    let mut items = serde_json::from_str::<Value>(&text).unwrap()["items"].take();
    // Events are watched only for minutes at a time.
    items.as_array_mut().unwrap().retain(|item| item["kind"] != "Event");
    items
}

/// Has the dashboard save what it holds, until that is what a fresh list gives.
fn assert_equals_a_fresh_list(Scene { dashboard, unpend, .. }: &Scene) {
    assert_eq!(unpend.run(&["snapshot", "fresh.json.gz"]).code, Some(0));
    let fresh = items(&unpend.path("fresh.json.gz"));
    wait_for("the same objects", || {
        dashboard.shows(&[LIVE], &[]);
        dashboard.press("S");
        let saved = wait_for("the snapshot", || {
            let files = fs::read_dir(unpend.path("")).unwrap().flatten();
            let mut saved = files.filter(|file| file.file_name().to_string_lossy().starts_with("unpend-"));
            saved.next().map(|file| file.path()).ok_or_else(|| dashboard.screen())
        });
        let held = items(&saved);
        fs::remove_file(saved).unwrap();
        if held == fresh { Ok(()) } else { Err(format!("{held}\n{fresh}")) }
    });
}

#[test]
#[ignore = "needs a control plane"]
fn a_gateway_that_refuses_everything_costs_no_object() {
    let scene = Scene::new();
    for code in [404, 403] {
        scene.gateway.set(Some(Fault::Refuse(code)));
        scene.dashboard.shows(&[&code.to_string()], &[LIVE]);
        // Longer than it takes to believe that a kind is gone or forbidden.
        std::thread::sleep(Duration::from_secs(8));
        scene.dashboard.shows(&["checkout", "2 nodes", "dedicated=batch"], &[LIVE]);
        let name = format!("after-{code}");
        scene.plane.api.create(&stuck_pod(&name));
        scene.gateway.set(None);
        let first_live = scene.dashboard.shows(&[LIVE], &[]);
        assert!(first_live.contains("2 nodes"), "{first_live}");
        scene.dashboard.shows(&[LIVE, &name], &[]);
    }
    assert_equals_a_fresh_list(&scene);
}

#[test]
#[ignore = "needs a control plane"]
fn a_server_that_goes_back_in_time_is_followed_there() {
    // To a client, a backup that is restored is a server with other objects and lower versions.
    let mut backup = incident();
    backup.api.create(&stuck_pod("restored"));
    let address = backup.serve_plainly();
    let scene = Scene::new();
    for turn in 0..200 {
        scene
            .plane
            .api
            .patch("/api/v1/nodes/small", &json!({ "metadata": { "labels": { "turn": turn.to_string() } } }));
    }
    scene.plane.api.create(&stuck_pod("vanished"));
    scene.dashboard.shows(&[LIVE, "vanished"], &[]);

    scene.gateway.lead_to(&address);
    scene.dashboard.shows(&["gone back to an earlier state"], &[LIVE]);
    scene.dashboard.shows(&[LIVE, "restored"], &["vanished"]);
    assert_equals_a_fresh_list(&scene);
}

#[test]
#[ignore = "needs a control plane"]
fn stalled_watches_are_told_and_lists_stand_in_for_them() {
    let scene = Scene::new();
    scene.gateway.set(Some(Fault::StallWatches));
    scene.plane.api.create(&stuck_pod("latecomer"));
    scene.dashboard.shows(&["has stalled", "checkout", "latecomer"], &[LIVE]);
    scene.gateway.set(None);
    assert_equals_a_fresh_list(&scene);

    scene.gateway.set(Some(Fault::SwallowEvents));
    scene.plane.api.create(&stuck_pod("swallowed"));
    scene.dashboard.shows(&["swallowed"], &[]);
}

#[test]
#[ignore = "needs a control plane"]
fn after_random_faults_under_churn_it_holds_what_a_fresh_list_would() {
    let scene = Scene::new();
    let api = &scene.plane.api;
    let mut objects = Vec::new();
    for seed in seeds(0..2) {
        let mut random = fastrand::Rng::with_seed(seed);
        for turn in 0..150 {
            if turn % 10 == 0 {
                let refusal = Fault::Refuse([401, 403, 404, 410, 429, 500, 503][random.usize(..7)]);
                let faults = [refusal, Fault::StallWatches, Fault::SwallowEvents, Fault::Cut(random.usize(..3000))];
                scene.gateway.set(faults.get(random.usize(..6)).copied());
                if random.bool() {
                    scene.gateway.cut_connections();
                }
            }
            let metadata = json!({ "name": format!("churn-{seed}-{turn}"), "namespace": "shop" });
            let spec = json!({ "minAvailable": 1, "selector": {} });
            match random.u8(..6) {
                0 => objects.push(api.create(&json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata }))),
                1 => objects.push(api.create(
                    &json!({ "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec }),
                )),
                2 if !objects.is_empty() => api.delete(&objects.swap_remove(random.usize(..objects.len()))),
                3 if !objects.is_empty() => {
                    let change = json!({ "metadata": { "labels": { "turn": turn.to_string() } } });
                    api.patch(&objects[random.usize(..objects.len())], &change);
                }
                _ => objects.push(api.create(&stuck_pod(metadata["name"].as_str().unwrap()))),
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        scene.gateway.set(None);
        assert_equals_a_fresh_list(&scene);
    }
}

#[test]
fn ages_go_by_the_clock_of_the_server() {
    let stub = Stub::start();
    stub.delete_pod("checkout");
    let gateway = Gateway::start(&stub.address);
    let unpend = Unpend::with(&gateway.kubeconfig());
    // It fits, so it is stuck only once the scheduler has left it alone for minutes.
    for (lead, age, code) in [(-10, 0, 0), (10, 9, 1)] {
        let mut pod = stuck_pod("small");
        pod["spec"]["containers"][0]["resources"] = json!({});
        pod["metadata"]["creationTimestamp"] =
            json!(Utc::now() + TimeDelta::minutes(lead - age) - TimeDelta::seconds(5));
        stub.put(&pod);
        gateway.set_clock(TimeDelta::minutes(lead));
        let outcome = unpend.run(&["explain"]);
        assert_eq!(outcome.code, Some(code), "{outcome:#?}");
        assert_eq!(outcome.stdout.contains(" 9m"), age == 9, "{outcome:#?}");
    }
}
