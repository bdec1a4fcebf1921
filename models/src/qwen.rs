//! Qwen3.5's decoder layers, written once for every device.

use std::time::Instant;

use candle_core::{Device, IndexOp, Tensor};
use clear_head_kernels::{Attention, Backend, DeltaNet, Norm, Rotary};
use indexmap::IndexSet;
use rayon::prelude::*;

use crate::{
    Config, Error, LayerType, Result,
    parts::{Part, Role, Weights},
    pass::Pass,
};

/// The layers on some device.
pub trait Backbone: Send + Sync {
    /// How many tokens keep the device busy.
    fn pass_tokens(&self) -> usize;

    /// The last layer's output at the rows that are read out, on the CPU. `embed` gives one row per token id.
    fn forward(
        &self,
        pass: Pass,
        embed: &dyn Fn(&[u32]) -> Result<Tensor>,
        deadline: Option<Instant>,
    ) -> Result<Tensor>;
}

pub(crate) struct Qwen<B: Backend> {
    backend: B,
    rotary: Rotary,
    layers: Vec<Layer<B::Matrix>>,
}

struct Layer<M> {
    mixer_norm: Norm,
    mixer_in: M,
    mixer: Mixer<M>,
    mixer_out: M,
    mlp_norm: Norm,
    mlp_in: M,
    mlp_out: M,
}

enum Mixer<M> {
    DeltaNet { gates: M, layer: DeltaNet },
    Attention(Attention),
}

impl<B: Backend> Backbone for Qwen<B> {
    fn pass_tokens(&self) -> usize {
        self.backend.pass_tokens()
    }

    fn forward(
        &self,
        pass: Pass,
        embed: &dyn Fn(&[u32]) -> Result<Tensor>,
        deadline: Option<Instant>,
    ) -> Result<Tensor> {
        let (backend, device) = (&self.backend, self.backend.device());
        let mut slices = Vec::new();
        for slice in pass.slices {
            let read_out = Tensor::new(slice.read_out, device)?;
            // Tokens repeat, and a GPU would wait while each row was fetched, widened and copied to it.
            let mut distinct = IndexSet::new();
            let places = Tensor::from_iter(slice.ids.iter().map(|&id| distinct.insert_full(id).0 as u32), device)?;
            let x = embed(&Vec::from_iter(distinct))?.to_device(device)?.index_select(&places, 0)?;
            slices.push((x, backend.plan(slice.packing, self.rotary)?, read_out));
        }

        for (index, layer) in self.layers.iter().enumerate() {
            let mut state = Vec::new();
            for (x, plan, read_out) in &mut slices {
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Err(Error::OutOfTime);
                }
                let mut inputs = vec![backend.project(x, &layer.mixer_norm, &layer.mixer_in)?];
                if let Mixer::DeltaNet { gates, .. } = &layer.mixer {
                    inputs.push(backend.project(x, &layer.mixer_norm, gates)?);
                }
                let lent = share_state(&mut inputs, &mut state, pass.shared_rows)?;
                let mixed = match &layer.mixer {
                    Mixer::DeltaNet { layer, .. } => backend.delta_net(&inputs[0], &inputs[1], layer, plan)?,
                    Mixer::Attention(layer) => backend.attention(&inputs[0], layer, plan)?,
                };
                drop(inputs);

                let mut mixed = mixed.i(lent..)?;
                // Past the last mixer no row affects another.
                if index + 1 == self.layers.len() {
                    (*x, mixed) = (x.index_select(read_out, 0)?, mixed.index_select(read_out, 0)?);
                }
                backend.accumulate(x, &mixed, &layer.mixer_out)?;
                let inner = backend.project_gated(x, &layer.mlp_norm, &layer.mlp_in)?;
                backend.accumulate(x, &inner, &layer.mlp_out)?;
            }
        }
        let outputs: Vec<Tensor> = slices.into_iter().map(|(x, ..)| x).collect();
        Ok(Tensor::cat(&outputs, 0)?.to_device(&Device::Cpu)?)
    }
}

/// The first slice keeps its state's projections, and the others borrow them. Returns how many rows were lent.
fn share_state(inputs: &mut [Tensor], state: &mut Vec<Tensor>, rows: usize) -> candle_core::Result<usize> {
    if rows == 0 {
        return Ok(0);
    }
    if state.is_empty() {
        *state = inputs.iter().map(|input| input.i(..rows)).collect::<Result<_, _>>()?;
        return Ok(0);
    }
    for (input, state) in inputs.iter_mut().zip(state) {
        *input = Tensor::cat(&[&*state, &*input], 0)?;
    }
    Ok(rows)
}

impl<B: Backend> Qwen<B> {
    pub(crate) fn load(backend: B, config: &Config, weights: &dyn Weights) -> Result<Self> {
        let layers = (0..config.layer_types.len()).into_par_iter().map(|i| load_layer(&backend, config, weights, i));
        Ok(Self { layers: layers.collect::<Result<_>>()?, rotary: config.rotary(), backend })
    }
}

fn load_layer<B: Backend>(
    backend: &B,
    config: &Config,
    weights: &dyn Weights,
    index: usize,
) -> Result<Layer<B::Matrix>> {
    let part = |role| Part::new(config, index, role);
    let matrix = |role| -> Result<_> { Ok(backend.matrix(weights.matrix(&part(role))?)?) };
    let floats = |role| -> Result<_> { Ok(weights.floats(&part(role))?.to_device(backend.device())?) };
    let norm = |role| floats(role).map(|weight| Norm { weight, eps: config.rms_norm_eps });
    let mixer = match config.layer_types[index] {
        LayerType::LinearAttention => Mixer::DeltaNet {
            gates: matrix(Role::Gates)?,
            layer: DeltaNet {
                key_heads: config.linear_num_key_heads,
                value_heads: config.linear_num_value_heads,
                key_dim: config.linear_key_head_dim,
                value_dim: config.linear_value_head_dim,
                conv: floats(Role::Conv)?,
                decay_rate: floats(Role::DecayRate)?,
                dt_bias: floats(Role::DtBias)?,
                norm: norm(Role::OutputNorm)?,
            },
        },
        LayerType::FullAttention => Mixer::Attention(Attention {
            heads: config.num_attention_heads,
            kv_heads: config.num_key_value_heads,
            head_dim: config.head_dim,
            query_norm: norm(Role::QueryNorm)?,
            key_norm: norm(Role::KeyNorm)?,
        }),
    };
    Ok(Layer {
        mixer_norm: norm(Role::MixerNorm)?,
        mixer_in: matrix(Role::MixerIn)?,
        mixer,
        mixer_out: matrix(Role::MixerOut)?,
        mlp_norm: norm(Role::MlpNorm)?,
        mlp_in: matrix(Role::MlpIn)?,
        mlp_out: matrix(Role::MlpOut)?,
    })
}
