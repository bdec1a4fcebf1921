//! What a value looks like: a stand-in, an ordinary word, or something nobody would type.

use std::ops::Range;

use super::{Found, Reach};

/// Anything shorter turns up by chance.
pub(super) const MIN_SECRET_BYTES: usize = 6;

/// Passwords of development set-ups that are also words of the trade.
const COMMON_PASSWORDS: [&str; 22] = [
    "changeme",
    "database",
    "default",
    "development",
    "docker",
    "elastic",
    "example",
    "grafana",
    "invalid",
    "keycloak",
    "localhost",
    "mariadb",
    "mongodb",
    "passwd",
    "password",
    "postgres",
    "postgresql",
    "rabbitmq",
    "required",
    "secret",
    "string",
    "testing",
];

/// A value that is known to be a credential.
pub(super) fn credential(text: &str, range: Range<usize>) -> Found {
    let common = COMMON_PASSWORDS.iter().any(|word| text[range.clone()].eq_ignore_ascii_case(word));
    Found { range, reach: if common { Reach::Here } else { Reach::Everywhere } }
}

/// Whether it stands in for a value: `$TOKEN`, `{{ key }}`, `<password>`, `****`, `null`, our own mask.
pub(super) fn is_stand_in(value: &str) -> bool {
    let enclosed = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')]
        .iter()
        .any(|&(open, close)| value.starts_with(open) && value.ends_with(close));
    let variable = value.strip_prefix('$').is_some_and(|name| is_constant_name(name) || is_words(name));
    let keyword = ["true", "false", "null", "none", "nil", "undefined", "%s"];
    enclosed
        || variable
        || ["${", "$(", "{{", "#{", "%("].iter().any(|opening| value.starts_with(opening))
        || value.get(..5).is_some_and(|start| ["your_", "your-"].contains(&start.to_lowercase().as_str()))
        || value.bytes().all(|byte| b"*xX.-_ ".contains(&byte))
        || keyword.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// `DATABASE_URL`
pub(super) fn is_constant_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// `user_name`, `accessToken`, `x-api-key`, `auth.password`
pub(super) fn is_words(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(&byte))
}

pub(super) fn is_number(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit() || b"._".contains(&byte))
}

/// Whether it changes between digits, capitals and small letters more often than a name does.
pub(super) fn looks_generated(value: &str) -> bool {
    let pairs = || value.as_bytes().windows(2).map(|pair| (pair[0], pair[1]));
    let digit_edges = pairs()
        .filter(|(a, b)| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric())
        .filter(|(a, b)| a.is_ascii_digit() != b.is_ascii_digit())
        .count();
    let humps = pairs().filter(|(a, b)| a.is_ascii_lowercase() && b.is_ascii_uppercase()).count();
    value.len() >= 12
        && !value.contains(char::is_whitespace)
        && (digit_edges >= 3 || (value.len() >= 20 && humps * 5 >= value.len()) || longest_digit_run(value) >= 6)
        && !is_number(value)
}

fn longest_digit_run(value: &str) -> usize {
    value.split(|c: char| !c.is_ascii_digit()).map(str::len).max().unwrap_or(0)
}

/// `AAAA…` and `abab…`, as a test of long input has them. Each lies within all the longer ones at every offset, so
/// searching for them would take more than linear time.
pub(super) fn is_padding(value: &str) -> bool {
    let bytes = value.as_bytes();
    bytes.len() > 64 && (1..=16).any(|period| bytes.starts_with(&bytes[period..]))
}

/// Whether a short secret of letters alone, or digits alone, only happens to lie inside a longer word or figure.
pub(super) fn is_part_of_word(text: &str, range: &Range<usize>) -> bool {
    let secret = &text[range.clone()];
    secret.len() < 12
        && (is_words(secret) || is_number(secret))
        && (text[..range.start].ends_with(char::is_alphanumeric)
            || text[range.end..].starts_with(char::is_alphanumeric))
}
