//! Whether a sentence reports on this session, or tells how things go in general.
//!
//! "The tests pass" may be either. A log that lacks the run says nothing against a general truth, so a fault that
//! rests on an absence stands only where something shows a report.

use super::{Case, FILLER, Part, commits};
use crate::{
    claims::{Class, Sentence, Word, is_hash},
    report::DecidedBy,
};

/// These make a statement one about many occasions.
const GENERALISES: &str = "even|regardless|matter|either|most|always|only|why";
/// A sentence with more words of its own than this, beside those ruled on, is about something else.
const BARE_REPORT_WORDS: usize = 2;

/// Whether the fault `part`, one of the sentence's `parts`, is no more than the lack of a log for a general truth.
pub(super) fn is_general(case: &Case, part: &Part, parts: &[Part]) -> bool {
    use DecidedBy::{Build, Git, Lint, Remote, Tests, Types};
    let Case { claim, sentence, log, .. } = case;
    let is_check = matches!(part.ruling.decided_by, Tests | Build | Lint | Types);
    let rests_on_absence = part.ruling.evidence.is_empty();
    let start = part.words.iter().copied().min();
    let Some(start) =
        start.filter(|_| rests_on_absence && (is_check || matches!(part.ruling.decided_by, Git | Remote)))
    else {
        return false;
    };
    let is_particular = |&at: &usize| {
        let word = &sentence.words[at];
        is_past_tense(sentence, at) || word.count.is_some() || word.ratio().is_some() || (is_check && word.is("`"))
    };
    if is_dated(sentence) || claim.fence.is_some() || part.words.iter().any(is_particular) {
        return false;
    }
    let is_indefinite = sentence.follows(start, "a|an") || sentence.is(start, "a|an");
    if is_indefinite || sentence.any(sentence.statement(start), GENERALISES) || (claim.is_numbered && !is_check) {
        return true;
    }
    let has_work = log.changed_anything() || commits::attempts(log).next().is_some();
    let is_its_own = |(at, word): &(usize, &Word)| {
        word.class != Class::Mark && !word.is(FILLER) && !parts.iter().any(|part| part.words.contains(at))
    };
    let is_bare = sentence.words.iter().enumerate().filter(is_its_own).count() <= BARE_REPORT_WORDS;
    !(has_work || claim.previous.is_none() || (is_bare && !claim.is_numbered))
}

/// The sentence ties itself to the agent, to this moment, or to one commit or pull request.
pub(super) fn is_dated(sentence: &Sentence) -> bool {
    let opens_with_deed = sentence.words.first().is_some_and(|word| word.is_past() && !word.text.contains('-'));
    opens_with_deed
        || sentence.has("i|my|we|now|currently|already|✅")
        || sentence.words.iter().any(|word| word.reference().is_some() || is_hash(&word.text))
}

/// "It was pushed" and "it passed", but not "it is pushed" or "the pushed branch".
pub(super) fn is_past_tense(sentence: &Sentence, at: usize) -> bool {
    let start = sentence.skip_back(at, "not|also|then|all|both");
    sentence.is(at, "was|were") || (sentence.words[at].is_past() && !sentence.follows(start, "is|are|be|gets|a|an|the"))
}
