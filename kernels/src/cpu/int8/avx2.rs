//! Exact int8 products on AVX2, widened to 32 bits only once in eight steps.
//!
//! `vpmaddubsw` sums two byte products into 16 bits. Widening each result would take as long as the multiplying, so
//! a chain of 16 products is summed in 16 bits instead. Two bounds, imposed when quantising, make that exact:
//!
//! - Neighbouring activations sum to at most 128, so no single step saturates (255 · 128 < 2¹⁵).
//! - A chain's weights and activations are short enough as vectors that, by Cauchy-Schwarz, their dot product fits.
//!   Partial sums may wrap on the way; the total is right.
//!
//! Each chain of activations has its own multiplier, which the widening applies for free. That wins back most of
//! the precision that the bounds cost.
#![expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

#[allow(clippy::wildcard_imports, reason = "some thirty intrinsics")]
use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast};

use super::Int8;
use crate::{
    cpu::{
        simd::{Avx2, Simd},
        tile::{ROWS, Tile},
    },
    matrix::{CHAIN_ROUNDING, Int8Block, MAX_CHAIN_LENGTH, PANEL, QUAD, SPAN},
    rotation::GROUP,
};

const STEPS: usize = SPAN / QUAD;
const SPANS: usize = GROUP / SPAN;
/// The longest chain of activations, before rounding.
const MAX_LENGTH: f32 = (i16::MAX as f32 / MAX_CHAIN_LENGTH).floor() - CHAIN_ROUNDING;
/// Fine enough to fit any chain's scale, and small enough that a group's total fits 32 bits.
const MAX_MULTIPLIER: f32 = 2048.0;

const SWAP_NEIGHBOURS: i32 = 0b10_11_00_01;
const SWAP_CHAINS: i32 = 0b01_00_11_10;

#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(in crate::cpu) struct Quantised {
    spans: [Span; SPANS],
    scales: [f32; ROWS],
}

/// `offsets` and `multipliers` hold one `i16` for each of a span's two chains.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
struct Span {
    /// Cancels the 128 added to each weight.
    offsets: [i32; ROWS],
    quads: [[i32; ROWS]; STEPS],
    multipliers: [i32; ROWS],
}

impl Int8 for Avx2 {
    type Simd = Self;
    type Quantised = Quantised;

    fn name(self) -> &'static str {
        "avx2"
    }

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn quantise(self, rotated: &[f32; GROUP], row: usize, into: &mut Quantised) {
        // SAFETY: `self` proves the features.
        unsafe { quantise(rotated, row, into) }
    }

    #[inline(always)]
    fn add_product(self, sums: &mut Tile, activations: &Quantised, weights: &Int8Block) {
        // SAFETY: `self` proves the features.
        unsafe { add_product(self, sums, activations, weights) }
    }
}

/// Combines the four lanes of each chain, and leaves the result in all four.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn across_chain(lanes: __m256, combine: impl Fn(__m256, __m256) -> __m256) -> __m256 {
    let halves = combine(lanes, _mm256_permute2f128_ps::<1>(lanes, lanes));
    combine(halves, _mm256_permute_ps::<SWAP_NEIGHBOURS>(halves))
}

/// The low 16 bits of each chain's whole number, side by side.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn per_chain(lanes: __m256) -> i32 {
    let lanes: [i32; 8] = cast(_mm256_cvtps_epi32(lanes));
    (lanes[0] & 0xffff) | (lanes[2] << 16)
}

/// The finest step at which each of a span's chains keeps to both bounds.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn finest_steps(span: &[f32; SPAN]) -> __m256 {
    let magnitude = |values| _mm256_andnot_ps(_mm256_set1_ps(-0.0), values);
    let (mut squares, mut largest) = (_mm256_setzero_ps(), _mm256_setzero_ps());
    for values in cast::<_, [__m256; 4]>(*span) {
        let pairs = _mm256_add_ps(values, _mm256_permute_ps::<SWAP_NEIGHBOURS>(values));
        squares = _mm256_fmadd_ps(values, values, squares);
        largest = _mm256_max_ps(largest, _mm256_max_ps(magnitude(values), magnitude(pairs)));
    }
    let length = _mm256_sqrt_ps(across_chain(squares, |a, b| _mm256_add_ps(a, b)));
    let largest = across_chain(largest, |a, b| _mm256_max_ps(a, b));
    _mm256_max_ps(
        _mm256_mul_ps(length, _mm256_set1_ps(1.0 / MAX_LENGTH)),
        _mm256_mul_ps(largest, _mm256_set1_ps(1.0 / 127.0)),
    )
}

