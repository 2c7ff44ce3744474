//! An HTTP body as one unbroken reader, through retries and resumes.
//!
//! [`Download`] counts the bytes that it has given, and after a failure asks for the rest. [`client`] makes one
//! request and follows its redirects. [`token`] and [`proxy`] decide what a request carries and which way it goes.
//! [`github`] finds the way to a private release's asset.

mod client;
mod failure;
mod github;
mod proxy;
mod token;

use std::io::{self, Read};
use std::time::Duration;

use ureq::BodyReader;

use self::client::{Client, Response, header};
use self::failure::{CHECK_THE_URL, DownloadFailure};
use self::token::AccessToken;
pub(crate) use self::token::UrlSource;
use super::url::Url;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::text::{self, env};
use crate::store::extract::Extent;

/// The count of retries starts anew whenever bytes arrive, up to this many in all.
const MAX_RETRIES_IN_ALL: u32 = 100;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const WRONG_FILE: &str = "check the URL; the file there is not the one that the index pins";

pub(super) struct Download<'a> {
    url: Url,
    /// What the index says.
    size: Option<u64>,
    progress: &'a dyn Progress,
    client: Client,
    /// Why the user's token is not sent, which may be why the server refuses.
    token_withheld: Option<String>,
    max_retries_in_a_row: u32,
    retries_in_a_row: u32,
    retries_in_all: u32,
    /// `None` before the first request and after a failure.
    body: Option<BodyReader<'static>>,
    received: u64,
}

impl<'a> Download<'a> {
    pub(super) fn new(
        url: &Url,
        source: UrlSource,
        package: Option<&str>,
        size: Option<u64>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let timeout = Duration::from_secs(number_setting("SDKPACK_TIMEOUT", 30)?.max(1).into());
        let token = AccessToken::of_package(package);
        let token_withheld = match &token {
            Some(token) => token.reason_to_withhold_from(url, source)?,
            None => None,
        };
        if let Some(reason) = &token_withheld {
            log::debug!("{reason}");
        }
        Ok(Self {
            url: url.clone(),
            size,
            progress,
            client: Client { timeout, token: token.filter(|_| token_withheld.is_none()) },
            token_withheld,
            max_retries_in_a_row: number_setting("SDKPACK_RETRIES", 3)?,
            retries_in_a_row: 0,
            retries_in_all: 0,
            body: None,
            received: 0,
        })
    }

    fn try_to_read(&mut self, buffer: &mut [u8]) -> Result<usize, DownloadFailure> {
        let mut body = match self.body.take() {
            Some(body) => body,
            None => self.connect()?,
        };
        let length = match body.read(buffer) {
            Ok(0) if self.size.is_some_and(|size| self.received < size) => return Err(self.cut_off()),
            Ok(length) => length,
            Err(error) if is_timeout(&error) => return Err(self.stalled()),
            Err(_) => return Err(self.cut_off()),
        };
        if self.received == 0 {
            refuse_web_page(&buffer[..length])?;
        }
        self.received += length as u64;
        let limit = self.size.unwrap_or(Extent::LIMIT.bytes);
        if self.received > limit {
            return Err(DownloadFailure::lasting(
                format!("the server sent more than the expected {limit} bytes"),
                WRONG_FILE,
            ));
        }
        self.body = Some(body);
        self.retries_in_a_row = 0;
        Ok(length)
    }

