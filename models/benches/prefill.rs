//! Prefill latency at Kev-4b's shape, on random weights. `KEV_DEVICE` and `KEV_PRECISION` choose what is timed.

use std::{
    collections::{HashMap, hash_map::Entry},
    env,
    time::Duration,
};

use candle_core::{Device, Tensor};
use clear_head_kernels::{Bytes, PackedMatrix};
use clear_head_models::{Backbone, Branch, Config, Encoded, Part, Pass, Precision, Result, Role, Weights, place};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Packs each shape once, but gives every layer a copy of its own, so that no cache is flattered.
struct RandomWeights {
    precision: Precision,
    packed: HashMap<Vec<usize>, Vec<u8>>,
}

impl RandomWeights {
    fn new(config: &Config, precision: Precision) -> Result<Self> {
        let mut packed = HashMap::new();
        for part in Part::all(config).filter(|part| part.precision(precision).is_some()) {
            if let Entry::Vacant(entry) = packed.entry(part.shape()) {
                let bound = (3.0 / part.shape()[1] as f32).sqrt();
                let sources =
                    part.sources.iter().map(|(_, shape)| Tensor::rand(-bound, bound, &shape[..], &Device::Cpu));
                entry.insert(part.pack(&sources.collect::<Result<Vec<_>, _>>()?, precision)?);
            }
        }
        Ok(Self { precision, packed })
    }
}

impl Weights for RandomWeights {
    fn matrix(&self, part: &Part) -> Result<PackedMatrix> {
        let (shape, precision) = (part.shape(), part.precision(self.precision).unwrap());
        Ok(PackedMatrix::new(precision, shape[0], shape[1], Bytes::aligned(&self.packed[&shape]))?)
    }

    fn floats(&self, part: &Part) -> Result<Tensor> {
        let (low, high) = match part.role {
            Role::Conv | Role::DtBias => (-1_f32, 1.0),
            Role::DecayRate => (0.01, 1.0),
            _ => (0.9, 1.1),
        };
        Ok(Tensor::rand(low, high, part.shape(), &Device::Cpu)?)
    }
}

/// A state and one three-way question, `tokens` in all.
fn request(tokens: usize) -> Encoded {
    Encoded { state: vec![0; tokens - 64], branches: vec![Branch { ids: vec![0; 64], read_out: vec![40, 51, 62, 63] }] }
}

fn run(backbone: &dyn Backbone, mut requests: &[Encoded], embedding: &Tensor) {
    while !requests.is_empty() {
        let (pass, count) = Pass::pack(requests, backbone.pass_tokens());
        let embed = |ids: &[u32]| Ok(embedding.narrow(0, 0, ids.len())?.force_contiguous()?);
        std::hint::black_box(backbone.forward(pass, &embed, None).unwrap());
        requests = &requests[count..];
    }
}

fn prefill(criterion: &mut Criterion) {
    let config = Config::kev_4b();
    let loaded = std::cell::LazyCell::new(|| {
        let precision = env::var("KEV_PRECISION").map_or(Precision::Int8, |name| name.parse().unwrap());
        let device = env::var("KEV_DEVICE").map(|name| name.parse().unwrap()).unwrap_or_default();
        let (backbone, placement) = place(&config, &RandomWeights::new(&config, precision).unwrap(), device).unwrap();
        println!("{precision} on {placement}");
        let embedding = Tensor::rand(-1_f32, 1.0, (backbone.pass_tokens().max(4096), config.hidden_size), &Device::Cpu);
        (backbone, embedding.unwrap())
    });

    let mut group = criterion.benchmark_group("prefill");
    group.sampling_mode(SamplingMode::Flat).sample_size(10).warm_up_time(Duration::from_millis(1));
    for (name, requests) in [
        ("one claim", vec![request(256)]),
        ("18 claims", vec![request(160); 18]),
        ("128 tokens", vec![request(128)]),
        ("512 tokens", vec![request(512)]),
        ("2048 tokens", vec![request(2048)]),
    ] {
        group.throughput(Throughput::Elements(requests.iter().map(Encoded::tokens).sum::<usize>() as u64));
        group.bench_function(name, |bencher| {
            let (backbone, embedding) = &*loaded;
            bencher.iter(|| run(&**backbone, &requests, embedding));
        });
    }
}

criterion_group!(benches, prefill);
criterion_main!(benches);
