//! The user's bearer token, and which servers may see it.

use super::proxy::proxy_for;
use crate::base::error::Result;
use crate::base::text::env;
use crate::fetch::settings::{is_on, lookup};
use crate::fetch::url::{Url, is_loopback};

/// Who chose a download's address. Without a list of hosts, that decides whether a token may go there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UrlSource {
    Index,
    /// An argument of the command, or of `Fetch`.
    Caller,
    Mirror,
}

/// It has neither `Display` nor `Debug`, so it cannot be printed by accident.
pub(super) struct AccessToken {
    /// Where it came from. The variables that restrict it have this name and a suffix.
    pub variable: String,
    secret: String,
}

impl AccessToken {
    /// Cargo is never asked to watch these variables, since it would write their values into the target folder.
    pub(super) fn of_package(package: Option<&str>) -> Option<Self> {
        let (variable, secret) = lookup(package, "TOKEN")?;
        Some(Self { variable, secret })
    }

    pub(super) fn authorization(&self) -> String {
        format!("Bearer {}", self.secret.trim())
    }

    pub(super) fn reason_to_withhold_from(&self, url: &Url, source: UrlSource) -> Result<Option<String>> {
        let variable = &self.variable;
        let is_for_one_sdk = variable != "SDKPACK_TOKEN";
        // An empty list is still a list, such as one that a CI system filled from an unset variable.
        let is_allowed = match std::env::var_os(format!("{variable}_HOST")) {
            Some(hosts) => hosts.to_string_lossy().split([',', ' ']).any(|host| names_server(host, url)),
            None => match source {
                UrlSource::Caller => true,
                UrlSource::Index => is_for_one_sdk,
                // A mirror often serves every SDK, and is not who issued this one's token.
                UrlSource::Mirror => !is_for_one_sdk,
            },
        };
        if !is_allowed {
            return Ok(Some(format!("{variable} was not sent, since {variable}_HOST does not name this host")));
        }
        let may_go_over_http = env(&format!("{variable}_OVER_HTTP")).is_some_and(|value| is_on(&value));
        if !url.is_https() && !may_go_over_http && !stays_on_this_machine(url)? {
            return Ok(Some(format!(
                "{variable} was not sent over plain http; use https, or set {variable}_OVER_HTTP=1 on a safe network"
            )));
        }
        Ok(None)
    }
}

/// `entry` is a host, with or without a port. It does not stand for its subdomains, which may be anyone's.
fn names_server(entry: &str, url: &Url) -> bool {
    let entry = entry.to_lowercase();
    let host = entry.strip_suffix(&format!(":{}", url.port())).unwrap_or(&entry);
    host.trim_matches(['[', ']']) == url.host()
}

fn stays_on_this_machine(url: &Url) -> Result<bool> {
    Ok(is_loopback(&url.host()) && proxy_for(url)?.is_none_or(|proxy| is_loopback(proxy.host())))
}