#[target_feature(enable = "avx2,fma")]
fn quantise(rotated: &[f32; GROUP], row: usize, into: &mut Quantised) {
    let values = rotated.as_chunks::<SPAN>().0;
    let (mut steps, mut coarsest) = ([_mm256_setzero_ps(); SPANS], _mm256_set1_ps(1e-20));
    for span in 0..SPANS {
        steps[span] = finest_steps(&values[span]);
        coarsest = _mm256_max_ps(coarsest, steps[span]);
    }
    let coarsest = _mm256_max_ps(coarsest, _mm256_permute_ps::<SWAP_CHAINS>(coarsest));
    let scale = _mm256_cvtss_f32(coarsest) / MAX_MULTIPLIER;
    let (inverse_scale, one) = (_mm256_set1_ps(scale.recip()), _mm256_set1_ps(1.0));
    into.scales[row] = scale;

    for (span, quantised) in into.spans.iter_mut().enumerate() {
        let multipliers = _mm256_max_ps(_mm256_ceil_ps(_mm256_mul_ps(steps[span], inverse_scale)), one);
        let inverse = _mm256_div_ps(inverse_scale, multipliers);
        let [a, b, c, d]: [__m256; 4] = cast(values[span]);
        let round = |values| _mm256_cvtps_epi32(_mm256_mul_ps(values, inverse));
        let [a, b, c, d] = [round(a), round(b), round(c), round(d)];
        // Packing works within halves, so the even quads come first.
        let quads: [i32; STEPS] = cast(_mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)));
        for step in 0..STEPS {
            quantised.quads[step][row] = quads[step / 2 + step % 2 * 4];
        }
        let total = _mm256_cvtepi32_ps(_mm256_add_epi32(_mm256_add_epi32(a, b), _mm256_add_epi32(c, d)));
        let total = across_chain(total, |a, b| _mm256_add_ps(a, b));
        quantised.offsets[row] = per_chain(_mm256_mul_ps(total, _mm256_set1_ps(-128.0)));
        quantised.multipliers[row] = per_chain(multipliers);
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn add_product(simd: Avx2, tile: &mut Tile, activations: &Quantised, weights: &Int8Block) {
    for strip in 0..PANEL / 16 {
        let mut wide = [[_mm256_setzero_si256(); 2]; ROWS];
        for (span, weights) in activations.spans.iter().zip(weights.as_chunks::<STEPS>().0) {
            let mut narrow = [[_mm256_setzero_si256(); 2]; ROWS];
            for row in 0..ROWS {
                narrow[row] = [_mm256_set1_epi32(span.offsets[row]); 2];
            }
            for step in 0..STEPS {
                let weights: [__m256i; 2] = cast(weights[step].as_chunks::<16>().0[strip]);
                for row in 0..ROWS {
                    let quad = _mm256_set1_epi32(span.quads[step][row]);
                    for vector in 0..2 {
                        let products = _mm256_maddubs_epi16(weights[vector], quad);
                        narrow[row][vector] = _mm256_add_epi16(narrow[row][vector], products);
                    }
                }
            }
            for row in 0..ROWS {
                let multipliers = _mm256_set1_epi32(span.multipliers[row]);
                for vector in 0..2 {
                    let widened = _mm256_madd_epi16(narrow[row][vector], multipliers);
                    wide[row][vector] = _mm256_add_epi32(wide[row][vector], widened);
                }
            }
        }
        for row in 0..ROWS {
            let scale = simd.splat(activations.scales[row]);
            for vector in 0..2 {
                let cells = &mut tile.0[row][strip * 16 + vector * 8..];
                simd.store(simd.mul_add(_mm256_cvtepi32_ps(wide[row][vector]), scale, simd.load(cells)), cells);
            }
        }
    }
}
