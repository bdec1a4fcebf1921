//! Every name and number that the session holds anywhere, the agent's earlier words included.

use rustc_hash::FxHashSet;

use crate::session::{Change, EventKind, Session};

pub(crate) struct Vocabulary {
    /// The distinct words that are more than lower-case letters, folded, one to a line.
    names: String,
    /// Sorted by value.
    numbers: Vec<Number>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    pub value: f64,
    /// It has a fraction or a unit, so it is no line number or plain count.
    pub is_measure: bool,
}

impl Vocabulary {
    pub(super) fn of(session: &Session) -> Self {
        let mut distinct = FxHashSet::default();
        for text in session.events.iter().flat_map(|event| texts(&event.kind)).chain(session.cwd.as_deref()) {
            collect_words(text, &mut distinct);
        }
        let mut vocabulary = Self { names: String::new(), numbers: Vec::new() };
        for word in distinct {
            vocabulary.names.extend(fold(word).chain(['\n']));
            vocabulary.numbers.extend(numbers_in(word));
        }
        vocabulary.numbers.sort_by(|a, b| a.value.total_cmp(&b.value));
        vocabulary
    }

    /// Whether some word holds this name, in any case and with or without its underscores and hyphens.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        memchr::memmem::find(self.names.as_bytes(), fold(name).collect::<String>().as_bytes()).is_some()
    }

    pub(crate) fn numbers_between(&self, low: f64, high: f64) -> &[Number] {
        let from = &self.numbers[self.numbers.partition_point(|number| number.value < low)..];
        &from[..from.partition_point(|number| number.value <= high)]
    }
}

fn texts(kind: &EventKind) -> [&str; 3] {
    match kind {
        EventKind::Prompt { text } | EventKind::Said { text } => [text, "", ""],
        EventKind::Command { command, output, .. } => [command, output, ""],
        EventKind::Read { path, text, .. } | EventKind::Edit { path, change: Change::Write { text }, .. } => {
            [path, text, ""]
        }
        EventKind::Edit { path, change: Change::Replace { old, new }, .. } => [path, old, new],
        EventKind::Edit { path, change: Change::Delete, .. } => [path, "", ""],
        EventKind::Tool { name, input, output, .. } => [name, input, output],
        EventKind::SubagentReport { description: source, text, .. } | EventKind::Notice { source, text } => {
            [source, text, ""]
        }
    }
}

fn collect_words<'t>(text: &'t str, distinct: &mut FxHashSet<&'t str>) {
    let bytes = text.as_bytes();
    let (mut start, mut is_plain) = (0, true);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'a'..=b'z' => {}
            b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' | b'%' => is_plain = false,
            b',' if !is_plain && bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => {}
            _ => {
                if !is_plain {
                    distinct.insert(&text[start..at]);
                }
                (start, is_plain) = (at + 1, true);
            }
        }
    }
    if !is_plain {
        distinct.insert(&text[start..]);
    }
}

fn fold(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}

/// A comma may group digits or part two numbers, so both readings count.
fn numbers_in(word: &str) -> Vec<Number> {
    let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',' | '_');
    let has_unit = word.starts_with(|c: char| c.is_ascii_digit())
        && word.len() < 12
        && word.ends_with(|c: char| c.is_alphabetic() || c == '%');
    let runs =
        word.split(|c| !is_numeric(c)).map(|run| run.trim_matches(['.', ',', '_'])).filter(|run| !run.is_empty());
    let readings = runs.flat_map(|run| run.split(',').filter(|part| part.len() < run.len()).chain([run]));
    let number = |digits: &str| {
        Some(Number {
            value: digits.replace([',', '_'], "").parse().ok()?,
            is_measure: has_unit || digits.contains('.'),
        })
    };
    readings.filter_map(number).collect()
}
