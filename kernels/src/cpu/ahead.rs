//! Memory that will soon be needed, fetched a line at a time from within a busy loop.
//!
//! Asked for all at once, the lines would fill the core's queue of misses and stall it.

use super::simd::Simd;

const CACHE_LINE: usize = 64;

/// The addresses are never read, so they need not be valid.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    next: *const u8,
    lines: usize,
}

impl Ahead {
    #[inline(always)]
    pub(super) fn of<T>(values: &[T]) -> Self {
        Self { next: values.as_ptr().cast(), lines: size_of_val(values).div_ceil(CACHE_LINE) }
    }

    /// The same length, starting `distance` values further on.
    #[inline(always)]
    pub(super) fn past<T>(values: &[T], distance: usize) -> Self {
        Self { next: values.as_ptr().wrapping_add(distance).cast(), ..Self::of(values) }
    }

    /// Cuts it into `count` equal runs.
    #[inline(always)]
    pub(super) fn split(self, count: usize) -> impl Iterator<Item = Self> {
        let lines = self.lines.div_ceil(count);
        (0..count).map(move |run| Self { next: self.next.wrapping_add(run * lines * CACHE_LINE), lines })
    }

    #[inline(always)]
    pub(super) fn fetch_line(&mut self, simd: impl Simd) {
        if self.lines > 0 {
            simd.prefetch(self.next);
            *self = Self { next: self.next.wrapping_add(CACHE_LINE), lines: self.lines - 1 };
        }
    }

    #[inline(always)]
    pub(super) fn fetch_rest(mut self, simd: impl Simd) {
        while self.lines > 0 {
            self.fetch_line(simd);
        }
    }
}
