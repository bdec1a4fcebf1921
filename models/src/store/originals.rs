//! Finds or downloads the checkpoint that the weights are prepared from.

use std::path::PathBuf;

use super::{
    Error, Source, Step, Store,
    folder::Download,
    progress::Reporter,
    room::{estimate_prepared, require_disk, require_memory},
    self_test::REFERENCE_FILE,
    source::require_folder,
};
use crate::{
    HeadFile, Precision,
    checkpoint::{KEV_FILES, shard_names},
    hub::{Repo, Transfer, Wanted, manifest::Pin},
};

/// The index names the rest of the base's files.
const BASE_FILES: [&str; 2] = ["config.json", "model.safetensors.index.json"];

pub(super) struct Original {
    pub folder: PathBuf,
    /// With a hub revision resolved to its commit.
    pub source: Source,
}

impl Store {
    /// The model and its base. `precision` tells how much room to insist on before the large transfers.
    pub(super) fn originals(
        &self,
        precision: Precision,
        refresh: bool,
        reporter: &mut Reporter,
    ) -> Result<[Original; 2], Error> {
        if let Some((_, base)) = self.pins() {
            self.require_room(self.download_bytes().unwrap_or(0), estimate_prepared(base.bytes(), precision))?;
        }
        let model = match &self.model {
            Source::Folder(folder) => {
                Original { folder: require_folder(folder, "KEV_MODEL")?, source: self.model.clone() }
            }
            Source::Hub(repo) => {
                let wanted = Wanted { names: &KEV_FILES.map(String::from), optional: Some(REFERENCE_FILE), refresh };
                self.fetch(repo, wanted, None, reporter)?
            }
        };
        let source = if let Some(source) = &self.base {
            source.clone()
        } else {
            let head = HeadFile::read(&model.folder.join("head.pt"))?;
            let repo = Repo::new(&head.base, head.base_revision.as_deref());
            Source::Hub(repo.map_err(|_| Error::UnknownBase(head.base.clone()))?)
        };
        let base = match &source {
            Source::Folder(folder) => Original { folder: require_folder(folder, "KEV_BASE")?, source },
            Source::Hub(repo) => {
                let mut names = BASE_FILES.map(String::from).to_vec();
                let index = self.fetch(repo, Wanted { names: &names, optional: None, refresh }, None, reporter)?;
                names.extend(shard_names(&index.folder)?);
                let wanted = Wanted { names: &names, optional: None, refresh: false };
                self.fetch(repo, wanted, Some(precision), reporter)?
            }
        };
        Ok([model, base])
    }

    /// What is left to download, where the manifest can tell.
    pub fn download_bytes(&self) -> Option<u64> {
        self.pins().map(|(model, base)| self.hub.missing_bytes(model) + self.hub.missing_bytes(base))
    }

    fn pins(&self) -> Option<(&'static Pin, &'static Pin)> {
        let (Source::Hub(repo), None) = (&self.model, &self.base) else { return None };
        let model = repo.pin()?;
        Some((model, model.base()?))
    }

    fn require_room(&self, download_bytes: u64, prepared_bytes: u64) -> Result<(), Error> {
        require_disk((self.hub.cache_folder(), download_bytes), (&self.folder.0, prepared_bytes))?;
        require_memory(prepared_bytes)
    }

    /// `to_prepare` is given for the files that make up the weights.
    fn fetch(
        &self,
        repo: &Repo,
        wanted: Wanted,
        to_prepare: Option<Precision>,
        reporter: &mut Reporter,
    ) -> Result<Original, Error> {
        let (verifying, downloading) = (Step::Verifying(repo.id().into()), Step::Downloading(repo.id().into()));
        let mut report = |transfer| match transfer {
            Transfer::Verifying { done, total } => reporter.report(&verifying, done, total),
            Transfer::Downloading { done, total } => reporter.report(&downloading, done, total),
        };
        let plan = self.hub.plan(repo, wanted, &mut report)?;
        let prepared_bytes = to_prepare.map_or(0, |precision| estimate_prepared(plan.total_bytes(), precision));
        self.require_room(plan.missing_bytes(), prepared_bytes)?;
        let resolved = plan.resolved()?;
        let names = wanted.names.iter().cloned().chain(wanted.optional.map(String::from)).collect();
        self.folder.note_download(Download { repo: resolved.clone(), names })?;
        Ok(Original { folder: plan.fetch(&mut report)?, source: Source::Hub(resolved) })
    }
}
