//! The int8 product of one tile of activations with one block of weights.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod dot;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod vnni;

#[cfg(target_arch = "x86_64")]
pub(super) use avx2::Chained;
use bytemuck::Zeroable;
#[cfg(target_arch = "x86_64")]
pub(super) use vnni::AvxVnni;

use super::{ahead::Ahead, simd::Simd, tile::Tile};
use crate::{matrix::Int8Block, rotation::GROUP};

pub(in crate::cpu) trait Int8: Copy + Send + Sync {
    type Simd: Simd;
    /// One group of a tile's rows, quantised as this kernel likes them.
    type Quantised: Copy + Zeroable + Send + Sync;

    fn name(self) -> &'static str;

    fn simd(self) -> Self::Simd;

    /// The kernel for weights from `pack_gated`.
    fn for_gated(self) -> impl Int8 {
        self
    }

    fn quantise(self, rotated: &[f32; GROUP], row: usize, into: &mut Self::Quantised);

    /// `sums += activations · weights`, short of the weights' own scales. Meanwhile it fetches `ahead`.
    fn add_product(self, sums: &mut Tile, activations: &Self::Quantised, weights: &Int8Block, ahead: Ahead);
}
