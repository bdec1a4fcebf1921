//! Plain arrays, for any CPU. They have AVX-512's shape, so every machine tests the code at that width.

use std::array::from_fn;

use super::Simd;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct Portable;

impl Simd for Portable {
    type Floats = [f32; 16];
    const LANES: usize = 16;
    const TILE_VECTORS: usize = 4;

    #[inline(always)]
    fn vectorise<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        [value; 16]
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> Self::Floats {
        values.as_chunks().0[0]
    }

    #[inline(always)]
    fn store(self, vector: Self::Floats, into: &mut [f32]) {
        into[..16].copy_from_slice(&vector);
    }

    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        from_fn(|i| a[i] * b[i])
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        from_fn(|i| a[i] * b[i] + c[i])
    }

    /// Without the instruction, a fused one would be a call.
    #[inline(always)]
    fn fused(self, a: f32, b: f32, c: f32) -> f32 {
        a * b + c
    }
}
