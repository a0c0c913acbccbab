//! Finding the server, and one plain line when that fails.

use serde_json::json;

use crate::harness::{Answer, Authority, Kubeconfig, Stub, Unpend, free_port, incident};

#[test]
fn no_kubeconfig_points_to_the_demo() {
    let unpend = Unpend::without_kubeconfig();
    unpend.run(&["explain"]).assert_error(&["no kubeconfig", "--demo"]);
    unpend.run(&["explain", "--kubeconfig", "elsewhere"]).assert_error(&["no kubeconfig at elsewhere"]);
    unpend.write("kubeconfig", "");
    unpend.run(&["explain"]).assert_error(&["no contexts", "--demo"]);
}

#[test]
fn a_malformed_kubeconfig_is_named_but_not_quoted() {
    let unpend = Unpend::without_kubeconfig();
    unpend.write("kubeconfig", "users:\n- name: a\n  user: {token: hunter2, oops: [}\n");
    let outcome = unpend.run(&["explain"]);
    outcome.assert_error(&[unpend.path("kubeconfig").to_str().unwrap(), "line 3"]);
    assert!(!outcome.stderr.contains("hunter2"), "{outcome:?}");
}

#[test]
fn an_unknown_context_lists_the_known_ones() {
    Stub::start().unpend().run(&["explain", "--context", "prod"]).assert_error(&["\"prod\"", "--context: test"]);
}

#[test]
fn a_refused_connection_names_the_address() {
    let address = format!("127.0.0.1:{}", free_port());
    let unpend = Unpend::with(&Kubeconfig::new(&format!("http://{address}")));
    unpend.run(&["explain"]).assert_error(&[&address, "connection refused"]);
}

#[test]
fn a_silent_server_times_out() {
    let stub = Stub::start();
    stub.misbehave(|_| Some(Answer::Silence));
    stub.unpend().run(&["explain", "--request-timeout", "1s"]).assert_error(&["timed out after 1s"]);
}

#[test]
fn something_else_at_the_address_is_not_an_empty_cluster() {
    let stub = Stub::start();
    for body in ["<html>\nSign in to the guest network\n</html>", "{}"] {
        stub.misbehave(move |_| Some(Answer::Body(body.to_owned())));
        stub.unpend().run(&["explain"]).assert_error(&["not the Kubernetes API"]);
        stub.misbehave(move |request| request.lists("pods").then(|| Answer::Body(body.to_owned())));
        stub.unpend().run(&["explain"]).assert_error(&["not the Kubernetes API"]);
    }
}

#[test]
fn the_files_of_a_kubeconfig_list_are_merged() {
    let stub = Stub::start();
    let unpend = Unpend::without_kubeconfig().variable("KUBECONFIG", "missing:users:clusters");
    let mut clusters = stub.kubeconfig().user(json!({ "token": "second" })).to_json();
    clusters["contexts"][0]["name"] = json!("merged");
    clusters["current-context"] = json!("merged");
    unpend.write("clusters", &clusters.to_string());
    unpend.write("users", "current-context: ''\nusers: [{name: test, user: {token: first}}]");

    unpend.explain_stuck(&[]);
    assert!(stub.requests(|request| request.token() != "first").is_empty());
}

#[test]
fn a_proxy_is_taken_from_the_kubeconfig_or_the_environment() {
    let stub = Stub::start();
    let (proxy, unreachable) = (format!("http://{}", stub.address), format!("127.0.0.1:{}", free_port()));
    // An address of this machine that isn't exempt from proxies, as 127.0.0.1 is.
    let server = unreachable.replace("127.0.0.1", "0.0.0.0");
    let direct = Kubeconfig::new(&format!("http://{server}"));

    Unpend::with(&direct.clone().cluster("proxy-url", json!(proxy))).explain_stuck(&[]);
    let unpend = Unpend::with(&direct).variable("HTTP_PROXY", &proxy);
    unpend.explain_stuck(&[]);
    assert_eq!(stub.requests(|request| request.method == "CONNECT")[0].path, server);
    unpend.variable("NO_PROXY", "0.0.0.0").run(&["explain"]).assert_error(&["connection refused"]);

    let dead_proxy = json!(format!("http://me:hunter2@{unreachable}"));
    let outcome = Unpend::with(&stub.kubeconfig().cluster("proxy-url", dead_proxy)).run(&["explain"]);
    outcome.assert_error(&["proxy", &unreachable]);
    assert!(!outcome.stderr.contains("hunter2"), "{outcome:?}");
}

#[test]
#[ignore = "needs a control plane"]
fn certificates_tokens_and_impersonation_work_or_say_why_not() {
    let plane = incident();
    plane.kubectl(&["create", "clusterrole", "reader", "--verb=list", "--resource=pods,nodes"]);
    plane.kubectl(&["create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=ana", "--group=oncall"]);
    let ana = plane.authority.issue("ana");

    let by_certificate = json!({ "client-certificate": "ana.crt", "client-key": "ana.key" });
    let unpend = Unpend::with(&plane.kubeconfig().user(by_certificate));
    unpend.run(&["explain"]).assert_error(&["context test", "ana.crt"]);
    unpend.write("ana.crt", &ana.certificate);
    unpend.write("ana.key", &ana.key);
    unpend.explain_stuck(&[]);

    let by_plugin = json!({ "exec": { "command": "cat", "args": ["credential"] } });
    let unpend = Unpend::with(&plane.kubeconfig().user(by_plugin));
    let status = json!({ "clientCertificateData": ana.certificate, "clientKeyData": ana.key });
    unpend.write("credential", &json!({ "status": status }).to_string());
    unpend.explain_stuck(&[]);

    let admin = plane.unpend("admin");
    admin.explain_stuck(&["--as", "ben", "--as-group", "oncall"]);
    admin.run(&["explain", "--as", "ben"]).assert_error(&["forbidden", "\"ben\"", "-n"]);
    admin.run(&["explain", "--as-group", "oncall"]).assert_error(&["--as"]);
    plane.unpend("viewer").run(&["explain", "--as", "ana"]).assert_error(&["cannot impersonate"]);
    plane.unpend("stranger").run(&["explain"]).assert_error(&["401", "log in"]);

    let unpend = Unpend::with(&plane.kubeconfig().cluster("certificate-authority", json!("other.crt")));
    unpend.write("other.crt", &Authority::new().certificate());
    unpend.run(&["explain"]).assert_error(&["TLS", "certificate-authority"]);
}
