//! The files of a kubeconfig, read as leniently as kubectl reads them.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::model::Text;
use crate::source::live::error::{Error, first_line};
use crate::source::live::options::{Options, Secret};

const MAX_BYTES: u64 = 64 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Kubeconfig {
    pub current_context: Option<String>,
    contexts: Vec<Entry<Context>>,
    clusters: Vec<Entry<Cluster>>,
    users: Vec<Entry<User>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Entry<T> {
    pub name: String,
    #[serde(alias = "context", alias = "cluster", alias = "user", alias = "extension")]
    pub value: T,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: String,
    pub user: String,
    pub namespace: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: Option<String>,
    pub certificate_authority: Option<PathBuf>,
    pub certificate_authority_data: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub disable_compression: bool,
    pub extensions: Vec<Entry<Value>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub token: Option<Secret>,
    #[serde(rename = "tokenFile")]
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub client_certificate: Option<PathBuf>,
    pub client_certificate_data: Option<String>,
    pub client_key: Option<PathBuf>,
    pub client_key_data: Option<Secret>,
    #[serde(rename = "as")]
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Vec<String>,
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    pub exec: Option<Plugin>,
    pub auth_provider: Option<AuthProvider>,
    /// The file that has this user, and the name there.
    #[serde(skip)]
    pub origin: (PathBuf, String),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Plugin {
    pub api_version: Option<String>,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<Entry<String>>,
    pub install_hint: Option<String>,
    pub provide_cluster_info: bool,
    pub interactive_mode: InteractiveMode,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum InteractiveMode {
    Never,
    #[default]
    IfAvailable,
    Always,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: String,
    pub config: OidcSettings,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct OidcSettings {
    pub idp_issuer_url: String,
    pub idp_certificate_authority: Option<PathBuf>,
    pub idp_certificate_authority_data: Option<String>,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub id_token: Option<Secret>,
    pub refresh_token: Option<Secret>,
}

impl Kubeconfig {
    /// Of several files the first to set a value wins, and those that are missing are passed over.
    pub fn read(paths: &[PathBuf]) -> Result<Option<Self>, Error> {
        let mut merged: Option<Self> = None;
        for path in paths.iter().filter(|path| path.try_exists().unwrap_or(true)) {
            let bad = |why| Error::BadKubeconfig { path: path.display().to_string().into(), why };
            let next = Self::read_one(path).map_err(bad)?;
            let all = merged.get_or_insert_default();
            all.current_context = all.current_context.take().or(next.current_context);
            all.contexts.extend(next.contexts);
            all.clusters.extend(next.clusters);
            all.users.extend(next.users);
        }
        Ok(merged)
    }

    fn read_one(path: &Path) -> Result<Self, Text> {
        let mut document = read_document(path)?;
        if document.is_null() {
            return Ok(Self::default());
        }
        normalize(&mut document);
        // Serde's own message would quote the value, which may be a secret.
        let mut kubeconfig: Self = serde_path_to_error::deserialize(document).map_err(|error| {
            let place = error.path().iter().next().map_or_else(|| "it".to_owned(), |_| error.path().to_string());
            first_line(&format!("{place} is not what a kubeconfig has there"))
        })?;
        kubeconfig.anchor_paths(path);
        Ok(kubeconfig)
    }

    /// A relative path starts at the file that names it.
    fn anchor_paths(&mut self, file: &Path) {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        let anchor = |path: &mut PathBuf| *path = file.parent().unwrap_or(&file).join(&*path);
        self.clusters.iter_mut().flat_map(|entry| &mut entry.value.certificate_authority).for_each(anchor);
        for Entry { name, value: user } in &mut self.users {
            user.origin = (file.clone(), name.clone());
            let files = [&mut user.token_file, &mut user.client_certificate, &mut user.client_key];
            // A bare name is looked for on the PATH.
            let program = user.exec.as_mut().map(|own| &mut own.command).filter(|path| path.components().count() > 1);
            files.into_iter().flatten().chain(program).for_each(anchor);
        }
    }

    pub fn context(&self, name: &str) -> Option<&Context> {
        find(&self.contexts, name)
    }

    pub fn cluster(&self, name: &str) -> Option<&Cluster> {
        find(&self.clusters, name)
    }

    pub fn user(&self, name: &str) -> Option<&User> {
        find(&self.users, name)
    }

    pub fn context_names(&self) -> Vec<Text> {
        self.contexts.iter().map(|entry| Text::new(&entry.name)).sorted().dedup().collect()
    }
}

pub fn find<'a, T>(entries: &'a [Entry<T>], name: &str) -> Option<&'a T> {
    entries.iter().find(|entry| entry.name == name).map(|entry| &entry.value)
}

pub fn paths(options: &Options) -> Vec<PathBuf> {
    if let Some(path) = &options.kubeconfig {
        return vec![path.clone()];
    }
    let list = env::var_os("KUBECONFIG").unwrap_or_default();
    let listed = env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect_vec();
    if listed.is_empty() { vec![env::home_dir().unwrap_or_default().join(".kube").join("config")] } else { listed }
}

/// The file's first document, or null.
pub fn read_document(path: &Path) -> Result<Value, Text> {
    let mut text = String::new();
    let read = File::open(path).and_then(|file| DecodeReaderBytes::new(file.take(MAX_BYTES)).read_to_string(&mut text));
    if read.map_err(|error| first_line(&error.to_string()))? as u64 >= MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20).into());
    }
    parse_yaml(&text).map_err(|error| match error.location() {
        Some(place) => format!("it is not valid YAML at line {}, column {}", place.line(), place.column()).into(),
        None => Text::constant("it is not valid YAML"),
    })
}

pub fn parse_yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    let options = serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options)?;
    Ok(documents.into_iter().next().unwrap_or_default())
}

/// To kubectl a field that is null or empty is not set. No field is a number, so one that looks like it is a name.
fn normalize(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            if name != "extension" {
                normalize(field);
            }
            !field.is_null() && field != ""
        }),
        Value::Array(items) => {
            items.iter_mut().for_each(normalize);
            items.retain(|item| !item.is_null());
        }
        Value::Number(number) => *value = number.to_string().into(),
        _ => {}
    }
}
