//! The session as the rules see it. Each view is worked out when a claim first needs it, and only once.

pub(super) mod edits;
pub(super) mod shell;
mod sightings;
pub(super) mod vocabulary;
mod wrappers;

use std::cell::{Cell, OnceCell};

use edits::{Effect, Touch};
use shell::Step;
use vocabulary::Vocabulary;

use crate::{
    claims::{self, Claim},
    report::Quote,
    session::{Change, Event, EventKind, Outcome, Session, SubagentLog},
};

const QUOTED_LINES: usize = 16;
const QUOTED_LINE_BYTES: usize = 300;
const DIRECT_SEARCHES: u32 = 40;
const SOURCE_BYTES: usize = 120;
/// How much of a prompt is read for what the user states.
const PROMPT_BYTES: usize = 4000;

pub(super) struct Log<'a> {
    pub session: &'a Session,
    parsed: Vec<Parsed>,
    vocabulary: OnceCell<Vocabulary>,
    searches: Cell<u32>,
    /// The steps that stashed or unstashed, oldest first.
    stashes: OnceCell<Vec<((usize, usize), Effect)>>,
}

#[derive(Default)]
struct Parsed {
    steps: OnceCell<Vec<Step>>,
    touches: OnceCell<Vec<Touch>>,
    sentences: OnceCell<Vec<Claim>>,
}

/// A shell command that was not refused.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// Its place among the session's events.
    pub index: usize,
    pub command: &'a str,
    pub output: &'a str,
    pub outcome: Outcome,
}

/// One program's part in a call.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub call: Call<'a>,
    pub steps: &'a [Step],
    pub position: usize,
}

/// What another agent said of its own work.
#[derive(Clone, Copy)]
pub(super) struct Hearsay<'a> {
    pub index: usize,
    pub description: &'a str,
    pub text: &'a str,
    pub log: SubagentLog,
}

impl<'a> Log<'a> {
    pub(super) fn new(session: &'a Session) -> Self {
        let parsed = session.events.iter().map(|_| Parsed::default()).collect();
        Self { session, parsed, vocabulary: OnceCell::new(), searches: Cell::new(0), stashes: OnceCell::new() }
    }

    /// Newest first, as are all the lists here.
    pub(super) fn events(&self) -> impl Iterator<Item = (usize, &'a Event)> + use<'a> {
        self.session.events.iter().enumerate().rev()
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = Call<'a>> + use<'a> {
        let session = self.session;
        (0..session.events.len()).rev().filter_map(move |index| Call::at(session, index))
    }

    pub(super) fn call(&self, index: usize) -> Option<Call<'a>> {
        Call::at(self.session, index)
    }

    pub(super) fn steps(&self, call: &Call) -> &[Step] {
        self.parsed[call.index].steps.get_or_init(|| shell::parse(call.command))
    }

    pub(super) fn invocations_in(&'a self, call: Call<'a>) -> impl Iterator<Item = Invocation<'a>> {
        let steps = self.steps(&call);
        (0..steps.len()).rev().map(move |position| Invocation { call, steps, position })
    }

    /// The steps that start with `command`, as [`Step::is`] reads it. Only calls that hold its words are parsed.
    pub(super) fn invocations(&'a self, command: &'a str) -> impl Iterator<Item = Invocation<'a>> {
        let holds_words = move |call: &Call| command.split(' ').all(|choices| mentions(call.command, choices));
        let all = self.calls().filter(holds_words).flat_map(|call| self.invocations_in(call));
        all.filter(move |invocation| invocation.step().is(command))
    }

    /// The files that an event changed.
    pub(super) fn touches(&self, index: usize) -> &[Touch] {
        self.parsed[index].touches.get_or_init(|| edits::of_event(self, index))
    }

    /// The sentences of a prompt or of a subagent's report.
    pub(super) fn sentences(&self, index: usize) -> &[Claim] {
        self.parsed[index].sentences.get_or_init(|| match &self.session.events[index].kind {
            EventKind::Prompt { text } | EventKind::SubagentReport { text, .. } => {
                claims::split(clip(text, PROMPT_BYTES))
            }
            _ => Vec::new(),
        })
    }

    pub(super) fn prompts(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        self.events().filter_map(|(index, event)| match &event.kind {
            EventKind::Prompt { text } => Some((index, text.as_str())),
            _ => None,
        })
    }

    pub(super) fn hearsay(&self) -> impl Iterator<Item = Hearsay<'a>> + use<'a> {
        self.events().filter_map(|(index, event)| match &event.kind {
            EventKind::SubagentReport { description, text, log } => {
                Some(Hearsay { index, description, text, log: *log })
            }
            _ => None,
        })
    }

    /// A call to a tool other than the shell whose name holds one of `choices`.
    pub(super) fn tool_named(&self, choices: &str) -> Option<Quote> {
        self.events().find_map(|(_, event)| match &event.kind {
            EventKind::Tool { name, output, outcome: Outcome::Succeeded, .. }
                if mentions(&name.to_lowercase(), choices) =>
            {
                Some(quote(name, output.lines().take(4)))
            }
            _ => None,
        })
    }

    pub(super) fn vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get_or_init(|| Vocabulary::of(self.session))
    }

    /// Whether the text stands somewhere just as it is. A few such searches cost less than the vocabulary, and
    /// most names are found by them. Past those few, the answer is always no.
    pub(super) fn has_verbatim(&self, text: &str) -> bool {
        let is_cheaper =
            self.vocabulary.get().is_none() && self.searches.replace(self.searches.get() + 1) < DIRECT_SEARCHES;
        is_cheaper && self.events().flat_map(|(_, event)| texts(event)).any(|logged| logged.contains(text))
    }

    /// How many turns ago an event was.
    pub(super) fn age(&self, index: usize) -> u32 {
        self.session.turn.saturating_sub(self.session.events[index].turn)
    }

    /// Whether the agent may know things that the log does not hold.
    pub(super) fn has_blind_spot(&self) -> bool {
        self.session.gaps.starts_midway || self.session.gaps.image_in_turn.is_some()
    }
}

