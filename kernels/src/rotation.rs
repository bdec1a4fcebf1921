//! The orthogonal rotation applied to both operands of an int8 product.
//!
//! It leaves the product unchanged, and spreads an outlier over its whole group, so one scale can serve many values.

/// How many consecutive inputs are rotated together.
pub(crate) const GROUP: usize = 256;

/// `±1/√GROUP`. Mixed signs keep a constant offset from landing on a single coefficient.
pub(crate) const SIGNS: [f32; GROUP] = {
    let (mut signs, mut seed, mut i) = ([0.0; GROUP], 0x9e37_79b9_u32, 0);
    while i < GROUP {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        signs[i] = if seed >> 31 == 0 { 0.0625 } else { -0.0625 };
        i += 1;
    }
    signs
};

/// The Walsh-Hadamard transform, in natural order, of `values * SIGNS` padded with zeros.
pub(crate) fn rotate(values: &[f32]) -> [f32; GROUP] {
    let mut group = [0.0; GROUP];
    group[..values.len()].copy_from_slice(values);
    crate::cpu::rotate(&mut group);
    group
}
