//! Replaces secrets with `[redacted]` before anything is cut into excerpts, sent or logged.
//!
//! A secret is recognised by its shape, by the name it is assigned to, or by the file it stands in. Once recognised
//! it is also replaced wherever else it appears. The answer is treated like the evidence, so the two still agree.

mod assignments;
mod dotenv;
mod flags;
mod known;
mod request;
mod shapes;
#[cfg(test)]
mod tests;
mod value;

use std::ops::Range;

use secrecy::ExposeSecret;

use self::{dotenv::Source, known::Known};
use crate::{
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
    flags::find(text, &mut found);
    assignments::find(text, source, &mut found);
    dotenv::find(text, source, &mut found);
    found
}

#[derive(Clone, Default)]
pub struct Redactor {
    known: Known,
    /// Learnt since the last scrub, so the events that it covered may still hold them.
    fresh: Vec<String>,
}

impl Redactor {
    /// Starts out knowing Clear Head's own keys.
    pub fn new(settings: &Settings) -> Self {
        let keys =
            [&settings.jev.api_key, &settings.kev.api_key].into_iter().flatten().map(ExposeSecret::expose_secret);
        Self { known: Known::of(keys.filter(|key| key.len() >= MIN_OWN_KEY_BYTES)), fresh: Vec::new() }
    }

    /// Remembers the secrets in `text`.
    pub fn learn(&mut self, text: &str) {
        self.fresh.extend(self.known.add(values(text, &scan(text, Source::Other))));
    }

    /// Redacts the whole session in place, and remembers its secrets.
    pub fn scrub(&mut self, session: &mut Session) {
        self.scrub_from(session, 0);
    }

    /// As [`Self::scrub`], where this redactor has scrubbed the events before `start` already.
    ///
    /// Returns the index of the first of those that held a secret learnt since, or else `start`.
    pub fn scrub_from(&mut self, session: &mut Session, start: usize) -> usize {
        let project = session.cwd.as_deref().unwrap_or_default();
        let (earlier, later) = session.events.split_at_mut(start);
        let mut scanned = Vec::new();
        for (text, source) in later.iter_mut().flat_map(|event| texts(&mut event.kind)) {
            let mut found = scan(text, source);
            // `APP_NAME=my-project` must not take the project's name out of every path.
            for secret in found.iter_mut().filter(|secret| project.contains(&text[secret.range.clone()])) {
                secret.reach = Reach::Here;
            }
            scanned.push((text, found));
        }
        self.fresh.extend(self.known.add(scanned.iter().flat_map(|(text, found)| values(text, found))));
        for (text, found) in scanned {
            mask(text, found, &self.known);
        }

        let (fresh, mut first_changed) = (std::mem::take(&mut self.fresh), start);
        if !fresh.is_empty() && start > 0 {
            let fresh = Known::of(fresh);
            for (index, event) in earlier.iter_mut().enumerate() {
                for (text, _) in texts(&mut event.kind) {
                    if mask(text, Vec::new(), &fresh) {
                        first_changed = first_changed.min(index);
                    }
                }
            }
        }
        first_changed
    }

    pub fn redact(&self, text: &str) -> Redacted {
        let found = scan(text, Source::Other);
        let its_own = Known::of(values(text, &found).filter(|value| !self.known.contains(value)));
        Redacted::new(text, ranges(text, found, self.known.places_in(text).chain(its_own.places_in(text))))
    }
}

/// Returns whether there was anything to mask.
fn mask(text: &mut String, found: Vec<Found>, known: &Known) -> bool {
    let ranges = ranges(text, found, known.places_in(text));
    let changes = !ranges.is_empty();
    if changes {
        *text = Redacted::new(text, ranges).text;
    }
    changes
}

/// What to mask in `text`: in order, without overlaps, and never across a line break.
fn ranges(text: &str, found: Vec<Found>, repeats: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges = merged(repeats);
    ranges.extend(found.into_iter().flat_map(|secret| lines_of(text, secret.range)));
    ranges.sort_unstable_by_key(|range| range.start);
    merged(ranges)
}

/// Joins each range to the one before it, if they touch.
fn merged(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut merged: Vec<Range<usize>> = Vec::new();
    for next in ranges {
        match merged.last_mut() {
            Some(last) if next.start <= last.end => *last = last.start.min(next.start)..last.end.max(next.end),
            _ => merged.push(next),
        }
    }
    merged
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
    lines.filter(|line| line.len() >= value::MIN_SECRET_BYTES && !MASK.contains(line) && !value::is_padding(line))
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
