//! The low-rank adapter, merged into the base one matrix at a time.

use std::path::Path;

use candle_core::Tensor;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{read_json, shards::Shards};
use crate::{Error, Result, error::require};

/// Options of peft's that change what an adapter computes.
const UNIMPLEMENTED: [&str; 15] = [
    "alora_invocation_tokens",
    "alpha_pattern",
    "arrow_config",
    "bias",
    "exclude_modules",
    "fan_in_fan_out",
    "layer_replication",
    "layers_to_transform",
    "lora_bias",
    "modules_to_save",
    "rank_pattern",
    "trainable_token_indices",
    "use_dora",
    "use_qalora",
    "use_rslora",
];

pub(super) struct Adapter {
    settings: Settings,
    tensors: Shards,
}

#[derive(Deserialize)]
struct Settings {
    r: usize,
    lora_alpha: f64,
    target_modules: Vec<String>,
}

impl Adapter {
    pub(super) fn open(kev_dir: &Path) -> Result<Self> {
        let path = kev_dir.join("adapter_config.json");
        let json: Value = read_json(&path)?;
        require!(json["peft_type"] == "LORA", "the adapter's peft_type is {}, not \"LORA\"", json["peft_type"]);
        let unset = [Value::Null, json!(false), json!("none"), json!({}), json!([])];
        for option in UNIMPLEMENTED {
            require!(unset.contains(&json[option]), "the adapter sets {option}, which is not implemented");
        }
        let init = json["init_lora_weights"].as_str().unwrap_or("gaussian");
        require!(matches!(init, "gaussian" | "eva" | "orthogonal"), "the adapter's {init} start altered the base");
        let settings: Settings = serde_json::from_value(json).map_err(Error::malformed(&path))?;
        require!(settings.r > 0, "the adapter's rank is 0");
        Ok(Self { settings, tensors: Shards::open([kev_dir.join("adapter_model.safetensors")])? })
    }

    /// The names of the two factors, if the adapter targets this tensor of the base.
    fn factors(&self, base_name: &str) -> Option<[String; 2]> {
        let module = base_name.strip_suffix(".weight")?;
        let targeted = self.settings.target_modules.iter().any(|target| module.ends_with(&format!(".{target}")));
        targeted.then(|| ["A", "B"].map(|factor| format!("base_model.model.{module}.lora_{factor}.weight")))
    }

    /// Requires a pair of factors for every targeted matrix, and nothing else.
    pub(super) fn check(&self, base: &[(String, Vec<usize>)]) -> Result<()> {
        let mut expected = Vec::new();
        for (name, shape) in base {
            if let Some([a, b]) = self.factors(name) {
                let [outputs, inputs] = shape[..] else {
                    return Err(Error::Refused(format!("the adapter targets {name}, which is not a matrix")));
                };
                expected.extend([(a, vec![self.settings.r, inputs]), (b, vec![outputs, self.settings.r])]);
            }
        }
        self.tensors.check("", &expected)
    }

    pub(super) fn merge(&self, base_name: &str, base: Tensor) -> Result<Tensor> {
        let Some([a, b]) = self.factors(base_name) else { return Ok(base) };
        let scaled = (self.tensors.floats(&b)? * (self.settings.lora_alpha / self.settings.r as f64))?;
        Ok((base + scaled.matmul(&self.tensors.floats(&a)?)?)?)
    }
}
