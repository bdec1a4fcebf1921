//! The CUDA driver: candle's device on one stream, cuBLAS for products, and pinned buffers for uploads.

mod staging;

use std::sync::{Arc, Mutex, PoisonError};

use candle_core::{
    CudaDevice, DType, Device, Result, Storage, Tensor, bail,
    cuda_backend::{
        CudaStorageSlice, WrapErr,
        cudarc::{
            cublas::{self, sys::cublasOperation_t, sys::cudaDataType},
            driver::{
                CudaFunction, CudaStream, DevicePtr, LaunchConfig, PushKernelArg, result,
                sys::{CUdeviceptr, CUmemPool_attribute},
            },
            nvrtc::Ptx,
        },
    },
};

use self::staging::Staging;
use crate::{
    Bytes,
    gpu::driver::{Arg, Driver, Kernel, THREADS},
};

const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.fatbin"));
/// Turing, the first generation whose tensor cores multiply bytes.
const OLDEST_CAPABILITY: (i32, i32) = (7, 5);

pub(crate) struct Cuda {
    device: Device,
    candle: CudaDevice,
    stream: Arc<CudaStream>,
    kernels: Vec<CudaFunction>,
    /// One of a pair is filled while the card reads the other.
    idle_staging: Mutex<Vec<[Staging; 2]>>,
}

impl Cuda {
    pub(crate) fn open() -> Result<Self> {
        // Candle's default is a stream for each thread, and the weights are uploaded from many.
        let device = Device::new_cuda_with_stream(0)?;
        let candle = device.as_cuda_device()?.clone();
        // SAFETY: the events order work between streams, and this device has only one.
        unsafe { candle.disable_event_tracking() };
        let stream = candle.cuda_stream();
        let context = stream.context();

        let (major, minor) = context.compute_capability().w()?;
        if (major, minor) < OLDEST_CAPABILITY {
            bail!("its compute capability is {major}.{minor}, and 7.5 is the least that works");
        }
        if context.has_async_alloc() {
            // Otherwise the pool returns its memory whenever we wait, and the next pass maps it all again.
            let (threshold, mut never) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
            // SAFETY: the device is the context's own, and this attribute is a `u64`.
            unsafe {
                let pool = result::device::get_default_mem_pool(context.cu_device()).w()?;
                result::mem_pool::set_attribute(pool, threshold, (&raw mut never).cast()).w()?;
            }
        }

        let module = context.load_module(Ptx::from_binary(KERNELS.to_vec())).w()?;
        let kernels = Kernel::NAMES.iter().map(|name| module.load_function(name).w()).collect::<Result<_>>()?;
        Ok(Self { device, candle, stream, kernels, idle_staging: Mutex::default() })
    }

    /// Where `tensor` starts. Memory is freed in stream order, so the address holds for work submitted while it lives.
    fn address(&self, tensor: &Tensor) -> Result<CUdeviceptr> {
        let (storage, layout) = tensor.storage_and_layout();
        let Storage::Cuda(storage) = &*storage else { bail!("{tensor:?} is not on the card") };
        let start = match &storage.slice {
            CudaStorageSlice::U8(slice) => slice.device_ptr(&self.stream).0,
            CudaStorageSlice::U32(slice) => slice.device_ptr(&self.stream).0,
            CudaStorageSlice::I32(slice) => slice.device_ptr(&self.stream).0,
            CudaStorageSlice::F16(slice) => slice.device_ptr(&self.stream).0,
            CudaStorageSlice::BF16(slice) => slice.device_ptr(&self.stream).0,
            CudaStorageSlice::F32(slice) => slice.device_ptr(&self.stream).0,
            _ => bail!("no kernel takes {tensor:?}"),
        };
        Ok(start + (layout.start_offset() * tensor.dtype().size_in_bytes()) as CUdeviceptr)
    }

    fn staging(&self) -> Result<[Staging; 2]> {
        let idle = self.idle_staging.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.map_or_else(|| Ok([Staging::new(&self.stream)?, Staging::new(&self.stream)?]), Ok)
    }

