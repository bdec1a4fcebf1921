//! Where the model runs, and why there.

use std::{fmt, str::FromStr};

use clear_head_kernels::{
    Backend,
    cpu::{Cpu, Isa},
    gpu::{Api, Gpu},
};

use crate::{
    Config, Error, MAX_ROW_TOKENS, Part, Precision, Result, WORKING_MEMORY, Weights, agreement,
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

impl DeviceChoice {
    /// The kind of GPU that is tried first.
    fn api(self) -> Option<Api> {
        match self {
            Self::Auto => Api::compiled().first().copied(),
            Self::Cpu | Self::CpuWith(_) => None,
            Self::Cuda => Some(Api::Cuda),
            Self::Metal => Some(Api::Metal),
        }
    }

    /// Whether a load takes long enough to be worth starting early.
    pub fn may_use_gpu(self) -> bool {
        self.api().is_some()
    }

    /// Fails if this build lacks the device. It opens nothing.
    pub fn require_support(self) -> Result<()> {
        if self.api().is_none_or(|api| Api::compiled().contains(&api)) {
            return Ok(());
        }
        Err(Error::Device(format!(
            "KEV_DEVICE is {self}, but this build has no {self} support; set KEV_DEVICE=cpu, or rebuild with \
             `cargo install --path . --features {self}`"
        )))
    }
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
    gpu_passed_over: bool,
}

impl Placement {
    /// Why the model is on the CPU although this build has GPU support and nobody asked for the CPU.
    pub fn fallback(&self) -> Option<&str> {
        self.gpu_passed_over.then_some(&self.why)
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.device, self.why)
    }
}

const ASKED: &str = "as KEV_DEVICE asks";

type Placed = (Box<dyn Backbone>, Placement);

/// Loads the layers onto the chosen device.
pub fn place(config: &Config, weights: &dyn Weights, choice: DeviceChoice) -> Result<Placed> {
    let on_cpu = |isa: Isa, why: &str, gpu_passed_over: bool| -> Result<Placed> {
        let device = format!("CPU, {isa}, {} threads", rayon::current_num_threads());
        let placement = Placement { device, why: why.into(), gpu_passed_over };
        Ok((Box::new(Qwen::load(Cpu::new(isa), config, weights)?), placement))
    };
    choice.require_support()?;
    let Some(api) = choice.api() else {
        return match choice {
            DeviceChoice::Auto => on_cpu(Isa::best(), "this build has no GPU support", false),
            DeviceChoice::CpuWith(isa) => on_cpu(isa, ASKED, false),
            _ => on_cpu(Isa::best(), ASKED, false),
        };
    };

    let named = choice != DeviceChoice::Auto;
    // Any other error is the prepared file's, and would stop the CPU too.
    let cause = match on_gpu(api, config, weights, if named { ASKED } else { "the model fits" }) {
        Err(Error::Device(cause) | Error::Compute(cause)) => cause,
        placed => return placed,
    };
    // A shader compiler's complaint runs over many lines.
    let why = format!("the {api} GPU cannot be used: {}", cause.lines().next().unwrap_or_default());
    if named {
        return Err(Error::Device(format!("KEV_DEVICE is {choice}, but {why}; set KEV_DEVICE=auto to allow the CPU")));
    }
    on_cpu(Isa::best(), &why, true)
}

fn on_gpu(api: Api, config: &Config, weights: &dyn Weights, why: &str) -> Result<Placed> {
    let (gpu, precision) = (Gpu::open(api)?, weights.precision());
    let needed = gpu_memory(config, precision, gpu.pass_tokens());
    if gpu.free_memory()? < needed {
        // The exact amount that is free would make a new message on every turn.
        let needed = needed as f64 / f64::from(1 << 30);
        return Err(Error::Device(format!("it lacks the {needed:.1} GiB of free memory that the model needs")));
    }
    // The case runs at every load, so that it also sees a new driver.
    let (check, load) = (|| agreement::check(&gpu, config, precision), || Qwen::load(gpu.clone(), config, weights));
    let (agreed, backbone) = match api {
        // The upload hides its time.
        Api::Cuda => rayon::join(check, load),
        // candle's two pools of buffers would both change one residency set, without a common lock.
        Api::Metal => (check(), load()),
    };
    agreed?;
    let placement = Placement { device: format!("{api}, {}", gpu.name()?), why: why.into(), gpu_passed_over: false };
    Ok((Box::new(backbone?), placement))
}

/// The weights, and room for the longest pass: its widest product's sums, and as much again for what is around them.
fn gpu_memory(config: &Config, precision: Precision, pass_tokens: usize) -> usize {
    let (mut weights, mut widest) = (0, 0);
    for part in Part::all(config) {
        if let (Some(precision), &[outputs, inputs]) = (part.precision(precision), &part.shape()[..]) {
            weights += precision.packed_bytes(outputs, inputs);
            widest = outputs.max(widest);
        }
    }
    weights + pass_tokens.max(MAX_ROW_TOKENS) * 2 * widest * size_of::<f32>() + WORKING_MEMORY as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kev_4b_asks_for_under_5_gib_of_a_small_gpu() {
        assert!((4 << 30..5 << 30).contains(&gpu_memory(&Config::kev_4b(), Precision::Int8, 4096)));
    }
}
