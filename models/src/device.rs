//! Where the model runs, and why there.

use std::{fmt, str::FromStr};

use clear_head_kernels::cpu::{Cpu, Isa};

use crate::{
    Config, Error, Result, Weights,
    qwen::{Backbone, Qwen},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Cpu,
    /// The CPU, held to one of its instruction sets.
    CpuWith(Isa),
    Cuda,
    Metal,
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::CpuWith(isa) => write!(f, "cpu:{isa}"),
            Self::Cuda => f.write_str("cuda"),
            Self::Metal => f.write_str("metal"),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_ascii_lowercase();
        if let Some(isa) = name.strip_prefix("cpu:") {
            return isa.parse().map(Self::CpuWith);
        }
        let found = [Self::Auto, Self::Cpu, Self::Cuda, Self::Metal].into_iter().find(|it| it.to_string() == name);
        found.ok_or_else(|| "expected auto, cpu, cuda or metal".into())
    }
}

#[derive(Clone, Debug)]
pub struct Placement {
    device: String,
    why: String,
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.device, self.why)
    }
}

/// Loads the layers onto the chosen device.
pub fn place(config: &Config, weights: &dyn Weights, choice: DeviceChoice) -> Result<(Box<dyn Backbone>, Placement)> {
    let (isa, why) = match choice {
        DeviceChoice::Auto => (Isa::best(), "this build has no GPU support"),
        DeviceChoice::Cpu => (Isa::best(), "as KEV_DEVICE asks"),
        DeviceChoice::CpuWith(isa) => (isa, "as KEV_DEVICE asks"),
        DeviceChoice::Cuda | DeviceChoice::Metal => {
            return Err(Error::Device(format!(
                "KEV_DEVICE is {choice}, but this build has no {choice} support; set KEV_DEVICE=cpu, or rebuild with \
                 `cargo install --path . --features {choice}`"
            )));
        }
    };
    let device = format!("CPU, {isa}, {} threads", rayon::current_num_threads());
    Ok((Box::new(Qwen::load(Cpu::new(isa), config, weights)?), Placement { device, why: why.into() }))
}
