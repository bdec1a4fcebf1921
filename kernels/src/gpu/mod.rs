//! The GPU backend. CUDA and Metal share its kernels and all of its logic; only a [`Driver`] differs.

mod attention;
mod delta_net;
pub(crate) mod driver;
mod plan;
mod product;

use std::{fmt, sync::Arc};

use candle_core::{DType, Device, Result, Shape, Tensor, bail};
use driver::{Arg, Driver, Kernel, THREADS};
pub use plan::Plan;
use product::Ending;
pub use product::Matrix;

use crate::{Attention, Backend, DeltaNet, Norm, PackedMatrix, Packing, Rotary, rotation::SIGNS};

/// Rows in a block of the kernels that give each head of each row to a team of 16 lanes.
const TEAMS: usize = THREADS / 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// Weights are copied to the card and unpacked once. Int8 weights multiply int8 inputs.
    Cuda,
    /// Weights stay in the mapped file, and each matrix is widened for the length of one product.
    Metal,
}

impl Api {
    /// Those that this build has.
    pub fn compiled() -> Vec<Self> {
        let built = [(Self::Cuda, cfg!(feature = "cuda")), (Self::Metal, cfg!(feature = "metal"))];
        built.into_iter().filter(|&(_, built)| built || cfg!(feature = "emulator")).map(|(api, _)| api).collect()
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "CUDA",
            Self::Metal => "Metal",
        })
    }
}

#[derive(Clone)]
pub struct Gpu {
    api: Api,
    driver: Arc<dyn Driver>,
    signs: Tensor,
    pass_tokens: usize,
}

impl Gpu {
    /// The first device of its kind.
    pub fn open(api: Api) -> Result<Self> {
        match api {
            #[cfg(feature = "cuda")]
            Api::Cuda => Self::new(api, crate::cuda::Cuda::open()?),
            #[cfg(feature = "metal")]
            Api::Metal => Self::new(api, crate::metal::Metal::open()?),
            #[cfg(feature = "emulator")]
            _ => Self::new(api, crate::emulator::Emulator::build(api)?),
            #[cfg(not(feature = "emulator"))]
            _ => bail!("this build has no {api} support"),
        }
    }

    #[allow(dead_code, reason = "the default build has no driver")]
    pub(crate) fn new(api: Api, driver: impl Driver + 'static) -> Result<Self> {
        let pass_tokens = match api {
            Api::Cuda if driver.free_memory()? >= 24 << 30 => 16_384,
            Api::Cuda => 4096,
            Api::Metal => 1024,
        };
        Ok(Self { api, signs: Tensor::new(&SIGNS, driver.device())?, driver: Arc::new(driver), pass_tokens })
    }

    pub fn name(&self) -> Result<String> {
        self.driver.name()
    }

    /// How many more bytes the device can hold.
    pub fn free_memory(&self) -> Result<usize> {
        self.driver.free_memory()
    }

    fn empty(&self, shape: impl Into<Shape>, dtype: DType) -> Result<Tensor> {
        self.driver.empty(shape.into(), dtype)
    }

    /// # Safety
    /// As for [`Driver::launch`].
    unsafe fn launch(&self, kernel: Kernel, blocks: (usize, usize), args: &[Arg]) -> Result<()> {
        for arg in args {
            // The kernels count in 32 bits.
            if let Arg::In(tensor) | Arg::Out(tensor) = arg
                && !(tensor.is_contiguous()
                    && tensor.device().same_device(self.device())
                    && i32::try_from(tensor.elem_count()).is_ok())
            {
                bail!("{kernel:?} takes contiguous tensors of under 2³¹ values on its own device, not {tensor:?}");
            }
        }
        // SAFETY: the caller's promise is the driver's requirement.
        unsafe { self.driver.launch(kernel, blocks, args) }
    }
}

fn uint(value: usize) -> Arg<'static> {
    Arg::Uint(value as u32)
}

/// The shaders' `Kind` for `dtype`.
fn kind(dtype: DType) -> Result<Arg<'static>> {
    match [DType::F32, DType::F16, DType::BF16, DType::U8, DType::I32].iter().position(|&known| known == dtype) {
        Some(index) => Ok(uint(index)),
        None => bail!("no kernel takes {dtype:?}"),
    }
}

/// The `Kind` of rows that a kernel will read. Only `f32` can be read other than eight values at a time.
fn activations(x: &Tensor) -> Result<Arg<'static>> {
    match (x.dtype(), x.dim(1)? % 8) {
        (DType::F32, _) | (DType::F16 | DType::BF16, 0) => kind(x.dtype()),
        _ => bail!("no kernel takes {x:?}"),
    }
}

/// `tensor` as an argument, if it is `f32` of this shape.
fn floats<'a>(tensor: &'a Tensor, shape: &[usize]) -> Result<Arg<'a>> {
    if tensor.dtype() != DType::F32 || tensor.dims() != shape {
        bail!("expected f32 of shape {shape:?}, found {tensor:?}");
    }
    Ok(Arg::In(tensor))
}

impl Backend for Gpu {
    type Matrix = Matrix;
    type Plan = Plan;

    fn device(&self) -> &Device {
        self.driver.device()
    }

    fn pass_tokens(&self) -> usize {
        self.pass_tokens
    }

    fn matrix(&self, packed: PackedMatrix) -> Result<Matrix> {
        Matrix::new(self, packed)
    }

    fn plan(&self, packing: Packing, rotary: Rotary) -> Result<Plan> {
        Plan::new(&packing, rotary, self.device())
    }

    fn project(&self, x: &Tensor, norm: &Norm, weights: &Matrix) -> Result<Tensor> {
        weights.multiply(self, x, Some(norm), Ending::Store)
    }

    fn project_gated(&self, x: &Tensor, norm: &Norm, weights: &Matrix) -> Result<Tensor> {
        weights.multiply(self, x, Some(norm), Ending::Gate)
    }

    fn accumulate(&self, residual: &mut Tensor, x: &Tensor, weights: &Matrix) -> Result<()> {
        weights.multiply(self, x, None, Ending::Add(residual)).map(drop)
    }

    fn delta_net(&self, projected: &Tensor, gates: &Tensor, layer: &DeltaNet, plan: &Plan) -> Result<Tensor> {
        delta_net::mix(self, projected, gates, layer, plan)
    }

    fn attention(&self, projected: &Tensor, layer: &Attention, plan: &Plan) -> Result<Tensor> {
        attention::mix(self, projected, layer, plan)
    }
}
