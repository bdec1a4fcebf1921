//! Exact int8 products on AVX2, widened to 32 bits only once in four or eight steps.
//!
//! `vpmaddubsw` sums two byte products into 16 bits. Widening each result would take as long as the multiplying, so
//! a chain of 8 or 16 products is summed in 16 bits instead. Two bounds, imposed when quantising, make that exact:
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
use std::{arch::asm, mem::offset_of};

use bytemuck::{Zeroable, cast};

use super::Int8;
use crate::{
    cpu::{
        ahead::Ahead,
        simd::{Avx2, Simd},
        tile::{ROWS, Tile},
    },
    matrix::{CHAIN_ROUNDING, GATED_SPAN, Int8Block, MAX_CHAIN_LENGTH, PANEL, QUAD, SPAN},
    rotation::GROUP,
};

const MAX_SPANS: usize = GROUP / SPAN;
/// Outputs in two vectors.
const STRIP: usize = 16;
/// The longest chain of activations, before rounding.
const MAX_LENGTH: f32 = (i16::MAX as f32 / MAX_CHAIN_LENGTH).floor() - CHAIN_ROUNDING;
/// Fine enough to fit any chain's scale, and small enough that a group's total fits 32 bits.
const MAX_MULTIPLIER: f32 = 1024.0;

const SWAP_NEIGHBOURS: i32 = 0b10_11_00_01;
const SWAP_CHAINS: i32 = 0b01_00_11_10;

/// The kernel for weights whose chains are bounded over spans of `N` inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct Chained<const N: usize = SPAN>(pub Avx2);

#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(in crate::cpu) struct Quantised {
    quads: [[i32; ROWS]; GROUP / QUAD],
    spans: [Span; MAX_SPANS],
    scales: [f32; ROWS],
}

/// Each number holds one `i16` for each of the span's two chains.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
struct Span {
    /// Cancels the 128 added to each weight.
    offsets: [i32; ROWS],
    multipliers: [i32; ROWS],
}

impl<const N: usize> Int8 for Chained<N> {
    type Simd = Avx2;
    type Quantised = Quantised;

