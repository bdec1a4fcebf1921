//! From a checkpoint to a prepared file, one tensor at a time.

use std::{collections::BTreeMap, io::Write};

use clear_head_kernels::Precision;

use super::{
    ALIGNMENT, Blob, EMBEDDING_CHECKSUMS, FORMAT_VERSION, Footer, Index, MAGIC, MERGES, POINTER_BIAS, POINTER_WEIGHT,
    SPLITTER,
};
use crate::{
    Checkpoint, Error, Result,
    parts::{EMBEDDING, FINAL_NORM, Part, float_bytes},
};

/// Room for the index and the padding, per tensor.
const OVERHEAD: usize = 512;

impl Checkpoint {
    /// The size of the prepared file, or slightly more.
    pub fn prepared_bytes(&self, precision: Precision) -> u64 {
        let part_bytes = |part: Part| match (part.precision(precision), &part.shape()[..]) {
            (Some(precision), &[outputs, inputs]) => precision.packed_bytes(outputs, inputs),
            (_, shape) => shape.iter().product::<usize>() * size_of::<f32>(),
        };
        let layers: usize = Part::all(&self.config).map(|part| part_bytes(part) + OVERHEAD).sum();
        let embedding =
            self.embedding().map_or(0, |(_, table)| table.len()) + self.config.vocab_size * size_of::<u32>();
        let tokenizer = self.tokenizer.splitter.len() + size_of_val(&self.tokenizer.merges[..]);
        (layers + embedding + tokenizer + 2 * self.pointer.weight.elem_count() * size_of::<f32>()) as u64
    }

    /// Writes the prepared file. `progress` gets the bytes done and the total.
    pub fn prepare(
        &self,
        precision: Precision,
        out: &mut impl Write,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<()> {
        let total = self.prepared_bytes(precision);
        let mut writer = Writer { out, position: 0, blobs: BTreeMap::new() };
        writer.blob(SPLITTER, &self.tokenizer.splitter)?;
        writer.blob(MERGES, bytemuck::cast_slice(&self.tokenizer.merges))?;
        writer.blob(FINAL_NORM, &float_bytes(&self.pointer.final_norm)?)?;
        writer.blob(POINTER_WEIGHT, &float_bytes(&self.pointer.weight)?)?;
        writer.blob(POINTER_BIAS, &float_bytes(&self.pointer.bias)?)?;

        let (embedding_dtype, table) = self.embedding()?;
        let checksums: Vec<u32> = table.chunks(table.len() / self.config.vocab_size).map(crc32fast::hash).collect();
        writer.blob(EMBEDDING_CHECKSUMS, bytemuck::cast_slice(&checksums))?;
        writer.blob(EMBEDDING, table)?;

        for part in Part::all(&self.config) {
            progress(writer.position as u64, total);
            let sources = part.sources.iter().map(|(name, _)| self.merged(name)).collect::<Result<Vec<_>>>()?;
            writer.blob(part.name(), &part.pack(&sources, precision)?)?;
        }

        let index = Index {
            config: self.config.clone(),
            precision,
            temperature: self.pointer.temperature,
            embedding_dtype: embedding_dtype.as_str().into(),
            blobs: std::mem::take(&mut writer.blobs),
        };
        let index = serde_json::to_vec(&index).expect("the index has only string keys");
        let (index_start, index_checksum) = (writer.position as u64, crc32fast::hash(&index));
        writer.write(&index)?;
        writer.write(bytemuck::bytes_of(&Footer {
            index_start,
            index_checksum,
            version: FORMAT_VERSION,
            magic: MAGIC,
        }))?;
        progress(total, total);
        Ok(())
    }
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    position: usize,
    blobs: BTreeMap<String, Blob>,
}

impl Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len();
        self.out.write_all(bytes).map_err(|error| Error::Io {
            kind: error.kind(),
            message: format!("cannot write the prepared model: {error}"),
        })
    }

    fn blob(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let blob = Blob { start: self.position, end: self.position + bytes.len(), checksum: crc32fast::hash(bytes) };
        self.blobs.insert(name.into(), blob);
        self.write(bytes)?;
        self.write(&[0; ALIGNMENT][..blob.end.next_multiple_of(ALIGNMENT) - blob.end])
    }
}
