//! Broken and hostile input.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::Index;

use super::{CLUSTER, error, gzip, items, list, tar, try_read, zip};

#[track_caller]
fn assert_error(bytes: impl AsRef<[u8]>, start: &str) {
    let error = error(bytes);
    assert!(error.starts_with(start), "{error}");
}

fn line_of(text: &str, part: &str) -> usize {
    text.lines().position(|line| line.contains(part)).unwrap() + 1
}

#[test]
fn a_fault_is_named_with_its_place() {
    let json = format!("{:#}", list());
    let line = line_of(&json, "1500m");
    assert_error(
        json.replace(r#""1500m","#, "1500m,"),
        &format!("dump, line {line}: not valid JSON: expected `,` or `}}`"),
    );
    assert_error(&json[..json.find("1500m").unwrap()], &format!("dump, line {line}: the file is cut off"));
    assert_error(
        format!("{json}\nError from server"),
        &format!("dump, line {}: not valid JSON", json.lines().count() + 1),
    );

    let line = line_of(CLUSTER, "1500m");
    let pod = line_of(CLUSTER, "name: ledger-7d4b9c-fkdwz") - 3;
    assert_error(CLUSTER.replace("1500m, ", "1500m]"), &format!("dump, line {line}: not valid YAML"));
    assert_eq!(
        error(CLUSTER.replace("1500m", "1,5").replace("memory: 1Gi", "memory: 1GB")),
        format!(
            "dump, line {pod}: Pod payments/ledger-7d4b9c-fkdwz: spec.containers[0].resources.requests.memory: \
             \"1GB\" is not a quantity such as 250m, 2 or 512Mi; mend or remove that object"
        )
    );
    assert_error(tar(&[("a/pods.json", r#"{"kind": ["#.to_owned())]), "dump/a/pods.json, line 1: the file is cut off");
}

#[test]
fn a_quote_or_bracket_too_few_is_found_where_it_is_missing() {
    let json = format!("{:#}", list());
    let line = line_of(&json, "1500m");
    assert_error(json.replace(r#""1500m""#, r#""1500m"#), &format!("dump, line {line}: not valid JSON"));
    assert_error(json.replace(r#""1500m""#, r#"{"1500m""#), &format!("dump, line {line}: not valid JSON"));
}

#[test]
fn lines_are_counted_across_buffers_and_the_first_fault_is_the_one_named() {
    let good = items().iter().map(|item| format!("{item:#}\n")).join("").repeat(200);
    let bad = "{\"kind\": \"Pod\",\n\"spec\": {}}\n";
    let line = good.lines().count() + 1;
    assert_error(
        format!("{good}{bad}{good}{bad}{{"),
        &format!("dump, line {line}: Pod: missing field `metadata.name`"),
    );
}

#[test]
fn what_is_not_a_dump_says_what_to_run() {
    for (text, cause) in [
        ("Name:         web\nNamespace:    shop\n", "this is the output of `kubectl describe`"),
        ("NAME   READY   STATUS\nweb    0/1     Pending\n", "this is a table from `kubectl get`"),
        ("web    0/1     Pending\n", "expected a Kubernetes object"),
        (r#"{"kind":"Status","apiVersion":"v1","code":403}"#, "no Kubernetes objects found"),
        ("replicas: 3\n", "no Kubernetes objects found"),
        ("", "no Kubernetes objects found"),
    ] {
        let error = error(text);
        assert!(error.contains(cause) && error.contains("kubectl get nodes,pods -A -o json"), "{error}");
    }
    assert_error("metadata: {name: a}", "dump, line 1: an object has no kind");
    assert_error("kind: Pod\nmetadata: {name: a}\nkind: Pod\n", "dump, line 3: not valid YAML: a second kind");
    assert_error(b"\x28\xb5\x2f\xfd", "dump: this is a zstd file");
}

#[test]
fn a_misspelled_type_is_not_passed_over() {
    let with = |version, kind| error(format!("{CLUSTER}---\n{{apiVersion: {version}, kind: '{kind}'}}"));
    for kind in ["pod", "Pods", "Pod.", " Pod ", "Pdo"] {
        assert!(with("v1", kind).ends_with("did you mean Pod in v1?"), "{kind}");
    }
    assert!(with("v1", "Deployment").ends_with("no kind \"Deployment\" in v1; did you mean Deployment in apps/v1?"));
    assert!(with("v1", "Ｐｏｄ").contains("is not the name of a kind"));
}

#[test]
fn a_list_that_is_cut_off_anywhere_is_refused() {
    let tree = [("cluster.json", list().to_string())];
    let whole: [Vec<u8>; 5] =
        [list().to_string().into(), CLUSTER.trim_end().into(), gzip(CLUSTER), gzip(tar(&tree)), zip(&tree)];
    for (form, bytes) in whole.iter().enumerate() {
        for length in (0..bytes.len() - "List".len()).step_by(23) {
            assert!(try_read(&bytes[..length]).is_err(), "form {form}, cut to {length} bytes");
        }
    }
}

#[test]
fn the_limits_hold() {
    let laughs = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).join("");
    for (bytes, limit) in [
        (format!("a0: &a0 lol\n{laughs}").into_bytes(), "aliases expand"),
        (format!("a: {}", "[".repeat(100_000)).into_bytes(), "nested deeper"),
        (format!("a:\n{}", "- ".repeat(100_000)).into_bytes(), "nested deeper"),
        (format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)).into_bytes(), "nested deeper"),
        ((0..9).fold(CLUSTER.into(), |bytes, _| gzip(bytes)), "layers"),
        ([gzip(r#"{"a":""#), gzip(vec![b'a'; 1 << 20]).repeat(2000)].concat(), "unpacks to more"),
        (format!(r#"{{"a":"{}"}}"#, "a".repeat(65 << 20)).into_bytes(), "one object is larger"),
    ] {
        let error = error(bytes);
        assert!(error.contains(limit), "{limit}: {error}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn mangled_input_gives_a_cluster_or_one_plain_line(
        form in 0..5,
        edits in prop::collection::vec((any::<Index>(), 0..40_usize, r#"[\[\]{}",:&*<|>#\n\t\x00\x1b0-9a-c é-]{0,4}|9{30}"#), 1..4),
    ) {
        let tree = [("cluster.yaml", CLUSTER.to_owned())];
        let mut bytes = match form {
            0 => CLUSTER.into(),
            1 => format!("{:#}", list()).into(),
            2 => items().iter().join("\n").into(),
            3 => tar(&tree),
            _ => zip(&tree),
        };
        for (place, length, text) in edits {
            let index = place.index(bytes.len());
            bytes.splice(index..bytes.len().min(index + length), text.bytes());
        }
        if let Err(error) = try_read(bytes) {
            let line = error.to_string();
            prop_assert!(line.starts_with("dump") && !line.contains(char::is_control) && line.len() < 2000, "{line}");
        }
    }
}
