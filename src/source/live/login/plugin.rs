//! Running a credential plugin.

use std::io::{self, IsTerminal};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::credential::{Attendance, Credential};
use crate::model::{Text, Time};
use crate::platform::Job;
use crate::source::live::error::first_line;
use crate::source::live::kubeconfig::{self, InteractiveMode, Plugin, Target};
use crate::source::live::options::Secret;
use crate::source::live::transport::Identity;

/// A plugin that takes longer than this in the background is waiting for a person.
const LONGEST_UNATTENDED_RUN: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Time>,
}

pub async fn credential(plugin: &Plugin, target: &Target, attendance: Attendance) -> Result<Credential, Text> {
    // Only the program is named, and never its output: arguments and output may hold secrets.
    let program = plugin.command.display();
    let fault = |what: String| Text::from(format!("the credential plugin {program} {what}"));
    log::info!("running the credential plugin {program}");
    let stdout = run(plugin, target, attendance).await.map_err(fault)?;
    parse(&stdout).ok_or_else(|| fault("printed no credential".to_owned()))
}

fn parse(stdout: &[u8]) -> Option<Credential> {
    let document = kubeconfig::parse_yaml(str::from_utf8(stdout).ok()?).ok()?;
    let ExecCredential { status } = serde_json::from_value(document).ok()?;
    let token = status.token.filter(|token| !token.is_empty()).map(Secret::new);
    let pair = status.client_certificate_data.zip(status.client_key_data).filter(|(_, key)| !key.is_empty());
    let identity = pair.map(|(certificate, key)| Identity { certificate: certificate.into(), key: key.into() });
    // If it seems to have expired already, a clock is wrong: the server will say when it really has.
    let expires = status.expiration_timestamp.filter(|time| *time > chrono::Utc::now());
    (token.is_some() || identity.is_some()).then_some(Credential { token, identity, expires })
}

/// Returns what the plugin printed, or the end of a sentence about it.
async fn run(plugin: &Plugin, target: &Target, attendance: Attendance) -> Result<Vec<u8>, String> {
    let interactive = attendance == Attendance::Attended
        && plugin.interactive_mode != InteractiveMode::Never
        && io::stdin().is_terminal();
    if plugin.interactive_mode == InteractiveMode::Always && !interactive {
        return Err("needs a person at a terminal".to_owned());
    }
    let mut command = command(plugin, target, interactive);
    let output = match attendance {
        Attendance::Attended => command.stderr(Stdio::inherit()).output(),
        Attendance::Unattended => run_unattended(&mut command).await,
    };
    let output = output.map_err(|error| match (error.kind(), &plugin.install_hint) {
        (io::ErrorKind::TimedOut, _) => "seems to be waiting for a person".to_owned(),
        (io::ErrorKind::NotFound, Some(hint)) => format!("is not installed ({})", first_line(hint)),
        (io::ErrorKind::NotFound, None) => "is not installed".to_owned(),
        _ => format!("can't be run ({error})"),
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr).trim().lines().next_back().map(first_line);
    Err(format!("failed ({})", complaint.unwrap_or_else(|| output.status.to_string().into())))
}

fn command(plugin: &Plugin, target: &Target, interactive: bool) -> Command {
    let mut info = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": { "interactive": interactive },
    });
    if plugin.provide_cluster_info {
        info["spec"]["cluster"] = cluster_info(target);
    }
    let mut command = Command::new(crate::platform::program(&plugin.command));
    command
        .args(&plugin.args)
        .envs(plugin.env.iter().filter(|entry| !entry.name.is_empty()).map(|entry| (&entry.name, &entry.value)))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped());
    command
}

fn cluster_info(target: &Target) -> Value {
    let cluster = &target.cluster;
    json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": target.authority().ok().flatten().map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": kubeconfig::find(&cluster.extensions, "client.authentication.k8s.io/exec"),
    })
}

async fn run_unattended(command: &mut Command) -> io::Result<Output> {
    let (child, job) = Job::spawn(command.stderr(Stdio::piped()))?;
    let waiting = tokio::task::spawn_blocking(|| child.wait_with_output());
    let output = tokio::time::timeout(LONGEST_UNATTENDED_RUN, waiting).await?;
    job.release();
    output?
}
