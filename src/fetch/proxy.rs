//! Which proxy a URL goes through, by curl's rules. ureq's own choice ignores the URL's scheme.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

use crate::base::error::{Error, Result};
use crate::base::text::env;

fn setting(name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| Some((env(&name)?, name)))
}

pub(super) fn port_of(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 })
}

pub(super) fn proxy_for(uri: &Uri) -> Result<Option<Proxy>> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    if setting("no_proxy")
        .is_some_and(|(list, _)| list.to_lowercase().split([',', ' ']).any(|entry| exempts(entry, &host, port_of(uri))))
    {
        return Ok(None);
    }
    let Some((url, name)) =
        setting(&format!("{}_proxy", uri.scheme_str().unwrap_or("http"))).or_else(|| setting("all_proxy"))
    else {
        return Ok(None);
    };
    // The value may hold a password, so it is not shown.
    let proxy = Proxy::new(&url).ok().filter(|_| !url.starts_with("socks"));
    proxy.map(Some).ok_or_else(|| {
        Error::usage(
            format!("{name} is not the URL of an HTTP proxy"),
            "write http://[user:password@]host:port, with % escapes in the password",
        )
    })
}

/// An entry is `*`, a domain with its subdomains, an address or a network, with or without a port.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        let number = |text: &str| match text.parse().ok()? {
            IpAddr::V4(address) => Some((u128::from(address.to_bits()) << 96, 32)),
            IpAddr::V6(address) => Some((address.to_bits(), 128)),
        };
        let same_start = |((a, a_width), (b, b_width)): ((u128, u32), (u128, u32))| {
            a_width == b_width && bits.parse().is_ok_and(|bits: u32| (a ^ b).leading_zeros() >= bits)
        };
        return number(network).zip(number(host)).is_some_and(same_start);
    }
    let name = if entry == host { entry } else { entry.strip_suffix(&format!(":{port}")).unwrap_or(entry) };
    let domain = name.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
    entry == "*" || (!domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}"))))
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
