//! The gated delta rule as a fused recurrence. A task is one value head of one state and its branches.

use std::{mem::MaybeUninit, ops::Range};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{
    disjoint::{Disjoint, filled},
    math,
    simd::Simd,
};
use crate::{DeltaNet, Family, Packing};

/// Tokens that a strip of the state sees before it leaves the first-level cache.
const CHUNK: usize = 16;

pub(super) struct Inputs<'a> {
    pub layer: &'a DeltaNet,
    pub projected: &'a [f32],
    pub gates: &'a [f32],
    pub conv: &'a [f32],
    pub decay_rate: &'a [f32],
    pub dt_bias: &'a [f32],
    pub norm: &'a [f32],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

/// One head's view of a few consecutive tokens. The recurrence replaces each value with its output.
struct Chunk {
    queries: Vec<f32>,
    keys: Vec<f32>,
    values: Vec<f32>,
    decays: [f32; CHUNK],
    betas: [f32; CHUNK],
}

/// A run of rows, and the rows that came before it.
#[derive(Clone, Copy)]
struct Sequence<'a> {
    before: &'a Range<usize>,
    rows: &'a Range<usize>,
}

impl Sequence<'_> {
    #[inline(always)]
    fn row_back(self, row: usize, back: usize) -> Option<usize> {
        match back.checked_sub(row - self.rows.start) {
            None | Some(0) => Some(row - back),
            Some(beyond) => (beyond <= self.before.len()).then(|| self.before.end - beyond),
        }
    }
}

impl Inputs<'_> {
    pub(super) fn mix(&self, simd: impl Simd, packing: &Packing) -> Vec<f32> {
        let (heads, families) = (self.layer.value_heads, packing.families());
        // SAFETY: the families cover every row, and `run_family` writes one head of each of a family's rows.
        unsafe {
            filled(packing.rows() * self.layer.value_width(), |out| {
                (0..families.len() * heads).into_par_iter().with_max_len(1).for_each(|task| {
                    self.run_family(simd, &families[task / heads], task % heads, out);
                });
            })
        }
    }

    fn run_family(&self, simd: impl Simd, family: &Family, head: usize, out: &Disjoint<MaybeUninit<f32>>) {
        let DeltaNet { key_dim, value_dim, .. } = *self.layer;
        let mut chunk = Chunk {
            queries: vec![0.0; CHUNK * key_dim],
            keys: vec![0.0; CHUNK * key_dim],
            values: vec![0.0; CHUNK * value_dim],
            decays: [0.0; CHUNK],
            betas: [0.0; CHUNK],
        };
        let mut run = |sequence: Sequence, state: &mut [CacheLine]| {
            for start in sequence.rows.clone().step_by(CHUNK) {
                let rows = start..sequence.rows.end.min(start + CHUNK);
                simd.vectorise(
                    #[inline(always)]
                    || self.read_chunk(simd, sequence, rows.clone(), head, &mut chunk),
                );
                simd.vectorise(
                    #[inline(always)]
                    || chunk.recur(simd, rows.len(), bytemuck::cast_slice_mut(state)),
                );
                simd.vectorise(
                    #[inline(always)]
                    || self.write_chunk(rows, head, &chunk, out),
                );
            }
        };
        let mut state = vec![CacheLine::zeroed(); key_dim * value_dim / 16];
        run(Sequence { before: &(0..0), rows: &family.state }, &mut state);
        let mut fork = Vec::new();
        for branch in &family.branches {
            fork.clone_from(&state);
            run(Sequence { before: &family.state, rows: branch }, &mut fork);
        }
    }

    fn channels(&self) -> usize {
        2 * self.layer.key_width() + self.layer.value_width()
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f32] {
        let width = self.channels() + self.layer.value_width();
        &self.projected[row * width..][..width]
    }

    #[inline(always)]
    fn read_chunk(&self, simd: impl Simd, sequence: Sequence, rows: Range<usize>, head: usize, chunk: &mut Chunk) {
        let DeltaNet { key_heads, value_heads, key_dim, value_dim, .. } = *self.layer;
        let query_at = head / (value_heads / key_heads) * key_dim;
        let key_at = self.layer.key_width() + query_at;
        let value_at = 2 * self.layer.key_width() + head * value_dim;
        let gate_at = self.channels() + head * value_dim;
        for (token, row) in rows.enumerate() {
            // Rows lie pages apart, where the hardware does not look ahead.
            let ahead = self.row(row).as_ptr().wrapping_add(4 * self.row(row).len());
            for (at, len) in [(query_at, key_dim), (key_at, key_dim), (value_at, value_dim), (gate_at, value_dim)] {
                simd.prefetch_floats(ahead.wrapping_add(at), len);
            }

            let query = &mut chunk.queries[token * key_dim..][..key_dim];
            self.convolve(sequence, row, query_at, query);
            math::scale(query, inverse_length(query) / (key_dim as f32).sqrt());
            let key = &mut chunk.keys[token * key_dim..][..key_dim];
            self.convolve(sequence, row, key_at, key);
            math::scale(key, inverse_length(key));
            self.convolve(sequence, row, value_at, &mut chunk.values[token * value_dim..][..value_dim]);

            let gates = &self.gates[row * 2 * value_heads..];
            chunk.decays[token] = math::exp(-self.decay_rate[head] * math::softplus(gates[head] + self.dt_bias[head]));
            chunk.betas[token] = math::sigmoid(gates[value_heads + head]);
        }
    }

    #[inline(always)]
    fn convolve(&self, sequence: Sequence, row: usize, first_channel: usize, into: &mut [f32]) {
        const STEP: usize = DeltaNet::DIM_STEP;
        for (index, into) in into.as_chunks_mut::<STEP>().0.iter_mut().enumerate() {
            let (channel, mut sums) = (first_channel + index * STEP, [0.0; STEP]);
            for (back, weights) in self.conv.rchunks(self.channels()).enumerate() {
                let Some(source) = sequence.row_back(row, back) else { break };
                let (weights, values) = (&weights[channel..][..STEP], &self.row(source)[channel..][..STEP]);
                for i in 0..STEP {
                    sums[i] += weights[i] * values[i];
                }
            }
            for (cell, sum) in into.iter_mut().zip(sums) {
                *cell = math::silu(sum);
            }
        }
    }

    #[inline(always)]
    fn write_chunk(&self, rows: Range<usize>, head: usize, chunk: &Chunk, out: &Disjoint<MaybeUninit<f32>>) {
        let dim = self.layer.value_dim;
        for (row, outputs) in rows.zip(chunk.values.chunks(dim)) {
            let factor = math::inverse_rms(outputs, self.layer.norm.eps);
            let gates = &self.row(row)[self.channels() + head * dim..][..dim];
            // SAFETY: only this task has this head of this row.
            let cells = unsafe { out.part(row * self.layer.value_width() + head * dim, dim) };
            for (((cell, output), weight), gate) in cells.iter_mut().zip(outputs).zip(&self.norm[..dim]).zip(gates) {
                cell.write(output * factor * weight * math::silu(*gate));
            }
        }
    }
}

