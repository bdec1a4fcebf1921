//! Pinned host memory, from which the card copies at full speed while the host does something else.

use std::sync::Arc;

use candle_core::{
    Result,
    cuda_backend::{
        WrapErr,
        cudarc::driver::{CudaEvent, CudaStream, PinnedHostSlice, result, sys::CUdeviceptr},
    },
};

pub(super) struct Staging {
    stream: Arc<CudaStream>,
    pinned: PinnedHostSlice<u8>,
    /// The end of the latest copy. cudarc records the buffer's own event only while it tracks all events.
    copied: CudaEvent,
}

impl Staging {
    /// Pinning takes time too, so a buffer is no larger than full speed needs.
    pub(super) const BYTES: usize = 2 << 20;

    pub(super) fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        // SAFETY: `send` reads only the part of the buffer that it has written.
        let pinned = unsafe { stream.context().alloc_pinned(Self::BYTES) }.w()?;
        Ok(Self { stream: stream.clone(), pinned, copied: stream.context().new_event(None).w()? })
    }

    /// Waits until the card has read what the buffer held before, and starts to copy `piece`.
    ///
    /// # Safety
    /// `target` must have room for `piece`, until the stream has done what is now queued.
    pub(super) unsafe fn send(&mut self, piece: &[u8], target: CUdeviceptr) -> Result<()> {
        self.copied.synchronize().w()?;
        let staged = &mut self.pinned.as_mut_slice().w()?[..piece.len()];
        staged.copy_from_slice(piece);
        // SAFETY: the caller vouches for the target, and the event keeps the buffer from being reused or freed.
        unsafe { result::memcpy_htod_async(target, staged, self.stream.cu_stream()) }.w()?;
        self.copied.record(&self.stream).w()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.copied.synchronize().ok();
    }
}
