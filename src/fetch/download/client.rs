//! One GET request, with its redirects.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::failure::{CHECK_THE_URL, DownloadFailure};
use super::proxy::proxy_for;
use super::token::AccessToken;
use crate::base::error::Result;
use crate::fetch::url::Url;

const MAX_REDIRECTS: usize = 10;

pub(super) type Response = ureq::http::Response<ureq::Body>;

pub(super) struct Client {
    /// How long the server may be silent.
    pub timeout: Duration,
    pub token: Option<AccessToken>,
}

impl Client {
    /// Asks for the bytes from `offset` on, and gives a response of 200 or 206.
    ///
    /// Redirects are followed here and not by ureq, since each hop has its own proxy and its own right to the token.
    pub(super) fn get(&self, first: &Url, accept: &str, offset: u64) -> Result<Response, DownloadFailure> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let token = self.token.as_ref().filter(|_| url.has_same_origin(first));
            let response = self.send(&url, token, accept, offset)?;
            let Some(location) = header(&response, "location").filter(|_| response.status().is_redirection()) else {
                return successful(response);
            };
            url = url.resolve(location).ok_or_else(|| {
                DownloadFailure::lasting("the server redirects to what is not an http or https URL", CHECK_THE_URL)
            })?;
        }
        Err(DownloadFailure::lasting(format!("more than {MAX_REDIRECTS} redirects"), CHECK_THE_URL))
    }

    fn send(
        &self,
        url: &Url,
        token: Option<&AccessToken>,
        accept: &str,
        offset: u64,
    ) -> Result<Response, DownloadFailure> {
        let proxy = proxy_for(url).map_err(DownloadFailure::BadSetting)?;
        let through = |proxy: &Proxy| format!(" through the proxy {}:{}", proxy.host(), proxy.port());
        let route = proxy.as_ref().map(through).unwrap_or_default();
        let mut request = self.agent(proxy).get(url.uri());
        request = request.header("accept", accept).header("accept-encoding", "identity");
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        if let Some(authorization) = token.map(AccessToken::authorization).or_else(|| url.basic_authorization()) {
            request = request.header("authorization", authorization);
        }

        let with_token = token.map(|token| format!(" with {}", token.variable)).unwrap_or_default();
        log::debug!("GET {url} from byte {offset}{with_token}{route}");
        let response = request.call().map_err(|error| self.explain(&error, &route))?;
        log::debug!("the server answered {}", response.status());
        Ok(response)
    }

    fn agent(&self, proxy: Option<Proxy>) -> Agent {
        // ring lacks post-quantum key exchange, but builds in seconds in a build script, and digests pin the files.
        #[allow(deprecated)]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build();
        let timeout = Some(self.timeout);
        Agent::config_builder()
            .user_agent(concat!("sdkpack/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(proxy)
            .tls_config(tls)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout)
            .build()
            .new_agent()
    }

    fn explain(&self, error: &ureq::Error, route: &str) -> DownloadFailure {
        let cause = format!("{error}{route}");
        match error {
            ureq::Error::Timeout(_) => {
                DownloadFailure::transient(format!("timed out: no answer for {} s{route}", self.timeout.as_secs()))
            }
            // ureq's own words would quote the query.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                DownloadFailure::lasting("the URL or the token is not valid", CHECK_THE_URL)
            }
            // ureq does not pass on the proxy's status, so this cannot tell a wrong password from an outage.
            ureq::Error::ConnectProxyFailed(_) => DownloadFailure::transient(format!(
                "{cause}; if the proxy wants credentials, write http://user:password@host:port"
            )),
            _ if is_bad_certificate(error) => {
                DownloadFailure::lasting(cause, "install the server's CA certificate, or name it in SSL_CERT_FILE")
            }
            _ => DownloadFailure::transient(cause),
        }
    }
}

fn is_bad_certificate(error: &ureq::Error) -> bool {
    let of_tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    // `General` is how the system's verifier says that it has no certificates to trust.
    matches!(of_tls, Some(rustls::Error::InvalidCertificate(_) | rustls::Error::General(_)))
}

pub(super) fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

fn successful(response: Response) -> Result<Response, DownloadFailure> {
    let cause = format!("the server answered {}", response.status());
    let retry_after = retry_after(&response);
    match response.status().as_u16() {
        200 | 206 => Ok(response),
        408 | 425 | 429 | 500..=599 => Err(DownloadFailure::Transient { cause, retry_after }),
        // GitHub answers a rate limit with either status.
        403 if retry_after.is_some() => Err(DownloadFailure::Transient { cause, retry_after }),
        _ => Err(DownloadFailure::lasting(cause, CHECK_THE_URL)),
    }
}

/// How long the server asks us to wait: in `Retry-After`, as seconds or a date, or by GitHub's headers for a used-up quota.
fn retry_after(response: &Response) -> Option<Duration> {
    let until = match header(response, "retry-after") {
        Some(value) => match value.parse() {
            Ok(seconds) => return Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(value).ok()?,
        },
        None if header(response, "x-ratelimit-remaining") == Some("0") => {
            UNIX_EPOCH.checked_add(Duration::from_secs(header(response, "x-ratelimit-reset")?.parse().ok()?))?
        }
        None => return None,
    };
    // The server's clock may be behind ours.
    Some(until.duration_since(SystemTime::now()).unwrap_or(Duration::from_secs(1)))
}
