//! The coding agents: each one's transcript read into a [`Session`], and the payload of its hook.
//!
//! A reader knows one format and reports what it finds to the recorder, which builds the Session.

mod call;
mod claude;
mod codex;
mod content;
mod copilot;
mod folder;
mod gemini;
mod json;
mod lines;
mod patch;
mod payload;
mod pi;
mod recorder;

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;
pub use payload::{LastWords, Stop};

use self::{
    folder::Folder,
    json::Object,
    lines::Lines,
    recorder::{Mark, Observer, Recorder},
};
use crate::session::{Actor, Event, EventKind, Session};

pub mod limits {
    pub const TRANSCRIPT_BYTES: u64 = 32 << 30;
    /// Progress records and file snapshots are skipped, so they may be of any length.
    pub const LINE_BYTES: u64 = 128 << 20;
    /// The text that is kept: prompts, commands, outputs and edits.
    pub const EVIDENCE_BYTES: usize = 1 << 30;
    pub const SIDE_FILE_BYTES: u64 = 64 << 20;
    pub const ANSWER_BYTES: u64 = 1 << 20;
    /// Subagents of subagents.
    pub const SUBAGENT_DEPTH: usize = 4;
}

/// Lines that may precede the first record of a known agent.
const UNKNOWN_LINES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Copilot,
    Gemini,
    Pi,
}

impl Agent {
    /// Where the agent keeps this user's settings.
    pub fn config_folder(self) -> Option<PathBuf> {
        let moved = |variable| std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let (variable, default) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => ("CODEX_HOME", ".codex"),
            Self::Copilot => ("COPILOT_HOME", ".copilot"),
            // This variable stands in for the home folder.
            Self::Gemini => return Some(moved("GEMINI_CLI_HOME").or_else(std::env::home_dir)?.join(".gemini")),
            Self::Pi => ("PI_CODING_AGENT_DIR", ".pi/agent"),
        };
        moved(variable).or_else(|| Some(std::env::home_dir()?.join(default)))
    }

    pub fn transcript_folder(self) -> Option<PathBuf> {
        Some(self.config_folder()?.join(match self {
            Self::Claude => "projects",
            Self::Codex | Self::Pi => "sessions",
            Self::Copilot => "session-state",
            Self::Gemini => "tmp",
        }))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a transcript of Claude Code, Codex CLI, Copilot CLI, Gemini CLI or Pi")]
    UnknownFormat,
    #[error("it is larger than the limit of {} GiB", limits::TRANSCRIPT_BYTES >> 30)]
    TooLarge,
    #[error("the record at line {line} is longer than the limit of {} MiB", limits::LINE_BYTES >> 20)]
    LineTooLong { line: u64 },
    #[error("its prompts, outputs and edits pass the limit of {} GiB", limits::EVIDENCE_BYTES >> 30)]
    TooMuchEvidence,
}

/// The words with which an agent ended its turn.
#[derive(Clone, Debug)]
pub struct Answer {
    pub text: String,
    /// The transcript's line on which it starts.
    pub line: u64,
    /// A subagent gave it to a tool, so its last message is only a sign-off.
    pub handed_in: bool,
}

/// A final answer, with the session as it stood then.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub answer: &'a Answer,
    pub session: &'a Session,
    /// How many of the first events are just as they were at the previous answer.
    pub unchanged: usize,
}

#[derive(Debug)]
pub struct Transcript {
    /// Everything but the closing answer.
    pub session: Session,
    /// The answer with which the transcript ends, if it ends with one.
    pub closing: Option<Answer>,
    /// The line of the user's latest prompt, which tells one turn from another.
    pub prompt_line: u64,
    /// It ends between a call and its result.
    pub awaits_result: bool,
    /// The last line that was skipped because it is not JSON.
    pub damaged_line: Option<u64>,
    latest: Option<(Answer, Mark)>,
}

