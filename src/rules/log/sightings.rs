//! Whether the session really shows a hash, a pull request's number or a path, and not just the same characters.

use memchr::memmem;

use super::{Log, mentions, texts};
use crate::{
    claims::{is_among, short_hash},
    session::EventKind,
};

impl Log<'_> {
    /// The agent's own words do not count, nor does a question of the user's or a look-up that git turned down.
    pub(crate) fn shows_hash(&self, hash: &str) -> bool {
        let mut found = self.search_about(short_hash(hash).unwrap_or(hash), |log, index, hash| {
            let forms = [hash.to_lowercase(), hash.to_uppercase()];
            let count = |text: &str| forms.iter().map(|form| text.matches(form).count()).sum::<usize>();
            let holds = |text: &str| forms.iter().any(|form| text.contains(form));
            let denies =
                |line: &str| holds(line) && mentions(line, "unknown revision|bad object|bad revision|Not a valid");
            match log.event(index) {
                event if !texts(event).into_iter().any(holds) => false,
                EventKind::Said { .. } => false,
                EventKind::Prompt { text } => {
                    let questions = log.sentences(index).iter().filter(|claim| claim.plain.ends_with(['?', '？']));
                    count(text) > questions.map(|claim| count(&claim.plain)).sum()
                }
                EventKind::Command { output, .. } => !output.lines().any(denies),
                _ => true,
            }
        });
        found.next().is_some()
    }

    /// Small numbers are everywhere in code and in talk of it, so there one counts only as `issue 75`,
    /// `#75`, `pull/75` or `fix-75`.
    pub(crate) fn shows_reference(&self, digits: &str) -> bool {
        let mut found = self.search_about(digits, |log, index, digits| {
            let event = log.event(index);
            let needs_mark = || match event {
                EventKind::Prompt { .. } | EventKind::Notice { .. } => false,
                EventKind::Command { command, .. } => !mentions(command, "gh |glab |curl |branch|issue"),
                EventKind::Tool { name, .. } => mentions(name, "Grep|Glob"),
                _ => true,
            };
            let mut places = texts(event).into_iter().flat_map(|text| before_each(text, digits));
            places.next().is_some_and(|first| !needs_mark() || is_marked(first) || places.any(is_marked))
        });
        found.next().is_some()
    }

    /// A path may have been pieced together from listings, so each of its parts is looked for on its own.
    pub(crate) fn shows_parts_of(&self, path: &str) -> bool {
        path.split('/').all(|part| self.shows_word(part.trim_start_matches('.')))
    }

    pub(crate) fn shows_verbatim(&self, text: &str) -> bool {
        self.events_holding(text).next().is_some()
    }

    pub(crate) fn shows_word(&self, word: &str) -> bool {
        self.shows_verbatim(word) || self.has_name(word)
    }
}

/// What precedes each place where these digits are a whole number.
pub(crate) fn before_each<'t>(text: &'t str, digits: &'t str) -> impl Iterator<Item = &'t str> {
    let is_digit = |c: char| c.is_ascii_digit();
    let places = memmem::find_iter(text.as_bytes(), digits).map(|at| text.split_at(at));
    places
        .filter(move |(before, rest)| !before.ends_with(is_digit) && !rest[digits.len()..].starts_with(is_digit))
        .map(|(before, _)| before)
}

fn is_marked(before: &str) -> bool {
    let label = before.trim_end_matches([' ', ':', '"', '=', '\\']);
    let label = label.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
    before.ends_with(['#', '/', '!'])
        || before.strip_suffix(['-', '_']).is_some_and(|word| word.ends_with(char::is_alphabetic))
        || is_among(&label, "pr|mr|gh|issue|request|ticket|number")
}
