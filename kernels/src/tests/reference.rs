//! The operations as their definitions read, from candle's stock blocks, on one unbranched sequence.

use candle_core::{D, DType, Device, IndexOp, Result, Tensor};
use candle_nn::{
    ops::{rms_norm, sigmoid, softmax_last_dim},
    rotary_emb::rope,
};
use candle_transformers::utils::{build_additive_causal_mask, repeat_kv};

use crate::{Attention, DeltaNet, Norm, Packing, Rotary};

pub(super) fn norm(x: &Tensor, norm: &Norm) -> Result<Tensor> {
    rms_norm(&x.contiguous()?, &norm.weight, norm.eps)
}

/// Recomputes the state for every branch, where the kernels fork it.
pub(super) fn each_row_alone(x: &Tensor, packing: &Packing, mix: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let mut outputs = Vec::new();
    for family in packing.families() {
        let state = x.i(family.state.clone())?;
        outputs.push(mix(&state)?);
        for branch in &family.branches {
            outputs.push(mix(&Tensor::cat(&[&state, &x.i(branch.clone())?], 0)?)?.i(family.state.len()..)?);
        }
    }
    Tensor::cat(&outputs, 0)
}

/// A row of `x` is q, k, v, z, a, b.
pub(super) fn delta_net(x: &Tensor, layer: &DeltaNet) -> Result<Tensor> {
    let DeltaNet { key_heads, value_heads, key_dim, value_dim, .. } = *layer;
    let (tokens, (taps, channels)) = (x.dim(0)?, layer.conv.dims2()?);
    let padded = x.narrow(1, 0, channels)?.pad_with_zeros(0, taps - 1, 0)?;
    let convolved = (0..taps).map(|tap| padded.narrow(0, tap, tokens)?.broadcast_mul(&layer.conv.i(tap)?));
    let convolved = Tensor::stack(&convolved.collect::<Result<Vec<_>>>()?, 0)?.sum(0)?.silu()?;

    let unit_heads = |column: usize| {
        let heads = convolved.narrow(1, column, layer.key_width())?.reshape((tokens, key_heads, 1, key_dim))?;
        let heads = repeat_kv(heads, value_heads / key_heads)?;
        heads.broadcast_div(&(heads.sqr()?.sum_keepdim(D::Minus1)? + 1e-6)?.sqrt()?)
    };
    let (queries, keys) = ((unit_heads(0)? / (key_dim as f64).sqrt())?, unit_heads(layer.key_width())?);
    let by_head = (tokens, value_heads, 1, value_dim);
    let values = convolved.i((.., 2 * layer.key_width()..))?.reshape(by_head)?;
    let z = x.narrow(1, channels, layer.value_width())?.reshape(by_head)?;
    let gate = |index: usize| x.narrow(1, channels + layer.value_width() + index * value_heads, value_heads);
    let softplus = (gate(0)?.broadcast_add(&layer.dt_bias)?.exp()? + 1.0)?.log()?;
    let decays = softplus.broadcast_mul(&layer.decay_rate)?.neg()?.exp()?.reshape((tokens, value_heads, 1, 1))?;
    let betas = sigmoid(&gate(1)?)?.reshape((tokens, value_heads, 1, 1))?;

    let mut state = Tensor::zeros((value_heads, key_dim, value_dim), DType::F32, &Device::Cpu)?;
    let mut outputs = Vec::new();
    for token in 0..tokens {
        state = state.broadcast_mul(&decays.i(token)?)?;
        let delta = (values.i(token)? - keys.i(token)?.matmul(&state)?)?.broadcast_mul(&betas.i(token)?)?;
        state = (state + keys.i(token)?.t()?.matmul(&delta)?)?;
        outputs.push(queries.i(token)?.matmul(&state)?);
    }
    (norm(&Tensor::stack(&outputs, 0)?, &layer.norm)? * z.silu()?)?.flatten_from(1)
}

pub(super) fn attention(x: &Tensor, layer: &Attention, rotary: Rotary) -> Result<Tensor> {
    let (Attention { heads, kv_heads, head_dim, .. }, tokens) = (layer, x.dim(0)?);
    let by_head = |column: usize, heads: usize, dim: usize| {
        x.narrow(1, column, heads * dim)?.reshape((1, tokens, heads, dim))?.transpose(1, 2)?.contiguous()
    };
    let angle = |position: usize, j: usize| position as f32 * rotary.theta.powf(-2.0 * j as f32 / rotary.dim as f32);
    let angles = (0..tokens).flat_map(|position| (0..rotary.dim / 2).map(move |j| angle(position, j)));
    let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((tokens, ()))?;
    let rotated = |heads: Tensor| {
        let turned = rope(&heads.narrow(3, 0, rotary.dim)?.contiguous()?, &angles.cos()?, &angles.sin()?)?;
        Tensor::cat(&[turned, heads.narrow(3, rotary.dim, head_dim - rotary.dim)?], 3)?.contiguous()
    };

    let query_and_gate = by_head(0, *heads, 2 * head_dim)?.chunk(2, 3)?;
    let queries = rotated(norm(&query_and_gate[0], &layer.query_norm)?)?;
    let keys = rotated(norm(&by_head(2 * layer.query_width(), *kv_heads, *head_dim)?, &layer.key_norm)?)?;
    let values = by_head(2 * layer.query_width() + layer.kv_width(), *kv_heads, *head_dim)?;
    let scores = (queries.matmul(&repeat_kv(keys, heads / kv_heads)?.t()?)? / (*head_dim as f64).sqrt())?;
    let scores = scores.broadcast_add(&build_additive_causal_mask(tokens, 0, None, &Device::Cpu, DType::F32)?)?;
    let mixed = softmax_last_dim(&scores)?.matmul(&repeat_kv(values, heads / kv_heads)?)?;
    (mixed * sigmoid(&query_and_gate[1])?)?.transpose(1, 2)?.reshape((tokens, ()))
}
