//! Running a credential plugin.
//!
//! kube would run it three times for each client, and again near expiry with the terminal attached.

use base64::prelude::{BASE64_STANDARD, Engine};
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use kube::Config;
use kube::config::{ExecConfig, ExecInteractiveMode};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::json;

use super::error::{Fault, first_line};
use crate::model::Time;

/// A plugin that takes longer than this in the background is waiting for a person.
const LONGEST_UNATTENDED_RUN: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attendance {
    /// The plugin may use the terminal, for as long as it likes.
    Attended,
    Unattended,
}

/// A configuration that needs no plugin.
pub struct Login {
    pub config: Config,
    pub expires: Option<Time>,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Time>,
}

pub async fn log_in(mut config: Config, attendance: Attendance) -> Result<Login, Fault> {
    let user = &mut config.auth_info;
    let Some(plugin) = user.exec.take().filter(|_| user.token.is_none() && user.token_file.is_none()) else {
        return Ok(Login { config, expires: None });
    };
    // Only the program is named, and never its output: arguments and output may hold secrets.
    let program = plugin.command.as_deref().unwrap_or_default();
    let fault = |what: String| Fault::Login(format!("the credential plugin {program} {what}").into());
    let stdout = run(&plugin, attendance).await.map_err(fault)?;
    let no_credential = || fault("printed no credential".to_owned());
    let ExecCredential { status } = serde_json::from_slice(&stdout).map_err(|_| no_credential())?;
    user.token = status.token.filter(|token| !token.is_empty()).map(Into::into);
    match status.client_certificate_data.zip(status.client_key_data).filter(|(_, key)| !key.is_empty()) {
        Some((certificate, key)) => {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        None if user.token.is_none() => return Err(no_credential()),
        None => {}
    }
    // If it seems to have expired already, a clock is wrong: the server will say when it really has.
    Ok(Login { config, expires: status.expiration_timestamp.filter(|time| *time > chrono::Utc::now()) })
}

/// Returns what the plugin printed, or the end of a sentence about it.
async fn run(plugin: &ExecConfig, attendance: Attendance) -> Result<Vec<u8>, String> {
    let interactive = attendance == Attendance::Attended
        && plugin.interactive_mode != Some(ExecInteractiveMode::Never)
        && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err("needs a person at a terminal".to_owned());
    }
    let mut command = command(plugin, interactive);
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

fn command(plugin: &ExecConfig, interactive: bool) -> Command {
    let mut info = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": { "interactive": interactive },
    });
    if let Some(cluster) = &plugin.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    let mut command = Command::new(plugin.command.as_deref().unwrap_or_default());
    command
        .args(plugin.args.iter().flatten())
        .envs(plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped());
    command
}

async fn run_unattended(command: &mut Command) -> io::Result<Output> {
    // Outside the terminal's foreground group it can't take the dashboard's keys, even by opening /dev/tty.
    let child = command.stderr(Stdio::piped()).process_group(0).spawn()?;
    let mut group = KillOnDrop(Some(Pid::from_child(&child)));
    let waiting = tokio::task::spawn_blocking(|| child.wait_with_output());
    let output = tokio::time::timeout(LONGEST_UNATTENDED_RUN, waiting).await?;
    group.0 = None;
    output?
}

struct KillOnDrop(Option<Pid>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            // It fails only if the plugin has just ended.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
