//! The dashboard, driven by keys on the demo cluster.

use std::sync::{Arc, LazyLock};

use crossterm::event::{Event as Input, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use insta::assert_snapshot;
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::app::{Effect, Event};
use super::driver::Driver;
use crate::cluster::{Cluster, Gap};
use crate::model::{Key, Kind, Pod};
use crate::runtime::{Link, Snapshot};
use crate::simulation::tests::{asking, namespaced, nodes, settled};
use crate::source::{Assumptions, files};

const SMALL: (u16, u16) = (80, 24);
const WIDE: (u16, u16) = (160, 45);

fn demo() -> Snapshot {
    static DEMO: LazyLock<Snapshot> = LazyLock::new(|| Snapshot::demo(&Assumptions::default()).unwrap());
    DEMO.clone()
}

/// A cluster whose names are as long as real ones.
fn production() -> Snapshot {
    static PRODUCTION: LazyLock<Snapshot> = LazyLock::new(|| dump("production/incident"));
    PRODUCTION.clone()
}

fn dump(file: &str) -> Snapshot {
    let path = format!("{}/tests/fixtures/{file}.json.gz", env!("CARGO_MANIFEST_DIR"));
    Snapshot::recorded("dump", files::read(&[path.into()], &Assumptions::default()).unwrap())
}

fn demo_with(edit: impl FnOnce(&mut Cluster)) -> Snapshot {
    let mut snapshot = demo();
    edit(Arc::make_mut(&mut snapshot.cluster));
    snapshot
}

fn delete_all(cluster: &mut Cluster, kind: Kind) {
    for key in cluster.objects().of_kind(kind).map(|object| object.key()).collect::<Vec<_>>() {
        cluster.delete(kind, &key);
    }
}

fn open(snapshot: Snapshot, config: &str, size: (u16, u16), keys: &str) -> Driver {
    let mut driver = Driver::new(snapshot, config, size, None).unwrap();
    driver.type_keys(keys);
    driver
}

fn screen(keys: &str) -> String {
    open(demo(), "", SMALL, keys).screen()
}

fn selected(driver: &Driver) -> String {
    driver.screen().lines().find(|line| line.contains('▸')).unwrap().to_owned()
}

#[test]
fn a_long_list_keeps_its_rows_until_a_worker_has_searched_it() {
    let mut cluster = Cluster::clone(&settled(nodes(2)));
    for number in 0..400 {
        cluster.put(namespaced(Kind::Pod, &format!("task-{number:03}"), &asking("9", serde_json::json!({}))));
    }
    let snapshot = Snapshot { cluster: Arc::new(cluster), ..demo() };
    for pane in ["1", "3", "4"] {
        let mut driver = open(snapshot.clone(), "", SMALL, pane);
        "/task-321".chars().for_each(|key| driver.press(key));
        assert!(driver.screen().contains("task-001"), "{}", driver.screen());
        driver.settle();
        let screen = driver.screen();
        assert!(!screen.contains("task-001") && screen.contains("pod/task-321"), "{screen}");
    }
}

#[test]
fn every_screen_small_and_wide() {
    for (name, keys) in [
        ("pending", ""),
        ("pod", "j\n"),
        ("working", "j\n\n"),
        ("fixes", "jf"),
        ("nodes", "2"),
        ("nodes_by_pool", "2b\n\n"),
        ("heat_map", "2b↓\nv"),
        ("node", "2/gen-b1\n\n"),
        ("ranking", "2/gen-b1\n\nj\n"),
        ("waste", "2f"),
        ("taints", "3"),
        ("taints_by_node", "3v"),
        ("spread", "4"),
        ("rebalance", "4f"),
        ("what_if", ":drain gen-a1\n"),
        ("decision", ":drain gen-a1\n/placed\n"),
        ("risks", "6"),
        ("long_queues", "8"),
    ] {
        let both = [SMALL, WIDE].map(|size| open(demo(), "", size, keys).screen());
        assert_snapshot!(name, both.join("\n\n"));
    }
}

#[test]
fn every_pane_on_long_names_small_and_wide() {
    for (name, keys) in [
        ("long_pending", ""),
        ("long_pending_by_cause", "b"),
        ("long_pod", "j\n"),
        ("long_fixes", "f"),
        ("long_events", "e"),
        ("long_nodes", "2"),
        ("long_node", "2\n"),
        ("long_waste", "2f"),
        ("long_taints", "3"),
        ("long_spread", "4"),
        ("long_what_if", ":drain ip-10-42-136-174\n"),
        ("long_risks", "6"),
        ("long_timeline", "7"),
    ] {
        let both = [SMALL, WIDE].map(|size| open(production(), "", size, keys).screen());
        assert_snapshot!(name, both.join("\n\n"));
    }
}

#[test]
fn the_line_that_decides_survives_the_smallest_terminal() {
    let stuck = open(production(), "", (60, 16), "").screen();
    assert!(stuck.contains("Fix       Roll the Deployment back to revision 1"), "{stuck}");
    let coming = open(demo(), "", (60, 16), "/renderer\nj").screen();
    assert!(coming.contains("New node  on its way"), "{coming}");
}

#[test]
fn runs_and_sections_fold_and_unfold() {
    let mut driver = open(production(), "", WIDE, "jjjjjjjj");
    assert!(selected(&driver).contains("cronjob/clickstream-hourly-rollup") && selected(&driver).contains("10/12"));
    let runs = |driver: &Driver| driver.screen().lines().filter(|line| line.contains('└')).count();
    driver.type_keys("→j");
    assert_eq!(runs(&driver), 3);
    driver.type_keys("←");
    assert_eq!(runs(&driver), 0);
    assert!(selected(&driver).contains("cronjob/"));
    driver.type_keys("j\n");
    assert!(selected(&driver).contains("› Waiting its turn (1)"));
    assert!(!driver.screen().contains("ml-research          job/diffusion"), "{}", driver.screen());

    let risks = open(production(), "", WIDE, "6jjjjjjjjjj\n");
    assert!(selected(&risks).contains("7 nodes of general-purpose") && runs(&risks) == 7, "{}", risks.screen());
}

#[test]
fn a_workload_or_a_node_is_followed_into_another_pane_and_back() {
    let first = open(production(), "", WIDE, "").screen();
    let mut driver = open(production(), "", WIDE, "oTimeline\n");
    let there = driver.screen();
    assert!(there.contains("revision 2 raised cpu") && !there.contains("prometheus"), "{there}");
    driver.type_keys("⎋oNodes\n");
    let hosts =
        driver.screen().lines().filter(|line| line.contains("general-purpose") && line.contains("ip-10")).count();
    // Its three pods have a node each, and the title below names the selected one.
    assert_eq!(hosts, 4, "{}", driver.screen());
    driver.type_keys("oRisks\n");
    assert!(selected(&driver).contains("drain") && !driver.screen().contains("restart"), "{}", driver.screen());
    driver.type_keys("⎋⎋");
    assert_eq!(driver.screen(), first);
}

#[test]
fn what_is_copied_has_names_in_full() {
    let copied = |keys| match &open(production(), "", SMALL, keys).effects[..] {
        [Effect::Copy(text)] => text.clone(),
        _ => panic!("nothing was copied by {keys}"),
    };
    assert_eq!(copied("2x\n"), "ip-10-42-129-229.eu-west-1.compute.internal");
    assert_eq!(copied("x\n"), "deploy/payments-ledger-reconciliation-worker");
    assert_eq!(
        copied("fxCommand 2\n"),
        "kubectl -n payments rollout undo deploy/payments-ledger-reconciliation-worker --to-revision=1"
    );
    assert_eq!(copied("xshell\n"), copied("fy"));
    assert!(copied("xticket\n").contains("--to-revision=2"));
    assert!(copied("y").contains("ip-10-42-103-193.eu-west-1.compute.internal"));
}

#[test]
fn changes_pools_and_queues_small_and_wide() {
    for (name, file, keys) in [
        ("changed", "stories/neighbour-scaled", ""),
        ("timeline", "stories/neighbour-scaled", "7"),
        ("new_node", "scale-up/karpenter-pool-taint", "\n"),
        ("pools", "scale-up/karpenter-plain-launch.later", "2"),
        ("queued", "queues/kueue-reclaim-would-borrow", ""),
        ("queues", "queues/kueue-reclaim-would-borrow", "8"),
        ("gang", "queues/volcano-fragmented", "\n"),
    ] {
        let snapshot = dump(file);
        assert_snapshot!(name, [SMALL, WIDE].map(|size| open(snapshot.clone(), "", size, keys).screen()).join("\n\n"));
    }
}

#[test]
fn help_lists_the_keys() {
    assert_snapshot!(screen("?"));
}

#[test]
fn with_nothing_stuck_it_points_to_what_is_tight() {
    let calm = demo_with(|cluster| {
        for key in cluster.waiting_pods().map(|pod| pod.key.clone()).collect::<Vec<_>>() {
            cluster.delete(Kind::Pod, &key);
        }
        for kind in [Kind::ReplicaSet, Kind::Job, Kind::QueuedWorkload] {
            delete_all(cluster, kind);
        }
    });
    assert_snapshot!(open(calm, "", SMALL, "").screen());
}

#[test]
fn while_loading_the_cause_is_the_schedulers_own() {
    let loading = demo_with(|cluster| {
        delete_all(cluster, Kind::Node);
        cluster.coverage.set_gap(Kind::Node, Some(Gap::Loading));
    });
    let screen =
        open(Snapshot { link: Link::Loading { pods: 66, expected: Some(264) }, ..loading }, "", SMALL, "/metrics-db\n")
            .screen();
    // Ages run from the real clock here, so only parts of the screen are fixed.
    for part in [
        "◌ loading",
        "████············ 66 of 264 pods",
        "no verdict · ? uncertain",
        "The scheduler says: ",
        "short of memory",
    ] {
        assert!(screen.contains(part), "{part} is not in\n{screen}");
    }
}

#[test]
fn without_metrics_usage_is_never_zero() {
    let blind = demo_with(|cluster| {
        for kind in [Kind::NodeMetrics, Kind::PodMetrics] {
            delete_all(cluster, kind);
            cluster.coverage.set_gap(kind, Some(Gap::NotServed));
        }
    });
    assert_snapshot!(["2", "2\n"].map(|keys| open(blind.clone(), "", SMALL, keys).screen()).join("\n\n"));
}

#[test]
fn a_lost_link_shows_the_age_of_the_data_and_offers_a_login() {
    let since = chrono::Utc::now() - chrono::TimeDelta::minutes(5);
    let link = Link::Lost { since, why: "the token has expired".into(), needs_login: true };
    let driver = open(Snapshot { link, ..demo() }, "", WIDE, "L");
    for part in ["✗ 5m old", "Press L to log in again: the token has expired", "? data is 5m old"] {
        assert!(driver.screen().contains(part), "{part}");
    }
    assert!(matches!(driver.effects[..], [Effect::Connect(None)]));
}

#[test]
fn the_selection_follows_its_workload_and_a_pause_holds_the_screen() {
    let mut driver = open(demo(), "", SMALL, "jjjp");
    assert!(selected(&driver).contains("checkout"));
    driver.send(Event::Snapshot(demo_with(|cluster| {
        assert!(cluster.delete(Kind::Pod, &Key::new(&"monitoring".into(), &"metrics-db-0".into())).is_some());
    })));
    driver.settle();
    assert!(driver.screen().contains("metrics-db"));
    driver.type_keys("p");
    assert!(!driver.screen().contains("metrics-db"));
    assert!(selected(&driver).contains("checkout"));
}

#[test]
fn search_and_the_namespace_picker_narrow_the_rows() {
    assert!(selected(&open(demo(), "", SMALL, "/trnr")).contains(" trainer "));
    let nodes = screen("2/zone=eu-west-1b nodepool=general\n");
    assert!(nodes.contains("gen-b2") && !nodes.contains("gen-a1") && !nodes.contains("mem-b1"), "{nodes}");
    let narrowed = screen("nml\n");
    assert!(
        narrowed.contains("ns ml")
            && narrowed.contains("2 stuck · 2 batch waiting")
            && narrowed.contains("of 25 nodes"),
        "{narrowed}"
    );
    assert_eq!(screen("/trnr\n⎋g"), screen(""));
}

#[test]
fn it_can_start_on_a_named_pod_or_workload() {
    let starting_on = |name| {
        let mut driver = Driver::new(demo(), "", SMALL, Some(name)).unwrap();
        driver.settle();
        driver.screen()
    };
    assert_eq!(starting_on("monitoring/pod/metrics-db-0"), screen("j\n"));
    assert_eq!(starting_on("deploy/checkout"), screen("jjj\n"));
    assert!(starting_on("chekout").contains("did you mean shop/deploy/checkout?"));
}

#[test]
fn a_click_selects_and_a_second_one_opens() {
    let mut driver = open(demo(), "", SMALL, "");
    let mut click = |column, row| {
        driver.send(Event::Input(Input::Mouse(MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column,
            row,
            modifiers: KeyModifiers::NONE,
        })));
        driver.settle();
        driver.screen()
    };
    assert_eq!(click(10, 5), screen("j"));
    assert_eq!(click(10, 5), screen("j\n"));
    assert_eq!(click(14, 1), screen("2"));
}

