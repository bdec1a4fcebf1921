//! Every name and number that the session holds anywhere, the agent's earlier words included.

use memchr::memmem;
use rustc_hash::FxHashSet;

use crate::{claims::is_among, session::Session};

/// Each unit's size in seconds, bytes or wholes.
const UNITS: [(&str, Dimension, f64); 14] = [
    ("%|percent", Dimension::Share, 0.01),
    ("x|×", Dimension::Factor, 1.0),
    ("ns", Dimension::Time, 1e-9),
    ("us|µs", Dimension::Time, 1e-6),
    ("ms|milliseconds", Dimension::Time, 1e-3),
    ("s|sec|secs|seconds", Dimension::Time, 1.0),
    ("min|minutes", Dimension::Time, 60.0),
    ("b|bytes", Dimension::Size, 1.0),
    ("kb", Dimension::Size, 1e3),
    ("kib", Dimension::Size, 1024.0),
    ("mb", Dimension::Size, 1e6),
    ("mib", Dimension::Size, 1_048_576.0),
    ("gb", Dimension::Size, 1e9),
    ("gib", Dimension::Size, 1_073_741_824.0),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dimension {
    None,
    /// The digits of a figure that has a unit.
    Other,
    Share,
    Factor,
    Time,
    Size,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub value: f64,
    pub dimension: Dimension,
}

pub(crate) struct Vocabulary {
    /// The distinct words that are more than lower-case letters, folded, one to a line.
    names: Vec<u8>,
    /// Sorted by value. One with a unit is here twice: as written, and in its dimension's own unit.
    numbers: Vec<Number>,
}

impl Vocabulary {
    pub(super) fn of(session: &Session) -> Self {
        let mut distinct = FxHashSet::default();
        for text in session.events.iter().flat_map(super::texts).chain(session.cwd.as_deref()) {
            collect_words(text, &mut distinct);
        }
        let mut vocabulary = Self { names: vec![b'\n'], numbers: Vec::new() };
        for word in distinct {
            vocabulary.names.extend(fold(word).chain([b'\n']));
            vocabulary.add_numbers(word);
        }
        vocabulary.numbers.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        vocabulary
    }

    /// Whether some word holds this name, in any case and with or without its underscores and hyphens.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        memmem::find(&self.names, &fold(name).collect::<Vec<_>>()).is_some()
    }

    /// Whether some word starts with it, as a file's name does when it is given without its folder.
    pub(crate) fn has_word(&self, name: &str) -> bool {
        self.has_name(&format!("\n{name}")) || self.has_name(&format!("./{name}"))
    }

    pub(crate) fn numbers_between(&self, low: f64, high: f64) -> &[Number] {
        let from = &self.numbers[self.numbers.partition_point(|number| number.value < low)..];
        &from[..from.partition_point(|number| number.value <= high)]
    }

    fn add_numbers(&mut self, mut word: &str) {
        while let Some((digits, rest)) =
            word.find(|c: char| c.is_ascii_digit()).and_then(|at| split_figure(&word[at..]))
        {
            let name =
                rest.trim_start().split(|c: char| !c.is_ascii_alphabetic() && c != '%').next().unwrap_or_default();
            let measure = (!name.is_empty() && name.len() <= 12).then(|| unit(&name.to_ascii_lowercase())).flatten();
            // A comma may group digits or part two numbers, so both readings count.
            let parts = digits.split(',').filter(|part| part.len() < digits.len());
            for value in parts.chain([digits]).filter_map(parse) {
                self.numbers.push(Number {
                    value,
                    dimension: if measure.is_some() { Dimension::Other } else { Dimension::None },
                });
                self.numbers.extend(measure.map(|(dimension, size)| Number { value: value * size, dimension }));
            }
            word = rest;
        }
    }
}

pub(crate) fn unit(name: &str) -> Option<(Dimension, f64)> {
    UNITS.iter().find(|(names, ..)| is_among(name, names)).map(|(_, dimension, size)| (*dimension, *size))
}

/// The digits that a text starts with, separators and all, and what follows them.
pub(crate) fn split_figure(text: &str) -> Option<(&str, &str)> {
    let run = &text[..text.find(|c: char| !c.is_ascii_digit() && !matches!(c, '.' | ',' | '_')).unwrap_or(text.len())];
    text.starts_with(|c: char| c.is_ascii_digit()).then(|| text.split_at(run.trim_end_matches(['.', ',', '_']).len()))
}

fn parse(digits: &str) -> Option<f64> {
    digits.parse().ok().or_else(|| digits.replace([',', '_'], "").parse().ok())
}

fn collect_words<'t>(text: &'t str, distinct: &mut FxHashSet<&'t str>) {
    let bytes = text.as_bytes();
    let (mut start, mut is_plain) = (0, true);
    for (at, &byte) in bytes.iter().enumerate() {
        let after_digit = || at > start && bytes[at - 1].is_ascii_digit();
        match byte {
            b'a'..=b'z' => {}
            b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' | b'%' | b'/' => is_plain = false,
            b',' if after_digit() && bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => {}
            _ => {
                if !is_plain {
                    distinct.insert(&text[start..at]);
                }
                if byte == b' ' && after_digit() {
                    // A figure is kept once more, with the word that may be its unit.
                    let letters =
                        bytes[at + 1..].iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'%');
                    distinct.insert(&text[start..=at + letters.count()]);
                }
                (start, is_plain) = (at + 1, true);
            }
        }
    }
    if !is_plain {
        distinct.insert(&text[start..]);
    }
}

fn fold(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
}
