//! Finding the server and the user, by kubectl's rules.

mod file;

pub use file::{AuthProvider, Cluster, InteractiveMode, OidcSettings, Plugin, User, find, parse_yaml, read_document};

use std::path::Path;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use file::{Context, Kubeconfig};
use http::Uri;
use itertools::Itertools;

use super::error::{Error, first_line};
use super::options::{Options, Overrides};
use super::transport::{Proxy, Trust, address, base};
use crate::model::Text;

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

#[derive(Clone)]
pub struct Target {
    pub url: Uri,
    pub proxy: Option<Proxy>,
    pub cluster: Cluster,
    pub user: User,
    pub namespace: Text,
    /// `None` inside a pod, or where flags say it all.
    pub context: Option<Text>,
    pub name: Text,
}

/// The names of the kubeconfig's contexts, sorted.
pub fn contexts(options: &Options) -> Result<Vec<Text>, Error> {
    Ok(Kubeconfig::read(&file::paths(options))?.unwrap_or_default().context_names())
}

/// What the kubeconfig or the pod says, before any flag has its say.
struct Found {
    context: Option<Text>,
    cluster: Cluster,
    user: User,
    namespace: Option<String>,
}

impl Target {
    pub fn find(options: &Options) -> Result<Self, Error> {
        let overrides = &options.overrides;
        let Found { context, mut cluster, mut user, namespace } = match Found::in_kubeconfig(options) {
            Err(error @ (Error::NoKubeconfig(_) | Error::NoContexts(_)))
                if options.kubeconfig.is_none() && options.context.is_none() =>
            {
                Found::in_pod().ok_or(error)??
            }
            found => found?,
        };
        override_cluster(&mut cluster, overrides);
        override_user(&mut user, options)?;

        let url = cluster.server.as_deref().ok_or("its cluster has no server").and_then(parse_server);
        // Another server must not pass for the context's own.
        let given = overrides.server.as_ref().and(url.as_ref().ok()).map(address).or(overrides.cluster.clone());
        let name = given.map(Text::from).or(context.clone()).unwrap_or(Text::constant("in-cluster"));
        let bad = |why: &str| Error::BadContext { name: name.clone(), why: why.into() };
        let url = url.map_err(bad)?;
        if !cluster.server.as_ref().is_some_and(|server| server.contains("://")) {
            // No one has asked for a login to travel unencrypted.
            user = User::default();
        }
        let proxy = Proxy::choose(&url, cluster.proxy_url.as_deref(), |name| env::var(name).ok()).map_err(bad)?;
        let namespace = Text::new(namespace.as_deref().unwrap_or("default"));
        Ok(Self { url, proxy, cluster, user, namespace, context, name })
    }

    /// The server's address and the proxy's, without any password that their URLs hold.
    pub fn server(&self) -> Text {
        let proxy = self.proxy.as_ref().map(|proxy| format!(" through the proxy {}", address(&proxy.url)));
        let name = if self.name == address(&self.url).as_str() { "the server" } else { &self.name };
        format!("{name} at {}{}", address(&self.url), proxy.unwrap_or_default()).into()
    }

    pub fn authority(&self) -> Result<Option<Vec<u8>>, Text> {
        let Cluster { certificate_authority: path, certificate_authority_data: data, .. } = &self.cluster;
        load("certificate-authority", data.as_deref(), path.as_deref())
    }

    pub fn trust(&self) -> Result<Trust, Text> {
        if self.cluster.insecure_skip_tls_verify {
            return Ok(Trust::Anyone);
        }
        Ok(self.authority()?.map_or(Trust::System, Trust::Authorities))
    }
}

impl Found {
    fn in_kubeconfig(options: &Options) -> Result<Self, Error> {
        let (paths, overrides) = (file::paths(options), &options.overrides);
        let all_paths = || Text::from(paths.iter().map(|path| path.display()).join(" or "));
        let needs_context = overrides.server.is_none() && overrides.cluster.is_none();
        let kubeconfig = match Kubeconfig::read(&paths)? {
            None if needs_context || options.kubeconfig.is_some() => return Err(Error::NoKubeconfig(all_paths())),
            found => found.unwrap_or_default(),
        };
        let known = kubeconfig.context_names();
        let chosen = options.context.as_ref().or(kubeconfig.current_context.as_ref());
        let context = match (chosen, chosen.and_then(|name| kubeconfig.context(name))) {
            (_, Some(context)) => context.clone(),
            _ if !needs_context && options.context.is_none() => Context::default(),
            _ if known.is_empty() => return Err(Error::NoContexts(all_paths())),
            (Some(name), None) => return Err(Error::UnknownContext { name: Text::new(name), known }),
            (None, None) => return Err(Error::NoCurrentContext { known }),
        };
        let missing = |sort, name: &str| Error::NoSuchEntry { sort, name: name.into() };
        let cluster_name = overrides.cluster.as_ref().unwrap_or(&context.cluster);
        let cluster = match kubeconfig.cluster(cluster_name) {
            None if overrides.server.is_none() => return Err(missing("cluster", cluster_name)),
            found => found.cloned().unwrap_or_default(),
        };
        let user = match &overrides.user {
            Some(name) => kubeconfig.user(name).ok_or_else(|| missing("user", name))?.clone(),
            None => kubeconfig.user(&context.user).cloned().unwrap_or_default(),
        };
        let name = chosen.filter(|name| kubeconfig.context(name).is_some()).map(|name| Text::new(name));
        Ok(Self { context: name, cluster, user, namespace: context.namespace })
    }

