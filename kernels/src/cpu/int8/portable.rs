//! What `vpdpbusd` does, in plain Rust.

use std::array::from_fn;

use super::dot::Dot;
use crate::{cpu::simd::Portable, matrix::QUAD};

impl Dot for Portable {
    type Simd = Self;
    type Sums = [i32; 16];
    type Weights = [[u8; QUAD]; 16];
    const NAME: &str = "portable";

    #[inline(always)]
    fn floats(self) -> Self {
        self
    }

    #[inline(always)]
    fn start(self, offset: i32) -> Self::Sums {
        [offset; 16]
    }

    #[inline(always)]
    fn load(self, weights: &[[u8; QUAD]]) -> Self::Weights {
        weights.as_chunks().0[0]
    }

    #[inline(always)]
    fn dot(self, sums: Self::Sums, weights: Self::Weights, quad: i32) -> Self::Sums {
        let quad: [i8; QUAD] = bytemuck::cast(quad);
        from_fn(|lane| (0..QUAD).fold(sums[lane], |sum, i| sum + i32::from(weights[lane][i]) * i32::from(quad[i])))
    }

    #[inline(always)]
    fn to_floats(self, sums: Self::Sums) -> [f32; 16] {
        from_fn(|lane| sums[lane] as f32)
    }
}
