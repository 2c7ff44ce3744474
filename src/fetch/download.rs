//! An HTTP body as one unbroken reader, through redirects, retries and resumes.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, BodyReader};

use super::location::{percent_decoded, split_url, without_secrets};
use super::proxy::{port_of, proxy_for};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::text::{self, env};
use crate::store::extract::Extent;

const MAX_REDIRECTS: usize = 10;
/// Retries start anew whenever bytes arrive, up to this many in all.
const MAX_FAILURES: u32 = 100;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CHECK_THE_URL: &str = "check the URL, and that the release is published; a private one needs SDKPACK_TOKEN";
const WRONG_FILE: &str = "check the URL; the file there is not the one that the index pins";

enum Failure {
    /// Worth another try, after the server's own delay if it gave one.
    Passing(String, Option<Duration>),
    Final(String, &'static str),
    Other(Error),
}

pub(super) struct Download<'a> {
    url: String,
    size: Option<u64>,
    progress: &'a dyn Progress,
    timeout: Duration,
    retries: u32,
    body: Option<BodyReader<'static>>,
    received: u64,
    failures_in_a_row: u32,
    failures: u32,
}

fn number_setting(name: &str, default: u32) -> Result<u32> {
    env(name).map_or(Ok(default), |text| {
        text.parse().map_err(|_| Error::usage(format!("{name} is \"{text}\""), "set it to a whole number"))
    })
}

fn header<'r>(response: &'r Response<Body>, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

fn origin(uri: &Uri) -> (Option<&str>, Option<String>, u16) {
    (uri.scheme_str(), uri.host().map(str::to_lowercase), port_of(uri))
}

fn redirected(from: &str, location: &str) -> String {
    let (scheme, authority, rest) = split_url(from);
    let path = rest.split(['?', '#']).next().unwrap_or_default();
    match location.as_bytes() {
        _ if location.split(['/', '?']).next().is_some_and(|start| start.ends_with(':')) => location.to_owned(),
        [b'/', b'/', ..] => format!("{scheme}{}", &location[2..]),
        [b'/', ..] => format!("{scheme}{authority}{location}"),
        [b'?', ..] => format!("{scheme}{authority}{path}{location}"),
        _ => {
            let relative = format!("{}/{location}", crate::base::logical::parent(path).trim_start_matches('/'));
            let (path, query) = relative.split_at(relative.find('?').unwrap_or(relative.len()));
            format!(
                "{scheme}{authority}/{}{query}",
                crate::base::logical::normalize(path.trim_start_matches('/')).unwrap_or_default()
            )
        }
    }
}

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = header(response, "retry-after")?;
    value
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}

impl<'a> Download<'a> {
    pub(super) fn new(url: &str, size: Option<u64>, progress: &'a dyn Progress) -> Result<Self> {
        let timeout = Duration::from_secs(number_setting("SDKPACK_TIMEOUT", 30)?.max(1).into());
        let retries = number_setting("SDKPACK_RETRIES", 3)?;
        Ok(Self {
            url: url.to_owned(),
            size,
            progress,
            timeout,
            retries,
            body: None,
            received: 0,
            failures_in_a_row: 0,
            failures: 0,
        })
    }

