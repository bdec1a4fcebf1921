//! JavaScript clients write half a surrogate pair when they cut an emoji in two, and `serde_json` refuses it.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

/// An escaped backslash and a whole pair are matched only so that they are stepped over.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(\\u(?i:d[89a-f][0-9a-f]{2}))").expect("a valid pattern")
});

/// The JSON with each half replaced by U+FFFD.
pub fn mend(json: &str) -> Cow<'_, str> {
    ESCAPE.replace_all(json, |escape: &Captures| escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_halves_are_replaced() {
        let json = super::mend(r#""\ud83d \uDE00 \ud83d\uD83D\uDE00 \\ud83d \u00e9""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), "\u{fffd} \u{fffd} \u{fffd}😀 \\ud83d é");
    }
}
