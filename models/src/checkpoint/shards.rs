//! Tensors in mapped safetensors files.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use candle_core::{DType, Device, Tensor};
use clear_head_kernels::Bytes;
use safetensors::SafeTensors;
use serde::Deserialize;

use super::read_json;
use crate::{Error, Result, error::require, mapping};

/// The files that hold a base's weights, according to its index.
pub fn shard_names(base_dir: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let index: Index = read_json(&base_dir.join("model.safetensors.index.json"))?;
    let names: BTreeSet<String> = index.weight_map.into_values().collect();
    for name in &names {
        require!(Path::new(name).file_name() == Some(name.as_ref()), "the base's index points elsewhere: {name:?}");
    }
    Ok(names.into_iter().collect())
}

pub(super) struct Shards {
    tensors: BTreeMap<String, Stored>,
}

struct Stored {
    dtype: safetensors::Dtype,
    shape: Vec<usize>,
    bytes: Bytes,
}

impl Shards {
    pub(super) fn open(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        for path in paths {
            let file = mapping::map(&path)?;
            let (header, metadata) = SafeTensors::read_metadata(&file).map_err(Error::malformed(&path))?;
            let data = size_of::<u64>() + header;
            for (name, info) in metadata.tensors() {
                let bytes = file.slice(data + info.data_offsets.0..data + info.data_offsets.1);
                let bytes = bytes.ok_or_else(|| Error::malformed(&path)("the file is cut short"))?;
                tensors.insert(name, Stored { dtype: info.dtype, shape: info.shape.clone(), bytes });
            }
        }
        Ok(Self { tensors })
    }

    /// Requires the tensors under `prefix` to be exactly these. One left over would have changed the answers.
    pub(super) fn check(&self, prefix: &str, expected: &[(String, Vec<usize>)]) -> Result<()> {
        let mut unused: BTreeSet<&String> = self.tensors.keys().filter(|name| name.starts_with(prefix)).collect();
        for (name, shape) in expected {
            let name = format!("{prefix}{name}");
            let found = &self.stored(&name)?.shape;
            require!(found == shape, "{name} has shape {found:?}, where the config implies {shape:?}");
            self.raw(&name)?;
            unused.remove(&name);
        }
        unused.first().map_or(Ok(()), |name| Err(Error::Refused(format!("the model has no place for {name}"))))
    }

    fn stored(&self, name: &str) -> Result<&Stored> {
        self.tensors.get(name).ok_or_else(|| Error::Refused(format!("the tensor {name} is missing")))
    }

    pub(super) fn raw(&self, name: &str) -> Result<(DType, &[u8])> {
        let stored = self.stored(name)?;
        let dtype = DType::try_from(stored.dtype).ok().filter(|it| matches!(it, DType::BF16 | DType::F16 | DType::F32));
        let dtype = dtype.ok_or_else(|| Error::Refused(format!("{name} is {}, not BF16, F16 or F32", stored.dtype)))?;
        Ok((dtype, &stored.bytes))
    }

    pub(super) fn floats(&self, name: &str) -> Result<Tensor> {
        let (dtype, bytes) = self.raw(name)?;
        Ok(Tensor::from_raw_buffer(bytes, dtype, &self.stored(name)?.shape, &Device::Cpu)?.to_dtype(DType::F32)?)
    }
}
