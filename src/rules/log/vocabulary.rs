//! Every name and number that the session holds anywhere, the agent's earlier words included.

use std::hash::{BuildHasher, Hash};

use indexmap::IndexSet;
use memchr::memmem;
use rustc_hash::FxBuildHasher;

use super::{
    Log,
    numbers::{self, Number},
    texts,
};
use crate::session::Event;

/// This many scans of the whole session cost less than listing its names.
const DIRECT_LOOK_UPS: u32 = 40;

#[derive(Default)]
pub(super) struct Vocabulary {
    /// The words that are more than lower-case letters, by their hashes.
    words: Distinct<u64>,
    /// The same words, folded, each after a line break.
    names: Vec<u8>,
    /// Where each starts in `names`.
    starts: Vec<usize>,
    numbers: Distinct<Number>,
}

/// A set that is filled event by event, and can be taken back to any of them.
struct Distinct<T> {
    items: IndexSet<T, FxBuildHasher>,
    /// How many items there were before each event that has been read.
    counts: Vec<usize>,
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self { items: IndexSet::default(), counts: Vec::new() }
    }
}

impl<T: Hash + Eq> Distinct<T> {
    fn catch_up(&mut self, events: &[Event], mut read: impl FnMut(&str, &mut IndexSet<T, FxBuildHasher>)) {
        for event in &events[self.counts.len()..] {
            self.counts.push(self.items.len());
            for text in texts(&event.kind) {
                read(text, &mut self.items);
            }
        }
    }

    fn forget_from(&mut self, event: usize) {
        if let Some(&count) = self.counts.get(event) {
            self.items.truncate(count);
            self.counts.truncate(event);
        }
    }
}

impl Vocabulary {
    pub(super) fn forget_from(&mut self, event: usize) {
        self.numbers.forget_from(event);
        self.words.forget_from(event);
        if let Some(&start) = self.starts.get(self.words.items.len()) {
            self.names.truncate(start);
            self.starts.truncate(self.words.items.len());
        }
    }

    fn names(&mut self, events: &[Event]) -> &[u8] {
        self.words.catch_up(events, |text, seen| {
            for name in names_in(text).filter(|name| seen.insert(FxBuildHasher.hash_one(name))) {
                self.starts.push(self.names.len());
                self.names.push(b'\n');
                self.names.extend(fold(name));
            }
        });
        &self.names
    }
}

impl Log<'_> {
    /// Whether some word holds this name, in any case and with or without its underscores and hyphens.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        let name: Vec<u8> = fold(name.as_bytes()).collect();
        let cwd: Vec<u8> = fold(self.session.cwd.as_deref().unwrap_or_default().as_bytes()).collect();
        let mut vocabulary = self.memo.vocabulary.borrow_mut();
        [&cwd, vocabulary.names(&self.session.events)].iter().any(|names| memmem::find(names, &name).is_some())
    }

    /// Whether some word starts with it, as a file's name does when it is given without its folder.
    pub(crate) fn has_word(&self, name: &str) -> bool {
        self.has_name(&format!("\n{name}")) || self.has_name(&format!("./{name}"))
    }

    pub(crate) fn has_number(&self, test: impl Fn(Number) -> bool) -> bool {
        let found = &mut self.memo.vocabulary.borrow_mut().numbers;
        found.catch_up(&self.session.events, |text, seen| numbers::read(text, |number| _ = seen.insert(number)));
        found.items.iter().rev().copied().any(test)
    }

    /// False only if no event holds the text, in any case. It spares a long answer a scan for each of its names.
    pub(super) fn may_hold(&self, text: &str) -> bool {
        let is_early = self.memo.look_ups.replace(self.memo.look_ups.get().saturating_add(1)) < DIRECT_LOOK_UPS;
        // A capital may be all that makes a word a name, and the session may have it in lower case.
        is_early || names_in(&text.to_lowercase()).all(|name| str::from_utf8(name).is_ok_and(|it| self.has_name(it)))
    }
}

/// The words and paths that are more than lower-case letters.
fn names_in(text: &str) -> impl Iterator<Item = &[u8]> {
    const IS_IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'%' | b'/');
            byte += 1;
        }
        table
    };
    let words = text.as_bytes().split(|&byte| !IS_IN_WORD[usize::from(byte)]);
    words.filter(|word| !word.iter().all(u8::is_ascii_lowercase))
}

fn fold(name: &[u8]) -> impl Iterator<Item = u8> {
    name.iter().filter(|byte| !matches!(byte, b'_' | b'-')).map(u8::to_ascii_lowercase)
}
