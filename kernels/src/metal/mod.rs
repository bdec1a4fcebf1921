//! The Metal driver: candle's device, queue and products, with the weights read in place from the mapped file.

use std::{
    ffi::c_void,
    ptr::NonNull,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use block2::RcBlock;
use candle_core::{DType, Device, Error, MetalDevice, MetalStorage, Result, Storage, Tensor, bail, op::BackpropOp};
use candle_metal_kernels::{
    RESOURCE_OPTIONS,
    metal::{self, Buffer, ComputeCommandEncoder, ComputePipeline},
};
use objc2_metal::{
    MTLCompileOptions, MTLComputePipelineState, MTLDevice, MTLMathFloatingPointFunctions, MTLMathMode, MTLSize,
};

use crate::{
    Bytes,
    gpu::driver::{Arg, Driver, Kernel, LANES, THREADS},
};

const KERNELS: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.metal"));
/// On Apple silicon.
const PAGE: usize = 16 << 10;
/// Multiplications that may wait in the queue: those of about 1,200 tokens of Kev-4b. Submitted work cannot be called
/// back, so without a limit a long request would run far past its deadline.
const QUEUED_WORK: usize = 1 << 42;

pub(crate) struct Metal {
    device: Device,
    queue: MetalDevice,
    kernels: Vec<ComputePipeline>,
    queued_work: AtomicUsize,
}

impl Metal {
    pub(crate) fn open() -> Result<Self> {
        // Candle panics if there is no device at all, or if the system lacks residency sets.
        if !cfg!(target_arch = "aarch64") || !objc2::available!(macos = 15.0) || metal::Device::all().is_empty() {
            bail!("it needs the GPU of an Apple silicon Mac, and macOS 15 or later");
        }
        let device = Device::new_metal(0)?;
        let queue = device.as_metal_device()?.clone();

        // Fast maths would drop NaNs, and the addition that rounds to an integer.
        let options = MTLCompileOptions::new();
        options.setMathMode(MTLMathMode::Safe);
        options.setMathFloatingPointFunctions(MTLMathFloatingPointFunctions::Precise);
        let library = queue.new_library_with_source(KERNELS, Some(&options)).map_err(Error::wrap)?;
        let pipeline = |name: &&str| {
            let function = library.get_function(name, None).map_err(Error::wrap)?;
            let pipeline = queue.new_compute_pipeline_state_with_function(&function).map_err(Error::wrap)?;
            if pipeline.as_ref().threadExecutionWidth() != LANES
                || pipeline.max_total_threads_per_threadgroup() < THREADS
            {
                bail!("it cannot run {name} with {THREADS} threads in groups of {LANES}");
            }
            Ok(pipeline)
        };
        let kernels = Kernel::NAMES.iter().map(pipeline).collect::<Result<_>>()?;
        Ok(Self { device, queue, kernels, queued_work: AtomicUsize::new(0) })
    }
}

/// The buffer behind `tensor`, and the byte at which it starts there.
fn locate(tensor: &Tensor) -> Result<(Buffer, usize)> {
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Metal(storage) = &*storage else { bail!("{tensor:?} is not on the GPU") };
    Ok((storage.buffer().clone(), layout.start_offset() * tensor.dtype().size_in_bytes()))
}

impl Driver for Metal {
    fn device(&self) -> &Device {
        &self.device
    }

    fn name(&self) -> Result<String> {
        Ok(self.queue.device().as_ref().name().to_string())
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(self.queue.recommended_max_working_set_size().saturating_sub(self.queue.current_allocated_size()))
    }

    /// Copies nothing: the GPU maps the pages that hold `bytes`, so the page cache has the only copy of the weights.
    fn upload(&self, bytes: Bytes) -> Result<Tensor> {
        let (offset, count) = (bytes.as_ptr().addr() % PAGE, bytes.len());
        let length = (offset + count).next_multiple_of(PAGE);
        let Some(pages) = NonNull::new(bytes.as_ptr().wrapping_sub(offset).cast_mut()) else { bail!("no weights") };
        let keep_mapped = RcBlock::new(move |_: NonNull<c_void>, _: usize| {
            let _ = &bytes;
        });
        // SAFETY: each of these pages holds some of `bytes`, so it is mapped, and it stays so until Metal releases the
        // block that owns them, from any thread. Kernels only read the buffer, and only the part that is `bytes`.
        let buffer = unsafe {
            self.queue.device().as_ref().newBufferWithBytesNoCopy_length_options_deallocator(
                pages.cast(),
                length,
                RESOURCE_OPTIONS,
                Some(&keep_mapped),
            )
        };
        let Some(buffer) = buffer else { bail!("it could not map {length} bytes of weights") };
        let storage = MetalStorage::new(Arc::new(Buffer::new(buffer)), self.queue.clone(), length, DType::U8);
        Tensor::from_storage(Storage::Metal(storage), length, BackpropOp::none(), false).narrow(0, offset, count)
    }

    fn product(&self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let work = left.elem_count() * right.dim(candle_core::D::Minus1)?;
        if self.queued_work.fetch_add(work, Ordering::Relaxed) >= QUEUED_WORK {
            self.queued_work.store(work, Ordering::Relaxed);
            self.queue.wait_until_completed()?;
        }
        left.matmul(right)
    }

    unsafe fn launch(&self, kernel: Kernel, blocks: (usize, usize), args: &[Arg]) -> Result<()> {
        let guard = self.queue.command_encoder()?;
        let encoder: &ComputeCommandEncoder = guard.as_ref();
        encoder.set_compute_pipeline_state(&self.kernels[kernel as usize]);
        // Candle places its barriers by which buffers are bound as inputs and which as outputs.
        for (index, arg) in args.iter().enumerate() {
            match arg {
                Arg::In(tensor) => locate(tensor).map(|(it, at)| encoder.set_input_buffer(index, Some(&it), at))?,
                Arg::Out(tensor) => locate(tensor).map(|(it, at)| encoder.set_output_buffer(index, Some(&it), at))?,
                Arg::Uint(value) => encoder.set_bytes(index, value),
                Arg::Float(value) => encoder.set_bytes(index, value),
            }
        }
        let size = |width, height| MTLSize { width, height, depth: 1 };
        encoder.dispatch_thread_groups(size(blocks.0, blocks.1), size(THREADS, 1));
        Ok(())
    }
}
