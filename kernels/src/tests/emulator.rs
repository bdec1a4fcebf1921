//! What holds only for the GPU kernels, and that the emulator notices a bad launch.

use candle_core::{DType, Device, Tensor};

use super::{Random, matrix, rows};
use crate::{
    Backend, Precision,
    emulator::Emulator,
    gpu::{
        Api, Gpu,
        driver::{Arg, Driver, Kernel},
    },
};

pub(super) fn gpu(api: Api) -> Gpu {
    Gpu::new(api, Emulator::build(api).unwrap()).unwrap()
}

#[test]
fn rounding_to_bytes_does_not_hide_a_nan() {
    let (gpu, mut random) = (gpu(Api::Cuda), Random::new());
    let x = Tensor::from_iter((0..512).map(|i| if i == 300 { f32::NAN } else { 1.0 }), &Device::Cpu).unwrap();
    let (mut sum, weights) = (random.tensor(&[2, 64], 1.0), random.tensor(&[64, 256], 1.0));
    gpu.accumulate(&mut sum, &x.reshape((2, 256)).unwrap(), &matrix(&gpu, Precision::Int8, &weights)).unwrap();
    assert!(rows(&sum)[0].iter().all(|value| value.is_finite()) && rows(&sum)[1].iter().all(|value| value.is_nan()));
}

#[test]
fn a_launch_with_a_short_buffer_or_a_wrong_argument_fails() {
    let emulator = Emulator::build(Api::Metal).unwrap();
    let zeros = |count: usize| Tensor::zeros(count, DType::F32, &Device::Cpu).unwrap();
    let panel = zeros(64 * 64);
    let unpack = |rows: Arg| {
        let args = [Arg::In(&panel), Arg::Uint(0), Arg::Uint(0), Arg::Float(1.0), rows, Arg::Uint(0), Arg::Uint(64)];
        // SAFETY: the emulator runs the kernel in another process.
        unsafe { emulator.launch(Kernel::Unpack, (1, 1), &args) }.map_err(|error| error.to_string())
    };
    assert_eq!(unpack(Arg::Out(&zeros(64 * 64))), Ok(()));
    assert!(unpack(Arg::Out(&zeros(64 * 64 - 8))).unwrap_err().contains("SIGSEGV"));
    assert!(unpack(Arg::In(&zeros(64 * 64))).unwrap_err().contains("takes iuufouu and was given iuufiuu"));
}
