//! Matrix products, with the norm fused before them and the gate or the residual sum after.
//!
//! A task is one panel of weights and one band of rows. Each block of the panel stays in the first-level cache
//! while the band's tiles stream past it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use half::bf16;
use rayon::prelude::*;

use super::{
    ahead::Ahead,
    disjoint::{Disjoint, filled},
    hadamard,
    int8::Int8,
    math,
    simd::Simd,
    tile::{self, AlignedBlock, ROWS, Tile},
};
use crate::{
    PackedMatrix, Precision,
    matrix::{FLOAT_DEPTH, FloatBlock, Int8Block, PANEL},
};

/// Taller bands would push their sums out of the second-level cache; shorter ones would wait for their weights.
const BAND_TILES: (usize, usize) = (6, 44);
/// Enough that a slow core's last task does not hold up the others.
const TASKS_PER_THREAD: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub values: &'a [f32],
    /// Weight and epsilon.
    pub norm: Option<(&'a [f32], f32)>,
}

/// One tile's results: 64 outputs for each of its rows.
struct Finished<'a> {
    rows: Range<usize>,
    panel: usize,
    tile: &'a Tile,
    scales: &'a [f32; PANEL],
}

impl Finished<'_> {
    /// `write` must be `#[inline(always)]`.
    fn each_row(&self, simd: impl Simd, write: impl Fn(usize, &[f32; PANEL])) {
        simd.vectorise(
            #[inline(always)]
            || {
                for (row, sums) in self.rows.clone().zip(&self.tile.0) {
                    let mut sums = *sums;
                    for (sum, scale) in sums.iter_mut().zip(self.scales) {
                        *sum *= scale;
                    }
                    write(row, &sums);
                }
            },
        );
    }

    /// This panel's cells in one row of the output.
    ///
    /// # Safety
    /// `row` must be one of the tile's, which no other tile has in this panel.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    unsafe fn cells<'a, T>(&self, out: &'a Disjoint<T>, row: usize, width: usize, per_panel: usize) -> &'a mut [T] {
        let column = self.panel * per_panel;
        // SAFETY: by the caller's promise.
        unsafe { out.part(row * width + column, per_panel.min(width - column)) }
    }
}

pub(super) fn project(kernel: impl Int8, input: Input, weights: &PackedMatrix) -> Vec<f32> {
    collect(
        kernel,
        input,
        weights,
        weights.outputs,
        #[inline(always)]
        |sums| *sums,
    )
}

pub(super) fn gated(kernel: impl Int8, input: Input, weights: &PackedMatrix) -> Vec<f32> {
    const HALF: usize = PANEL / 2;
    collect(
        kernel,
        input,
        weights,
        weights.panels() * HALF,
        #[inline(always)]
        |sums| {
            let mut gated = [0.0; HALF];
            for (i, gated) in gated.iter_mut().enumerate() {
                *gated = math::silu(kernel.simd(), sums[i]) * sums[HALF + i];
            }
            gated
        },
    )
}

/// New rows of `width` values, to which each panel gives `N`. `finish` must be `#[inline(always)]`.
fn collect<const N: usize>(
    kernel: impl Int8,
    input: Input,
    weights: &PackedMatrix,
    width: usize,
    finish: impl Fn(&[f32; PANEL]) -> [f32; N] + Sync,
) -> Vec<f32> {
    assert_eq!(width.div_ceil(N), weights.panels());
    // SAFETY: the tiles cover every row of every panel, each once, and the panels cover the width.
    unsafe {
        filled(input.values.len() / weights.inputs * width, |out| {
            multiply(kernel, input, weights, &|tile| {
                tile.each_row(
                    kernel.simd(),
                    #[inline(always)]
                    |row, sums| {
                        let (cells, values) = (tile.cells(out, row, width, N), finish(sums));
                        // With its length known, a whole panel is copied without a call.
                        match cells.first_chunk_mut::<N>() {
                            Some(whole) => whole.write_copy_of_slice(&values),
                            None => cells.write_copy_of_slice(&values[..cells.len()]),
                        };
                    },
                );
            });
        })
    }
}

pub(super) fn accumulate(kernel: impl Int8, input: Input, weights: &PackedMatrix, residual: &mut [f32]) {
    let (residual, width, simd) = (Disjoint::new(residual), weights.outputs, kernel.simd());
    multiply(kernel, input, weights, &|tile| {
        tile.each_row(
            simd,
            #[inline(always)]
            |row, sums| {
                // SAFETY: the row is the tile's own.
                let cells = unsafe { tile.cells(&residual, row, width, PANEL) };
                Ahead::past(cells, ROWS * width).fetch_rest(simd);
                for (cell, sum) in cells.iter_mut().zip(sums) {
                    *cell += sum;
                }
            },
        );
    });
}

fn multiply<K: Int8>(kernel: K, input: Input, weights: &PackedMatrix, finish: &(dyn Fn(Finished) + Sync)) {
    let simd = kernel.simd();
    let product = Product { simd, input, weights, finish };
    let float_tiles = || product.tiles(|values: &mut [f32; FLOAT_DEPTH], row, tile: &mut Tile| tile.0[row] = *values);
    let add_floats = |sweep: Sweep<Tile>, block: &FloatBlock| {
        sweep.each_tile(|sums, tile, ahead| {
            ahead.fetch_rest(simd);
            tile::add_product(simd, sums, tile, block);
        });
    };
    match weights.precision {
        Precision::Int8 => {
            let tiles = product.tiles(
                #[inline(always)]
                |values, row, tile| {
                    hadamard::rotate(simd, values);
                    kernel.quantise(values, row, tile);
                },
            );
            product.run(&tiles, |sweep, block: &Int8Block| {
                sweep.each_tile(|sums, tile, ahead| kernel.add_product(sums, tile, block, ahead));
            });
        }
        Precision::Bf16 => product.run(&float_tiles(), |sweep, block: &FloatBlock<bf16>| {
            let mut wide = AlignedBlock::zeroed();
            for (wide, narrow) in wide.0.as_flattened_mut().iter_mut().zip(block.as_flattened()) {
                *wide = f32::from_bits(u32::from(narrow.to_bits()) << 16);
            }
            add_floats(sweep, &wide.0);
        }),
        Precision::F32 => product.run(&float_tiles(), add_floats),
    }
}

