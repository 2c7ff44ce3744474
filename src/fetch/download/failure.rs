//! Why one try failed, and whether another is worth it.

use std::time::Duration;

use crate::base::error::Error;

pub(super) const CHECK_THE_URL: &str =
    "check the URL, and that the release is published; a private one needs SDKPACK_<NAME>_TOKEN";

pub(super) enum DownloadFailure {
    /// Worth another try, after the server's own delay if it gave one.
    Transient {
        cause: String,
        retry_after: Option<Duration>,
    },
    Lasting {
        cause: String,
        fix: &'static str,
    },
    BadSetting(Error),
}

impl DownloadFailure {
    pub(super) fn transient(cause: impl Into<String>) -> Self {
        Self::Transient { cause: cause.into(), retry_after: None }
    }

    pub(super) fn lasting(cause: impl Into<String>, fix: &'static str) -> Self {
        Self::Lasting { cause: cause.into(), fix }
    }
}
