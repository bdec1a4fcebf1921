//! A session as the texts that can prove something, with later events applied to earlier ones.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    claims::{self, Stance},
    session::{Change, EventKind, Outcome, Session, SubagentLog},
};

/// How many of a file's latest passages an edit is applied to, and to how many places in each.
const MAX_PATCHED: usize = 16;
/// A longer prompt holds pasted text.
const MAX_TYPED_LINES: usize = 3;
/// A line this long is the same line wherever it was printed.
const DISTINCTIVE_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    File,
    /// The text opens with the command itself, of this many bytes.
    Command {
        call: usize,
        outcome: Outcome,
    },
    /// The text opens with a description of the call, of this many bytes.
    Tool {
        call: usize,
        outcome: Outcome,
    },
    /// A file's deletion, or an edit that did not happen.
    FileEvent,
    Notice,
    User,
    Report(SubagentLog),
}

#[derive(Debug)]
pub(super) struct Passage<'a> {
    pub origin: Origin,
    /// The path, command or tool.
    pub source: Cow<'a, str>,
    pub text: Cow<'a, str>,
    /// The event's place in the session.
    pub event: usize,
    pub turn: u32,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Current,
    /// A like command ran after further edits. It may have covered less, so this run still counts.
    Overtaken,
    /// The file has changed since, or the very same command ran again.
    Superseded,
}

/// When an edit last wrote or removed a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub event: usize,
    pub turn: u32,
}

#[derive(Default)]
pub(super) struct Passages<'a> {
    pub all: Vec<Passage<'a>>,
    /// The current passages of each file, with the first line of those that were read.
    files: FxHashMap<&'a str, Vec<(usize, Option<usize>)>>,
    latest_runs: FxHashMap<&'a str, usize>,
    /// The runs of each program and subcommand that no later one has overtaken.
    like_runs: FxHashMap<(&'a str, &'a str), Vec<usize>>,
    last_edit: usize,
    failed_edits: FxHashMap<&'a str, usize>,
    written: FxHashMap<(&'a str, &'a str), Touch>,
    removed: FxHashMap<&'a str, (&'a str, Touch)>,
    now: (usize, u32),
}

impl<'a> Passages<'a> {
    /// Leaves out the events that are more than `max_age` turns old.
    pub(super) fn new(session: &'a Session, max_age: u32) -> Self {
        let mut passages = Self::default();
        for (place, event) in session.events.iter().enumerate() {
            let turn = session.last_heard(place);
            if session.turn.saturating_sub(turn) > max_age {
                continue;
            }
            passages.now = (place, turn);
            passages.take(&event.kind, session.cwd.as_deref());
        }
        passages
    }

    /// When the agent wrote this line of a file.
    pub(super) fn written(&self, passage: &Passage, line: &str) -> Option<Touch> {
        self.written.get(&(passage.source.as_ref(), line.trim())).copied()
    }

    /// Whether a later edit removed this line from the file that a read, `cat` or `grep` showed it in.
    pub(super) fn is_outdated(&self, passage: &Passage, line: &str) -> bool {
        if passage.standing == Standing::Superseded || self.removed.is_empty() {
            return false;
        }
        [line.trim(), without_location(line)].iter().any(|text| {
            self.removed.get(text).is_some_and(|(path, touch)| {
                let name = path.rsplit('/').next().unwrap_or(path);
                let same_file = match passage.origin {
                    Origin::File => passage.source == *path,
                    _ => passage.source.contains(name) || line.contains(name) || text.len() >= DISTINCTIVE_BYTES,
                };
                same_file && touch.event > passage.event
            })
        })
    }

    fn take(&mut self, kind: &'a EventKind, cwd: Option<&str>) {
        match kind {
            EventKind::Prompt { text } => {
                self.push(Origin::User, "the user", statements(text));
            }
            EventKind::Command { command, output, outcome } => self.command(without_cd(command), output, *outcome),
            EventKind::Read { path, first_line, text } => self.read(relative(path, cwd), *first_line, text),
            EventKind::Edit { path, change, outcome } => self.edit(relative(path, cwd), change, *outcome),
            EventKind::Tool { name, input, output, outcome } => {
                self.push(Origin::Tool { call: input.len(), outcome: *outcome }, name, format!("{input}\n{output}"));
            }
            EventKind::SubagentReport { description, text, log } => {
                self.push(Origin::Report(*log), description, text);
            }
            EventKind::Notice { source, text } => {
                self.push(Origin::Notice, source, text);
            }
            EventKind::Said { .. } | EventKind::Summary { .. } => {}
        }
    }

    fn push(&mut self, origin: Origin, source: impl Into<Cow<'a, str>>, text: impl Into<Cow<'a, str>>) -> usize {
        let (event, turn) = self.now;
        self.all.push(Passage {
            origin,
            source: source.into(),
            text: text.into(),
            event,
            turn,
            standing: Standing::Current,
        });
        self.all.len() - 1
    }

    fn command(&mut self, command: &'a str, output: &str, outcome: Outcome) {
        // What a refused command would have written or printed proves nothing.
        let call = if outcome == Outcome::Refused { command.lines().next().unwrap_or_default() } else { command };
        let origin = Origin::Command { call: call.len(), outcome };
        let run = self.push(origin, call.lines().next().unwrap_or_default(), format!("{call}\n{output}"));
        if !matches!(outcome, Outcome::Succeeded | Outcome::Failed { .. }) {
            return;
        }
        for subcommand in subcommands(call.lines().next().unwrap_or_default()) {
            let runs = self.like_runs.entry(subcommand).or_default();
            let before_edit = runs.partition_point(|&earlier| self.all[earlier].event < self.last_edit);
            for earlier in runs.drain(..before_edit) {
                self.all[earlier].standing = self.all[earlier].standing.max(Standing::Overtaken);
            }
            runs.push(run);
        }
        if let Some(earlier) = self.latest_runs.insert(without_paging(command), run) {
            self.all[earlier].standing = Standing::Superseded;
        }
    }

