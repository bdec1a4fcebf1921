//! One buffer that many threads fill, each in strided places of its own.

use std::{marker::PhantomData, mem::MaybeUninit};

pub(super) struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it only hands out non-overlapping `&mut [T]`, which may cross threads when `T` may.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub(super) fn new(buffer: &'a mut [T]) -> Self {
        Self { start: buffer.as_mut_ptr(), len: buffer.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No other live part may overlap this one.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    pub(super) unsafe fn part(&self, start: usize, len: usize) -> &mut [T] {
        assert!(start <= self.len && len <= self.len - start);
        // SAFETY: in bounds by the assertion, and unaliased by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), len) }
    }
}

/// Builds a vector without zeroing it first, which one thread would do while the others wait.
///
/// # Safety
/// `fill` must write every element.
pub(super) unsafe fn filled<T>(len: usize, fill: impl FnOnce(&Disjoint<MaybeUninit<T>>)) -> Vec<T> {
    let mut buffer = Vec::with_capacity(len);
    fill(&Disjoint::new(&mut buffer.spare_capacity_mut()[..len]));
    // SAFETY: the caller wrote all `len` elements.
    unsafe { buffer.set_len(len) };
    buffer
}
