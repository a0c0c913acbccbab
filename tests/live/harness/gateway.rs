//! What stands between unpend and a server in real life, with faults on demand. It leads only to the server it is given.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use chrono::{TimeDelta, Utc};

use super::Kubeconfig;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// With a page of its own, to every request.
    Refuse(u16),
    /// Watches stay open, and nothing comes through, not even their end.
    StallWatches,
    /// Watches end on time, without their events.
    SwallowEvents,
    /// Each reply ends after so many bytes.
    Cut(usize),
}

struct State {
    server: String,
    fault: Option<Fault>,
    clock_lead: TimeDelta,
    open: Vec<TcpStream>,
    tunnels: usize,
    stopped: bool,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

pub struct Gateway {
    pub address: String,
    shared: Shared,
}

impl Gateway {
    /// For a server that speaks plain HTTP, or as a proxy for any.
    pub fn start(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (server, clock_lead) = (server.to_owned(), TimeDelta::zero());
        let state = State { server, fault: None, clock_lead, open: Vec::new(), tunnels: 0, stopped: false };
        let shared = Shared(Arc::new(Mutex::new(state)));
        let gateway = Self { address: listener.local_addr().unwrap().to_string(), shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.state().stopped) {
                let shared = shared.clone();
                thread::spawn(move || {
                    let _ = shared.serve(&client);
                    let _ = client.shutdown(Shutdown::Both);
                });
            }
        });
        gateway
    }

    pub fn kubeconfig(&self) -> Kubeconfig {
        Kubeconfig::new(&format!("http://{}", self.address))
    }

    /// Connections that are open stay so, and a watch that has stalled never recovers.
    pub fn set(&self, fault: Option<Fault>) {
        self.shared.state().fault = fault;
    }

    pub fn cut_connections(&self) {
        for client in self.shared.state().open.drain(..) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    pub fn lead_to(&self, server: &str) {
        server.clone_into(&mut self.shared.state().server);
        self.cut_connections();
    }

    pub fn set_clock(&self, lead: TimeDelta) {
        self.shared.state().clock_lead = lead;
    }

    /// How often it has been used as a proxy since this was last asked.
    pub fn take_tunnels(&self) -> usize {
        std::mem::take(&mut self.shared.state().tunnels)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.shared.state().stopped = true;
        self.cut_connections();
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(&self.address);
    }
}

/// Without the headers that the gateway sets itself.
fn read_head(reader: &mut impl BufRead) -> io::Result<String> {
    let is_own = |line: &str| ["connection:", "date:", "host:"].iter().any(|own| line.to_lowercase().starts_with(own));
    let lines = reader.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let lines: Vec<String> = lines.collect::<io::Result<_>>()?;
    Ok(lines.into_iter().filter(|line| !is_own(line)).map(|line| line + "\r\n").collect())
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn serve(&self, mut client: &TcpStream) -> io::Result<()> {
        let request = read_head(&mut BufReader::new(client))?;
        let mut state = self.state();
        if let Some(Fault::Refuse(code)) = state.fault {
            return write!(client, "HTTP/1.1 {code} X\r\nConnection: close\r\n\r\n<h1>No route</h1>");
        }
        state.open.push(client.try_clone()?);
        let mut server = &TcpStream::connect(&state.server)?;
        if request.starts_with("CONNECT") {
            state.tunnels += 1;
            drop(state);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return thread::scope(|scope| {
                scope.spawn(move || io::copy(&mut client, &mut server).and_then(|_| server.shutdown(Shutdown::Both)));
                io::copy(&mut server, &mut client).and_then(|_| client.shutdown(Shutdown::Both))
            });
        }
        let date = (Utc::now() + state.clock_lead).format("%a, %d %b %Y %T GMT");
        drop(state);
        // In HTTP/1.0 a body has no chunks, so that it stays well-formed however much of it is held back.
        write!(server, "{}Host: localhost\r\n\r\n", request.replacen("HTTP/1.1", "HTTP/1.0", 1))?;
        let mut reply = BufReader::new(server);
        write!(client, "{}Date: {date}\r\n\r\n", read_head(&mut reply)?)?;
        self.relay(&mut reply, client, request.contains("watch=true"))
    }

    fn relay(&self, reply: &mut impl Read, mut client: &TcpStream, is_watch: bool) -> io::Result<()> {
        let (mut buffer, mut sent) = (vec![0; 1 << 16], 0);
        loop {
            let count = reply.read(&mut buffer)?;
            let fault = self.state().fault;
            match fault {
                Some(Fault::StallWatches) if is_watch => return io::copy(&mut client, &mut io::sink()).map(drop),
                Some(Fault::SwallowEvents) if is_watch => return io::copy(reply, &mut io::sink()).map(drop),
                Some(Fault::Cut(limit)) if sent + count > limit => {
                    return client.write_all(&buffer[..limit.saturating_sub(sent)]);
                }
                _ if count == 0 => return Ok(()),
                _ => client.write_all(&buffer[..count])?,
            }
            sent += count;
        }
    }
}