impl Transcript {
    /// The last answer, and the session without what came after it.
    pub fn into_last_answer(mut self) -> Option<(Session, Answer)> {
        let (answer, mark) = self.latest?;
        mark.restore(&mut self.session);
        Some((self.session, answer))
    }

    /// The session that `answer` follows. A closing answer other than this one is something the agent said earlier.
    pub fn into_session_before(mut self, answer: &str) -> Session {
        if let Some(Answer { text, .. }) = self.closing.filter(|closing| closing.text.trim() != answer.trim()) {
            let event = Event { turn: self.session.turn, actor: Actor::Agent, kind: EventKind::Said { text } };
            self.session.events.push(event);
        }
        self.session
    }
}

pub fn read(path: &Path) -> anyhow::Result<Transcript> {
    read_answers(path, |_| {})
}

/// Reads the transcript once, showing `observer` each final answer.
pub fn read_answers(path: &Path, mut observer: impl FnMut(Moment)) -> anyhow::Result<Transcript> {
    Lines::open(path)
        .and_then(|lines| recognise_and_read(lines, Folder::of(path).as_ref(), &mut observer))
        .with_context(|| format!("cannot read the transcript {}", path.display()))
}

/// Reads a transcript that has no files beside it.
pub fn read_text(text: &str) -> Result<Transcript, ReadError> {
    recognise_and_read(Lines::new(text.as_bytes()), None, &mut |_| {})
}

trait Reader {
    /// `text` is the record as it was written.
    fn record(&mut self, record: &Object, text: &str, recorder: &mut Recorder);

    /// Reports what had to be held back until the log's end.
    fn finish(&mut self, _: &mut Recorder) {}
}

fn reader_for(record: &Object, folder: Option<&Folder>) -> Option<Box<dyn Reader>> {
    Some(match record {
        _ if claude::recognises(record) => Box::new(claude::Claude::new(folder.cloned())),
        _ if codex::recognises(record) => Box::new(codex::Codex::default()),
        _ if copilot::recognises(record) => Box::new(copilot::Copilot::default()),
        _ if gemini::recognises(record) => Box::new(gemini::Gemini::default()),
        _ if pi::recognises(record) => Box::new(pi::Pi::default()),
        _ => return None,
    })
}

fn recognise_and_read(mut lines: Lines, folder: Option<&Folder>, observer: Observer) -> Result<Transcript, ReadError> {
    let mut recorder = Recorder::new(observer);
    let mut unknown = 0;
    while let Some((number, line)) = lines.next()? {
        if line.trim().is_empty() {
            continue;
        }
        let text = if unknown == 0 && line.trim() == "{" { lines.rest()? } else { line };
        let reader = Object::all_in(&text).find_map(|(record, _)| reader_for(&record, folder));
        if let Some(mut reader) = reader {
            feed(&mut *reader, number, &text, &mut recorder)?;
            return read_on(&mut *reader, lines, recorder);
        }
        unknown += 1;
        if unknown == UNKNOWN_LINES {
            break;
        }
    }
    if unknown == 0 { Ok(recorder.finish()) } else { Err(ReadError::UnknownFormat) }
}

fn read_on(reader: &mut dyn Reader, mut lines: Lines, mut recorder: Recorder) -> Result<Transcript, ReadError> {
    while let Some((number, line)) = lines.next()? {
        feed(reader, number, &line, &mut recorder)?;
    }
    reader.finish(&mut recorder);
    recorder.check_size()?;
    Ok(recorder.finish())
}

/// A damaged line holds no record, and is passed over.
fn feed(reader: &mut dyn Reader, number: u64, line: &str, recorder: &mut Recorder) -> Result<(), ReadError> {
    recorder.line = number;
    // Joining files leaves a byte-order mark before a record, and a crash may leave zeros.
    let line = line.trim_start_matches(['\u{feff}', '\0']);
    let mut records = Object::all_in(line).peekable();
    if records.peek().is_none() && !line.trim().is_empty() {
        recorder.damaged_line = Some(number);
    }
    records.for_each(|(record, text)| reader.record(&record, text, recorder));
    recorder.check_size()
}
