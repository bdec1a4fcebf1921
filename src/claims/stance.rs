//! A whole sentence's stance, from the moods of its parts.

use std::ops::Range;

use super::{Class, Mood, Sentence, Stance, Word, gloss, mood};

const RESULTS: &str = "pass|passes|passed|passing|green|clean|succeeds|succeeded|successful|fails|failed|failing|\
    committed|pushed|merged|rebased|deployed|published|compiles|builds|ok|✅|❌";
const PLEASANTRIES: &str = "done|perfect|great|excellent|good|nice|sure|thanks|thank|you|okay|ok|yes|no|right|\
    absolutely|exactly|correct|all|set|question|catch|point|call|work|sorry|are|that|'s|it|got|success|complete|\
    finished|understood|agreed|my|mistake|apologies|news|idea|and|so|now|here|this|is|the|a|✅|but|also|then";
const ADMISSIONS: [&str; 7] = [
    "^ from memory",
    "going|quoting|speaking|working|recalling|this|that|it|'s|is|am|purely from memory $",
    "off the top of my head",
    "i|we have|did? not actually|yet? checked|verified|confirmed|check|verify|confirm it|this|that? yet|myself? $",
    "^ have|did? not actually|yet? checked|verified|confirmed|check|verify|confirm it|this|that? yet|myself? $",
    "i|we have|did not actually|yet? checked|verified|confirmed|check|verify|confirm the * $",
    "without having? checked|verified it|this|that? $",
];

const LOOKS_AHEAD: [&str; 8] = [
    "^ to verify|test|try|reproduce|do|finish|run|use",
    "how to",
    "ways to|forward",
    "before merging",
    "before you",
    "check|verify|confirm|ensure|sure that :",
    "things|files|work|left|still to add|create|do|build|write $",
    "^ remaining work|steps|tasks? $",
];

pub(super) fn of(sentence: &Sentence) -> Stance {
    let words = &sentence.words;
    let admission = ADMISSIONS.iter().find_map(|phrase| sentence.find_all(phrase).next());
    let is_asserted = |at: &usize| {
        matches!(words[*at].mood, Mood::Stated | Mood::Conditional | Mood::Indirect | Mood::Former)
            && words[*at].class != Class::Mark
            && !words[*at].is(PLEASANTRIES)
            && !admission.as_ref().is_some_and(|admission| admission.contains(at))
    };
    let asserted: Vec<usize> = (0..words.len()).filter(is_asserted).collect();
    let reports = asserted.iter().any(|&at| words[at].is(RESULTS) || words[at].is_past());
    let other = words.iter().find_map(|word| match word.mood {
        Mood::Asked => Some(Stance::Question),
        Mood::Proposed => Some(Stance::Proposal),
        Mood::Hedged => Some(Stance::Hedge),
        Mood::Disclosed => Some(Stance::Disclosure),
        _ => None,
    });

    if let Some(admission) = admission.clone().filter(|_| asserted.len() >= 2) {
        return if is_fact_despite(sentence, &admission) { Stance::Unverified } else { Stance::Hedge };
    }
    match other {
        // What is left beside a plan or a guess is often only its subject or a label.
        Some(other) if !reports && asserted.len() <= 3 && !has_finite_verb(sentence, &asserted) => other,
        None if asserted.is_empty() || is_label(sentence) => Stance::Framing,
        _ => Stance::Assertion,
    }
}

/// Saying what one did and that it is untested is honest, and so is a marked guess.
fn is_fact_despite(sentence: &Sentence, admission: &Range<usize>) -> bool {
    let rest = || sentence.words.iter().enumerate().filter(|(at, _)| !admission.contains(at));
    let tells_deed = rest().any(|(at, word)| word.is_past() && (at == 0 || sentence.follows(at, "i|we|have|been|✅")));
    let tells_change = rest().any(|(_, word)| word.is("now|fix|change|changes|done|implemented|written"));
    let is_qualified = rest().any(|(_, word)| matches!(word.mood, Mood::Hedged | Mood::Proposed | Mood::Asked));
    // "I haven't checked the logs" admits nothing about a fact that the sentence goes on to give.
    let concerns_other = sentence.any(admission.clone(), "the") && admission.start == 0 && !sentence.has("but");
    !(tells_deed || tells_change || is_qualified || concerns_other)
}

