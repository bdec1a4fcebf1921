//! Verified, resumable downloads into the Hugging Face cache, which other tools share.

mod cache;
mod client;
pub(crate) mod digest;
mod error;
mod fetch;
pub(crate) mod manifest;
mod repo;

use std::{fmt, path::PathBuf, time::Duration};

pub use error::Error;
pub(crate) use fetch::{Transfer, Wanted};
pub use repo::Repo;
use ureq::http::Uri;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_STALL_SECONDS: f64 = 10.0;
const LONGEST_STALL_SECONDS: f64 = 3600.0;

/// A hub and the local cache of its files.
#[derive(Clone)]
pub struct Hub {
    endpoint: String,
    /// Holds the token that `hf auth login` saves.
    home: PathBuf,
    cache: PathBuf,
    token: Option<String>,
    offline: bool,
    stall_timeout: Duration,
}

impl Hub {
    /// Reads the variables that the official client reads, through `variable`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let variable = |name: &str| variable(name).map(|value| value.trim().to_owned()).filter(|it| !it.is_empty());
        let folder = |name: &str| variable(name).map(|path| expand_home(&path));

        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.into());
        if !endpoint.parse::<Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https"))) {
            return Err(Error::Settings("HF_ENDPOINT must be a URL that starts with https:// or http://".into()));
        }
        let home = folder("HF_HOME")
            .unwrap_or_else(|| folder("XDG_CACHE_HOME").unwrap_or_else(|| expand_home("~/.cache")).join("huggingface"));
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").map_or(Ok(DEFAULT_STALL_SECONDS), |text| text.parse());
        let Some(seconds) = seconds.ok().filter(|seconds| *seconds > 0.0) else {
            return Err(Error::Settings("HF_HUB_DOWNLOAD_TIMEOUT must be a number of seconds above 0".into()));
        };
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: folder("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            home,
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| matches!(value.to_ascii_lowercase().as_str(), "1" | "on" | "yes" | "true")),
            stall_timeout: Duration::from_secs_f64(seconds.min(LONGEST_STALL_SECONDS)),
        })
    }

    pub(crate) fn cache_folder(&self) -> &std::path::Path {
        &self.cache
    }

    /// The endpoint without any password in it.
    fn host(&self) -> String {
        let uri: Uri = self.endpoint.parse().unwrap_or_default();
        let host = uri.host().unwrap_or_default();
        uri.port_u16().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub").field("host", &self.host()).field("cache", &self.cache).finish_non_exhaustive()
    }
}

/// No shell has expanded a path that comes from a settings file.
fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
