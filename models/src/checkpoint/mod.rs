//! A Kev checkpoint as the hub lays it out: a base model, an adapter, a pointer head and a tokenizer.

mod adapter;
mod archive;
mod head_file;
mod shards;

use std::path::Path;

use adapter::Adapter;
use candle_core::Tensor;
pub use head_file::HeadFile;
use serde::de::DeserializeOwned;
use shards::Shards;
pub use shards::shard_names;

use crate::{
    Config, Error, Result,
    error::require,
    parts::{EMBEDDING, FINAL_NORM, Part},
    pointer::Pointer,
    tokenizer::TokenizerTables,
};

/// What is needed from Kev's own repository. The base's tokenizer splits some scripts differently.
pub const KEV_FILES: [&str; 4] = ["head.pt", "adapter_config.json", "adapter_model.safetensors", "tokenizer.json"];

const TEXT_MODEL: &str = "model.language_model.";

/// A checkpoint that has been found complete and runnable.
pub struct Checkpoint {
    pub(crate) config: Config,
    pub(crate) pointer: Pointer,
    pub(crate) tokenizer: TokenizerTables,
    base: Shards,
    adapter: Adapter,
}

impl Checkpoint {
    pub fn open(kev_dir: &Path, base_dir: &Path) -> Result<Self> {
        let config = Config::from_hub_json(read_json(&base_dir.join("config.json"))?)?;
        let head = HeadFile::read(&kev_dir.join("head.pt"))?;
        let base = Shards::open(shard_names(base_dir)?.iter().map(|name| base_dir.join(name)))?;
        let adapter = Adapter::open(kev_dir)?;

        let mut sources: Vec<_> = Part::all(&config).flat_map(|part| part.sources).collect();
        adapter.check(&sources)?;
        sources.push((EMBEDDING.into(), vec![config.vocab_size, config.hidden_size]));
        sources.push((FINAL_NORM.into(), vec![config.hidden_size]));
        base.check(TEXT_MODEL, &sources)?;

        let final_norm = (base.floats(&format!("{TEXT_MODEL}{FINAL_NORM}"))? + 1.0)?;
        let pointer = head.into_pointer(final_norm, config.rms_norm_eps)?;
        let tokenizer = TokenizerTables::new(read_json(&kev_dir.join("tokenizer.json"))?, config.vocab_size)?;
        Ok(Self { config, pointer, tokenizer, base, adapter })
    }

    /// A tensor of the text model in `f32`, with the adapter merged in before anything is rounded.
    pub(crate) fn merged(&self, name: &str) -> Result<Tensor> {
        require_finite(name, self.adapter.merge(name, self.base.floats(&format!("{TEXT_MODEL}{name}"))?)?)
    }

    /// The embedding table's own type and bytes.
    pub(crate) fn embedding(&self) -> Result<(candle_core::DType, &[u8])> {
        self.base.raw(&format!("{TEXT_MODEL}{EMBEDDING}"))
    }
}

/// Quantising would turn a NaN into an ordinary number.
fn require_finite(name: &str, tensor: Tensor) -> Result<Tensor> {
    require!(tensor.sum_all()?.to_scalar::<f32>()?.is_finite(), "{name} holds a NaN or an infinity");
    Ok(tensor)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).map_err(Error::io(path))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(Error::malformed(path))
}
