//! Causal attention over packed rows. A state's keys are prepared once, and all its branches read them.

use std::{mem::MaybeUninit, ops::Range};

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{
    Plan,
    disjoint::{Disjoint, filled},
    math,
    simd::Simd,
    tile::{self, AlignedBlock, ROWS, Tile},
};
use crate::{Attention, matrix::PANEL};

/// Tokens per task. The query heads that share a key head go together, so each block of keys serves many tiles.
const QUERY_TOKENS: usize = 2 * ROWS;

pub(super) struct Inputs<'a> {
    pub layer: &'a Attention,
    pub plan: &'a Plan,
    pub projected: &'a [f32],
    pub query_norm: &'a [f32],
    pub key_norm: &'a [f32],
}

/// A state, or one branch.
struct Segment {
    rows: Range<usize>,
    first_position: usize,
    /// The segment of a branch's state.
    state: Option<usize>,
}

/// One head's keys and values for up to 64 rows, with a block for every 64 of its dimensions.
struct Memory {
    rows: Range<usize>,
    /// `[dimension][row]`
    keys: Vec<AlignedBlock>,
    /// `[row][dimension]`
    values: Vec<AlignedBlock>,
}

fn pieces(rows: &Range<usize>, size: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let end = rows.end;
    rows.clone().into_par_iter().step_by(size).map(move |start| start..end.min(start + size))
}

impl Inputs<'_> {
    pub(super) fn mix(&self, simd: impl Simd) -> Vec<f32> {
        let mut segments = Vec::new();
        for family in self.plan.packing.families() {
            let (state, first_position) = (Some(segments.len()), family.state.len());
            segments.push(Segment { rows: family.state.clone(), first_position: 0, state: None });
            segments.extend(family.branches.iter().map(|rows| Segment { rows: rows.clone(), first_position, state }));
        }
        let kv_heads = self.layer.kv_heads;
        let each_head = || (0..segments.len() * kv_heads).into_par_iter().map(|i| (i / kv_heads, i % kv_heads));
        let memories: Vec<Vec<Memory>> = each_head()
            .map(|(index, head)| {
                let segment = &segments[index];
                pieces(&segment.rows, PANEL).map(|rows| self.remember(simd, segment, rows, head)).collect()
            })
            .collect();
        // SAFETY: the tasks cover every row with every key head, and `attend` writes all of that head's query heads.
        unsafe {
            filled(self.plan.packing.rows() * self.layer.query_width(), |out| {
                each_head().for_each(|(index, head)| {
                    let segment = &segments[index];
                    let inherited = segment.state.map_or(&[][..], |state| &memories[state * kv_heads + head]);
                    pieces(&segment.rows, QUERY_TOKENS).with_max_len(1).for_each(|rows| {
                        let own = memories[index * kv_heads + head].iter().take_while(|it| it.rows.start < rows.end);
                        let visible: Vec<&Memory> = inherited.iter().chain(own).collect();
                        simd.vectorise(
                            #[inline(always)]
                            || self.attend(simd, segment, rows, head, &visible, out),
                        );
                    });
                });
            })
        }
    }

    #[inline(always)]
    fn head(&self, row: usize, column: usize) -> &[f32] {
        let width = 2 * self.layer.query_width() + 2 * self.layer.kv_width();
        &self.projected[row * width + column..][..self.layer.head_dim]
    }

    #[inline(always)]
    fn rotate(&self, head: &mut [f32], segment: &Segment, row: usize) {
        let (dim, position) = (self.plan.rotary_dim, segment.first_position + row - segment.rows.start);
        let (cosines, sines) = self.plan.rotary_table[position * dim..][..dim].split_at(dim / 2);
        let (low, high) = head.split_at_mut(dim / 2);
        for (((low, high), cos), sin) in low.iter_mut().zip(high).zip(cosines).zip(sines) {
            (*low, *high) = (*low * cos - *high * sin, *high * cos + *low * sin);
        }
    }

    fn remember(&self, simd: impl Simd, segment: &Segment, rows: Range<usize>, head: usize) -> Memory {
        let dim = self.layer.head_dim;
        let key_at = 2 * self.layer.query_width() + head * dim;
        let mut keys = vec![AlignedBlock::zeroed(); dim / PANEL];
        let (mut values, mut key) = (keys.clone(), vec![0.0; dim]);
        simd.vectorise(
            #[inline(always)]
            || {
                for (slot, row) in rows.clone().enumerate() {
                    math::normalise(simd, self.head(row, key_at), self.key_norm, self.layer.key_norm.eps, &mut key);
                    self.rotate(&mut key, segment, row);
                    for (block, part) in keys.iter_mut().zip(key.as_chunks::<PANEL>().0) {
                        for (column, value) in block.0.iter_mut().zip(part) {
                            column[slot] = *value;
                        }
                    }
                    let value = self.head(row, key_at + self.layer.kv_width());
                    for (block, part) in values.iter_mut().zip(value.as_chunks().0) {
                        block.0[slot] = *part;
                    }
                }
            },
        );
        Memory { rows, keys, values }
    }

    #[inline(always)]
    fn attend(
        &self,
        simd: impl Simd,
        segment: &Segment,
        rows: Range<usize>,
        kv_head: usize,
        visible: &[&Memory],
        out: &Disjoint<MaybeUninit<f32>>,
    ) {
        let Attention { heads, kv_heads, head_dim: dim, .. } = *self.layer;
        let sharing = heads / kv_heads;
        let (count, tiles) = (rows.len() * sharing, (rows.len() * sharing).div_ceil(ROWS));
        let row_and_head = |query: usize| (rows.start + query / sharing, kv_head * sharing + query % sharing);
        // Each of these holds `tiles` tiles for every 64 dimensions or keys.
        let mut queries = vec![Tile::zeroed(); dim / PANEL * tiles];
        let mut scores = vec![Tile::zeroed(); visible.len() * tiles];
        let mut mixed = queries.clone();

        let mut query = vec![0.0; dim];
        for index in 0..count {
            let (row, head) = row_and_head(index);
            math::normalise(
                simd,
                self.head(row, 2 * head * dim),
                self.query_norm,
                self.layer.query_norm.eps,
                &mut query,
            );
            self.rotate(&mut query, segment, row);
            math::scale(&mut query, (dim as f32).sqrt().recip());
            for (cells, part) in across(&mut queries, tiles, index).zip(query.as_chunks().0) {
                *cells = *part;
            }
        }

        for (memory, scores) in visible.iter().zip(scores.chunks_mut(tiles)) {
            for (keys, queries) in memory.keys.iter().zip(queries.chunks(tiles)) {
                add_products(simd, scores, queries, keys);
            }
        }
        let mut totals = Vec::with_capacity(count);
        for index in 0..count {
            totals.push(exponentiate(simd, &mut scores, tiles, index, row_and_head(index).0, visible));
        }
        for (memory, weights) in visible.iter().zip(scores.chunks(tiles)) {
            for (values, mixed) in memory.values.iter().zip(mixed.chunks_mut(tiles)) {
                add_products(simd, mixed, weights, values);
            }
        }

        for (index, total) in totals.into_iter().enumerate() {
            let ((row, head), share) = (row_and_head(index), total.recip());
            let gates = self.head(row, (2 * head + 1) * dim).as_chunks::<PANEL>().0;
            // SAFETY: only this task has this head of this row.
            let cells = unsafe { out.part((row * heads + head) * dim, dim) }.as_chunks_mut::<PANEL>().0;
            for ((cells, mixed), gates) in cells.iter_mut().zip(across(&mut mixed, tiles, index)).zip(gates) {
                for i in 0..PANEL {
                    cells[i].write(mixed[i] * share * math::sigmoid(simd, gates[i]));
                }
            }
        }
    }
}

