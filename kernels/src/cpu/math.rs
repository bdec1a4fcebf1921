//! Elementwise maths, written without branches or calls so that the compiler vectorises it.

use std::f32::consts::LOG2_E;

use super::simd::Simd;

/// `e^x` to about two units in the last place. Results too small to matter are zero, never subnormal.
#[inline(always)]
pub(super) fn exp(simd: impl Simd, x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let capped = if x > 80.0 { 80.0 } else { x };
    let shifted = simd.fused(capped, LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let r = simd.fused(power, -LN_2[1], simd.fused(power, -LN_2[0], capped));
    // The series in pairs of terms, which do not wait for each other.
    let square = r * r;
    let high = simd.fused(square, 1.0 / 720.0, simd.fused(r, 1.0 / 120.0, 1.0 / 24.0));
    let series = simd.fused(square, simd.fused(square, high, simd.fused(r, 1.0 / 6.0, 0.5)), 1.0 + r);
    let result = series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -60.0 { 0.0 } else { result }
}

#[inline(always)]
pub(super) fn sigmoid(simd: impl Simd, x: f32) -> f32 {
    1.0 / (1.0 + exp(simd, -x))
}

#[inline(always)]
pub(super) fn silu(simd: impl Simd, x: f32) -> f32 {
    x / (1.0 + exp(simd, -x))
}

#[inline(always)]
pub(super) fn softplus(simd: impl Simd, x: f32) -> f32 {
    if x > 20.0 { x } else { exp(simd, x).ln_1p() }
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let (a, b) = (a.chunks_exact(2 * S::LANES), b.chunks_exact(2 * S::LANES));
    let rest = a.remainder().iter().zip(b.remainder()).map(|(a, b)| a * b).sum::<f32>();
    let mut sums = [simd.splat(0.0); 2];
    for (a, b) in a.zip(b) {
        sums[0] = simd.mul_add(simd.load(a), simd.load(b), sums[0]);
        sums[1] = simd.mul_add(simd.load(&a[S::LANES..]), simd.load(&b[S::LANES..]), sums[1]);
    }
    simd.total(simd.add(sums[0], sums[1])) + rest
}

/// `1 / sqrt(mean(x²) + eps)`
#[inline(always)]
pub(super) fn inverse_rms(simd: impl Simd, values: &[f32], eps: f32) -> f32 {
    (dot(simd, values, values) / values.len() as f32 + eps).sqrt().recip()
}

#[inline(always)]
pub(super) fn normalise(simd: impl Simd, values: &[f32], weight: &[f32], eps: f32, into: &mut [f32]) {
    weigh(values, inverse_rms(simd, values, eps), weight, into);
}

#[inline(always)]
pub(super) fn weigh(values: &[f32], factor: f32, weight: &[f32], into: &mut [f32]) {
    for ((normal, value), weight) in into.iter_mut().zip(values).zip(weight) {
        *normal = value * factor * weight;
    }
}

#[inline(always)]
pub(super) fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::{Isa, isa::dispatch};

    fn assert_accurate_and_tame(simd: impl Simd) {
        for x in (-6000..8000).map(|step| step as f32 / 100.0) {
            assert!((exp(simd, x) / x.exp() - 1.0).abs() < 5e-7, "{x}");
        }
        assert_eq!(exp(simd, f32::NEG_INFINITY).to_bits(), 0);
        assert!(silu(simd, -1e4).abs() < 1e-20 && (silu(simd, 1e4) - 1e4).abs() < 1e-3);
        assert!(softplus(simd, 1e4).is_finite());
    }

    #[test]
    fn exp_is_accurate_over_its_range_and_tame_beyond() {
        for isa in Isa::available() {
            dispatch!(isa, kernel => assert_accurate_and_tame(kernel.simd()));
        }
    }
}
