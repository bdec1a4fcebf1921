//! A user's file or standard input as text, however their editor saved it.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use indicatif::BinaryBytes;

/// Reads the file at `path`, or standard input if that is absent or `-`.
pub fn read(path: Option<&Path>, limit: u64) -> Result<String> {
    match path {
        Some(path) if path != "-" => read_file(path, limit),
        _ => read_stdin(limit),
    }
}

pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    let text = File::open(path).map_err(Into::into).and_then(|file| decode(file, limit));
    text.with_context(|| format!("cannot read {}", path.display()))
}

/// As [`read_file`], but a file that does not exist is no error.
pub fn read_if_present(path: &Path, limit: u64) -> Result<Option<String>> {
    path.exists().then(|| read_file(path, limit)).transpose()
}

pub fn read_stdin(limit: u64) -> Result<String> {
    decode(io::stdin().lock(), limit).context("cannot read standard input")
}

/// UTF-8, or UTF-16 where a byte-order mark says so. Malformed bytes become U+FFFD.
fn decode(source: impl Read, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than the limit of {}", BinaryBytes(limit));
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
