//! The reports on a cluster with long names, an autoscaler, Argo CD and batch work.

use crate::support::{Run, items, text, unpend};

const DOMAIN: &str = ".eu-west-1.compute.internal";

fn on_incident(args: &[&str]) -> Run {
    unpend(&[args, &["-f", "production/incident.json.gz"]].concat())
}

#[test]
fn the_text_report_has_the_summary_the_most_urgent_and_the_way_to_the_rest() {
    insta::assert_snapshot!(on_incident(&["explain"]).stdout);
}

#[test]
fn all_explains_every_stuck_workload_and_the_runs_of_a_cron_job_once() {
    let report = on_incident(&["explain", "--all"]).stdout;
    assert_eq!(report.matches("\n  Needs ").count(), 9, "{report}");
    assert!(report.contains("Likewise") && !report.contains("add --all"), "{report}");
}

#[test]
fn markdown_fits_one_chat_message_with_or_without_a_target() {
    for target in [&[][..], &["deploy/payments-ledger-reconciliation-worker"]] {
        let report = on_incident(&[&["explain", "-o", "markdown"], target].concat()).stdout;
        assert!(report.len() < 3000 && report.contains("back to revision 1"), "{report}");
    }
}

#[test]
fn json_has_every_pod_with_its_fixes_and_the_services_first() {
    let report = on_incident(&["explain", "-o", "json"]).json();
    let stuck: Vec<_> = items(&report["pods"]).filter(|pod| pod["stuck"] == true).collect();
    assert_eq!((stuck.len(), text(&stuck[0]["namespace"])), (23, "payments"));
    assert!(stuck.iter().all(|pod| items(&pod["fixes"]).next().is_some()));
    assert!(text(&stuck[0]["cause"]).contains(DOMAIN));
}

#[test]
fn like_risks_are_one_row_unless_it_is_wide() {
    insta::assert_snapshot!(on_incident(&["risks"]).stdout);
    let wide = on_incident(&["risks", "-o", "wide"]).stdout;
    assert_eq!(wide.lines().filter(|line| line.contains(" drain ") && line.contains(DOMAIN)).count(), 16, "{wide}");
}

#[test]
fn a_step_takes_a_node_by_its_short_name_and_commands_have_the_full_one() {
    for step in ["drain", "lose node", "cordon", "add 1 node like"] {
        let [short, full] = ["", DOMAIN]
            .map(|end| on_incident(&["whatif", &format!("{step} ip-10-42-136-174{end}"), "-o", "json"]).json());
        assert_eq!(short["summary"], full["summary"], "{step}");
    }
    let plan = on_incident(&["plan", "drain", "ip-10-42-149-146"]).stdout;
    let commands: Vec<_> = plan.lines().filter(|line| line.contains("kubectl") && line.contains("ip-10-42")).collect();
    assert!(!commands.is_empty() && commands.iter().all(|line| line.contains(DOMAIN)), "{plan}");
}

#[test]
fn a_node_that_the_pod_could_never_use_has_no_shortfall_of_room() {
    let report = on_incident(&["explain", "job/asr-whisper-eval-batch"]).stdout;
    let barred: Vec<_> = report.lines().filter(|line| line.contains("lack nvidia.com/gpu.product")).collect();
    assert!(!barred.is_empty() && barred.iter().all(|line| !line.contains("short")), "{report}");
}
