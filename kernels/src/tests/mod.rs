//! Every operation, on every device and instruction set at hand, against one plain reference.

#[cfg(target_os = "linux")]
mod emulator;
mod reference;

use candle_core::{DType, Device, Tensor};
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::{
    Attention, Backend, Bytes, DeltaNet, Norm, PackedMatrix, Packing, Precision, Rotary,
    cpu::{Cpu, Isa},
    gpu::{Api, Gpu},
    rotation::{GROUP, rotate},
};

const ROTARY: Rotary = Rotary { dim: 32, theta: 1e7 };

trait Tested: Backend {
    /// The types in which the mixers may get their rows, each with its tolerance.
    const MIXER_TYPES: &[(DType, f32)];
    /// How far a product may move when its batch changes.
    const BATCH_TOLERANCE: f32;
}

impl Tested for Cpu {
    const MIXER_TYPES: &[(DType, f32)] = &[(DType::F32, 1e-4)];
    const BATCH_TOLERANCE: f32 = 1e-6;
}

impl Tested for Gpu {
    const MIXER_TYPES: &[(DType, f32)] = &[(DType::F32, 1e-4), (DType::F16, 3e-3)];
    // A library picks its order of summing by the shape, which can tip a 16-bit result.
    const BATCH_TOLERANCE: f32 = 1e-3;
}

/// Expands to a module with one test per body, each run on all of `$backends`.
macro_rules! tests_on {
    ($module:ident, $backends:expr) => {
        tests_on!($module, $backends, [
            products_match_on_awkward_sizes,
            large_matrices_arrive_whole_when_loaded_back_to_back,
            int8_survives_operands_that_line_up,
            products_survive_values_beyond_the_range_of_f16,
            a_row_does_not_depend_on_its_batch,
            delta_net_matches_with_forks,
            attention_matches_with_forks,
            attention_matches_on_long_rows,
        ]);
    };
    ($module:ident, $backends:expr, [$($body:ident,)+]) => {
        mod $module {
            use super::*;
            $(#[test]
            fn $body() {
                for backend in $backends {
                    super::$body(&backend);
                }
            })+
        }
    };
}

tests_on!(cpu, Isa::available().into_iter().inspect(|isa| println!("{isa}")).map(Cpu::new));
#[cfg(feature = "cuda")]
tests_on!(cuda, [Gpu::open(Api::Cuda).unwrap()]);
#[cfg(feature = "metal")]
tests_on!(metal, [Gpu::open(Api::Metal).unwrap()]);
#[cfg(target_os = "linux")]
tests_on!(emulated_cuda, [emulator::gpu(Api::Cuda)]);
#[cfg(target_os = "linux")]
tests_on!(emulated_metal, [emulator::gpu(Api::Metal)]);

struct Random(StdRng);

impl Random {
    fn new() -> Self {
        Self(StdRng::seed_from_u64(7))
    }

    fn tensor(&mut self, shape: &[usize], spread: f32) -> Tensor {
        let mut bell = || (0..3).map(|_| self.0.random_range(-spread..spread)).sum::<f32>();
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| bell()).collect();
        Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
    }

    fn norm(&mut self, width: usize) -> Norm {
        Norm { weight: (self.tensor(&[width], 0.2) + 1.0).unwrap(), eps: 1e-6 }
    }
}

fn on(backend: &impl Backend, tensor: &Tensor) -> Tensor {
    tensor.copy().unwrap().to_device(backend.device()).unwrap()
}

fn norm_on(backend: &impl Backend, norm: &Norm) -> Norm {
    Norm { weight: on(backend, &norm.weight), eps: norm.eps }
}

fn matrix<B: Backend>(backend: &B, precision: Precision, weights: &Tensor) -> B::Matrix {
    let ((outputs, inputs), bytes) = (weights.dims2().unwrap(), Bytes::aligned(&precision.pack(weights).unwrap()));
    backend.matrix(PackedMatrix::new(precision, outputs, inputs, bytes).unwrap()).unwrap()
}

