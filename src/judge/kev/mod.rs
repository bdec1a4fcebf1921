//! Kev in this process: prepared on first use, and loaded only when a request is not in the cache.

mod cache;
mod detached;
mod foreground;
mod status;

use std::{
    fmt,
    io::ErrorKind,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Instant,
};

use anyhow::{Result, anyhow};
pub use clear_head_models::store::Redo;
use clear_head_models::{
    Error as ModelError, Kev,
    store::{Error as StoreError, Ready, Selection, Store},
};

use self::cache::{Key, VerdictCache};
pub use self::status::Status;
use super::{Judge, JudgeError, Request, Response};
use crate::{report::text::one_line, settings::Settings};

/// What the default model takes.
pub const REQUIREMENTS: &str =
    "a 9.5 GB download, 14.4 GB of disk (4.9 GB after `clear-head pull --prune`) and 4.2 GB of memory";

/// Enough to replace damaged weights, and then to fall back from a precision that fails on this device.
const ATTEMPTS: usize = 3;
const CAUSE_CHARS: usize = 480;

pub struct LocalKev {
    model: Arc<Model>,
    cache: Option<VerdictCache>,
    may_use_gpu: bool,
}

struct Model {
    store: Result<Store, String>,
    /// With the identity of the weights, which may change under a long-lived process.
    loaded: Mutex<Option<(String, Arc<Kev>)>>,
}

impl LocalKev {
    pub fn new(settings: &Settings) -> Self {
        let store = store(settings).map_err(|error| error.to_string());
        Self {
            model: Arc::new(Model { store, loaded: Mutex::default() }),
            cache: settings.kev.cache_verdicts.then(|| VerdictCache::new(verdicts_folder(settings))),
            may_use_gpu: settings.kev.device.may_use_gpu(),
        }
    }

    /// Neither reads nor writes stored verdicts.
    #[must_use]
    pub fn without_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    fn try_ask(&self, requests: &[Request], deadline: Option<Instant>) -> Result<Vec<Result<Response, JudgeError>>> {
        let store = self.model.store.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        let mut attempts_left = ATTEMPTS;
        loop {
            let ready = match (store.ready(), deadline) {
                (Some(ready), _) => ready,
                (None, Some(deadline)) => detached::ready_by(store, deadline)?,
                (None, None) => foreground::pull(store, Redo::Nothing).map_err(advise)?.0,
            };
            attempts_left -= 1;
            match self.answer(store, &ready, requests, deadline) {
                Ok(results) => return Ok(results),
                Err(StoreError::Model(damage @ ModelError::Damaged(_))) if attempts_left > 0 => {
                    store.discard(&ready).map_err(|error| advise(format!("{damage}; {error}")))?;
                }
                // The weights failed on this device, or another process found them damaged first.
                Err(
                    StoreError::SelfTest { .. } | StoreError::Model(ModelError::Io { kind: ErrorKind::NotFound, .. }),
                ) if attempts_left > 0 => {}
                Err(error) => return Err(advise(error)),
            }
        }
    }

    fn answer(
        &self,
        store: &Store,
        ready: &Ready,
        requests: &[Request],
        deadline: Option<Instant>,
    ) -> Result<Vec<Result<Response, JudgeError>>, StoreError> {
        let entry = |request| self.cache.as_ref().map(|cache| (cache, Key::new(&ready.identity, request)));
        let entries: Vec<_> = requests.iter().map(entry).collect();
        let mut results: Vec<_> = (entries.iter())
            .map(|entry| entry.as_ref().and_then(|(cache, key)| cache.get(key)).ok_or(JudgeError::OutOfTime))
            .collect();
        let missing: Vec<usize> = (0..requests.len()).filter(|&index| results[index].is_err()).collect();
        if missing.is_empty() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(results);
        }
        let kev = match self.model.load(store, ready, deadline) {
            Err(StoreError::Model(ModelError::OutOfTime)) => return Ok(results),
            loaded => loaded?,
        };
        let batch: Vec<Request> = missing.iter().map(|&index| requests[index].clone()).collect();
        let answers = kev.answer(&batch, deadline);
        if !ready.is_untouched() {
            return Err(ModelError::Damaged("it changed while it was in use".into()).into());
        }
        for (index, answer) in missing.into_iter().zip(answers) {
            if let (Some((cache, key)), Ok(response)) = (&entries[index], &answer) {
                // A full or read-only disk costs only the saving.
                cache.put(key, response).ok();
            }
            results[index] = match answer {
                Ok(response) => Ok(response),
                Err(ModelError::OutOfTime) => Err(JudgeError::OutOfTime),
                Err(error @ ModelError::TooLong { .. }) => Err(JudgeError::Refused(error.to_string())),
                Err(error @ ModelError::Damaged(_)) => return Err(error.into()),
                Err(error) => Err(JudgeError::Unavailable(advise(error).to_string())),
            };
        }
        Ok(results)
    }
}