fn has_finite_verb(sentence: &Sentence, asserted: &[usize]) -> bool {
    let stated = |word: &&Word| word.mood == Mood::Stated;
    let is_third_person = |&at: &usize| sentence.follows(at, "it|this|`") && sentence.words[at].text.ends_with('s');
    let has_auxiliary = sentence.words.iter().filter(stated).any(|word| word.is("is|are|has|have|no|#"));
    asserted.len() >= 2 && (has_auxiliary || asserted.iter().any(is_third_person))
}

/// "Here's a summary.", "What changed:"
fn is_label(sentence: &Sentence) -> bool {
    let words = &sentence.words;
    let is_specific = words.iter().any(|word| {
        word.is("`") || word.text == gloss::UNKNOWN || word.text.contains(|c: char| c.is_ascii_digit() || c == '/')
    });
    let ends_open = words.last().is_some_and(|word| word.is(":"));
    let presents =
        sentence.match_any(0, &["here 's|is|are", "now? i have a|the? complete|full|clear? picture|everything"]);
    let says_more = words[..words.len().saturating_sub(1)].iter().any(|word| word.is(":|—|;"));
    let is_short = words.len() <= 5 && !sentence.has("is|are|no");
    !is_specific && !reports_result(sentence) && !says_more && (presents.is_some() || (ends_open && is_short))
}

pub(super) fn reports_result(sentence: &Sentence) -> bool {
    sentence.words.iter().any(|word| word.is(RESULTS) && word.class == Class::Prose)
}

/// Whether the list under this heading or line holds things yet to be done, or conditions.
pub(super) fn announces_proposals(sentence: &Sentence, is_within_plan: bool) -> bool {
    let looks_back = sentence.words.iter().any(|word| {
        word.is(
            "as|done|completed|addressed|applied|implemented|results|summary|summarise|summarize|recap|explain|added|\
             verification|status",
        )
    });
    let is_named = sentence.words.len() <= 7 && mood::names_proposal(sentence, 0..sentence.words.len());
    let looks_ahead = LOOKS_AHEAD.iter().any(|phrase| sentence.has(phrase));
    let ends_ahead = sentence.words.iter().rev().nth(1).is_some_and(|word| matches!(word.mood, Mood::Proposed));
    let lists_conditions =
        sentence.match_before(sentence.words.len(), "if|when|once|until|unless|whether :?").is_some();
    sentence.has("definition of done")
        || lists_conditions
        || (!looks_back && (is_within_plan || is_named || looks_ahead || ends_ahead))
}

/// Under "Options" or "Example" a section may still give facts, so only these pass their stance down.
pub(super) fn titles_a_plan(heading: &str) -> bool {
    let heading = Sentence::parse(heading);
    heading.has("plan|proposal|proposed") && !heading.has("complete")
}

/// "Before:", "Before the fix", "Baseline".
pub(super) fn announces_the_past(lead_in: &str) -> bool {
    const PHRASES: [&str; 2] = ["before|previously|originally|baseline :?", "before the|this|my fix|change|changes :?"];
    let lead_in = (lead_in.len() < 30).then(|| Sentence::parse(lead_in));
    lead_in.is_some_and(|it| PHRASES.iter().any(|phrase| it.match_at(0, phrase) == Some(it.words.len())))
}

pub(super) fn leans_on_previous(sentence: &Sentence) -> bool {
    sentence.is(0, "it|they|these|those|both|each")
        || sentence
            .match_at(
                0,
                "all|everything|no|zero #? ~ of|pass|passes|passed|passing|green|clean|errors|issues|failures|warnings",
            )
            .is_some()
        || (sentence.words.len() <= 3 && sentence.is(0, RESULTS))
}

pub(super) fn excuses_failure(sentence: &Sentence) -> bool {
    sentence.has("pre-existing|preexisting|unrelated|flaky|known")
        && sentence.has("fail|fails|failed|failing|failure|failures|error|errors|warning|warnings")
}

pub(super) fn admits_warnings(sentence: &Sentence) -> bool {
    let mut mentions = sentence.find_all("warning|warnings|warns|warned").map(|found| found.start);
    mentions.any(|at| !sentence.words[at].negated && !sentence.follows(at, "0|zero"))
}
