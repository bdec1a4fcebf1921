//! `head.pt`: the pointer head, its temperature, and the name of the base.

use std::{
    fs::File,
    io::BufReader,
    panic::catch_unwind,
    path::{Path, PathBuf},
};

use candle_core::{
    DType, Tensor,
    pickle::{Object, PthTensors, Stack},
};

use crate::{Error, Result, error::require, pointer::Pointer};

/// Kev's is 256. A damaged file must not decide how much memory is asked for.
const MAX_HEAD_DIM: usize = 4096;

#[derive(Clone, Debug)]
pub struct HeadFile {
    /// A hub id.
    pub base: String,
    pub base_revision: Option<String>,
    temperature: f64,
    path: PathBuf,
}

impl HeadFile {
    pub fn read(path: &Path) -> Result<Self> {
        let entries = root(File::open(path).map_err(Error::io(path))?).map_err(Error::malformed(path))?;
        let get = |key: &str| {
            let entry = entries.iter().find(|(name, _)| matches!(name, Object::Unicode(name) if name == key));
            entry.map_or(Object::None, |(_, value)| value.clone())
        };
        for option in ["option_isolation", "special_embeddings"] {
            let unset = matches!(get(option), Object::None | Object::Bool(false));
            require!(unset, "head.pt sets {option}, which is not implemented");
        }
        let form = get("weights").unicode().unwrap_or_else(|_| "lora".into());
        require!(form == "lora", "head.pt has {form:?} weights; only an adapter on a Qwen3.5 base is implemented");
        let temperature = match get("temperature") {
            Object::None => 1.0,
            Object::Float(value) => value,
            other => other.int().map_or(f64::NAN, f64::from),
        };
        require!(temperature.is_finite() && temperature > 0.0, "head.pt's temperature is not a positive number");
        let base = get("base").unicode().map_err(|_| Error::Refused("head.pt does not name its base".into()))?;
        Ok(Self { base, base_revision: get("base_revision").unicode().ok(), temperature, path: path.into() })
    }

    pub(super) fn pointer(&self, final_norm: Tensor, eps: f32) -> Result<Pointer> {
        // candle indexes a tensor's record without checking its length.
        let tensors = catch_unwind(|| PthTensors::new(&self.path, Some("head")))
            .map_err(|_| Error::malformed(&self.path)("a tensor's record is incomplete"))?
            .map_err(Error::malformed(&self.path))?;
        let infos = tensors.tensor_infos();
        let dim = infos.get("q.bias").and_then(|info| info.layout.dims().first().copied()).unwrap_or(0);
        require!(infos.len() == 4 && (1..=MAX_HEAD_DIM).contains(&dim), "head.pt does not hold a pointer head");
        let get = |name: &str, shape: &[usize]| {
            let found = infos.get(name).map(|info| info.layout.dims());
            require!(found == Some(shape), "head.pt's {name} has shape {found:?}, where the base implies {shape:?}");
            let tensor = tensors.get(name).map_err(Error::malformed(&self.path))?;
            Ok(tensor.expect("it has a shape").to_dtype(DType::F32)?)
        };
        let matrix = [dim, final_norm.elem_count()];
        Ok(Pointer {
            weight: Tensor::cat(&[get("q.weight", &matrix)?, get("k.weight", &matrix)?], 0)?,
            bias: Tensor::cat(&[get("q.bias", &[dim])?, get("k.bias", &[dim])?], 0)?,
            final_norm,
            eps,
            temperature: self.temperature,
        })
    }
}

/// candle's own reader keeps only tensors, so the scalars are read from the pickle directly.
fn root(file: File) -> Result<Vec<(Object, Object)>, Box<dyn std::error::Error>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    let index = archive.file_names().position(|name| name.is_ok_and(|name| name.ends_with("data.pkl")));
    let mut stack = Stack::empty();
    stack.read_loop(&mut BufReader::new(archive.by_index(index.ok_or("not a PyTorch archive")?)?))?;
    Ok(stack.finalize()?.dict().map_err(|_| "not a dictionary")?)
}
