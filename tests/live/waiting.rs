//! `unpend wait`.

use std::process::Stdio;

use serde_json::json;

use crate::harness::case::{Case, plane};
use crate::harness::{Stub, stuck_pod, wait_for};

#[test]
fn at_the_timeout_or_when_failing_fast_it_explains() {
    let stub = Stub::start();
    stub.put(&stuck_pod("huge"));
    for options in [&["--timeout", "1s"][..], &["--fail-fast", "--timeout", "1h"]] {
        let report = stub.unpend().run(&[&["wait", "huge", "-o", "json"], options].concat()).json(1);
        assert_eq!((&report["pods"][0]["name"], &report["pods"][0]["stuck"]), (&json!("huge"), &json!(true)));
    }
    stub.unpend().run(&["wait", "nothing-like-it"]).assert_error(&["nothing-like-it"]);
}

#[test]
fn a_terminal_shows_what_waits_until_nothing_does() {
    let stub = Stub::start();
    let mut pod = stuck_pod("huge");
    pod["metadata"]["labels"] = json!({ "release": "r7" });
    stub.put(&pod);
    let unpend = stub.unpend();
    let mut terminal = unpend.dashboard(&["wait", "-l", "release=r7"]);
    terminal.shows(&["shop/pod/huge waiting", "100 cores"], &[]);
    stub.delete_pod("huge");
    assert_eq!(terminal.ends_tidily(), 0);
}

#[test]
#[ignore = "needs a control plane"]
fn it_ends_once_a_node_has_come_for_the_last_replica() {
    let plane = plane();
    let case = Case::new(&plane, "deploy");
    let mut web = case.workload("Deployment", "web", "1500m");
    web["spec"]["replicas"] = 2.into();
    case.create(web);
    case.comes_to(1, 1);
    let (unpend, kubeconfig) = (plane.unpend("viewer"), plane.admin_kubeconfig());
    let arguments = ["wait", "deploy/web", "--kubeconfig", kubeconfig.to_str().unwrap()];
    let mut patient = unpend.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
    assert_eq!(unpend.run(&[&arguments[..], &["--fail-fast"]].concat()).code, Some(1));
    let early = patient.try_wait().unwrap();
    case.add_node("second");
    wait_for("the end of the wait", || {
        case.tend();
        patient.try_wait().unwrap().ok_or_else(String::new)
    });
    assert_eq!((early, patient.wait().unwrap().code()), (None, Some(0)));
}
