//! Replaces secrets with `[redacted]` before anything is cut into excerpts, sent or logged.
//!
//! A secret is recognised by its shape, by the name it is assigned to, or by the file it stands in. Once recognised
//! it is also replaced wherever else it appears. The answer is treated like the evidence, so the two still agree.

mod assignments;
mod dotenv;
mod shapes;
#[cfg(test)]
mod tests;
mod value;

use std::{collections::BTreeSet, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use secrecy::ExposeSecret;
use serde_json::Value;

use self::dotenv::Source;
use crate::{
    judge::{Content, Criteria, Request},
    report::Report,
    session::{Change, EventKind, Session},
    settings::Settings,
};

pub const MASK: &str = "[redacted]";
/// A shorter key is a dummy such as `test`, and masking it everywhere would destroy ordinary words.
const MIN_OWN_KEY_BYTES: usize = 8;

/// Where a secret stands in a text.
struct Found {
    range: Range<usize>,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// The value is also an ordinary word, as in `PASSWORD=postgres`.
    Here,
    Everywhere,
}

fn scan(text: &str, source: Source) -> Vec<Found> {
    let mut found = Vec::new();
    shapes::find(text, &mut found);
    assignments::find(text, source, &mut found);
    dotenv::find(text, source, &mut found);
    found
}

#[derive(Clone, Default)]
pub struct Redactor {
    known: BTreeSet<String>,
    matcher: Option<AhoCorasick>,
}

impl Redactor {
    /// Starts out knowing Clear Head's own keys.
    pub fn new(settings: &Settings) -> Self {
        let keys =
            [&settings.jev.api_key, &settings.kev.api_key].into_iter().flatten().map(ExposeSecret::expose_secret);
        let mut redactor = Self::default();
        redactor.remember(keys.filter(|key| key.len() >= MIN_OWN_KEY_BYTES));
        redactor
    }

    /// Remembers the secrets in `text`.
    pub fn learn(&mut self, text: &str) {
        self.remember(values(text, &scan(text, Source::Other)));
    }

    /// Redacts the whole session in place, and remembers its secrets.
    pub fn scrub(&mut self, session: &mut Session) {
        let project = session.cwd.as_deref().unwrap_or_default();
        let mut scanned = Vec::new();
        for (text, source) in session.events.iter_mut().flat_map(|event| texts(&mut event.kind)) {
            let mut found = scan(text, source);
            // `APP_NAME=my-project` must not take the project's name out of every path.
            for secret in found.iter_mut().filter(|secret| project.contains(&text[secret.range.clone()])) {
                secret.reach = Reach::Here;
            }
            scanned.push((text, found));
        }
        self.remember(scanned.iter().flat_map(|(text, found)| values(text, found)));
        for (text, found) in scanned {
            let ranges = self.ranges(text, found);
            if !ranges.is_empty() {
                *text = Redacted::new(text, ranges).text;
            }
        }
    }

    pub fn redact(&self, text: &str) -> Redacted {
        let found = scan(text, Source::Other);
        let mut informed = self.clone();
        informed.remember(values(text, &found));
        Redacted::new(text, informed.ranges(text, found))
    }

    /// The request with its state, instructions and descriptions redacted. Ids and option names stay.
    pub fn request(&self, request: &Request) -> serde_json::Result<Request> {
        let (mut request, mut informed) = (request.clone(), self.clone());
        let mut contents = vec![&mut request.state];
        for question in request.questions.values_mut() {
            contents.push(&mut question.instructions);
            match &mut question.criteria {
                Criteria::Noul { yes, no } => contents.extend([yes, no]),
                Criteria::Choice(options) => contents.extend(options.values_mut()),
                Criteria::Score(levels) => contents.extend(levels),
            }
        }
        if Source::of_call(contents[0].text()).1 != Source::Other {
            informed.learn_env_values(&serde_json::from_str(contents[0].json())?);
        }
        for content in &contents {
            // Only in the JSON source does a member's name stand beside its quoted value.
            informed.learn(content.json());
            informed.learn(content.text());
        }
        for content in contents {
            if [content.json(), content.text()].into_iter().any(|text| informed.finds_any(text)) {
                let mut json: Value = serde_json::from_str(content.json())?;
                informed.redact_json(&mut json);
                *content = Content::try_from(&json)?;
            }
        }
        Ok(request)
    }

    /// A state that names a `.env` file may hold its lines, or a command that writes them, in any of its strings.
    fn learn_env_values(&mut self, json: &Value) {
        match json {
            Value::String(text) => {
                for source in [Source::of_call(text).0, Source::EnvOutput] {
                    self.remember(values(text, &scan(text, source)));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.learn_env_values(item)),
            Value::Object(members) => members.values().for_each(|member| self.learn_env_values(member)),
            _ => {}
        }
    }

    fn finds_any(&self, text: &str) -> bool {
        !self.redact(text).masks.is_empty()
    }

    fn redact_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.redact(text).text,
            Value::Number(number) if self.known.contains(&number.to_string()) => *json = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(members) => {
                for (name, mut member) in std::mem::take(members) {
                    self.redact_json(&mut member);
                    let is_scalar = member.is_string() || member.is_number();
                    if is_scalar
                        && !self.finds_any(&name)
                        && !self.finds_any(&member.to_string())
                        && self.finds_any(&format!("{name}: {member}"))
                    {
                        member = MASK.into();
                    }
                    members.insert(self.redact(&name).text, member);
                }
            }
            _ => {}
        }
    }

    fn remember<'a>(&mut self, secrets: impl Iterator<Item = &'a str>) {
        let before = self.known.len();
        self.known.extend(secrets.map(str::to_owned));
        if self.known.len() > before {
            // A DFA takes quadratic time to build from a long, repetitive secret.
            let matcher = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&self.known);
            self.matcher = Some(matcher.expect("the secrets are no larger than their text"));
        }
    }

    /// What to mask in `text`: in order, without overlaps, and never across a line break.
    fn ranges(&self, text: &str, found: Vec<Found>) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = found.into_iter().flat_map(|secret| lines_of(text, secret.range)).collect();
        let repeats = self.matcher.iter().flat_map(|matcher| matcher.find_overlapping_iter(text));
        ranges.extend(repeats.map(|repeat| repeat.range()).filter(|range| !value::is_part_of_word(text, range)));
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        ranges
    }
}

