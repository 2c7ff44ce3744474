//! Which proxy a URL goes through, by curl's rules. ureq's own choice ignores the URL's scheme.

use std::net::IpAddr;

use ureq::Proxy;

use crate::base::error::{Error, Result};
use crate::base::text::env;
use crate::fetch::url::Url;

/// The spelling and the value of the variable of this name, in lower case or else in upper case.
fn variable(name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| env(&name).map(|value| (name, value)))
}

pub(super) fn proxy_for(url: &Url) -> Result<Option<Proxy>> {
    let exemptions = variable("no_proxy").map(|(_, list)| list.to_lowercase()).unwrap_or_default();
    if exemptions.split([',', ' ']).any(|entry| exempts(entry, &url.host(), url.port())) {
        return Ok(None);
    }
    let Some((name, value)) = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy")) else {
        return Ok(None);
    };
    // The value may hold a password, so it is not shown.
    let fix = "write http://[user:password@]host:port, with % escapes in the password";
    parse_proxy(&value).map(Some).ok_or_else(|| Error::usage(format!("{name} is not the URL of an HTTP proxy"), fix))
}

fn parse_proxy(text: &str) -> Option<Proxy> {
    let with_scheme = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    // ureq would take the start of a password that holds a slash for the proxy's port, which messages show.
    Url::parse(&with_scheme).filter(|url| !url.may_be_password)?;
    Proxy::new(text).ok()
}

/// An entry is `*`, a domain with its subdomains, an address or a network, with or without a port.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" || entry == host {
        return true;
    }
    if let Some((network, prefix_length)) = entry.split_once('/') {
        return is_in_network(host, network, prefix_length);
    }
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    let domain = name.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
    !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
}

fn is_in_network(host: &str, network: &str, prefix_length: &str) -> bool {
    let equal_bits = match (host.parse(), network.parse()) {
        (Ok(IpAddr::V4(host)), Ok(IpAddr::V4(network))) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        (Ok(IpAddr::V6(host)), Ok(IpAddr::V6(network))) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return false,
    };
    prefix_length.parse().is_ok_and(|length: u32| equal_bits >= length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_matches_as_curl_does() {
        for (entry, host, expected) in [
            ("example.com", "files.example.com", true),
            (".example.com", "example.com", true),
            ("example.com", "badexample.com", false),
            ("example.com:443", "example.com", true),
            ("example.com:8080", "example.com", false),
            ("127.0.0.0/8", "127.1.2.3", true),
            ("127.0.0.0/24", "127.1.2.3", false),
            ("::1", "::1", true),
            ("", "example.com", false),
            ("*", "example.com", true),
        ] {
            assert_eq!(exempts(entry, host, 443), expected, "{entry} for {host}");
        }
    }
}
