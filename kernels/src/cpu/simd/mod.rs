//! Vectors of floats. Owning one of these types is the proof that the CPU has its instructions.

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
pub(super) use neon::NeonDot;
pub(super) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(super) use x86::{Avx2, Avx512};

/// The most vectors that any instruction set holds per row of a tile.
pub(super) const MAX_TILE_VECTORS: usize = 4;

pub(in crate::cpu) trait Simd: Copy + Send + Sync {
    type Floats: Copy;
    const LANES: usize;
    /// Vectors per row of a tile, as the number of registers allows.
    const TILE_VECTORS: usize;

    /// Compiles `work` with this instruction set. The closure must be `#[inline(always)]`.
    fn vectorise<R>(self, work: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::Floats;
    /// Reads the first `LANES` values.
    fn load(self, values: &[f32]) -> Self::Floats;
    /// Writes the first `LANES` values.
    fn store(self, vector: Self::Floats, into: &mut [f32]);
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    #[inline(always)]
    fn prefetch_floats(self, start: *const f32, count: usize) {
        for line in 0..count / 16 {
            self.prefetch(start.wrapping_add(16 * line).cast());
        }
    }
}
