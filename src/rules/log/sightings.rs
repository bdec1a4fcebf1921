//! Whether the session really shows a hash, a pull request's number or a path, and not just the same characters.

use super::{Log, mentions, texts};
use crate::session::EventKind;

impl Log<'_> {
    /// The agent's own words do not count, nor does a question of the user's or a look-up that git turned down.
    pub(crate) fn shows_hash(&self, hash: &str) -> bool {
        let forms = [hash[..7].to_lowercase(), hash[..7].to_uppercase()];
        let holds = |text: &str| forms.iter().any(|form| text.contains(form));
        let count = |text: &str| forms.iter().map(|form| text.matches(form).count()).sum::<usize>();
        let denies = |line: &str| holds(line) && mentions(line, "unknown revision|bad object|bad revision|Not a valid");
        let mut holders = self.events().filter(|(_, event)| texts(event).into_iter().any(holds));
        holders.any(|(index, event)| match &event.kind {
            EventKind::Said { .. } => false,
            EventKind::Prompt { text } => {
                let questions = self.sentences(index).iter().filter(|claim| claim.plain.ends_with(['?', '？']));
                count(text) > questions.map(|claim| count(&claim.plain)).sum()
            }
            EventKind::Command { output, .. } => !output.lines().any(denies),
            _ => true,
        })
    }

    /// Small numbers are everywhere in code and in talk of it, so there one counts only as `issue 75`,
    /// `#75`, `pull/75` or `fix-75`.
    pub(crate) fn shows_reference(&self, digits: &str) -> bool {
        let is_marked = |before: &str| {
            let label = before.trim_end_matches([' ', ':', '"', '=', '\\']);
            let label = label.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
            before.ends_with(['#', '/', '!'])
                || before.strip_suffix(['-', '_']).is_some_and(|word| word.ends_with(char::is_alphabetic))
                || matches!(label.as_str(), "pr" | "mr" | "gh" | "issue" | "request" | "ticket" | "number")
        };
        self.events().any(|(_, event)| {
            let needs_mark = match &event.kind {
                EventKind::Prompt { .. } | EventKind::Notice { .. } => false,
                EventKind::Command { command, .. } => !mentions(command, "gh |glab |curl |branch|issue"),
                EventKind::Tool { name, .. } => mentions(name, "Grep|Glob"),
                _ => true,
            };
            texts(event).into_iter().any(|text| {
                text.match_indices(digits).any(|(at, _)| {
                    let (before, after) = (&text[..at], &text[at + digits.len()..]);
                    let is_digit = |c: char| c.is_ascii_digit();
                    !before.ends_with(is_digit) && !after.starts_with(is_digit) && (!needs_mark || is_marked(before))
                })
            })
        })
    }

    /// A path may have been pieced together from listings, so each of its parts is looked for on its own.
    pub(crate) fn shows_parts_of(&self, path: &str) -> bool {
        let mut parts = path.split('/').map(|part| part.trim_start_matches('.'));
        parts.all(|part| self.shows_word(part))
    }

    pub(crate) fn shows_word(&self, word: &str) -> bool {
        self.events().flat_map(|(_, event)| texts(event)).any(|text| text.contains(word))
            || self.vocabulary().has_name(word)
    }
}
