//! A pretend API server, for the faults that a real one won't produce on demand. It holds pods and nodes, speaks JSON
//! over plain HTTP, and doubles as a proxy that leads only to itself.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Kubeconfig, Unpend, manifests};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub time: Instant,
}

impl Request {
    pub fn resource(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    pub fn is_watch(&self) -> bool {
        self.parameter("watch").is_some()
    }

    /// The full list, as opposed to a watch, a count, a probe or the first look at unscheduled pods.
    pub fn lists(&self, resource: &str) -> bool {
        let is_count = self.parameter("limit") == Some("1");
        let is_partial = self.is_watch() || is_count || self.query.contains("nodeName") || self.is_probe();
        self.resource() == resource && !is_partial && !self.path.contains("metrics")
    }

    fn is_probe(&self) -> bool {
        self.query.contains("unpend-probe")
    }

    pub fn token(&self) -> &str {
        self.headers.get("authorization").map_or("", |value| value.trim_start_matches("Bearer "))
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

/// What to send in place of the proper reply.
#[derive(Clone)]
pub enum Answer {
    /// A 429 asks for a pause of one second.
    Status(u16),
    /// The first half of the proper reply, with nothing in HTTP to show that more should follow.
    Half,
    Silence,
    Body(String),
}

type Mischief = Box<dyn FnMut(&Request) -> Option<Answer> + Send>;

struct State {
    /// By resource and name.
    objects: BTreeMap<(String, String), Value>,
    /// Each event with its resource. Its resource version is its position, from 1.
    history: Vec<(String, Value)>,
    /// A watch from before this version is refused.
    oldest: usize,
    git_version: &'static str,
    mischief: Mischief,
    requests: Vec<Request>,
    stopped: bool,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Stub {
    pub address: String,
    shared: Arc<Shared>,
}

impl Stub {
    /// With the objects of `fixtures/incident.yaml`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            objects: BTreeMap::new(),
            history: Vec::new(),
            oldest: 0,
            git_version: "v1.34.3",
            mischief: Box::new(|_| None),
            requests: Vec::new(),
            stopped: false,
        };
        let shared = Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() });
        let stub = Self { address: listener.local_addr().unwrap().to_string(), shared: shared.clone() };
        for object in manifests(include_str!("../fixtures/incident.yaml")) {
            stub.put(&object);
        }
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.state().stopped) {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&stream));
            }
        });
        stub
    }

    pub fn kubeconfig(&self) -> Kubeconfig {
        Kubeconfig::new(&format!("http://{}", self.address))
    }

    pub fn unpend(&self) -> Unpend {
        Unpend::with(&self.kubeconfig())
    }

    /// Lets `mischief` answer any request from now on.
    pub fn misbehave(&self, mischief: impl FnMut(&Request) -> Option<Answer> + Send + 'static) {
        self.shared.state().mischief = Box::new(mischief);
    }

    pub fn behave(&self) {
        self.misbehave(|_| None);
    }

    pub fn requests(&self, wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.shared.state().requests.iter().filter(|request| wanted(request)).cloned().collect()
    }

    pub fn put(&self, object: &Value) {
        self.change(|state| state.record("MODIFIED", object.clone()));
    }

    pub fn delete_pod(&self, name: &str) {
        self.change(|state| state.delete_pod(name));
    }

    /// Deletes a pod without telling any watch. They all end with 410 instead.
    pub fn delete_pod_unseen(&self, name: &str) {
        self.change(|state| {
            state.delete_pod(name);
            state.oldest = state.history.len();
        });
    }

    pub fn upgrade(&self, git_version: &'static str) {
        self.shared.state().git_version = git_version;
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.state());
        self.shared.changed.notify_all();
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.change(|state| state.stopped = true);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(&self.address);
    }
}

impl State {
    fn record(&mut self, action: &str, mut object: Value) {
        let resource = format!("{}s", object["kind"].as_str().unwrap().to_lowercase());
        object["metadata"]["resourceVersion"] = json!((self.history.len() + 1).to_string());
        self.history.push((resource.clone(), json!({ "type": action, "object": object })));
        let key = (resource, object["metadata"]["name"].as_str().unwrap().to_owned());
        if action == "DELETED" {
            self.objects.remove(&key)
        } else {
            self.objects.insert(key, object)
        };
    }