fn gated_matrix<B: Backend>(backend: &B, precision: Precision, gate: &Tensor, up: &Tensor) -> B::Matrix {
    let ((outputs, inputs), bytes) = (gate.dims2().unwrap(), Bytes::aligned(&precision.pack_gated(gate, up).unwrap()));
    backend.matrix(PackedMatrix::new(precision, 2 * outputs, inputs, bytes).unwrap()).unwrap()
}

fn times(x: &Tensor, weights: &Tensor) -> Tensor {
    x.matmul(&weights.t().unwrap()).unwrap()
}

fn rows(tensor: &Tensor) -> Vec<Vec<f32>> {
    tensor.to_device(&Device::Cpu).unwrap().to_dtype(DType::F32).unwrap().to_vec2().unwrap()
}

/// Holds every row to the tolerance, relative to a typical row, so that one bad row cannot hide in the mean.
#[track_caller]
fn assert_close(found: &Tensor, wanted: &Tensor, tolerance: f32) {
    assert_eq!(found.dims(), wanted.dims());
    let (found, wanted) = (rows(found), rows(wanted));
    let typical = (wanted.iter().flatten().map(|x| x * x).sum::<f32>() / wanted.len() as f32).sqrt();
    for (row, (found, wanted)) in found.iter().zip(&wanted).enumerate() {
        let error = found.iter().zip(wanted).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt() / typical;
        assert!(error <= tolerance, "row {row} is off by {error}, more than {tolerance}");
    }
}

fn products_match_on_awkward_sizes(backend: &impl Backend) {
    let mut random = Random::new();
    for (count, inputs, outputs) in
        [(1, 32, 32), (5, 300, 96), (7, 256, 67), (13, 777, 130), (271, 512, 160), (2, 2560, 64)]
    {
        let (x, norm) = (random.tensor(&[count, inputs], 3.0), random.norm(inputs));
        let [weights, up] = [(); 2].map(|()| random.tensor(&[outputs, inputs], (inputs as f32).sqrt().recip()));
        let residual = random.tensor(&[count, outputs], 1.0);
        let (x_on, norm_on, normal) = (on(backend, &x), norm_on(backend, &norm), reference::norm(&x, &norm).unwrap());
        for (precision, tolerance) in [(Precision::F32, 1e-5), (Precision::Bf16, 5e-3), (Precision::Int8, 0.016)] {
            let packed = matrix(backend, precision, &weights);
            assert_close(&backend.project(&x_on, &norm_on, &packed).unwrap(), &times(&normal, &weights), tolerance);

            let mut sum = on(backend, &residual);
            backend.accumulate(&mut sum, &x_on, &packed).unwrap();
            assert_close(&sum, &(&residual + times(&x, &weights)).unwrap(), tolerance);

            if outputs.is_multiple_of(PackedMatrix::GATED_STEP) {
                let packed = gated_matrix(backend, precision, &weights, &up);
                let wanted = (times(&normal, &weights).silu().unwrap() * times(&normal, &up)).unwrap();
                assert_close(&backend.project_gated(&x_on, &norm_on, &packed).unwrap(), &wanted, 2.0 * tolerance);
            }
        }
    }
}

/// Each is larger than the buffers through which CUDA uploads, and nothing waits for the device between them.
fn large_matrices_arrive_whole_when_loaded_back_to_back(backend: &impl Backend) {
    let mut random = Random::new();
    let (x, weights) = (random.tensor(&[1, 1024], 1.0), [(); 2].map(|()| random.tensor(&[1088, 1024], 1.0)));
    let loaded = weights.each_ref().map(|weights| matrix(backend, Precision::F32, weights));
    for (loaded, weights) in loaded.iter().zip(&weights) {
        let mut sum = on(backend, &Tensor::zeros((1, 1088), DType::F32, &Device::Cpu).unwrap());
        backend.accumulate(&mut sum, &on(backend, &x), loaded).unwrap();
        assert_close(&sum, &times(&x, weights), 1e-5);
    }
}