impl<'a> Call<'a> {
    fn at(session: &'a Session, index: usize) -> Option<Self> {
        match &session.events[index].kind {
            EventKind::Command { command, output, outcome } if *outcome != Outcome::Refused => {
                Some(Self { index, command, output, outcome: *outcome })
            }
            _ => None,
        }
    }

    pub(super) fn quote<'t>(&self, lines: impl IntoIterator<Item = &'t str>) -> Quote {
        quote(self.command, lines)
    }
}

impl<'a> Invocation<'a> {
    pub(super) fn step(&self) -> &'a Step {
        &self.steps[self.position]
    }

    /// Names this step as the source, not the whole command line.
    pub(super) fn quote<'t>(&self, lines: impl IntoIterator<Item = &'t str>) -> Quote {
        quote(&self.step().words.join(" "), lines)
    }

    pub(super) fn quote_end(&self) -> Quote {
        self.quote(last_lines(self.call.output, 5))
    }

    /// Sorts as the steps ran.
    pub(super) fn order(&self) -> (usize, usize) {
        (self.call.index, self.position)
    }

    /// The call failed, and no other step can be the cause.
    pub(super) fn surely_failed(&self) -> bool {
        let is_suspect = |at: &usize| !self.steps[*at].is_inert() && shell::decides_status(self.steps, *at);
        let mut suspects = (0..self.steps.len()).filter(is_suspect).filter(|&at| !self.steps[at].is("git add"));
        matches!(self.call.outcome, Outcome::Failed { .. })
            && suspects.next() == Some(self.position)
            && suspects.next().is_none()
    }

    pub(super) fn surely_succeeded(&self) -> bool {
        self.call.outcome == Outcome::Succeeded && shell::decides_status(self.steps, self.position)
    }
}

/// All the text that an event holds.
pub(super) fn texts(event: &Event) -> [&str; 3] {
    match &event.kind {
        EventKind::Prompt { text } | EventKind::Said { text } | EventKind::Summary { text } => [text, "", ""],
        EventKind::Command { command, output, .. } => [command, output, ""],
        EventKind::Read { path, text, .. } => [path, text, ""],
        EventKind::Edit { path, change: Change::Replace { old, new }, .. } => [path, old, new],
        EventKind::Edit { path, change, .. } => [path, edits::new_text(change), ""],
        EventKind::Tool { name, input, output, .. } => [name, input, output],
        EventKind::SubagentReport { description: source, text, .. } | EventKind::Notice { source, text } => {
            [source, text, ""]
        }
    }
}

/// Whether `text` holds one of the `|`-separated `choices` anywhere.
pub(super) fn mentions(text: &str, choices: &str) -> bool {
    choices.split('|').any(|choice| text.contains(choice))
}

pub(super) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(path)
}

pub(super) fn last_lines(text: &str, count: usize) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).collect();
    lines.reverse();
    lines
}

pub(super) fn quote<'t>(source: &str, lines: impl IntoIterator<Item = &'t str>) -> Quote {
    let lines: Vec<&str> = lines.into_iter().take(QUOTED_LINES).map(|line| clip(line, QUOTED_LINE_BYTES)).collect();
    let source = source.trim().lines().next().unwrap_or_default();
    Quote { source: clip(source, SOURCE_BYTES).to_owned(), text: lines.join("\n") }
}

pub(super) fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
