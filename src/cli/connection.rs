//! kubectl's own flags, with its meanings. An empty value, as from a shell variable that isn't set, is no value.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::Text;
use crate::source::live::{Options, Overrides, Secret};

#[derive(clap::Args)]
#[command(next_help_heading = "Connection, as for kubectl")]
pub struct Connection {
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE", global = true, value_hint = clap::ValueHint::FilePath)]
    kubeconfig: Option<OsString>,
    /// The kubeconfig context to use
    #[arg(long, value_name = "NAME", global = true)]
    context: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER", global = true)]
    as_user: Option<String>,
    /// A group to impersonate. Can be repeated
    #[arg(long = "as-group", value_name = "GROUP", global = true)]
    as_groups: Vec<String>,
    /// How long to wait for the API server, such as 30s or 2m
    #[arg(long, value_name = "TIME", global = true, value_parser = parse_timeout)]
    request_timeout: Option<Duration>,
    /// The uid to impersonate
    #[arg(long, value_name = "UID", global = true, hide_short_help = true)]
    as_uid: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, value_name = "NAME", global = true, hide_short_help = true)]
    cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, value_name = "NAME", global = true, hide_short_help = true)]
    user: Option<String>,
    /// The API server's address
    #[arg(short, long, value_name = "URL", global = true, hide_short_help = true)]
    server: Option<String>,
    /// A bearer token. Printed commands take it from $TOKEN
    #[arg(long, global = true, hide_short_help = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// The certificates to trust
    #[arg(long, value_name = "FILE", global = true, hide_short_help = true, value_hint = clap::ValueHint::FilePath)]
    certificate_authority: Option<OsString>,
    /// A certificate to log in with
    #[arg(long, value_name = "FILE", global = true, hide_short_help = true, value_hint = clap::ValueHint::FilePath)]
    client_certificate: Option<OsString>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", global = true, hide_short_help = true, value_hint = clap::ValueHint::FilePath)]
    client_key: Option<OsString>,
    /// The name in the server's certificate, if not that in its address
    #[arg(long, value_name = "NAME", global = true, hide_short_help = true)]
    tls_server_name: Option<String>,
    /// Don't verify the server's certificate
    #[arg(long, value_name = "BOOL", global = true, hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    insecure_skip_tls_verify: Option<bool>,
    /// Don't ask for compressed replies
    #[arg(long, value_name = "BOOL", global = true, hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    disable_compression: Option<bool>,
    /// Has no effect: unpend keeps no cache
    #[arg(long, value_name = "FOLDER", global = true, hide_short_help = true)]
    cache_dir: Option<OsString>,
}

/// As kubectl takes it: a bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration.ok_or_else(|| "expected a time such as 30s or 2m".to_owned())
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    if text.is_empty() { Ok(Duration::ZERO) } else { parse_duration(text) }
}

impl Connection {
    pub fn options(&self, namespace: Option<Text>) -> Options {
        let text = |given: &Option<String>| given.clone().filter(|text| !text.is_empty());
        let path = |given: &Option<OsString>| given.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from);
        Options {
            kubeconfig: path(&self.kubeconfig),
            context: text(&self.context),
            overrides: Overrides {
                cluster: text(&self.cluster),
                server: text(&self.server),
                certificate_authority: path(&self.certificate_authority),
                insecure_skip_tls_verify: self.insecure_skip_tls_verify == Some(true),
                tls_server_name: text(&self.tls_server_name),
                user: text(&self.user),
                token: text(&self.token).map(Secret::new),
                client_certificate: path(&self.client_certificate),
                client_key: path(&self.client_key),
            },
            namespace,
            as_user: text(&self.as_user),
            as_uid: text(&self.as_uid),
            as_groups: self.as_groups.iter().filter(|group| !group.is_empty()).cloned().collect(),
            disable_compression: self.disable_compression == Some(true),
            request_timeout: self.request_timeout.filter(|timeout| !timeout.is_zero()),
        }
    }
}
