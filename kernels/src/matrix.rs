//! Weights as they are stored: panels of 64 outputs, each a run of blocks that fit the first-level cache.

use std::{fmt, ops::Range, str::FromStr, sync::Arc};

use bytemuck::Pod;
use candle_core::{Result, Tensor, bail};
use half::bf16;
use rayon::prelude::*;

use crate::rotation::{GROUP, rotate};

/// Outputs per panel.
pub(crate) const PANEL: usize = 64;
/// Inputs per block of floats.
pub(crate) const FLOAT_DEPTH: usize = 64;
/// Inputs that one dot-product instruction sums.
pub(crate) const QUAD: usize = 4;

/// Inputs that AVX2 sums in 16 bits. They fall into two chains: each quad's first pair, and its second.
pub(crate) const SPAN: usize = 16;
/// A longer span is faster and a little coarser. Qwen3.5 tolerates that best in its MLP's gate and input.
pub(crate) const GATED_SPAN: usize = 32;
/// No chain of int8 weights is longer than this as a vector, which is what keeps those sums from overflowing.
pub(crate) const MAX_CHAIN_LENGTH: f32 = 200.0;
/// How much rounding can lengthen a chain: a half in each of at most 16 places.
pub(crate) const CHAIN_ROUNDING: f32 = 2.0;

/// `[quad][output][input]`: rotated weights, plus 128.
pub(crate) type Int8Block = [[[u8; QUAD]; PANEL]; GROUP / QUAD];
/// `[input][output]`
pub(crate) type FloatBlock<T = f32> = [[T; PANEL]; FLOAT_DEPTH];

/// How the large matrices are stored. Sums, norms and the recurrent state are always `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Int8,
    Bf16,
    F32,
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Int8 => "int8",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
        })
    }
}

impl FromStr for Precision {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let known = [Self::Int8, Self::Bf16, Self::F32];
        let found = known.into_iter().find(|precision| precision.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| "expected auto, int8, bf16 or f32".into())
    }
}

impl Precision {
    pub(crate) fn block_depth(self) -> usize {
        if self == Self::Int8 { GROUP } else { FLOAT_DEPTH }
    }

    fn panel_bytes(self, inputs: usize) -> usize {
        let weights = PANEL * inputs.next_multiple_of(self.block_depth());
        match self {
            Self::Int8 => weights + PANEL * size_of::<f32>(),
            Self::Bf16 => weights * size_of::<bf16>(),
            Self::F32 => weights * size_of::<f32>(),
        }
    }

    /// The size of a packed `[outputs, inputs]` matrix.
    pub fn packed_bytes(self, outputs: usize, inputs: usize) -> usize {
        outputs.div_ceil(PANEL) * self.panel_bytes(inputs)
    }

    /// Packs an `f32` matrix of shape `[outputs, inputs]`.
    pub fn pack(self, weights: &Tensor) -> Result<Vec<u8>> {
        self.pack_with::<SPAN>(weights)
    }

    /// Packs a gated MLP's two matrices as one, so that each panel holds 32 gates and then their 32 inputs.
    pub fn pack_gated(self, gate: &Tensor, up: &Tensor) -> Result<Vec<u8>> {
        let (outputs, inputs) = gate.dims2()?;
        let half_panels = (outputs / (PANEL / 2), PANEL / 2 * inputs);
        let interleaved = Tensor::cat(&[gate.reshape(half_panels)?, up.reshape(half_panels)?], 1)?;
        self.pack_with::<GATED_SPAN>(&interleaved.reshape((2 * outputs, inputs))?)
    }

    fn pack_with<const SPAN: usize>(self, weights: &Tensor) -> Result<Vec<u8>> {
        let (outputs, inputs) = weights.dims2()?;
        let mut packed = vec![0; self.packed_bytes(outputs, inputs)];
        let (panels, weights) = (packed.par_chunks_mut(self.panel_bytes(inputs)), weights.contiguous()?);
        crate::cpu::read(&weights, |weights| {
            panels.zip(weights.par_chunks(PANEL * inputs)).for_each(|(panel, rows)| match self {
                Self::Int8 => pack_int8::<SPAN>(rows, inputs, panel),
                Self::Bf16 => pack_floats(rows, inputs, panel, |weight| bf16::from_f32(weight).to_ne_bytes()),
                Self::F32 => pack_floats(rows, inputs, panel, f32::to_ne_bytes),
            });
        })?;
        Ok(packed)
    }
}

