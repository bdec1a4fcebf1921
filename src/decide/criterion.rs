//! Judges a text of any length against an acceptance criterion.
//!
//! A text too long for the judge's window is read in parts. Some criteria forbid a thing everywhere and others want
//! it somewhere, so each part gets two questions: no part may break the criterion, and some part must meet it.

use std::ops::Range;

use super::noul;
use crate::{
    evidence::redact::Redactor,
    judge::{Judge, JudgeError, Question, Request},
    session::{Actor, Event, EventKind, Session},
};

/// Ordinary code of this length is about half of Kev's window. Denser text is halved when the judge refuses it.
const PART_BYTES: usize = 16_000;
/// A part this short fits any window, so its refusal has another cause.
const SMALLEST_PART_BYTES: usize = 500;

const FILE_HEADER: &str = "\ndiff --git ";
/// Where to end a part, best first.
const BREAKS: [&str; 4] = [FILE_HEADER, "\n@@ ", "\n", " "];

const MET: &str = "gate_passed";
const UNBROKEN: &str = "gate_passed_here";

pub struct Criterion<'a> {
    pub text: &'a str,
    pub model: Option<&'a str>,
}

#[derive(Debug)]
pub struct Judgement {
    /// The judge's answer that decides: the lower of the best part's "met" and the worst part's "unbroken".
    pub probability: f64,
    pub parts: usize,
    /// The header of the file, or else the line, at which the part starts that broke the criterion most.
    /// Absent when there is one part, or when the trouble is that no part meets the criterion.
    pub weakest: Option<String>,
}

struct Reading {
    start: usize,
    met: f64,
    unbroken: f64,
}

struct Document<'a> {
    text: &'a str,
    /// Where each file of a diff starts.
    headers: Vec<usize>,
}

impl Criterion<'_> {
    pub fn judge(&self, judge: &dyn Judge, text: &str) -> anyhow::Result<Judgement> {
        let document = Document::new(text);
        let readings = self.read(judge, &document, document.split(0..text.len(), PART_BYTES))?;
        let met = readings.iter().map(|reading| reading.met).fold(0.0, f64::max);
        let worst = readings.iter().min_by(|a, b| a.unbroken.total_cmp(&b.unbroken));
        let worst = worst.filter(|worst| readings.len() > 1 && worst.unbroken <= met);
        Ok(Judgement {
            probability: worst.map_or(met, |worst| worst.unbroken),
            parts: readings.len(),
            weakest: worst.map(|worst| document.place(worst.start)),
        })
    }

    fn read(&self, judge: &dyn Judge, document: &Document, parts: Vec<Range<usize>>) -> anyhow::Result<Vec<Reading>> {
        let requests: Vec<Request> = parts.iter().map(|part| self.request(document, part)).collect();
        let mut readings = Vec::new();
        for ((part, request), result) in parts.into_iter().zip(&requests).zip(judge.ask(&requests, None)) {
            match result {
                Err(JudgeError::Refused(_)) if part.len() > SMALLEST_PART_BYTES => {
                    let size = part.len() * 3 / 5;
                    readings.extend(self.read(judge, document, document.split(part, size))?);
                }
                result => {
                    let response = result?;
                    let met = noul(&response, MET)?;
                    let unbroken =
                        if request.questions.contains_key(UNBROKEN) { noul(&response, UNBROKEN)? } else { met };
                    readings.push(Reading { start: part.start, met, unbroken });
                }
            }
        }
        Ok(readings)
    }

    fn request(&self, document: &Document, part: &Range<usize>) -> Request {
        let question =
            |id: &str, text: &str| (id.to_owned(), Question::noul(format!("{text}\nCriterion: {}", self.text)));
        let mut questions = vec![question(MET, "Does the text above satisfy the criterion?")];
        if part.len() < document.text.len() {
            let text = "The text above is one part of a longer one. Is all that it shows acceptable under the \
                        criterion, given that other parts may supply what it lacks?";
            questions.push(question(UNBROKEN, text));
        }
        Request { model: self.model.map(Into::into), ..Request::new(document.excerpt(part), questions) }
    }
}

