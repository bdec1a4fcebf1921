//! Prepared models on disk: made once from a checkpoint, tested on this device, and mapped from then on.
//!
//! Any number of processes may read a store. The one that holds its [`Lock`] downloads and prepares.

mod error;
mod folder;
mod originals;
mod progress;
mod pull;
mod room;
mod self_test;
mod source;

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    time::Instant,
};

pub use error::Error;
pub use folder::Lock;
use folder::{Folder, Record, checksum, write_json};
pub use progress::{Progress, Step};
pub use pull::Redo;
pub use self_test::{Drift, SelfTest};
use serde::Serialize;
use sha2::{Digest, Sha256};
pub use source::Source;
use source::Stamp;

use crate::{
    DeviceChoice, FORMAT_VERSION, Kev, Precision,
    hub::{Hub, manifest::Pin},
};

/// The user's choice of model. Each `None` leaves the choice to the store.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// A folder, or a hub id with an optional `@revision`.
    pub model: Option<&'a str>,
    pub base: Option<&'a str>,
    pub precision: Option<Precision>,
    pub device: DeviceChoice,
}

pub struct Store {
    hub: Hub,
    model: Source,
    base: Option<Source>,
    precision: Option<Precision>,
    device: DeviceChoice,
    folder: Folder,
}

/// Weights that are prepared from the chosen checkpoint as it is now, and have not failed their self-test.
#[derive(Clone, Debug)]
pub struct Ready {
    pub model: String,
    pub base: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub precision: Precision,
    pub test: SelfTest,
    /// False if `test` ran under another choice of device; the first load then runs one under this choice.
    pub tested_as_chosen: bool,
    pub precision_was_chosen: bool,
    /// The test that int8 failed, if that is why the precision is another.
    pub int8_failure: Option<SelfTest>,
    /// Differs whenever the answers might: for another file, another state of it, another device or another release.
    pub identity: String,
    stamp: Stamp,
}

impl Ready {
    /// Whether the file is still as it was found. A mapping shows whatever is written to it meanwhile.
    pub fn is_untouched(&self) -> bool {
        Stamp::of(&self.path) == Some(self.stamp)
    }
}

/// Why the last pull ended without a model.
pub struct LastFailure {
    pub message: String,
    /// Whether trying again, with nothing changed, would be costly and end the same way.
    pub is_lasting: bool,
}

impl Store {
    /// `root` holds one folder for each choice of model and base. Nothing is created yet.
    pub fn new(root: &Path, hub: Hub, selection: Selection) -> Self {
        let model = selection.model.map_or_else(|| Source::Hub(Pin::default_model().into()), Source::parse);
        let base = selection.base.map(Source::parse);
        let name = match &model {
            Source::Folder(_) => "local".into(),
            Source::Hub(repo) => repo.id().replace('/', "--"),
        };
        let key = short_hash(&(model.to_string(), base.as_ref().map(Source::to_string)));
        let folder = Folder(root.join(format!("{name}-{}", &key[..12])));
        Self { hub, model, base, precision: selection.precision, device: selection.device, folder }
    }

    pub fn model(&self) -> &Source {
        &self.model
    }

    /// Looks only at a few small files, and never at the network.
    pub fn ready(&self) -> Option<Ready> {
        for &precision in self.candidates() {
            let record = self.record(precision)?;
            if self.failed_test(&record).is_none() {
                let stamp = Stamp::of(&self.folder.weights(precision)).filter(|it| it.bytes == record.stamp.bytes)?;
                let passed = record.tests.iter().filter(|test| !test.failed());
                let test = passed.max_by_key(|test| test.ran_under(self.device))?;
                return Some(self.describe(precision, &record, stamp, test.clone()));
            }
        }
        None
    }

    /// Whether every byte is as it was prepared.
    pub fn is_intact(&self, ready: &Ready) -> bool {
        self.record(ready.precision).is_some_and(|record| self.confirmed(ready.precision, record).is_ok())
    }

    /// Maps the weights, and runs the self-test first if they land on a device that has not had one.
    pub fn load(&self, ready: &Ready, deadline: Option<Instant>) -> Result<Kev, Error> {
        let outdated = || crate::Error::Damaged("its checkpoint has changed".into());
        let mut record = self.confirmed(ready.precision, self.record(ready.precision).ok_or_else(outdated)?)?;
        let kev = self.map(ready.precision, &record)?;
        self.tested(&kev, &mut record, deadline, || ())?;
        Ok(kev)
    }

