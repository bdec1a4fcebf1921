//! Which device a model lands on, and what the user is told.

use clear_head_models::{Config, DeviceChoice, Error, Precision, RandomWeights, place};

use crate::{gpus, load};

fn narrow() -> Config {
    let mut config = Config { hidden_size: 64, intermediate_size: 64, ..Config::kev_4b() };
    config.layer_types.truncate(1);
    config
}

fn refusal(config: &Config, device: DeviceChoice) -> String {
    match place(config, &RandomWeights::new(&narrow(), Precision::Int8).unwrap(), device) {
        Err(Error::Device(message)) => message,
        other => panic!("{device} gave {:?}", other.map(|(_, placement)| placement)),
    }
}

#[test]
fn auto_takes_a_gpu_if_the_build_has_one() {
    let placement = load(Precision::Int8, DeviceChoice::Auto).placement().clone();
    let wanted = gpus().first().copied().unwrap_or(DeviceChoice::Cpu);
    assert!(placement.to_string().to_lowercase().starts_with(&wanted.to_string()), "{placement}");
    assert_eq!(placement.fallback(), None);
}

#[test]
fn a_named_gpu_that_cannot_hold_the_model_is_an_error() {
    let huge = Config { hidden_size: 1 << 20, intermediate_size: 1 << 20, ..narrow() };
    for device in [DeviceChoice::Cuda, DeviceChoice::Metal] {
        let cause = if gpus().contains(&device) { "GiB of free memory" } else { "--features" };
        let message = refusal(&huge, device);
        assert!(message.starts_with(&format!("KEV_DEVICE is {device}, but")) && message.contains(cause), "{message}");
    }
}

#[test]
fn auto_takes_the_cpu_and_says_why_when_the_built_in_case_fails() {
    let config = Config { linear_key_head_dim: 160, ..narrow() };
    let weights = RandomWeights::new(&config, Precision::Int8).unwrap();
    let (_, placement) = place(&config, &weights, DeviceChoice::Auto).unwrap();
    assert!(placement.to_string().starts_with("CPU"), "{placement}");
    let told = placement.fallback().map(|why| why.contains("GPU cannot be used: the GPU kernels take DeltaNet keys"));
    assert_eq!(told, (!gpus().is_empty()).then_some(true), "{placement}");
}
