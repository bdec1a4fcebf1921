//! The figures in a text, each with its unit.

use std::hash::{Hash, Hasher};

const KIB: f64 = 1024.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dimension {
    None,
    /// The digits of a figure that has a unit.
    Other,
    Share,
    Factor,
    Time,
    Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    /// In seconds, bytes or wholes. It is never NaN.
    pub value: f64,
    pub dimension: Dimension,
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // The low bits of a round figure are all zero.
        (self.value.to_bits().swap_bytes(), self.dimension).hash(state);
    }
}

/// A unit's size in seconds, bytes or wholes.
pub(crate) fn unit(name: &str) -> Option<(Dimension, f64)> {
    const LONGEST: usize = "milliseconds".len();
    let mut buffer = [0; LONGEST];
    let lower = buffer.get_mut(..name.len())?;
    lower.copy_from_slice(name.as_bytes());
    // As `ls -h` and `du -h` write sizes. In lower case these are thousands and minutes.
    if !matches!(name, "K" | "M" | "G") {
        lower.make_ascii_lowercase();
    }
    Some(match str::from_utf8(lower).ok()? {
        "%" | "percent" => (Dimension::Share, 0.01),
        "x" | "×" => (Dimension::Factor, 1.0),
        "ns" => (Dimension::Time, 1e-9),
        "us" | "µs" | "μs" => (Dimension::Time, 1e-6),
        "ms" | "milliseconds" => (Dimension::Time, 1e-3),
        "s" | "sec" | "secs" | "seconds" => (Dimension::Time, 1.0),
        "min" | "minutes" => (Dimension::Time, 60.0),
        "b" | "bytes" => (Dimension::Size, 1.0),
        "kb" => (Dimension::Size, 1e3),
        "mb" => (Dimension::Size, 1e6),
        "gb" => (Dimension::Size, 1e9),
        "kib" | "K" => (Dimension::Size, KIB),
        "mib" | "M" => (Dimension::Size, KIB * KIB),
        "gib" | "G" => (Dimension::Size, KIB * KIB * KIB),
        _ => return None,
    })
}

/// The digits that a text starts with, separators and all, and what follows them.
pub(crate) fn split_figure(text: &str) -> Option<(&str, &str)> {
    let run = text.bytes().take_while(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b',' | b'_')).count();
    let last_digit = text.as_bytes()[..run].iter().rposition(u8::is_ascii_digit)?;
    text.as_bytes()[0].is_ascii_digit().then(|| text.split_at(last_digit + 1))
}

pub(crate) fn parse(digits: &str) -> Option<f64> {
    digits.parse().ok().or_else(|| digits.replace([',', '_'], "").parse().ok())
}

/// Gives a figure that has a unit twice: as written, and in its dimension's own unit.
pub(crate) fn read(mut text: &str, mut found: impl FnMut(Number)) {
    while let Some((digits, rest)) =
        text.bytes().position(|byte| byte.is_ascii_digit()).and_then(|at| split_figure(&text[at..]))
    {
        let measure = unit(word_after(rest));
        let mut give = |value: f64| {
            found(Number { value, dimension: if measure.is_some() { Dimension::Other } else { Dimension::None } });
            if let Some((dimension, size)) = measure {
                found(Number { value: value * size, dimension });
            } else if let Some(seconds) = seconds_after_minutes(rest) {
                found(Number { value: value * 60.0 + seconds, dimension: Dimension::Time });
            }
        };
        // A comma may group digits or part two numbers, so both readings count.
        if digits.bytes().any(|byte| byte == b',') {
            digits.split(',').filter_map(parse).for_each(&mut give);
        }
        parse(digits).into_iter().for_each(give);
        text = rest;
    }
}

fn word_after(figure: &str) -> &str {
    let rest = figure.strip_prefix(' ').unwrap_or(figure);
    &rest[..rest.find(|c: char| !c.is_ascii_alphabetic() && !matches!(c, '%' | 'µ' | 'μ' | '×')).unwrap_or(rest.len())]
}

/// The 32 in `1m32s` and `1m 32s`, given what follows the 1.
fn seconds_after_minutes(rest: &str) -> Option<f64> {
    let (digits, after) = split_figure(rest.strip_prefix('m')?.trim_start_matches(' '))?;
    parse(digits).filter(|_| after.starts_with('s'))
}
