//! Replacing a file so that a kill or a full disk leaves either the old one or the new one.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

const MAX_SETTINGS_BYTES: u64 = 16 << 20;
const MAX_LINKS: usize = 40;
const NOT_A_FILE: &str = "it is not a regular file";

#[derive(Clone, Copy)]
pub enum Mode {
    /// That of the file being replaced, or the usual one for a new file.
    Keep,
    OwnerOnly,
    Executable,
}

/// The file's text, with any byte-order mark, so that it can be written back unchanged.
pub fn read_exact(path: &Path) -> Result<Option<String>> {
    let read = || {
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), NOT_A_FILE);
        ensure!(metadata.len() <= MAX_SETTINGS_BYTES, "it is larger than the limit of 16 MiB");
        String::from_utf8(fs::read(path)?)
            .ok()
            .context("it is not UTF-8, which is what the agent reads; save it as that")
    };
    path.exists().then(|| read().with_context(|| format!("cannot read {}", path.display()))).transpose()
}

/// Writes through a symbolic link, and returns whether the contents changed.
pub fn replace(path: &Path, contents: &[u8], mode: Mode) -> Result<bool> {
    replace_target(path, contents, mode).with_context(|| format!("cannot write {}", path.display()))
}

fn replace_target(path: &Path, contents: &[u8], mode: Mode) -> Result<bool> {
    let target = link_target(path)?;
    let old = fs::metadata(&target).ok();
    // A link may lead to a device or a pipe, which a rename would replace.
    ensure!(old.as_ref().is_none_or(fs::Metadata::is_file), NOT_A_FILE);
    let old = old.map(|metadata| metadata.permissions());
    let permissions = match mode {
        Mode::Keep => old.clone(),
        Mode::OwnerOnly => Some(Permissions::from_mode(0o600)),
        Mode::Executable => Some(Permissions::from_mode(0o755)),
    };
    if fs::read(&target).is_ok_and(|present| present == contents) {
        return Ok(false);
    }
    // A rename would succeed all the same.
    ensure!(!old.is_some_and(|old| old.readonly()), "it is read-only");

    let folder = target.parent().context(NOT_A_FILE)?;
    fs::create_dir_all(folder)?;
    let first_mode = Permissions::from_mode(if permissions.is_some() { 0o600 } else { 0o666 });
    let mut draft = tempfile::Builder::new().prefix(".clear-head-").permissions(first_mode).tempfile_in(folder)?;
    draft.write_all(contents)?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    Ok(true)
}

/// Unlike `fs::canonicalize`, this also follows a link to a file that does not exist yet.
fn link_target(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    bail!("its symbolic links form a loop")
}