    /// A body that goes on from the bytes received so far.
    fn connect(&self) -> Result<BodyReader<'static>, DownloadFailure> {
        let response = match github::Asset::of_url(&self.url) {
            Some(asset) if self.client.token.is_some() => asset.get(&self.client, self.received)?,
            _ => self.client.get(&self.url, github::accept_for(&self.url), self.received)?,
        };
        let start = self.start_of(&response)?;
        let whole_size = response.body().content_length().filter(|_| response.status() == 200);
        let mut body = response.into_body().into_reader();
        if let (Some(served), Some(pinned)) = (whole_size, self.size)
            && served != pinned
        {
            return Err(wrong_size(body, served, pinned));
        }
        // A server that ignores ranges sends it all again.
        let repeated = self.received - start;
        match io::copy(&mut body.by_ref().take(repeated), &mut io::sink()) {
            Ok(skipped) if skipped == repeated => Ok(body),
            _ => Err(self.cut_off()),
        }
    }

    /// Where in the file a response's body starts.
    fn start_of(&self, response: &Response) -> Result<u64, DownloadFailure> {
        if response.status() == 200 {
            return Ok(0);
        }
        // Such as `bytes 200-999/1000`.
        let range = header(response, "content-range").and_then(|range| range.strip_prefix("bytes "));
        let start = range.and_then(|range| range.split_once('-')).and_then(|(start, _)| start.parse().ok());
        match start {
            Some(start) if start <= self.received => Ok(start),
            _ => Err(DownloadFailure::lasting("the server sent another range than was asked for", CHECK_THE_URL)),
        }
    }

    fn cut_off(&self) -> DownloadFailure {
        let of_size = self.size.map(|size| format!(" of {}", text::size(size))).unwrap_or_default();
        DownloadFailure::transient(format!("the download was cut off after {}{of_size}", text::size(self.received)))
    }

    fn stalled(&self) -> DownloadFailure {
        let received = text::size(self.received);
        let seconds = self.client.timeout.as_secs();
        DownloadFailure::transient(format!("the download stalled after {received}, and timed out in {seconds} s"))
    }

    /// Waits if the failure deserves another try, and else gives up.
    fn recover(&mut self, failure: DownloadFailure) -> Result<()> {
        let (cause, retry_after) = match failure {
            DownloadFailure::Transient { cause, retry_after } => (cause, retry_after),
            DownloadFailure::Lasting { cause, fix } => return Err(self.give_up(&cause, fix)),
            DownloadFailure::BadSetting(error) => return Err(error),
        };
        let wait = retry_after.unwrap_or(FIRST_WAIT * 2u32.pow(self.retries_in_a_row.min(6)));
        if wait > LONGEST_WAIT {
            let cause = format!("{cause}, and asks to wait {} s", wait.as_secs());
            return Err(self.give_up(&cause, "try again then, or set SDKPACK_MIRROR"));
        }
        if self.retries_in_a_row >= self.max_retries_in_a_row || self.retries_in_all >= MAX_RETRIES_IN_ALL {
            let fix = "check the network and the proxy, then try again; or set SDKPACK_MIRROR or SDKPACK_ARCHIVE";
            return Err(self.give_up(&cause, fix));
        }
        self.progress.note(&format!("{}: {cause}; trying again in {:.1} s", self.url, wait.as_secs_f64()));
        std::thread::sleep(wait);
        self.retries_in_a_row += 1;
        self.retries_in_all += 1;
        Ok(())
    }

    fn give_up(&self, cause: &str, fix: &str) -> Error {
        let finding = Finding::error(Code::Download, format!("cannot download {}: {cause}", self.url));
        finding.some_notes(self.token_withheld.clone()).fix(fix).rejected()
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Once all is here, it does not matter how the connection ends. The digest decides.
        if buffer.is_empty() || self.size == Some(self.received) {
            return Ok(0);
        }
        loop {
            match self.try_to_read(buffer) {
                Ok(length) => return Ok(length),
                Err(failure) => self.recover(failure).map_err(io::Error::other)?,
            }
        }
    }
}

fn number_setting(name: &str, default: u32) -> Result<u32> {
    let Some(text) = env(name) else { return Ok(default) };
    text.parse().map_err(|_| Error::usage(format!("{name} is \"{text}\""), "set it to a whole number"))
}

fn is_timeout(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|inner| inner.downcast_ref());
    matches!(cause, Some(ureq::Error::Timeout(_)))
}

/// A login page has the wrong size too, and deserves its own message.
fn wrong_size(mut body: BodyReader<'_>, served: u64, pinned: u64) -> DownloadFailure {
    let mut start = [0; 64];
    let length = body.read(&mut start).unwrap_or(0);
    if let Err(failure) = refuse_web_page(&start[..length]) {
        return failure;
    }
    let cause = format!("the server has {served} bytes, and the index says {pinned}, so the digest cannot match");
    DownloadFailure::lasting(cause, WRONG_FILE)
}

fn refuse_web_page(start: &[u8]) -> Result<(), DownloadFailure> {
    let without_bom = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    if without_bom.trim_ascii_start().starts_with(b"<") {
        let fix = "check the URL, and whether a login page or a proxy stands in the way";
        return Err(DownloadFailure::lasting("the server sent an HTML page, not an archive", fix));
    }
    Ok(())
}
