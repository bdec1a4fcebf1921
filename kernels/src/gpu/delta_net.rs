//! The gated delta rule in three launches, however many states and branches a pass holds.

use candle_core::{DType, Result, Tensor, bail};

use super::{
    Gpu, Plan, TEAMS, activations,
    driver::{
        Arg::{Float, In, Out},
        Kernel,
    },
    floats, uint,
};
use crate::{DeltaNet, backend::check_rows};

/// Channels that a team convolves, and so the largest key size.
const TEAM_CHANNELS: usize = 128;
/// Value columns in a block of the recurrence.
const COLUMNS: usize = DeltaNet::DIM_STEP;

pub(super) fn mix(gpu: &Gpu, projected: &Tensor, gates: &Tensor, layer: &DeltaNet, plan: &Plan) -> Result<Tensor> {
    let DeltaNet { key_heads, value_heads, key_dim, value_dim, .. } = *layer;
    let whole = [key_dim, value_dim].iter().all(|dim| dim.is_multiple_of(COLUMNS));
    if !whole || key_dim > TEAM_CHANNELS || !value_heads.is_multiple_of(key_heads) {
        bail!("the GPU kernels take DeltaNet keys of up to {TEAM_CHANNELS} values, not {key_heads} of {key_dim}");
    }
    let (rows, value_width, taps) = (plan.rows, layer.value_width(), layer.conv.dim(0)?);
    let channels = 2 * layer.key_width() + value_width;
    check_rows(projected, rows, channels + value_width)?;
    let (kind, width, bands) = (activations(projected)?, uint(channels + value_width), rows.div_ceil(TEAMS));

    let convolved = gpu.empty((rows, channels), DType::F32)?;
    let args = [
        In(projected),
        kind,
        width,
        In(&plan.lineages),
        floats(&layer.conv, &[taps, channels])?,
        uint(taps),
        Float(DeltaNet::LENGTH_EPS),
        Out(&convolved),
        uint(rows),
        uint(channels),
        uint(key_heads),
        uint(key_dim),
    ];
    // SAFETY: the shapes are checked above, and the plan names only its own rows.
    unsafe { gpu.launch(Kernel::Convolve, (2 * key_heads + value_width.div_ceil(TEAM_CHANNELS), bands), &args)? };

    let recalled = gpu.empty((rows, value_width), DType::F32)?;
    let args = [
        In(&convolved),
        floats(gates, &[rows, 2 * value_heads])?,
        floats(&layer.decay_rate, &[value_heads])?,
        floats(&layer.dt_bias, &[value_heads])?,
        In(&plan.chunks),
        In(&plan.family_starts),
        Out(&recalled),
        uint(key_heads),
        uint(value_heads),
        uint(key_dim),
        uint(value_dim),
    ];
    // SAFETY: the shapes are checked above. Each of the plan's families has a chunk, and each chunk a row.
    unsafe { gpu.launch(Kernel::Recur, (value_width / COLUMNS, plan.family_starts.elem_count() - 1), &args)? };

    let mixed = gpu.empty((rows, value_width), projected.dtype())?;
    let args = [
        In(&recalled),
        floats(&layer.norm.weight, &[value_dim])?,
        Float(layer.norm.eps),
        In(projected),
        kind,
        width,
        Out(&mixed),
        uint(rows),
        uint(value_heads),
        uint(value_dim),
    ];
    // SAFETY: the shapes are checked above, and `mixed` has the type of `projected`.
    unsafe { gpu.launch(Kernel::GateNorm, (value_heads, bands), &args)? };
    Ok(mixed)
}
