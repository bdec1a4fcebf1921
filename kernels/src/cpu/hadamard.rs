//! The rotation of one group, in place.

use std::array::from_fn;

use super::simd::{MAX_LANES, Simd};
use crate::rotation::{GROUP, SIGNS};

/// Every step is an exact sum or difference, so all instruction sets give the same bits.
#[inline(always)]
pub(super) fn rotate<S: Simd>(simd: S, group: &mut [f32; GROUP]) {
    for (cells, signs) in group.chunks_exact_mut(S::LANES).zip(SIGNS.chunks_exact(S::LANES)) {
        let mut vector = simd.mul(simd.load(cells), simd.load(signs));
        vector = within::<S, 1>(simd, vector);
        vector = within::<S, 2>(simd, vector);
        vector = within::<S, 4>(simd, vector);
        if S::LANES == MAX_LANES {
            vector = within::<S, 8>(simd, vector);
        }
        simd.store(vector, cells);
    }
    if S::LANES < MAX_LANES {
        across::<S, 8, 2>(simd, group);
    }
    across::<S, 16, 4>(simd, group);
    across::<S, 64, 4>(simd, group);
}

/// One stage between lanes `STRIDE` apart.
#[inline(always)]
fn within<S: Simd, const STRIDE: usize>(simd: S, vector: S::Floats) -> S::Floats {
    let signs: [f32; MAX_LANES] = from_fn(|lane| if lane & STRIDE == 0 { 1.0 } else { -1.0 });
    simd.mul_add(vector, simd.load(&signs), simd.swap::<STRIDE>(vector))
}

/// One stage between pairs of vectors `STRIDE` apart, or two stages between fours.
#[inline(always)]
fn across<S: Simd, const STRIDE: usize, const RADIX: usize>(simd: S, group: &mut [f32; GROUP]) {
    let (plus, minus) = (simd.splat(1.0), simd.splat(-1.0));
    for run in group.chunks_exact_mut(RADIX * STRIDE) {
        for at in (0..STRIDE / S::LANES).map(|vector| vector * S::LANES) {
            let mut vectors = [plus; RADIX];
            for (i, vector) in vectors.iter_mut().enumerate() {
                *vector = simd.load(&run[at + i * STRIDE..]);
            }
            for stage in 0..RADIX.ilog2() {
                let before = vectors;
                for (i, vector) in vectors.iter_mut().enumerate() {
                    let sign = if i >> stage & 1 == 0 { plus } else { minus };
                    *vector = simd.mul_add(before[i], sign, before[i ^ (1 << stage)]);
                }
            }
            for (i, vector) in vectors.into_iter().enumerate() {
                simd.store(vector, &mut run[at + i * STRIDE..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::{Isa, isa::dispatch};

    #[test]
    fn each_input_becomes_its_signed_hadamard_row() {
        for (isa, input) in Isa::available().into_iter().flat_map(|isa| (0..GROUP).map(move |input| (isa, input))) {
            let mut group = from_fn(|i| f32::from(i == input));
            dispatch!(isa, kernel => rotate(kernel.simd(), &mut group));
            let row = from_fn(|i| if (i & input).count_ones() % 2 == 0 { SIGNS[input] } else { -SIGNS[input] });
            assert_eq!(group.map(f32::to_bits), row.map(f32::to_bits), "{isa}");
        }
    }
}
