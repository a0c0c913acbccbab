//! What can go wrong, each in one plain line.

use std::io;
use std::time::Duration;

use http::StatusCode;
use itertools::Itertools;

use super::update::Trouble;
use crate::cluster::Gap;
use crate::model::{Text, Time};

/// For what kubectl's TLS library can do and ours can't.
pub const WAY_ROUND: &str = "run `kubectl proxy`, and then unpend with --server 127.0.0.1:8001";

/// Why there is no cluster to show, and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no kubeconfig at {0}; name one with --kubeconfig, read a dump with -f, or try --demo")]
    NoKubeconfig(Text),
    #[error("the kubeconfig {0} has no contexts; name another with --kubeconfig, read a dump with -f, or try --demo")]
    NoContexts(Text),
    #[error("can't read the kubeconfig {path}: {why}; mend it, or name another with --kubeconfig")]
    BadKubeconfig { path: Text, why: Text },
    #[error("the kubeconfig has no current context; choose one with --context: {}", .known.iter().format(", "))]
    NoCurrentContext { known: Vec<Text> },
    #[error("no context \"{name}\" in the kubeconfig; choose one with --context: {}", .known.iter().format(", "))]
    UnknownContext { name: Text, known: Vec<Text> },
    #[error("can't use the context {name}: {why}; check it with `kubectl config view --minify`")]
    BadContext { name: Text, why: Text },
    #[error("can't use this pod's service account: {0}; mount its token, or name a kubeconfig with --kubeconfig")]
    InCluster(Text),
    #[error("no {sort} \"{name}\" in the kubeconfig; see those that it has with `kubectl config get-{sort}s`")]
    NoSuchEntry { sort: &'static str, name: Text },
    #[error("{0} needs a user; add --as")]
    NeedsUser(&'static str),
    #[error(
        "listing pods is forbidden, both cluster-wide and in the namespace {namespace} ({why}); \
         name a namespace that you may read with -n, or ask for the right to list pods"
    )]
    PodsForbidden { namespace: Text, why: Text },
    #[error("can't read {server}: {fault}; {}", .fault.next_step())]
    Server { server: Text, fault: Fault },
    #[error("can't start background work: {0}")]
    System(#[from] io::Error),
}

/// Why one request failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Unreachable(Text),
    #[error("TLS failed ({0})")]
    Tls(Text),
    #[error("TLS failed, as the server needs {0}, which unpend lacks")]
    TlsBeyondUs(&'static str),
    #[error("the watch of {0} has stalled")]
    Stalled(&'static str),
    #[error("the server has gone back to an earlier state, as after a restore of etcd")]
    Rewound,
    #[error("may not watch {0}: listing them every {1:?}")]
    Unwatched(&'static str, Duration),
    #[error("timed out after {0:?} of silence")]
    Timeout(Duration),
    #[error("the reply was cut short")]
    CutShort,
    #[error("the reply is not the Kubernetes API's ({0})")]
    Garbled(Text),
    #[error("{0}")]
    Login(Text),
    #[error("the cluster has no such kind")]
    NotInstalled,
    #[error("served only as {0}, which unpend can't read")]
    OtherVersion(Text),
    #[error("{}", describe_status(*.code, .message))]
    Status { code: StatusCode, message: Text, retry_after: Option<Duration> },
}

fn describe_status(code: StatusCode, message: &Text) -> String {
    match code {
        StatusCode::UNAUTHORIZED => format!("the credentials were rejected ({code})"),
        StatusCode::TOO_MANY_REQUESTS => format!("the server is throttling requests ({code})"),
        StatusCode::GONE => "catching up with missed changes".to_owned(),
        _ if message.is_empty() => code.to_string(),
        _ => format!("{code}: {message}"),
    }
}

impl Fault {
    pub(super) fn garbled(why: impl std::fmt::Display) -> Self {
        Self::Garbled(first_line(&why.to_string()))
    }

    pub(super) fn code(&self) -> Option<StatusCode> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    pub(super) fn is(&self, code: StatusCode) -> bool {
        self.code() == Some(code)
    }

    /// The gap that it leaves, if asking again wouldn't help.
    pub(super) fn lasting_gap(&self) -> Option<Gap> {
        match self {
            Self::NotInstalled => Some(Gap::NotServed),
            Self::OtherVersion(_) => Some(Gap::Failed(self.to_string().into())),
            _ => self.is(StatusCode::FORBIDDEN).then_some(Gap::Forbidden),
        }
    }

    /// Whether the same request may well succeed in a moment.
    pub(super) fn is_passing(&self) -> bool {
        *self == Self::CutShort
            || self.is(StatusCode::TOO_MANY_REQUESTS)
            || self.is(StatusCode::GONE)
            || self.code().is_some_and(|code| code.is_server_error())
    }

    pub(super) fn needs_login(&self) -> bool {
        matches!(self, Self::Login(_)) || self.is(StatusCode::UNAUTHORIZED)
    }

    /// The pause that the server asked for, if any.
    pub(super) fn retry_after(&self) -> Duration {
        if let Self::Status { retry_after: Some(pause), .. } = self { *pause } else { Duration::ZERO }
    }

    pub(super) fn trouble(&self, since: Time) -> Trouble {
        Trouble { since, why: self.to_string().into(), needs_login: self.needs_login() }
    }

    fn next_step(&self) -> &'static str {
        match self {
            _ if self.needs_login() => "log in again, or choose another --context",
            _ if self.is_passing() => "try again in a moment",
            Self::Unreachable(_) => {
                "check that the cluster is up and your VPN or proxy too, or choose another --context"
            }
            Self::Tls(_) => "check the server's address and certificate-authority in the kubeconfig",
            Self::TlsBeyondUs(_) => WAY_ROUND,
            Self::Timeout(_) => "check your VPN or proxy, or allow longer with --request-timeout",
            _ => "check the server's address in the kubeconfig",
        }
    }
}

/// Outside text may be a whole web page, or quote a kubeconfig's secrets on its later lines.
pub fn first_line(text: &str) -> Text {
    const MAX_CHARACTERS: usize = 240;

    let line = text.trim().lines().next().unwrap_or_default();
    line.chars().take(MAX_CHARACTERS).collect::<String>().into()
}
