//! The prepared file: everything that the model needs, merged and packed once, and mapped from then on.
//!
//! Blobs come first, each on a cache line. Then come a JSON index and a footer.

mod read;
mod write;

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use clear_head_kernels::Precision;
pub(crate) use read::{Embedding, Prepared};
use serde::{Deserialize, Serialize};

use crate::Config;

/// Raised whenever the layout, the rotation or the quantisation changes. Older files are then made again.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: [u8; 8] = *b"clearkev";
const ALIGNMENT: usize = 64;

const SPLITTER: &str = "tokenizer.splitter";
const MERGES: &str = "tokenizer.merges";
const POINTER_WEIGHT: &str = "pointer.weight";
const POINTER_BIAS: &str = "pointer.bias";
/// One checksum per row, so that a request reads only the rows of its own tokens.
const EMBEDDING_CHECKSUMS: &str = "embed_tokens.checksums";

#[derive(Serialize, Deserialize)]
struct Index {
    config: Config,
    precision: Precision,
    temperature: f64,
    embedding_dtype: String,
    blobs: BTreeMap<String, Blob>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Blob {
    start: usize,
    end: usize,
    checksum: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Footer {
    index_start: u64,
    index_checksum: u32,
    version: u32,
    magic: [u8; 8],
}
