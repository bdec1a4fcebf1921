//! Matrix products, with the norm fused before them and the gate or the residual sum after.
//!
//! A task is one panel of weights and one band of rows. Each block of the panel stays in the first-level cache
//! while the band's tiles stream past it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use half::bf16;
use rayon::prelude::*;

use super::{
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
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub values: &'a [f32],
    /// Weight and epsilon.
    pub norm: Option<(&'a [f32], f32)>,
}

/// A task's results: 64 outputs for each of its rows.
struct Band<'a> {
    rows: Range<usize>,
    panel: usize,
    tiles: &'a [Tile],
    scales: &'a [f32; PANEL],
}

impl Band<'_> {
    /// `write` must be `#[inline(always)]`.
    fn each_row(&self, simd: impl Simd, write: impl Fn(usize, &[f32; PANEL])) {
        simd.vectorise(
            #[inline(always)]
            || {
                for (index, row) in self.rows.clone().enumerate() {
                    let mut sums = self.tiles[index / ROWS].0[index % ROWS];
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
    /// `row` must be one of the band's, which no other band has in this panel.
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
                *gated = math::silu(sums[i]) * sums[HALF + i];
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
    // SAFETY: the bands cover every row of every panel, each once, and the panels cover the width.
    unsafe {
        filled(input.values.len() / weights.inputs * width, |out| {
            multiply(kernel, input, weights, &|band| {
                band.each_row(
                    kernel.simd(),
                    #[inline(always)]
                    |row, sums| {
                        let (cells, values) = (band.cells(out, row, width, N), finish(sums));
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
    multiply(kernel, input, weights, &|band| {
        band.each_row(
            simd,
            #[inline(always)]
            |row, sums| {
                // SAFETY: the row is the band's own.
                let cells = unsafe { band.cells(&residual, row, width, PANEL) };
                simd.prefetch_floats(cells.as_ptr().wrapping_add(ROWS * width), PANEL);
                for (cell, sum) in cells.iter_mut().zip(sums) {
                    *cell += sum;
                }
            },
        );
    });
}

fn multiply<K: Int8>(kernel: K, input: Input, weights: &PackedMatrix, finish: &(dyn Fn(Band) + Sync)) {
    let simd = kernel.simd();
    let product = Product { simd, input, weights, finish };
    let float_tiles = || product.tiles(|values: &mut [f32; FLOAT_DEPTH], row, tile: &mut Tile| tile.0[row] = *values);
    match weights.precision {
        Precision::Int8 => {
            let tiles = product.tiles(
                #[inline(always)]
                |values, row, tile| {
                    hadamard::rotate(simd, values);
                    kernel.quantise(values, row, tile);
                },
            );
            product.run(&tiles, |sums, tiles, block: &Int8Block| {
                sweep(simd, sums, tiles, block, |sums, tile| kernel.add_product(sums, tile, block));
            });
        }
        Precision::Bf16 => product.run(&float_tiles(), |sums, tiles, block: &FloatBlock<bf16>| {
            let mut wide = AlignedBlock::zeroed();
            for (wide, narrow) in wide.0.as_flattened_mut().iter_mut().zip(block.as_flattened()) {
                *wide = f32::from_bits(u32::from(narrow.to_bits()) << 16);
            }
            sweep(simd, sums, tiles, block, |sums, tile| tile::add_product(simd, sums, tile, &wide.0));
        }),
        Precision::F32 => product.run(&float_tiles(), |sums, tiles, block: &FloatBlock| {
            sweep(simd, sums, tiles, block, |sums, tile| tile::add_product(simd, sums, tile, block));
        }),
    }
}

/// Multiplies each tile by one block, and meanwhile fetches the next block a little at a time.
fn sweep<T, B>(simd: impl Simd, sums: &mut [Tile], tiles: &[T], block: &B, add_product: impl Fn(&mut Tile, &T)) {
    let lines_per_tile = (size_of::<B>() / CACHE_LINE).div_ceil(tiles.len());
    let mut ahead = std::ptr::from_ref(block).wrapping_add(1).cast::<u8>();
    for (sums, tile) in sums.iter_mut().zip(tiles) {
        for _ in 0..lines_per_tile {
            simd.prefetch(ahead);
            ahead = ahead.wrapping_add(CACHE_LINE);
        }
        add_product(sums, tile);
    }
}

struct Product<'a, S> {
    simd: S,
    input: Input<'a>,
    weights: &'a PackedMatrix,
    finish: &'a (dyn Fn(Band) + Sync),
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
                                *factor = if let Some((_, eps)) = norm { math::inverse_rms(row, eps) } else { 1.0 };
                            }
                            let mut piece = [0.0; DEPTH];
                            for block in 0..blocks {
                                let tile = tiles.part(block * per_block + index, 1)[0].write(T::zeroed());
                                let weight = norm.map_or(&[1.0; DEPTH][..], |(weight, _)| &weight[block * DEPTH..]);
                                for (row, values) in rows.chunks(width).enumerate() {
                                    let values = &values[block * DEPTH..];
                                    math::weigh(values, factors[row], weight, &mut piece);
                                    if values.len() < DEPTH {
                                        piece[values.len()..].fill(0.0);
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

    fn run<T: Sync, B: Pod>(&self, tiles: &[T], add_block: impl Fn(&mut [Tile], &[T], &B) + Sync) {
        let (per_block, panels) = (self.rows().div_ceil(ROWS), self.weights.panels());
        let wanted_bands = (TASKS_PER_THREAD * rayon::current_num_threads()).div_ceil(panels);
        let bands = wanted_bands.min(per_block / BAND_TILES.0).max(per_block.div_ceil(BAND_TILES.1));
        (0..bands * panels).into_par_iter().with_max_len(1).for_each(|task| {
            let (band, panel) = (task / panels, task % panels);
            let span = band * per_block / bands..(band + 1) * per_block / bands;
            let (blocks, scales) = self.weights.panel::<B>(panel);
            let mut sums = vec![Tile::zeroed(); span.len()];
            for (block, tiles) in blocks.iter().zip(tiles.chunks(per_block)) {
                add_block(&mut sums, &tiles[span.clone()], block);
            }
            let rows = span.start * ROWS..self.rows().min(span.end * ROWS);
            (self.finish)(Band { rows, panel, tiles: &sums, scales: scales.first_chunk().unwrap_or(&[1.0; PANEL]) });
        });
    }
}
