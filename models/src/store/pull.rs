//! From a choice of model to weights that have passed their self-test.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
};

use super::{
    Error, Lock, Progress, Ready, Step, Store,
    folder::{Record, checksum, unfinished, write_json},
    progress::{Failure, Reporter},
    room::{require_disk, require_memory},
    self_test::reference_for,
    source::Stamp,
};
use crate::{Checkpoint, FORMAT_VERSION, Precision};

/// How much of what was done before a pull does again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redo {
    /// For a first use.
    Nothing,
    /// Weights that have been altered, and the self-test if no precision has passed it.
    WhatFailed,
    /// The preparation and the self-test, from the commit that the revision points to now.
    Everything,
}

impl Store {
    /// Downloads, prepares and tests what is missing. Other processes can follow it through [`Store::progress`].
    pub fn pull(&self, _held: &Lock, redo: Redo, observe: &mut dyn FnMut(&Progress)) -> Result<Ready, Error> {
        self.folder.remove_unfinished();
        let outcome = self.first_that_passes(redo, &mut Reporter::new(&self.folder, observe));
        let failure = outcome.as_ref().err().map(|error| Failure {
            message: error.to_string(),
            lasts_while: error.is_lasting().then(|| self.circumstances()),
        });
        self.folder.conclude(failure.as_ref());
        outcome
    }

    fn first_that_passes(&self, redo: Redo, reporter: &mut Reporter) -> Result<Ready, Error> {
        let rejection = |precision| self.record(precision).and_then(|record| self.failed_test(&record));
        let all_rejected = self.candidates().iter().all(|&precision| rejection(precision).is_some());
        let try_again = redo == Redo::Everything || (redo == Redo::WhatFailed && all_rejected);
        let mut outcome = None;
        for &precision in self.candidates() {
            let step = if outcome.is_some() { Step::FallingBack } else { Step::Preparing(precision) };
            let attempt = match rejection(precision) {
                Some(test) if !try_again => Err(Error::SelfTest { precision, test }),
                _ => self.prepare_and_test(precision, redo, &step, reporter),
            };
            if !matches!(outcome.insert(attempt), Err(Error::SelfTest { .. })) {
                break;
            }
        }
        outcome.expect("there is at least one precision to try")
    }

    fn prepare_and_test(
        &self,
        precision: Precision,
        redo: Redo,
        step: &Step,
        reporter: &mut Reporter,
    ) -> Result<Ready, Error> {
        let kept = self.record(precision).filter(|_| redo != Redo::Everything);
        let mut record = match kept.and_then(|record| self.confirmed(precision, record).ok()) {
            Some(record) => record,
            None => self.prepare(precision, redo == Redo::Everything, step, reporter)?,
        };
        if self.failed_test(&record).is_some() {
            record.tests.retain(|test| !(test.failed() && test.ran_under(self.device)));
            write_json(&self.folder.record_path(precision), &record)?;
        }
        let kev = self.map(precision, &record)?;
        let test = self.tested(&kev, &mut record, None, || reporter.report(&Step::Testing(precision), 0, 0))?;
        Ok(self.describe(precision, &record, record.stamp, test))
    }

    fn prepare(
        &self,
        precision: Precision,
        refresh: bool,
        step: &Step,
        reporter: &mut Reporter,
    ) -> Result<Record, Error> {
        let path = self.folder.weights(precision);
        if !refresh {
            // Whatever is there is of no use, and its room may be needed.
            fs::remove_file(&path).ok();
        }
        // Taken first, so that a change made meanwhile is noticed afterwards.
        let fingerprints = self.fingerprints();
        let [model, base] = self.originals(precision, refresh, reporter)?;
        reporter.report(step, 0, 0);
        let checkpoint = Checkpoint::open(&model.folder, &base.folder)?;
        let reference = reference_for(&model.folder)?;
        let bytes = checkpoint.prepared_bytes(precision);
        require_disk((self.hub.cache_folder(), 0), (&self.folder.0, bytes))?;
        require_memory(bytes)?;

        let part = unfinished(&path);
        let mut file = BufWriter::new(File::create(&part).map_err(Error::write(&path))?);
        checkpoint.prepare(precision, &mut file, |done, total| reporter.report(step, done, total))?;
        file.flush().and_then(|()| file.get_ref().sync_all()).map_err(Error::write(&path))?;
        let checksum = checksum(&part).map_err(Error::write(&path))?;

        // The old record must never vouch for the new weights.
        fs::remove_file(self.folder.record_path(precision)).ok();
        if let Some(reference) = &reference {
            write_json(&self.folder.reference(precision), reference)?;
        }
        fs::rename(&part, &path).map_err(Error::write(&path))?;
        let record = Record {
            format: FORMAT_VERSION,
            made_from: [model.source.to_string(), base.source.to_string()],
            fingerprints,
            stamp: Stamp::of(&path).ok_or_else(|| crate::Error::Damaged("it has been removed".into()))?,
            checksum,
            has_reference: reference.is_some(),
            tests: Vec::new(),
        };
        write_json(&self.folder.record_path(precision), &record)?;
        Ok(record)
    }

    /// Deletes this model's files from the hub cache, and returns the bytes freed. Folders given as the model or the
    /// base are never touched.
    pub fn prune(&self, _held: &Lock) -> Result<u64, Error> {
        self.folder.downloads().iter().map(|download| Ok(self.hub.remove(&download.repo, &download.names)?)).sum()
    }
}
