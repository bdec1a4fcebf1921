//! The tensors that the model runs on, and which of the checkpoint's tensors each is made from.

use candle_core::Tensor;
use clear_head_kernels::{PackedMatrix, Precision};

use crate::{Config, LayerType, Result};

pub(crate) const EMBEDDING: &str = "embed_tokens.weight";
pub(crate) const FINAL_NORM: &str = "norm.weight";

/// A layer's tensors. Projections that read the same input are stacked into one matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    MixerNorm,
    MixerIn,
    MixerOut,
    MlpNorm,
    MlpIn,
    MlpOut,
    Gates,
    Conv,
    DecayRate,
    DtBias,
    OutputNorm,
    QueryNorm,
    KeyNorm,
}

/// Where a model's layers come from.
pub trait Weights: Sync {
    fn precision(&self) -> Precision;
    fn matrix(&self, part: &Part) -> Result<PackedMatrix>;
    /// An `f32` tensor on the CPU.
    fn floats(&self, part: &Part) -> Result<Tensor>;
}

#[derive(Clone, Debug)]
pub struct Part {
    pub layer: usize,
    pub role: Role,
    /// Names under the text model, and shapes.
    pub(crate) sources: Vec<(String, Vec<usize>)>,
}

impl Part {
    pub fn all(config: &Config) -> impl Iterator<Item = Self> {
        use Role::{
            Conv, DecayRate, DtBias, Gates, KeyNorm, MixerIn, MixerNorm, MixerOut, MlpIn, MlpNorm, MlpOut, OutputNorm,
            QueryNorm,
        };
        config.layer_types.iter().enumerate().flat_map(move |(layer, kind)| {
            let own: &[Role] = match kind {
                LayerType::LinearAttention => &[Gates, Conv, DecayRate, DtBias, OutputNorm],
                LayerType::FullAttention => &[QueryNorm, KeyNorm],
            };
            let shared = [MixerNorm, MixerIn, MixerOut, MlpNorm, MlpIn, MlpOut];
            own.iter().copied().chain(shared).map(move |role| Self::new(config, layer, role))
        })
    }

    pub(crate) fn new(config: &Config, layer: usize, role: Role) -> Self {
        let (hidden, inner, head) = (config.hidden_size, config.intermediate_size, config.head_dim);
        let (queries, keys) = (config.num_attention_heads * head, config.num_key_value_heads * head);
        let value_heads = config.linear_num_value_heads;
        let values = value_heads * config.linear_value_head_dim;
        let channels = 2 * config.linear_num_key_heads * config.linear_key_head_dim + values;
        let full = config.layer_types[layer] == LayerType::FullAttention;
        let sources: &[(&str, &[usize])] = match role {
            Role::MixerNorm => &[("input_layernorm.weight", &[hidden])],
            Role::MixerIn if full => &[
                ("self_attn.q_proj.weight", &[2 * queries, hidden]),
                ("self_attn.k_proj.weight", &[keys, hidden]),
                ("self_attn.v_proj.weight", &[keys, hidden]),
            ],
            Role::MixerIn => &[
                ("linear_attn.in_proj_qkv.weight", &[channels, hidden]),
                ("linear_attn.in_proj_z.weight", &[values, hidden]),
            ],
            Role::MixerOut if full => &[("self_attn.o_proj.weight", &[hidden, queries])],
            Role::MixerOut => &[("linear_attn.out_proj.weight", &[hidden, values])],
            Role::MlpNorm => &[("post_attention_layernorm.weight", &[hidden])],
            Role::MlpIn => &[("mlp.gate_proj.weight", &[inner, hidden]), ("mlp.up_proj.weight", &[inner, hidden])],
            Role::MlpOut => &[("mlp.down_proj.weight", &[hidden, inner])],
            Role::Gates => &[
                ("linear_attn.in_proj_a.weight", &[value_heads, hidden]),
                ("linear_attn.in_proj_b.weight", &[value_heads, hidden]),
            ],
            Role::Conv => &[("linear_attn.conv1d.weight", &[channels, 1, config.linear_conv_kernel_dim])],
            Role::DecayRate => &[("linear_attn.A_log", &[value_heads])],
            Role::DtBias => &[("linear_attn.dt_bias", &[value_heads])],
            Role::OutputNorm => &[("linear_attn.norm.weight", &[config.linear_value_head_dim])],
            Role::QueryNorm => &[("self_attn.q_norm.weight", &[head])],
            Role::KeyNorm => &[("self_attn.k_norm.weight", &[head])],
        };
        let sources = sources.iter().map(|(name, shape)| (format!("layers.{layer}.{name}"), shape.to_vec())).collect();
        Self { layer, role, sources }
    }

    pub(crate) fn name(&self) -> &str {
        &self.sources[0].0
    }

    /// The shape once prepared; for a matrix, `[outputs, inputs]`.
    pub fn shape(&self) -> Vec<usize> {
        match self.sources[0].1[..] {
            [_, inputs] => vec![self.sources.iter().map(|(_, shape)| shape[0]).sum(), inputs],
            [channels, _, taps] => vec![taps, channels],
            ref vector => vector.to_vec(),
        }
    }

    /// How a matrix is stored in a model of the given precision, and `None` for anything else.
    pub fn precision(&self, model: Precision) -> Option<Precision> {
        match self.role {
            Role::MixerIn | Role::MixerOut | Role::MlpIn | Role::MlpOut => Some(model),
            // An error in a decay compounds over every later token.
            Role::Gates => Some(Precision::F32),
            _ => None,
        }
    }

    /// Turns the merged source tensors into the bytes that the kernels take.
    pub(crate) fn pack(&self, sources: &[Tensor], model: Precision) -> candle_core::Result<Vec<u8>> {
        let floats = match (self.role, self.precision(model)) {
            (Role::MlpIn, Some(precision)) => return precision.pack_gated(&sources[0], &sources[1]),
            (_, Some(precision)) => return precision.pack(&Tensor::cat(sources, 0)?),
            // Qwen3.5 stores these norms' weights minus one.
            (Role::MixerNorm | Role::MlpNorm | Role::QueryNorm | Role::KeyNorm, _) => (&sources[0] + 1.0)?,
            (Role::Conv, _) => sources[0].squeeze(1)?.t()?,
            (Role::DecayRate, _) => sources[0].exp()?,
            _ => sources[0].clone(),
        };
        float_bytes(&floats)
    }
}

pub(crate) fn float_bytes(tensor: &Tensor) -> candle_core::Result<Vec<u8>> {
    Ok(bytemuck::pod_collect_to_vec(&tensor.flatten_all()?.to_vec1::<f32>()?))
}