#[test]
fn a_mistyped_step_is_named_and_the_scenario_is_kept() {
    let mut driver = open(demo(), "", SMALL, ":cordon gen-a1\n");
    let before = driver.screen();
    driver.type_keys(":drian gen-a2\n");
    assert!(driver.screen().contains("drian") && driver.screen().contains("drain"), "{}", driver.screen());
    driver.type_keys("⎋:drain gen-z9\n");
    assert!(driver.screen().contains(":drain gen-z9"), "{}", driver.screen());
    driver.type_keys("⎋");
    assert_eq!(driver.screen(), before);
    driver.type_keys("zZ");
    assert_eq!(driver.screen(), before);
}

#[test]
fn the_simulated_cluster_is_only_ever_shown_under_its_banner() {
    let mut driver = open(demo(), "", SMALL, ":cordon gen-a1\n2/gen-a1\n");
    assert!(!selected(&driver).contains("cordoned"));
    driver.type_keys("m");
    assert!(selected(&driver).contains("cordoned") && driver.screen().contains("SIMULATED, NOT THE REAL CLUSTER"));
    driver.type_keys("X");
    assert!(!selected(&driver).contains("cordoned") && !driver.screen().contains("SIMULATED"));
}

#[test]
fn enter_on_a_fix_opens_it_in_what_if() {
    let screen = screen("jf\n");
    assert!(screen.contains("What if · simulated") && screen.contains("freed"), "{screen}");
}

