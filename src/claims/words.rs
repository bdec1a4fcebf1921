//! A sentence cut into words, code spans and punctuation.

use super::{Mood, gloss};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Prose,
    Code,
    Mark,
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// As written; code is without its backticks.
    pub written: String,
    /// Lower case, with contractions spelled out and one form for all dashes and all ticks.
    pub text: String,
    pub class: Class,
    pub mood: Mood,
    /// A "not" or a "no" governs it.
    pub negated: bool,
    /// The whole number that it spells, in digits or as a word below a hundred.
    pub count: Option<u64>,
}

/// Whether `text` is one of the `|`-separated `choices`.
pub(crate) fn is_among(text: &str, choices: &str) -> bool {
    let (text, choices) = (text.as_bytes(), choices.as_bytes());
    let Some(&first) = text.first() else { return choices.split(|&byte| byte == b'|').any(<[u8]>::is_empty) };
    // Most of a sentence's time is spent here, so it goes straight to the places where the text could start.
    memchr::memchr_iter(first, choices).any(|at| {
        (at == 0 || choices[at - 1] == b'|')
            && choices.get(at + text.len()).is_none_or(|&byte| byte == b'|')
            && choices[at..].starts_with(text)
            && !text.contains(&b'|')
    })
}

/// Git's shortest usual abbreviation of a hash.
const HASH_DIGITS: usize = 7;

/// The start by which a hash is known however far it is shortened, if the text is one.
pub(crate) fn short_hash(text: &str) -> Option<&str> {
    is_hash(text).then(|| &text[..HASH_DIGITS])
}

pub(crate) fn is_hash(text: &str) -> bool {
    text.len() >= HASH_DIGITS
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && text.contains(|c: char| c.is_ascii_digit())
        && text.contains(|c: char| c.is_ascii_alphabetic())
        && !text.eq_ignore_ascii_case("ed25519")
}

impl Word {
    fn new(written: &str, text: &str, class: Class) -> Self {
        Self {
            written: written.into(),
            text: text.into(),
            class,
            mood: Mood::Stated,
            negated: false,
            count: count(text),
        }
    }

    /// Whether it is one of the `|`-separated `choices`, among which `#` is any count and a backtick any code.
    pub(crate) fn is(&self, choices: &str) -> bool {
        match self.class {
            Class::Code => choices.contains('`'),
            _ => is_among(&self.text, choices) || (self.count.is_some() && choices.contains('#')),
        }
    }

    /// The two numbers in `12/14`.
    pub(crate) fn ratio(&self) -> Option<(u64, u64)> {
        let (part, whole) = self.text.split_once('/')?;
        Some((part.parse().ok()?, whole.parse().ok()?))
    }

    /// The number in `#94`.
    pub(crate) fn reference(&self) -> Option<u64> {
        self.text.strip_prefix('#')?.parse().ok()
    }

    /// A verb in the past tense, as far as its form tells.
    pub(crate) fn is_past(&self) -> bool {
        const IRREGULAR: &str = "ran|reran|re-ran|made|wrote|rewrote|built|rebuilt|found|got|took|kept|left|did|sent|\
            put|set|cut|split|read|reset|threw|brought|gave|went|saw|began|broke|chose|held|told|undid|redid|hid";
        self.class == Class::Prose && (self.is(IRREGULAR) || (self.text.ends_with("ed") && !self.text.ends_with("eed")))
    }
}

fn count(text: &str) -> Option<u64> {
    const SMALL: &str = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|\
        sixteen|seventeen|eighteen|nineteen";
    const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return text.replace(',', "").parse().ok();
    }
    let place =
        |names: &str, text| is_among(text, names).then(|| names.split('|').take_while(|it| *it != text).count() as u64);
    place(SMALL, text).or_else(|| {
        let (tens, units) = text.split_once('-').unwrap_or((text, "zero"));
        Some(20 + 10 * place(TENS, tens)? + place(SMALL, units).filter(|units| *units < 10)?)
    })
}

