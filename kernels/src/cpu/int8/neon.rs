//! Arm's `sdot`, which has no stable intrinsic.

use std::arch::{
    aarch64::{float32x4_t, int32x4_t, uint8x16_t, vcvtq_f32_s32, vdupq_n_s32, vdupq_n_u8, veorq_u8, vld1q_u8},
    asm,
};

use super::dot::Dot;
use crate::{cpu::simd::NeonDot, matrix::QUAD};

#[inline]
#[target_feature(enable = "neon,dotprod")]
fn sdot(mut sums: int32x4_t, weights: uint8x16_t, quad: i32) -> int32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {weights:v}.16b, {quad:v}.4b[0]",
            sums = inout(vreg) sums,
            weights = in(vreg) weights,
            // As a float it is loaded straight into a vector register, with no broadcast.
            quad = in(vreg) f32::from_bits(quad.cast_unsigned()),
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl Dot for NeonDot {
    type Simd = Self;
    type Sums = [int32x4_t; 2];
    type Weights = [uint8x16_t; 2];
    const NAME: &str = "neon-dot";

    #[inline(always)]
    fn floats(self) -> Self {
        self
    }

    #[inline(always)]
    fn start(self, _offset: i32) -> Self::Sums {
        // SAFETY: `self` proves NEON.
        [unsafe { vdupq_n_s32(0) }; 2]
    }

    /// Flipping the top bit makes the weights signed.
    #[inline(always)]
    fn load(self, weights: &[[u8; QUAD]]) -> Self::Weights {
        let bytes = weights[..8].as_flattened().as_ptr();
        // SAFETY: `self` proves NEON, and the slice has two vectors' size.
        unsafe { [veorq_u8(vld1q_u8(bytes), vdupq_n_u8(128)), veorq_u8(vld1q_u8(bytes.add(16)), vdupq_n_u8(128))] }
    }

    #[inline(always)]
    fn dot(self, sums: Self::Sums, weights: Self::Weights, quad: i32) -> Self::Sums {
        // SAFETY: `self` proves the dot-product extension.
        unsafe { [sdot(sums[0], weights[0], quad), sdot(sums[1], weights[1], quad)] }
    }

    #[inline(always)]
    fn to_floats(self, sums: Self::Sums) -> [float32x4_t; 2] {
        // SAFETY: `self` proves NEON.
        unsafe { [vcvtq_f32_s32(sums[0]), vcvtq_f32_s32(sums[1])] }
    }
}