impl Model {
    fn load(&self, store: &Store, ready: &Ready, deadline: Option<Instant>) -> Result<Arc<Kev>, StoreError> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.take_if(|(identity, _)| *identity != ready.identity);
        if let Some((_, kev)) = &*loaded {
            return Ok(kev.clone());
        }
        let kev = Arc::new(store.load(ready, deadline)?);
        *loaded = Some((ready.identity.clone(), kev.clone()));
        Ok(kev)
    }
}

impl Judge for LocalKev {
    /// With a deadline it never waits for a download, which a detached process does instead.
    fn ask(&self, requests: &[Request], deadline: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
        if requests.is_empty() {
            return Vec::new();
        }
        self.try_ask(requests, deadline)
            .unwrap_or_else(|error| vec![Err(JudgeError::Unavailable(error.to_string())); requests.len()])
    }

    fn set_up(&self) -> Result<(), JudgeError> {
        let store = self.model.store.as_ref().map_err(|cause| JudgeError::Unavailable(cause.clone()))?;
        let ready = store.ready().map_or_else(|| detached::ready_by(store, Instant::now()), Ok);
        ready.map(drop).map_err(|error| JudgeError::Unavailable(error.to_string()))
    }

    /// Only a GPU's start is worth overlapping; on the CPU a load takes milliseconds, and the cache may make it
    /// needless. Nothing waits for it unless a request misses the cache, and that request meets any error again.
    fn warm_up(&self) {
        if !self.may_use_gpu {
            return;
        }
        let model = self.model.clone();
        let load = move || {
            let store = model.store.as_ref().ok()?;
            // A deadline of now leaves a due self-test to the caller, who knows how much time there is.
            model.load(store, &store.ready()?, Some(Instant::now())).ok()
        };
        thread::Builder::new().spawn(load).ok();
    }

    /// It does not wait for a load that no request needed.
    fn gpu_passed_over(&self) -> Option<String> {
        self.model.loaded.try_lock().ok()?.as_ref()?.1.placement().fallback().map(str::to_owned)
    }
}

/// Neither loads the model nor asks the hub.
pub fn status(settings: &Settings) -> Result<Status> {
    Ok(Status::of(&store(settings)?))
}

/// Downloads, prepares and self-tests whatever is missing, with progress on stderr.
pub fn pull(settings: &Settings) -> Result<Status> {
    Ok(pull_and_prune(settings, Redo::WhatFailed, Originals::Keep)?.0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Originals {
    Keep,
    Prune,
}

/// As [`pull`]. Also returns the bytes of downloaded originals that were freed.
pub fn pull_and_prune(settings: &Settings, redo: Redo, originals: Originals) -> Result<(Status, u64)> {
    let store = store(settings)?;
    // A home that is read-only but complete needs no lock.
    if (redo, originals) == (Redo::WhatFailed, Originals::Keep)
        && store.try_lock().is_err()
        && let Some(ready) = store.ready().filter(|ready| ready.tested_as_chosen && store.is_intact(ready))
    {
        return Ok((Status::ready(ready), 0));
    }
    let (ready, lock) = foreground::pull(&store, redo).map_err(advise)?;
    let freed = if originals == Originals::Prune { store.prune(&lock)? } else { 0 };
    Ok((Status::ready(ready), freed))
}

/// The pull that a hook starts.
pub fn pull_detached(settings: &Settings) -> Result<()> {
    detached::run(&store(settings)?)
}

/// The folders that hold prepared weights, cached verdicts, and nothing but our own downloads.
pub fn stored(settings: &Settings) -> Vec<PathBuf> {
    let models = models_folder(settings);
    let downloads = settings.kev.hub.as_ref().map(|hub| Store::download_folders(&models, hub)).unwrap_or_default();
    [models, verdicts_folder(settings)].into_iter().filter(|folder| folder.is_dir()).chain(downloads).collect()
}

fn store(settings: &Settings) -> Result<Store> {
    let kev = &settings.kev;
    kev.device.require_support()?;
    let hub = kev.hub.clone().map_err(advise)?;
    let selection = Selection {
        model: kev.model.as_deref(),
        base: kev.base.as_deref(),
        precision: kev.precision,
        device: kev.device,
    };
    Ok(Store::new(&models_folder(settings), hub, selection))
}

fn models_folder(settings: &Settings) -> PathBuf {
    settings.dirs.cache.join("prepared")
}

fn verdicts_folder(settings: &Settings) -> PathBuf {
    settings.dirs.cache.join("verdicts")
}

/// A cause may quote a checkpoint's files or a server, so it is made safe to show.
fn advise(cause: impl fmt::Display) -> anyhow::Error {
    anyhow!("{}. Run `clear-head pull` to try again", one_line(&format!("{cause:#}"), CAUSE_CHARS))
}
