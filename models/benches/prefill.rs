//! Prefill latency at Kev-4b's shape, on random weights. `KEV_DEVICE` and `KEV_PRECISION` choose what is timed.

use std::{env, time::Duration};

use candle_core::{Device, Tensor};
use clear_head_models::{Backbone, Branch, Config, Encoded, Pass, Precision, RandomWeights, place};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// About as many different tokens as a long session has.
const VOCABULARY: u32 = 2048;

/// A state and one three-way question, `tokens` in all.
fn request(tokens: usize) -> Encoded {
    let state = (64..tokens).map(|_| rand::random_range(0..VOCABULARY)).collect();
    Encoded { state, branches: vec![Branch { ids: vec![0; 64], read_out: vec![40, 51, 62, 63] }] }
}

fn run(backbone: &dyn Backbone, mut requests: &[Encoded], embedding: &Tensor) {
    while !requests.is_empty() {
        let (pass, count) = Pass::pack(requests, backbone.pass_tokens());
        let embed = |ids: &[u32]| Ok(embedding.index_select(&Tensor::new(ids, &Device::Cpu)?, 0)?);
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
        let embedding = Tensor::rand(-1_f32, 1.0, (VOCABULARY as usize, config.hidden_size), &Device::Cpu);
        (backbone, embedding.unwrap())
    });

    let mut group = criterion.benchmark_group("prefill");
    group.sampling_mode(SamplingMode::Flat).sample_size(10).warm_up_time(Duration::from_millis(1));
    let mut cases = vec![
        ("one claim", vec![request(256)]),
        ("18 claims", vec![request(160); 18]),
        ("128 tokens", vec![request(128)]),
        ("512 tokens", vec![request(512)]),
        ("2048 tokens", vec![request(2048)]),
    ];
    // Sizes for a GPU.
    if cfg!(any(feature = "cuda", feature = "metal")) {
        cases.push(("18 claims of 600 tokens", (0..18).map(|_| request(600)).collect()));
        cases.push(("2400 tokens", vec![request(2400)]));
    }
    for (name, requests) in cases {
        group.throughput(Throughput::Elements(requests.iter().map(Encoded::tokens).sum::<usize>() as u64));
        group.bench_function(name, |bencher| {
            let (backbone, embedding) = &*loaded;
            bencher.iter(|| run(&**backbone, &requests, embedding));
        });
    }
}

criterion_group!(benches, prefill);
criterion_main!(benches);