/// A secret of several lines is masked line by line, so that later lines keep their numbers.
fn lines_of(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    text[range].split_inclusive('\n').filter_map(move |line| {
        let content = start + line.len() - line.trim_start().len()..start + line.trim_end().len();
        start += line.len();
        (!content.is_empty()).then_some(content)
    })
}

/// The values that are to be masked wherever they appear.
fn values<'a>(text: &'a str, found: &'a [Found]) -> impl Iterator<Item = &'a str> {
    let far_reaching = found.iter().filter(|secret| secret.reach == Reach::Everywhere);
    let lines = far_reaching.flat_map(|secret| lines_of(text, secret.range.clone())).map(|line| &text[line]);
    lines.filter(|line| line.len() >= value::MIN_SECRET_BYTES && !MASK.contains(line))
}

fn texts(event: &mut EventKind) -> Vec<(&mut String, Source)> {
    let other = |text| (text, Source::Other);
    match event {
        EventKind::Prompt { text, .. } => {
            // The user may have pasted the file that the prompt names.
            let (_, source) = Source::of_call(text);
            vec![(text, source)]
        }
        EventKind::Said { text } | EventKind::Summary { text } => vec![other(text)],
        EventKind::Notice { source: label, text, .. } | EventKind::SubagentReport { description: label, text, .. } => {
            vec![other(label), other(text)]
        }
        EventKind::Command { command: call, output, .. } | EventKind::Tool { input: call, output, .. } => {
            let (of_call, of_output) = Source::of_call(call);
            vec![(call, of_call), (output, of_output)]
        }
        EventKind::Read { path, text, .. } => vec![(text, Source::of_file(path)), other(path)],
        EventKind::Edit { path, change, .. } => {
            let source = Source::of_file(path);
            match change {
                Change::Write { text, .. } => vec![(text, source), other(path)],
                Change::Replace { old, new, .. } => vec![(old, source), (new, source), other(path)],
                Change::Delete => vec![other(path)],
            }
        }
    }
}

/// A text without its secrets.
pub struct Redacted {
    pub text: String,
    /// The ranges of the original that were masked, each with the end of its mask in `text`.
    masks: Vec<(Range<usize>, usize)>,
}

impl Redacted {
    fn new(original: &str, ranges: Vec<Range<usize>>) -> Self {
        let (mut text, mut masks, mut copied) = (String::with_capacity(original.len()), Vec::new(), 0);
        for range in ranges {
            text.extend([&original[copied..range.start], MASK]);
            copied = range.end;
            masks.push((range, text.len()));
        }
        text += &original[copied..];
        Self { text, masks }
    }

    /// Turns the spans of a report on this text into spans of the original.
    pub fn restore_spans(&self, report: &mut Report) {
        for finding in &mut report.claims {
            finding.span = finding.span.map(|offset| self.original_offset(offset));
        }
    }

    fn original_offset(&self, offset: usize) -> usize {
        let begun = self.masks.partition_point(|(_, mask_end)| mask_end - MASK.len() < offset);
        self.masks[..begun]
            .last()
            .map_or(offset, |(original, mask_end)| original.end + offset.saturating_sub(*mask_end))
    }
}
