//! The administrator's side of a control plane: raw requests, and loading manifests.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use http::Request;
use http_body_util::BodyExt;
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{PATIENCE, wait_for};

/// The objects of a YAML text.
pub fn manifests(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

pub struct Api {
    client: kube::Client,
    runtime: Runtime,
    /// By `apiVersion` and kind: the plural, and whether it is namespaced.
    resources: RefCell<HashMap<(String, String), (String, bool)>>,
    /// By kind and name.
    uids: RefCell<HashMap<(String, String), Value>>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

impl Api {
    pub fn new(kubeconfig: &Value) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut config = kube::Config::try_from(Kubeconfig::from_yaml(&kubeconfig.to_string()).unwrap()).unwrap();
        config.proxy_url = None;
        config.default_retry = false;
        let client = runtime.block_on(async { kube::Client::try_from(config) }).unwrap();
        Self { client, runtime, resources: RefCell::default(), uids: RefCell::default() }
    }

    /// The error starts with the status code, if there is one.
    pub fn send(&self, request: &Request<Vec<u8>>) -> Result<Vec<u8>, String> {
        // The server answers 429 while a kind's cache is still starting, and also to an eviction that it denies.
        wait_for("the server to stop throttling", || match self.send_once(request.clone()) {
            Err(error) if error.starts_with("429") && !error.contains("/eviction") => Err(error),
            outcome => Ok(outcome),
        })
    }

    fn send_once(&self, request: Request<Vec<u8>>) -> Result<Vec<u8>, String> {
        let what = format!("{} {}", request.method(), request.uri());
        let exchange = async {
            let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
            Ok::<_, kube::Error>((head.status, body.collect_bytes().await?))
        };
        match self.runtime.block_on(async { tokio::time::timeout(PATIENCE, exchange).await }) {
            Ok(Ok((status, body))) if status.is_success() => Ok(body.into()),
            Ok(Ok((status, body))) => Err(format!("{status}: {what}: {}", String::from_utf8_lossy(&body))),
            Ok(Err(error)) => Err(format!("{what}: {error}")),
            Err(_) => Err(format!("{what}: no answer")),
        }
    }

    /// Fetches a list as protobuf and throws it away unread.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn download(&self, path: &str) {
        let request = Request::get(path).header("Accept", "application/vnd.kubernetes.protobuf");
        let request = request.header("Accept-Encoding", "identity").body(Vec::new().into()).unwrap();
        self.runtime.block_on(async {
            let mut reply = self.client.send(request).await.unwrap();
            assert!(reply.status().is_success(), "{path}: {}", reply.status());
            while reply.body_mut().frame().await.transpose().unwrap().is_some() {}
        });
    }

    /// JSON both ways. A PATCH is a merge patch, and a null `body` is none.
    pub fn request(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let media = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(path).header("Content-Type", media).body(body).unwrap();
        self.send(&request).map(|reply| serde_json::from_slice(&reply).unwrap_or_default())
    }

    pub fn get(&self, path: &str) -> Value {
        self.request("GET", path, &Value::Null).unwrap()
    }

    pub fn patch(&self, path: &str, changes: &Value) {
        self.request("PATCH", path, changes).unwrap();
    }

    /// At once: there is no kubelet to end a pod.
    pub fn delete(&self, path: &str) {
        self.request("DELETE", path, &json!({ "gracePeriodSeconds": 0 })).unwrap();
    }

    /// The path of a kind's objects: in one namespace, or in all.
    pub fn collection(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> String {
        let root = if api_version == "v1" { "/api/v1".to_owned() } else { format!("/apis/{api_version}") };
        let discover = || {
            let served = self.request("GET", &root, &Value::Null)?;
            let is_it = |resource: &&Value| resource["kind"] == kind && !text(&resource["name"]).contains('/');
            let found = served["resources"].as_array().into_iter().flatten().find(is_it).ok_or("not served")?;
            Ok((text(&found["name"]), found["namespaced"] == true))
        };
        let mut resources = self.resources.borrow_mut();
        let (plural, namespaced) =
            resources.entry((api_version.to_owned(), kind.to_owned())).or_insert_with(|| wait_for(kind, discover));
        match namespace.filter(|_| *namespaced) {
            Some(namespace) => format!("{root}/namespaces/{namespace}/{plural}"),
            None => format!("{root}/{plural}"),
        }
    }

    /// Creates an object with its status, and returns its path. The uid of an owner that was created before may be
    /// left out. A `deletionTimestamp` leaves the object terminating.
    pub fn create(&self, manifest: &Value) -> String {
        let (mut object, kind) = (manifest.clone(), text(&manifest["kind"]));
        let metadata = object["metadata"].as_object_mut().unwrap();
        let terminating = metadata.remove("deletionTimestamp").is_some();
        for owner in metadata.get_mut("ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
            if owner["uid"].is_null() {
                let known = self.uids.borrow().get(&(text(&owner["kind"]), text(&owner["name"]))).cloned();
                owner["uid"] = known.unwrap_or_else(|| owner["name"].clone());
            }
        }
        let (name, namespace) = (text(&metadata["name"]), manifest["metadata"]["namespace"].as_str());
        let collection = self.collection(&text(&manifest["apiVersion"]), &kind, namespace.or(Some("default")));
        let path = format!("{collection}/{name}");
        let made = match self.request("POST", &collection, &object) {
            Err(error) if kind == "Namespace" && error.starts_with("409") => self.request("PATCH", &path, &object),
            made => made,
        };
        if !manifest["status"].is_null() && made.is_ok() && kind != "Node" {
            self.patch(&format!("{path}/status"), &json!({ "status": manifest["status"] }));
        }
        self.uids.borrow_mut().insert((kind, name), made.unwrap()["metadata"]["uid"].take());
        if terminating {
            self.request("DELETE", &path, &json!({ "gracePeriodSeconds": 86_400 })).unwrap();
        }
        path
    }

    /// Creates the namespaces that the objects are in, then the objects in their order.
    pub fn load(&self, objects: &[Value]) {
        let namespaces: BTreeSet<_> =
            objects.iter().map(|object| object["metadata"]["namespace"].as_str().unwrap_or("default")).collect();
        for name in namespaces {
            self.create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }));
        }
        for object in objects {
            self.create(object);
        }
    }
}
