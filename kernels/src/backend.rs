//! What a device must provide. Activations are contiguous `[rows, width]` tensors.

use candle_core::{Device, Result, Tensor, bail};
use rayon::prelude::*;

use crate::{PackedMatrix, Packing};

/// The residual stream is `f32`. What one operation hands the next has whichever type the device likes.
pub trait Backend: Send + Sync {
    /// Weights, ready for this device's products.
    type Matrix: Send + Sync;
    /// A [`Packing`], ready for this device's mixers.
    type Plan;

    fn device(&self) -> &Device;

    /// How many tokens keep this device busy; more would only cost memory.
    fn pass_tokens(&self) -> usize;

    fn matrix(&self, packed: PackedMatrix) -> Result<Self::Matrix>;

    fn plan(&self, packing: Packing, rotary: Rotary) -> Result<Self::Plan>;

    /// `W · norm(x)`
    fn project(&self, x: &Tensor, norm: &Norm, weights: &Self::Matrix) -> Result<Tensor>;

    /// `silu(gate · norm(x)) * (up · norm(x))`, for weights from [`pack_gated`](crate::Precision::pack_gated).
    fn project_gated(&self, x: &Tensor, norm: &Norm, weights: &Self::Matrix) -> Result<Tensor>;

    /// `residual += W · x`, in place.
    fn accumulate(&self, residual: &mut Tensor, x: &Tensor, weights: &Self::Matrix) -> Result<()>;

    /// Convolution, gated delta rule and gated norm. A row of `projected` is q, k, v, z; a row of `gates` is a, b.
    fn delta_net(&self, projected: &Tensor, gates: &Tensor, layer: &DeltaNet, plan: &Self::Plan) -> Result<Tensor>;

    /// Gated causal attention. A row of `projected` is each head's query and gate, then the keys, then the values.
    fn attention(&self, projected: &Tensor, layer: &Attention, plan: &Self::Plan) -> Result<Tensor>;
}

pub(crate) fn rows_of(x: &Tensor, width: usize) -> Result<usize> {
    match x.dims2()? {
        (rows @ 1.., found) if found == width => Ok(rows),
        shape => bail!("expected rows of {width} values, found {shape:?}"),
    }
}

pub(crate) fn check_rows(x: &Tensor, rows: usize, width: usize) -> Result<()> {
    if rows_of(x, width)? != rows {
        bail!("expected {rows} rows, found {:?}", x.shape());
    }
    Ok(())
}

/// `x / sqrt(mean(x²) + eps) * weight`
#[derive(Clone, Debug)]
pub struct Norm {
    pub weight: Tensor,
    pub eps: f32,
}

#[derive(Clone, Debug)]
pub struct DeltaNet {
    pub key_heads: usize,
    pub value_heads: usize,
    pub key_dim: usize,
    pub value_dim: usize,
    /// `[taps, channels]`, oldest tap first.
    pub conv: Tensor,
    /// `exp(A_log)`, per value head.
    pub decay_rate: Tensor,
    pub dt_bias: Tensor,
    pub norm: Norm,
}

impl DeltaNet {
    /// Head sizes must be multiples of this.
    pub const DIM_STEP: usize = 32;
    /// Added to a key's or query's squared length before it is normalised.
    pub const LENGTH_EPS: f32 = 1e-6;

    pub fn key_width(&self) -> usize {
        self.key_heads * self.key_dim
    }

    pub fn value_width(&self) -> usize {
        self.value_heads * self.value_dim
    }
}

#[derive(Clone, Debug)]
pub struct Attention {
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    pub query_norm: Norm,
    pub key_norm: Norm,
}

impl Attention {
    /// The head size must be a multiple of this.
    pub const DIM_STEP: usize = 64;

    pub fn query_width(&self) -> usize {
        self.heads * self.head_dim
    }

    pub fn kv_width(&self) -> usize {
        self.kv_heads * self.head_dim
    }
}

/// Rotary positions on the first `dim` values of a head, pairing `j` with `j + dim / 2`.
#[derive(Clone, Copy, Debug)]
pub struct Rotary {
    pub dim: usize,
    pub theta: f32,
}

impl Rotary {
    /// `[positions, dim]`: each position's cosines, then its sines. Angles are `f32`, as in training.
    pub fn table(self, positions: usize) -> Vec<f32> {
        let frequencies: Vec<f32> =
            (0..self.dim / 2).map(|j| 1.0 / self.theta.powf((2 * j) as f32 / self.dim as f32)).collect();
        // A GPU is idle until this is done.
        let mut table = vec![0.0; positions * self.dim];
        table.par_chunks_mut(self.dim).enumerate().for_each(|(position, row)| {
            let (cosines, sines) = row.split_at_mut(frequencies.len());
            for ((cos, sin), frequency) in cosines.iter_mut().zip(sines).zip(&frequencies) {
                (*sin, *cos) = (position as f32 * frequency).sin_cos();
            }
        });
        table
    }
}
