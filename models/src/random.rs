//! Weights for where only the arithmetic matters: benchmarks, and the case that a GPU must pass.

use std::collections::{HashMap, hash_map::Entry};

use candle_core::{Device, Tensor};
use clear_head_kernels::{Bytes, PackedMatrix, Precision};

use crate::{Config, Part, Result, Role, Weights};

/// The same on every run. Packs each shape once, but gives each layer its own copy, so that no cache is flattered.
pub struct RandomWeights {
    precision: Precision,
    packed: HashMap<(Role, Vec<usize>), Vec<u8>>,
}

/// Evenly spread over `low..high`.
pub(crate) fn uniform(mut seed: u64, low: f32, high: f32, shape: &[usize]) -> Result<Tensor> {
    let values = std::iter::repeat_with(|| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * (seed >> 40) as f32 / (1 << 24) as f32
    });
    Ok(Tensor::from_iter(values.take(shape.iter().product()), &Device::Cpu)?.reshape(shape)?)
}

fn seed(name: &str) -> u64 {
    crc32fast::hash(name.as_bytes()).into()
}

impl RandomWeights {
    pub fn new(config: &Config, precision: Precision) -> Result<Self> {
        let mut packed = HashMap::new();
        for part in Part::all(config).filter(|part| part.precision(precision).is_some()) {
            if let Entry::Vacant(entry) = packed.entry((part.role, part.shape())) {
                let bound = (3.0 / part.shape()[1] as f32).sqrt();
                let sources = part.sources.iter().map(|(name, shape)| uniform(seed(name), -bound, bound, shape));
                entry.insert(part.pack(&sources.collect::<Result<Vec<_>>>()?, precision)?);
            }
        }
        Ok(Self { precision, packed })
    }
}

impl Weights for RandomWeights {
    fn precision(&self) -> Precision {
        self.precision
    }

    fn matrix(&self, part: &Part) -> Result<PackedMatrix> {
        let (stored, shape) = (part.precision(self.precision).expect("the part is a matrix"), part.shape());
        Ok(PackedMatrix::new(stored, shape[0], shape[1], Bytes::aligned(&self.packed[&(part.role, part.shape())]))?)
    }

    fn floats(&self, part: &Part) -> Result<Tensor> {
        let (low, high) = match part.role {
            Role::Conv | Role::DtBias => (-1.0, 1.0),
            Role::DecayRate => (0.01, 1.0),
            _ => (0.5, 1.5),
        };
        uniform(seed(part.name()), low, high, &part.shape())
    }
}