#[test]
fn the_note_holds_the_cause_the_nearest_nodes_and_the_fix() {
    let driver = open(demo(), "", SMALL, "y");
    let [Effect::Copy(note)] = &driver.effects[..] else { panic!("no note was copied") };
    assert_snapshot!(note);
}

#[test]
fn the_config_sets_keys_columns_and_ascii() {
    let config = "ascii = true\n[keys]\nnodes = ['N']\n[columns]\nnodes = ['zone', 'memory']";
    let screen = open(demo(), config, SMALL, "N").screen();
    assert!(screen.is_ascii() && !screen.contains("? of"), "{screen}");
    let header =
        screen.lines().find(|line| line.starts_with("| NODE ")).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!(header, ["|", "NODE", "ZONE", "MEMORY", "REQ", "USED", "|"]);
}

#[test]
fn columns_that_were_chosen_before_the_namespace_had_its_own_still_show_it() {
    let screen = open(demo(), "[columns]\npending = ['cause', 'pods']", WIDE, "").screen();
    let header = screen.lines().nth(3).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!(header, ["│", "NAMESPACE", "WORKLOAD", "CAUSE", "PEND", "│"]);
}

#[test]
fn wide_characters_keep_the_borders_in_line() {
    let exotic = demo_with(|cluster| {
        let pod = Pod::clone(cluster.waiting_pods().next().unwrap());
        cluster.put_pod(Pod {
            key: Key::new(&"東京".into(), &"とても長い名前のポッドがここにあります".into()),
            owner: None,
            ..pod
        });
    });
    let screen = open(exotic, "", SMALL, "/東京\n").screen();
    assert!(screen.contains("東京"), "{screen}");
    assert!(screen.lines().skip(2).take(21).all(|line| line.width() == 80), "{screen}");
}

