//! A private release on GitHub or GitHub Enterprise. Its download URLs ignore tokens, and only the API serves it.
//!
//! ```text
//! HOST/OWNER/REPO/releases/download/TAG/FILE     what the index names
//! API/repos/OWNER/REPO/releases/tags/TAG         the release as JSON, with each asset's name and id
//! API/repos/OWNER/REPO/releases/assets/ID        the bytes, or a redirect to another host that has them
//! ```

use std::io::{BufReader, Read};

use serde::Deserialize;

use super::client::{Client, Response};
use super::failure::DownloadFailure;
use crate::fetch::url::Url;

const JSON: &str = "application/vnd.github+json";
const BYTES: &str = "application/octet-stream";
const LARGEST_ANSWER: u64 = 32 << 20;
const CHECK_THE_TOKEN: &str = "check the URL, that the release is no draft, and that the token may read its contents";

#[derive(Deserialize)]
struct GitHubRelease {
    assets: Vec<ListedAsset>,
}

#[derive(Deserialize)]
struct ListedAsset {
    id: u64,
    name: String,
}

/// What a URL in the shape of a release's download names.
pub(super) struct Asset<'a> {
    download: &'a Url,
    /// `API/repos/OWNER/REPO/releases`.
    releases: Url,
    /// `tags/TAG` or `latest`.
    release: String,
}

impl<'a> Asset<'a> {
    pub(super) fn of_url(download: &'a Url) -> Option<Self> {
        let parts: Vec<&str> = download.path().split('/').collect();
        let ["", owner, repository, "releases", rest @ .., _file] = &parts[..] else { return None };
        let release = match rest {
            ["latest", "download"] => "latest".to_owned(),
            ["download", tag @ ..] if !tag.is_empty() => format!("tags/{}", tag.join("/")),
            _ => return None,
        };
        let path = format!("/repos/{owner}/{repository}/releases");
        let host = download.host();
        let releases = if host == "github.com" || host.ends_with(".ghe.com") {
            Url::parse(&format!("https://api.{host}{path}"))?
        } else {
            download.with_path(&format!("/api/v3{path}"))?
        };
        Some(Self { download, releases, release })
    }

    /// Goes through the API. Other forges have URLs of this shape too, so without an API it asks for the URL itself.
    pub(super) fn get(&self, client: &Client, offset: u64) -> Result<Response, DownloadFailure> {
        let api_failure = match self.find(client) {
            Ok(url) => return client.get(&url, BYTES, offset),
            // GitHub may ban a client that goes on asking while it is limited.
            Err(limited @ DownloadFailure::Transient { retry_after: Some(_), .. }) => return Err(limited),
            Err(failure) => failure,
        };
        match client.get(self.download, accept_for(self.download), offset) {
            Err(DownloadFailure::Lasting { cause, .. }) => Err(after_both(&cause, api_failure)),
            direct => direct,
        }
    }

    /// The asset's URL in the API. It is made from the id, so that no answer can lead the token to another host.
    fn find(&self, client: &Client) -> Result<Url, DownloadFailure> {
        let not_found = |cause: &str| DownloadFailure::lasting(cause, CHECK_THE_TOKEN);
        let below_releases = |rest: &str| {
            let url = self.releases.with_path(&format!("{}/{rest}", self.releases.path()));
            url.ok_or_else(|| not_found("the URL is not valid"))
        };
        let answer = client.get(&below_releases(&self.release)?, JSON, 0)?.into_body().into_reader();
        let release: GitHubRelease = match serde_json::from_reader(BufReader::new(answer.take(LARGEST_ANSWER))) {
            Ok(release) => release,
            Err(error) if error.is_io() => return Err(DownloadFailure::transient("the list of assets was cut off")),
            Err(_) => return Err(not_found("the answer is no release")),
        };
        let name = self.download.file_name();
        match release.assets.iter().find(|asset| asset.name == name) {
            Some(asset) => below_releases(&format!("assets/{}", asset.id)),
            None => Err(not_found("the release has no asset of that name")),
        }
    }
}

/// One failure that tells of both ways. It is worth another try if the API's was.
fn after_both(direct_cause: &str, api_failure: DownloadFailure) -> DownloadFailure {
    let both = |api_cause: String| format!("{direct_cause}; through GitHub's API, {api_cause}");
    match api_failure {
        DownloadFailure::Transient { cause, retry_after } => {
            DownloadFailure::Transient { cause: both(cause), retry_after }
        }
        DownloadFailure::Lasting { cause, .. } => DownloadFailure::lasting(both(cause), CHECK_THE_TOKEN),
        DownloadFailure::BadSetting(_) => api_failure,
    }
}

/// The `Accept` header for a URL. An asset's URL in the API gives a description unless bytes are asked for.
pub(super) fn accept_for(url: &Url) -> &'static str {
    if url.path().contains("/releases/assets/") { BYTES } else { "*/*" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_github_has_its_api() {
        for (download, release) in [
            ("github.com/o/r/releases/download/v1/a.zip", "api.github.com/repos/o/r/releases/tags/v1"),
            ("github.com/o/r/releases/download/sdk/v1/a.zip", "api.github.com/repos/o/r/releases/tags/sdk/v1"),
            ("github.com/o/r/releases/latest/download/a.zip", "api.github.com/repos/o/r/releases/latest"),
            ("corp.ghe.com/o/r/releases/download/v1/a.zip", "api.corp.ghe.com/repos/o/r/releases/tags/v1"),
            ("git.test:8443/o/r/releases/download/v1/a.zip", "git.test:8443/api/v3/repos/o/r/releases/tags/v1"),
        ] {
            let url = Url::parse(&format!("https://{download}")).unwrap();
            let asset = Asset::of_url(&url).unwrap();
            assert_eq!(format!("{}/{}", asset.releases, asset.release), format!("https://{release}"));
        }
        assert!(Asset::of_url(&Url::parse("https://files.test/releases/download/v1/a.zip").unwrap()).is_none());
    }
}
