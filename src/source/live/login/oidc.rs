//! The `oidc` auth-provider, whose tokens live in the kubeconfig.
//!
//! A refresh token may be good for one use only. So it is spent only once the kubeconfig has proved writable, and its
//! successor is saved there for kubectl to go on with.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode, Uri, request};
use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::credential::{Credential, Failure};
use crate::model::{Text, Time};
use crate::source::live::error::Fault;
use crate::source::live::kubeconfig::{self, AuthProvider, OidcSettings};
use crate::source::live::options::Secret;
use crate::source::live::reply::Reply;
use crate::source::live::transport::{Client, Proxy, Route, Trust, basic_login};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A token this near its end could be over by the time that the server sees it.
const MARGIN: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Discovery {
    token_endpoint: String,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: Option<Secret>,
    refresh_token: Option<Secret>,
}

/// `origin` is the file that has the user, and the name there.
pub async fn credential(
    provider: &AuthProvider,
    origin: &(PathBuf, String),
    rejected: Option<&Secret>,
) -> Result<Credential, Failure> {
    if provider.name != "oidc" {
        let why = format!("kubectl has dropped its auth-provider {}, for a credential plugin", provider.name);
        return Err(Failure::Config(why.into()));
    }
    let settings = &provider.config;
    let good_until = |token: &Secret| expiry(token).map(|end| end - MARGIN).filter(|end| *end > chrono::Utc::now());
    let token = match (&settings.id_token, &settings.refresh_token) {
        (Some(token), _) if good_until(token).is_some() && Some(token) != rejected => token.clone(),
        // It is for the server to say whether it is still good.
        (Some(token), None) => token.clone(),
        (None, None) => return Err(Failure::Login(Text::constant("the OIDC login has no token"))),
        (_, Some(refresh_token)) => refresh(settings, refresh_token, origin)
            .await
            .map_err(|why| Failure::Login(format!("the OIDC login can't be renewed: {why}").into()))?,
    };
    Ok(Credential { expires: good_until(&token), token: Some(token), identity: None })
}

fn expiry(token: &Secret) -> Option<Time> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.expose().split('.').nth(1)?.trim_end_matches('=')).ok()?;
    Time::from_timestamp(serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()? as i64, 0)
}

async fn refresh(settings: &OidcSettings, token: &Secret, (path, user): &(PathBuf, String)) -> Result<Secret, String> {
    let unsaved = |error: io::Error| format!("its new tokens can't be saved in {} ({error})", path.display());
    save(path, user, None).map_err(unsaved)?;

    let issuer = settings.idp_issuer_url.trim_end_matches('/');
    let discovery = Request::get(format!("{issuer}/.well-known/openid-configuration"));
    let Discovery { token_endpoint } = exchange(settings, discovery, "").await.map_err(|fault| describe(&fault))?;
    let tokens = redeem(settings, &token_endpoint, token).await.map_err(|fault| describe(&fault))?;
    save(path, user, Some(&tokens)).map_err(unsaved)?;
    log::info!("renewed the OIDC login, and saved it in {}", path.display());
    tokens.id_token.ok_or_else(|| "the identity provider gave no id-token".to_owned())
}

/// Never the provider's own words, which may repeat the token.
fn describe(fault: &Fault) -> String {
    match fault {
        Fault::Status { code, .. } => format!("the identity provider answers {code}"),
        Fault::Garbled(_) => "the identity provider's address or answer makes no sense".to_owned(),
        other => format!("at the identity provider, {other}"),
    }
}

/// Providers differ in where they want the client's secret, and say so by refusing the client.
async fn redeem(settings: &OidcSettings, endpoint: &str, token: &Secret) -> Result<Tokens, Fault> {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let form = |fields: &[(&str, &str)]| fields.iter().map(|(name, own)| format!("{name}={}", encode(own))).join("&");
    let post = || Request::post(endpoint).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut fields = vec![("grant_type", "refresh_token"), ("refresh_token", token.expose())];
    let secret = settings.client_secret.as_ref().map(Secret::expose);

    let client =
        basic_login(&encode(&settings.client_id), &encode(secret.unwrap_or_default())).map_err(Fault::Login)?;
    match exchange(settings, post().header(AUTHORIZATION, client), &form(&fields)).await {
        Err(fault) if fault.is(StatusCode::BAD_REQUEST) || fault.is(StatusCode::UNAUTHORIZED) => {
            fields.push(("client_id", &settings.client_id));
            fields.extend(secret.map(|secret| ("client_secret", secret)));
            exchange(settings, post(), &form(&fields)).await
        }
        outcome => outcome,
    }
}

async fn exchange<T: DeserializeOwned>(
    settings: &OidcSettings,
    request: request::Builder,
    body: &str,
) -> Result<T, Fault> {
    let request = request.body(body.to_owned().into()).map_err(Fault::garbled)?;
    let client = client(settings, request.uri()).map_err(Fault::Login)?;
    let response = tokio::time::timeout(TIME_LIMIT, client.send(request)).await;
    let reply = Reply::new(response.map_err(|_| Fault::Timeout(TIME_LIMIT))??, TIME_LIMIT).await?;
    serde_json::from_slice(&reply.small_body().await?).map_err(Fault::garbled)
}

fn client(settings: &OidcSettings, url: &Uri) -> Result<Client, Text> {
    let (data, path) = (&settings.idp_certificate_authority_data, &settings.idp_certificate_authority);
    let authority = kubeconfig::load("idp-certificate-authority", data.as_deref(), path.as_deref())?;
    let proxy = Proxy::choose(url, None, |name| std::env::var(name).ok())?;
    let trust = authority.map_or(Trust::System, Trust::Authorities);
    Client::new(Route { url, proxy: proxy.as_ref(), trust, server_name: None, identity: None })
}

/// Without tokens it does all but write. As kubectl does, it writes in place, so that links and mounts hold.
fn save(path: &Path, user: &str, tokens: Option<&Tokens>) -> io::Result<()> {
    if !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let lock = Lock::take(path);
    // Tokens that exist nowhere else are worth more than good manners.
    let _lock = if tokens.is_some() { lock.ok() } else { Some(lock?) };
    let mut file = OpenOptions::new().write(true).open(path)?;
    let mut document = kubeconfig::read_document(path).map_err(|why| io::Error::other(why.to_string()))?;
    let users = document.get_mut("users").and_then(Value::as_array_mut).into_iter().flatten();
    let mut own = users.filter(|entry| entry["name"] == user);
    let config = own.find_map(|entry| entry.pointer_mut("/user/auth-provider/config")?.as_object_mut());
    let config = config.ok_or_else(|| io::Error::other("the user is no longer there"))?;
    let Some(Tokens { id_token, refresh_token }) = tokens else { return Ok(()) };
    for (name, token) in [("id-token", id_token), ("refresh-token", refresh_token)] {
        if let Some(token) = token.as_ref().map(Secret::expose).filter(|token| !token.is_empty()) {
            config.insert(name.to_owned(), token.into());
        }
    }
    let text = serde_saphyr::to_string(&document).map_err(io::Error::other)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

/// The file by which kubectl, too, says that it is writing a kubeconfig.
struct Lock(PathBuf);

impl Lock {
    fn take(kubeconfig: &Path) -> io::Result<Self> {
        let path = kubeconfig.with_added_extension("lock");
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        File::create_new(&path).map_err(named)?;
        Ok(Self(path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // It fails only if someone else has removed it.
        let _ = fs::remove_file(&self.0);
    }
}
