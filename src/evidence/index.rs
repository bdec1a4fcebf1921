//! The lines of a session, and where the terms of an answer's claims occur in them.
//!
//! All queries are known beforehand, so one pass over the text records their terms and no others.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    passages::{Origin, Passage, Passages, Standing, Touch},
    query::{Query, Term},
    terms,
};
use crate::session::Session;

/// Longer lines are indexed and shown in pieces.
const MAX_LINE_BYTES: usize = 160;
/// Commands whose further lines are a message.
const WRITES_PROSE: [&str; 4] = [" commit ", "gh pr ", "gh issue ", "gh release "];

#[derive(Debug)]
pub(super) struct Line {
    pub passage: usize,
    /// In the passage's text, without indentation.
    pub bytes: Range<usize>,
    pub indent: u8,
    /// It is a later piece of a long line.
    pub continues: bool,
    pub part: Part,
    /// The line that opens the outermost block around it, such as its function's signature.
    pub block: usize,
    /// Set if the agent wrote it.
    pub written: Option<Touch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// A command, or a script that it was given.
    Call,
    /// The agent's own words in a call, such as a commit message or a search. They are claims, not evidence.
    Wording,
    Body,
}

pub struct Index<'a> {
    pub(super) passages: Vec<Passage<'a>>,
    pub(super) lines: Vec<Line>,
    /// The lines of each passage.
    pub(super) extents: Vec<Range<usize>>,
    pub(super) turn: u32,
    pub(super) events: usize,
    occurrences: FxHashMap<&'a Term, Occurrences>,
}

/// Ascending lists.
#[derive(Debug, Default)]
pub(super) struct Occurrences {
    pub lines: Vec<usize>,
    /// The passages whose path or command has the term.
    pub sources: Vec<usize>,
}

impl<'a> Index<'a> {
    /// Indexes the events of the last `max_age` turns and the current one, for these queries only.
    pub fn new(session: &'a Session, max_age: u32, queries: &'a [Query]) -> Self {
        let passages = Passages::new(session, max_age);
        let (mut lines, mut extents) = (Vec::new(), Vec::new());
        for place in 0..passages.all.len() {
            let first = lines.len();
            push_lines(&passages, place, &mut lines);
            extents.push(first..lines.len());
        }
        let passages = passages.all;

        let mut matcher = Matcher::new(queries);
        let mut found: Vec<Occurrences> = matcher.terms.iter().map(|_| Occurrences::default()).collect();
        let note = |list: &mut Vec<usize>, place: usize| list.extend((list.last() != Some(&place)).then_some(place));
        for (place, passage) in passages.iter().enumerate() {
            if matches!(passage.origin, Origin::File | Origin::Command { .. } | Origin::Tool { .. }) {
                matcher.scan(&passage.source, |term| note(&mut found[term].sources, place));
            }
            for line in extents[place].clone() {
                matcher.scan(&passage.text[lines[line].bytes.clone()], |term| note(&mut found[term].lines, line));
            }
        }
        let occurrences = matcher.terms.into_iter().zip(found).collect();
        Self { passages, lines, extents, turn: session.turn, events: session.events.len(), occurrences }
    }

    pub(super) fn occurrences(&self, term: &Term) -> &Occurrences {
        &self.occurrences[term]
    }

    pub(super) fn passage(&self, line: usize) -> &Passage<'a> {
        &self.passages[self.lines[line].passage]
    }

    pub(super) fn text(&self, line: usize) -> &str {
        &self.passage(line).text[self.lines[line].bytes.clone()]
    }

    /// The lines of the passage that holds this one.
    pub(super) fn extent(&self, line: usize) -> Range<usize> {
        self.extents[self.lines[line].passage].clone()
    }
}