fn add_products(simd: impl Simd, sums: &mut [Tile], left: &[Tile], right: &AlignedBlock) {
    for (sums, left) in sums.iter_mut().zip(left) {
        tile::add_product(simd, sums, left, &right.0);
    }
}

/// One query's row in each run of `tiles` tiles.
#[inline(always)]
fn across(grid: &mut [Tile], tiles: usize, query: usize) -> impl Iterator<Item = &mut [f32; PANEL]> {
    grid.chunks_mut(tiles).map(move |run| &mut run[query / ROWS].0[query % ROWS])
}

/// Turns one query's scores into softmax numerators over the keys up to its own row, and returns their sum.
#[inline(always)]
fn exponentiate(
    simd: impl Simd,
    scores: &mut [Tile],
    tiles: usize,
    query: usize,
    row: usize,
    visible: &[&Memory],
) -> f32 {
    let mut highest = [f32::NEG_INFINITY; PANEL];
    for (scores, memory) in across(scores, tiles, query).zip(visible) {
        let seen = memory.rows.end.min(row + 1).saturating_sub(memory.rows.start);
        scores[seen..].fill(f32::NEG_INFINITY);
        for (highest, score) in highest.iter_mut().zip(scores) {
            *highest = if *score > *highest { *score } else { *highest };
        }
    }
    let highest = highest.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let mut totals = [0.0; PANEL];
    for scores in across(scores, tiles, query) {
        for (total, score) in totals.iter_mut().zip(scores) {
            *score = math::exp(simd, *score - highest);
            *total += *score;
        }
    }
    math::dot(simd, &totals, &[1.0; PANEL])
}
