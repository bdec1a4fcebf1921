//! `head.pt`: the pointer head, its temperature, and the name of the base.

use std::{fs::File, path::Path};

use candle_core::{Tensor, pickle::Object};

use super::{archive::Archive, require_finite};
use crate::{Error, Result, error::require, pointer::Pointer};

#[derive(Clone, Debug)]
pub struct HeadFile {
    /// A hub id.
    pub base: String,
    pub base_revision: Option<String>,
    temperature: f64,
    /// The query's rows, then the key's.
    weight: Tensor,
    bias: Tensor,
}

impl HeadFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut archive = Archive::new(File::open(path).map_err(Error::io(path))?).map_err(Error::malformed(path))?;
        let root = archive.root().map_err(Error::malformed(path))?;
        for option in ["option_isolation", "special_embeddings"] {
            let unset = matches!(entry(&root, option), Object::None | Object::Bool(false));
            require!(unset, "head.pt sets {option}, which is not implemented");
        }
        let form = entry(&root, "weights").unicode().unwrap_or_else(|_| "lora".into());
        require!(form == "lora", "head.pt has {form:?} weights; only an adapter on a Qwen3.5 base is implemented");
        let temperature = match entry(&root, "temperature") {
            Object::None => 1.0,
            Object::Float(value) => value,
            other => other.int().map_or(f64::NAN, f64::from),
        };
        require!(temperature.is_finite() && temperature > 0.0, "head.pt's temperature is not a positive number");
        let base = entry(&root, "base").unicode();
        let base = base.map_err(|_| Error::Refused("head.pt does not name its base".into()))?;

        let head = entry(&root, "head").dict().unwrap_or_default();
        let tensors = head.iter().filter(|(_, value)| matches!(value, Object::Reduce { .. })).count();
        require!(tensors == 4, "head.pt does not hold a pointer head");
        let mut stacked = |kind: &str| {
            let [query, key] = ["q", "k"].map(|side| archive.tensor(entry(&head, &format!("{side}.{kind}"))));
            let (query, key) = (query.map_err(Error::malformed(path))?, key.map_err(Error::malformed(path))?);
            require!(query.rank() > 0 && query.shape() == key.shape(), "head.pt's q.{kind} and k.{kind} do not match");
            require_finite("head.pt", Tensor::cat(&[query, key], 0)?)
        };
        let (weight, bias) = (stacked("weight")?, stacked("bias")?);
        Ok(Self { base, base_revision: entry(&root, "base_revision").unicode().ok(), temperature, weight, bias })
    }

    pub(super) fn into_pointer(self, final_norm: Tensor, eps: f32) -> Result<Pointer> {
        let Self { weight, bias, temperature, .. } = self;
        let (found, hidden) = (weight.dims(), final_norm.elem_count());
        let fits = bias.rank() == 1 && found == [bias.elem_count(), hidden];
        require!(fits, "head.pt's weights have shape {found:?}, which does not fit its biases or a base {hidden} wide");
        Ok(Pointer { final_norm, eps, weight, bias, temperature })
    }
}

fn entry(dictionary: &[(Object, Object)], key: &str) -> Object {
    let found = dictionary.iter().find(|(name, _)| matches!(name, Object::Unicode(name) if name == key));
    found.map_or(Object::None, |(_, value)| value.clone())
}