    fn read(&mut self, path: &'a str, first_line: usize, text: &'a str) {
        let end = first_line + text.lines().count();
        let mut current = self.files.remove(path).unwrap_or_default();
        current.retain(|&(earlier, start)| {
            let earlier = &mut self.all[earlier];
            let reread = match start {
                Some(start) => first_line <= start && start + earlier.text.lines().count() <= end,
                None => text.contains(earlier.text.as_ref()),
            };
            if reread {
                earlier.text = "".into();
            }
            !reread
        });
        self.files.insert(path, current);
        self.show(path, Some(first_line), text);
    }

    fn show(&mut self, path: &'a str, first_line: Option<usize>, text: &'a str) {
        let passage = self.push(Origin::File, path, text);
        let current = self.files.entry(path).or_default();
        current.push((passage, first_line));
        if current.len() > MAX_PATCHED {
            current.remove(0);
        }
    }

    fn edit(&mut self, path: &'a str, change: &'a Change, outcome: Outcome) {
        if outcome == Outcome::Pending {
            return;
        }
        if let Some(earlier) = self.failed_edits.remove(path) {
            self.all[earlier].text = "".into();
        }
        if outcome != Outcome::Succeeded {
            let text = format!("The last edit to {path} was rejected and changed nothing.");
            let failure = self.push(Origin::FileEvent, path, text);
            self.failed_edits.insert(path, failure);
            return;
        }
        self.last_edit = self.now.0;
        match change {
            Change::Replace { old, new } => self.replace(path, old, new),
            Change::Write { text } => {
                self.discard(path);
                self.note_written(path, text.lines());
                self.show(path, Some(1), text);
            }
            Change::Delete => {
                self.discard(path);
                self.push(Origin::FileEvent, path, format!("{path} was deleted."));
            }
        }
    }

    fn discard(&mut self, path: &str) {
        for (earlier, _) in self.files.remove(path).unwrap_or_default() {
            self.all[earlier].standing = Standing::Superseded;
        }
    }

    /// Patches what was read of the file, so that the new lines stand among their neighbours.
    fn replace(&mut self, path: &'a str, old: &'a str, new: &'a str) {
        let (event, turn) = self.now;
        let gone = lines_not_in(old, new);
        self.removed.extend(gone.iter().map(|line| (line.trim(), (path, Touch { event, turn }))));
        let before = self.push(Origin::File, path, gone.join("\n"));
        self.all[before].standing = Standing::Superseded;
        self.note_written(path, lines_not_in(new, old));

        let mut patched = false;
        for &(passage, _) in self.files.get(path).into_iter().flatten().filter(|_| !old.is_empty()) {
            let passage = &mut self.all[passage];
            if passage.text.contains(old) {
                passage.text = passage.text.replacen(old, new, MAX_PATCHED).into();
                passage.event = event;
                patched = true;
            }
        }
        if !patched {
            self.show(path, None, new);
        }
    }

    fn note_written(&mut self, path: &'a str, lines: impl IntoIterator<Item = &'a str>) {
        let (event, turn) = self.now;
        for line in lines {
            self.written.insert((path, line.trim()), Touch { event, turn });
        }
    }
}

fn lines_not_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let other: FxHashSet<&str> = other.lines().map(str::trim).collect();
    text.lines().filter(|line| !other.contains(line.trim())).collect()
}

/// A prompt without its questions and requests, which prove nothing.
fn statements(prompt: &str) -> String {
    if prompt.lines().count() > MAX_TYPED_LINES {
        let lines: Vec<&str> = prompt.lines().filter(|line| !line.trim_end().ends_with(['?', '？'])).collect();
        return lines.join("\n");
    }
    let stated = claims::split(prompt).into_iter().filter(|sentence| sentence.stance == Stance::Assertion);
    stated.map(|sentence| sentence.text + "\n").collect()
}

fn relative<'a>(path: &'a str, cwd: Option<&str>) -> &'a str {
    cwd.and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix(['/', '\\'])).unwrap_or(path)
}

fn without_cd(command: &str) -> &str {
    let rest = command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    rest.filter(|(folder, _)| folder.starts_with(['/', '~', '"']) && !folder.contains('\n')).map_or(command, |it| it.1)
}

/// Such as `cargo test`, for each command of a line.
fn subcommands(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.split(['&', ';']).filter_map(|command| {
        let mut words = command.split_whitespace();
        let is_name = |word: &&str| word.chars().all(char::is_lowercase);
        words.next().filter(is_name).zip(words.next().filter(is_name))
    })
}

/// The same run, however much of its output was kept.
fn without_paging(command: &str) -> &str {
    let pages = |last: &str| matches!(last.split_whitespace().collect::<Vec<_>>()[..], ["tail" | "head", ..]);
    let run = command.rsplit_once('|').filter(|(_, last)| pages(last) && !last.contains(['&', ';', '\n']));
    run.map_or(command, |(run, _)| run).trim_end().trim_end_matches("2>&1").trim_end()
}

/// A line of `grep -n` without its `path:12:`, or of a diff without its `+`.
pub(super) fn without_location(line: &str) -> &str {
    let line = line.trim_start().trim_start_matches('+');
    let after_number = |text: &'_ str| {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0 && text[digits..].starts_with([':', '-', '\t'])).then_some(digits + 1)
    };
    let after_path = || line.find(':').and_then(|colon| Some(colon + 1 + after_number(&line[colon + 1..])?));
    line[after_number(line).or_else(after_path).unwrap_or(0)..].trim()
}
