//! A parsed sentence, and a small language for finding phrases in it.
//!
//! A phrase is slots separated by spaces. A slot lists its choices with `|` and is optional when it ends in `?`.
//! `#` is a count, a backtick is inline code, `*` skips up to four words of one clause, `~` skips auxiliaries and
//! light adverbs, `^` is the start of a clause and `$` its end. Nothing is compiled, so a short run starts at once.

use std::ops::Range;

use super::{Class, Mood, Word, mood, words};

const LONGEST_GAP: usize = 4;
const LONGEST_PHRASE: usize = 10;
const AUXILIARIES: &str = "is|are|was|were|am|be|been|has|have|had|'s|got|now|still|already|also|just|all|both|then|\
    currently|again|fully|successfully|finally|indeed|completely|remains|remain|stays|stay|do|does|did";

#[derive(Clone, Debug)]
pub(crate) struct Sentence {
    pub words: Vec<Word>,
}

impl Sentence {
    pub(crate) fn parse(plain: &str) -> Self {
        let mut sentence = Self { words: words::cut(plain) };
        mood::assign(&mut sentence);
        sentence
    }

    /// Whether there is a word at this position and it is one of `choices`.
    pub(crate) fn is(&self, at: usize, choices: &str) -> bool {
        self.words.get(at).is_some_and(|word| word.is(choices))
    }

    pub(crate) fn follows(&self, at: usize, choices: &str) -> bool {
        at > 0 && self.is(at - 1, choices)
    }

    pub(crate) fn any(&self, range: Range<usize>, choices: &str) -> bool {
        range.into_iter().any(|at| self.is(at, choices))
    }

    pub(crate) fn has(&self, phrase: &str) -> bool {
        self.find_all(phrase).next().is_some()
    }

    pub(crate) fn find_all<'a>(&'a self, phrase: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let (first, rest) = first_slot(phrase);
        (0..self.words.len()).filter_map(move |start| Some(start..self.match_slot(start, first, rest)?))
    }

    /// The first match of any of `phrases` that the sentence gives as present fact.
    pub(crate) fn find_stated(&self, phrases: &[&str]) -> Option<Range<usize>> {
        phrases.iter().find_map(|phrase| self.find_all(phrase).find(|found| self.states(found)))
    }

    /// Whether these words are given as present fact, under no negation but their own.
    pub(crate) fn states(&self, range: &Range<usize>) -> bool {
        let words = &self.words[range.clone()];
        words.first().is_some_and(|first| !first.negated) && words.iter().all(|word| word.mood == Mood::Stated)
    }

    /// Where `phrase` ends, if it starts here.
    pub(crate) fn match_at(&self, at: usize, phrase: &str) -> Option<usize> {
        if phrase.is_empty() {
            return Some(at);
        }
        let (slot, rest) = first_slot(phrase);
        self.match_slot(at, slot, rest)
    }

    /// Where `phrase` starts, if it ends just before this position.
    pub(crate) fn match_before(&self, end: usize, phrase: &str) -> Option<usize> {
        (end.saturating_sub(LONGEST_PHRASE)..end).find(|&start| self.match_at(start, phrase) == Some(end))
    }

    pub(crate) fn match_any(&self, at: usize, phrases: &[&str]) -> Option<usize> {
        phrases.iter().find_map(|phrase| self.match_at(at, phrase))
    }

    fn match_slot(&self, at: usize, slot: &str, rest: &str) -> Option<usize> {
        let skipping = |skips: &dyn Fn(&Word) -> bool| {
            let most = self.words.iter().skip(at).take(LONGEST_GAP).take_while(|word| skips(word)).count();
            (at..=at + most).find_map(|next| self.match_at(next, rest))
        };
        match slot {
            "*" => skipping(&|word| word.class != Class::Mark && !word.is("and|but|or|not|that|which")),
            "~" => skipping(&|word| word.is(AUXILIARIES)),
            "^" => self.starts_clause(at).then(|| self.match_at(at, rest))?,
            "$" => self.ends_clause(at).then(|| self.match_at(at, rest))?,
            _ => match slot.strip_suffix('?') {
                Some(slot) => self.match_slot(at, slot, rest).or_else(|| self.match_at(at, rest)),
                None => self.is(at, slot).then(|| self.match_at(at + 1, rest))?,
            },
        }
    }

    pub(crate) fn starts_clause(&self, at: usize) -> bool {
        at == 0 || self.ends_clause(at - 1)
    }

    pub(crate) fn ends_clause(&self, at: usize) -> bool {
        self.words.get(at).is_none_or(|word| word.class == Class::Mark || word.is("and|but|so|though|although|then"))
    }

    /// The words around a position, as far as a semicolon, a dash or a "but".
    pub(crate) fn statement(&self, at: usize) -> Range<usize> {
        let breaks = |at: &usize| self.is(*at, ";|—|but|though|although|whereas|while|because");
        (0..at).rfind(breaks).map_or(0, |at| at + 1)..(at..self.words.len()).find(breaks).unwrap_or(self.words.len())
    }

    /// Where the sentence says that the agent did one of `verbs`: "Pushed it", "I fixed it and pushed", or in the
    /// passive with one of `things`, "The branch is pushed".
    pub(crate) fn deeds<'a>(&'a self, verbs: &'a str, things: &'a str) -> impl Iterator<Item = usize> + 'a {
        self.find_all(verbs).filter(|found| self.states(found)).map(|found| found.start).filter(move |&verb| {
            let before = self.skip_back(verb, AUXILIARIES);
            if before == 0 || self.follows(before, "i|we|:|;|—|✅") || self.follows(before, things) {
                return true;
            }
            let start = (self.statement(verb).start..verb).find(|&at| !self.is(at, "✅|done|also|then|,|so"));
            let agent_acts = start.is_none_or(|start| self.is(start, "i|we") || self.words[start].is_past());
            let shares_subject = start.is_some_and(|start| self.any(start..verb, things));
            self.follows(before, "and|,") && (agent_acts || shares_subject)
        })
    }

    pub(crate) fn deed(&self, verbs: &str, things: &str) -> Option<usize> {
        self.deeds(verbs, things).next()
    }

    pub(crate) fn count_in(&self, range: Range<usize>) -> Option<u64> {
        self.words[range].iter().find_map(|word| word.count)
    }

    /// The start of the run of `choices` that ends just before this position.
    pub(crate) fn skip_back(&self, at: usize, choices: &str) -> usize {
        at - self.words[..at].iter().rev().take_while(|word| word.is(choices)).count()
    }
}

fn first_slot(phrase: &str) -> (&str, &str) {
    memchr::memchr(b' ', phrase.as_bytes()).map_or((phrase, ""), |at| (&phrase[..at], &phrase[at + 1..]))
}
