//! Credential plugins, and logins that run out.

use std::fs;

use serde_json::json;

use crate::harness::{Answer, LIVE, Stub, Unpend, stuck_pod, wait_for};

/// Its plugin is the shell script `plugin`, and each run adds what it was told to the file `runs`.
fn with_plugin(stub: &Stub, script: &str) -> Unpend {
    let arguments = ["-c", "echo \"$KUBERNETES_EXEC_INFO\" >> runs; . ./plugin"];
    let environment = [json!({ "name": "GREETING", "value": "Who goes there?" })];
    let version = "client.authentication.k8s.io/v1";
    let plugin = json!({ "apiVersion": version, "command": "sh", "args": arguments, "env": environment });
    let unpend = Unpend::with(&stub.kubeconfig().user(json!({ "exec": plugin })));
    unpend.write("plugin", script);
    unpend
}

fn print_token(token: &str) -> String {
    format!(r#"echo "{{\"status\": {{\"token\": \"{token}\"}}}}""#)
}

fn runs(unpend: &Unpend) -> Vec<String> {
    fs::read_to_string(unpend.path("runs")).unwrap().lines().map(str::to_owned).collect()
}

fn accept_only(stub: &Stub, token: &'static str) {
    stub.misbehave(move |request| (request.token() != token).then_some(Answer::Status(401)));
}

#[test]
fn a_plugin_runs_once_for_a_whole_report() {
    let stub = Stub::start();
    accept_only(&stub, "good");
    let unpend = with_plugin(&stub, &print_token("good"));
    unpend.explain_stuck(&[]);
    assert_eq!(runs(&unpend).len(), 1);
}

#[test]
fn what_a_failing_plugin_printed_is_never_shown() {
    let stub = Stub::start();
    for (script, words) in [("echo hunter2; exit 3", "failed"), (r#"echo '{"status": "hunter2"}'"#, "no credential")] {
        let outcome = with_plugin(&stub, script).run(&["explain"]);
        outcome.assert_error(&["credential plugin sh", words]);
        assert!(!outcome.stderr.contains("hunter2"), "{outcome:?}");
    }
}

#[test]
fn a_missing_plugin_gives_its_install_hint() {
    let stub = Stub::start();
    let plugin =
        json!({ "exec": { "command": "./cloud-login", "installHint": "Get it from your platform team.\nMore." } });
    let outcome = Unpend::with(&stub.kubeconfig().user(plugin)).run(&["explain"]);
    outcome.assert_error(&["cloud-login is not installed", "your platform team"]);
}

#[test]
fn a_plugin_prompts_before_the_screen_is_taken_and_is_renewed_unseen() {
    let stub = Stub::start();
    accept_only(&stub, "first");
    let unpend = with_plugin(&stub, &format!("echo \"$GREETING\" >&2; read -r word; {}", print_token("$word")));
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&["Who goes there?"], &[]);
    assert!(!dashboard.has_taken_the_screen());
    dashboard.press("first\n");
    dashboard.shows(&[LIVE, "checkout"], &[]);

    unpend.write("plugin", &format!("echo SMEAR >&2; {}", print_token("second")));
    accept_only(&stub, "second");
    stub.delete_pod_unseen("checkout");
    dashboard.shows(&[LIVE], &["checkout"]);
    assert!(!dashboard.transcript().contains("SMEAR"));
    let interactive: Vec<_> = runs(&unpend).iter().map(|info| info.contains(r#""interactive":true"#)).collect();
    assert_eq!(interactive, [true, false]);
}

#[test]
fn a_token_is_renewed_when_it_expires() {
    let stub = Stub::start();
    let expiry = chrono::Utc::now() + chrono::Duration::seconds(15);
    let credential = json!({ "status": { "token": "first", "expirationTimestamp": expiry } });
    let unpend = with_plugin(&stub, &format!("echo '{credential}'"));
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE], &[]);
    unpend.write("plugin", &print_token("second"));
    wait_for("the new token", || stub.requests(|request| request.token() == "second").pop().ok_or_else(String::new));
}

#[test]
fn a_login_that_needs_a_person_is_asked_for_and_the_data_stays() {
    let stub = Stub::start();
    let unpend = with_plugin(&stub, &print_token("first"));
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);

    unpend.write("plugin", "echo hunter2; echo 'session expired' >&2; exit 1");
    accept_only(&stub, "second");
    stub.delete_pod_unseen("finished");
    dashboard.shows(&["session expired", "log in", "checkout"], &[LIVE]);
    assert!(!dashboard.transcript().contains("hunter2"));

    // As after logging in from another window.
    unpend.write("plugin", &print_token("second"));
    stub.put(&stuck_pod("latecomer"));
    dashboard.shows(&[LIVE, "latecomer"], &["session expired"]);
}

#[test]
fn a_key_leaves_the_screen_to_log_in_again() {
    let stub = Stub::start();
    let unpend = with_plugin(&stub, &print_token("first"));
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);

    unpend.write("plugin", &format!("echo Password: >&2; read -r word || exit 1; {}", print_token("$word")));
    accept_only(&stub, "second");
    stub.delete_pod_unseen("checkout");
    dashboard.shows(&["Press L to log in", "checkout"], &[LIVE]);
    dashboard.press("L");
    dashboard.shows(&["Password:"], &["checkout"]);
    assert!(!dashboard.has_taken_the_screen());
    dashboard.press("second\n");
    dashboard.shows(&[LIVE], &["checkout"]);
}

#[test]
fn a_new_token_in_the_kubeconfig_is_picked_up() {
    let stub = Stub::start();
    let with_token = |token: &str| stub.kubeconfig().user(json!({ "token": token }));
    let unpend = Unpend::with(&with_token("first"));
    let dashboard = unpend.dashboard(&[]);
    dashboard.shows(&[LIVE, "checkout"], &[]);

    unpend.write("kubeconfig", &with_token("second").to_json().to_string());
    accept_only(&stub, "second");
    stub.delete_pod_unseen("checkout");
    dashboard.shows(&[LIVE], &["checkout"]);
}