fn push_lines(passages: &Passages, place: usize, lines: &mut Vec<Line>) {
    let passage = &passages.all[place];
    let (mut offset, mut block) = (0, lines.len());
    let has_message = WRITES_PROSE.iter().any(|command| passage.source.contains(command));
    for line in passage.text.split_inclusive(['\n', '\r']) {
        let text = line.trim();
        let indent = line.len() - line.trim_start().len();
        let mut start = offset + indent;
        offset += line.len();
        if text.is_empty() || passages.is_outdated(passage, text) {
            continue;
        }
        let written = passages.written(passage, text).filter(|_| passage.standing == Standing::Current);
        let (indent, mut rest) = (u8::try_from(indent).unwrap_or(u8::MAX), text);
        if indent == 0 && !text.starts_with([')', '{']) {
            block = lines.len();
        }
        while !rest.is_empty() {
            let part = match passage.origin {
                Origin::Command { call, .. } if start < call && start > 0 && has_message => Part::Wording,
                Origin::Command { call, .. } if start < call => Part::Call,
                Origin::Tool { call, .. } if start < call => Part::Wording,
                _ => Part::Body,
            };
            let length = piece_length(rest);
            let continues = rest.len() < text.len();
            lines.push(Line { passage: place, bytes: start..start + length, indent, continues, part, block, written });
            (start, rest) = (start + length, &rest[length..]);
        }
    }
}

/// Where to cut a long line: at the end of a sentence, command, field or word, in that order of preference.
fn piece_length(text: &str) -> usize {
    if text.len() <= MAX_LINE_BYTES {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let after = |mark: &&str| head.rfind(mark).map(|at| at + mark.len()).filter(|end| *end > MAX_LINE_BYTES / 4);
    ["\\n", ". ", "。", " && ", "; ", ", ", ",\"", " ", ","].iter().find_map(after).unwrap_or(head.len())
}

/// Finds the queries' terms in text, by their place in `terms`.
struct Matcher<'q, 't> {
    terms: Vec<&'q Term>,
    words: FxHashMap<&'q str, usize>,
    phrases: FxHashMap<(usize, usize), usize>,
    lines: FxHashMap<&'q str, usize>,
    /// Stemming is slow, and most words recur.
    seen: FxHashMap<&'t str, WordMatch>,
}

struct WordMatch {
    /// In order; `None` for a part that no query has.
    parts: Box<[Option<usize>]>,
    others: Box<[usize]>,
}

impl<'q, 't> Matcher<'q, 't> {
    fn new(queries: &'q [Query]) -> Self {
        let spellings = queries.iter().flat_map(|query| &query.facets).flat_map(|facet| &facet.spellings);
        let terms: indexmap::IndexSet<&Term> = spellings.map(|(term, _)| term).collect();
        let (mut words, mut lines, mut pairs) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for (id, term) in terms.iter().enumerate() {
            match term {
                Term::Word(word) => words.extend([(word.as_str(), id)]),
                Term::Line(line) => lines.extend([(line.as_str(), id)]),
                Term::Phrase(first, second) => pairs.push((first.as_str(), second.as_str(), id)),
            }
        }
        let phrase = |(first, second, id)| Some(((*words.get(first)?, *words.get(second)?), id));
        let phrases = pairs.into_iter().filter_map(phrase).collect();
        Self { terms: terms.into_iter().collect(), words, phrases, lines, seen: FxHashMap::default() }
    }

    fn scan(&mut self, text: &'t str, mut found: impl FnMut(usize)) {
        self.lines.get(text).copied().map(&mut found);
        let mut previous = None;
        for (_, word) in terms::words(text) {
            let word = self.seen.entry(word).or_insert_with(|| WordMatch::new(word, &self.words));
            word.others.iter().copied().for_each(&mut found);
            for &part in &word.parts {
                part.map(&mut found);
                previous.zip(part).and_then(|pair| self.phrases.get(&pair).copied()).map(&mut found);
                previous = part;
            }
        }
    }
}

impl WordMatch {
    fn new(word: &str, wanted: &FxHashMap<&str, usize>) -> Self {
        let forms = terms::forms(word);
        let id = |term: &str| wanted.get(term).copied();
        let abbreviations = forms.parts.iter().filter_map(|part| id(&terms::abbreviation(part)?));
        let others = abbreviations.chain(forms.whole.as_deref().and_then(id)).chain(forms.kind.and_then(id));
        Self { parts: forms.parts.iter().map(|part| id(part)).collect(), others: others.collect() }
    }
}
