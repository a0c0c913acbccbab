//! From a kubeconfig's user to what each request carries.

mod credential;
mod oidc;
mod plugin;

pub use credential::{Attendance, Credential, Failure};

use std::fs;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::kubeconfig::{self, Target, User};
use super::options::Secret;
use super::transport::{Client, Identity, Route, authorization, basic_login};
use crate::model::Text;

/// A client that is logged in.
#[derive(Clone)]
pub struct Login {
    pub client: Client,
    pub headers: HeaderMap,
}

impl Credential {
    /// One that is like `rejected` is renewed, however good it looks.
    pub async fn obtain(target: &Target, attendance: Attendance, rejected: Option<&Self>) -> Result<Self, Failure> {
        let user = &target.user;
        let (token, identity) = (token(user).map_err(Failure::Config)?, identity(user).map_err(Failure::Config)?);
        match (&user.auth_provider, &user.exec) {
            (Some(provider), _) if token.is_none() => {
                let rejected = rejected.and_then(|old| old.token.as_ref());
                Ok(Self { identity, ..oidc::credential(provider, &user.origin, rejected).await? })
            }
            (_, Some(plugin)) if token.is_none() && identity.is_none() && user.username.is_none() => {
                plugin::credential(plugin, target, attendance).await.map_err(Failure::Login)
            }
            _ => Ok(Self { token, identity, expires: None }),
        }
    }
}

impl Login {
    pub fn new(target: &Target, credential: &Credential) -> Result<Self, Text> {
        let user = &target.user;
        let mut headers = impersonation(user).ok_or("whom it impersonates has a control character in the name")?;
        if let Some(token) = &credential.token {
            headers.insert(AUTHORIZATION, authorization("Bearer", token.expose())?);
        } else if let Some(name) = &user.username {
            headers.insert(AUTHORIZATION, basic_login(name, user.password.as_ref().map_or("", Secret::expose))?);
        }
        let client = Client::new(Route {
            url: &target.url,
            proxy: target.proxy.as_ref(),
            trust: target.trust()?,
            server_name: target.cluster.tls_server_name.as_deref(),
            identity: credential.identity.as_ref(),
        })?;
        Ok(Self { client, headers })
    }
}

/// A token file is what gets renewed, so it goes before a token beside it.
fn token(user: &User) -> Result<Option<Secret>, Text> {
    let Some(path) = &user.token_file else { return Ok(user.token.clone()) };
    match fs::read_to_string(path) {
        Ok(text) if !text.trim().is_empty() => Ok(Some(Secret::new(text.trim()))),
        _ if user.token.is_some() => Ok(user.token.clone()),
        Ok(_) => Err(format!("its tokenFile {} is empty", path.display()).into()),
        Err(error) => Err(format!("its tokenFile {} can't be read ({error})", path.display()).into()),
    }
}

fn identity(user: &User) -> Result<Option<Identity>, Text> {
    let (data, path) = (user.client_certificate_data.as_deref(), user.client_certificate.as_deref());
    let Some(certificate) = kubeconfig::load("client-certificate", data, path)? else { return Ok(None) };
    let (data, path) = (user.client_key_data.as_ref().map(Secret::expose), user.client_key.as_deref());
    let key = kubeconfig::load("client-key", data, path)?.ok_or("its client-certificate has no client-key")?;
    Ok(Some(Identity { certificate, key }))
}

fn impersonation(user: &User) -> Option<HeaderMap> {
    let Some(name) = &user.as_user else { return Some(HeaderMap::new()) };
    let uid = user.as_uid.iter().map(|uid| ("uid".to_owned(), uid));
    let groups = user.as_groups.iter().map(|group| ("group".to_owned(), group));
    let extras = user.as_user_extra.iter().flat_map(|(key, values)| {
        values.iter().map(move |value| (format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC)), value))
    });
    let header = |(field, value): (String, &String)| {
        Some((HeaderName::try_from(format!("impersonate-{field}")).ok()?, HeaderValue::try_from(value).ok()?))
    };
    [("user".to_owned(), name)].into_iter().chain(uid).chain(groups).chain(extras).map(header).collect()
}
