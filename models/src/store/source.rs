//! Where a checkpoint's files come from, and how a change to them is noticed.

use std::{
    fmt, fs,
    os::unix::fs::MetadataExt,
    path::{self, Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Error, short_hash};
use crate::hub::Repo;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Folder(PathBuf),
    Hub(Repo),
}

impl Source {
    /// An existing folder wins over a hub id, except over a pinned one: a project must not be able to stand in for it.
    pub(super) fn parse(text: &str) -> Self {
        let path = Path::new(text);
        match text.parse::<Repo>() {
            Ok(repo) if repo.pin().is_some() || (!path.is_dir() && !text.starts_with('.')) => Self::Hub(repo),
            _ => {
                let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
                Self::Folder(absolute.components().collect())
            }
        }
    }

    /// Changes whenever one of a folder's model files does. A folder that is gone has none.
    pub(super) fn fingerprint(&self) -> Option<String> {
        let Self::Folder(folder) = self else { return None };
        let is_model_file =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "json" || it == "safetensors" || it == "pt");
        let mut files: Vec<_> =
            fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).filter(is_model_file).collect();
        files.sort();
        Some(short_hash(&files.iter().map(|path| (path.display().to_string(), Stamp::of(path))).collect::<Vec<_>>()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Hub(repo) => repo.fmt(f),
        }
    }
}

/// Tells one state of a file from another without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub bytes: u64,
    modified: (i64, i64),
    /// Unlike the time of modification, this cannot be set back, as `cp -p` and `tar` would.
    changed: (i64, i64),
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self {
            bytes: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}

pub(super) fn require_folder(folder: &Path, variable: &'static str) -> Result<PathBuf, Error> {
    if folder.is_dir() { Ok(folder.to_owned()) } else { Err(Error::NoFolder { variable, path: folder.to_owned() }) }
}
