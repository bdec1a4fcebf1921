//! One head's state under the gated delta rule, advanced a chunk of tokens at a time.
//!
//! Token by token, every cell would be stored once a token, and stores would set the pace. Here each token reads the
//! state as it was before the chunk, is corrected for the tokens between, and all are then written in one sweep.
#![expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use bytemuck::{Pod, Zeroable};

use super::{
    ahead::Ahead,
    math,
    simd::{MAX_TILE_VECTORS, Simd},
};

/// The corrections grow with its square.
pub(super) const CHUNK: usize = 8;
/// Less of a token than this is dropped before it decays into slow, subnormal numbers.
const LEAST_KEPT: f32 = 1e-20;
const MAX_ROWS: usize = 2 * MAX_TILE_VECTORS;

/// Value columns are independent, so the state is stored and advanced in strips two vectors wide.
type Pair<S> = [<S as Simd>::Floats; 2];

/// One head's view of a few consecutive tokens. The recurrence replaces each value with its output.
pub(super) struct Chunk {
    pub queries: Vec<f32>,
    pub keys: Vec<f32>,
    pub values: Vec<f32>,
    pub decays: [f32; CHUNK],
    pub betas: [f32; CHUNK],
}

/// How a chunk's tokens bear on each other.
#[derive(Default)]
struct Overlaps {
    /// What is left of each token's write at the chunk's end.
    kept: [f32; CHUNK],
    /// What is left, at each token, of the state before the chunk.
    state_kept: [f32; CHUNK],
    /// `[later][earlier]`: what is left of the earlier key, dotted with the later key and with the later query.
    keys: [[f32; CHUNK]; CHUNK],
    queries: [[f32; CHUNK]; CHUNK],
}

impl Chunk {
    pub(super) fn new(key_dim: usize, value_dim: usize) -> Self {
        let [queries, keys, values] = [key_dim, key_dim, value_dim].map(|dim| vec![0.0; CHUNK * dim]);
        Self { queries, keys, values, decays: [0.0; CHUNK], betas: [0.0; CHUNK] }
    }