/// Takes a tile's place in its band, and its sums.
type FinishTile<'a> = &'a dyn Fn(usize, &Tile);

/// A band's trip past one block of weights.
struct Sweep<'a, T> {
    sums: &'a mut [Tile],
    tiles: &'a [T],
    next_block: Ahead,
    /// For the last block. Results that leave a tile at a time are written while the next tile is multiplied.
    finish: Option<FinishTile<'a>>,
}

impl<T> Sweep<'_, T> {
    fn each_tile(self, add_product: impl Fn(&mut Tile, &T, Ahead)) {
        let shares = self.next_block.split(self.tiles.len());
        for (index, ((sums, tile), ahead)) in self.sums.iter_mut().zip(self.tiles).zip(shares).enumerate() {
            add_product(sums, tile, ahead);
            if let Some(finish) = self.finish {
                finish(index, sums);
            }
        }
    }
}

struct Product<'a, S> {
    simd: S,
    input: Input<'a>,
    weights: &'a PackedMatrix,
    finish: &'a (dyn Fn(Finished) + Sync),
}

impl<S: Simd> Product<'_, S> {
    fn rows(&self) -> usize {
        self.input.values.len() / self.weights.inputs
    }

    /// Cuts the normalised input into tiles, ordered by block and then by row.
    fn tiles<T, const DEPTH: usize>(&self, place: impl Fn(&mut [f32; DEPTH], usize, &mut T) + Sync) -> Vec<T>
    where
        T: Zeroable + Send,
    {
        let (width, norm) = (self.weights.inputs, self.input.norm);
        let (blocks, per_block) = (width.div_ceil(DEPTH), self.rows().div_ceil(ROWS));
        // SAFETY: each task zeroes its own tile of every block before it reads it, and the tasks cover all tiles.
        unsafe {
            filled(blocks * per_block, |tiles| {
                self.input.values.par_chunks(ROWS * width).enumerate().for_each(|(index, rows)| {
                    self.simd.vectorise(
                        #[inline(always)]
                        || {
                            let mut factors = [1.0; ROWS];
                            for (factor, row) in factors.iter_mut().zip(rows.chunks(width)) {
                                *factor = if let Some((_, eps)) = norm {
                                    math::inverse_rms(self.simd, row, eps)
                                } else {
                                    1.0
                                };
                            }
                            let mut piece = [0.0; DEPTH];
                            for block in 0..blocks {
                                let tile = tiles.part(block * per_block + index, 1)[0].write(T::zeroed());
                                let weight = norm.map_or(&[1.0; DEPTH][..], |(weight, _)| &weight[block * DEPTH..]);
                                for (row, values) in rows.chunks(width).enumerate() {
                                    let values = &values[block * DEPTH..];
                                    // With its length known, a whole piece stays in registers.
                                    if let Some(whole) = values.first_chunk::<DEPTH>() {
                                        Ahead::past(whole, DEPTH).fetch_rest(self.simd);
                                        math::weigh(whole, factors[row], &weight[..DEPTH], &mut piece);
                                    } else {
                                        piece = [0.0; DEPTH];
                                        math::weigh(values, factors[row], weight, &mut piece);
                                    }
                                    place(&mut piece, row, tile);
                                }
                            }
                        },
                    );
                });
            })
        }
    }

    fn run<T: Sync, B: Pod>(&self, tiles: &[T], add_block: impl Fn(Sweep<T>, &B) + Sync) {
        let (rows, panels) = (self.rows(), self.weights.panels());
        let per_block = rows.div_ceil(ROWS);
        let wanted_bands = (TASKS_PER_THREAD * rayon::current_num_threads()).div_ceil(panels);
        let bands = wanted_bands.min(per_block / BAND_TILES.0).max(per_block.div_ceil(BAND_TILES.1));
        (0..bands * panels).into_par_iter().with_max_len(1).for_each(|task| {
            let (band, panel) = (task / panels, task % panels);
            let span = band * per_block / bands..(band + 1) * per_block / bands;
            let (blocks, scales) = self.weights.panel::<B>(panel);
            let scales = scales.first_chunk().unwrap_or(&[1.0; PANEL]);
            let finish = |index: usize, tile: &Tile| {
                let start = (span.start + index) * ROWS;
                (self.finish)(Finished { rows: start..rows.min(start + ROWS), panel, tile, scales });
            };
            let mut sums = vec![Tile::zeroed(); span.len()];
            for (index, (block, tiles)) in blocks.iter().zip(tiles.chunks(per_block)).enumerate() {
                let next_block = Ahead::past(&blocks[index..=index], 1);
                let finish = (index + 1 == blocks.len()).then_some(&finish as _);
                add_block(Sweep { sums: &mut sums, tiles: &tiles[span.clone()], next_block, finish }, block);
            }
        });
    }
}
