//! `vpdpbusd`, at 512 bits and at 256.

use std::arch::x86_64::{
    __m256, __m256i, __m512, __m512i, _mm256_cvtepi32_ps, _mm256_dpbusd_avx_epi32, _mm256_loadu_si256,
    _mm256_set1_epi32, _mm512_cvtepi32_ps, _mm512_dpbusd_epi32, _mm512_loadu_si512, _mm512_set1_epi32,
};

use super::dot::Dot;
use crate::{
    cpu::simd::{Avx2, Avx512, Simd},
    matrix::QUAD,
};

macro_rules! vnni_instructions {
    ($ints:ty => $floats:ty: $splat:ident, $load:ident, $dot:ident, $convert:ident) => {
        type Sums = $ints;
        type Weights = $ints;

        #[inline(always)]
        fn start(self, offset: i32) -> $ints {
            // SAFETY: `self` proves the instruction.
            unsafe { $splat(offset) }
        }

        #[inline(always)]
        fn load(self, weights: &[[u8; QUAD]]) -> $ints {
            // SAFETY: `self` proves the instruction, and the slice has a vector's size.
            unsafe { $load(weights[..<Self::Simd as Simd>::LANES].as_ptr().cast()) }
        }

        #[inline(always)]
        fn dot(self, sums: $ints, weights: $ints, quad: i32) -> $ints {
            // SAFETY: `self` proves the instructions. The first factor is the unsigned one.
            unsafe { $dot(sums, weights, $splat(quad)) }
        }

        #[inline(always)]
        fn to_floats(self, sums: $ints) -> $floats {
            // SAFETY: `self` proves the instruction.
            unsafe { $convert(sums) }
        }
    };
}

impl Dot for Avx512 {
    type Simd = Self;
    const NAME: &str = "avx512-vnni";

    #[inline(always)]
    fn floats(self) -> Self {
        self
    }

    vnni_instructions!(__m512i => __m512: _mm512_set1_epi32, _mm512_loadu_si512, _mm512_dpbusd_epi32, _mm512_cvtepi32_ps);
}

/// Intel's laptop and desktop cores have VNNI without AVX-512.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct AvxVnni(Avx2);

impl AvxVnni {
    pub(in crate::cpu) fn detect() -> Option<Self> {
        Avx2::detect().filter(|_| is_x86_feature_detected!("avxvnni")).map(Self)
    }
}

impl Dot for AvxVnni {
    type Simd = Avx2;
    const NAME: &str = "avx-vnni";

    #[inline(always)]
    fn floats(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    fn vectorise(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx2,fma,avxvnni")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` proves these features.
        unsafe { enabled(work) }
    }

    vnni_instructions!(__m256i => __m256: _mm256_set1_epi32, _mm256_loadu_si256, _mm256_dpbusd_avx_epi32, _mm256_cvtepi32_ps);
}
