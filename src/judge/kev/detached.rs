//! A pull that nobody waits for: the hook starts it as a process of its own, and looks in on it at later turns.

use std::{
    env,
    fs::File,
    io,
    os::{fd::AsFd, unix::process::CommandExt},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use clear_head_models::store::{Lock, Progress, Ready, Redo, Step, Store};
use indicatif::DecimalBytes;

use super::advise;

const POLL: Duration = Duration::from_millis(10);

/// Starts a pull unless one is running, and waits for it only while it needs no network and looks set to finish in the
/// first half of the time that is left. The error says how it stands.
pub(super) fn ready_by(store: &Store, deadline: Instant) -> Result<Ready> {
    let give_up = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
    let earlier_failure = store.last_failure().map(|failure| failure.message);
    let mut started = false;
    loop {
        let lock = store.try_lock().map_err(advise)?;
        if let Some(ready) = store.ready() {
            return Ok(ready);
        }
        if let Some(lock) = lock {
            match store.last_failure() {
                Some(failure) if started || failure.is_lasting => return Err(advise(failure.message)),
                None if started => return Err(advise("its preparation stopped without saying why")),
                _ => start(store, lock).map_err(advise)?,
            }
            started = true;
        }
        if let Some(progress) = store.progress() {
            let too_slow = progress.time_left.unwrap_or_default() >= give_up.saturating_duration_since(Instant::now());
            if too_slow || matches!(progress.step, Step::Downloading(_)) {
                bail!(under_way(store, &progress, earlier_failure.as_deref()));
            }
        }
        thread::sleep(POLL);
    }
}

fn under_way(store: &Store, progress: &Progress, earlier_failure: Option<&str>) -> String {
    let size = store.download_bytes().filter(|&bytes| bytes > 0 && progress.total == 0);
    let size = size.map(|bytes| format!(", {} to go", DecimalBytes(bytes))).unwrap_or_default();
    let failure = earlier_failure.map(|cause| format!(" The last attempt failed: {cause}.")).unwrap_or_default();
    format!(
        "it is not ready, and is being set up in the background ({progress}{size}).{failure} \
         Run `clear-head pull` to watch"
    )
}

/// The child gets the lock as its stdin, so that of any number of hooks exactly one starts a pull. It gets none of the
/// hook's pipes, which the agent reads to their end, and a process group that is not killed with the hook's.
fn start(store: &Store, lock: Lock) -> Result<()> {
    store.announce(&lock)?;
    let mut command = Command::new(env::current_exe()?);
    command.args(["pull", "--detached"]).stdin(lock).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let mut child = command.spawn().context("cannot start a process to prepare it")?;
    // A long-lived parent must not collect zombies.
    thread::Builder::new().spawn(move || child.wait()).ok();
    Ok(())
}

/// The child's side of [`start`].
pub(super) fn run(store: &Store) -> Result<()> {
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let lock = store.adopt_lock(stdin)?.context("--detached is for the hook's own use; run `clear-head pull`")?;
    store.pull(&lock, Redo::Nothing, &mut |_| ())?;
    Ok(())
}
