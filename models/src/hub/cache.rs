//! One repository's part of the hub cache: blobs named by their hash, and per commit a folder of links to them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hf_hub::CacheRepo;

use super::{Error, Hub, Repo, digest::Digest, manifest::Pin, repo::is_plain_path};

pub(super) struct RepoCache<'a> {
    repo: &'a Repo,
    layout: CacheRepo,
    root: PathBuf,
}

impl<'a> RepoCache<'a> {
    pub(super) fn new(hub: &Hub, repo: &'a Repo) -> Self {
        let layout = hf_hub::Cache::new(hub.cache.clone()).repo(repo.on_hub());
        Self { repo, layout, root: hub.cache.join(repo.on_hub().folder_name()) }
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.layout.pointer_path(commit)
    }

    pub(super) fn blob(&self, digest: &Digest) -> PathBuf {
        self.layout.blob_path(digest.blob_name())
    }

    /// Where a blob grows until it is whole and verified.
    pub(super) fn part(&self, digest: &Digest) -> PathBuf {
        self.blob(digest).with_extension("part")
    }

    pub(super) fn bytes_to_fetch(&self, digest: &Digest, bytes: u64) -> u64 {
        let held = self.blob(digest).metadata().or_else(|_| self.part(digest).metadata());
        bytes.saturating_sub(held.map_or(0, |metadata| metadata.len()))
    }

    /// The file at the repository's revision, as far as the cache knows where that revision points.
    pub(super) fn find(&self, name: &str) -> Option<PathBuf> {
        match self.repo.commit() {
            Some(commit) => Some(self.snapshot(commit).join(name)).filter(|path| path.exists()),
            None => self.layout.get(name),
        }
    }

    /// What a cached file must hash to: the manifest says so, or else the name of its blob.
    pub(super) fn expected_digest(&self, name: &str, path: &Path) -> Digest {
        if let Some(file) = self.repo.pin().and_then(|pin| pin.files.get(name)) {
            return Digest::Sha256(file.sha256.clone());
        }
        let blob = fs::read_link(path).unwrap_or_default();
        Digest::from_tag(&blob.file_name().unwrap_or_default().to_string_lossy())
    }

    pub(super) fn point_revision_at(&self, commit: &str) -> Result<(), Error> {
        if self.repo.commit().is_some() {
            return Ok(());
        }
        self.layout.create_ref(commit).map_err(Error::io(&self.root))
    }

    pub(super) fn link(&self, commit: &str, name: &str, digest: &Digest) -> Result<(), Error> {
        let link = self.snapshot(commit).join(name);
        let target = Path::new(&"../".repeat(name.split('/').count() + 1)).join("blobs").join(digest.blob_name());
        if fs::read_link(&link).is_ok_and(|current| current == target) {
            return Ok(());
        }
        fs::create_dir_all(link.parent().unwrap_or(&link)).map_err(Error::io(&link))?;
        fs::remove_file(&link).ok();
        std::os::unix::fs::symlink(target, &link).map_err(Error::io(&link))
    }

    /// Whether another commit's folder links to `blob`.
    fn is_linked(&self, blob: &Path) -> bool {
        self.links().any(|link| link.canonicalize().is_ok_and(|contents| contents == blob))
    }

    /// The entries of every commit's folder.
    fn links(&self) -> impl Iterator<Item = PathBuf> {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        entries(self.root.join("snapshots")).flat_map(entries)
    }
}

impl Hub {
    /// How much of a pinned repository is still to be downloaded. It reads no file and asks no server.
    pub(crate) fn missing_bytes(&self, pin: &Pin) -> u64 {
        let repo = Repo::from(pin);
        let cache = RepoCache::new(self, &repo);
        let absent = pin.files.iter().filter(|(name, _)| cache.find(name).is_none());
        absent.map(|(_, file)| cache.bytes_to_fetch(&Digest::Sha256(file.sha256.clone()), file.bytes)).sum()
    }

    /// The repository's folder in the cache, if it holds no file but `names` at this commit.
    pub(crate) fn folder_holding_only(&self, repo: &Repo, names: &[String]) -> Option<PathBuf> {
        let cache = RepoCache::new(self, repo);
        let snapshot = cache.snapshot(repo.commit()?);
        let is_named = |link: PathBuf| link.is_symlink() && names.iter().any(|name| link == snapshot.join(name));
        (cache.root.is_dir() && !cache.root.is_symlink() && cache.links().all(is_named)).then_some(cache.root)
    }

    /// Deletes files of one commit, and returns the bytes freed.
    ///
    /// Links may lead out of the cache to the user's own files, so only what really lies inside it is deleted.
    pub(crate) fn remove(&self, repo: &Repo, names: &[String]) -> Result<u64, Error> {
        let cache = RepoCache::new(self, repo);
        let (Some(commit), Ok(hub_root)) = (repo.commit(), self.cache.canonicalize()) else { return Ok(0) };
        let root = hub_root.join(repo.on_hub().folder_name());
        let inside = |path: &Path| path.canonicalize().ok().filter(|real| real.starts_with(&root));
        let mut freed = 0;
        for name in names.iter().filter(|name| is_plain_path(name)) {
            let link = cache.snapshot(commit).join(name);
            let (Some(_), Some(contents)) = (link.parent().and_then(inside), inside(&link)) else { continue };
            let bytes = contents.metadata().map_err(Error::io(&contents))?.len();
            fs::remove_file(&link).map_err(Error::io(&link))?;
            if contents.exists() {
                if cache.is_linked(&contents) {
                    continue;
                }
                fs::remove_file(&contents).map_err(Error::io(&contents))?;
            }
            freed += bytes;
        }
        Ok(freed)
    }
}
