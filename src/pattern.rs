//! Regular expressions over tool output and claims, compiled when first used.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// `^` and `$` match at each line. Classes are ASCII, which compiles many times faster than Unicode.
pub(crate) struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub(crate) const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(self.source).unicode(false).multi_line(true).build().expect("patterns are constants")
        })
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        !text.is_empty() && self.regex().is_match(text.as_bytes())
    }

    /// Each whole line in which a match starts.
    pub(crate) fn lines<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let found = (from < text.len()).then(|| self.regex().find_at(text.as_bytes(), from))??;
            let (before, after) = text.as_bytes().split_at(found.start());
            let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', after).map_or(text.len(), |at| found.start() + at);
            from = end + 1;
            Some(&text[start..end])
        })
    }

    /// The first `N` groups of each match, empty where one took no part.
    pub(crate) fn groups<'t, const N: usize>(&self, text: &'t str) -> impl Iterator<Item = [&'t str; N]> {
        self.regex().captures_iter(text.as_bytes()).map(|groups| {
            std::array::from_fn(|index| groups.get(index + 1).and_then(|group| text.get(group.range())).unwrap_or(""))
        })
    }
}
