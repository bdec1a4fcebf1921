//! A name said to be declared in one file, when the session shows it declared only in another.

use super::{
    Case, Part, Ruling,
    log::{edits, file_name, quote},
    names,
};
use crate::{
    claims::is_among,
    report::{DecidedBy, Quote},
    session::{Change, EventKind, Outcome},
};

const PHRASES: [&str; 2] = [
    "` function|method|type|struct|class|field|constant|helper|interface? is ~ declared|defined|implemented only? in `",
    "` function|method|type|struct|class|field|constant|helper|interface? now|still? lives only? in `",
];
const KEYWORDS: &str = "fn|func|def|defp|function|class|struct|enum|trait|interface|type|const|static|var|let|val|fun";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    misplaced(case).into_iter().collect()
}

fn misplaced(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let found = sentence
        .find_stated(&PHRASES)
        .filter(|found| sentence.starts_clause(sentence.skip_back(found.start, "the")))?;
    let name = sentence.words[found.start].written.trim_end_matches("()");
    let file = names::without_line(&sentence.words[found.end - 1].written);
    let is_plain = name.len() >= 5 && name.chars().all(is_name_character);
    let was_moved = || log.invocations("mv|cp").chain(log.invocations("git mv")).next().is_some();
    if !is_plain || !edits::is_source(file) || was_moved() {
        return None;
    }
    let (path, evidence) = only_elsewhere(case, name, file)?;
    let why = format!("{name} is declared in {}, not in {}.", file_name(path), file_name(file));
    Some(
        Ruling::contradicted(DecidedBy::Names, why, "Search for it, and say where it is.")
            .quoting([evidence])
            .on(found),
    )
}

/// The newest declaration, unless `file` may hold one too.
fn only_elsewhere<'c>(case: &'c Case, name: &str, file: &str) -> Option<(&'c str, Quote)> {
    let mut elsewhere = None;
    let mut was_taken_out = false;
    for (_, event) in case.log.events_holding(name) {
        let (path, text, old) = match event {
            EventKind::Edit { path, change, outcome: Outcome::Succeeded } => {
                let old = if let Change::Replace { old, .. } = change { old.as_str() } else { "" };
                (Some(path.as_str()), edits::new_text(change), old)
            }
            EventKind::Read { path, text, .. } => (Some(path.as_str()), text.as_str(), ""),
            EventKind::Command { command, .. }
                if !was_taken_out && command.contains(name) && command.contains(file_name(file)) =>
            {
                return None;
            }
            EventKind::Command { output: text, .. }
            | EventKind::Tool { output: text, .. }
            | EventKind::Prompt { text }
            | EventKind::SubagentReport { text, .. } => (None, text.as_str(), ""),
            _ => continue,
        };
        let is_it = |path: &str| file_name(path) == file_name(file);
        for line in text.lines().filter(|line| line.contains(name)) {
            let (path, code) = path.map(|path| (path, line)).or_else(|| search_hit(line)).unzip();
            match path {
                _ if !declares(code.unwrap_or(line), name) => {}
                Some(path) if !is_it(path) && edits::is_source(path) => {
                    elsewhere.get_or_insert_with(|| (path, quote(path, [line])));
                }
                _ if was_taken_out => {}
                _ => return None,
            }
        }
        was_taken_out |= path.is_some_and(is_it) && old.lines().any(|line| declares(line, name));
    }
    elsewhere
}

/// The file and the code in `a.go:62: code`.
fn search_hit(line: &str) -> Option<(&str, &str)> {
    let (path, rest) = line.split_once(':').filter(|(path, _)| edits::is_source(path) && !path.contains(' '))?;
    Some((path, rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':')))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn declares(line: &str, name: &str) -> bool {
    let line = line.trim_start_matches(['+', ' ', '\t']);
    let is_comment = line.starts_with(['/', '#', '*']);
    !is_comment
        && line.match_indices(name).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + name.len()..]);
            let keyword = before.split_whitespace().next_back().unwrap_or_default();
            let is_method = (before.starts_with("func (") && before.ends_with(") "))
                || (after.starts_with('(')
                    && after.ends_with('{')
                    && !before.contains(['.', '=', '('])
                    && !before.contains("if "));
            // A field or a constant of a group opens its line.
            let is_member = before.is_empty() && after.starts_with([' ', '\t']);
            !before.ends_with(is_name_character)
                && !after.starts_with(is_name_character)
                && (is_among(keyword, KEYWORDS) || is_method || is_member)
        })
}
