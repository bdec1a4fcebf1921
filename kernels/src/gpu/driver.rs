//! What differs between CUDA and Metal: memory, library products, and how a kernel is started.

#![cfg_attr(not(any(feature = "cuda", feature = "metal")), allow(dead_code, reason = "no driver reads these"))]

use candle_core::{DType, Device, Result, Shape, Tensor};

use crate::Bytes;

/// Threads in every block.
pub(crate) const THREADS: usize = 128;
/// Threads in a warp.
pub(crate) const LANES: usize = 32;

/// The kernels of `shaders/`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kernel {
    Unpack,
    ScaleRows,
    Finish,
    Convolve,
    Recur,
    GateNorm,
    SplitHeads,
    Softmax,
    JoinHeads,
}

impl Kernel {
    /// In the order of the variants.
    pub(crate) const NAMES: [&str; 9] =
        ["unpack", "scale_rows", "finish", "convolve", "recur", "gate_norm", "split_heads", "softmax", "join_heads"];
}

/// An argument of a kernel. Tensors are contiguous.
#[derive(Clone, Copy)]
pub(crate) enum Arg<'a> {
    In(&'a Tensor),
    /// Written, and perhaps read first.
    Out(&'a Tensor),
    Uint(u32),
    Float(f32),
}

/// Work runs in the order in which it is submitted, and nobody waits for it.
pub(crate) trait Driver: Send + Sync {
    fn device(&self) -> &Device;

    fn name(&self) -> Result<String>;

    /// How many more bytes the device can hold.
    fn free_memory(&self) -> Result<usize>;

    /// `bytes` as a `U8` tensor that kernels can read.
    fn upload(&self, bytes: Bytes) -> Result<Tensor>;

    /// A tensor for a kernel to fill.
    fn empty(&self, shape: Shape, dtype: DType) -> Result<Tensor> {
        // SAFETY: this is device memory, which holds no Rust value, and each caller's kernel fills it.
        unsafe { Tensor::empty(shape, dtype, self.device()) }
    }

    /// `left · right`, summed in 32 bits. On CUDA, `U8` operands hold signed bytes and give `I32`.
    fn product(&self, left: &Tensor, right: &Tensor) -> Result<Tensor>;

    /// Starts `blocks.0 × blocks.1` blocks.
    ///
    /// # Safety
    /// `args` must be the kernel's parameters, in order, and the tensors as large as the numbers among them say.
    unsafe fn launch(&self, kernel: Kernel, blocks: (usize, usize), args: &[Arg]) -> Result<()>;
}