    fn request(&self, uri: &Uri, token: Option<&str>) -> Result<Response<Body>, Failure> {
        let proxy = proxy_for(uri).map_err(Failure::Other)?;
        let through = proxy
            .as_ref()
            .map(|proxy| format!(" through the proxy {}:{}", proxy.host(), proxy.port()))
            .unwrap_or_default();
        // ring lacks post-quantum key exchange, but builds in seconds in a build script, and digests pin the files.
        #[allow(deprecated)]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let timeout = Some(self.timeout);
        // Redirects are followed here, since each hop has its own proxy and its own right to the token.
        let config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(proxy).tls_config(tls.build());
        let config = config
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        let agent = config.user_agent(concat!("sdkpack/", env!("CARGO_PKG_VERSION"))).build().new_agent();
        let mut request = agent.get(uri).header("accept-encoding", "identity");
        if self.received > 0 {
            request = request.header("range", format!("bytes={}-", self.received));
        }
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        // ureq would send these with their % escapes.
        if let Some((credentials, _)) =
            uri.authority().and_then(|authority| authority.as_str().rsplit_once('@')).filter(|_| token.is_none())
        {
            let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
            let encoded = BASE64_STANDARD.encode(percent_decoded(&format!("{user}:{password}")));
            request = request.header("authorization", format!("Basic {encoded}"));
        }
        request.call().map_err(|error| {
            let cause = format!("{error}{through}");
            match error {
                ureq::Error::Timeout(_) => {
                    Failure::Passing(format!("timed out: no answer for {} s{through}", self.timeout.as_secs()), None)
                }
                ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                    Failure::Final("the URL or the token is not valid".to_owned(), CHECK_THE_URL)
                }
                ureq::Error::ConnectProxyFailed(_) if cause.contains("407") => {
                    Failure::Final(cause, "put the proxy's credentials into its URL: http://user:password@host:port")
                }
                _ if cause.to_lowercase().contains("certificate") => {
                    Failure::Final(cause, "install the server's CA certificate, or name it in SSL_CERT_FILE")
                }
                _ => Failure::Passing(cause, None),
            }
        })
    }

    fn follow_redirects(&self) -> Result<Response<Body>, Failure> {
        let parse = |url: &str| {
            let uri = url
                .replace(' ', "%20")
                .parse::<Uri>()
                .ok()
                .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
            uri.ok_or_else(|| {
                Failure::Final(format!("{} is not an http or https URL", without_secrets(url)), CHECK_THE_URL)
            })
        };
        let (first, mut url, token) = (parse(&self.url)?, self.url.clone(), env("SDKPACK_TOKEN"));
        for _ in 0..=MAX_REDIRECTS {
            let uri = parse(&url)?;
            let response = self.request(&uri, token.as_deref().filter(|_| origin(&uri) == origin(&first)))?;
            match header(&response, "location").filter(|_| response.status().is_redirection()) {
                Some(location) => url = redirected(&url, location),
                None => return Ok(response),
            }
        }
        Err(Failure::Final(format!("more than {MAX_REDIRECTS} redirects"), CHECK_THE_URL))
    }

    /// A body that goes on from the bytes received so far.
    fn connect(&self) -> Result<BodyReader<'static>, Failure> {
        let response = self.follow_redirects()?;
        let answer = format!("the server answered {}", response.status());
        let start: u64 = match response.status().as_u16() {
            200 => 0,
            206 => {
                let start = header(&response, "content-range")
                    .and_then(|range| range.strip_prefix("bytes ")?.split('-').next()?.parse().ok());
                start.filter(|start| *start <= self.received).ok_or_else(|| {
                    Failure::Final("the server sent another range than was asked for".to_owned(), CHECK_THE_URL)
                })?
            }
            408 | 425 | 429 | 500..=599 => return Err(Failure::Passing(answer, retry_after(&response))),
            _ => return Err(Failure::Final(answer, CHECK_THE_URL)),
        };
        let total = response.body().content_length().filter(|_| response.status() == 200);
        let mut body = response.into_body().into_reader();
        if let Some((total, size)) = total.zip(self.size).filter(|(total, size)| total != size) {
            let mut first = [0; 64];
            let length = body.read(&mut first).unwrap_or(0);
            refuse_page(&first[..length])?;
            return Err(Failure::Final(
                format!("the server has {total} bytes, and the index says {size}, so the digest cannot match"),
                WRONG_FILE,
            ));
        }
        // A server that ignores ranges sends it all again.
        let skip = self.received - start;
        match io::copy(&mut body.by_ref().take(skip), &mut io::sink()) {
            Ok(skipped) if skipped == skip => Ok(body),
            _ => Err(self.cut_off()),
        }
    }

    fn cut_off(&self) -> Failure {
        let of = self.size.map(|size| format!(" of {}", text::size(size))).unwrap_or_default();
        Failure::Passing(format!("the download was cut off after {}{of}", text::size(self.received)), None)
    }

    fn read_once(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let mut body = self.body.take().map_or_else(|| self.connect(), Ok)?;
        let length = match body.read(buffer) {
            Ok(0) if self.size.is_some_and(|size| self.received < size) => return Err(self.cut_off()),
            Ok(length) => length,
            Err(error)
                if matches!(error.get_ref().and_then(|inner| inner.downcast_ref()), Some(ureq::Error::Timeout(_))) =>
            {
                return Err(Failure::Passing(
                    format!(
                        "the download stalled after {}, and timed out in {} s",
                        text::size(self.received),
                        self.timeout.as_secs()
                    ),
                    None,
                ));
            }
            Err(_) => return Err(self.cut_off()),
        };
        if self.received == 0 {
            refuse_page(&buffer[..length])?;
        }
        self.received += length as u64;
        let limit = self.size.unwrap_or(Extent::LIMIT.bytes);
        if self.received > limit {
            return Err(Failure::Final(format!("the server sent more than the expected {limit} bytes"), WRONG_FILE));
        }
        (self.body, self.failures_in_a_row) = (Some(body), 0);
        Ok(length)
    }

    /// Waits if the failure deserves another try.
    fn recover(&mut self, failure: Failure) -> Result<()> {
        let url = without_secrets(&self.url);
        let (cause, fix) = match failure {
            Failure::Other(error) => return Err(error),
            Failure::Final(cause, fix) => (cause, fix),
            Failure::Passing(cause, Some(wait)) if wait > LONGEST_WAIT => {
                (format!("{cause}, and asks to wait {} s", wait.as_secs()), "try again then, or set SDKPACK_MIRROR")
            }
            Failure::Passing(cause, wait) if self.failures_in_a_row < self.retries && self.failures < MAX_FAILURES => {
                let wait = wait.unwrap_or(Duration::from_millis(500 << self.failures_in_a_row.min(6)));
                self.progress.note(&format!("{url}: {cause}; trying again in {:.1} s", wait.as_secs_f64()));
                std::thread::sleep(wait);
                (self.failures_in_a_row, self.failures) = (self.failures_in_a_row + 1, self.failures + 1);
                return Ok(());
            }
            Failure::Passing(cause, _) => {
                (cause, "check the network and the proxy, then try again; or set SDKPACK_MIRROR or SDKPACK_ARCHIVE")
            }
        };
        Err(Finding::error(Code::Download, format!("cannot download {url}: {cause}")).fix(fix).rejected())
    }
}

fn refuse_page(start: &[u8]) -> Result<(), Failure> {
    if start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start().starts_with(b"<") {
        return Err(Failure::Final(
            "the server sent an HTML page, not an archive".to_owned(),
            "check the URL, and whether a login page or a proxy stands in the way",
        ));
    }
    Ok(())
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // All is here, however the connection ends. The digest decides.
        if buffer.is_empty() || self.size == Some(self.received) {
            return Ok(0);
        }
        loop {
            match self.read_once(buffer) {
                Ok(length) => return Ok(length),
                Err(failure) => self.recover(failure).map_err(io::Error::other)?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_resolve_against_the_request() {
        for (location, expected) in [
            ("https://b.test/y", "https://b.test/y"),
            ("//b.test/y", "http://b.test/y"),
            ("/y?u=http://c", "http://a.test/y?u=http://c"),
            ("../y?k=a/../b", "http://a.test/r/y?k=a/../b"),
            ("?k=2", "http://a.test/r/v/x?k=2"),
        ] {
            assert_eq!(redirected("http://a.test/r/v/x?k=1", location), expected);
        }
    }
}
