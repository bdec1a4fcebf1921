//! Memory-mapped weights, which processes share through the page cache.
#![allow(unsafe_code, reason = "mapping a file cannot be done safely")]

use std::{fs::File, path::Path};

use clear_head_kernels::Bytes;

use crate::{Error, Result};

pub(crate) fn map(path: &Path) -> Result<Bytes> {
    let file = File::open(path).map_err(Error::io(path))?;
    // SAFETY: weights are replaced by renaming and never written in place, so a mapping keeps its contents.
    let mapping = unsafe { memmap2::Mmap::map(&file) }.map_err(Error::io(path))?;
    Ok(Bytes::new(mapping))
}
