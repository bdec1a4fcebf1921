//! A constant given another value than the one that the code last showed.
//!
//! "`MAX_RETRIES` is 5", when the file as last read or edited says `MAX_RETRIES = 3`.

use super::{Case, Part, Ruling, figures, log::quote, names};
use crate::{
    report::{DecidedBy::Figures, Quote},
    session::{Change, EventKind, Outcome},
};

const LINKS: &str = "constant|value|setting|limit|default? ~ is|defaults|equals|set|of|stays|remains ~ set? to|at?";
/// A value may be given in another unit than the code keeps it in.
const SCALES: [f64; 9] = [1.0, 1e3, 1e6, 1e9, 60.0, 3600.0, 100.0, 1024.0, 1_048_576.0];

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let sentence = case.sentence;
    let part = |at: usize| {
        let code = sentence.words[at].written.as_str();
        let (name, said, end) = if let Some((name, value)) = code.split_once('=') {
            (name.trim(), value.trim(), at + 1)
        } else {
            let value = sentence.match_at(at + 1, LINKS)?;
            let value = (value..value + 4).find(|&at| !sentence.is(at, "now|still|set|to|at"))?;
            (code, sentence.words.get(value)?.text.as_str(), value + 1)
        };
        // An assignment in prose is as often a setting to try, or the value before a change.
        let is_about_now = || {
            sentence.states(&(at..end))
                && !sentence.has("was|from|with|when|old|instead|choice|reasonable|better|safer")
        };
        let said = figures::value_of(said).filter(|_| names::is_compound(name) && is_about_now())?;
        let (values, evidence) = definitions(case, name)?;
        let agrees = |value: &f64| {
            SCALES.iter().any(|scale| (value * scale - said).abs() < 1e-6 || (said * scale - value).abs() < 1e-6)
        };
        let why = format!("The code last showed {name} as {}.", values[0]);
        (!values.iter().any(agrees)).then(|| {
            Ruling::contradicted(Figures, why, "Read it again, and give its value.").quoting([evidence]).on([at])
        })
    };
    (0..sentence.words.len()).filter(|&at| sentence.is(at, "`")).filter_map(part).collect()
}

/// The values in the newest text that declares the name, if all of them are plain numbers.
fn definitions(case: &Case, name: &str) -> Option<(Vec<f64>, Quote)> {
    let is_declaration = |line: &&str| {
        let Some((before, after)) = line.split_once(name) else { return false };
        let is_constant = name == name.to_uppercase() || before.contains("const ") || before.contains("final ");
        is_constant
            && !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && after.starts_with([' ', ':', '='])
            && after.contains('=')
            && !after.contains("==")
    };
    for (_, event) in case.log.events_holding(name) {
        let (source, text) = match event {
            EventKind::Read { path, text, .. }
            | EventKind::Edit {
                path,
                change: Change::Write { text } | Change::Replace { new: text, .. },
                outcome: Outcome::Succeeded,
            } => (path, text),
            // The shell may have changed it or shown another version, and an edit may hold only the new figure.
            EventKind::Command { .. } => return None,
            _ => continue,
        };
        let lines: Vec<&str> = text.lines().filter(is_declaration).collect();
        if !lines.is_empty() {
            let value = |line: &&str| figures::value_of(line.split_once('=')?.1.split(['/', '#', ';']).next()?.trim());
            return Some((lines.iter().map(value).collect::<Option<_>>()?, quote(source, lines)));
        }
    }
    None
}
