//! Reading, printing and completing steps.

use proptest::prelude::*;

use super::*;
use crate::simulation::steps::complete;

const EXAMPLES: &[&str] = &[
    "reschedule all",
    "reschedule shop/deploy/web",
    "evict db-0",
    "delete pvc/data",
    "retry sts/db",
    "request web cpu=500m app:limits.memory=1Gi",
    "tolerate web dedicated=batch:NoSchedule bad:NoExecute:60s *",
    "tolerate web dedicated-",
    "select web pool=a disk-",
    "affinity web pool!=a,b",
    "affinity web !spot",
    "pod-affinity web over topology.kubernetes.io/zone",
    "anti-affinity web match app=web",
    "spread web kubernetes.io/hostname maxSkew=2 nodeTaintsPolicy=Honor",
    "spread web kubernetes.io/hostname none",
    "priority web 1000",
    "scheduler web default-scheduler",
    "claim web old=new",
    "host-port web 8080-",
    "ungate web",
    "admission web request app:cpu=1",
    "admission web select pool-",
    "scale pytorchjob/train:worker 4",
    "strategy sts/db OnDelete",
    "label web tier=front",
    "label node/n1 pool-",
    "scale deploy/web 12",
    "restart web",
    "resume web",
    "rollback web",
    "rollback deploy/web 3",
    "strategy web maxSurge=0 maxUnavailable=25%",
    "apply my manifests/web.yaml",
    "fit web",
    "cordon n1",
    "uncordon n1",
    "drain n1",
    "taint n1 dedicated=batch:NoExecute",
    "allocatable n1 nvidia.com/gpu=2",
    "lose node n1",
    "lose zone a",
    "remove n2",
    "add 3 nodes like n1 in b",
    "create shop/pvc/data 5Gi ssd",
    "class pvc/data ssd",
    "claim-template sts/db data ssd",
    "default-class ssd",
    "copy-class ssd fast",
    "reuse pv-1",
    "unpin pvc/data",
    "scoring MostAllocated",
    "pool default limit cpu=96",
    "pool default limit memory-",
    "pool default allow kubernetes.io/arch=arm64",
    "pool default require team=web,data",
    "pool default min-values node.kubernetes.io/instance-type=2",
    "pool default taint dedicated=batch:NoSchedule",
    "pool default taint dedicated-",
    "pool default startup-taint agent-not-ready=true:NoExecute",
    "autoscaler off",
    "drain n1 n2",
    "drain pool general",
    "cordon -l zone in (a,b),!gpu",
    "taint -l zone in (a,b) dedicated=db:NoSchedule",
    "label pool general tier=1",
    "lose pool general",
    "finish job/train",
    "requeue job/train queue=research",
    "requeue job/train active=false",
    "queue research quota a100:nvidia.com/gpu=16",
    "queue research borrowing-limit cpu-",
    "queue research preempt LowerPriority",
    "queue ml/research hold",
];
const SYNONYMS: [(&str, &str); 1] = [("submit job.yaml", "apply job.yaml")];

fn shop() -> Arc<Cluster> {
    let pod = asking("1", json!({}));
    settled(
        nodes(2).into_iter().chain([deployment("web", 2, &pod), workload(Kind::StatefulSet, "db", json!({}), &pod)]),
    )
}

#[test]
fn every_form_of_step_prints_as_it_was_written() {
    for text in EXAMPLES {
        assert_eq!(text.parse::<Step>().unwrap().to_string(), *text);
    }
    for (synonym, text) in SYNONYMS {
        assert_eq!(synonym.parse::<Step>().unwrap().to_string(), text);
    }
    for form in Step::forms() {
        let mut all = EXAMPLES.iter().copied().chain(SYNONYMS.map(|(synonym, _)| synonym));
        assert!(all.any(|text| text.split(' ').next() == Some(form.verb())), "{form:?}");
    }
}

#[test]
fn a_mistyped_step_names_the_word_suggests_the_right_one_and_changes_nothing() {
    let mut scenario = run(&shop(), &["cordon n2"]);
    for (text, message) in [
        ("drian n1", r#""drian" is not a step; did you mean "drain"?"#),
        ("drain m1", r#""m1" is not a node in this cluster; did you mean "n1"?"#),
        (
            "scale deploy/wbe 3",
            r#""deploy/wbe" is not a pod or a workload in this cluster; did you mean "shop/deploy/web"?"#,
        ),
        (
            "scale deplyo/web 3",
            r#""deplyo/web" is not a pod or a workload in this cluster; did you mean "shop/deploy/web"?"#,
        ),
        ("scale db-0 3", r#""db-0" is not the controller to change; did you mean "shop/sts/db"?"#),
        ("scale web many", r#""many" is not a number of replicas up to 150000"#),
        ("request web memroy=1Gi", r#""memroy" is not a resource; did you mean "memory"?"#),
        ("request web ap:cpu=1", r#""ap" is not one of its containers; did you mean "app"?"#),
        (
            "taint n1 a:NoShedule",
            r#""NoShedule" is not NoSchedule, NoExecute or PreferNoSchedule; did you mean "NoSchedule"?"#,
        ),
        ("lose zoen a", r#""zoen" is not node or zone; did you mean "zone"?"#),
        ("scale web", "the step is incomplete; write: scale WORKLOAD REPLICAS"),
        ("evict db-0 db-1", r#""db-1" is one word too many; write: evict POD"#),
        ("drain pool nope", r#""nope" is not a pool that has nodes"#),
        ("label web app-", "the selector of shop/deploy/web can't be changed, and it needs the label app=web"),
    ] {
        let error = text.parse().and_then(|step| scenario.push(step, &CancelToken::default())).unwrap_err();
        assert_eq!((error.to_string().as_str(), scenario.steps().len()), (message, 1));
    }
}

#[test]
fn completion_offers_what_the_cluster_has() {
    let cluster = shop();
    for (prefix, lines) in [
        ("dr", &["drain"][..]),
        ("drain ", &["drain n1", "drain n2", "drain pool", "drain -l"]),
        ("scale we", &["scale shop/deploy/web"]),
        ("evict db", &["evict shop/db-0"]),
        ("lose zone ", &["lose zone a", "lose zone b"]),
        ("add 2 nodes like n1 in b", &["add 2 nodes like n1 in b"]),
        ("request web app:c", &["request web app:cpu="]),
    ] {
        assert_eq!(complete(prefix, &cluster), lines);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn mangled_text_is_a_step_or_an_error_and_never_a_panic(
        text in prop::sample::select(EXAMPLES),
        index in any::<prop::sample::Index>(),
        cut in 0..6_usize,
        inserted in r#"[ /=:,!*"é9a-]{0,3}"#,
    ) {
        let index = index.index(text.len());
        let mangled = format!("{}{inserted}{}", &text[..index], &text[(index + cut).min(text.len())..]);
        let cluster = shop();
        let head = mangled.rsplit_once(' ').map_or("", |(head, _)| head);
        prop_assert!(complete(&mangled, &cluster).iter().all(|line| line.starts_with(head)));
        if let Ok(step) = mangled.parse::<Step>() {
            let mut scenario = start(&cluster);
            let taken = scenario.push(step, &CancelToken::default()).is_ok();
            prop_assert_eq!(scenario.steps().len(), usize::from(taken));
        }
    }
}
