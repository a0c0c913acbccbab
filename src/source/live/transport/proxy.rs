//! Which proxy leads to a server, by the rules that kubectl has from Go.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

#[derive(Clone)]
pub struct Proxy {
    pub url: Uri,
}

impl Proxy {
    /// One that is `configured` for the server is used whatever the environment says.
    pub fn choose(
        server: &Uri,
        configured: Option<&str>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, &'static str> {
        let variable = |name: &str| {
            [name.to_owned(), name.to_lowercase()]
                .iter()
                .find_map(|name| environment(name).filter(|own| !own.is_empty()))
        };
        let from_environment = || {
            let proxy = variable(if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" })?;
            (!is_exempt(server, &variable("NO_PROXY").unwrap_or_default())).then_some(proxy)
        };
        let Some(proxy) = configured.map(str::to_owned).or_else(from_environment) else { return Ok(None) };
        let url = if proxy.contains("://") { proxy.parse() } else { format!("http://{proxy}").parse() };
        let is_known = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
        let url = url.ok().filter(is_known).ok_or("its proxy is no address of http, https or socks5")?;
        Ok(Some(Self { url }))
    }

    pub(super) fn is_socks(&self) -> bool {
        self.url.scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
    }

    /// The user and the password in its address.
    pub(super) fn login(&self) -> Option<(String, String)> {
        let (login, _) = self.url.authority()?.as_str().rsplit_once('@')?;
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        Some((decode(user), decode(password)))
    }
}

pub fn is_loopback(server: &Uri) -> bool {
    let host = bare(server.host().unwrap_or_default());
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Without the brackets of an IPv6 address.
fn bare(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = bare(server.host().unwrap_or_default()).to_lowercase();
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    let address = host.parse::<IpAddr>().ok();
    let covers = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let with_port = entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err());
        let (name, has_port) = with_port.map_or((entry, true), |(name, own)| (name, own.parse() == Ok(port)));
        let name = name.strip_prefix('*').filter(|rest| rest.starts_with('.')).unwrap_or(name);
        let has_host = match address {
            Some(address) => bare(name).parse() == Ok(address),
            // With a leading dot it stands for the subdomains alone.
            None if name.starts_with('.') => host.ends_with(name),
            None => host == name || host.ends_with(&format!(".{name}")),
        };
        entry == "*" || (has_host && has_port)
    };
    is_loopback(server) || no_proxy.to_lowercase().split(',').map(str::trim).filter(|own| !own.is_empty()).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, no_proxy, expected) in [
            ("https://api.corp.test", "", false),
            ("https://api.corp.test", "corp.test,", true),
            ("https://api.corp.test", " other.test , .CORP.test", true),
            ("https://corp.test", ".corp.test", false),
            ("https://corp.test", "*.corp.test", false),
            ("https://api.corp.test", "*.corp.test", true),
            ("https://notcorp.test", "corp.test", false),
            ("https://api.corp.test", "corp.test:443", true),
            ("https://api.corp.test:6443", "corp.test:443", false),
            ("https://api.corp.test", "a,*", true),
            ("https://192.0.2.7:6443", "192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7", "2.7,192.0.3.0/24,/,:", false),
            ("https://[2001:db8::1]:6443", "2001:db8::1", true),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://localhost:6443", "", true),
            ("http://127.0.0.2", "", true),
        ] {
            assert_eq!(is_exempt(&server.parse().unwrap(), no_proxy), expected, "{server} with {no_proxy:?}");
        }
    }
}