    /// Removes damaged weights, unless another process has replaced them already.
    pub fn discard(&self, ready: &Ready) -> Result<(), Error> {
        if ready.is_untouched() {
            match fs::remove_file(&ready.path) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::write(&ready.path)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// None while another process holds the lock.
    pub fn try_lock(&self) -> Result<Option<Lock>, Error> {
        self.folder.try_lock()
    }

    /// Takes over the lock that a parent process handed down as `file`. None if that is something else.
    pub fn adopt_lock(&self, file: File) -> Result<Option<Lock>, Error> {
        self.folder.lock_file(file)
    }

    /// Tells other processes that a pull is about to start. It fails where the pull could not even record a failure.
    pub fn announce(&self, _held: &Lock) -> Result<(), Error> {
        self.folder.publish(&Progress::default())
    }

    /// What the process that holds the lock is doing, if there is one.
    pub fn progress(&self) -> Option<Progress> {
        self.folder.is_locked().then(|| self.folder.progress().unwrap_or_default())
    }

    pub fn last_failure(&self) -> Option<LastFailure> {
        let failure = self.folder.failure()?;
        let is_lasting = failure.lasts_while.is_some_and(|then| then == self.circumstances());
        Some(LastFailure { message: failure.message, is_lasting })
    }

    /// Folders of the hub cache that hold nothing but the originals of the models under `root`.
    pub fn download_folders(root: &Path, hub: &Hub) -> Vec<PathBuf> {
        let models = fs::read_dir(root).into_iter().flatten().flatten();
        let downloads = models.flat_map(|entry| Folder(entry.path()).downloads());
        let mut folders: Vec<_> = downloads.filter_map(|it| hub.folder_holding_only(&it.repo, &it.names)).collect();
        folders.sort();
        folders.dedup();
        folders
    }

    /// The precisions to try, in order.
    fn candidates(&self) -> &[Precision] {
        if self.precision.is_some() { self.precision.as_slice() } else { &[Precision::Int8, Precision::Bf16] }
    }

    fn fingerprints(&self) -> [Option<String>; 2] {
        [self.model.fingerprint(), self.base.as_ref().and_then(Source::fingerprint)]
    }

    fn circumstances(&self) -> String {
        short_hash(&(self.fingerprints(), env!("CARGO_PKG_VERSION")))
    }

    /// The record, if it is of this format and of the checkpoint as it is now. The weights are complete in themselves,
    /// so they outlive a folder that has been deleted or unmounted.
    fn record(&self, precision: Precision) -> Option<Record> {
        self.folder.record(precision).filter(|record| {
            let mut pairs = self.fingerprints().into_iter().zip(&record.fingerprints);
            record.format == FORMAT_VERSION && pairs.all(|(now, then)| now.is_none() || now == *then)
        })
    }

    /// The record, if the weights are the very ones that it describes. They are read only if they have been touched.
    ///
    /// The file's own checksums will not do, since another model's file agrees with its own too.
    fn confirmed(&self, precision: Precision, mut record: Record) -> crate::Result<Record> {
        let path = self.folder.weights(precision);
        let altered = || crate::Error::Damaged("it has been altered".into());
        let stamp = Stamp::of(&path).filter(|stamp| stamp.bytes == record.stamp.bytes).ok_or_else(altered)?;
        if stamp == record.stamp {
            return Ok(record);
        }
        // Where the record cannot be rewritten, this empty file says that the weights have been read in this state.
        let receipt = env::temp_dir().join(format!("clear-head-{}", short_hash(&(stamp, record.checksum))));
        // A file that cannot be read is not thereby damaged, and making it again may take a download.
        if !receipt.exists() && checksum(&path).map_err(crate::Error::io(&path))? != record.checksum {
            return Err(altered());
        }
        record.stamp = stamp;
        if write_json(&self.folder.record_path(precision), &record).is_err() {
            File::create_new(receipt).ok();
        }
        Ok(record)
    }

    fn failed_test(&self, record: &Record) -> Option<SelfTest> {
        record.tests.iter().find(|test| test.failed() && test.ran_under(self.device)).cloned()
    }

    fn describe(&self, precision: Precision, record: &Record, stamp: Stamp, test: SelfTest) -> Ready {
        let [model, base] = record.made_from.clone();
        let fell_back = self.precision.is_none() && precision != Precision::Int8;
        let device = self.device.to_string();
        Ready {
            identity: short_hash(&(&record.made_from, record.checksum, stamp, device, env!("CARGO_PKG_VERSION"))),
            int8_failure: fell_back.then(|| self.failed_test(&self.record(Precision::Int8)?)).flatten(),
            path: self.folder.weights(precision),
            bytes: stamp.bytes,
            tested_as_chosen: test.ran_under(self.device),
            precision_was_chosen: self.precision.is_some(),
            model,
            base,
            precision,
            test,
            stamp,
        }
    }

    /// The record must have been confirmed.
    fn map(&self, precision: Precision, record: &Record) -> Result<Kev, Error> {
        room::require_memory(record.stamp.bytes)?;
        Ok(Kev::load(&self.folder.weights(precision), self.device)?)
    }

    /// The self-test that `kev` has passed on its device, which is run and recorded now if there is none.
    fn tested(
        &self,
        kev: &Kev,
        record: &mut Record,
        deadline: Option<Instant>,
        on_start: impl FnOnce(),
    ) -> Result<SelfTest, Error> {
        let precision = kev.precision();
        if let Some(test) = record.tests.iter().find(|it| it.ran_under(self.device) && it.ran_on(kev) && !it.failed()) {
            return Ok(test.clone());
        }
        on_start();
        let reference = record.has_reference.then(|| self_test::read_reference(&self.folder.reference(precision)));
        let reference = reference.transpose().map_err(|error| crate::Error::Damaged(error.to_string()))?;
        let test = SelfTest::run(kev, self.device, reference.as_deref(), deadline)?;
        let was_usable = record.tests.iter().any(|test| !test.failed());
        record.tests.push(test.clone());
        // A read-only store still serves; the test then runs at every start.
        match write_json(&self.folder.record_path(precision), record) {
            Err(error) if !was_usable => return Err(error),
            _ => {}
        }
        if test.failed() {
            if !was_usable {
                fs::remove_file(self.folder.weights(precision)).ok();
            }
            return Err(Error::SelfTest { precision, test });
        }
        Ok(test)
    }
}

fn short_hash(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plain data serialises");
    format!("{:.32x}", Sha256::digest(json))
}
