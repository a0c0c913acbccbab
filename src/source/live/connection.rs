//! The one place that sends requests. It keeps the login fresh, and turns every failure into a [`Fault`].

use std::time::{Duration, Instant};

use http::header::{ACCEPT, ACCEPT_ENCODING, DATE, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::Full;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::backoff::Backoff;
use super::clock::Clock;
use super::error::{Error, Fault};
use super::kubeconfig::Target;
use super::login::{Attendance, Credential, Failure, Login};
use super::options::Options;
use super::query::Query;
use super::reply::Reply;
use super::transport::{base, is_loopback};
use crate::model::{Kind, Text, Version};

const VERSION_PATH: &str = "/version";

/// These two add up to the longest that a dead link goes unnoticed.
pub const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(12);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(25);
/// A server may build all of a large list before it sends any. It gives up itself after a minute.
const LARGE_LIST_TIMEOUT: Duration = Duration::from_secs(65);
/// Nothing waits long for usage, and a dead metrics server is common.
const METRICS_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Connection {
    pub target: Target,
    pub clock: Clock,
    options: Options,
    compresses: bool,
    state: Mutex<LoginState>,
}

struct LoginState {
    /// As the kubeconfig had it at the latest login.
    target: Target,
    credential: Credential,
    login: Login,
    /// Counts logins, so that requests that are rejected together cause only one more.
    generation: u64,
    /// A plugin may open a browser each time that it runs, so it isn't run again before then.
    resting: Option<(Instant, Fault)>,
    backoff: Backoff,
}

impl Connection {
    /// Logs in, on the terminal if need be.
    pub async fn open(options: &Options) -> Result<Self, Error> {
        let target = Target::find(options)?;
        log::info!("connecting to {}", target.server());
        let bad = |why| Error::BadContext { name: target.name.clone(), why };
        let credential = match Credential::obtain(&target, Attendance::Attended, None).await {
            Ok(credential) => credential,
            Err(Failure::Config(why)) => return Err(bad(why)),
            Err(Failure::Login(why)) => {
                return Err(Error::Server { server: target.server(), fault: Fault::Login(why) });
            }
        };
        let login = Login::new(&target, &credential).map_err(bad)?;
        let backoff = Backoff::new(Duration::from_secs(3), Duration::from_mins(5));
        let state = LoginState { target: target.clone(), credential, login, generation: 0, resting: None, backoff };
        Ok(Self {
            // Pinned, since `kubectl config use-context` may be run meanwhile.
            options: Options { context: target.context.as_ref().map(Text::to_string), ..options.clone() },
            compresses: !options.disable_compression && !target.cluster.disable_compression,
            target,
            clock: Clock::default(),
            state: Mutex::new(state),
        })
    }

    /// Compression costs more time than it saves if the server is on this machine. A tunnel only looks as if it were.
    pub async fn choose_compression(&mut self) {
        const SLOWEST_LOCAL_PING: Duration = Duration::from_millis(15);

        if self.compresses && is_loopback(&self.target.url) {
            for _ in 0..2 {
                let start = Instant::now();
                if self.ping().await.is_err() || start.elapsed() < SLOWEST_LOCAL_PING {
                    self.compresses = false;
                    break;
                }
            }
        }
    }

    /// The namespace to fall back on.
    pub fn home_namespace(&self) -> Text {
        self.options.namespace.clone().unwrap_or_else(|| self.target.namespace.clone())
    }

    pub fn error(&self, fault: Fault) -> Error {
        match fault {
            Fault::Status { code: StatusCode::FORBIDDEN, message, .. } => {
                Error::PodsForbidden { namespace: self.home_namespace(), why: message }
            }
            fault => Error::Server { server: self.target.server(), fault },
        }
    }

    /// Succeeds if the server is there and knows the user, even if it won't give its version.
    pub async fn ping(&self) -> Result<Option<Version>, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            git_version: String,
        }

        match self.get(VERSION_PATH, "application/json", false, self.time_limit(PING_TIMEOUT)).await {
            Ok(reply) => {
                let info = serde_json::from_slice::<Info>(&reply.small_body().await?);
                Ok(info.map_err(|_| Fault::garbled("/version gives no version"))?.git_version.parse().ok())
            }
            Err(fault) if fault.code().is_some() && !fault.needs_login() => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    pub async fn list(&self, query: &Query) -> Result<Reply, Fault> {
        let get = |limit| self.list_within(query, limit);
        match query.kind {
            Kind::Pod | Kind::Node => tokio::select! {
                reply = get(LARGE_LIST_TIMEOUT) => reply,
                fault = self.falls_silent() => Err(fault),
            },
            Kind::NodeMetrics => get(METRICS_TIMEOUT).await,
            _ => get(REQUEST_TIMEOUT).await,
        }
    }

    /// Unless the user has set a limit of their own.
    pub async fn list_within(&self, query: &Query, limit: Duration) -> Result<Reply, Fault> {
        self.get(&query.path(), query.accepts(), self.compresses, self.time_limit(limit)).await
    }

    /// One of the server's small JSON documents about itself.
    pub async fn document<T: DeserializeOwned>(&self, path: &str) -> Result<T, Fault> {
        const MAX_BYTES: usize = 4 << 20;
        let reply = self.get(path, "application/json", self.compresses, self.time_limit(PING_TIMEOUT)).await?;
        serde_json::from_slice(&reply.body_up_to(MAX_BYTES).await?).map_err(Fault::garbled)
    }

    /// Never compressed: a compressor holds events back until it has enough of them.
    pub async fn watch(&self, query: &Query, limit: Duration) -> Result<Reply, Fault> {
        self.get(&query.path(), query.accepts(), false, limit).await
    }

    /// Lets go of idle connections, which after a break in the link may all be dead without knowing it.
    pub async fn reconnect(&self) {
        let mut state = self.state.lock().await;
        if let Ok(login) = Login::new(&state.target, &state.credential) {
            state.login = login;
        }
    }

    async fn falls_silent(&self) -> Fault {
        loop {
            tokio::time::sleep(PING_INTERVAL).await;
            if let Err(fault) = self.ping().await {
                return fault;
            }
        }
    }

    fn time_limit(&self, usual: Duration) -> Duration {
        self.options.request_timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(usual)
    }

    async fn get(&self, path: &str, accept: &str, compress: bool, limit: Duration) -> Result<Reply, Fault> {
        let send = async |login: Login| {
            let started = Instant::now();
            let reply = self.send(login, path, accept, compress, limit).await;
            match &reply {
                Ok(_) => log::debug!("GET {path}: OK in {:.0?}", started.elapsed()),
                Err(fault) => log::debug!("GET {path}: {fault}, in {:.0?}", started.elapsed()),
            }
            reply
        };
        let (login, generation) = self.login(None).await?;
        match send(login).await {
            Err(fault) if fault.needs_login() => send(self.login(Some((generation, fault))).await?.0).await,
            // Some proxies give anyone the version, so that is no proof of a good login.
            Ok(reply) if path != VERSION_PATH => {
                let mut state = self.state.lock().await;
                state.backoff.reset();
                state.resting = None;
                Ok(reply)
            }
            outcome => outcome,
        }
    }

    async fn send(
        &self,
        login: Login,
        path: &str,
        accept: &str,
        compress: bool,
        limit: Duration,
    ) -> Result<Reply, Fault> {
        let request = Request::get(base(&self.target.url) + path)
            .header(ACCEPT, accept)
            .header(ACCEPT_ENCODING, if compress { "gzip" } else { "identity" })
            .header(USER_AGENT, concat!("unpend/", env!("CARGO_PKG_VERSION")));
        let mut request = request.body(Full::default()).map_err(Fault::garbled)?;
        request.headers_mut().extend(login.headers);
        let started = Instant::now();
        let response = tokio::time::timeout(limit, login.client.send(request)).await;
        let response = response.map_err(|_| Fault::Timeout(limit))??;
        // An error may be a gateway's, by a clock of its own.
        let date = response.headers().get(DATE).filter(|_| response.status().is_success());
        if let Some(date) = date.and_then(|date| date.to_str().ok()) {
            self.clock.set(date, started.elapsed());
        }
        Reply::new(response, limit.min(self.time_limit(REQUEST_TIMEOUT))).await
    }

    /// Logs in again first if the login has expired, or is the one that was `rejected`.
    async fn login(&self, rejected: Option<(u64, Fault)>) -> Result<(Login, u64), Fault> {
        let mut state = self.state.lock().await;
        let expired = state.credential.expires.is_some_and(|time| time <= chrono::Utc::now());
        let reason = match rejected {
            Some((generation, fault)) if generation == state.generation => fault,
            _ if expired => Fault::Login(Text::constant("the login has expired")),
            _ => return Ok((state.login.clone(), state.generation)),
        };
        if let Some((_, fault)) = state.resting.as_ref().filter(|(until, _)| Instant::now() < *until) {
            return Err(fault.clone());
        }
        log::info!("logging in again: {reason}");
        let renewed = self.renew(&mut state).await;
        let until = Instant::now() + state.backoff.next_pause();
        state.resting = Some((until, renewed.clone().err().unwrap_or(reason)));
        renewed.map(|()| (state.login.clone(), state.generation))
    }

    /// The kubeconfig is read again, since many tools log in by writing a new token or certificate there.
    async fn renew(&self, state: &mut LoginState) -> Result<(), Fault> {
        let found = Target::find(&self.options).ok().filter(|target| target.url == self.target.url);
        let target = found.unwrap_or_else(|| state.target.clone());
        let credential = Credential::obtain(&target, Attendance::Unattended, Some(&state.credential)).await;
        let credential = credential.map_err(|(Failure::Config(why) | Failure::Login(why))| Fault::Login(why))?;
        state.login = Login::new(&target, &credential).map_err(Fault::Login)?;
        (state.target, state.credential) = (target, credential);
        state.generation += 1;
        Ok(())
    }
}
