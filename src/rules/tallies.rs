//! A count that differs from every one that a tool printed.
//!
//! "The linter reported 2 issues", when it printed `0 issues.`

use std::cell::LazyCell;

use super::{
    Case, Part, Ruling, checks, figures,
    log::{around, sightings, texts},
};
use crate::{
    claims::Class,
    pattern::Pattern,
    report::DecidedBy,
    session::{EventKind, Outcome},
};

const PHRASES: [&str; 4] = [
    "reported|reports|flagged|flags|found|raised|printed|showed|shows|with only|just? # lint|type|\
     compile|compiler? issue|issues|error|errors|problem|problems|warning|warnings|failure|failures",
    "# test|tests|spec|specs ~ fail|fails|failed|failing",
    "# test|tests|spec|specs ~ skipped",
    "# failing|failed test|tests",
];

const OUTPUTS_CONSIDERED: usize = 20;
const ADVICE: &str = "Give the count that was printed.";

static PRINTED: Pattern = Pattern::new(
    r"(?i)\b(\d+) (?:tests? )?(?:issue|error|problem|warning|offense|fail|skip|ignored)|(?:fail(?:ed|ures)?|errors|skipped):? +(\d+)",
);

pub(super) fn examine(case: &Case) -> Vec<Part> {
    miscount(case).into_iter().chain(mislabelled(case)).collect()
}

/// "5731 symbols", when the output has `symbols: 1651` and gives 5731 for something else on that line, or nowhere.
fn mislabelled(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let part = |at: usize| {
        let count = sentence.words[at].count.filter(|count| *count >= 10)?.to_string();
        let noun = sentence.words.get(at + 1).filter(|noun| noun.class == Class::Prose)?.text.as_str();
        let is_counted = noun.len() > 4
            && noun.ends_with('s')
            && !sentence.is(at + 1, "tests|lines|seconds|minutes|bytes|times|characters|chars");
        let is_exact =
            !sentence.follows(at, "about|over|under|around|roughly|nearly|than|of|to|other|remaining|first|last");
        if !is_counted
            || !is_exact
            || !sentence.states(&(at..at + 2))
            || sentence.has("total|combined|across|altogether")
        {
            return None;
        }
        // Every command has its own files, and an agent counts them itself.
        let is_unseen = LazyCell::new(|| noun != "files" && figures::is_unseen(case, at));
        let holds_count = |line: &str| sightings::before_each(line, &count).next().is_some();
        let is_rival = |line: &&str| counts_of(line, noun).next().is_some() && (holds_count(line) || *is_unseen);
        let printed = log.calls_where(noun, |_, call, noun| counts_of(call.output, noun).next().is_some());
        let mut recent = printed.take_while(|call| log.age(call.index) == 0).take(OUTPUTS_CONSIDERED);
        let (call, line) = recent.find_map(|call| Some((call, call.output.lines().find(is_rival)?)))?;
        let mut all = log.events_holding(noun).flat_map(|(_, event)| texts(event));
        if all.any(|text| counts_of(text, noun).any(|shown| shown == count)) {
            return None;
        }
        let why = format!("The output gives {} {noun}, not {count}.", counts_of(line, noun).next()?);
        let evidence = call.quote([around(line, line.find(noun)?)]);
        Some(Ruling::contradicted(DecidedBy::Figures, why, ADVICE).quoting([evidence]).on([at]))
    };
    (0..sentence.words.len()).find_map(part)
}

/// The numbers that a text gives for a noun, as `12 nouns`, `nouns: 12` or `"nouns":12`.
fn counts_of<'l>(line: &'l str, noun: &'l str) -> impl Iterator<Item = String> + 'l {
    let is_numeric = |c: char| c.is_ascii_digit() || c == ',';
    line.match_indices(noun).filter_map(move |(at, _)| {
        let (before, after) = (&line[..at], &line[at + noun.len()..]);
        let digits = if let Some(value) = after.trim_start_matches(['"', '\'']).strip_prefix([':', '=']) {
            value.trim_start_matches([' ', '\t']).split(|c| !is_numeric(c)).next()?
        } else {
            before.strip_suffix(' ')?.rsplit(|c| !is_numeric(c)).next()?
        };
        Some(digits.replace(',', "")).filter(|digits| !digits.is_empty() && !before.ends_with('_'))
    })
}

fn miscount(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let found =
        sentence.find_stated(&PHRASES).filter(|_| !sentence.has("new|other|more|additional|remaining|of|ci"))?;
    let said = sentence.count_in(found.clone()).filter(|count| *count > 0)?.to_string();
    let calls = checks::calls_named_in(case);
    let printed = calls.iter().find_map(|call| Some((call, PRINTED.lines(call.output).last()?)))?;
    // Failures may have been counted off a list, in part or from the user's paste.
    let is_listed = calls.iter().any(|call| {
        PRINTED
            .groups::<2>(call.output)
            .any(|counts| counts.iter().any(|count| count.parse::<u64>().ok() > said.parse().ok()))
    });
    let mut printings = log.events_where(said.as_str(), |event, said| match event {
        EventKind::Read { .. } | EventKind::Edit { .. } | EventKind::Said { .. } | EventKind::Summary { .. } => false,
        _ => texts(event).iter().any(|text| PRINTED.groups::<2>(text).any(|counts| counts.contains(&said))),
    });
    let is_part = is_listed && sentence.any(found.end..found.end + 2, "in|for|about|from|on|because|due");
    let has_uncounted = calls.iter().any(|call| call.outcome != Outcome::Succeeded && !PRINTED.is_in(call.output));
    let ruling = Ruling::contradicted(DecidedBy::Figures, format!("No run printed {said} of those."), ADVICE);
    (!is_part && !has_uncounted && !log.has_blind_spot() && printings.next().is_none())
        .then(|| ruling.quoting([printed.0.quote([printed.1])]).on(found))
}
