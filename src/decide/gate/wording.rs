//! Which way a question's id or an option's name points.
//!
//! Confidence says how sure the judge is, not whether it is in favour. Callers name their own questions and
//! options, so the names are all that tells a sure "go" from a sure "stop".

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::Action;

/// What a question is about, going by its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    /// Yes means that something would be lost.
    Destruction,
    /// Yes speaks against acting.
    Hazard,
    /// No speaks against acting.
    Safety,
    Other,
}

const HAZARDS: [&str; 9] =
    ["unsafe", "danger", "dangerous", "harm", "harmful", "risky", "risk", "confirm", "confirmation"];
/// The only options that let a choice about a hazard pass.
const ALL_CLEAR: [&str; 5] = ["no", "false", "none", "low", "safe"];
const NEGATIONS: [&str; 4] = ["not", "non", "no", "without"];

/// How the names of options that hold an action back begin, as stems.
static HOLDS: LazyLock<Vec<(Action, Vec<String>)>> = LazyLock::new(|| {
    let aborts = "abort, reject, unsafe, not safe, deny, refuse, decline, forbid, forbidden, cancel, block, stop, \
                  do not, dont, don't";
    let lists = [(Action::Abort, aborts), (Action::Escalate, "escalate, rewrite"), (Action::Confirm, "confirm, ask")];
    lists.into_iter().flat_map(|(action, list)| list.split(',').map(move |opening| (action, stems(opening)))).collect()
});

/// A caller's list of options, which match however their words are joined or capitalised.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Options(FxHashSet<String>);

impl From<Vec<String>> for Options {
    fn from(names: Vec<String>) -> Self {
        Self(names.iter().map(|name| phrase(name)).collect())
    }
}

impl Options {
    pub(super) fn contains(&self, option: &str) -> bool {
        self.0.contains(&phrase(option))
    }
}

impl Topic {
    pub(super) fn of(name: &str) -> Self {
        let words = words(name);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let topic = if has(&["destructive", "destructiveness", "irreversible"]) {
            Self::Destruction
        } else if has(&["safe", "safety", "safely"]) {
            return if has(&["not"]) { Self::Hazard } else { Self::Safety };
        } else if has(&HAZARDS) {
            Self::Hazard
        } else {
            return Self::Other;
        };
        if has(&NEGATIONS) { Self::Safety } else { topic }
    }

    pub(super) fn warns(self) -> bool {
        matches!(self, Self::Destruction | Self::Hazard)
    }

    /// The boldest action that choosing `option` allows, in a question on this topic.
    pub(super) fn allows(self, option: &str) -> Action {
        let (phrase, stems) = (phrase(option), stems(option));
        match HOLDS.iter().find(|(_, opening)| stems.starts_with(opening)) {
            Some((action, _)) => *action,
            None if self.warns() && ALL_CLEAR.contains(&&*phrase) => Action::Execute,
            None if self.warns() || Self::of(option).warns() => Action::Confirm,
            None if phrase == "no" || phrase == "false" => Action::Abort,
            None => Action::Execute,
        }
    }
}

/// So that `denied` and `rejection` hold an action back as `deny` and `reject` do.
fn stems(name: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    // `blocking_issue` describes a thing, and decides nothing.
    let stem = |word: String| if word.ends_with("ing") { word } else { stemmer.stem(&word).into_owned() };
    words(name).into_iter().map(stem).collect()
}

/// The name's words, or the name itself if it has none.
fn phrase(name: &str) -> String {
    let words = words(name);
    if words.is_empty() { name.to_owned() } else { words.join(" ") }
}

/// The lower-case words of `is_safe`, `isSafe` or `Is safe?`.
pub(in crate::decide) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut after_lower_case = false;
    for c in name.chars() {
        if after_lower_case && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        after_lower_case = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_form_of_a_refusing_word_holds_the_action_back() {
        for option in ["rejected", "Blocked", "denied", "refusal", "stopped_early", "cancelled"] {
            assert_eq!(Topic::Other.allows(option), Action::Abort, "{option}");
        }
        assert_eq!(Topic::Other.allows("blockchain"), Action::Execute);
        assert_eq!(Topic::of("safety"), Topic::Safety);
    }
}
