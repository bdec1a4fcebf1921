//! Attention over packed rows: for each span, two library products around a masked softmax.
//!
//! A state's keys are stored once. The mask is what lets each branch see them, and not its siblings'.

use candle_core::{Result, Tensor, bail};

use super::{
    Gpu, Plan, TEAMS, activations,
    driver::{
        Arg::{Float, In, Out},
        Kernel, LANES, THREADS,
    },
    floats,
    plan::{KEY_STEP, Span},
    uint,
};
use crate::{Attention, backend::check_rows};

/// Each half of the rotated values is read eight at a time.
const ROTARY_STEP: usize = 16;

pub(super) fn mix(gpu: &Gpu, projected: &Tensor, layer: &Attention, plan: &Plan) -> Result<Tensor> {
    let (&Attention { heads, kv_heads, head_dim: dim, .. }, rotary_dim) = (layer, plan.rotary_dim);
    let whole = heads.is_multiple_of(kv_heads) && dim.is_multiple_of(Attention::DIM_STEP);
    if !whole || rotary_dim > dim || !rotary_dim.is_multiple_of(ROTARY_STEP) {
        bail!("the GPU kernels rotate a multiple of {ROTARY_STEP} values of a head, not {rotary_dim} of {dim}");
    }
    check_rows(projected, plan.rows, 2 * layer.query_width() + 2 * layer.kv_width())?;
    let (kind, group, padded_rows) = (activations(projected)?, heads / kv_heads, plan.rows + KEY_STEP);

    let by_head = |lines: usize| gpu.empty((kv_heads, lines, dim), projected.dtype());
    let (queries, keys, values) = (by_head(plan.rows * group)?, by_head(padded_rows)?, by_head(padded_rows)?);
    let args = [
        In(projected),
        kind,
        In(&plan.lineages),
        floats(&layer.query_norm.weight, &[dim])?,
        Float(layer.query_norm.eps),
        floats(&layer.key_norm.weight, &[dim])?,
        Float(layer.key_norm.eps),
        In(&plan.angles),
        uint(rotary_dim),
        Out(&queries),
        Out(&keys),
        Out(&values),
        uint(plan.rows),
        uint(padded_rows),
        uint(heads),
        uint(kv_heads),
        uint(dim),
    ];
    // SAFETY: the shapes are checked above, and the plan has angles for each of its positions.
    unsafe { gpu.launch(Kernel::SplitHeads, (heads + 2 * kv_heads, padded_rows.div_ceil(TEAMS)), &args)? };

    let out = gpu.empty((plan.rows, layer.query_width()), projected.dtype())?;
    for Span { rows, keys: seen } in &plan.spans {
        let (first_row, count, lines) = (uint(rows.start), uint(rows.len()), rows.len() * group);
        let in_sight = |heads: &Tensor| heads.narrow(1, seen.start, seen.len());
        let scores = gpu.driver.product(&queries.narrow(1, rows.start * group, lines)?, &in_sight(&keys)?.t()?)?;
        let args =
            [Out(&scores), kind, In(&plan.lineages), first_row, count, uint(seen.start), uint(seen.len()), uint(group)];
        // SAFETY: the product has this many lines and keys for each key head, in the type of its operands.
        unsafe { gpu.launch(Kernel::Softmax, (lines.div_ceil(THREADS / LANES), kv_heads), &args)? };

        let mixed = gpu.driver.product(&scores, &in_sight(&values)?)?;
        let args =
            [In(&mixed), In(projected), kind, Out(&out), first_row, count, uint(heads), uint(kv_heads), uint(dim)];
        // SAFETY: the product is laid out as the span's queries were, and the span's rows are among the plan's.
        unsafe { gpu.launch(Kernel::JoinHeads, (heads, rows.len().div_ceil(TEAMS)), &args)? };
    }
    Ok(out)
}
