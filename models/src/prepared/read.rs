//! A mapped prepared file, whose parts are checked as they are handed out, all but the matrices.

use std::path::Path;

use candle_core::{DType, Device, Tensor, shape::ShapeWithOneHole};
use clear_head_kernels::{Bytes, PackedMatrix, Precision};

use super::{
    EMBEDDING_CHECKSUMS, FORMAT_VERSION, Footer, Index, MAGIC, MERGES, POINTER_BIAS, POINTER_WEIGHT, SPLITTER,
};
use crate::{
    Config, Error, Result, mapping,
    parts::{EMBEDDING, FINAL_NORM, Part, Weights},
    pointer::Pointer,
    tokenizer::Tokenizer,
};

pub(crate) struct Prepared {
    file: Bytes,
    index: Index,
}

pub(crate) struct Embedding {
    table: Bytes,
    checksums: Bytes,
    dtype: DType,
    width: usize,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Damaged(cause.to_string())
}

impl Prepared {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = mapping::map(path)?;
        let (body, footer) = file.split_last_chunk::<{ size_of::<Footer>() }>().ok_or(damaged("it is cut short"))?;
        let footer: Footer = bytemuck::pod_read_unaligned(footer);
        if footer.magic != MAGIC {
            return Err(damaged("it is cut short"));
        }
        if footer.version != FORMAT_VERSION {
            return Err(damaged(format!("it has format {}, not {FORMAT_VERSION}", footer.version)));
        }
        let index = body.get(footer.index_start as usize..).filter(|it| crc32fast::hash(it) == footer.index_checksum);
        let index: Index = serde_json::from_slice(index.ok_or(damaged("its index has changed"))?).map_err(damaged)?;
        index.config.check_sizes().map_err(damaged)?;
        Ok(Self { file, index })
    }

    pub(crate) fn config(&self) -> &Config {
        &self.index.config
    }

    pub(crate) fn tokenizer(&self) -> Result<Tokenizer> {
        Tokenizer::new(&self.verified(SPLITTER)?, self.verified(MERGES)?)
    }

    pub(crate) fn pointer(&self) -> Result<Pointer> {
        Ok(Pointer {
            final_norm: self.tensor(FINAL_NORM, ((),))?,
            eps: self.config().rms_norm_eps,
            weight: self.tensor(POINTER_WEIGHT, ((), self.config().hidden_size))?,
            bias: self.tensor(POINTER_BIAS, ((),))?,
            temperature: self.index.temperature,
        })
    }

    pub(crate) fn embedding(&self) -> Result<Embedding> {
        Ok(Embedding {
            table: self.unverified(EMBEDDING)?.0,
            checksums: self.verified(EMBEDDING_CHECKSUMS)?,
            dtype: self.index.embedding_dtype.parse().map_err(damaged)?,
            width: self.config().hidden_size,
        })
    }

    fn unverified(&self, name: &str) -> Result<(Bytes, u32)> {
        let found = self.index.blobs.get(name).and_then(|it| Some((self.file.slice(it.start..it.end)?, it.checksum)));
        found.ok_or_else(|| damaged(format!("{name} is missing")))
    }

    fn verified(&self, name: &str) -> Result<Bytes> {
        let (bytes, checksum) = self.unverified(name)?;
        if crc32fast::hash(&bytes) == checksum { Ok(bytes) } else { Err(damaged(format!("{name} has changed"))) }
    }

    fn tensor(&self, name: &str, shape: impl ShapeWithOneHole) -> Result<Tensor> {
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(&self.verified(name)?);
        Tensor::from_vec(values, shape, &Device::Cpu).map_err(damaged)
    }
}

impl Weights for Prepared {
    fn precision(&self) -> Precision {
        self.index.precision
    }

    fn matrix(&self, part: &Part) -> Result<PackedMatrix> {
        let (precision, shape) = (part.precision(self.precision()).expect("the part is a matrix"), part.shape());
        // Checksumming the matrices would take longer than all the rest of a load.
        let (bytes, _) = self.unverified(part.name())?;
        PackedMatrix::new(precision, shape[0], shape[1], bytes).map_err(damaged)
    }

    fn floats(&self, part: &Part) -> Result<Tensor> {
        self.tensor(part.name(), part.shape())
    }
}

impl Embedding {
    pub(crate) fn rows(&self, ids: &[u32]) -> Result<Tensor> {
        let (size, checksums) = (self.width * self.dtype.size_in_bytes(), bytemuck::cast_slice(&self.checksums));
        let mut rows = Vec::with_capacity(ids.len() * size);
        for id in ids.iter().map(|&id| id as usize) {
            let row = self.table.get(id * size..(id + 1) * size);
            let intact = row.filter(|row| checksums.get(id) == Some(&crc32fast::hash(row)));
            rows.extend_from_slice(intact.ok_or_else(|| damaged(format!("{EMBEDDING} has changed")))?);
        }
        Ok(Tensor::from_raw_buffer(&rows, self.dtype, &[ids.len(), self.width], &Device::Cpu)?.to_dtype(DType::F32)?)
    }
}
