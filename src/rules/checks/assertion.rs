//! One thing that a sentence says of one check, with the counts and the failures that it gives beside it.

use std::ops::Range;

use super::subjects::Subject;
use crate::claims::{Class, Mood, Sentence, Word};

const FAILS: &str = "fail|fails|failed|failing|failure|failures|red|broken|❌";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Says {
    Ran,
    Passed,
}

#[derive(Clone, Debug)]
pub(super) struct Assertion {
    pub subject: Subject,
    pub says: Says,
    pub predicate: Range<usize>,
}

impl Assertion {
    /// The numbers of passing tests that it gives, with their places.
    pub(super) fn counts(&self, sentence: &Sentence) -> Vec<(usize, u64)> {
        let subject = &self.subject.words;
        let start = subject.start.min(self.predicate.start).saturating_sub(1);
        let end = subject.end.max(self.predicate.end);
        let end = if sentence.is(end, "(|—|:|,") { end + 3 } else { end };
        let count = |at: usize| {
            let word = sentence.words.get(at).filter(|word| word.class == Class::Prose)?;
            let is_other = sentence.follows(
                sentence.skip_back(at, ":"),
                "about|over|around|roughly|nearly|than|of|failed|skipped|failures",
            );
            let is_of_tests = word.ratio().is_some()
                || (subject.contains(&at) && !sentence.any(at..subject.end, "suites|files|packages|crates|modules"))
                || sentence.is(at + 1, "tests|specs|examples|passed|passing|pass|total|of|)")
                || (at + 1 == sentence.words.len() && sentence.match_before(at, "passing|passed —|:").is_some());
            let value = word.ratio().map(|(passed, _)| passed).or(word.count)?;
            (is_of_tests && !is_other && value > 0).then_some((at, value))
        };
        (start..end).filter_map(count).collect()
    }

    /// Whether the sentence owns up to failures beside the passes that it reports.
    pub(super) fn concedes_failure(&self, sentence: &Sentence) -> bool {
        const EXCEPTING: &str = "except|apart|aside|otherwise|besides|excluding|pre-existing|preexisting|unrelated|most|some|mostly|almost|nearly";
        let words = &sentence.words;
        let is_admitted = |&at: &usize| {
            let is_denied =
                words[at].negated || sentence.follows(at, "0|zero") || sentence.match_at(at + 1, ": 0").is_some();
            let is_past = words[at].mood == Mood::Former
                || sentence.any(at.saturating_sub(4)..at, "fixed|previously|was|were|resolved|repaired")
                || sentence.match_at(at + 1, "test|tests? is|are|was|were|has|have ~ fixed|resolved").is_some()
                || (sentence.match_at(0, "after fixing").is_some() && !sentence.any(0..at, ",|;"));
            let is_own = self.subject.words.contains(&at) || self.predicate.contains(&at);
            words[at].is(FAILS) && !is_denied && !is_past && !is_own
        };
        (0..words.len()).any(|at| is_admitted(&at))
            || words.iter().filter_map(Word::ratio).any(|(passed, total)| passed != total)
            || sentence.find_all("# out? of the? #").any(|found| words[found.start].count != words[found.end - 1].count)
            || sentence.has("no|zero new")
            || sentence.has("all * but #")
            || sentence.has(EXCEPTING)
    }
}