#[inline(always)]
fn inverse_length(values: &[f32]) -> f32 {
    (math::sum_of_squares(values) + DeltaNet::LENGTH_EPS).sqrt().recip()
}

impl Chunk {
    /// The state's value columns are independent, so it is stored and advanced in strips two vectors wide.
    /// One sweep of a strip decays it, adds the token, reads the output, and recalls the next token's key.
    #[inline(always)]
    fn recur<S: Simd>(&mut self, simd: S, tokens: usize, state: &mut [f32]) {
        let (key_dim, value_dim, lanes) = (self.keys.len() / CHUNK, self.values.len() / CHUNK, S::LANES);
        let zeros = [simd.splat(0.0); 2];
        for (index, strip) in state.chunks_exact_mut(key_dim * 2 * lanes).enumerate() {
            let mut recalled = zeros;
            for (cells, &key) in strip.chunks_exact(2 * lanes).zip(&self.keys) {
                for (half, recalled) in recalled.iter_mut().enumerate() {
                    *recalled = simd.mul_add(simd.load(&cells[half * lanes..]), simd.splat(key), *recalled);
                }
            }
            for token in 0..tokens {
                let values = &mut self.values[token * value_dim + index * 2 * lanes..][..2 * lanes];
                let (decay, mut deltas) = (self.decays[token], zeros);
                for (half, delta) in deltas.iter_mut().enumerate() {
                    let error = simd.mul_add(recalled[half], simd.splat(-decay), simd.load(&values[half * lanes..]));
                    *delta = simd.mul(error, simd.splat(self.betas[token]));
                }
                let keys = self.keys[token * key_dim..].iter().zip(&self.keys[(token + 1) % CHUNK * key_dim..]);
                let factors = keys.zip(&self.queries[token * key_dim..]);
                let (decay, mut outputs) = (simd.splat(decay), zeros);
                recalled = zeros;
                for (cells, ((&key, &next_key), &query)) in strip.chunks_exact_mut(2 * lanes).zip(factors) {
                    for half in 0..2 {
                        let cells = &mut cells[half * lanes..];
                        let updated = simd.mul_add(simd.splat(key), deltas[half], simd.mul(simd.load(cells), decay));
                        simd.store(updated, cells);
                        outputs[half] = simd.mul_add(updated, simd.splat(query), outputs[half]);
                        recalled[half] = simd.mul_add(updated, simd.splat(next_key), recalled[half]);
                    }
                }
                for (half, output) in outputs.into_iter().enumerate() {
                    simd.store(output, &mut values[half * lanes..]);
                }
            }
        }
    }
}
