//! An HTTP client for one server: its proxy, its TLS, and gzip.

mod proxy;
mod tls;

pub use proxy::{Proxy, is_loopback};
pub use tls::{Identity, Trust};

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};
use tower_http::decompression::Decompression;

use super::error::{Fault, first_line};
use crate::model::Text;

pub type Body = UnsyncBoxBody<Bytes, BoxError>;

#[derive(Clone)]
pub struct Client(BoxCloneSyncService<Request<Full<Bytes>>, Response<Body>, BoxError>);

pub struct Route<'a> {
    pub url: &'a Uri,
    pub proxy: Option<&'a Proxy>,
    pub trust: Trust,
    /// The name that the server's certificate has, if not that in its address.
    pub server_name: Option<&'a str>,
    pub identity: Option<&'a Identity>,
}

impl Client {
    pub fn new(Route { url, proxy, trust, server_name, identity }: Route<'_>) -> Result<Self, Text> {
        let is_secure = |url: &Uri| url.scheme_str() == Some("https");
        // Where nothing is encrypted, a machine without trusted authorities will do.
        let trust = if is_secure(url) || proxy.is_some_and(|own| is_secure(&own.url)) { trust } else { Trust::Anyone };
        let config = tls::config(&trust, identity)?;
        let name = server_name.map(|name| ServerName::try_from(name.to_owned()));
        let name = name.transpose().map_err(|_| "its tls-server-name is no host name")?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        Ok(match proxy {
            None => Self::over(secure(tcp, config, name)),
            Some(proxy) if proxy.is_socks() => {
                let mut socks = SocksV5::new(proxy.url.clone(), tcp);
                if let Some((user, password)) = proxy.login() {
                    socks = socks.with_auth(user, password);
                }
                Self::over(secure(socks, config, name))
            }
            Some(proxy) => {
                let mut tunnel = Tunnel::new(proxy.url.clone(), secure(tcp, config.clone(), None));
                if let Some((user, password)) = proxy.login() {
                    tunnel = tunnel.with_auth(basic_login(&user, &password)?);
                }
                Self::over(secure(tunnel, config, name))
            }
        })
    }

    fn over(connector: impl Connect + Clone + Send + Sync + 'static) -> Self {
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        let client = Decompression::new(builder.pool_timer(TokioTimer::new()).build(connector));
        let boxed = client.map_response(|response: Response<_>| response.map(BodyExt::boxed_unsync));
        Self(BoxCloneSyncService::new(boxed.map_err(BoxError::from)))
    }

    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Body>, Fault> {
        self.0.clone().oneshot(request).await.map_err(|error| fault(&*error))
    }
}

/// The telling cause lies under several layers that say nothing.
fn fault(error: &(dyn std::error::Error + 'static)) -> Fault {
    // An `io::Error` leaves the error that it wraps out of its sources.
    let causes = std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(own) => own.get_ref().map(|inner| inner as _),
        None => error.source(),
    });
    let root = causes.last().unwrap_or(error);
    if let Some(error) = root.downcast_ref() {
        return tls::beyond_us(error).map_or_else(|| Fault::Tls(first_line(&error.to_string())), Fault::TlsBeyondUs);
    }
    match root.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::ConnectionRefused) => Fault::Unreachable(Text::constant("connection refused")),
        _ => Fault::Unreachable(first_line(&root.to_string())),
    }
}

fn secure<C>(connector: C, config: ClientConfig, name: Option<ServerName<'static>>) -> HttpsConnector<C> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(config).https_or_http();
    if let Some(name) = name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    builder.enable_http1().wrap_connector(connector)
}

pub fn basic_login(user: &str, password: &str) -> Result<HeaderValue, Text> {
    authorization("Basic", &BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub fn authorization(scheme: &str, credential: &str) -> Result<HeaderValue, Text> {
    let value = HeaderValue::try_from(format!("{scheme} {credential}"));
    let mut value = value.map_err(|_| "its token has a line break or another control character in it")?;
    value.set_sensitive(true);
    Ok(value)
}

/// The host and the port, without any password that the URL holds.
pub fn address(url: &Uri) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host().unwrap_or_default())
}

/// All of the URL that leads to the API, without any password.
pub fn base(url: &Uri) -> String {
    format!("{}://{}{}", url.scheme_str().unwrap_or("http"), address(url), url.path().trim_end_matches('/'))
}
