//! The shape of a Qwen3.5 text model, from its `config.json`.

use clear_head_kernels::{Attention, DeltaNet, PackedMatrix, Rotary};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result, error::require};

/// Far above any real model, and low enough that sizes cannot overflow.
const MAX_DIMENSION: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub layer_types: Vec<LayerType>,
    pub num_attention_heads: usize,
    pub num_key_value_heads: usize,
    pub head_dim: usize,
    pub linear_num_key_heads: usize,
    pub linear_num_value_heads: usize,
    pub linear_key_head_dim: usize,
    pub linear_value_head_dim: usize,
    pub linear_conv_kernel_dim: usize,
    pub rms_norm_eps: f32,
    pub rope_parameters: Rope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LayerType {
    LinearAttention,
    FullAttention,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rope {
    pub rope_theta: f32,
    pub partial_rotary_factor: f32,
}

impl Config {
    /// The shape of Kev-4b, for benchmarks that have no checkpoint.
    pub fn kev_4b() -> Self {
        Self {
            vocab_size: 248_320,
            hidden_size: 2560,
            intermediate_size: 9216,
            layer_types: every_nth_full(32, 4),
            num_attention_heads: 16,
            num_key_value_heads: 4,
            head_dim: 256,
            linear_num_key_heads: 16,
            linear_num_value_heads: 32,
            linear_key_head_dim: 128,
            linear_value_head_dim: 128,
            linear_conv_kernel_dim: 4,
            rms_norm_eps: 1e-6,
            rope_parameters: Rope { rope_theta: 1e7, partial_rotary_factor: 0.25 },
        }
    }

    pub(crate) fn from_hub_json(mut root: Value) -> Result<Self> {
        let model_type = &root["model_type"];
        require!(model_type == "qwen3_5", "the base's model_type is {model_type}; only \"qwen3_5\" is implemented");
        require!(root["quantization_config"].is_null(), "the base is already quantised; use its original weights");
        let mut text = root["text_config"].take();
        for (key, implemented) in [
            ("/hidden_act", json!("silu")),
            ("/attn_output_gate", json!(true)),
            ("/attention_bias", json!(false)),
            ("/rope_parameters/rope_type", json!("default")),
            ("/rope_scaling", Value::Null),
        ] {
            let found = text.pointer(key).unwrap_or(&implemented);
            require!(*found == implemented, "the base's {} is {found}; only {implemented} is implemented", &key[1..]);
        }

        let count = |key: &str| text[key].as_u64().map(|n| n as usize).filter(|n| (1..=MAX_DIMENSION).contains(n));
        let (layers, interval) = (count("num_hidden_layers"), count("full_attention_interval").unwrap_or(4));
        let layers = layers.ok_or(Error::Refused("the base's config has no text_config.num_hidden_layers".into()))?;
        if text["layer_types"].is_null() {
            text["layer_types"] = json!(every_nth_full(layers, interval));
        }
        let config: Self = serde_json::from_value(text).map_err(Error::malformed("config.json".as_ref()))?;
        require!(config.layer_types.len() == layers, "the base's layer_types does not list {layers} layers");
        config.check_sizes()?;
        Ok(config)
    }

    pub(crate) fn check_sizes(&self) -> Result<()> {
        for (name, size, step) in [
            ("vocab_size", self.vocab_size, 1),
            ("hidden_size", self.hidden_size, 1),
            ("intermediate_size", self.intermediate_size, PackedMatrix::GATED_STEP),
            ("head_dim", self.head_dim, Attention::DIM_STEP),
            ("num_attention_heads", self.num_attention_heads, self.num_key_value_heads),
            ("linear_num_value_heads", self.linear_num_value_heads, self.linear_num_key_heads),
            ("linear_key_head_dim", self.linear_key_head_dim, DeltaNet::DIM_STEP),
            ("linear_value_head_dim", self.linear_value_head_dim, DeltaNet::DIM_STEP),
            ("linear_conv_kernel_dim", self.linear_conv_kernel_dim, 1),
            ("rotary size", self.rotary().dim, 2),
        ] {
            let fits = (1..=MAX_DIMENSION).contains(&size) && size.is_multiple_of(step);
            require!(fits, "the base's {name} is {size}; it must be a multiple of {step}, up to {MAX_DIMENSION}");
        }
        require!(self.rotary().dim <= self.head_dim, "the base's partial_rotary_factor is over 1");
        Ok(())
    }

    pub(crate) fn rotary(&self) -> Rotary {
        let Rope { rope_theta: theta, partial_rotary_factor } = self.rope_parameters;
        Rotary { dim: (self.head_dim as f32 * partial_rotary_factor) as usize, theta }
    }
}

fn every_nth_full(layers: usize, interval: usize) -> Vec<LayerType> {
    let kind =
        |n: usize| if n.is_multiple_of(interval) { LayerType::FullAttention } else { LayerType::LinearAttention };
    (1..=layers).map(kind).collect()
}
