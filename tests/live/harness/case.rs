//! A case on the real controllers. It has a namespace, and nodes of 2 cores that only its pods select.

use std::process::Stdio;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{ControlPlane, kubelet, wait_for};

const CONTROLLERS: &str = "deployment,replicaset,statefulset,job,disruption,persistentvolume-binder,garbagecollector";

pub struct Case<'a> {
    pub plane: &'a ControlPlane,
    pub name: &'static str,
}

pub fn plane() -> ControlPlane {
    let mut plane = ControlPlane::start();
    plane.start_scheduler(json!({ "podMaxBackoffSeconds": 1 }), &[]);
    plane.start_controllers(CONTROLLERS, &["--pvclaimbinder-sync-period=1s"]);
    plane
}

pub fn object(api_version: &str, kind: &str, spec: &Value) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "app" }, "spec": spec })
}

impl<'a> Case<'a> {
    pub fn new(plane: &'a ControlPlane, name: &'static str) -> Self {
        let case = Self { plane, name };
        plane.api.create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }));
        case.add_node(name);
        case
    }

    pub fn add_node(&self, name: &str) {
        let metadata = json!({ "name": name, "labels": { "case": self.name, "kubernetes.io/hostname": name } });
        let status = json!({ "allocatable": { "cpu": "2", "memory": "8Gi", "pods": "9" }, "conditions": [{ "type": "Ready", "status": "True" }] });
        self.plane.api.create(&json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status }));
    }

    pub fn template(&self, app: &str, cpu: &str) -> Value {
        let container = json!({ "name": "app", "image": "app", "resources": { "requests": { "cpu": cpu } } });
        json!({ "metadata": { "labels": { "app": app } }, "spec": { "containers": [container], "nodeSelector": { "case": self.name } } })
    }

    pub fn workload(&self, kind: &str, name: &str, cpu: &str) -> Value {
        let mut workload = object(
            "apps/v1",
            kind,
            &json!({ "selector": { "matchLabels": { "app": name } }, "template": self.template(name, cpu) }),
        );
        workload["metadata"]["name"] = name.into();
        workload
    }

    pub fn job(&self) -> Value {
        let mut job = object("batch/v1", "Job", &json!({ "template": self.template("app", "3") }));
        job["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
        job
    }

    /// Returns its path.
    pub fn create(&self, mut object: Value) -> String {
        object["metadata"]["namespace"] = self.name.into();
        self.plane.api.create(&object)
    }

    /// Plays the kubelets and a provisioner for a moment, and returns the pods.
    pub fn tend(&self) -> Vec<Value> {
        let pods =
            self.plane.api.get(&format!("/api/v1/namespaces/{}/pods", self.name))["items"].as_array().unwrap().clone();
        for pod in &pods {
            kubelet::tend(&self.plane.api, pod);
        }
        kubelet::provision_volumes(&self.plane.api);
        pods
    }

    #[track_caller]
    pub fn comes_to(&self, running: usize, stuck: usize) -> Vec<Value> {
        wait_for(self.name, || {
            let pods = self.tend();
            let count = |is_it: fn(&Value) -> bool| {
                pods.iter().filter(|pod| is_it(pod) && pod["metadata"]["deletionTimestamp"].is_null()).count()
            };
            let counts = [
                count(|pod| pod["status"]["phase"] == "Running"),
                count(|pod| pod["status"]["conditions"][0]["reason"] == "Unschedulable"),
                pods.len(),
            ];
            if counts == [running, stuck, running + stuck] { Ok(pods) } else { Err(format!("{counts:?}")) }
        })
    }

    /// The one whose summary has these words. Only its own options lead its commands to the cluster.
    #[track_caller]
    pub fn fix(&self, words: &str) -> Value {
        let kubeconfig = self.plane.admin_kubeconfig();
        let unpend = self.plane.unpend("viewer");
        wait_for(words, || {
            let report = unpend.explain_stuck(&["-n", self.name, "--kubeconfig", kubeconfig.to_str().unwrap()]);
            let mut fixes = report["pods"][0]["fixes"].as_array().unwrap().iter();
            fixes
                .find(|fix| fix["summary"].as_str().unwrap().contains(words))
                .cloned()
                .ok_or_else(|| report.to_string())
        })
    }

    /// Calls `watch` with the pods for as long as they run. Returns what the one that failed has said.
    pub fn run_watching(&self, commands: &Value, mut watch: impl FnMut(&[Value])) -> Result<(), String> {
        let script = commands.as_array().unwrap().iter().map(|command| command.as_str().unwrap()).join(" && ");
        assert_ne!(script, "");
        let mut shell = self.plane.shell(&script).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_for(&script, || {
            watch(&self.tend());
            shell.try_wait().unwrap().ok_or_else(String::new)
        });
        let output = shell.wait_with_output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
    }

    pub fn run(&self, commands: &Value) -> Result<(), String> {
        self.run_watching(commands, |_| {})
    }

    /// The fix gets the one stuck pod running, and its undo brings back what there was.
    #[track_caller]
    pub fn is_mended_and_undone(&self, words: &str, running: usize) {
        self.comes_to(running, 1);
        let fix = self.fix(words);
        self.run(&fix["commands"]).unwrap();
        self.comes_to(running + 1, 0);
        self.run(&fix["undo"]).unwrap();
    }
}
