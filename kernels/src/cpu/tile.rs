//! Six rows by 64 columns: the unit of every product, and the product of floats.
#![expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use bytemuck::Zeroable;

use super::simd::{MAX_TILE_VECTORS, Simd};
use crate::matrix::{FLOAT_DEPTH, FloatBlock, PANEL};

/// With two or four vectors a row, six rows leave just enough registers for the operands.
pub(super) const ROWS: usize = 6;

/// Sums of a product, and also the left operand of the next one.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Tile(pub [[f32; PANEL]; ROWS]);

/// A [`FloatBlock`] whose vectors never straddle cache lines.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(super) struct AlignedBlock(pub FloatBlock);

impl Tile {
    /// `self += left · right`
    #[inline(always)]
    pub(super) fn add_product<S: Simd>(&mut self, simd: S, left: &Self, right: &FloatBlock) {
        let strip_width = S::TILE_VECTORS * S::LANES;
        for strip in 0..PANEL / strip_width {
            let column = |vector: usize| strip * strip_width + vector * S::LANES;
            let mut sums = [[simd.splat(0.0); MAX_TILE_VECTORS]; ROWS];
            for row in 0..ROWS {
                for vector in 0..S::TILE_VECTORS {
                    sums[row][vector] = simd.load(&self.0[row][column(vector)..]);
                }
            }
            for depth in 0..FLOAT_DEPTH {
                for row in 0..ROWS {
                    let value = simd.splat(left.0[row][depth]);
                    for vector in 0..S::TILE_VECTORS {
                        let weights = simd.load(&right[depth][column(vector)..]);
                        sums[row][vector] = simd.mul_add(value, weights, sums[row][vector]);
                    }
                }
            }
            for row in 0..ROWS {
                for vector in 0..S::TILE_VECTORS {
                    simd.store(sums[row][vector], &mut self.0[row][column(vector)..]);
                }
            }
        }
    }
}

/// Not inlined, so that the tile has every register to itself.
#[inline(never)]
pub(super) fn add_product(simd: impl Simd, sums: &mut Tile, left: &Tile, right: &FloatBlock) {
    simd.vectorise(
        #[inline(always)]
        || sums.add_product(simd, left, right),
    );
}
