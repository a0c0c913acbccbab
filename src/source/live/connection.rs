//! The one place that sends requests. It keeps the login fresh, and turns every failure into a [`Fault`].

use serde::de::DeserializeOwned;
use std::time::{Duration, Instant};

use http::header::{ACCEPT, ACCEPT_ENCODING, USER_AGENT};
use http::{Request, StatusCode};
use kube::client::{AuthError, Body};
use kube::{Client, Config};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::backoff::Backoff;
use super::error::{Error, Fault, first_line};
use super::kubeconfig::Target;
use super::login::{Attendance, Login, log_in};
use super::options::Options;
use super::query::Query;
use super::reply::Reply;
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
    options: Options,
    compresses: bool,
    credentials: Mutex<Credentials>,
}

struct Credentials {
    login: Login,
    client: Client,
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
        let login = log_in(target.config.clone(), Attendance::Attended).await;
        let login = login.map_err(|fault| Error::Server { server: target.server(), fault })?;
        let client = new_client(&login.config).map_err(|why| Error::BadContext { name: target.name(), why })?;
        let backoff = Backoff::new(Duration::from_secs(3), Duration::from_mins(5));
        Ok(Self {
            // Pinned, since `kubectl config use-context` may be run meanwhile.
            options: Options { context: target.context.as_ref().map(Text::to_string), ..options.clone() },
            target,
            compresses: true,
            credentials: Mutex::new(Credentials { login, client, generation: 0, resting: None, backoff }),
        })
    }

    /// Compression costs more time than it saves if the server is on this machine. A tunnel only looks as if it were.
    pub async fn choose_compression(&mut self) {
        const SLOWEST_LOCAL_PING: Duration = Duration::from_millis(15);

        if matches!(self.target.config.cluster_url.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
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
        self.options.namespace.clone().unwrap_or_else(|| Text::new(&self.target.config.default_namespace))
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
        let path = query.path();
        let get = |limit| self.get(&path, query.accepts(), self.compresses, self.time_limit(limit));
        match query.kind {
            Kind::Pod | Kind::Node => tokio::select! {
                reply = get(LARGE_LIST_TIMEOUT) => reply,
                fault = self.falls_silent() => Err(fault),
            },
            Kind::NodeMetrics => get(METRICS_TIMEOUT).await,
            _ => get(REQUEST_TIMEOUT).await,
        }
    }

    /// One of the server's small JSON documents about itself.
    pub async fn document<T: DeserializeOwned>(&self, path: &str) -> Result<T, Fault> {
        const MAX_BYTES: usize = 4 << 20;
        let reply = self.get(path, "application/json", self.compresses, self.time_limit(PING_TIMEOUT)).await?;
        serde_json::from_slice(&reply.body_up_to(MAX_BYTES).await?).map_err(Fault::garbled)
    }

    /// Never compressed: a compressor holds events back until it has enough of them.
    pub async fn watch(&self, query: &Query) -> Result<Reply, Fault> {
        self.get(&query.path(), query.accepts(), false, self.time_limit(REQUEST_TIMEOUT)).await
    }

    /// Lets go of idle connections, which after a break in the link may all be dead without knowing it.
    pub async fn reconnect(&self) {
        let mut credentials = self.credentials.lock().await;
        if let Ok(client) = new_client(&credentials.login.config) {
            credentials.client = client;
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
        let send = async |client: Client| {
            let mut request = Request::get(path)
                .header(ACCEPT, accept)
                .header(USER_AGENT, concat!("unpend/", env!("CARGO_PKG_VERSION")));
            if !compress {
                request = request.header(ACCEPT_ENCODING, "identity");
            }
            let request = request.body(Body::empty()).map_err(Fault::garbled)?;
            let response = tokio::time::timeout(limit, client.send(request)).await;
            let response = response.map_err(|_| Fault::Timeout(limit))?;
            let response = response.map_err(|error| Fault::of_transport(&error))?;
            Reply::new(response, limit.min(self.time_limit(REQUEST_TIMEOUT))).await
        };
        let (client, generation) = self.client(None).await?;
        match send(client).await {
            Err(fault) if fault.needs_login() => send(self.client(Some((generation, fault))).await?.0).await,
            // Some proxies give anyone the version, so that is no proof of a good login.
            Ok(reply) if path != VERSION_PATH => {
                let mut credentials = self.credentials.lock().await;
                credentials.backoff.reset();
                credentials.resting = None;
                Ok(reply)
            }
            outcome => outcome,
        }
    }

    /// Logs in again first if the login has expired, or is the one that was `rejected`.
    async fn client(&self, rejected: Option<(u64, Fault)>) -> Result<(Client, u64), Fault> {
        let mut credentials = self.credentials.lock().await;
        let expired = credentials.login.expires.is_some_and(|time| time <= chrono::Utc::now());
        let reason = match rejected {
            Some((generation, fault)) if generation == credentials.generation => fault,
            _ if expired => Fault::Login(Text::constant("the login has expired")),
            _ => return Ok((credentials.client.clone(), credentials.generation)),
        };
        if let Some((_, fault)) = credentials.resting.as_ref().filter(|(until, _)| Instant::now() < *until) {
            return Err(fault.clone());
        }
        let renewed = self.renew().await;
        let until = Instant::now() + credentials.backoff.next_pause();
        credentials.resting = Some((until, renewed.as_ref().err().cloned().unwrap_or(reason)));
        (credentials.login, credentials.client) = renewed?;
        credentials.generation += 1;
        Ok((credentials.client.clone(), credentials.generation))
    }

    /// The kubeconfig is read again, since many tools log in by writing a new token or certificate there.
    async fn renew(&self) -> Result<(Login, Client), Fault> {
        let same_server = |config: &Config| config.cluster_url == self.target.config.cluster_url;
        let config = Target::find(&self.options).ok().map(|target| target.config).filter(same_server);
        let login = log_in(config.unwrap_or_else(|| self.target.config.clone()), Attendance::Unattended).await?;
        let client = new_client(&login.config).map_err(Fault::Login)?;
        Ok((login, client))
    }
}

fn new_client(config: &Config) -> Result<Client, Text> {
    Client::try_from(config.clone()).map_err(|error| match error {
        // kube's own words for these two hold the command's output and the proxy's password.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, .. }) => format!("its auth-provider {cmd} failed").into(),
        kube::Error::ProxyProtocolUnsupported { .. } => Text::constant("its proxy is not http, https or socks5"),
        error => first_line(&error.to_string()),
    })
}
