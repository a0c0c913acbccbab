//! Whatever kubeconfig, flags and variables kubectl takes, unpend takes. Each row runs both.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, Gateway, Unpend, free_port, incident};

#[derive(Clone, Copy)]
enum Expected {
    Works,
    /// kubectl fails too. unpend's one line has these words.
    Fails(&'static str),
    /// It works only with kubectl. unpend's one line has these words, and the way round.
    Beyond(&'static str),
}

use Expected::{Beyond, Fails, Works};

struct Row {
    /// Values for the kubeconfig, by JSON pointer. `/cluster` and `/user` stand for those of the context.
    changes: Value,
    flags: String,
    variables: Vec<(&'static str, String)>,
    expected: Expected,
    is_proxied: bool,
}

fn config(changes: Value) -> Row {
    Row { changes, flags: String::new(), variables: Vec::new(), expected: Works, is_proxied: false }
}

impl Row {
    fn flags(self, flags: &str) -> Self {
        Self { flags: flags.to_owned(), ..self }
    }

    fn variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    fn expect(self, expected: Expected) -> Self {
        Self { expected, ..self }
    }

    fn proxied(self) -> Self {
        Self { is_proxied: true, ..self }
    }
}

fn flags(flags: &str) -> Row {
    config(json!({})).flags(flags)
}

/// Certificates that only openssl will make, and a server that shows them to whoever asks by their names.
fn odd_plane() -> ControlPlane {
    const P256: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
    const P521: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-521";
    const ISSUED: &str = "-CA ca.crt -CAkey ca.key";
    const LEAF: &str = "-addext basicConstraints=CA:FALSE";

    let mut plane = incident();
    for (name, how) in [
        ("ana", format!("{P256} {ISSUED} {LEAF}")),
        ("v1", format!("{P256} {ISSUED} -x509v1 -config /dev/null")),
        ("p521", format!("{P521} {ISSUED} {LEAF} -addext subjectAltName=DNS:p521.test")),
        ("own", format!("{P256} -addext basicConstraints=CA:TRUE -addext subjectAltName=DNS:own.test")),
        ("leaf", format!("{P256} {ISSUED} {LEAF} -addext subjectAltName=DNS:leaf.test")),
    ] {
        plane.openssl(&format!(
            "req -x509 -noenc -subj /O=system:masters/CN={name} -keyout {name}.key -out {name}.crt {how}"
        ));
    }
    plane.restart_server_with(&[
        "--tls-sni-cert-key=p521.crt,p521.key:p521.test",
        "--tls-sni-cert-key=own.crt,own.key:own.test",
        "--tls-sni-cert-key=leaf.crt,leaf.key:leaf.test",
    ]);
    for (name, content) in [
        ("token", "admin-token\n"),
        (
            "credential",
            "apiVersion: client.authentication.k8s.io/v1\nkind: ExecCredential\nstatus:\n  token: admin-token\n",
        ),
    ] {
        fs::write(plane.folder().join(name), content).unwrap();
    }
    plane
}

fn rows_of_files(plane: &ControlPlane, plain: &str) -> Vec<Row> {
    let file = |name: &str| plane.folder().join(name);
    let data = |name: &str| BASE64_STANDARD.encode(fs::read(file(name)).unwrap());
    let wrapped = |name: &str| data(name).chars().chunks(64).into_iter().map(String::from_iter).join("\n") + "\n";
    let identity = |name| json!({ "client-certificate": file(&format!("{name}.crt")), "client-key": file(&format!("{name}.key")) });
    let plugin = |command: &str| {
        json!({
            "apiVersion": "client.authentication.k8s.io/v1", "command": command, "args": [file("credential")],
            "env": null, "installHint": null, "provideClusterInfo": null, "interactiveMode": "Never",
        })
    };
    let by_name = |name: &str, authority: &str| {
        config(json!({ "/cluster/tls-server-name": name, "/cluster/certificate-authority": file(authority) }))
    };
    vec![
        config(json!({ "/cluster": { "server": plain } })),
        config(json!({ "/cluster/server": "https://" })).expect(Fails("its server is no address")),
        config(json!({ "/user/token": "admin-\ntoken" })).expect(Fails("line break")),
        config(json!({ "/user": { "tokenFile": file("token") } })),
        config(json!({ "/user": { "token": "stale", "tokenFile": file("token") } })),
        config(json!({ "/user": { "tokenFile": "absent" } })).expect(Fails("tokenFile")),
        config(json!({
            "/cluster/certificate-authority": "", "/cluster/certificate-authority-data": wrapped("ca.crt"),
            "/user": { "client-certificate-data": data("ana.crt") + "\n", "client-key-data": wrapped("ana.key") },
        })),
        config(json!({ "/user": identity("ana"), "/user/token": "", "/user/client-key-data": "" })),
        config(json!({
            "/kind": "", "/contexts/0/context/namespace": "", "/cluster/tls-server-name": "", "/cluster/proxy-url": "",
            "/cluster/certificate-authority-data": "", "/user/username": "", "/user/tokenFile": "", "/user/as": "",
            "/user/client-certificate": "", "/user/client-certificate-data": "", "/user/client-key": "",
        })),
        config(json!({ "/user": { "exec": plugin("cat") } })),
        config(json!({ "/user": { "exec": plugin("cat") }, "/user/exec/interactiveMode": "",
            "/user/exec/apiVersion": "client.authentication.k8s.io/v1beta1", "/user/exec/command": "sed",
            "/user/exec/args": ["s,/v1$,/v1beta1,", file("credential")] })),
        config(json!({ "/user": identity("ana"), "/user/exec": plugin("false") })),
        config(json!({
            "/contexts/1": { "name": "unused", "context": { "user": "test" } }, "/contexts/2": { "name": "bare" },
            "/users/1": { "user": { "token": "other" } }, "/cluster/extensions": [{ "name": "empty", "extension": null }],
            "/preferences": null,
        })),
        config(json!({ "/user": identity("v1") })),
        config(json!({ "/user": identity("p521") })).expect(Beyond("P-521")),
        config(json!({ "/user": identity("ana"), "/user/client-key": file("own.key") }))
            .expect(Fails("is not that of")),
        by_name("own.test", "own.crt"),
        by_name("leaf.test", "leaf.crt"),
        by_name("leaf.test", "own.crt").expect(Fails("TLS")),
        by_name("own.test", "ca.crt").expect(Fails("TLS")),
        by_name("p521.test", "ca.crt").expect(Beyond("P-521")),
    ]
}

fn rows_of_proxies(plane: &ControlPlane, proxy: &str) -> Vec<Row> {
    // An address of this machine that isn't exempt from proxies, as 127.0.0.1 is.
    let server = format!("https://0.0.0.0:{}", plane.port);
    let remote = || config(json!({ "/cluster/server": server, "/cluster/tls-server-name": "127.0.0.1" }));
    vec![
        remote().variable("HTTPS_PROXY", proxy).variable("NO_PROXY", "corp.test,").proxied(),
        remote().variable("https_proxy", &format!("http://{proxy}")).proxied(),
        remote().variable("HTTPS_PROXY", proxy).variable("NO_PROXY", "corp.test, 0.0.0.0/8,"),
        remote().variable("HTTP_PROXY", proxy),
        flags("").variable("HTTPS_PROXY", proxy),
        config(json!({ "/cluster/proxy-url": format!("http://{proxy}") })).variable("NO_PROXY", "*").proxied(),
    ]
}

fn rows_of_flags(plane: &ControlPlane) -> Vec<Row> {
    let (server, folder) = (format!("https://127.0.0.1:{}", plane.port), plane.folder().display());
    let dead = json!({ "server": format!("https://127.0.0.1:{}", free_port()) });
    let test = plane.kubeconfig().to_json()["clusters"][0]["cluster"].take();
    let nothing = || config(json!({ "/clusters": null, "/users": null, "/contexts": null, "/current-context": "" }));
    vec![
        flags("--namespace= --context= --kubeconfig= --as= --token= --server= --cluster= --user="),
        flags("--context=other --context=test -n infra -n shop --request-timeout 1m30s"),
        flags("--request-timeout=0 --disable-compression --cache-dir=cache -v=0 --insecure-skip-tls-verify=false"),
        flags("--disable-compression=true -v 2 --as=ben --as-uid=7 --as-group=system:masters"),
        flags("--as-uid=7").expect(Fails("--as")),
        flags("--cluster=other").expect(Fails("no cluster \"other\"")),
        flags("--user=other").expect(Fails("no user \"other\"")),
        config(json!({ "/user/token": "stale" })).flags("--token=admin-token"),
        config(json!({ "/user": {}, "/users/1": { "name": "root", "user": { "token": "admin-token" } } }))
            .flags("--user=root"),
        config(json!({ "/cluster": dead, "/clusters/1": { "name": "up", "cluster": test } })).flags("--cluster=up"),
        config(json!({ "/cluster": dead })).flags(&format!("-s {server} --insecure-skip-tls-verify")),
        nothing().flags(&format!(
            "--server={server} --certificate-authority={folder}/own.crt --tls-server-name=own.test \
             --client-certificate={folder}/ana.crt --client-key={folder}/ana.key"
        )),
    ]
}

fn changed(mut kubeconfig: Value, changes: &Value) -> Value {
    for (pointer, value) in changes.as_object().unwrap() {
        let steps = pointer.split('/').skip(1).enumerate().flat_map(|step| match step {
            (0, "cluster") => vec!["clusters", "0", "cluster"],
            (0, "user") => vec!["users", "0", "user"],
            (_, step) => vec![step],
        });
        let place = steps.fold(&mut kubeconfig, |parent, step| match (parent, step.parse::<usize>()) {
            (Value::Array(items), Ok(index)) => {
                items.resize(items.len().max(index + 1), Value::Null);
                &mut items[index]
            }
            (parent, _) => &mut parent[step],
        });
        *place = value.clone();
    }
    kubeconfig
}

#[test]
#[ignore = "needs a control plane"]
fn both_programs_reach_the_cluster_or_neither_does() {
    let mut plane = odd_plane();
    let plain = plane.serve_plainly();
    let proxy = Gateway::start(&format!("127.0.0.1:{}", plane.port));
    let rows = [rows_of_files(&plane, &plain), rows_of_proxies(&plane, &proxy.address), rows_of_flags(&plane)];
    let mut faults = Vec::new();
    for Row { changes, flags, variables, expected, is_proxied } in rows.into_iter().flatten() {
        let unpend =
            variables.iter().fold(Unpend::without_kubeconfig(), |own, (name, value)| own.variable(name, value));
        let admin = plane.kubeconfig().user(json!({ "token": "admin-token" })).to_json();
        unpend.write("kubeconfig", &serde_saphyr::to_string(&changed(admin, &changes)).unwrap());
        let flags = flags.split_whitespace().collect_vec();

        let kubectl = unpend.kubectl(&[&["get", "--raw", "/api/v1/pods"], &flags[..]].concat());
        let kubectl_was_proxied = proxy.take_tunnels() > 0;
        let own = unpend.run(&[&["explain"], &flags[..]].concat());
        let says = |words: &str| own.code == Some(2) && own.stderr.lines().count() == 1 && own.stderr.contains(words);
        let is_right = match expected {
            Works => kubectl.code == Some(0) && own.code == Some(1) && own.stdout.contains("checkout"),
            Fails(words) => kubectl.code != Some(0) && says(words),
            Beyond(words) => kubectl.code == Some(0) && says(words) && says("kubectl proxy"),
        };
        let is_routed = [kubectl_was_proxied, proxy.take_tunnels() > 0] == [is_proxied; 2];
        if !is_right || !is_routed || format!("{own:?}").contains("admin-token") {
            faults.push(format!("{changes} {flags:?} {variables:?}\n  kubectl: {}\n  unpend: {own:?}", kubectl.stderr));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs a control plane"]
fn a_token_is_in_no_command_log_or_snapshot_and_the_commands_still_reach_the_cluster() {
    let plane = incident();
    let unpend = Unpend::without_kubeconfig();
    let (server, authority) = (format!("https://127.0.0.1:{}", plane.port), plane.folder().join("ca.crt"));
    let flags = ["-s", &server, "--certificate-authority", authority.to_str().unwrap(), "--token", "admin-token"];
    let report = unpend.explain_stuck(&[&flags[..], &["--log-file", "log"]].concat());
    assert_eq!(unpend.run(&[&flags[..], &["snapshot", "saved.gz", "--log-file", "log"]].concat()).code, Some(0));
    let saved = std::io::read_to_string(flate2::read::GzDecoder::new(fs::File::open(unpend.path("saved.gz")).unwrap()));
    let log = fs::read_to_string(unpend.path("log")).unwrap();
    assert!(log.contains("GET /api/v1/pods") && log.contains("exit status 1"), "{log}");
    for text in [report.to_string(), log, saved.unwrap()] {
        assert!(!text.contains("admin-token"), "{text}");
    }

    let command =
        report["pods"][0]["fixes"].as_array().unwrap().iter().find_map(|fix| fix["commands"][0].as_str()).unwrap();
    assert!(!plane.shell(command).output().unwrap().status.success(), "{command}");
    assert!(plane.shell(command).env("TOKEN", "admin-token").output().unwrap().status.success(), "{command}");
}
