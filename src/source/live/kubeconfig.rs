//! Finding the server and the user, by kubectl's rules.

use std::env;
use std::path::PathBuf;

use itertools::Itertools;
use kube::Config;
use kube::config::Kubeconfig;

use super::error::{Error, first_line};
use super::options::Options;
use crate::model::Text;

pub struct Target {
    pub config: Config,
    /// `None` inside a pod.
    pub context: Option<Text>,
}

/// The names of the kubeconfig's contexts, sorted.
pub fn contexts(options: &Options) -> Result<Vec<Text>, Error> {
    read(options).map(|kubeconfig| names(&kubeconfig))
}

impl Target {
    pub fn find(options: &Options) -> Result<Self, Error> {
        let may_be_in_pod = options.kubeconfig.is_none()
            && options.context.is_none()
            && env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
        let mut target = match read(options) {
            Err(Error::NoKubeconfig(_) | Error::NoContexts(_)) if may_be_in_pod => {
                let config = Config::incluster().map_err(|error| Error::InCluster(first_line(&error.to_string())))?;
                Self { config, context: None }
            }
            kubeconfig => Self::choose(kubeconfig?, options)?,
        };
        let user = &mut target.config.auth_info;
        if options.as_user.is_some() {
            user.impersonate.clone_from(&options.as_user);
        }
        if !options.as_groups.is_empty() {
            user.impersonate.as_ref().ok_or(Error::GroupWithoutUser)?;
            user.impersonate_groups = Some(options.as_groups.clone());
        }
        // Throttling should show, and each request has a deadline of its own.
        target.config.default_retry = false;
        target.config.connect_timeout = None;
        Ok(target)
    }

    fn choose(mut kubeconfig: Kubeconfig, options: &Options) -> Result<Self, Error> {
        let known = names(&kubeconfig);
        let Some(chosen) = options.context.clone().or(kubeconfig.current_context.take()) else {
            return Err(Error::NoCurrentContext { known });
        };
        let name = Text::new(&chosen);
        if !known.contains(&name) {
            return Err(Error::UnknownContext { name, known });
        }
        kubeconfig.current_context = Some(chosen);
        match Config::try_from(kubeconfig) {
            Ok(config) => Ok(Self { config, context: Some(name) }),
            Err(error) => Err(Error::BadContext { name, why: first_line(&error.to_string()) }),
        }
    }

    pub fn name(&self) -> Text {
        self.context.clone().unwrap_or(Text::constant("in-cluster"))
    }

    /// The server's address and the proxy's, without any password that their URLs hold.
    pub fn server(&self) -> Text {
        let address = |url: &http::Uri| {
            let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
            format!("{}{port}", url.host().unwrap_or_default())
        };
        let proxy = self.config.proxy_url.as_ref().map(|url| format!(" through the proxy {}", address(url)));
        format!("{} at {}{}", self.name(), address(&self.config.cluster_url), proxy.unwrap_or_default()).into()
    }
}

fn names(kubeconfig: &Kubeconfig) -> Vec<Text> {
    kubeconfig.contexts.iter().map(|context| Text::new(&context.name)).sorted().collect()
}

fn paths(options: &Options) -> Vec<PathBuf> {
    if let Some(path) = &options.kubeconfig {
        return vec![path.clone()];
    }
    let list = env::var_os("KUBECONFIG").unwrap_or_default();
    let listed = env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect_vec();
    if listed.is_empty() { vec![env::home_dir().unwrap_or_default().join(".kube/config")] } else { listed }
}

/// Of several files the first to set a value wins, and those that are missing are passed over.
fn read(options: &Options) -> Result<Kubeconfig, Error> {
    let paths = paths(options);
    let all = || Text::from(paths.iter().map(|path| path.display()).join(" or "));
    let mut merged: Option<Kubeconfig> = None;
    for path in paths.iter().filter(|path| path.try_exists().unwrap_or(true)) {
        let next = Kubeconfig::read_from(path).and_then(|mut next| {
            // kubectl writes an empty name for none.
            next.current_context.take_if(|name| name.is_empty());
            merged.unwrap_or_default().merge(next)
        });
        merged = Some(next.map_err(|error| Error::BadKubeconfig {
            path: path.display().to_string().into(),
            why: first_line(&std::error::Error::source(&error).unwrap_or(&error).to_string()),
        })?);
    }
    match merged {
        None => Err(Error::NoKubeconfig(all())),
        Some(merged) if merged.contexts.is_empty() => Err(Error::NoContexts(all())),
        Some(merged) => Ok(merged),
    }
}