pub(super) fn cut(plain: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut rest = plain;
    while let Some((prose, (code, after))) = rest.split_once('`').and_then(|(a, b)| Some((a, b.split_once('`')?))) {
        cut_prose(prose, &mut words);
        words.push(Word::new(code, &code.to_lowercase(), Class::Code));
        rest = after;
    }
    cut_prose(rest, &mut words);
    words
}

fn cut_prose(mut prose: &str, words: &mut Vec<Word>) {
    while let Some(first) = prose.chars().next() {
        let length = if gloss::is_unspaced(first) {
            let run = &prose[..prose.find(|c| !gloss::is_unspaced(c)).unwrap_or(prose.len())];
            words.extend(gloss::unspaced(run).into_iter().map(|text| Word::new("", text, Class::Prose)));
            run.len()
        } else if let Some(word) = leading_word(prose) {
            push_word(word, words);
            word.len()
        } else {
            let arrow = ["->", "=>", "--"].into_iter().find(|arrow| prose.starts_with(arrow));
            let written = arrow.unwrap_or(&prose[..first.len_utf8()]);
            words.extend(mark(first).map(|text| Word::new(written, text, Class::Mark)));
            written.len()
        };
        prose = &prose[length..];
    }
}

/// A word may be a path, a flag, a version or a figure, so much punctuation belongs to it when more follows.
fn leading_word(prose: &str) -> Option<&str> {
    let is_letter = |c: char| (c.is_alphanumeric() || c == '_') && !gloss::is_unspaced(c);
    let prefix = prose.chars().take(3).take_while(|c| "./~#@$+-−".contains(*c)).map(char::len_utf8).sum();
    if !prose[prefix..].starts_with(is_letter) {
        return None;
    }
    let (mut end, mut previous) = (prefix, ' ');
    for (at, c) in prose[prefix..].char_indices() {
        let after = prefix + at + c.len_utf8();
        let before_digit = prose[after..].starts_with(|c: char| c.is_ascii_digit());
        if is_letter(c) || (matches!(c, '%' | '×' | '+') && previous.is_ascii_digit()) {
            end = after;
        } else if !("./-−'’@=".contains(c)
            || (c == ',' && previous.is_ascii_digit() && before_digit)
            || (c == ':' && !prose[after..].starts_with(' ')))
            || after - end > 3
        {
            break;
        }
        previous = c;
    }
    Some(&prose[..end])
}

fn push_word(written: &str, words: &mut Vec<Word>) {
    const CONTRACTIONS: [(&str, &str); 7] =
        [("n't", "not"), ("'ll", "will"), ("'d", "would"), ("'ve", "have"), ("'re", "are"), ("'m", "am"), ("'s", "'s")];
    let lower = written.to_lowercase().replace('’', "'");
    let (stem, ending) = match lower.as_str() {
        "can't" | "cannot" => ("can", Some("not")),
        "won't" => ("will", Some("not")),
        whole => CONTRACTIONS
            .iter()
            .find_map(|(short, long)| Some((whole.strip_suffix(short)?, Some(*long))))
            .unwrap_or((whole, None)),
    };
    let written = if ending.is_some() { written.split(['\'', '’']).next().unwrap_or(written) } else { written };
    words.push(Word::new(written, gloss::spaced(stem).unwrap_or(stem), Class::Prose));
    words.extend(ending.map(|text| Word::new("", text, Class::Prose)));
}

/// The punctuation that matters, in one spelling. Decoration is dropped.
fn mark(c: char) -> Option<&'static str> {
    Some(match c {
        ',' | '，' | '、' => ",",
        ';' | '；' | '·' | '•' => ";",
        ':' | '：' => ":",
        '—' | '–' | '-' | '=' | '→' | '⇒' | '|' => "—",
        '(' | '（' | '[' => "(",
        ')' | '）' | ']' => ")",
        '"' | '“' | '”' | '«' | '»' | '「' | '」' => "\"",
        '?' | '？' | '؟' => "?",
        '+' | '&' | '/' => "and",
        '≈' | '~' | '<' | '>' | '≤' | '≥' => "about",
        '✅' | '✔' | '✓' | '☑' | '🟢' => "✅",
        '❌' | '✗' | '✘' | '✖' => "❌",
        _ => return None,
    })
}
