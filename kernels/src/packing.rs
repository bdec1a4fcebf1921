//! Which rows of a packed pass belong together.

use std::ops::Range;

/// States and their branches, laid end to end without padding.
#[derive(Clone, Debug, Default)]
pub struct Packing {
    families: Vec<Family>,
    rows: usize,
}

/// A state, and the branches that each continue it as if no other did.
#[derive(Clone, Debug)]
pub struct Family {
    pub state: Range<usize>,
    pub branches: Vec<Range<usize>>,
}

impl Packing {
    /// Appends a state and its branches, given their lengths.
    pub fn push(&mut self, state: usize, branches: impl IntoIterator<Item = usize>) -> &Family {
        let mut take = |length: usize| {
            self.rows += length;
            self.rows - length..self.rows
        };
        let family = Family { state: take(state), branches: branches.into_iter().map(take).collect() };
        self.families.push(family);
        &self.families[self.families.len() - 1]
    }

    pub fn families(&self) -> &[Family] {
        &self.families
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of the longest state with one of its branches.
    pub fn positions(&self) -> usize {
        let longest = |family: &Family| family.state.len() + family.branches.iter().map(Range::len).max().unwrap_or(0);
        self.families.iter().map(longest).max().unwrap_or(0)
    }
}