    /// The product of `[rows, depth]` bytes with the transpose of `[outputs, depth]` bytes.
    fn int8_product(&self, x: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let ((rows, depth), outputs) = (x.dims2()?, weights.dim(0)?);
        if !(x.is_contiguous() && weights.is_contiguous() && weights.dtype() == x.dtype() && weights.dim(1)? == depth) {
            bail!("cannot multiply {x:?} by {weights:?}");
        }
        let sums = self.empty((rows, outputs).into(), DType::I32)?;
        let (rows, depth, outputs) = (i32::try_from(rows)?, i32::try_from(depth)?, i32::try_from(outputs)?);
        let (one, zero) = (1_i32, 0_i32);
        self.stream.context().bind_to_thread().w()?;
        // cuBLAS is column-major. To it the weights are `depth × outputs`, `x` is `depth × rows`, and the sums are
        // `outputs × rows`: the first transposed times the second, which is the form that tensor cores take.
        // SAFETY: the three buffers have these shapes and types, and the handle works on our stream.
        unsafe {
            cublas::result::gemm_ex(
                *self.candle.cublas_handle().handle(),
                cublasOperation_t::CUBLAS_OP_T,
                cublasOperation_t::CUBLAS_OP_N,
                outputs,
                rows,
                depth,
                (&raw const one).cast(),
                self.address(weights)? as *const _,
                cudaDataType::CUDA_R_8I,
                depth,
                self.address(x)? as *const _,
                cudaDataType::CUDA_R_8I,
                depth,
                (&raw const zero).cast(),
                self.address(&sums)? as *mut _,
                cudaDataType::CUDA_R_32I,
                outputs,
                cublas::sys::cublasComputeType_t::CUBLAS_COMPUTE_32I,
                cublas::sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        }
        .w()?;
        Ok(sums)
    }
}

impl Driver for Cuda {
    fn device(&self) -> &Device {
        &self.device
    }

    fn name(&self) -> Result<String> {
        self.stream.context().name().w()
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(self.stream.context().mem_get_info().w()?.0)
    }

    fn upload(&self, bytes: Bytes) -> Result<Tensor> {
        let tensor = self.empty(bytes.len().into(), DType::U8)?;
        let (start, mut staging) = (self.address(&tensor)?, self.staging()?);
        for (index, piece) in bytes.chunks(Staging::BYTES).enumerate() {
            // SAFETY: the piece lies inside the tensor, which is freed in stream order.
            unsafe { staging[0].send(piece, start + (index * Staging::BYTES) as CUdeviceptr)? };
            staging.swap(0, 1);
        }
        self.idle_staging.lock().unwrap_or_else(PoisonError::into_inner).push(staging);
        Ok(tensor)
    }

    fn product(&self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        if left.dtype() == DType::U8 { self.int8_product(left, &right.t()?) } else { left.matmul(right) }
    }

    unsafe fn launch(&self, kernel: Kernel, blocks: (usize, usize), args: &[Arg]) -> Result<()> {
        let address = |arg: &Arg| match arg {
            Arg::In(tensor) | Arg::Out(tensor) => self.address(tensor),
            Arg::Uint(_) | Arg::Float(_) => Ok(0),
        };
        let addresses = args.iter().map(address).collect::<Result<Vec<_>>>()?;
        let mut launch = self.stream.launch_builder(&self.kernels[kernel as usize]);
        for (arg, address) in args.iter().zip(&addresses) {
            match arg {
                Arg::In(_) | Arg::Out(_) => launch.arg(address),
                Arg::Uint(value) => launch.arg(value),
                Arg::Float(value) => launch.arg(value),
            };
        }
        let grid_dim = (blocks.0 as u32, blocks.1 as u32, 1);
        let config = LaunchConfig { grid_dim, block_dim: (THREADS as u32, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the caller vouches for the arguments.
        unsafe { launch.launch(config) }.w().map(drop)
    }
}
