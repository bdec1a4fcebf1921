//! Message and tool text as hosts wrap it, reduced to what it says.

use std::borrow::Cow;

use super::json::Json;

/// A message's or a result's content: a string, or a list of blocks.
#[derive(Debug, Default)]
pub(super) struct Content {
    pub text: String,
    /// It holds a picture or a document, which the agent saw and we cannot.
    pub has_image: bool,
}

impl Content {
    pub(super) fn of(content: Json) -> Self {
        let mut has_image = false;
        let blocks = content.items().filter_map(|item| {
            let block = item.object();
            has_image |= matches!(&*block.text("type"), "image" | "input_image" | "document");
            has_image |= block.get("inlineData").exists();
            item.text().or_else(|| block.get("text").text()).filter(|_| !block.get("thought").is_true())
        });
        let text = content.text().map_or_else(|| blocks.collect::<Vec<_>>().join("\n"), Cow::into_owned);
        Self { text, has_image }
    }
}

/// Terminal output without escape sequences, and with each redraw of a line as a line of its own.
pub(super) fn plain(mut text: String) -> String {
    if text.contains('\x1b') {
        text = anstream::adapter::strip_str(&text).to_string();
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    text
}

/// The text inside the first `<name>` element.
pub(super) fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

/// The name of the element that `text` opens with.
pub(super) fn opening_element(text: &str) -> Option<&str> {
    let rest = text.trim_start().strip_prefix('<')?;
    Some(&rest[..rest.find(['>', ' ', '\n'])?])
}

pub(super) fn without_element(text: String, name: &str) -> String {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    let (mut kept, mut rest) = (String::new(), text.as_str());
    while let Some((before, (_, after))) = rest.split_once(&open).and_then(|(a, b)| Some((a, b.split_once(&close)?))) {
        kept.push_str(before);
        rest = after;
    }
    if rest.len() == text.len() { text } else { (kept + rest).trim_end().to_owned() }
}

/// The word after the first `label`, without closing punctuation.
pub(super) fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    Some(text.split_once(label)?.1.split_whitespace().next()?.trim_end_matches(['.', ',', '>', ')', ']']))
}

/// Each run of consecutively numbered lines, as its first number and its text without the numbers.
pub(super) fn numbered_runs(listing: &str) -> Vec<(usize, String)> {
    let mut runs: Vec<(usize, String)> = Vec::new();
    let mut expected = None;
    for (number, line) in listing.lines().filter_map(numbered) {
        match runs.last_mut().filter(|_| expected == Some(number)) {
            Some((_, text)) => text.extend(["\n", line]),
            None => runs.push((number, line.to_owned())),
        }
        expected = number.checked_add(1);
    }
    runs
}

pub(super) fn numbered(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start_matches(' ');
    let (number, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    let text = rest.strip_prefix(['\t', '→']).or_else(|| rest.strip_prefix(". "))?;
    Some((number.parse().ok()?, text))
}
