//! A scheduler extender that takes notes and says no, so that the scheduler shows its verdicts and acts on none.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::Deserialize;
use serde_json::{Value, json};

use super::oracle::{EVICTING, SCORING, key};

/// What the scheduler first showed of each pod. Its later attempts see a cluster that has moved on.
#[derive(Default)]
pub struct Notes {
    /// The extender is only called when there is some such node.
    pub feasible: HashMap<String, BTreeSet<String>>,
    /// The uids of the victims, by node.
    pub victims: HashMap<String, BTreeMap<String, Vec<String>>>,
}

pub struct Extender {
    address: SocketAddr,
    notes: Arc<Mutex<Notes>>,
}

impl Extender {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, notes) = (listener.local_addr().unwrap(), Arc::<Mutex<Notes>>::default());
        let shared = Arc::downgrade(&notes);
        std::thread::spawn(move || {
            for (stream, notes) in listener.incoming().flatten().map_while(|stream| Some((stream, shared.upgrade()?))) {
                // The scheduler may be stopped in the middle of a call.
                serve(&stream, &notes).ok();
            }
        });
        Self { address, notes }
    }

    /// Its entry in the scheduler's configuration.
    pub fn settings(&self) -> Value {
        json!({
            "urlPrefix": format!("http://{}", self.address),
            "nodeCacheCapable": true,
            "httpTimeout": "60s",
            "filterVerb": "filter",
            "preemptVerb": "preempt",
            "bindVerb": "bind",
        })
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap()
    }
}

impl Drop for Extender {
    /// Wakes the thread, which ends on finding its notes gone.
    fn drop(&mut self) {
        self.notes = Arc::default();
        TcpStream::connect(self.address).ok();
    }
}

fn serve(mut stream: &TcpStream, notes: &Mutex<Notes>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let call: Value = serde_json::from_reader(reader.take(length.unwrap_or(0)))?;
    let mut notes = notes.lock().unwrap();
    let reply = match head[0].split(' ').nth(1) {
        Some("/filter") => notes.filter(&call),
        Some("/preempt") => notes.preempt(&call),
        _ => json!({"Error": "vetoed"}),
    }
    .to_string();
    let length = reply.len();
    stream.write_all(
        format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{reply}").as_bytes(),
    )
}

impl Notes {
    fn filter(&mut self, call: &Value) -> Value {
        let (pod, nodes) = (&call["Pod"], BTreeSet::<String>::deserialize(&call["NodeNames"]).unwrap());
        let is_first = !self.feasible.contains_key(&key(pod));
        self.feasible.entry(key(pod)).or_insert_with(|| nodes.clone());
        if is_first && pod["spec"]["schedulerName"] == SCORING {
            return json!({"NodeNames": nodes});
        }
        let vetoes: BTreeMap<_, _> = nodes.iter().map(|node| (node, "vetoed")).collect();
        json!({"NodeNames": [], "FailedAndUnresolvableNodes": vetoes})
    }

    fn preempt(&mut self, call: &Value) -> Value {
        let (pod, candidates) = (&call["Pod"], &call["NodeNameToMetaVictims"]);
        let uids = |victims: &Value| {
            victims["Pods"]
                .as_array()
                .unwrap()
                .iter()
                .map(|victim| victim["UID"].as_str().unwrap().to_owned())
                .collect()
        };
        let by_node = candidates.as_object().unwrap().iter().map(|(node, victims)| (node.clone(), uids(victims)));
        self.victims.entry(key(pod)).or_insert_with(|| by_node.collect());
        let allowed = if pod["spec"]["schedulerName"] == EVICTING { candidates } else { &json!({}) };
        json!({"NodeNameToMetaVictims": allowed})
    }
}
