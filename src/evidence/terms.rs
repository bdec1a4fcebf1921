//! Text as search terms: word stems, the parts of identifiers, and figures in one notation.

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashSet;

use crate::claims::short_hash;

/// Kinds of value. A claim with a wrong figure shares only these with the line that has the right one.
pub(super) const ANY_NUMBER: &str = "#number";
pub(super) const ANY_VERSION: &str = "#version";
pub(super) const ANY_HASH: &str = "#hash";

/// Longer words are encoded data.
const MAX_WORD_BYTES: usize = 80;
const ABBREVIATION_LETTERS: usize = 4;

static FUNCTION_WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "a about actually after again all already also an and any are aren as at be because been before being both but by \
     can could did didn do does doesn don each either else every for from had has have here how i if in instead into is \
     isn it its itself just ll longer me more most my no nor not now of on once one only or other our out over own re \
     s same so some still such t than that the their them then there these they this those through to too under until \
     up us ve very via was wasn we were what when where whether which while who why will with within without would yet \
     you your"
        .split(' ')
        .collect()
});

/// What one word contributes to a search.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Forms {
    /// The stem of each part, in order: `maxRetries` gives `max` and `retri`.
    pub parts: Vec<String>,
    /// An identifier of several parts as one term, the same in every naming style.
    pub whole: Option<String>,
    pub kind: Option<&'static str>,
}

pub(super) fn is_function_word(lowercase: &str) -> bool {
    FUNCTION_WORDS.contains(lowercase)
}

/// Scripts that put no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// Words, identifiers and figures such as `25,000` or `2.11.3`, with their offsets.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut chars = text.char_indices().peekable();
    let words = std::iter::from_fn(move || {
        let (start, first) = chars.find(|(_, c)| c.is_alphanumeric())?;
        let (mut end, mut last) = (start + first.len_utf8(), first);
        while let Some(&(at, c)) = chars.peek() {
            let digits_follow = || text[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
            let joins = match c {
                '_' => true,
                '.' => last.is_ascii_digit() && digits_follow() > 0,
                ',' => last.is_ascii_digit() && digits_follow() == 3,
                _ => c.is_alphanumeric() && is_unspaced(c) == is_unspaced(first),
            };
            if !joins {
                break;
            }
            chars.next();
            (end, last) = (at + c.len_utf8(), c);
        }
        Some((start, &text[start..end]))
    });
    words.filter(|(_, word)| word.len() <= MAX_WORD_BYTES || word.starts_with(is_unspaced))
}

pub(super) fn forms(word: &str) -> Forms {
    if word.starts_with(is_unspaced) {
        let chars: Vec<char> = word.chars().collect();
        return Forms { parts: chars.windows(2).map(String::from_iter).collect(), ..Forms::default() };
    }
    if let Some(start) = short_hash(word) {
        return Forms { parts: vec![start.to_lowercase()], whole: None, kind: Some(ANY_HASH) };
    }
    let unprefixed = word.strip_prefix('v').unwrap_or(word);
    if unprefixed.starts_with(|c: char| c.is_ascii_digit()) {
        return figure(unprefixed);
    }
    let pieces = pieces(word);
    let whole = (pieces.len() > 1).then(|| format!("={}", pieces.concat()));
    let parts = pieces.iter().filter(|piece| !is_function_word(piece)).map(|piece| stem(piece)).collect();
    Forms { parts, whole, kind: None }
}

pub(super) fn stem(lowercase: &str) -> String {
    // The stemmer knows only American spelling.
    let american = ["ise", "ised", "ises", "ising", "isation"].iter().find_map(|ending| {
        let root = lowercase.strip_suffix(ending).filter(|root| root.len() > 3)?;
        Some(format!("{root}iz{}", &ending[2..]))
    });
    Stemmer::create(Algorithm::English).stem(american.as_deref().unwrap_or(lowercase)).into_owned()
}

/// The term that a word shares with its abbreviations: `config` with `configuration`.
pub(super) fn abbreviation(stem: &str) -> Option<String> {
    let start = stem.get(..ABBREVIATION_LETTERS)?;
    start.bytes().all(|byte| byte.is_ascii_lowercase()).then(|| format!("~{start}"))
}

/// `20_000`, `20,000` and `20k` are one term; a unit is a part of its own.
fn figure(word: &str) -> Forms {
    let (number, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    let mut number = number.replace([',', '_'], "");
    let kind = if number.matches('.').count() > 1 { ANY_VERSION } else { ANY_NUMBER };
    let mut unit = pieces(unit);
    if unit == ["k"]
        && let Ok(thousands) = number.parse::<f64>()
    {
        number = format!("{:.0}", thousands * 1000.0);
        unit.clear();
    }
    let unit = unit.iter().filter(|piece| !is_function_word(piece)).map(|piece| stem(piece));
    Forms { parts: std::iter::once(number).chain(unit).collect(), whole: None, kind: Some(kind) }
}

/// An identifier's parts in lower case: `parseHTTPHeader_v2` gives parse, http, header and v2.
fn pieces(word: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    for run in word.split('_').filter(|run| !run.is_empty()) {
        let chars: Vec<char> = run.chars().collect();
        let mut piece = String::new();
        for (at, c) in chars.iter().enumerate() {
            let opens_word = chars.get(at + 1).is_some_and(|next| next.is_lowercase()) && chars[at + 1..] != ['s'];
            if at > 0 && c.is_uppercase() && (!chars[at - 1].is_uppercase() || opens_word) {
                pieces.push(std::mem::take(&mut piece));
            }
            piece.extend(c.to_lowercase());
        }
        pieces.push(piece);
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> Vec<String> {
        words(text).flat_map(|(_, word)| forms(word).parts).collect()
    }

    #[test]
    fn notations_of_one_thing_give_the_same_terms() {
        for (one, other) in [
            ("maxRetryCount", "the max retries counted"),
            ("parseHTTPHeader", "parse_http_headers"),
            ("userIDs", "user_id"),
            ("20_000", "20k"),
            ("20,000", "20000"),
            ("v2.11.3", "2.11.3."),
            ("100KB", "100 kb"),
            ("a314508", "A314508f09c2"),
            ("normalised", "normalize"),
        ] {
            assert_eq!(parts(one), parts(other));
        }
        assert_eq!(forms("maxRetries").whole, forms("MAX_RETRIES").whole);
    }

    #[test]
    fn text_without_spaces_is_searched_by_pairs_of_characters() {
        assert_eq!(parts("ポート3000に修正"), ["ポー", "ート", "3000", "に修", "修正"]);
    }
}
