//! Brings a set of files into the cache, all from one commit and each verified.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{
    Error, Hub, Repo,
    cache::RepoCache,
    client::{Client, RemoteFile},
    digest::Digest,
};

#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub names: &'a [String],
    /// Fetched along with the others if the repository has it, unless the manifest lists the repository's files.
    pub optional: Option<&'a str>,
    /// Ask the hub where a branch or tag points now, even if the cache has everything.
    pub refresh: bool,
}

/// What a fetch is doing, in bytes of all its files.
#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Verifying {
        done: u64,
        total: u64,
    },
    /// `total` is 0 until the hub has told the sizes.
    Downloading {
        done: u64,
        total: u64,
    },
}

/// The outcome of comparing the cache with the hub, before any large transfer.
pub(crate) struct Plan<'a> {
    hub: &'a Hub,
    repo: &'a Repo,
    commit: String,
    missing: Vec<RemoteFile>,
    present_bytes: u64,
}

impl Hub {
    /// Asks no server if the cache holds every wanted file intact, or if the manifest describes the missing ones.
    pub(crate) fn plan<'a>(
        &'a self,
        repo: &'a Repo,
        wanted: Wanted,
        report: &mut dyn FnMut(Transfer),
    ) -> Result<Plan<'a>, Error> {
        let cache = RepoCache::new(self, repo);
        let intact = intact_files(&cache, wanted.names, report)?;
        let cached_commit = intact.first().and_then(|file| {
            let snapshot = file.path.ancestors().nth(file.name.split('/').count())?;
            Some(snapshot.file_name()?.to_str()?.to_owned())
        });
        let absent = wanted.names.iter().find(|name| intact.iter().all(|file| file.name != **name));
        let may_have_moved = wanted.refresh && !self.offline;
        if let (Some(commit), None, false) = (cached_commit.clone(), absent, may_have_moved) {
            let present_bytes = intact.iter().map(|file| file.bytes).sum();
            return Ok(Plan { hub: self, repo, commit, missing: Vec::new(), present_bytes });
        }
        if self.offline {
            return Err(Error::Offline { repo: repo.clone(), name: absent.cloned().unwrap_or_default() });
        }

        report(Transfer::Downloading { done: 0, total: 0 });
        let files = self.describe(repo, wanted)?;
        let commit = files.first().map(|file| file.commit.clone()).unwrap_or_default();
        if let Some(file) = files.iter().find(|file| file.commit != commit) {
            let why = "the revision moved to another commit meanwhile".into();
            return Err(Error::Unexpected { repo: repo.clone(), name: file.name.clone(), why });
        }
        let is_current = cached_commit.as_ref() == Some(&commit);
        let (present, missing): (Vec<_>, Vec<_>) = files.into_iter().partition(|remote| {
            is_current && intact.iter().any(|file| file.name == remote.name && file.bytes == remote.bytes)
        });
        Ok(Plan { hub: self, repo, commit, missing, present_bytes: present.iter().map(|file| file.bytes).sum() })
    }

    fn describe(&self, repo: &Repo, wanted: Wanted) -> Result<Vec<RemoteFile>, Error> {
        if let Some(pin) = repo.pin() {
            let pinned = |name: &String| {
                let why = || "the manifest does not pin it".into();
                let file = pin.files.get(name);
                let file =
                    file.ok_or_else(|| Error::Unexpected { repo: repo.clone(), name: name.clone(), why: why() })?;
                let digest = Digest::Sha256(file.sha256.clone());
                Ok(RemoteFile { name: name.clone(), commit: pin.commit.clone(), bytes: file.bytes, digest })
            };
            return wanted.names.iter().map(pinned).collect();
        }
        let client = Client::new(self, repo)?;
        let mut files = wanted.names.iter().map(|name| client.describe(name)).collect::<Result<Vec<_>, _>>()?;
        match wanted.optional.map(|name| client.describe(name)) {
            // It goes first, so that a cache with all the other files has it too.
            Some(Ok(file)) => files.insert(0, file),
            Some(Err(error)) if error.is_passing() || !matches!(error, Error::Status { .. }) => return Err(error),
            _ => {}
        }
        Ok(files)
    }
}