    fn name(self) -> &'static str {
        "avx2"
    }

    #[inline(always)]
    fn simd(self) -> Avx2 {
        self.0
    }

    fn for_gated(self) -> impl Int8 {
        Chained::<GATED_SPAN>(self.0)
    }

    #[inline(always)]
    fn quantise(self, rotated: &[f32; GROUP], row: usize, into: &mut Quantised) {
        // SAFETY: `self` proves the features.
        unsafe { quantise::<N>(rotated, row, into) }
    }

    #[inline(always)]
    fn add_product(self, sums: &mut Tile, activations: &Quantised, weights: &Int8Block, ahead: Ahead) {
        // SAFETY: `self` proves the features.
        unsafe { add_product::<N>(self.0, sums, activations, weights, ahead) }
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
fn finest_steps<const N: usize>(span: &[f32; N]) -> __m256 {
    let magnitude = |values| _mm256_andnot_ps(_mm256_set1_ps(-0.0), values);
    let (mut squares, mut largest) = (_mm256_setzero_ps(), _mm256_setzero_ps());
    for &values in span.as_chunks::<8>().0 {
        let values = cast(values);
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
fn quantise<const N: usize>(rotated: &[f32; GROUP], row: usize, into: &mut Quantised) {
    let values = rotated.as_chunks::<N>().0;
    let (mut steps, mut coarsest) = ([_mm256_setzero_ps(); MAX_SPANS], _mm256_set1_ps(1e-20));
    for span in 0..GROUP / N {
        steps[span] = finest_steps(&values[span]);
        coarsest = _mm256_max_ps(coarsest, steps[span]);
    }
    let coarsest = _mm256_max_ps(coarsest, _mm256_permute_ps::<SWAP_CHAINS>(coarsest));
    let scale = _mm256_cvtss_f32(coarsest) / MAX_MULTIPLIER;
    let (inverse_scale, one) = (_mm256_set1_ps(scale.recip()), _mm256_set1_ps(1.0));
    into.scales[row] = scale;

    for (span, quantised) in into.spans[..GROUP / N].iter_mut().enumerate() {
        let multipliers = _mm256_max_ps(_mm256_ceil_ps(_mm256_mul_ps(steps[span], inverse_scale)), one);
        let inverse = _mm256_div_ps(inverse_scale, multipliers);
        let mut total = _mm256_setzero_si256();
        for (index, &sixteen) in values[span].as_chunks::<16>().0.iter().enumerate() {
            let [low, high]: [__m256; 2] = cast(sixteen);
            let round = |values| _mm256_cvtps_epi32(_mm256_mul_ps(values, inverse));
            let (low, high) = (round(low), round(high));
            total = _mm256_add_epi32(total, _mm256_add_epi32(low, high));
            let words = _mm256_packs_epi32(low, high);
            let quads: [i32; 8] = cast(_mm256_packs_epi16(words, words));
            // Packing works within each half of a vector.
            for (step, lane) in [0, 4, 1, 5].into_iter().enumerate() {
                into.quads[(span * N + index * 16) / QUAD + step][row] = quads[lane];
            }
        }
        let total = across_chain(_mm256_cvtepi32_ps(total), |a, b| _mm256_add_ps(a, b));
        quantised.offsets[row] = per_chain(_mm256_mul_ps(total, _mm256_set1_ps(-128.0)));
        quantised.multipliers[row] = per_chain(multipliers);
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn add_product<const N: usize>(
    simd: Avx2,
    tile: &mut Tile,
    activations: &Quantised,
    weights: &Int8Block,
    ahead: Ahead,
) {
    for (strip, ahead) in ahead.split(PANEL / STRIP).enumerate() {
        ahead.fetch_rest(simd);
        let totals = strip_totals::<N>(activations, weights, strip);
        for row in 0..ROWS {
            let scale = simd.splat(activations.scales[row]);
            for vector in 0..2 {
                let cells = &mut tile.0[row][strip * STRIP + vector * 8..];
                simd.store(simd.mul_add(_mm256_cvtepi32_ps(totals[row][vector]), scale, simd.load(cells)), cells);
            }
        }
    }
}

/// The loop needs all 16 registers. From intrinsics the compiler reorders the sums and spills them.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn strip_totals<const N: usize>(activations: &Quantised, weights: &Int8Block, strip: usize) -> [[__m256i; 2]; ROWS] {
    assert!(strip < PANEL / STRIP);
    let mut totals = [[_mm256_setzero_si256(); 2]; ROWS];
    // SAFETY: it reads the activations and one strip of the block, and writes `totals`. Vector registers are clobbered.
    unsafe {
        asm!(
            // Row r sums in ymm r and ymm (r + 6). Registers 12 and 13 hold a step's weights.
            ".macro each_row action, step=0",
            "  \\action \\step, 0, 6; \\action \\step, 1, 7; \\action \\step, 2, 8",
            "  \\action \\step, 3, 9; \\action \\step, 4, 10; \\action \\step, 5, 11",
            ".endm",
            ".macro multiply step, row, twin",
            "  vpbroadcastd ymm14, [{quads} + 4 * {rows} * \\step + 4 * \\row]",
            "  vpmaddubsw ymm15, ymm12, ymm14",
            "  vpmaddubsw ymm14, ymm13, ymm14",
            "  .if \\step == 0",
            "    vpbroadcastd ymm\\row, [{span} + {offsets} + 4 * \\row]",
            "    vpaddw ymm\\twin, ymm\\row, ymm14",
            "  .else",
            "    vpaddw ymm\\twin, ymm\\twin, ymm14",
            "  .endif",
            "  vpaddw ymm\\row, ymm\\row, ymm15",
            ".endm",
            ".macro widen step, row, twin",
            "  vpbroadcastd ymm14, [{span} + {multipliers} + 4 * \\row]",
            "  vpmaddwd ymm\\row, ymm\\row, ymm14",
            "  vpmaddwd ymm\\twin, ymm\\twin, ymm14",
            "  vpaddd ymm\\row, ymm\\row, [{totals} + 64 * \\row]",
            "  vpaddd ymm\\twin, ymm\\twin, [{totals} + 64 * \\row + 32]",
            "  vmovdqa [{totals} + 64 * \\row], ymm\\row",
            "  vmovdqa [{totals} + 64 * \\row + 32], ymm\\twin",
            ".endm",
            ".p2align 6",
            "2:",
            ".irp step, 0, 1, 2, 3, 4, 5, 6, 7",
            ".if \\step < {steps}",
            "  vmovdqu ymm12, [{weights} + {step_bytes} * \\step]",
            "  vmovdqu ymm13, [{weights} + {step_bytes} * \\step + 32]",
            "  each_row multiply, \\step",
            ".endif",
            ".endr",
            "each_row widen",
            "add {weights}, {step_bytes} * {steps}",
            "add {quads}, 4 * {rows} * {steps}",
            "add {span}, {span_bytes}",
            "cmp {span}, {end}",
            "jne 2b",
            ".purgem each_row; .purgem multiply; .purgem widen",
            quads = inout(reg) activations.quads.as_ptr() => _,
            span = inout(reg) activations.spans.as_ptr() => _,
            end = in(reg) activations.spans[..GROUP / N].as_ptr_range().end,
            weights = inout(reg) weights.as_flattened()[strip * STRIP..].as_ptr() => _,
            totals = in(reg) totals.as_mut_ptr(),
            rows = const ROWS,
            offsets = const offset_of!(Span, offsets),
            steps = const N / QUAD,
            multipliers = const offset_of!(Span, multipliers),
            span_bytes = const size_of::<Span>(),
            step_bytes = const PANEL * QUAD,
            out("ymm0") _, out("ymm1") _, out("ymm2") _, out("ymm3") _,
            out("ymm4") _, out("ymm5") _, out("ymm6") _, out("ymm7") _,
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            options(nostack),
        );
    }
    totals
}
