//! Why a model could not be made ready.

use std::{
    io,
    path::{Path, PathBuf},
};

use indicatif::DecimalBytes;

use super::SelfTest;
use crate::{Precision, hub};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Hub(#[from] hub::Error),
    #[error(transparent)]
    Model(#[from] crate::Error),
    #[error("{variable} is neither a folder nor a hub id such as owner/name@revision: there is no folder {path:?}")]
    NoFolder { variable: &'static str, path: PathBuf },
    #[error("head.pt names the base {0:?}, which is not a hub id; set KEV_BASE to the base's folder or id")]
    UnknownBase(String),
    #[error("{} is not a list of requests with their `probs`: {why}", path.display())]
    BadReference { path: PathBuf, why: String },
    #[error("the model is not used, because at {precision} it {test}")]
    SelfTest { precision: Precision, test: SelfTest },
    #[error(
        "the model needs {} of disk space in {}, which has {}; free some, or move it with {variable}",
        DecimalBytes(*needed), folder.display(), DecimalBytes(*available)
    )]
    NoSpace { folder: PathBuf, needed: u64, available: u64, variable: &'static str },
    #[error(
        "the model needs {} of memory, and {limit} is {}; choose a smaller one with KEV_MODEL or a server with KEV_URL",
        DecimalBytes(*needed), DecimalBytes(*available)
    )]
    NoMemory { needed: u64, available: u64, limit: &'static str },
    #[error("cannot write {}: {cause}; make room or allow it, or set CLEAR_HEAD_HOME to another folder", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(super) fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }

    /// Whether another attempt would read or download gigabytes only to fail in the same way.
    pub(super) fn is_lasting(&self) -> bool {
        matches!(
            self,
            Self::Hub(hub::Error::Corrupt { .. }) | Self::Model(crate::Error::Refused(_)) | Self::BadReference { .. }
        )
    }
}
