//! An append-only file of lines that is owner-only, bounded in size and safe under concurrent writers.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crate::text;

/// A full file replaces its one predecessor.
const MAX_BYTES: u64 = 8 << 20;
/// A line is never split, so one long line can take a file past `MAX_BYTES`.
const MAX_READ_BYTES: u64 = 8 * MAX_BYTES;
/// A writer that was suspended while it held the lock must not hang the hook.
const LOCK_WAIT: Duration = Duration::from_secs(2);
const OWNER_ONLY: u32 = 0o600;

/// Threads queue here, so that only other processes are polled for.
static THIS_PROCESS: Mutex<()> = Mutex::new(());

pub(super) struct LogFile {
    path: PathBuf,
}

impl LogFile {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    fn predecessor(&self) -> PathBuf {
        self.path.with_extension("1.jsonl")
    }

    pub(super) fn create_folder(&self) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))
    }

    /// Appends `json` as one line.
    pub(super) fn append(&self, json: &str) -> io::Result<()> {
        let give_up = Instant::now() + LOCK_WAIT;
        // In JSON a raw line break can only be white space.
        let mut line = json.replace(['\n', '\r'], " ") + "\n";
        self.create_folder()?;
        let _turn = THIS_PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
        let _lock = lock(&self.path.with_extension("lock"), give_up)?;

        let size = fs::metadata(&self.path).map_or(0, |metadata| metadata.len());
        if size > 0 && size + line.len() as u64 > MAX_BYTES {
            fs::set_permissions(&self.path, Permissions::from_mode(OWNER_ONLY))?;
            fs::rename(&self.path, self.predecessor())?;
        }
        let mut file = open(&self.path)?;
        if ends_midline(&file)? {
            line.insert(0, '\n');
        }
        file.write_all(line.as_bytes())
    }

    /// Everything that is kept, oldest first.
    pub(super) fn read(&self) -> anyhow::Result<String> {
        let read = |path: &Path| text::read_if_present(path, MAX_READ_BYTES).map(Option::unwrap_or_default);
        Ok(read(&self.predecessor())? + "\n" + &read(&self.path)?)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).append(true).create(true).mode(OWNER_ONLY).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.permissions().mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
    }
    Ok(file)
}

fn lock(path: &Path, give_up: Instant) -> io::Result<File> {
    let file = open(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < give_up => thread::sleep(Duration::from_millis(1)),
            Err(error) => return Err(error.into()),
        }
    }
}

/// A kill or a full disk leaves half a line, which must not spoil the next one.
fn ends_midline(file: &File) -> io::Result<bool> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut byte = [0];
    file.read_exact_at(&mut byte, last)?;
    Ok(byte != *b"\n")
}
