//! The gated delta rule, with its convolution and norm. A task is one value head of one state and its branches.

use std::{mem::MaybeUninit, ops::Range};

use rayon::prelude::*;

use super::{
    ahead::Ahead,
    disjoint::{Disjoint, filled},
    math,
    recurrence::{CHUNK, Chunk, State},
    simd::Simd,
};
use crate::{DeltaNet, Family, Packing};

pub(super) struct Inputs<'a> {
    pub layer: &'a DeltaNet,
    pub projected: &'a [f32],
    pub gates: &'a [f32],
    pub conv: &'a [f32],
    pub decay_rate: &'a [f32],
    pub dt_bias: &'a [f32],
    pub norm: &'a [f32],
}

impl Inputs<'_> {
    pub(super) fn mix(&self, simd: impl Simd, packing: &Packing) -> Vec<f32> {
        let (heads, families) = (self.layer.value_heads, packing.families());
        let blank = vec![0.0; self.channels()];
        // SAFETY: the families cover every row, and `run_family` writes one head of each of a family's rows.
        unsafe {
            filled(packing.rows() * self.layer.value_width(), |out| {
                (0..families.len() * heads).into_par_iter().with_max_len(1).for_each(|task| {
                    self.run_family(simd, &families[task / heads], task % heads, &blank, out);
                });
            })
        }
    }

    fn run_family(
        &self,
        simd: impl Simd,
        family: &Family,
        head: usize,
        blank: &[f32],
        out: &Disjoint<MaybeUninit<f32>>,
    ) {
        let DeltaNet { key_dim, value_dim, .. } = *self.layer;
        let (mut chunk, columns) = (Chunk::new(key_dim, value_dim), self.columns(head));
        let looks_back = self.conv.len() / self.channels() - 1;
        let mut run = |before: &Range<usize>, run: &Range<usize>, state: &mut State| {
            let earlier = before.end - before.len().min(looks_back)..before.end;
            let mut sources = vec![blank; looks_back - earlier.len()];
            sources.extend(earlier.chain(run.clone()).map(|row| self.row(row)));
            sources.extend([blank; CHUNK]);
            for start in run.clone().step_by(CHUNK) {
                let (rows, sources) = (start..run.end.min(start + CHUNK), &sources[start - run.start..]);
                simd.vectorise(
                    #[inline(always)]
                    || self.read_chunk(simd, sources, rows.clone(), head, &mut chunk),
                );
                // Rows lie pages apart, where the hardware does not look ahead.
                let next_rows = self.projected.chunks(self.width()).skip(rows.end).take(CHUNK);
                let ahead = next_rows.flat_map(|row| columns.iter().map(|columns| Ahead::of(&row[columns.clone()])));
                simd.vectorise(
                    #[inline(always)]
                    || state.advance(simd, &mut chunk, rows.len(), ahead),
                );
                simd.vectorise(
                    #[inline(always)]
                    || self.write_chunk(simd, rows, head, &chunk, out),
                );
            }
        };
        let mut state = State::new(key_dim, value_dim);
        run(&(0..0), &family.state, &mut state);
        for branch in &family.branches {
            run(&family.state, branch, &mut state.clone());
        }
    }

    fn channels(&self) -> usize {
        2 * self.layer.key_width() + self.layer.value_width()
    }

    fn width(&self) -> usize {
        self.channels() + self.layer.value_width()
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f32] {
        &self.projected[row * self.width()..][..self.width()]
    }

    /// Where in a row a head's query, key, value and gate are.
    fn columns(&self, head: usize) -> [Range<usize>; 4] {
        let DeltaNet { key_heads, value_heads, key_dim, value_dim, .. } = *self.layer;
        let key = |start| start + head / (value_heads / key_heads) * key_dim;
        let value = |start| start + head * value_dim;
        let keys = self.layer.key_width();
        [(key(0), key_dim), (key(keys), key_dim), (value(2 * keys), value_dim), (value(self.channels()), value_dim)]
            .map(|(start, len)| start..start + len)
    }

    #[inline(always)]
    fn read_chunk(&self, simd: impl Simd, sources: &[&[f32]], rows: Range<usize>, head: usize, chunk: &mut Chunk) {
        let DeltaNet { value_heads, key_dim, .. } = *self.layer;
        let convolved = [&mut chunk.queries, &mut chunk.keys, &mut chunk.values];
        for (columns, into) in self.columns(head).into_iter().zip(convolved) {
            self.convolve(simd, sources, columns, into);
            for cell in into {
                *cell = math::silu(simd, *cell);
            }
        }
        for (query, key) in chunk.queries.chunks_mut(key_dim).zip(chunk.keys.chunks_mut(key_dim)).take(rows.len()) {
            let factors = [inverse_length(simd, query) / (key_dim as f32).sqrt(), inverse_length(simd, key)];
            math::scale(query, factors[0]);
            math::scale(key, factors[1]);
        }
        for (token, row) in rows.enumerate() {
            let gates = &self.gates[row * 2 * value_heads..];
            let step = math::softplus(simd, gates[head] + self.dt_bias[head]);
            chunk.decays[token] = math::exp(simd, -self.decay_rate[head] * step);
            chunk.betas[token] = math::sigmoid(simd, gates[value_heads + head]);
        }
    }

    /// `sources` are a chunk's rows, after those that its first token looks back on.
    #[inline(always)]
    fn convolve<S: Simd>(&self, simd: S, sources: &[&[f32]], columns: Range<usize>, into: &mut [f32]) {
        let channels = self.channels();
        for at in (0..columns.len() / S::LANES).map(|vector| vector * S::LANES) {
            let (channel, mut sums) = (columns.start + at, [simd.splat(0.0); CHUNK]);
            for (weights, sources) in self.conv.chunks(channels).zip(sources.array_windows::<CHUNK>()) {
                let weights = simd.load(&weights[channel..]);
                for (sum, source) in sums.iter_mut().zip(sources) {
                    *sum = simd.mul_add(weights, simd.load(&source[channel..]), *sum);
                }
            }
            for (token, sum) in sums.into_iter().enumerate() {
                simd.store(sum, &mut into[token * columns.len() + at..]);
            }
        }
    }

    #[inline(always)]
    fn write_chunk(
        &self,
        simd: impl Simd,
        rows: Range<usize>,
        head: usize,
        chunk: &Chunk,
        out: &Disjoint<MaybeUninit<f32>>,
    ) {
        let (dim, [.., gate]) = (self.layer.value_dim, self.columns(head));
        for (row, outputs) in rows.zip(chunk.values.chunks(dim)) {
            let factor = math::inverse_rms(simd, outputs, self.layer.norm.eps);
            let gates = &self.row(row)[gate.clone()];
            // SAFETY: only this task has this head of this row.
            let cells = unsafe { out.part(row * self.layer.value_width() + head * dim, dim) };
            for (((cell, output), weight), gate) in cells.iter_mut().zip(outputs).zip(&self.norm[..dim]).zip(gates) {
                cell.write(output * factor * weight * math::silu(simd, *gate));
            }
        }
    }
}

#[inline(always)]
fn inverse_length(simd: impl Simd, values: &[f32]) -> f32 {
    (math::dot(simd, values, values) + DeltaNet::LENGTH_EPS).sqrt().recip()
}
