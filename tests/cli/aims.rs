//! Fixes go to whoever owns the field: an operator, a tool that deploys, or something at admission.

use std::fmt::Write;
use std::fs::File;

use serde_json::Value;

use crate::support::{fixture, unpend};

/// The name of each case, with the options that read it.
fn cases() -> Vec<(String, [String; 4])> {
    let files =
        std::fs::read_dir(fixture("aims")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files.filter(|name| name != "node.yaml").collect();
    names.sort();
    let input = |name: &str| ["-f", "aims/node.yaml", "-f", &format!("aims/{name}")].map(str::to_owned);
    names.into_iter().map(|name| (name.clone(), input(&name))).collect()
}

fn run(args: &[&str], input: &[String]) -> crate::support::Run {
    unpend(&args.iter().copied().chain(input.iter().map(String::as_str)).collect::<Vec<_>>())
}

fn stuck_pod(input: &[String]) -> Value {
    run(&["explain", "-o", "json"], input).json()["pods"][0].take()
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

#[test]
fn each_owner_gets_the_change_in_its_own_way() {
    let mut text = String::new();
    for (name, input) in cases() {
        let pod = stuck_pod(&input);
        let owners: Vec<_> =
            pod["owners"].as_array().unwrap().iter().map(|own| own["kind"].as_str().unwrap()).collect();
        writeln!(text, "# {name}: {} · {}", pod["summary"].as_str().unwrap(), owners.join(" < ")).unwrap();
        for fix in
            pod["fixes"].as_array().unwrap().iter().filter(|fix| !fix["steps"][0].as_str().unwrap().starts_with("add "))
        {
            writeln!(text, "{}", fix["summary"].as_str().unwrap()).unwrap();
            let places = fix["lasting"]
                .as_array()
                .unwrap()
                .iter()
                .map(|lasting| ("lasts in", lasting["place"].as_str().unwrap()));
            let commands =
                ["commands", "undo"].map(|field| strings(&fix[field]).into_iter().map(move |line| (field, line)));
            let why = fix["whyNoCommands"].as_str().map(|why| ("none", why));
            for (label, line) in places.chain(why).chain(commands.into_iter().flatten()) {
                writeln!(text, "  {label}: {line}").unwrap();
            }
        }
        text.push('\n');
    }
    insta::assert_snapshot!(text);
}

#[test]
fn the_lasting_change_comes_before_the_pause_and_the_patch() {
    insta::assert_snapshot!(unpend(&["explain", "-f", "aims/node.yaml", "-f", "aims/argo-cd.yaml"]).stdout);
}

#[test]
fn the_steps_of_every_fix_clear_its_pod() {
    for (name, input) in cases() {
        for fix in stuck_pod(&input)["fixes"].as_array().unwrap() {
            let outcome = run(&[&["whatif"], &strings(&fix["steps"])[..]].concat(), &input);
            assert_eq!(outcome.code, 0, "{name}: {}{}", outcome.stdout, outcome.stderr);
        }
    }
}

fn text_of(snapshot: &str) -> String {
    std::io::read_to_string(flate2::read::GzDecoder::new(File::open(snapshot).unwrap())).unwrap()
}

#[test]
fn a_snapshot_gives_the_same_fixes_and_holds_no_password() {
    let folder = tempfile::tempdir().unwrap();
    for (name, input) in cases() {
        let [plain, redacted] = ["plain", "redacted"]
            .map(|sort| folder.path().join(format!("{name}-{sort}.json.gz")).to_str().unwrap().to_owned());
        assert_eq!(
            (run(&["snapshot", &plain], &input).code, run(&["snapshot", &redacted, "--redact"], &input).code),
            (0, 0)
        );
        let [original, saved, hidden] =
            [stuck_pod(&input), stuck_pod(&["-f".into(), plain.clone()]), stuck_pod(&["-f".into(), redacted.clone()])];
        assert_eq!((&saved["fixes"], &saved["owners"]), (&original["fixes"], &original["owners"]), "{name}");
        let kinds = |pod: &Value| pod["owners"].as_array().unwrap().len();
        assert_eq!(kinds(&hidden), kinds(&original), "{name}");
        assert!(!text_of(&plain).contains("hunter2"), "{name}");
        assert!(!text_of(&redacted).contains("git.example.com"), "{name}");
    }
}