struct CachedFile {
    name: String,
    path: PathBuf,
    bytes: u64,
}

fn intact_files(
    cache: &RepoCache,
    names: &[String],
    report: &mut dyn FnMut(Transfer),
) -> Result<Vec<CachedFile>, Error> {
    let found = |name: &String| {
        let path = cache.find(name)?;
        Some(CachedFile { name: name.clone(), bytes: path.metadata().ok()?.len(), path })
    };
    let found: Vec<CachedFile> = names.iter().filter_map(found).collect();
    let (mut before, total) = (0, found.iter().map(|file| file.bytes).sum());
    let mut intact = Vec::new();
    for file in found {
        let digest = cache.expected_digest(&file.name, &file.path);
        let matches = digest.matches(&file.path, |read| report(Transfer::Verifying { done: before + read, total }));
        before += file.bytes;
        if matches.map_err(Error::io(&file.path))? {
            intact.push(file);
        }
    }
    Ok(intact)
}

impl Plan<'_> {
    pub(crate) fn total_bytes(&self) -> u64 {
        self.missing.iter().fold(self.present_bytes, |sum, file| sum.saturating_add(file.bytes))
    }

    pub(crate) fn missing_bytes(&self) -> u64 {
        let cache = RepoCache::new(self.hub, self.repo);
        self.missing.iter().fold(0, |sum: u64, file| sum.saturating_add(cache.bytes_to_fetch(&file.digest, file.bytes)))
    }

    /// The repository at the commit that its revision points to.
    pub(crate) fn resolved(&self) -> Result<Repo, Error> {
        Repo::new(self.repo.id(), Some(&self.commit))
    }

    /// Returns the folder that holds the files.
    pub(crate) fn fetch(self, report: &mut dyn FnMut(Transfer)) -> Result<PathBuf, Error> {
        let cache = RepoCache::new(self.hub, self.repo);
        if !self.missing.is_empty() {
            let client = Client::new(self.hub, self.repo)?;
            cache.point_revision_at(&self.commit)?;
            let (mut before, total) = (self.present_bytes, self.total_bytes());
            for file in &self.missing {
                let mut written = |length| report(Transfer::Downloading { done: before + length, total });
                self.fetch_file(&client, &cache, file, &mut written)?;
                before += file.bytes;
            }
        }
        Ok(cache.snapshot(&self.commit))
    }

    fn fetch_file(
        &self,
        client: &Client,
        cache: &RepoCache,
        file: &RemoteFile,
        written: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let (blob, part) = (cache.blob(&file.digest), cache.part(&file.digest));
        let is_right = |path: &Path| {
            path.metadata().is_ok_and(|metadata| metadata.len() == file.bytes)
                && file.digest.matches(path, drop).unwrap_or(false)
        };
        // Two models may share a base, so the lock of one model's folder is not enough. hf-hub takes this same lock.
        let lock = fs::create_dir_all(blob.parent().unwrap_or(&blob))
            .and_then(|()| File::create(blob.with_extension("lock")))
            .map_err(Error::io(&self.hub.cache))?;
        lock.lock().map_err(Error::io(&blob))?;
        if !is_right(&blob) {
            fs::remove_file(&blob).ok();
            // What an earlier run left behind may be the cause of a mismatch, so that attempt does not count.
            let mut attempts_left = 2 + u8::from(part.exists());
            loop {
                client.download(file, &part, written)?;
                if is_right(&part) {
                    break;
                }
                fs::remove_file(&part).map_err(Error::io(&part))?;
                attempts_left -= 1;
                if attempts_left == 0 {
                    return Err(Error::Corrupt { repo: self.repo.clone(), name: file.name.clone() });
                }
            }
            fs::rename(&part, &blob).map_err(Error::io(&blob))?;
        }
        written(file.bytes);
        cache.link(&self.commit, &file.name, &file.digest)
    }
}
