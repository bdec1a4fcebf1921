//! The files that the store keeps for one choice of model and base.
//!
//! Each appears by a rename, so a kill at any point leaves either the old state or the new one. One that cannot be
//! read counts as absent, and is made again.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process, thread,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Error, Progress, SelfTest, progress::Failure, source::Stamp};
use crate::{
    Precision,
    hub::{Repo, digest::for_each_chunk},
};

const LOCK: &str = "lock";
const PROGRESS: &str = "progress.json";
const FAILURE: &str = "failure.json";
const DOWNLOADS: &str = "downloads.json";
const UNFINISHED: &str = "part";

pub(super) struct Folder(pub PathBuf);

/// The right to download and prepare. The system releases it when the last process that has it open ends.
pub struct Lock(File);

/// What one precision's weights were made from, and how they did in self-tests.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub format: u32,
    /// The model and the base, with hub revisions resolved to commits.
    pub made_from: [String; 2],
    pub fingerprints: [Option<String>; 2],
    pub stamp: Stamp,
    pub checksum: u32,
    pub has_reference: bool,
    pub tests: Vec<SelfTest>,
}

/// Files that this model takes from the hub cache.
#[derive(Serialize, Deserialize)]
pub(super) struct Download {
    pub repo: Repo,
    pub names: Vec<String>,
}

impl Folder {
    pub(super) fn weights(&self, precision: Precision) -> PathBuf {
        self.0.join(format!("{precision}.kev"))
    }

    /// A copy of the published outputs, so that another device can be tested once the originals are gone.
    pub(super) fn reference(&self, precision: Precision) -> PathBuf {
        self.0.join(format!("{precision}.self-test.json"))
    }

    pub(super) fn record_path(&self, precision: Precision) -> PathBuf {
        self.0.join(format!("{precision}.json"))
    }

    pub(super) fn record(&self, precision: Precision) -> Option<Record> {
        read_json(&self.record_path(precision))
    }

    pub(super) fn progress(&self) -> Option<Progress> {
        read_json(&self.0.join(PROGRESS))
    }

    pub(super) fn publish(&self, progress: &Progress) -> Result<(), Error> {
        write_json(&self.0.join(PROGRESS), progress)
    }

    pub(super) fn failure(&self) -> Option<Failure> {
        read_json(&self.0.join(FAILURE))
    }

    pub(super) fn forget_failure(&self) {
        fs::remove_file(self.0.join(FAILURE)).ok();
    }

    /// Records how a pull ended. On a full disk that may fail too, and the caller still has the error.
    pub(super) fn conclude(&self, failure: Option<&Failure>) {
        self.remove_unfinished();
        fs::remove_file(self.0.join(PROGRESS)).ok();
        match failure {
            Some(failure) => drop(write_json(&self.0.join(FAILURE), failure)),
            None => self.forget_failure(),
        }
    }

    pub(super) fn downloads(&self) -> Vec<Download> {
        read_json(&self.0.join(DOWNLOADS)).unwrap_or_default()
    }

    pub(super) fn note_download(&self, download: Download) -> Result<(), Error> {
        let mut downloads = self.downloads();
        match downloads.iter_mut().find(|known| known.repo == download.repo) {
            Some(known) => {
                known.names.extend(download.names);
                known.names.sort();
                known.names.dedup();
            }
            None => downloads.push(download),
        }
        write_json(&self.0.join(DOWNLOADS), &downloads)
    }

    pub(super) fn remove_unfinished(&self) {
        for path in fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == UNFINISHED) {
                fs::remove_file(path).ok();
            }
        }
    }

    /// None if another process holds the lock.
    pub(super) fn try_lock(&self) -> Result<Option<Lock>, Error> {
        let open = |()| File::options().create(true).append(true).open(self.0.join(LOCK));
        self.lock_file(fs::create_dir_all(&self.0).and_then(open).map_err(Error::write(&self.0))?)
    }

    /// None unless `file` is this folder's lock, and either free or already held through `file`.
    pub(super) fn lock_file(&self, file: File) -> Result<Option<Lock>, Error> {
        let identity = |file: io::Result<fs::Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        if identity(file.metadata()) != identity(self.0.join(LOCK).metadata()) {
            return Ok(None);
        }
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::Write { path: self.0.join(LOCK), cause }),
        }
    }

    /// Creates nothing, so it works in a read-only home.
    pub(super) fn is_locked(&self) -> bool {
        File::open(self.0.join(LOCK)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl From<Lock> for process::Stdio {
    /// A child that is given the lock as a standard stream holds it from its first instant to its last.
    fn from(lock: Lock) -> Self {
        lock.0.into()
    }
}

/// Where the contents of `path` are written before they take its name.
pub(super) fn unfinished(path: &Path) -> PathBuf {
    path.with_added_extension(format!("{}.{UNFINISHED}", process::id()))
}

/// The CRC-32 of the whole file, with a stretch of it on each core.
pub(super) fn checksum(path: &Path) -> io::Result<u32> {
    let length = path.metadata()?.len();
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let stretch = length.div_ceil(cores);
    let hash = |core| {
        let (mut file, mut hasher) = (File::open(path)?, crc32fast::Hasher::new());
        file.seek(SeekFrom::Start(core * stretch))?;
        for_each_chunk(file.take(stretch), |chunk| hasher.update(chunk)).map(|()| hasher)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|core| scope.spawn(move || hash(core))).collect();
        let mut whole = crc32fast::Hasher::new();
        for thread in threads {
            whole.combine(&thread.join().expect("hashing does not panic")?);
        }
        Ok(whole.finalize())
    })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let part = unfinished(path);
    let json = serde_json::to_vec_pretty(value).map_err(io::Error::from);
    json.and_then(|json| fs::write(&part, json)).and_then(|()| fs::rename(&part, path)).map_err(|cause| {
        fs::remove_file(&part).ok();
        Error::write(path)(cause)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_checksum_does_not_depend_on_how_the_file_is_divided() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for length in [0, 1, 7, 3_000_001] {
            let bytes: Vec<u8> = (0..length).map(|at: u32| (at % 251) as u8).collect();
            std::fs::write(&file, &bytes).unwrap();
            assert_eq!(super::checksum(file.path()).unwrap(), crc32fast::hash(&bytes));
        }
    }
}