fn pack_floats<const N: usize>(rows: &[f32], inputs: usize, panel: &mut [u8], encode: impl Fn(f32) -> [u8; N]) {
    let cells = panel.as_chunks_mut().0;
    for (output, row) in rows.chunks(inputs).enumerate() {
        for (input, &weight) in row.iter().enumerate() {
            cells[input * PANEL + output] = encode(weight);
        }
    }
}

/// An int8 panel is its blocks, then one scale per output.
fn pack_int8<const SPAN: usize>(rows: &[f32], inputs: usize, panel: &mut [u8]) {
    let (blocks, scales) = panel.split_at_mut(panel.len() - PANEL * size_of::<f32>());
    blocks.fill(128);
    let (quads, scales) = (blocks.as_chunks_mut::<QUAD>().0, scales.as_chunks_mut().0);
    for (output, row) in rows.chunks(inputs).enumerate() {
        let rotated: Vec<[f32; GROUP]> = row.chunks(GROUP).map(rotate).collect();
        let scale = row_scale::<SPAN>(rotated.as_flattened());
        let inverse = scale.recip();
        for (quad, weights) in rotated.as_flattened().as_chunks::<QUAD>().0.iter().enumerate() {
            quads[quad * PANEL + output] = weights.map(|weight| round_to_i8(weight * inverse).cast_unsigned() ^ 128);
        }
        scales[output] = scale.to_ne_bytes();
    }
}

fn row_scale<const SPAN: usize>(row: &[f32]) -> f32 {
    let mut longest = 0_f32;
    for span in row.as_chunks::<SPAN>().0 {
        let mut squares = [0.0; QUAD];
        for quad in span.as_chunks::<QUAD>().0 {
            squares = std::array::from_fn(|i| squares[i] + quad[i] * quad[i]);
        }
        longest = longest.max(squares[0] + squares[1]).max(squares[2] + squares[3]);
    }
    int8_scale(row).max(longest.sqrt() / (MAX_CHAIN_LENGTH - CHAIN_ROUNDING))
}

/// The step that maps the largest of `values` to 127. It is never zero.
#[inline(always)]
pub(crate) fn int8_scale(values: &[f32]) -> f32 {
    // Magnitudes order as their bits do, and an integer maximum vectorises.
    let largest = values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits()));
    (f32::from_bits(largest) / 127.0).max(1e-20)
}

/// Adding 1.5 · 2²³ leaves the nearest integer in the low bits, without a cast's range checks.
#[inline(always)]
pub(crate) fn round_to_i8(value: f32) -> i8 {
    ((value + 12_582_912.0).to_bits() as u8).cast_signed()
}

/// A part of a shared buffer, usually of a mapped file.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(owner) }
    }

    /// A copy that starts on a cache line, as every blob of a prepared file does.
    pub fn aligned(bytes: &[u8]) -> Self {
        let mut padded = Vec::<u8>::with_capacity(bytes.len() + 64);
        let start = padded.as_ptr().align_offset(64);
        padded.resize(start, 0);
        padded.extend_from_slice(bytes);
        Self { range: start..padded.len(), owner: Arc::new(padded) }
    }

    /// `None` if `range` is out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        Some(Self { owner: self.owner.clone(), range: self.range.start + range.start..self.range.start + range.end })
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

/// The result of [`Precision::pack`], with its shape.
#[derive(Clone)]
pub struct PackedMatrix {
    pub(crate) precision: Precision,
    pub(crate) outputs: usize,
    pub(crate) inputs: usize,
    pub(crate) bytes: Bytes,
}

impl PackedMatrix {
    /// A gated MLP's width must be a multiple of this.
    pub const GATED_STEP: usize = PANEL / 2;

    pub fn new(precision: Precision, outputs: usize, inputs: usize, bytes: Bytes) -> Result<Self> {
        if bytes.len() != precision.packed_bytes(outputs, inputs) || !bytes.as_ptr().addr().is_multiple_of(4) {
            bail!("{} bytes do not hold an aligned {outputs} × {inputs} matrix at {precision}", bytes.len());
        }
        Ok(Self { precision, outputs, inputs, bytes })
    }

    pub(crate) fn panels(&self) -> usize {
        self.outputs.div_ceil(PANEL)
    }

    /// A panel's blocks, and its scales if it has any.
    pub(crate) fn panel<Block: Pod>(&self, index: usize) -> (&[Block], &[f32]) {
        let size = self.precision.panel_bytes(self.inputs);
        let (blocks, scales) = self.bytes[index * size..][..size].split_at(size - size % size_of::<Block>());
        (bytemuck::cast_slice(blocks), bytemuck::cast_slice(scales))
    }
}