    /// `None` outside a pod.
    fn in_pod() -> Option<Result<Self, Error>> {
        let host = env::var("KUBERNETES_SERVICE_HOST").ok().filter(|host| !host.is_empty())?;
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let port = env::var("KUBERNETES_SERVICE_PORT").unwrap_or_else(|_| "443".to_owned());
        let [token, authority, namespace] =
            ["token", "ca.crt", "namespace"].map(|name| Path::new(SERVICE_ACCOUNT).join(name));
        if let Err(error) = fs::metadata(&token) {
            return Some(Err(Error::InCluster(format!("{}: {error}", token.display()).into())));
        }
        let server = Some(format!("https://{host}:{port}"));
        Some(Ok(Self {
            context: None,
            cluster: Cluster { server, certificate_authority: Some(authority), ..Cluster::default() },
            user: User { token_file: Some(token), ..User::default() },
            namespace: fs::read_to_string(namespace).ok().map(|name| name.trim().to_owned()),
        }))
    }
}

fn override_cluster(cluster: &mut Cluster, flags: &Overrides) {
    if flags.server.is_some() {
        cluster.server.clone_from(&flags.server);
    }
    if flags.server.is_some() || flags.tls_server_name.is_some() {
        cluster.tls_server_name.clone_from(&flags.tls_server_name);
    }
    if flags.insecure_skip_tls_verify || flags.certificate_authority.is_some() {
        cluster.insecure_skip_tls_verify = flags.insecure_skip_tls_verify;
        cluster.certificate_authority.clone_from(&flags.certificate_authority);
        cluster.certificate_authority_data = None;
    }
}

fn override_user(user: &mut User, options: &Options) -> Result<(), Error> {
    let Overrides { token, client_certificate, client_key, .. } = &options.overrides;
    if token.is_some() {
        (user.token, user.token_file, user.auth_provider) = (token.clone(), None, None);
    }
    if let Some(path) = client_certificate {
        (user.client_certificate, user.client_certificate_data) = (Some(path.clone()), None);
    }
    if let Some(path) = client_key {
        (user.client_key, user.client_key_data) = (Some(path.clone()), None);
    }
    user.as_user = options.as_user.clone().or(user.as_user.take());
    user.as_uid = options.as_uid.clone().or(user.as_uid.take());
    if !options.as_groups.is_empty() {
        user.as_groups.clone_from(&options.as_groups);
    }
    match &user.as_user {
        None if !options.as_groups.is_empty() => Err(Error::NeedsUser("--as-group")),
        None if options.as_uid.is_some() => Err(Error::NeedsUser("--as-uid")),
        _ => Ok(()),
    }
}

/// A server's address as it may be shown.
pub fn without_login(server: &str) -> Text {
    match parse_server(server) {
        Ok(url) if server.contains('@') => base(&url).into(),
        _ => server.into(),
    }
}

/// Without a scheme it is plain HTTP, as for `kubectl proxy`.
fn parse_server(server: &str) -> Result<Uri, &'static str> {
    let url = if server.contains("://") { server.parse() } else { format!("http://{server}").parse() };
    let is_usable = |url: &Uri| {
        url.host().is_some_and(|host| !host.is_empty()) && matches!(url.scheme_str(), Some("http" | "https"))
    };
    url.ok().filter(is_usable).ok_or("its server is no address such as https://HOST:PORT")
}

/// What a kubeconfig gives either as base64 in `FIELD-data`, or as a path in `FIELD`.
pub fn load(field: &str, data: Option<&str>, path: Option<&Path>) -> Result<Option<Vec<u8>>, Text> {
    match (data, path) {
        (Some(data), _) => BASE64_STANDARD
            .decode(data.split_whitespace().join(""))
            .map(Some)
            .map_err(|_| format!("its {field}-data is not base64").into()),
        (None, Some(path)) => fs::read(path)
            .map(Some)
            .map_err(|error| first_line(&format!("its {field} {} can't be read ({error})", path.display()))),
        (None, None) => Ok(None),
    }
}
