//! An http or https URL that cannot print its secrets, which are its credentials and, if it is signed, its query.

use std::fmt;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

use crate::base::logical;

/// What people write in URLs although a request cannot hold it.
const NEEDS_ESCAPE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Clone)]
pub(crate) struct Url {
    /// Without the credentials.
    uri: Uri,
    /// `user:password`, with its % escapes undone.
    credentials: Option<Vec<u8>>,
    /// Whether what reads as the host and the path may be the pieces of a password that holds `/`, `?` or `#`.
    pub(super) may_be_password: bool,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let (authority, path_and_query) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (credentials, server) = match authority.rsplit_once('@') {
            Some((credentials, server)) => (Some(percent_decode_str(credentials).collect()), server),
            None => (None, authority),
        };
        let escaped = utf8_percent_encode(path_and_query, NEEDS_ESCAPE);
        let uri: Uri = format!("{scheme}://{server}{escaped}").parse().ok()?;

        let host = uri.host().filter(|host| !host.is_empty())?;
        // `Uri` takes any text for a port, and the start of a password would pass for one.
        let has_sound_port = server == host || uri.port_u16().is_some();
        if !has_sound_port || !matches!(uri.scheme_str(), Some("http" | "https")) {
            return None;
        }
        // An `@` is at home in a path such as /pkg@1.0, but only after something that is surely a server.
        let is_plain_domain = server == host && host.contains('.');
        let is_surely_server = credentials.is_none() && (is_plain_domain || is_loopback(host));
        let may_be_password = path_and_query.contains('@') && !is_surely_server;
        Some(Self { uri, credentials, may_be_password })
    }

    /// A URL that holds no secret, and so may be published.
    pub(crate) fn public(text: &str) -> Option<Self> {
        Self::parse(text).filter(|url| url.credentials.is_none() && !url.may_be_password && !text.contains(['?', '#']))
    }

    /// For the request alone, since it has the query.
    pub(super) fn uri(&self) -> &Uri {
        &self.uri
    }

    /// The `Authorization` header for the URL's own credentials.
    pub(super) fn basic_authorization(&self) -> Option<String> {
        let mut credentials = self.credentials.clone()?;
        if !credentials.contains(&b':') {
            credentials.push(b':');
        }
        Some(format!("Basic {}", BASE64_STANDARD.encode(credentials)))
    }

    pub(super) fn is_https(&self) -> bool {
        self.scheme() == "https"
    }

    pub(super) fn scheme(&self) -> &str {
        self.uri.scheme_str().unwrap_or_default()
    }

    /// In lower case, and without the brackets of an IPv6 address.
    pub(super) fn host(&self) -> String {
        self.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
    }

    pub(super) fn port(&self) -> u16 {
        self.uri.port_u16().unwrap_or(if self.is_https() { 443 } else { 80 })
    }

    /// The host and the port, as they were written.
    fn server(&self) -> &str {
        self.uri.authority().map_or("", |authority| authority.as_str())
    }

    /// Whether it is the same server, as far as the right to a secret goes.
    pub(super) fn has_same_origin(&self, other: &Self) -> bool {
        self.scheme() == other.scheme() && self.host() == other.host() && self.port() == other.port()
    }

    pub(super) fn path(&self) -> &str {
        self.uri.path()
    }

    /// The path's last part, with its % escapes undone.
    pub(super) fn file_name(&self) -> String {
        percent_decode_str(logical::file_name(self.path())).decode_utf8_lossy().into_owned()
    }

    /// A file in the folder that this URL names. The query stays, since it may sign the whole folder.
    pub(super) fn join(&self, file: &str) -> Option<Self> {
        let file = file.replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        let query = self.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        self.with_path(&format!("{}/{file}{query}", self.path().trim_end_matches('/')))
    }

    /// Another place on the same server, with the same credentials.
    pub(super) fn with_path(&self, path_and_query: &str) -> Option<Self> {
        let moved = Self::parse(&format!("{}://{}{path_and_query}", self.scheme(), self.server()))?;
        Some(Self { uri: moved.uri, ..self.clone() })
    }

    /// Another URL, which keeps these credentials only on the same server.
    fn moved_to(&self, url: &str) -> Option<Self> {
        let moved = Self::parse(url)?;
        let keeps_login = moved.credentials.is_none() && moved.has_same_origin(self);
        Some(if keeps_login { Self { uri: moved.uri, ..self.clone() } } else { moved })
    }

    /// Where a `Location` header leads from here.
    pub(super) fn resolve(&self, location: &str) -> Option<Self> {
        let (path, query) = location.split_at(location.find(['?', '#']).unwrap_or(location.len()));
        let has_scheme = path.split('/').next().is_some_and(|start| start.ends_with(':'));
        if has_scheme {
            self.moved_to(location)
        } else if path.starts_with("//") {
            self.moved_to(&format!("{}:{location}", self.scheme()))
        } else if path.starts_with('/') {
            self.with_path(location)
        } else if path.is_empty() {
            self.with_path(&format!("{}{query}", self.path()))
        } else {
            let folder = logical::parent(self.path()).trim_start_matches('/');
            self.with_path(&format!("/{}{query}", logical::join(folder, path)?))
        }
    }
}

pub(super) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.may_be_password {
            write!(f, "{}://(hidden, since its @ may follow a password)", self.scheme())
        } else {
            write!(f, "{}://{}{}", self.scheme(), self.server(), self.path())
        }
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_resolve_against_the_request() {
        let request = Url::parse("http://a.test/r/v/x?k=1").unwrap();
        for (location, expected) in [
            ("https://b.test/y", "https://b.test/y"),
            ("//b.test/y", "http://b.test/y"),
            ("/y?u=http://c", "http://a.test/y?u=http://c"),
            ("../y?k=a/../b", "http://a.test/r/y?k=a/../b"),
            ("?k=2", "http://a.test/r/v/x?k=2"),
            ("a b/é", "http://a.test/r/v/a%20b/%C3%A9"),
        ] {
            assert_eq!(request.resolve(location).unwrap().uri.to_string(), expected);
        }
    }

    #[test]
    fn a_login_follows_a_redirect_on_its_own_server_only() {
        let request = Url::parse("https://ci:pw@a.test/x").unwrap();
        let keeps_login = |location: &str| request.resolve(location).unwrap().credentials.is_some();
        assert!(["/y", "https://a.test/y", "//a.test/y"].into_iter().all(keeps_login));
        assert!(!["https://b.test/y", "http://a.test/y", "https://a.test:8443/y"].into_iter().any(keeps_login));
    }

    #[test]
    fn no_piece_of_a_password_is_shown_or_published() {
        for credentials in [
            "ci:s3cret",
            "ci:s3cret/s3cret",
            "ci:4711/s3cret",
            "j.doe:4711/s3cret",
            "ci:/s3cret",
            "ci:4711?s3cret",
            "ci:4711#s3cret",
            "ci:s3cret@s3.cret/s3cret",
            "s3cret/s3cret",
        ] {
            let text = format!("https://{credentials}@example.test/v1");
            let shown = format!("{:?}", Url::parse(&text).and_then(|url| url.join("sdk.tar.gz")));
            assert!(!shown.contains("cret") && !shown.contains("4711"), "{text} is shown as {shown}");
            assert!(Url::public(&text).is_none(), "{text}");
        }
    }

    #[test]
    fn an_at_sign_in_a_path_is_no_password() {
        for text in ["https://github.com/o/r/releases/download/sdk@1.0", "http://127.0.0.1:8000/@scope/sdk"] {
            assert_eq!(Url::public(text).unwrap().to_string(), text);
        }
    }
}