/// Redacts `text`, which is the file `name` or a diff, before it is cut into parts.
///
/// A remote judge redacts each request, but can recognise neither half a secret nor a line of a `.env` file.
pub fn redact(text: &str, name: &str, mut redactor: Redactor) -> String {
    let document = Document::new(text);
    let bounds = [&[0], &document.headers[..], &[text.len()]].concat();
    let files = bounds.windows(2).map(|bounds| {
        // A header ends with the file's name.
        let path = document.header(bounds[0]).map_or(name, |(_, header)| header.trim_end_matches('"')).to_owned();
        let kind = EventKind::Read { path, first_line: 1, text: text[bounds[0]..bounds[1]].to_owned() };
        Event { turn: 0, actor: Actor::Agent, kind }
    });
    let mut session = Session { events: files.collect(), ..Session::default() };
    redactor.scrub(&mut session);
    let texts = session.events.into_iter().filter_map(|event| match event.kind {
        EventKind::Read { text, .. } => Some(text),
        _ => None,
    });
    texts.collect()
}

impl<'a> Document<'a> {
    fn new(text: &'a str) -> Self {
        let first = text.starts_with(&FILE_HEADER[1..]).then_some(0);
        Self { text, headers: first.into_iter().chain(text.match_indices(FILE_HEADER).map(|(at, _)| at + 1)).collect() }
    }

    /// Consecutive ranges of at most `size` bytes that cover `whole`.
    fn split(&self, whole: Range<usize>, size: usize) -> Vec<Range<usize>> {
        let (mut parts, mut start) = (Vec::new(), whole.start);
        while whole.end - start > size {
            let window = &self.text[start..self.text.floor_char_boundary(start + size)];
            let cut = BREAKS.iter().find_map(|mark| window.rfind(mark).filter(|at| *at >= size / 2));
            let end = start + cut.map_or(window.len(), |at| at + 1);
            parts.push(start..end);
            start = end;
        }
        parts.push(start..whole.end);
        parts
    }

    /// The header line of the file that `offset` is in, with where it starts.
    fn header(&self, offset: usize) -> Option<(usize, &str)> {
        let start = *self.headers[..self.headers.partition_point(|start| *start <= offset)].last()?;
        let rest = &self.text[start..];
        Some((start, rest[..rest.floor_char_boundary(SMALLEST_PART_BYTES)].lines().next()?))
    }

    /// A part's text, under its file's header if it starts midway through a file.
    fn excerpt(&self, part: &Range<usize>) -> String {
        let text = &self.text[part.clone()];
        match self.header(part.start) {
            Some((start, header)) if start < part.start => format!("{header}\n{text}"),
            _ => text.to_owned(),
        }
    }

    fn place(&self, offset: usize) -> String {
        match self.header(offset) {
            Some((_, header)) => header.to_owned(),
            None => format!("line {}", self.text[..offset].matches('\n').count() + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn parts_cover_the_text_exactly_and_fit() {
        let mut rng = StdRng::seed_from_u64(7);
        let pieces = ["é", "語", "🦀", "word", " ", "\n", "\r\n", "\n@@ -1 +1 @@", "\ndiff --git a/x b/x\n"];
        for _ in 0..300 {
            let kinds = &pieces[..rng.random_range(1..=pieces.len())];
            let text: String = (0..rng.random_range(1..600)).map(|_| *kinds.choose(&mut rng).unwrap()).collect();
            let size = rng.random_range(8..400);
            let parts = Document::new(&text).split(0..text.len(), size);
            assert!(parts.iter().all(|part| (1..=size).contains(&part.len())));
            assert_eq!(parts.into_iter().map(|part| &text[part]).collect::<String>(), text);
        }
    }
}
