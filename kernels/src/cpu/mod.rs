//! The CPU backend: rayon across cores, and an instruction set chosen at run time within each.

mod ahead;
mod attention;
mod delta_net;
mod disjoint;
mod hadamard;
mod int8;
mod isa;
mod math;
mod product;
mod recurrence;
mod simd;
mod tensor;
mod tile;

use candle_core::{Device, Result, Tensor};
pub use isa::Isa;
use isa::dispatch;
use product::Input;
pub(crate) use tensor::read;
use tensor::{Host, update};

use crate::{
    Attention, Backend, DeltaNet, Norm, PackedMatrix, Packing, Rotary,
    backend::{check_rows, rows_of},
    rotation::GROUP,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    isa: Isa,
}

pub struct Plan {
    packing: Packing,
    rotary_dim: usize,
    rotary_table: Vec<f32>,
}

impl Cpu {
    pub fn new(isa: Isa) -> Self {
        Self { isa }
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }
}

pub(crate) fn rotate(group: &mut [f32; GROUP]) {
    hadamard::rotate(simd::Portable, group);
}

/// Runs `product` on the normalised rows of `x`, and shapes its result.
fn normalised(
    x: &Tensor,
    norm: &Norm,
    weights: &PackedMatrix,
    product: impl FnOnce(Input) -> Vec<f32>,
) -> Result<Tensor> {
    let rows = rows_of(x, weights.inputs)?;
    let (x, weight) = (Host::new(x)?, Host::new(&norm.weight)?);
    Tensor::from_vec(product(Input { values: &x, norm: Some((&weight, norm.eps)) }), (rows, ()), &Device::Cpu)
}

impl Backend for Cpu {
    type Matrix = PackedMatrix;
    type Plan = Plan;

    fn device(&self) -> &Device {
        &Device::Cpu
    }

    fn pass_tokens(&self) -> usize {
        (256 * rayon::current_num_threads()).min(2048)
    }

    fn matrix(&self, packed: PackedMatrix) -> Result<PackedMatrix> {
        Ok(packed)
    }

    fn plan(&self, packing: Packing, rotary: Rotary) -> Result<Plan> {
        Ok(Plan { rotary_dim: rotary.dim, rotary_table: rotary.table(packing.positions()), packing })
    }

    fn project(&self, x: &Tensor, norm: &Norm, weights: &PackedMatrix) -> Result<Tensor> {
        normalised(x, norm, weights, |input| dispatch!(self.isa, kernel => product::project(kernel, input, weights)))
    }

    fn project_gated(&self, x: &Tensor, norm: &Norm, weights: &PackedMatrix) -> Result<Tensor> {
        normalised(
            x,
            norm,
            weights,
            |input| dispatch!(self.isa, kernel => product::gated(kernel.for_gated(), input, weights)),
        )
    }

    fn accumulate(&self, residual: &mut Tensor, x: &Tensor, weights: &PackedMatrix) -> Result<()> {
        check_rows(residual, rows_of(x, weights.inputs)?, weights.outputs)?;
        let x = Host::new(x)?;
        let input = Input { values: &x, norm: None };
        update(
            residual,
            |residual| dispatch!(self.isa, kernel => product::accumulate(kernel, input, weights, residual)),
        )
    }

    fn delta_net(&self, projected: &Tensor, gates: &Tensor, layer: &DeltaNet, plan: &Plan) -> Result<Tensor> {
        let rows = plan.packing.rows();
        check_rows(projected, rows, 2 * layer.key_width() + 2 * layer.value_width())?;
        check_rows(gates, rows, 2 * layer.value_heads)?;
        let inputs = delta_net::Inputs {
            layer,
            projected: &Host::new(projected)?,
            gates: &Host::new(gates)?,
            conv: &Host::new(&layer.conv)?,
            decay_rate: &Host::new(&layer.decay_rate)?,
            dt_bias: &Host::new(&layer.dt_bias)?,
            norm: &Host::new(&layer.norm.weight)?,
        };
        let mixed = dispatch!(self.isa, kernel => inputs.mix(kernel.simd(), &plan.packing));
        Tensor::from_vec(mixed, (rows, layer.value_width()), &Device::Cpu)
    }

    fn attention(&self, projected: &Tensor, layer: &Attention, plan: &Plan) -> Result<Tensor> {
        let rows = plan.packing.rows();
        check_rows(projected, rows, 2 * layer.query_width() + 2 * layer.kv_width())?;
        let inputs = attention::Inputs {
            layer,
            plan,
            projected: &Host::new(projected)?,
            query_norm: &Host::new(&layer.query_norm.weight)?,
            key_norm: &Host::new(&layer.key_norm.weight)?,
        };
        let mixed = dispatch!(self.isa, kernel => inputs.mix(kernel.simd()));
        Tensor::from_vec(mixed, (rows, layer.query_width()), &Device::Cpu)
    }
}
