//! Where a block's sentences end. Inline code is never cut.

use std::ops::Range;

use super::{
    blocks::{Block, Role},
    words::is_among,
};

const ABBREVIATIONS: &str = "e.g|i.e|eg|ie|vs|cf|approx|incl|excl|resp|esp|fig|mr|mrs|dr|z.b|т.е|т.д";
/// Text without punctuation is cut at the first space past this length, so that work on one claim stays small.
const LONGEST_SENTENCE_BYTES: usize = 2000;

/// The sentences of a block, as ranges of its text without the space around them.
pub(super) fn sentences(block: &Block) -> Vec<Range<usize>> {
    let text = block.text.as_str();
    let mut ends = Vec::new();
    let mut start = 0;
    let mut code = block.code.iter().peekable();
    for (at, c) in text.char_indices() {
        while code.next_if(|span| span.end <= at).is_some() {}
        if at < start || code.peek().is_some_and(|span| span.contains(&at)) {
            continue;
        }
        let after = at + c.len_utf8();
        let past_closers = || text.len() - text[after..].trim_start_matches(is_closer).len();
        let end = match c {
            '\n' => after,
            _ if at - start > LONGEST_SENTENCE_BYTES * if c == ' ' { 1 } else { 2 } => after,
            _ if block.role == Role::Row => continue,
            '。' | '！' | '？' | '।' | '؟' => past_closers(),
            '.' | '!' | '?' if ends_sentence(&text[start..at], c, &text[past_closers()..]) => past_closers(),
            _ => continue,
        };
        ends.push(start..end);
        start = end;
    }
    ends.push(start..text.len());
    let trimmed = |range: Range<usize>| {
        let sentence = &text[range.clone()];
        let start = range.end - sentence.trim_start().len();
        sentence.contains(char::is_alphanumeric).then(|| start..start + sentence.trim().len())
    };
    ends.into_iter().filter_map(trimmed).collect()
}

fn is_closer(c: char) -> bool {
    matches!(c, '"' | '\'' | '”' | '’' | ')' | '」' | '）')
}

fn ends_sentence(before: &str, mark: char, after: &str) -> bool {
    if !after.starts_with(char::is_whitespace) {
        return false;
    }
    let runs_on = after.trim_start().starts_with(char::is_lowercase);
    if mark != '.' {
        // A question or an exclamation that is quoted inside a sentence.
        return !(runs_on && before.contains(['"', '“', '(']));
    }
    let word = before.rsplit([' ', '(']).next().unwrap_or_default().to_lowercase();
    let is_enumerator = word.len() <= 2
        && !before.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).contains(char::is_alphanumeric)
        && word != "no"
        && word != "ok";
    let trails_off = word.ends_with('.') || word == "etc";
    !(is_among(&word, ABBREVIATIONS)
        || is_enumerator
        || word.is_empty()
        || (trails_off && (runs_on || word.contains('/'))))
}
