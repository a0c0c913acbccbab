//! A real etcd and kube-apiserver, with kube-scheduler and kube-controller-manager on demand. There is no kubelet.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use rcgen::KeyPair;
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::pki::Authority;
use super::process::{Process, free_port, program};
use super::{Api, Kubeconfig, Unpend, manifests, wait_for};

/// `viewer` has no rights until a test gives it some.
const TOKENS: &str = "admin-token,admin,1,system:masters\nviewer-token,viewer,2\n";
const AUDIT_POLICY: &str = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, users: [viewer]}]}";

pub struct ControlPlane {
    pub api: Api,
    pub authority: Authority,
    // Dropped in this order, so that nothing writes to the folder while it is removed.
    plain_proxy: Option<Process>,
    controllers: Option<Process>,
    scheduler: Option<Process>,
    server: Option<Process>,
    _etcd: Process,
    folder: TempDir,
    pub port: u16,
    pub etcd_url: String,
    flags: &'static [&'static str],
}

impl ControlPlane {
    /// Returns once the API server is ready.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With further flags for the API server.
    pub fn start_with(flags: &'static [&'static str]) -> Self {
        let (folder, authority, port) = (TempDir::new().unwrap(), Authority::new(), free_port());
        let (server, accounts) = (authority.issue("kube-apiserver"), KeyPair::generate().unwrap());
        let admin = kubeconfig(folder.path(), port).user(json!({ "token": "admin-token" })).to_json();
        for (name, content) in [
            ("ca.crt", authority.certificate()),
            ("ca.key", authority.key()),
            ("server.crt", server.certificate),
            ("server.key", server.key),
            ("accounts.pub", accounts.public_key_pem()),
            ("accounts.key", accounts.serialize_pem()),
            ("tokens.csv", TOKENS.to_owned()),
            ("audit.yaml", format!("---\n{AUDIT_POLICY}")),
            ("admin.kubeconfig", admin.to_string()),
        ] {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let arguments = [
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            &format!("--listen-client-urls={etcd_url}"),
            &format!("--advertise-client-urls={etcd_url}"),
            &format!("--listen-peer-urls={peer_url}"),
            &format!("--initial-advertise-peer-urls={peer_url}"),
            &format!("--initial-cluster=default={peer_url}"),
        ];
        let mut etcd = Process::start("etcd", folder.path(), &arguments);
        wait_for("etcd", || {
            etcd.assert_running();
            std::net::TcpStream::connect(etcd_url.trim_start_matches("http://")).map_err(|error| error.to_string())
        });
        let api = Api::new(&admin);
        let (plain_proxy, controllers, scheduler, server) = (None, None, None, None);
        let mut plane = Self {
            api,
            authority,
            plain_proxy,
            controllers,
            scheduler,
            server,
            _etcd: etcd,
            folder,
            port,
            etcd_url,
            flags,
        };
        plane.start_server();
        plane
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    /// For this server, with no credentials yet.
    pub fn kubeconfig(&self) -> Kubeconfig {
        kubeconfig(self.folder(), self.port)
    }

    /// As `admin` or `viewer`.
    pub fn unpend(&self, user: &str) -> Unpend {
        Unpend::with(&self.kubeconfig().user(json!({ "token": format!("{user}-token") })))
    }

    pub fn start_server(&mut self) {
        /// Starting takes a server seconds of CPU, and it gives up if that is spread too thin.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let arguments = [
            &format!("--etcd-servers={}", self.etcd_url),
            &format!("--secure-port={}", self.port),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=https://127.0.0.1",
            "--authorization-mode=RBAC",
            "--audit-policy-file=audit.yaml",
            "--audit-log-path=audit.log",
            "--allow-privileged",
            // These wait for controllers and kubelets that aren't here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
        ];
        let mut server = Process::start("kube-apiserver", self.folder(), &[&arguments, self.flags].concat());
        wait_for("kube-apiserver", || {
            server.assert_running();
            self.api.request("GET", "/readyz", &Value::Null)
        });
        self.server = Some(server);
    }

    pub fn restart_server_with(&mut self, flags: &'static [&'static str]) {
        self.flags = flags;
        self.kill_server();
        self.start_server();
    }

    /// Returns the address at which the server answers `admin` over plain HTTP.
    pub fn serve_plainly(&mut self) -> String {
        let port = free_port();
        let arguments = ["proxy", "--kubeconfig=admin.kubeconfig", &format!("--port={port}")];
        self.plain_proxy = Some(Process::start("kubectl", self.folder(), &arguments));
        let address = format!("127.0.0.1:{port}");
        wait_for("kubectl proxy", || std::net::TcpStream::connect(&address).map_err(|error| error.to_string()));
        address
    }

    /// In the server's folder.
    pub fn openssl(&self, arguments: &str) {
        let output = program("openssl", self.folder()).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "openssl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn kill_server(&mut self) {
        self.server = None;
    }

    pub fn signal_server(&self, signal: Signal) {
        self.server.as_ref().unwrap().signal(signal);
    }

    /// `settings` are the fields of a `KubeSchedulerConfiguration`. Returns the path of its log, which starts empty.
    pub fn start_scheduler(&mut self, mut settings: Value, flags: &[&str]) -> PathBuf {
        self.stop_scheduler();
        settings["apiVersion"] = json!("kubescheduler.config.k8s.io/v1");
        settings["kind"] = json!("KubeSchedulerConfiguration");
        settings["leaderElection"] = json!({ "leaderElect": false });
        settings["clientConnection"] = json!({ "kubeconfig": self.admin_kubeconfig(), "qps": 2000, "burst": 2000 });
        fs::write(self.folder().join("scheduler.json"), settings.to_string()).unwrap();
        let arguments = [&["--config=scheduler.json", "--secure-port=0"], flags].concat();
        self.scheduler.insert(Process::start("kube-scheduler", self.folder.path(), &arguments)).log.clone()
    }

    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn scheduler_pid(&self) -> u32 {
        self.scheduler.as_ref().unwrap().child.id()
    }

    pub fn stop_scheduler(&mut self) {
        self.scheduler = None;
    }

    /// `controllers` as in kube-controller-manager's flag, such as `deployment,replicaset`.
    pub fn start_controllers(&mut self, controllers: &str, flags: &[&str]) {
        let controllers = format!("--controllers={controllers}");
        let arguments = ["--kubeconfig=admin.kubeconfig", "--leader-elect=false", "--secure-port=0", &controllers];
        self.controllers =
            Some(Process::start("kube-controller-manager", self.folder(), &[&arguments, flags].concat()));
    }

    /// Waits until the scheduler has turned the pod down, and returns its words.
    pub fn scheduler_message(&self, namespace: &str, name: &str) -> String {
        wait_for("the scheduler's verdict", || {
            let pod = self.api.get(&format!("/api/v1/namespaces/{namespace}/pods/{name}"));
            pod["status"]["conditions"][0]["message"].as_str().map(str::to_owned).ok_or_else(|| pod.to_string())
        })
    }

    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let mut command = program("kubectl", self.folder());
        let output = command.arg("--kubeconfig=admin.kubeconfig").args(arguments).output().unwrap();
        assert!(output.status.success(), "kubectl {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// With a schema that takes anything.
    pub fn install_kind(&self, api_version: &str, kind: &str, plural: &str) {
        self.define_kind(api_version, kind, plural, "Namespaced");
    }

    pub fn install_global_kind(&self, api_version: &str, kind: &str, plural: &str) {
        self.define_kind(api_version, kind, plural, "Cluster");
    }

    fn define_kind(&self, api_version: &str, kind: &str, plural: &str, scope: &str) {
        let (group, version) = api_version.split_once('/').unwrap();
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        self.api.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.{group}") },
            "spec": {
                "group": group,
                "scope": scope,
                "names": { "plural": plural, "kind": kind },
                "versions": [{ "name": version, "served": true, "storage": true, "schema": schema, "subresources": { "status": {} } }],
            },
        }));
    }

    pub fn shipped_role() -> Value {
        manifests(include_str!("../../../assets/rbac.yaml")).remove(0)
    }

    /// Gives `viewer` a ClusterRole that is called `unpend`.
    pub fn bind_role(&self, role: &Value) {
        self.api.create(role);
        self.kubectl(&["create", "clusterrolebinding", "unpend", "--clusterrole=unpend", "--user=viewer"]);
        self.wait_for_rights("pods", "");
    }

    /// The server takes a moment to hear of a new binding for `viewer`. `resource` is as kubectl takes it.
    pub fn wait_for_rights(&self, resource: &str, namespace: &str) {
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let attributes = json!({ "verb": "list", "group": group, "resource": resource, "namespace": namespace });
        let review = json!({ "spec": { "user": "viewer", "resourceAttributes": attributes } });
        wait_for("the binding", || {
            let answer = self.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)?;
            if answer["status"]["allowed"] == true { Ok(()) } else { Err(answer.to_string()) }
        });
    }

    /// A shell that has kubectl, and no kubeconfig.
    pub fn shell(&self, script: &str) -> Command {
        let kubectl = PathBuf::from(program("kubectl", self.folder()).get_program());
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().env("HOME", self.folder()).env("KUBECONFIG", self.folder().join("absent"));
        shell.env("PATH", kubectl.parent().unwrap()).current_dir(self.folder()).args(["-c", script]);
        shell
    }

    /// Every request that `viewer` has made, as the server recorded it.
    pub fn audit_log(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.folder().join("audit.log")).unwrap();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn kubeconfig(folder: &Path, port: u16) -> Kubeconfig {
    Kubeconfig::new(&format!("https://127.0.0.1:{port}")).cluster("certificate-authority", json!(folder.join("ca.crt")))
}

/// Two nodes, and the pod `shop/checkout` that the scheduler has found no room for.
pub fn incident() -> ControlPlane {
    let mut plane = ControlPlane::start();
    plane.api.load(&manifests(include_str!("../fixtures/incident.yaml")));
    plane.start_scheduler(json!({}), &[]);
    plane.scheduler_message("shop", "checkout");
    plane
}
