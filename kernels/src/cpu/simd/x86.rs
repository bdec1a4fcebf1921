//! AVX2 and AVX-512, which differ only in their names and widths.

use std::arch::x86_64::{
    __m256, __m512, _MM_HINT_T1, _mm_prefetch, _mm256_fmadd_ps, _mm256_loadu_ps, _mm256_mul_ps, _mm256_set1_ps,
    _mm256_storeu_ps, _mm512_fmadd_ps, _mm512_loadu_ps, _mm512_mul_ps, _mm512_set1_ps, _mm512_storeu_ps,
};

use super::Simd;

macro_rules! instruction_set {
    ($name:ident needs [$($feature:tt),+]: $floats:ty, $tile_vectors:literal per row,
     $splat:ident, $load:ident, $store:ident, $mul:ident, $mul_add:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(in crate::cpu) struct $name(());

        impl $name {
            pub(in crate::cpu) fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&+).then_some(Self(()))
            }
        }

        impl Simd for $name {
            type Floats = $floats;
            const LANES: usize = size_of::<$floats>() / size_of::<f32>();
            const TILE_VECTORS: usize = $tile_vectors;

            #[inline(always)]
            fn vectorise<R>(self, work: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])+
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: `self` proves these features.
                unsafe { enabled(work) }
            }

            #[inline(always)]
            fn splat(self, value: f32) -> $floats {
                // SAFETY: `self` proves the instruction.
                unsafe { $splat(value) }
            }

            #[inline(always)]
            fn load(self, values: &[f32]) -> $floats {
                // SAFETY: `self` proves the instruction, and the slice has a vector's length.
                unsafe { $load(values[..Self::LANES].as_ptr()) }
            }

            #[inline(always)]
            fn store(self, vector: $floats, into: &mut [f32]) {
                // SAFETY: `self` proves the instruction, and the slice has a vector's length.
                unsafe { $store(into[..Self::LANES].as_mut_ptr(), vector) }
            }

            #[inline(always)]
            fn mul(self, a: $floats, b: $floats) -> $floats {
                // SAFETY: `self` proves the instruction.
                unsafe { $mul(a, b) }
            }

            #[inline(always)]
            fn mul_add(self, a: $floats, b: $floats, c: $floats) -> $floats {
                // SAFETY: `self` proves the instruction.
                unsafe { $mul_add(a, b, c) }
            }

            #[inline(always)]
            fn prefetch(self, address: *const u8) {
                // SAFETY: every x86-64 CPU has it, and it never faults.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
            }
        }
    };
}

instruction_set! {
    Avx2 needs ["avx2", "fma"]: __m256, 2 per row,
    _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_mul_ps, _mm256_fmadd_ps
}

instruction_set! {
    Avx512 needs ["avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"]: __m512, 4 per row,
    _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_mul_ps, _mm512_fmadd_ps
}