/// The largest sums arise when both operands are the same after rotation. Any saturation or overflow shows here.
fn int8_survives_operands_that_line_up(backend: &impl Backend) {
    let patterns: [fn(usize) -> f32; 7] = [
        |_| 1.0,
        |_| -1.0,
        |i| if i % 2 == 0 { 1.0 } else { -1.0 },
        |i| f32::from(i < 2),
        |i| f32::from(i % 32 < 6),
        |i| f32::from(i % 4 == 0),
        |_| 0.0,
    ];
    let basis: Vec<[f32; GROUP]> = (0..GROUP).map(|i| rotate(&[vec![0.0; i], vec![1.0]].concat())).collect();
    let unrotated = patterns.iter().flat_map(|pattern| {
        basis.iter().map(move |column| column.iter().enumerate().map(|(i, weight)| weight * pattern(i)).sum::<f32>())
    });
    let x = Tensor::from_iter(unrotated, &Device::Cpu).unwrap().reshape((patterns.len(), GROUP)).unwrap();
    let wanted = x.matmul(&x.t().unwrap()).unwrap();
    let mut found = on(backend, &wanted.zeros_like().unwrap());
    backend.accumulate(&mut found, &on(backend, &x), &matrix(backend, Precision::Int8, &x)).unwrap();
    for (found, wanted) in rows(&found).concat().into_iter().zip(rows(&wanted).concat()) {
        assert!((found - wanted).abs() <= 0.025 * wanted.abs() + 1e-3, "{found} for {wanted}");
    }

    let norm = Norm { weight: Tensor::ones(GROUP, DType::F32, &Device::Cpu).unwrap(), eps: 1e-6 };
    let weights = x.pad_with_zeros(0, 0, PackedMatrix::GATED_STEP - patterns.len()).unwrap();
    let sums = reference::norm(&x, &norm).unwrap().matmul(&weights.t().unwrap()).unwrap();
    let packed = gated_matrix(backend, Precision::Int8, &weights, &weights);
    let found = backend.project_gated(&on(backend, &x), &norm_on(backend, &norm), &packed).unwrap();
    assert_close(&found, &(sums.silu().unwrap() * sums).unwrap(), 0.05);
}

/// Trained models have a few such values. They must pass from the gate to the next product, among ordinary ones.
fn products_survive_values_beyond_the_range_of_f16(backend: &impl Backend) {
    let mut random = Random::new();
    let (x, norm) = (random.tensor(&[3, 256], 1e6), random.norm(256));
    let [gate, up, down] = [30.0, 30.0, 0.1].map(|spread| random.tensor(&[256, 256], spread));
    let normal = reference::norm(&x, &norm).unwrap();
    let inner = (times(&normal, &gate).silu().unwrap() * times(&normal, &up)).unwrap();
    assert!(rows(&inner).concat().iter().any(|value| *value > 4.0 * half::f16::MAX.to_f32()));
    for (precision, tolerance) in [(Precision::Bf16, 0.01), (Precision::Int8, 0.03)] {
        let (mut sum, gated) = (on(backend, &x), gated_matrix(backend, precision, &gate, &up));
        let found = backend.project_gated(&sum, &norm_on(backend, &norm), &gated).unwrap();
        backend.accumulate(&mut sum, &found, &matrix(backend, precision, &down)).unwrap();
        let added = (sum.to_device(&Device::Cpu).unwrap() - &x).unwrap();
        assert_close(&added, &times(&inner, &down), tolerance);
    }
}

fn a_row_does_not_depend_on_its_batch<B: Tested>(backend: &B) {
    let mut random = Random::new();
    let (x, norm) = (on(backend, &random.tensor(&[50, 512], 1.0)), norm_on(backend, &random.norm(512)));
    let weights = matrix(backend, Precision::Int8, &random.tensor(&[128, 512], 0.1));
    let together = backend.project(&x, &norm, &weights).unwrap();
    for row in [0, 17, 49] {
        let alone = backend.project(&x.narrow(0, row, 1).unwrap(), &norm, &weights).unwrap();
        assert_close(&alone, &together.narrow(0, row, 1).unwrap(), B::BATCH_TOLERANCE);
    }
}