    #[inline(always)]
    fn overlaps(&self, simd: impl Simd, tokens: usize) -> Overlaps {
        let mut overlaps = Overlaps::default();
        let (key_dim, mut state_kept, mut kept) = (self.keys.len() / CHUNK, 1.0, [0.0; CHUNK]);
        let rows = self.keys.chunks(key_dim).zip(self.queries.chunks(key_dim));
        for (later, (key, query)) in rows.take(tokens).enumerate() {
            let decayed = |share: f32| if share < LEAST_KEPT { 0.0 } else { share * self.decays[later] };
            (state_kept, kept) = (decayed(state_kept), kept.map(decayed));
            kept[later] = 1.0;
            overlaps.state_kept[later] = state_kept;
            overlaps.queries[later][later] = math::dot(simd, query, key);
            for (earlier, written) in self.keys.chunks(key_dim).take(later).enumerate() {
                overlaps.keys[later][earlier] = kept[earlier] * math::dot(simd, key, written);
                overlaps.queries[later][earlier] = kept[earlier] * math::dot(simd, query, written);
            }
        }
        Overlaps { kept, ..overlaps }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

#[derive(Clone)]
pub(super) struct State(Vec<CacheLine>);

impl State {
    pub(super) fn new(key_dim: usize, value_dim: usize) -> Self {
        Self(vec![CacheLine::zeroed(); key_dim * value_dim / 16])
    }

    /// Takes in the chunk's first `tokens` tokens, and meanwhile fetches `ahead`.
    #[inline(always)]
    pub(super) fn advance<S: Simd>(
        &mut self,
        simd: S,
        chunk: &mut Chunk,
        tokens: usize,
        mut ahead: impl Iterator<Item = Ahead>,
    ) {
        let (key_dim, value_dim, width) = (chunk.keys.len() / CHUNK, chunk.values.len() / CHUNK, 2 * S::LANES);
        let overlaps = chunk.overlaps(simd, tokens);
        for (index, strip) in bytemuck::cast_slice_mut(&mut self.0).chunks_exact_mut(key_dim * width).enumerate() {
            let (recalled, answered) = (read(simd, strip, &chunk.keys), read(simd, strip, &chunk.queries));
            let mut deltas = [[simd.splat(0.0); 2]; CHUNK];
            for token in 0..tokens {
                let values = &mut chunk.values[token * value_dim + index * width..][..width];
                let mut expected = times(simd, recalled[token], overlaps.state_kept[token]);
                for earlier in 0..token {
                    expected = add_times(simd, expected, deltas[earlier], overlaps.keys[token][earlier]);
                }
                deltas[token] = times(simd, add_times(simd, load(simd, values), expected, -1.0), chunk.betas[token]);
                let mut output = times(simd, answered[token], overlaps.state_kept[token]);
                output = add_times(simd, output, deltas[token], overlaps.queries[token][token]);
                for earlier in 0..token {
                    output = add_times(simd, output, deltas[earlier], overlaps.queries[token][earlier]);
                }
                store(simd, output, values);
            }
            for token in 0..tokens {
                deltas[token] = times(simd, deltas[token], overlaps.kept[token]);
            }
            write(simd, strip, overlaps.state_kept[tokens - 1], &chunk.keys, &deltas[..tokens], &mut ahead);
        }
    }
}

/// Rows of sums that the registers hold beside their operands.
const fn rows_at_once<S: Simd>() -> usize {
    2 * S::TILE_VECTORS
}

/// What a strip holds for each of a chunk's keys or queries.
#[inline(always)]
fn read<S: Simd>(simd: S, strip: &[f32], probes: &[f32]) -> [Pair<S>; CHUNK] {
    let (key_dim, rows) = (probes.len() / CHUNK, rows_at_once::<S>());
    let mut found = [[simd.splat(0.0); 2]; CHUNK];
    for (found, probes) in found.chunks_exact_mut(rows).zip(probes.chunks_exact(rows * key_dim)) {
        let (mut sums, mut each) = ([[simd.splat(0.0); 2]; MAX_ROWS], [&probes[..key_dim]; MAX_ROWS]);
        for row in 0..rows {
            each[row] = &probes[row * key_dim..][..key_dim];
        }
        for (depth, cells) in (0..key_dim).zip(strip.chunks_exact(2 * S::LANES)) {
            for row in 0..rows {
                sums[row] = add_times(simd, sums[row], load(simd, cells), each[row][depth]);
            }
        }
        found.copy_from_slice(&sums[..rows]);
    }
    found
}

/// Decays a strip, and adds each key times its deltas.
#[inline(always)]
fn write<S: Simd>(
    simd: S,
    strip: &mut [f32],
    kept: f32,
    keys: &[f32],
    deltas: &[Pair<S>],
    ahead: &mut impl Iterator<Item = Ahead>,
) {
    let (key_dim, rows, width) = (keys.len() / CHUNK, rows_at_once::<S>(), 2 * S::LANES);
    for (group, cells) in strip.chunks_exact_mut(rows * width).enumerate() {
        // Fetching at every group would bunch the next chunk's rows into the first strips.
        if group % 2 == 0
            && let Some(ahead) = ahead.next()
        {
            ahead.fetch_rest(simd);
        }
        let mut sums = [[simd.splat(0.0); 2]; MAX_ROWS];
        for row in 0..rows {
            sums[row] = times(simd, load(simd, &cells[row * width..]), kept);
        }
        for (token, &deltas) in deltas.iter().enumerate() {
            let key = &keys[token * key_dim + group * rows..][..rows];
            for row in 0..rows {
                sums[row] = add_times(simd, sums[row], deltas, key[row]);
            }
        }
        for row in 0..rows {
            store(simd, sums[row], &mut cells[row * width..]);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, cells: &[f32]) -> Pair<S> {
    [simd.load(cells), simd.load(&cells[S::LANES..])]
}

#[inline(always)]
fn store<S: Simd>(simd: S, pair: Pair<S>, cells: &mut [f32]) {
    simd.store(pair[0], cells);
    simd.store(pair[1], &mut cells[S::LANES..]);
}

#[inline(always)]
fn times<S: Simd>(simd: S, pair: Pair<S>, factor: f32) -> Pair<S> {
    [simd.mul(pair[0], simd.splat(factor)), simd.mul(pair[1], simd.splat(factor))]
}

#[inline(always)]
fn add_times<S: Simd>(simd: S, sums: Pair<S>, pair: Pair<S>, factor: f32) -> Pair<S> {
    [simd.mul_add(pair[0], simd.splat(factor), sums[0]), simd.mul_add(pair[1], simd.splat(factor), sums[1])]
}
