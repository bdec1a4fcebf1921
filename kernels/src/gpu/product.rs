//! Matrix products: a kernel that scales the input's rows, the library's product, and a kernel that finishes it.
//!
//! Scaling each row to a fixed range is what int8 needs, and it also keeps every `f16` sum from overflowing.

use candle_core::{DType, Result, Tensor};

use super::{
    Api, Gpu, activations,
    driver::{
        Arg::{Float, In, Out},
        Kernel, THREADS,
    },
    floats, kind, uint,
};
use crate::{
    Backend, Norm, PackedMatrix, Precision,
    backend::{check_rows, rows_of},
    matrix::{Int8Block, PANEL},
};

/// Inputs that one block unpacks.
const UNPACKED_INPUTS: usize = 64;

pub struct Matrix {
    precision: Precision,
    outputs: usize,
    inputs: usize,
    /// The type in which both operands are multiplied.
    operand: DType,
    values: Values,
    /// One for each output, padded to whole panels.
    scales: Tensor,
}

enum Values {
    Panels(Tensor),
    Rows(Tensor),
}

#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Store,
    Add(&'a Tensor),
    Gate,
}

/// What the stored values are multiplied by, exactly, as they are unpacked.
fn unpacking_factor(precision: Precision, operand: DType) -> f32 {
    if (precision, operand) == (Precision::Int8, DType::F16) { 1.0 / 128.0 } else { 1.0 }
}

impl Matrix {
    pub(super) fn new(gpu: &Gpu, packed: PackedMatrix) -> Result<Self> {
        let PackedMatrix { precision, outputs, inputs, .. } = packed;
        // Unlike bf16, f16 is fast on every card and every Mac.
        let operand = match (precision, gpu.api) {
            (Precision::F32, _) => DType::F32,
            (Precision::Int8, Api::Cuda) => DType::U8,
            (Precision::Int8, Api::Metal) | (Precision::Bf16, _) => DType::F16,
        };
        let scales = if precision == Precision::Int8 {
            let stored = (0..packed.panels()).flat_map(|panel| packed.panel::<Int8Block>(panel).1);
            stored.map(|scale| scale / unpacking_factor(precision, operand)).collect()
        } else {
            vec![1.0; packed.panels() * PANEL]
        };
        let (scales, values) = (Tensor::new(scales, gpu.device())?, Values::Panels(gpu.driver.upload(packed.bytes)?));
        let mut matrix = Self { precision, outputs, inputs, operand, values, scales };
        if gpu.api == Api::Cuda {
            matrix.values = Values::Rows(matrix.rows(gpu)?);
        }
        Ok(matrix)
    }

    /// The outputs and the inputs, with their padding.
    fn padded(&self) -> (usize, usize) {
        (self.outputs.next_multiple_of(PANEL), self.inputs.next_multiple_of(self.precision.block_depth()))
    }

    fn rows(&self, gpu: &Gpu) -> Result<Tensor> {
        let panels = match &self.values {
            Values::Rows(rows) => return Ok(rows.clone()),
            Values::Panels(panels) => panels,
        };
        let stored = match self.precision {
            Precision::Int8 => DType::U8,
            Precision::Bf16 => DType::BF16,
            Precision::F32 => DType::F32,
        };
        let (outputs, depth) = self.padded();
        let rows = gpu.empty((outputs, depth), self.operand)?;
        let args = [
            In(panels),
            kind(stored)?,
            uint(self.precision.packed_bytes(PANEL, self.inputs)),
            Float(unpacking_factor(self.precision, self.operand)),
            Out(&rows),
            kind(self.operand)?,
            uint(depth),
        ];
        // SAFETY: `PackedMatrix::new` checked that the bytes hold this many panels of this depth.
        unsafe { gpu.launch(Kernel::Unpack, (depth / UNPACKED_INPUTS, outputs / PANEL), &args)? };
        Ok(rows)
    }

    /// `x` as this matrix's other operand, and the scale of each of its rows.
    fn scale_rows(&self, gpu: &Gpu, x: &Tensor, norm: Option<&Norm>) -> Result<(Tensor, Tensor)> {
        let (rows, depth) = (rows_of(x, self.inputs)?, self.padded().1);
        let (operand, scales) = (gpu.empty((rows, depth), self.operand)?, gpu.empty(rows, DType::F32)?);
        let args = [
            In(x),
            activations(x)?,
            uint(self.inputs),
            uint(norm.is_some().into()),
            norm.map_or(Ok(In(&gpu.signs)), |norm| floats(&norm.weight, &[self.inputs]))?,
            Float(norm.map_or(0.0, |norm| norm.eps)),
            uint((self.precision == Precision::Int8).into()),
            In(&gpu.signs),
            Float(if self.operand == DType::U8 { 127.0 } else { 1.0 }),
            Out(&operand),
            kind(self.operand)?,
            uint(depth),
            Out(&scales),
        ];
        // SAFETY: the inputs' shapes are checked above. Without a norm, what stands in for its weight is not read.
        unsafe { gpu.launch(Kernel::ScaleRows, (rows, 1), &args)? };
        Ok((operand, scales))
    }

    pub(super) fn multiply(&self, gpu: &Gpu, x: &Tensor, norm: Option<&Norm>, ending: Ending) -> Result<Tensor> {
        let (operand, row_scales) = self.scale_rows(gpu, x, norm)?;
        let sums = gpu.driver.product(&operand, &self.rows(gpu)?.t()?)?;
        let (rows, sums_width) = sums.dims2()?;

        let output = |width: usize, narrow: DType| {
            let exact = self.precision == Precision::F32 || !width.is_multiple_of(8);
            gpu.empty((rows, width), if exact { DType::F32 } else { narrow })
        };
        let (ending, out) = match ending {
            Ending::Store => (0, output(self.outputs, DType::F16)?),
            Ending::Add(residual) => (1, check_rows(residual, rows, self.outputs).map(|()| residual.clone())?),
            // A trained MLP has a few outputs that are thousands of times the rest, so range matters more here.
            Ending::Gate => (2, output(sums_width / 2, DType::BF16)?),
        };
        let width = out.dim(1)?;
        let args = [
            In(&sums),
            kind(sums.dtype())?,
            uint(sums_width),
            In(&row_scales),
            In(&self.scales),
            uint(ending),
            Out(&out),
            activations(&out)?,
            uint(rows),
            uint(width),
        ];
        // SAFETY: the sums and the scales are padded to whole panels, and `out` has this shape.
        unsafe { gpu.launch(Kernel::Finish, ((rows * width.div_ceil(8)).div_ceil(THREADS), 1), &args)? };
        Ok(out)
    }
}
