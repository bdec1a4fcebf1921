//! Elementwise maths, written without branches or calls so that the compiler vectorises it.

use std::f32::consts::LOG2_E;

/// Independent partial results, enough to fill the widest vector.
const LANES: usize = 16;

/// `e^x` to about two units in the last place. Results too small to matter are zero, never subnormal.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let capped = if x > 80.0 { 80.0 } else { x };
    let shifted = capped * LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = capped - power * LN_2[0] - power * LN_2[1];
    let series =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    let result = series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -60.0 { 0.0 } else { result }
}

#[inline(always)]
pub(super) fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
pub(super) fn silu(x: f32) -> f32 {
    x / (1.0 + exp(-x))
}

#[inline(always)]
pub(super) fn softplus(x: f32) -> f32 {
    if x > 20.0 { x } else { exp(x).ln_1p() }
}

#[inline(always)]
pub(super) fn sum_of_squares(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for chunk in chunks {
        for (sum, value) in sums.iter_mut().zip(chunk) {
            *sum += value * value;
        }
    }
    sums.iter().sum::<f32>() + rest.iter().map(|value| value * value).sum::<f32>()
}

/// `1 / sqrt(mean(x²) + eps)`
#[inline(always)]
pub(super) fn inverse_rms(values: &[f32], eps: f32) -> f32 {
    (sum_of_squares(values) / values.len() as f32 + eps).sqrt().recip()
}

#[inline(always)]
pub(super) fn normalise(values: &[f32], weight: &[f32], eps: f32, into: &mut [f32]) {
    weigh(values, inverse_rms(values, eps), weight, into);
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

    #[test]
    fn exp_is_accurate_over_its_range_and_tame_beyond() {
        for x in (-6000..8000).map(|step| step as f32 / 100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 5e-7, "{x}");
        }
        assert_eq!(exp(f32::NEG_INFINITY).to_bits(), 0);
        assert!(silu(-1e4).abs() < 1e-20 && (silu(1e4) - 1e4).abs() < 1e-3 && softplus(1e4).is_finite());
    }
}
