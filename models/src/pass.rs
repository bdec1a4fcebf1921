//! Requests packed end to end for one trip through the layers.

use clear_head_kernels::Packing;

use crate::encoder::{Branch, Encoded};

/// How many tokens of one request's questions go through a layer together. It bounds the working memory.
const SLICE_TOKENS: usize = 2048;

pub struct Pass {
    /// One, unless a single request's questions are too many to hold at once.
    pub(crate) slices: Vec<Slice>,
    /// With several slices, the length of their state. Only the first holds its tokens.
    pub(crate) shared_rows: usize,
}

#[derive(Default)]
pub(crate) struct Slice {
    pub ids: Vec<u32>,
    pub packing: Packing,
    /// Indices into `ids`.
    pub read_out: Vec<u32>,
}

impl Pass {
    /// Packs as many of the first requests as fit `budget` tokens, and at least one. Returns how many that is.
    pub fn pack(requests: &[Encoded], budget: usize) -> (Self, usize) {
        let mut tokens = 0;
        let fitting = requests.iter().take_while(|request| {
            tokens += request.tokens();
            tokens <= budget
        });
        let count = fitting.count();
        if count == 0 {
            return (Self::sliced(&requests[0], budget.max(SLICE_TOKENS)), 1);
        }
        let mut slice = Slice::default();
        for request in &requests[..count] {
            slice.ids.extend(&request.state);
            slice.push_branches(request.state.len(), &request.branches);
        }
        (Self { slices: vec![slice], shared_rows: 0 }, count)
    }

    fn sliced(request: &Encoded, budget: usize) -> Self {
        let mut tokens = request.branches.first().map_or(0, |branch| branch.ids.len());
        let groups = request.branches.chunk_by(|_, next| {
            let fits = tokens + next.ids.len() <= budget;
            tokens = if fits { tokens } else { 0 } + next.ids.len();
            fits
        });
        let mut slices = Vec::new();
        for branches in groups {
            let mut slice =
                Slice { ids: if slices.is_empty() { request.state.clone() } else { vec![] }, ..Slice::default() };
            slice.push_branches(request.state.len(), branches);
            slices.push(slice);
        }
        Self { shared_rows: if slices.len() > 1 { request.state.len() } else { 0 }, slices }
    }
}

impl Slice {
    fn push_branches(&mut self, state: usize, branches: &[Branch]) {
        self.packing.push(state, branches.iter().map(|branch| branch.ids.len()));
        for branch in branches {
            self.read_out.extend(branch.read_out.iter().map(|at| (self.ids.len() + at) as u32));
            self.ids.extend(&branch.ids);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(state: usize, branches: &[usize]) -> Encoded {
        let branch = |&length: &usize| Branch { ids: vec![2; length], read_out: vec![length - 1] };
        Encoded { state: vec![1; state], branches: branches.iter().map(branch).collect() }
    }

    #[test]
    fn a_pass_holds_whole_requests_up_to_the_budget_without_padding() {
        let (pass, count) = Pass::pack(&[request(3, &[2, 4]), request(1, &[2]), request(5, &[5])], 20);
        assert_eq!((count, pass.slices[0].ids.len(), &pass.slices[0].read_out[..]), (2, 12, &[4, 8, 11][..]));
    }

    #[test]
    fn a_long_request_is_sliced_and_its_state_is_projected_once() {
        let (pass, count) = Pass::pack(&[request(100, &[1000, 1000, 1000, 3000, 10])], 512);
        let lengths: Vec<usize> = pass.slices.iter().map(|slice| slice.ids.len()).collect();
        assert_eq!((count, pass.shared_rows, lengths), (1, 100, vec![2100, 1000, 3000, 10]));
    }
}