#[test]
fn the_header_never_covers_a_digit_of_the_count() {
    let mut driver = open(production(), "", SMALL, "");
    for width in 60..120 {
        driver.resize(width, 24);
        assert!(driver.screen().lines().next().unwrap().contains(" 23 stuck"), "{}", driver.screen());
    }
}

#[test]
fn a_tiny_terminal_gets_a_message() {
    assert!(open(demo(), "", (40, 8), "").screen().starts_with("unpend needs 60x16; this terminal is"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(16))]

    #[test]
    fn any_keys_at_any_size_leave_a_screen_that_offers_a_way_out(
        width in prop_oneof![1..70_u16, 60..220_u16],
        height in prop_oneof![1..20_u16, 16..70_u16],
        keys in "[1-578jkhlgGvbsfwnzZXRmpeox?/:a←→↓⎋\t\n\n\n]{25}",
    ) {
        let screen = open(demo(), "", (width, height), &format!("{keys}⎋")).screen();
        prop_assert!(width < 60 || height < 16 || screen.contains(" quit"), "{}", screen);
    }
}

#[test]
fn a_panic_in_a_query_fails_its_pane_and_no_other() {
    let mut driver = open(demo(), "", SMALL, "");
    driver.press('2');
    driver.fail_last_query(|| panic!("no such node"));
    let failed = driver.screen();
    assert!(failed.contains("a bug in unpend (no such node)") && failed.contains(" stuck"), "{failed}");
    driver.type_keys("1");
    assert_eq!(driver.screen(), screen(""));
}
