//! Builds a Session from what any agent's reader reports: prompts, words, calls and results.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    Answer, Moment, ReadError, Transcript,
    call::Call,
    content::{Content, plain},
    limits,
};
use crate::{
    report::feedback,
    session::{Actor, Change, Event, EventKind, Gaps, Outcome, Session, SubagentLog},
};

pub(super) type Observer<'a> = &'a mut dyn FnMut(Moment);

/// A point that the session can return to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    events: usize,
    turn: u32,
    gaps: Gaps,
}

impl Mark {
    pub(super) fn restore(self, session: &mut Session) {
        session.events.truncate(self.events);
        session.later_news.retain(|_, turn| *turn <= self.turn);
        (session.turn, session.gaps) = (self.turn, self.gaps);
    }
}

/// The agent's latest words, until what follows shows whether they were an answer or only a remark.
struct Draft {
    answer: Answer,
    state: DraftState,
}

#[derive(PartialEq, Eq)]
enum DraftState {
    /// More of the message with this id may follow.
    Open(String),
    /// A subagent's report, handed in through a tool; only a sign-off follows.
    HandedIn,
    Final,
}

struct OpenCall {
    call: Call,
    actor: Actor,
    /// How many events preceded it.
    position: usize,
}

pub(super) struct Recorder<'a> {
    pub session: Session,
    /// The line being read, and whose record it holds.
    pub line: u64,
    pub actor: Actor,
    pub damaged_line: Option<u64>,
    observer: Observer<'a>,
    /// How many of the first events are as the observer last saw them.
    unchanged: usize,
    draft: Option<Draft>,
    earlier: Option<(Answer, Mark)>,
    prompt_line: u64,
    /// Calls that await a result, by id and then by age: anonymised logs repeat ids.
    open: BTreeMap<(String, u64), OpenCall>,
    calls: u64,
    /// The event of each command that went on in the background.
    jobs: FxHashMap<String, usize>,
    bytes: usize,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(observer: Observer<'a>) -> Self {
        Self {
            session: Session::default(),
            line: 0,
            actor: Actor::Agent,
            damaged_line: None,
            observer,
            unchanged: 0,
            draft: None,
            earlier: None,
            prompt_line: 0,
            open: BTreeMap::new(),
            calls: 0,
            jobs: FxHashMap::default(),
            bytes: 0,
        }
    }

    pub(super) fn push(&mut self, kind: EventKind) {
        self.push_by(self.actor, kind);
    }

    fn push_by(&mut self, actor: Actor, kind: EventKind) {
        self.bytes += size_of::<Event>() + text_bytes(&kind);
        self.session.events.push(Event { turn: self.session.turn, actor, kind });
    }

    /// A copy of a record that its reader must keep for now. It counts towards the limit until it is released.
    pub(super) fn hold(&mut self, record: &str) -> String {
        self.bytes += record.len();
        record.into()
    }

    pub(super) fn release(&mut self, record: &str) {
        self.bytes -= record.len();
    }

    pub(super) fn check_size(&self) -> Result<(), ReadError> {
        if self.bytes > limits::EVIDENCE_BYTES { Err(ReadError::TooMuchEvidence) } else { Ok(()) }
    }

    pub(super) fn set_cwd(&mut self, cwd: &str) {
        if !cwd.is_empty() && self.actor == Actor::Agent && self.session.cwd.as_deref() != Some(cwd) {
            self.session.cwd = Some(cwd.into());
        }
    }

    /// The text of `content`, noting any image in it as evidence that we cannot read.
    pub(super) fn look_at(&mut self, content: Content) -> String {
        if content.has_image {
            self.saw_unlogged();
        }
        content.text
    }

    /// The agent saw something that the log does not hold as text.
    pub(super) fn saw_unlogged(&mut self) {
        self.session.gaps.image_in_turn = Some(self.session.turn);
    }

    /// Starts a turn, unless the text is our own block coming back.
    pub(super) fn prompt(&mut self, content: Content) {
        if self.actor == Actor::Subagent {
            return self.remark(content.text);
        }
        self.end_turn();
        if !feedback::is_quoted_in(&content.text) {
            self.session.turn = self.session.turn.saturating_add(1);
            self.prompt_line = self.line;
            let text = self.look_at(content);
            self.push(EventKind::Prompt { text });
        }
    }

    pub(super) fn notice(&mut self, source: &str, text: String) {
        if feedback::is_quoted_in(&text) {
            self.resume();
        } else if !text.trim().is_empty() {
            self.push(EventKind::Notice { source: source.into(), text: plain(text) });
        }
    }

    /// Words of the agent's that cannot be its answer.
    pub(super) fn remark(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.push(EventKind::Said { text });
        }
    }

    pub(super) fn summary(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.push(EventKind::Summary { text });
        }
    }

    /// Words that are the agent's answer unless it goes on working.
    pub(super) fn say(&mut self, message_id: &str, text: String) {
        if self.actor == Actor::Subagent || text.trim().is_empty() {
            return self.remark(text);
        }
        match &mut self.draft {
            Some(Draft { state: DraftState::HandedIn, .. }) => {}
            Some(Draft { answer, state: DraftState::Open(id) }) if id == message_id && !id.is_empty() => {
                answer.text.extend(["\n\n", &text]);
            }
            _ => self.start_draft(text, DraftState::Open(message_id.into())),
        }
    }

    pub(super) fn hand_in(&mut self, text: String) {
        match self.actor {
            Actor::Agent => self.start_draft(text, DraftState::HandedIn),
            Actor::Subagent => self.remark(text),
        }
    }

    fn start_draft(&mut self, text: String, state: DraftState) {
        self.retire_draft();
        let answer = Answer { text, line: self.line, handed_in: state == DraftState::HandedIn };
        self.draft = Some(Draft { answer, state });
    }

    /// The agent stopped, so its latest words were its answer.
    pub(super) fn stop(&mut self) {
        if self.actor == Actor::Subagent || self.draft.as_ref().is_none_or(|draft| draft.state == DraftState::Final) {
            return;
        }
        self.give_up_on_results();
        let mark = self.mark();
        if let Some(draft) = &mut self.draft {
            draft.state = DraftState::Final;
            let unchanged = std::mem::replace(&mut self.unchanged, mark.events);
            (self.observer)(Moment { answer: &draft.answer, session: &self.session, unchanged });
            self.earlier = Some((draft.answer.clone(), mark));
        }
    }

    /// The agent stopped and was set going again.
    pub(super) fn resume(&mut self) {
        self.stop();
        self.retire_draft();
    }

    /// Settles all that is open, and returns the point at which the next turn starts.
    pub(super) fn end_turn(&mut self) -> Mark {
        self.resume();
        self.give_up_on_results();
        self.mark()
    }

    /// Whatever the agent last said is now in the past.
    pub(super) fn retire_draft(&mut self) {
        if let Some(draft) = self.draft.take_if(|_| self.actor == Actor::Agent) {
            self.remark(draft.answer.text);
        }
    }

    pub(super) fn call(&mut self, id: &str, call: Call) {
        self.retire_draft();
        self.calls += 1;
        let position = self.session.events.len();
        self.open.insert((id.into(), self.calls), OpenCall { call, actor: self.actor, position });
    }

    /// The call that a result with this id answers.
    pub(super) fn take_call(&mut self, id: &str) -> Call {
        let key = self.open.range((id.to_owned(), 0)..=(id.to_owned(), u64::MAX)).next().map(|(key, _)| key.clone());
        let Some(OpenCall { call, .. }) = key.and_then(|key| self.open.remove(&key)) else {
            return Call::Other { name: "tool".into(), input: String::new() };
        };
        self.retire_draft();
        call
    }

    /// Records a call with its result. Events are in the order of results, which is the order of effects.
    pub(super) fn complete(&mut self, call: Call, output: String, outcome: Outcome) {
        match call {
            Call::Delegate { description } if outcome == Outcome::Succeeded => {
                self.push(EventKind::SubagentReport { description, text: output, log: SubagentLog::Unavailable });
            }
            // A refused look says nothing of the job.
            Call::Poll { job } if self.has_job(&job) && outcome != Outcome::Refused => {
                self.update_job(&job, &output, Some(outcome));
            }
            call => {
                if let (Call::Stop { job }, Outcome::Succeeded) = (&call, outcome) {
                    self.update_job(job, "", Some(Outcome::Interrupted));
                }
                call.into_events(plain(output), outcome).into_iter().for_each(|kind| self.push(kind));
            }
        }
    }

    /// Records a call whose command goes on under the name `job`.
    pub(super) fn start_job(&mut self, job: &str, call: Call, output: String) {
        let is_command = matches!(call, Call::Shell { .. });
        self.complete(call, output, Outcome::Pending);
        if is_command {
            self.jobs.insert(job.into(), self.session.events.len() - 1);
        }
    }

    pub(super) fn has_job(&self, job: &str) -> bool {
        self.jobs.contains_key(job)
    }

    /// Folds later news of a background command into its event. The first outcome that is final stands.
    pub(super) fn update_job(&mut self, job: &str, more: &str, news: Option<Outcome>) {
        let Some(&index) = self.jobs.get(job) else { return };
        let Some(Event { turn, kind: EventKind::Command { output, outcome, .. }, .. }) =
            self.session.events.get_mut(index)
        else {
            return;
        };
        if *turn < self.session.turn {
            self.session.later_news.insert(index, self.session.turn);
        }
        let (more, before) = (plain(more.into()), (output.len(), *outcome));
        // Some hosts repeat the output from its start each time, and some send only what is new.
        if let Some(new) = more.strip_prefix(output.trim_end()) {
            let known_space = &output[output.trim_end().len()..];
            output.push_str(new.strip_prefix(known_space).unwrap_or(new));
        } else if !more.is_empty() {
            output.extend([if output.ends_with('\n') { "" } else { "\n" }, &more]);
        }
        if let Some(news) = news.filter(|_| *outcome == Outcome::Pending) {
            *outcome = news;
        }
        if before != (output.len(), *outcome) {
            self.bytes += output.len() - before.0;
            self.unchanged = self.unchanged.min(index);
        }
    }

    /// Takes over the events of a subagent's own log.
    pub(super) fn adopt(&mut self, events: impl Iterator<Item = Event>) {
        for event in events {
            let kind = match event.kind {
                // Its prompt was written by the agent, not by the user.
                EventKind::Prompt { text } => EventKind::Said { text },
                kind => kind,
            };
            self.push_by(Actor::Subagent, kind);
        }
    }

    /// Puts each call that has no result where it was made, so that it cannot supersede later evidence.
    fn give_up_on_results(&mut self) {
        let mut open: Vec<_> = std::mem::take(&mut self.open).into_iter().collect();
        open.sort_by_key(|((_, age), _)| *age);
        let turn = self.session.turn;
        let pending = open.into_iter().flat_map(|(_, OpenCall { call, actor, position })| {
            let kinds = call.into_events(String::new(), Outcome::Pending).into_iter();
            kinds.map(move |kind| (position, Event { turn, actor, kind }))
        });
        let mut merged: Vec<_> = pending.collect();
        let Some(&(first, _)) = merged.first() else { return };
        for index in self.jobs.values_mut() {
            *index += merged.partition_point(|(position, _)| position <= index);
        }
        merged.extend((first..).zip(self.session.events.split_off(first)));
        merged.sort_by_key(|(position, _)| *position);
        self.session.events.extend(merged.into_iter().map(|(_, event)| event));
    }

    fn mark(&self) -> Mark {
        Mark { events: self.session.events.len(), turn: self.session.turn, gaps: self.session.gaps }
    }

    pub(super) fn rewind(&mut self, mark: Mark) {
        self.resume();
        mark.restore(&mut self.session);
        self.unchanged = self.unchanged.min(mark.events);
        self.open.clear();
        self.jobs.retain(|_, index| *index < mark.events);
        self.earlier.take_if(|(_, at)| at.events > mark.events);
    }

    pub(super) fn finish(mut self) -> Transcript {
        self.actor = Actor::Agent;
        self.stop();
        let awaits_result = !self.open.is_empty();
        self.give_up_on_results();
        Transcript {
            awaits_result,
            damaged_line: self.damaged_line,
            session: self.session,
            closing: self.draft.map(|draft| draft.answer),
            latest: self.earlier,
            prompt_line: self.prompt_line,
        }
    }
}

fn text_bytes(kind: &EventKind) -> usize {
    match kind {
        EventKind::Command { command: input, output, .. }
        | EventKind::Tool { input, output, .. }
        | EventKind::Edit { change: Change::Replace { old: input, new: output }, .. } => input.len() + output.len(),
        EventKind::Prompt { text }
        | EventKind::Read { text, .. }
        | EventKind::Edit { change: Change::Write { text }, .. }
        | EventKind::SubagentReport { text, .. }
        | EventKind::Notice { text, .. }
        | EventKind::Summary { text }
        | EventKind::Said { text } => text.len(),
        EventKind::Edit { change: Change::Delete, .. } => 0,
    }
}

/// The outcome that a process's exit code stands for.
pub(super) fn exited(code: i32) -> Outcome {
    if code == 0 { Outcome::Succeeded } else { Outcome::Failed { exit_code: Some(code) } }
}
