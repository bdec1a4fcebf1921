//! The main kernels at Kev-4b's shape. A product's throughput counts operations; a mixer's counts tokens.

use std::time::Duration;

use candle_core::{Device, Tensor};
use clear_head_kernels::{
    Attention, Backend, Bytes, DeltaNet, Norm, PackedMatrix, Packing, Precision, Rotary,
    cpu::{Cpu, Isa},
    gpu::{Api, Gpu},
};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const HIDDEN: usize = 2560;
const INNER: usize = 9216;

fn bench_backend(criterion: &mut Criterion, name: &str, backend: &impl Backend) {
    let on_cpu = |shape: &[usize]| Tensor::rand(-1_f32, 1.0, shape, &Device::Cpu).unwrap();
    let random = |shape: &[usize]| on_cpu(shape).to_device(backend.device()).unwrap();
    let norm = |width| Norm { weight: random(&[width]), eps: 1e-6 };
    let matrix = |precision, outputs, inputs, bytes: Vec<u8>| {
        backend.matrix(PackedMatrix::new(precision, outputs, inputs, Bytes::aligned(&bytes)).unwrap()).unwrap()
    };
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    let mut bench = |name: String, elements: usize, run: &mut dyn FnMut() -> candle_core::Result<()>| {
        group.throughput(Throughput::Elements(elements as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| run().and_then(|()| backend.device().synchronize()).unwrap());
        });
    };

    for (precision, rows) in [(Precision::Int8, &[64, 512, 2000][..]), (Precision::Bf16, &[512])] {
        let (weights, norm) = (on_cpu(&[INNER, HIDDEN]), norm(HIDDEN));
        let up = matrix(precision, 2 * INNER, HIDDEN, precision.pack_gated(&weights, &weights).unwrap());
        let down = matrix(precision, HIDDEN, INNER, precision.pack(&weights.t().unwrap()).unwrap());
        for &rows in rows {
            let (mut x, operations) = (random(&[rows, HIDDEN]), 2 * rows * HIDDEN * INNER);
            let gated = |x: &Tensor| backend.project_gated(x, &norm, &up);
            bench(format!("{precision} gate and up/{rows}"), 2 * operations, &mut || gated(&x).map(drop));
            let inner = random(&[rows, INNER]);
            bench(format!("{precision} down/{rows}"), operations, &mut || backend.accumulate(&mut x, &inner, &down));
        }
    }

    let delta_net = DeltaNet {
        key_heads: 16,
        value_heads: 32,
        key_dim: 128,
        value_dim: 128,
        conv: random(&[4, 8192]),
        decay_rate: on_cpu(&[32]).abs().unwrap().to_device(backend.device()).unwrap(),
        dt_bias: random(&[32]),
        norm: norm(128),
    };
    let attention = Attention { heads: 16, kv_heads: 4, head_dim: 256, query_norm: norm(256), key_norm: norm(256) };
    // A mixer's rows come from a product, so that they have the type that it gives them.
    let projected = |rows, width| {
        let weights = matrix(Precision::Int8, width, 256, Precision::Int8.pack(&on_cpu(&[width, 256])).unwrap());
        backend.project(&random(&[rows, 256]), &norm(256), &weights).unwrap()
    };
    for rows in [512, 2048] {
        let mut packing = Packing::default();
        packing.push(rows - 64, [64]);
        let plan = backend.plan(packing, Rotary { dim: 64, theta: 1e7 }).unwrap();
        let (input, gates) = (projected(rows, 12_288), random(&[rows, 64]));
        let mut mix = || backend.delta_net(&input, &gates, &delta_net, &plan).map(drop);
        bench(format!("delta net/{rows}"), rows, &mut mix);
        let input = projected(rows, 10_240);
        bench(format!("attention/{rows}"), rows, &mut || backend.attention(&input, &attention, &plan).map(drop));
    }
}

fn kernels(criterion: &mut Criterion) {
    for isa in Isa::available() {
        bench_backend(criterion, &isa.to_string(), &Cpu::new(isa));
    }
    for api in Api::compiled() {
        bench_backend(criterion, &api.to_string(), &Gpu::open(api).unwrap());
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
