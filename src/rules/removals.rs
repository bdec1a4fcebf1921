//! A name said to be in the code, when the agent's own edits took out every line that held it.

use super::{Case, Part, Ruling, log::quote, names};
use crate::{
    claims::{Class, Mood},
    report::{DecidedBy, Quote},
    session::{Change, EventKind, Outcome},
};

/// A name that stood on more lines than this is left to the judge.
const LINES_FOLLOWED: usize = 50;
/// With one of these the sentence may be telling what became of the name.
const OF_CHANGE: &str = "old|former|previous|legacy|instead|than|from|longer|gone|unused|dead|redundant|duplicate|\
    replaces|replacing|removes|removing|drops|dropping|renaming|rename|removal|without|was|were|had|—|(|:";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let words = &case.sentence.words;
    let is_present_tense = words.len() > 4 && !words.iter().any(|word| word.is(OF_CHANGE) || word.negated);
    let tells_deed =
        words.iter().enumerate().any(|(at, word)| word.is_past() && !case.sentence.follows(at, "is|are|still|now"));
    let part = |at: usize| {
        let word = Some(&words[at]).filter(|word| word.class == Class::Code && word.mood == Mood::Stated)?;
        let name = Some(word.written.trim_end_matches("()")).filter(|name| names::is_compound(name))?;
        let why = format!("An edit took {name} out of the code.");
        Some(
            Ruling::contradicted(DecidedBy::Names, why, "Read the code as it now is.")
                .quoting([removal(case, name)?])
                .on([at]),
        )
    };
    let is_removal = case.sentence.has("removed|deleted|dropped|renamed|replaced|inlined");
    (0..words.len()).filter(|_| is_present_tense && !tells_deed && !is_removal).filter_map(part).collect()
}

/// The edit that removed the name's last line, if no other line of it has been seen.
fn removal(case: &Case, name: &str) -> Option<Quote> {
    let mut removed: Vec<&str> = Vec::new();
    let mut last = None;
    for (_, event) in case.log.events_holding(name) {
        let (old, shown) = match event {
            EventKind::Edit { change: Change::Replace { old, new }, outcome: Outcome::Succeeded, .. } => {
                (old.as_str(), new.as_str())
            }
            EventKind::Edit { change: Change::Write { text }, .. } | EventKind::Read { text, .. } => {
                ("", text.as_str())
            }
            EventKind::Command { output, .. } | EventKind::Tool { output, .. } => ("", output.as_str()),
            _ => continue,
        };
        let stands = |line: &str| line.contains(name) && !removed.iter().any(|gone| line.contains(gone));
        if removed.len() > LINES_FOLLOWED || shown.lines().any(stands) {
            return None;
        }
        let lines = old.lines().filter(|line| line.contains(name));
        if last.is_none() && old.contains(name) {
            last = Some(quote("text that an edit replaced", lines.clone()));
        }
        removed.extend(lines.map(str::trim));
    }
    last
}
