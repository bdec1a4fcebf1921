//! The tile for CPUs that sum four byte products into 32 bits in one instruction.
#![expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use bytemuck::Zeroable;

use crate::{
    cpu::{
        ahead::Ahead,
        simd::{MAX_TILE_VECTORS, Simd},
        tile::{ROWS, Tile},
    },
    matrix::{Int8Block, PANEL, QUAD, int8_scale, round_to_i8},
    rotation::GROUP,
};

pub(in crate::cpu) trait Dot: Copy + Send + Sync {
    type Simd: Simd;
    type Sums: Copy;
    type Weights: Copy;
    const NAME: &str;

    fn floats(self) -> Self::Simd;
    /// Compiles `work` with the dot-product instruction.
    #[inline(always)]
    fn vectorise(self, work: impl FnOnce()) {
        self.floats().vectorise(work);
    }
    /// The first sums. `offset` cancels the 128 added to each weight, unless `load` took it off.
    fn start(self, offset: i32) -> Self::Sums;
    /// Reads one quad per lane.
    fn load(self, weights: &[[u8; QUAD]]) -> Self::Weights;
    /// Adds to each lane the dot product of its weights with four signed bytes.
    fn dot(self, sums: Self::Sums, weights: Self::Weights, quad: i32) -> Self::Sums;
    fn to_floats(self, sums: Self::Sums) -> <Self::Simd as Simd>::Floats;
}

#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(in crate::cpu) struct Quantised {
    /// Row by row: interleaved, they would be stored with scatters, which AMD's cores run slowly.
    quads: [[i32; GROUP / QUAD]; ROWS],
    offsets: [i32; ROWS],
    scales: [f32; ROWS],
}

impl<D: Dot> super::Int8 for D {
    type Simd = D::Simd;
    type Quantised = Quantised;

    fn name(self) -> &'static str {
        D::NAME
    }

    #[inline(always)]
    fn simd(self) -> D::Simd {
        self.floats()
    }

    #[inline(always)]
    fn quantise(self, rotated: &[f32; GROUP], row: usize, into: &mut Quantised) {
        let scale = int8_scale(rotated);
        let (inverse, mut bytes) = (scale.recip(), [0_i8; GROUP]);
        for (byte, value) in bytes.iter_mut().zip(rotated) {
            *byte = round_to_i8(value * inverse);
        }
        into.quads[row] = bytemuck::cast(bytes);
        into.offsets[row] = -128 * bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>();
        into.scales[row] = scale;
    }

    #[inline(never)]
    fn add_product(self, sums: &mut Tile, activations: &Quantised, weights: &Int8Block, ahead: Ahead) {
        self.vectorise(
            #[inline(always)]
            || add_product(self, sums, activations, weights, ahead),
        );
    }
}

#[inline(always)]
fn add_product<D: Dot>(kernel: D, tile: &mut Tile, activations: &Quantised, weights: &Int8Block, mut ahead: Ahead) {
    let (simd, lanes, vectors) = (kernel.floats(), D::Simd::LANES, D::Simd::TILE_VECTORS);
    for strip in 0..PANEL / (vectors * lanes) {
        let column = |vector: usize| (strip * vectors + vector) * lanes;
        let mut sums = [[kernel.start(0); MAX_TILE_VECTORS]; ROWS];
        for row in 0..ROWS {
            sums[row] = [kernel.start(activations.offsets[row]); MAX_TILE_VECTORS];
        }
        for (quad, weights) in weights.iter().enumerate() {
            ahead.fetch_line(simd);
            let mut loaded = [kernel.load(&weights[column(0)..]); MAX_TILE_VECTORS];
            for vector in 1..vectors {
                loaded[vector] = kernel.load(&weights[column(vector)..]);
            }
            for row in 0..ROWS {
                for vector in 0..vectors {
                    sums[row][vector] = kernel.dot(sums[row][vector], loaded[vector], activations.quads[row][quad]);
                }
            }
        }
        for row in 0..ROWS {
            let scale = simd.splat(activations.scales[row]);
            for vector in 0..vectors {
                let cells = &mut tile.0[row][column(vector)..];
                simd.store(simd.mul_add(kernel.to_floats(sums[row][vector]), scale, simd.load(cells)), cells);
            }
        }
    }
    ahead.fetch_rest(simd);
}
