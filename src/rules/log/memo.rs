//! What the rules have worked out about a session's events, kept so that no claim or later answer repeats the work.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{Log, edits::Touch, shell::Step, vocabulary::Vocabulary};
use crate::{
    claims::Claim,
    rules::checks::{self, Runs},
};

/// It serves one session, which may grow between checks. Any other change calls for [`Self::forget_from`].
#[derive(Default)]
pub struct Memo {
    pub(super) parsed: Vec<Parsed>,
    pub(super) vocabulary: RefCell<Vocabulary>,
    /// How many names have been looked for.
    pub(super) look_ups: Cell<u32>,
    /// For a search and a place among the events, the search's latest match before that place.
    matches: RefCell<BTreeMap<(u64, usize), Option<usize>>>,
}

/// One event's views, each made on first use.
#[derive(Default)]
pub(crate) struct Parsed {
    pub(super) steps: OnceCell<Vec<Step>>,
    pub(super) touches: OnceCell<Vec<Touch>>,
    pub(super) sentences: OnceCell<Vec<Claim>>,
    pub runs: Runs,
}

impl Memo {
    /// Drops what rests on the events from this one on, which have changed or gone.
    pub fn forget_from(&mut self, event: usize) {
        if event < self.parsed.len() {
            self.parsed.truncate(event);
            self.vocabulary.get_mut().forget_from(event);
            self.matches.get_mut().retain(|&(_, end), _| end <= event);
        }
    }

    pub(super) fn grow_to(&mut self, events: usize) {
        self.forget_from(events);
        // A new event may show what a recent run had saved to a file.
        for parsed in self.parsed.iter_mut().rev().take(checks::READ_BACK_WITHIN) {
            parsed.runs = Runs::default();
        }
        self.parsed.resize_with(events, Parsed::default);
    }
}

impl<'a> Log<'a> {
    /// The places of the events that pass a test, newest first. What the test said is remembered, so it must rest
    /// on nothing but `argument` and the events up to the one tested: not on their age, for one.
    pub(crate) fn search<A: Copy + Hash>(
        &self,
        argument: A,
        test: fn(&Log, usize, A) -> bool,
    ) -> impl Iterator<Item = usize> + use<'a, A> {
        let mut hasher = DefaultHasher::new();
        (test, argument).hash(&mut hasher);
        let (log, key) = (*self, hasher.finish());
        let mut end = self.session.events.len();
        std::iter::from_fn(move || {
            let matches = &log.memo.matches;
            let known = matches.borrow().range((key, 0)..=(key, end)).next_back().map(|(at, found)| (at.1, *found));
            let (start, older) = known.unwrap_or_default();
            let found = (start..end).rfind(|&index| test(&log, index, argument)).or(older);
            if start < end {
                matches.borrow_mut().insert((key, end), found);
            }
            end = found?;
            found
        })
    }
}
