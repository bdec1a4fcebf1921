//! Arm NEON with the dot-product extension. Registers go in pairs, to keep four pipelines busy.

use std::arch::{
    aarch64::{float32x4_t, vdupq_n_f32, vfmaq_f32, vmulq_f32},
    is_aarch64_feature_detected,
};

use super::Simd;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct NeonDot(());

impl NeonDot {
    pub(in crate::cpu) fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

impl Simd for NeonDot {
    type Floats = [float32x4_t; 2];
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 2;

    #[inline(always)]
    fn vectorise<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon,dotprod")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        // SAFETY: `self` proves NEON.
        [unsafe { vdupq_n_f32(value) }; 2]
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> Self::Floats {
        // SAFETY: the slice has the vectors' size.
        unsafe { values[..8].as_ptr().cast::<Self::Floats>().read_unaligned() }
    }

    #[inline(always)]
    fn store(self, vector: Self::Floats, into: &mut [f32]) {
        // SAFETY: the slice has the vectors' size.
        unsafe { into[..8].as_mut_ptr().cast::<Self::Floats>().write_unaligned(vector) }
    }

    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves NEON.
        unsafe { [vmulq_f32(a[0], b[0]), vmulq_f32(a[1], b[1])] }
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves NEON.
        unsafe { [vfmaq_f32(c[0], a[0], b[0]), vfmaq_f32(c[1], a[1], b[1])] }
    }
}
