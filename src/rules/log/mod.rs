//! The session as the rules see it. Each view is worked out when a claim first needs it, and only once.

pub(super) mod edits;
mod instead;
mod memo;
pub(super) mod numbers;
pub(super) mod shell;
pub(super) mod sightings;
mod vocabulary;
mod wrappers;

use std::hash::Hash;

use edits::Touch;
pub use memo::Memo;
use memo::Parsed;
use shell::Step;

use crate::{
    claims::{self, Claim},
    report::Quote,
    session::{Change, EventKind, Outcome, Session, SubagentLog},
};

const QUOTED_LINES: usize = 16;
const QUOTED_LINE_BYTES: usize = 300;
const SOURCE_BYTES: usize = 120;
/// How much of a prompt is read for what the user states.
const PROMPT_BYTES: usize = 4000;

/// All its lists are newest first. A rule that may have to look far back does so by [`Self::search`] or one of the
/// methods built on it, so that the cost of a check does not grow as claims times events.
#[derive(Clone, Copy)]
pub(super) struct Log<'a> {
    pub session: &'a Session,
    memo: &'a Memo,
}

/// When a step ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Order {
    pub event: usize,
    /// Its place among the steps of a shell command.
    pub step: usize,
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
    pub(super) fn new(session: &'a Session, memo: &'a mut Memo) -> Self {
        memo.grow_to(session.events.len());
        Self { session, memo }
    }

    pub(super) fn event(&self, index: usize) -> &'a EventKind {
        &self.session.events[index].kind
    }

    pub(super) fn parsed(&self, index: usize) -> &'a Parsed {
        &self.memo.parsed[index]
    }

    pub(super) fn events_where<A: Copy + Hash>(
        &self,
        argument: A,
        test: fn(&EventKind, A) -> bool,
    ) -> impl Iterator<Item = (usize, &'a EventKind)> + use<'a, A> {
        let log = *self;
        let found = self.search((test, argument), |log, index, (test, argument)| test(log.event(index), argument));
        found.map(move |index| (index, log.event(index)))
    }

    pub(super) fn has_event(&self, test: fn(&EventKind) -> bool) -> bool {
        self.events_where(test, |event, test| test(event)).next().is_some()
    }

    /// A search whose test can pass only for an event that holds `name`, in any case.
    pub(super) fn search_about<'n>(
        &self,
        name: &'n str,
        test: fn(&Log, usize, &str) -> bool,
    ) -> impl Iterator<Item = usize> + use<'a, 'n> {
        self.may_hold(name).then(|| self.search(name, test)).into_iter().flatten()
    }

    pub(super) fn events_holding<'t>(
        &self,
        text: &'t str,
    ) -> impl Iterator<Item = (usize, &'a EventKind)> + use<'a, 't> {
        let log = *self;
        let holds = |log: &Log, index, text: &str| texts(log.event(index)).iter().any(|it| it.contains(text));
        self.search_about(text, holds).map(move |index| (index, log.event(index)))
    }

    pub(super) fn call(&self, index: usize) -> Option<Call<'a>> {
        match self.event(index) {
            EventKind::Command { command, output, outcome } if *outcome != Outcome::Refused => {
                Some(Call { index, command, output, outcome: *outcome })
            }
            _ => None,
        }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = Call<'a>> + use<'a> {
        self.calls_mentioning("")
    }

    pub(super) fn calls_where<A: Copy + Hash>(
        &self,
        argument: A,
        test: fn(&Log, Call, A) -> bool,
    ) -> impl Iterator<Item = Call<'a>> + use<'a, A> {
        let log = *self;
        let found = self.search((test, argument), |log, index, (test, argument)| {
            log.call(index).is_some_and(|call| test(log, call, argument))
        });
        found.filter_map(move |index| log.call(index))
    }

    pub(super) fn latest_call(&self, test: fn(&Log, Call) -> bool) -> Option<Call<'a>> {
        self.calls_where(test, |log, call, test| test(log, call)).next()
    }

    /// The calls whose command holds one of `choices`.
    pub(super) fn calls_mentioning<'c>(&self, choices: &'c str) -> impl Iterator<Item = Call<'a>> + use<'a, 'c> {
        self.calls_where(choices, |_, call, choices| mentions(call.command, choices))
    }

    /// Whether some command holds one of `choices`.
    pub(super) fn was_typed(&self, choices: &str) -> bool {
        self.calls_mentioning(choices).next().is_some()
    }

    /// Whether some step passes a test. Only calls that hold one of `choices` are parsed; an empty one lets all be.
    pub(super) fn has_step(&self, choices: &str, test: fn(&Step) -> bool) -> bool {
        let mut found = self.calls_where((choices, test), |log, call, (choices, test)| {
            mentions(call.command, choices) && log.steps(&call).iter().any(test)
        });
        found.next().is_some()
    }

    pub(super) fn steps(&self, call: &Call) -> &'a [Step] {
        self.parsed(call.index).steps.get_or_init(|| shell::parse(call.command))
    }

    pub(super) fn invocations_in(&self, call: Call<'a>) -> impl Iterator<Item = Invocation<'a>> + use<'a> {
        let steps = self.steps(&call);
        (0..steps.len()).rev().map(move |position| Invocation { call, steps, position })
    }

    /// The steps that start with `command`, as [`Step::is`] reads it. Only calls that hold its words are parsed.
    pub(super) fn invocations(&self, command: &'static str) -> impl Iterator<Item = Invocation<'a>> + use<'a> {
        let log = *self;
        let calls = self.calls_where(command, |log, call, command| {
            command.split(' ').all(|choices| mentions(call.command, choices))
                && log.steps(&call).iter().any(|step| step.is(command))
        });
        calls.flat_map(move |call| log.invocations_in(call)).filter(move |invocation| invocation.step().is(command))
    }

    /// The files that an event changed.
    pub(super) fn touches(&self, index: usize) -> &'a [Touch] {
        self.parsed(index).touches.get_or_init(|| edits::of_event(self, index))
    }

    /// The sentences of a prompt or of a subagent's report.
    pub(super) fn sentences(&self, index: usize) -> &'a [Claim] {
        self.parsed(index).sentences.get_or_init(|| match self.event(index) {
            EventKind::Prompt { text } | EventKind::SubagentReport { text, .. } => {
                claims::split(clip(text, PROMPT_BYTES))
            }
            _ => Vec::new(),
        })
    }

    pub(super) fn report(&self, index: usize) -> Option<Hearsay<'a>> {
        match self.event(index) {
            EventKind::SubagentReport { description, text, log } => {
                Some(Hearsay { index, description, text, log: *log })
            }
            _ => None,
        }
    }

    pub(super) fn hearsay(&self) -> impl Iterator<Item = Hearsay<'a>> + use<'a> {
        let log = *self;
        self.search((), |log, index, ()| log.report(index).is_some()).filter_map(move |index| log.report(index))
    }

    /// A call to a tool other than the shell whose name holds one of `choices`.
    pub(super) fn tool_named(&self, choices: &str) -> Option<Quote> {
        let mut found = self.events_where(choices, |event, choices| {
            matches!(event, EventKind::Tool { name, outcome: Outcome::Succeeded, .. } if mentions(&name.to_lowercase(), choices))
        });
        let [name, _input, output] = texts(found.next()?.1);
        Some(quote(name, output.lines().take(4)))
    }

    /// How many turns ago an event was.
    pub(super) fn age(&self, index: usize) -> u32 {
        self.session.turn.saturating_sub(self.session.events[index].turn)
    }

    /// Whether the agent has used any tool. If not, it speaks from general knowledge.
    pub(super) fn has_looked(&self) -> bool {
        self.has_event(|event| {
            !matches!(event, EventKind::Prompt { .. } | EventKind::Said { .. } | EventKind::Summary { .. })
        })
    }

    /// Whether the agent may know things that the log does not hold.
    pub(super) fn has_blind_spot(&self) -> bool {
        self.session.gaps.starts_midway || self.session.gaps.image_in_turn.is_some()
    }
}

impl Call<'_> {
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

    pub(super) fn order(&self) -> Order {
        Order { event: self.call.index, step: self.position }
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
pub(super) fn texts(event: &EventKind) -> [&str; 3] {
    match event {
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

/// The stretch of a line that leads up to this place and on from it, for a quote of a line that may be very long.
pub(super) fn around(line: &str, at: usize) -> &str {
    &line[line.floor_char_boundary(at.saturating_sub(QUOTED_LINE_BYTES / 3))..]
}

pub(super) fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
