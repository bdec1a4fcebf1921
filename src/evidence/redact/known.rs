//! Values that have been recognised as secret once, and the search for them everywhere else.

use std::{collections::BTreeSet, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::value;

#[derive(Clone, Default)]
pub(super) struct Known {
    values: BTreeSet<String>,
    matcher: Option<AhoCorasick>,
}

impl Known {
    pub(super) fn of(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut known = Self::default();
        known.add(values);
        known
    }

    /// Returns those that are new. Each call that has any builds the search anew, so add many at a time.
    pub(super) fn add(&mut self, values: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        let new: Vec<String> =
            values.into_iter().map(Into::into).filter(|value: &String| self.values.insert(value.clone())).collect();
        if !new.is_empty() {
            // A DFA takes quadratic time to build from a long, repetitive secret.
            let matcher = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&self.values);
            self.matcher = Some(matcher.expect("the secrets are no larger than their text"));
        }
        new
    }

    pub(super) fn contains(&self, value: &str) -> bool {
        self.values.contains(value)
    }

    pub(super) fn places_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let matches = self.matcher.iter().flat_map(move |matcher| matcher.find_overlapping_iter(text));
        matches.map(|found| found.range()).filter(move |range| !value::is_part_of_word(text, range))
    }
}
