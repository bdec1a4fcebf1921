//! Why a download failed.

use std::{
    io,
    path::{Path, PathBuf},
};

use ureq::http::StatusCode;

use super::Repo;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a hub id such as owner/name or owner/name@revision")]
    BadId(String),
    #[error("{0}")]
    Settings(String),
    #[error("HF_HUB_OFFLINE is set, and the hub cache has no intact {name:?} of {repo}")]
    Offline { repo: Repo, name: String },
    #[error("the connection to {host} failed ({cause})")]
    Network { host: String, cause: String },
    #[error("the hub answered {status} for {name:?} of {repo}{}", hint(*status))]
    Status { repo: Repo, name: String, status: StatusCode },
    #[error("cannot fetch {name:?} of {repo}: {why}")]
    Unexpected { repo: Repo, name: String, why: String },
    #[error("{name:?} of {repo} did not match its checksum, twice; the hub or a proxy serves a corrupted copy")]
    Corrupt { repo: Repo, name: String },
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

fn hint(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check the id, and set HF_TOKEN if it is private",
        StatusCode::NOT_FOUND => "; check the id and the revision",
        _ => "",
    }
}

impl Error {
    pub(super) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    /// Whether the same request may well succeed in a moment.
    pub(super) fn is_passing(&self) -> bool {
        match self {
            Self::Network { .. } => true,
            Self::Status { status, .. } => {
                status.is_server_error()
                    || matches!(*status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
            }
            _ => false,
        }
    }
}
