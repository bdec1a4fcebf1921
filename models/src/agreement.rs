//! The small case on which a GPU must agree with the CPU before it is trusted with a model.

use candle_core::Tensor;
use clear_head_kernels::{
    Backend, Precision,
    cpu::{Cpu, Isa},
};
use indexmap::IndexSet;

use crate::{
    Backbone, Branch, Config, Encoded, Error, LayerType, Pass, RandomWeights, Result, qwen::Qwen, random::uniform,
};

/// One narrow layer of each kind. The heads are the model's own size, so that a size the kernels lack shows here.
fn small(model: &Config) -> Config {
    Config {
        hidden_size: 256,
        intermediate_size: 512,
        layer_types: vec![LayerType::LinearAttention, LayerType::FullAttention],
        num_attention_heads: 2,
        num_key_value_heads: 1,
        linear_num_key_heads: 2,
        linear_num_value_heads: 4,
        ..model.clone()
    }
}

/// Two states with two branches each, so that forks and masks count.
fn outputs(backend: impl Backend, config: &Config, weights: &RandomWeights) -> Result<Tensor> {
    let branch = |ids: Vec<u32>| Branch { read_out: (0..ids.len()).collect(), ids };
    let request = |state: u32| Encoded {
        state: (0..state).collect(),
        branches: vec![branch(vec![40, 41, 42]), branch((50..58).collect())],
    };
    let (pass, _) = Pass::pack(&[request(21), request(2)], usize::MAX);
    // Small, so that the outputs are the layers' work and not the input's.
    let embed = |ids: &[u32]| uniform(0, -0.1, 0.1, &[ids.len(), config.hidden_size]);
    Qwen::load(backend, config, weights)?.forward(pass, &embed, None)
}

/// Each row must be within a fraction of its length: several times what rounding explains.
fn compare(found: &Tensor, wanted: &Tensor, precision: Precision) -> Result<()> {
    let limit = match precision {
        Precision::F32 => 1e-3,
        Precision::Bf16 => 0.02,
        Precision::Int8 => 0.2,
    };
    let lengths = |rows: &Tensor| rows.sqr()?.sum(1)?.sqrt();
    let errors = (lengths(&(found - wanted)?)? / lengths(wanted)?)?.to_vec1::<f32>()?;
    if errors.iter().all(|&error| error <= limit) {
        return Ok(());
    }
    Err(Error::Device("its results differ from the CPU's on the built-in case".into()))
}

/// Rounding to bytes could hide a small fault, so the case runs in `f32` as well as in the model's own precision.
pub(crate) fn check(device: &(impl Backend + Clone), model: &Config, precision: Precision) -> Result<()> {
    let config = small(model);
    IndexSet::from([Precision::F32, precision]).into_iter().try_for_each(|precision| {
        let weights = RandomWeights::new(&config, precision)?;
        let wanted = outputs(Cpu::new(Isa::best()), &config, &weights)?;
        compare(&outputs(device.clone(), &config, &weights)?, &wanted, precision)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_agrees() {
        for isa in Isa::available() {
            assert_eq!(check(&Cpu::new(isa), &Config::kev_4b(), Precision::Int8), Ok(()), "{isa}");
        }
    }

    #[test]
    fn a_device_with_wrong_positions_or_a_nan_does_not_agree() {
        let (config, cpu) = (small(&Config::kev_4b()), Cpu::new(Isa::best()));
        let weights = RandomWeights::new(&config, Precision::F32).unwrap();
        let wanted = outputs(cpu, &config, &weights).unwrap();
        let mut other = config.clone();
        other.rope_parameters.partial_rotary_factor = 0.5;
        for found in [outputs(cpu, &other, &weights).unwrap(), (&wanted * f64::NAN).unwrap()] {
            assert!(matches!(compare(&found, &wanted, Precision::F32), Err(Error::Device(_))));
        }
    }
}
