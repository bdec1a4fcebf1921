//! A [`Packing`] as the tables that the mixers' kernels follow. They are uploaded once for all layers.

use std::ops::Range;

use candle_core::{Device, Result, Tensor};

use crate::{Family, Packing, Rotary};

/// Rows that the recurrence stages together.
const CHUNK_ROWS: usize = 16;
/// Longer spans would spend more on masked scores than they save in launches.
const SPAN_ROWS: usize = 768;
/// Rows times keys in a span, which bounds the memory for scores.
const SPAN_SCORES: usize = 2 << 20;
/// The libraries' fastest products need the number of keys to be a multiple of this.
pub(super) const KEY_STEP: usize = 16;

pub struct Plan {
    pub(super) rows: usize,
    /// The shaders' `Lineage` of each row.
    pub(super) lineages: Tensor,
    /// The shaders' `Chunk`s, family after family.
    pub(super) chunks: Tensor,
    /// Each family's first chunk, and then the number of chunks.
    pub(super) family_starts: Tensor,
    pub(super) spans: Vec<Span>,
    pub(super) rotary_dim: usize,
    pub(super) angles: Tensor,
}

/// Rows whose attention is one pair of products, and all the keys that any of them sees.
#[derive(Debug)]
pub(super) struct Span {
    pub rows: Range<usize>,
    /// It may end up to [`KEY_STEP`] past the last row.
    pub keys: Range<usize>,
}

#[derive(Clone, Copy)]
enum Fork {
    None,
    Save,
    Restore,
}

impl Plan {
    pub(super) fn new(packing: &Packing, rotary: Rotary, device: &Device) -> Result<Self> {
        let (mut lineages, mut chunks, mut family_starts) = (Vec::new(), Vec::new(), vec![0]);
        for Family { state, branches } in packing.families() {
            let forks = [Fork::None, Fork::Save].into_iter().chain(std::iter::repeat(Fork::Restore));
            let branches = branches.iter().filter(|rows| !rows.is_empty()).map(|rows| (rows, state.end));
            for ((rows, prefix_end), fork) in [(state, state.start)].into_iter().chain(branches).zip(forks) {
                lineages.extend(rows.clone().map(|_| [state.start, prefix_end, rows.start]));
                chunks.extend(rows.clone().step_by(CHUNK_ROWS).map(|first| {
                    let fork = if first == rows.start { fork } else { Fork::None };
                    [first, CHUNK_ROWS.min(rows.end - first), fork as usize]
                }));
            }
            family_starts.push(chunks.len());
        }
        family_starts.dedup();

        let table = |values: &[usize]| Tensor::from_iter(values.iter().map(|&value| value as u32), device);
        Ok(Self {
            rows: packing.rows(),
            lineages: table(lineages.as_flattened())?,
            chunks: table(chunks.as_flattened())?,
            family_starts: table(&family_starts)?,
            spans: spans(packing),
            rotary_dim: rotary.dim,
            angles: Tensor::new(rotary.table(packing.positions()), device)?,
        })
    }
}

/// Short families share a span, and a long one is cut into several.
fn spans(packing: &Packing) -> Vec<Span> {
    let bounds: Vec<usize> = packing.families().iter().map(|it| it.state.start).chain([packing.rows()]).collect();
    let last_bound = |row: usize| bounds[bounds.partition_point(|&bound| bound <= row) - 1];
    let (mut spans, mut start) = (Vec::new(), 0);
    while start < packing.rows() {
        let first_key = last_bound(start);
        let furthest = start + (SPAN_SCORES / (start - first_key + SPAN_ROWS)).clamp(1, SPAN_ROWS);
        let end = Some(last_bound(furthest)).filter(|&bound| bound > start).unwrap_or(furthest);
        let keys = first_key..first_key + (end - first_key).next_multiple_of(KEY_STEP);
        spans.push(Span { rows: start..end, keys });
        start = end;
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_cover_every_row_once_within_the_memory_for_scores() {
        let mut packing = Packing::default();
        for (state, branches) in [(100, vec![60]), (100, vec![60]), (536, vec![64]), (8000, vec![190; 40]), (3, vec![])]
        {
            packing.push(state, branches);
        }
        let spans = spans(&packing);
        assert!(spans.iter().flat_map(|span| span.rows.clone()).eq(0..packing.rows()));
        assert_eq!([&spans[0].rows, &spans[1].rows], [&(0..320), &(320..920)]);
        for Span { rows, keys } in &spans[2..] {
            assert!(keys.start == 920 && (rows.end..rows.end + KEY_STEP).contains(&keys.end), "{rows:?} {keys:?}");
            assert!(rows.len() * (keys.len() - KEY_STEP) <= SPAN_SCORES, "{rows:?} {keys:?}");
        }
    }
}
