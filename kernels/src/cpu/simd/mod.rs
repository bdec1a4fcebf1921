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

/// The widest vector of any instruction set.
pub(super) const MAX_LANES: usize = 16;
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

    #[inline(always)]
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        self.mul_add(a, self.splat(1.0), b)
    }

    /// Exchanges lanes that are `STRIDE` apart. The compiler turns the copy into a shuffle.
    #[inline(always)]
    fn swap<const STRIDE: usize>(self, vector: Self::Floats) -> Self::Floats {
        let mut lanes = [0.0; MAX_LANES];
        self.store(vector, &mut lanes);
        self.load(&std::array::from_fn::<_, MAX_LANES, _>(|lane| lanes[lane ^ STRIDE]))
    }

    /// The sum of the lanes.
    #[inline(always)]
    fn total(self, mut vector: Self::Floats) -> f32 {
        if Self::LANES == MAX_LANES {
            vector = self.add(vector, self.swap::<8>(vector));
        }
        vector = self.add(vector, self.swap::<4>(vector));
        vector = self.add(vector, self.swap::<2>(vector));
        let mut lanes = [0.0; MAX_LANES];
        self.store(vector, &mut lanes);
        lanes[0] + lanes[1]
    }

    /// `mul_add` for one value, in loops that the compiler vectorises.
    #[inline(always)]
    fn fused(self, a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}
}