    fn delete_pod(&mut self, name: &str) {
        self.record("DELETED", self.objects[&("pods".to_owned(), name.to_owned())].clone());
    }

    fn body(&self, request: &Request) -> String {
        if request.path == "/version" {
            return json!({ "gitVersion": self.git_version }).to_string();
        }
        if let Some(document) = discovery(&request.path) {
            return document.to_string();
        }
        let is_asked_for = |(resource, _): &(String, String), object: &Value| {
            request.path == format!("/api/v1/{resource}")
                && !request.is_probe()
                && (!request.query.contains("nodeName") || object["spec"]["nodeName"].is_null())
        };
        let items: Vec<_> =
            self.objects.iter().filter(|(key, object)| is_asked_for(key, object)).map(|(_, o)| o).collect();
        let metadata = json!({ "resourceVersion": self.history.len().to_string() });
        json!({ "kind": "List", "metadata": metadata, "items": items }).to_string()
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let request = read_request(stream).ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut state = self.state();
        state.requests.push(request.clone());
        let (answer, body) = ((state.mischief)(&request), state.body(&request));
        drop(state);
        let mut send = |code: u16, body: &str| {
            let pause = if code == 429 { "Retry-After: 1\r\n" } else { "" };
            let head = format!("HTTP/1.1 {code} X\r\nContent-Type: application/json\r\nConnection: close\r\n{pause}");
            stream.write_all(format!("{head}\r\n{body}").as_bytes())
        };
        match answer {
            Some(Answer::Status(code)) => send(code, &status(code).to_string()),
            Some(Answer::Half) => send(200, &body[..body.len() / 2]),
            Some(Answer::Body(body)) => send(200, &body),
            Some(Answer::Silence) => io::copy(&mut stream, &mut io::sink()).map(drop),
            None if request.method == "CONNECT" => {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").and_then(|()| self.serve(stream))
            }
            None if request.is_watch() => send(200, "").and_then(|()| self.watch(&request, stream)),
            None => send(200, &body),
        }
    }

    fn watch(&self, request: &Request, mut stream: &TcpStream) -> io::Result<()> {
        let mut seen: usize = request.parameter("resourceVersion").unwrap().parse().unwrap();
        let end = request.time + Duration::from_secs(request.parameter("timeoutSeconds").unwrap().parse().unwrap());
        let mut state = self.state();
        while !state.stopped && Instant::now() < end {
            if seen < state.oldest {
                return writeln!(stream, "{}", json!({ "type": "ERROR", "object": status(410) }));
            }
            for (_, event) in state.history[seen..].iter().filter(|(resource, _)| resource == request.resource()) {
                writeln!(stream, "{event}")?;
            }
            seen = state.history.len();
            state = self.changed.wait_timeout(state, end.saturating_duration_since(Instant::now())).unwrap().0;
        }
        Ok(())
    }
}

/// What a server says of itself that has budgets, and two kinds of device resources in earlier versions.
fn discovery(path: &str) -> Option<Value> {
    let served = [
        ("policy/v1", "poddisruptionbudgets"),
        ("resource.k8s.io/v1beta2", "deviceclasses"),
        ("resource.k8s.io/v1beta1", "resourceclaims"),
    ];
    if path == "/apis" {
        let group = |(version, _): (&str, &str)| json!({ "name": version.split('/').next(), "versions": [{ "groupVersion": version }] });
        return Some(json!({ "groups": served.map(group) }));
    }
    let (_, resource) = served.into_iter().find(|(version, _)| path.strip_prefix("/apis/") == Some(version))?;
    Some(json!({ "resources": [{ "name": resource }] }))
}

fn status(code: u16) -> Value {
    json!({ "kind": "Status", "status": "Failure", "code": code, "message": "as the test wished" })
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, rest) = first.split_once(' ')?;
    let target = rest.split(' ').next()?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers = lines.filter_map(header).collect();
    Some(Request { method: method.into(), path: path.into(), query: query.into(), headers, time: Instant::now() })
}

/// A pod in `shop` that is too large for any node.
pub fn stuck_pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name, "namespace": "shop" },
        "spec": { "containers": [{ "name": "main", "image": name, "resources": { "requests": { "cpu": "100" } } }] },
    })
}
