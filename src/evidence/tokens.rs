//! A text's length in a judge's tokens, estimated without a tokenizer.

/// Kev's tokenizer spends a token on each digit, and about one on a short word or a pair of marks.
pub fn estimate(text: &str) -> usize {
    let cost = |c: char| match c {
        'a'..='z' => 18,
        ' ' => 15,
        'A'..='Z' => 45,
        '0'..='9' => 115,
        _ if c.is_ascii() => 60,
        _ => 80,
    };
    text.chars().map(cost).sum::<usize>().div_ceil(100)
}