/// States shorter than the convolution, lengths around every block size, and a state with no branch.
fn packing() -> Packing {
    let mut packing = Packing::default();
    packing.push(1, [1, 5]);
    packing.push(67, [2, 17, 65]);
    packing.push(2, [16]);
    packing.push(13, []);
    packing
}

fn delta_net_matches_with_forks<B: Tested>(backend: &B) {
    let mut random = Random::new();
    // The last layer's heads forget nearly everything at each token.
    for (key_heads, value_heads, key_dim, value_dim, log_rate) in
        [(2, 4, 128, 128, -2.0), (1, 3, 32, 96, -2.0), (1, 2, 32, 32, 3.0)]
    {
        let channels = 2 * key_heads * key_dim + value_heads * value_dim;
        let layer = DeltaNet {
            key_heads,
            value_heads,
            key_dim,
            value_dim,
            conv: random.tensor(&[4, channels], 0.5),
            decay_rate: (random.tensor(&[value_heads], 1.0) + log_rate).unwrap().exp().unwrap(),
            dt_bias: random.tensor(&[value_heads], 1.0),
            norm: random.norm(value_dim),
        };
        let projected = random.tensor(&[packing().rows(), channels + layer.value_width()], 1.0);
        // Exact in every type, so that the reference reads the same values.
        let projected = projected.to_dtype(DType::F16).unwrap().to_dtype(DType::F32).unwrap();
        let gates = random.tensor(&[packing().rows(), 2 * value_heads], 2.0);
        let both = Tensor::cat(&[&projected, &gates], 1).unwrap();
        let wanted = reference::each_row_alone(&both, &packing(), |rows| reference::delta_net(rows, &layer)).unwrap();
        let layer = DeltaNet {
            conv: on(backend, &layer.conv),
            decay_rate: on(backend, &layer.decay_rate),
            dt_bias: on(backend, &layer.dt_bias),
            norm: norm_on(backend, &layer.norm),
            ..layer
        };
        let plan = backend.plan(packing(), ROTARY).unwrap();
        for &(dtype, tolerance) in B::MIXER_TYPES {
            let projected = on(backend, &projected.to_dtype(dtype).unwrap());
            let found = backend.delta_net(&projected, &on(backend, &gates), &layer, &plan);
            assert_close(&found.unwrap(), &wanted, tolerance);
        }
    }
}

fn assert_attention_matches<B: Tested>(backend: &B, packing: &Packing, [heads, kv_heads, head_dim]: [usize; 3]) {
    let mut random = Random::new();
    let (query_norm, key_norm) = (random.norm(head_dim), random.norm(head_dim));
    let layer = Attention { heads, kv_heads, head_dim, query_norm, key_norm };
    let projected = random.tensor(&[packing.rows(), 2 * (heads + kv_heads) * head_dim], 1.0);
    let wanted =
        reference::each_row_alone(&projected, packing, |rows| reference::attention(rows, &layer, ROTARY)).unwrap();
    let (query_norm, key_norm) = (norm_on(backend, &layer.query_norm), norm_on(backend, &layer.key_norm));
    let (layer, plan) = (Attention { query_norm, key_norm, ..layer }, backend.plan(packing.clone(), ROTARY).unwrap());
    for &(dtype, tolerance) in B::MIXER_TYPES {
        let found = backend.attention(&on(backend, &projected.to_dtype(dtype).unwrap()), &layer, &plan);
        assert_close(&found.unwrap(), &wanted, tolerance);
    }
}

fn attention_matches_with_forks(backend: &impl Tested) {
    assert_attention_matches(backend, &packing(), [4, 2, 256]);
    assert_attention_matches(backend, &packing(), [5, 1, 64]);
}

/// A GPU cuts these into several products, one of them in the middle of a branch.
fn attention_matches_on_long_rows(backend: &impl Tested) {
    let mut packing = Packing::default();
    packing.push(3, [2]);
    packing.push(750, [30, 9]);
    packing.push(5, [1]);
    assert_attention_matches(backend, &packing, [4, 2, 64]);
}
