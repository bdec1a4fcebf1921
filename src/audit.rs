//! Every past answer in a set of transcripts, checked as the hook would have checked it.

use std::{
    cmp::Reverse,
    fs,
    num::NonZero,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::SystemTime,
};

use anyhow::Context;
use serde::Serialize;

use crate::{
    agents::{self, ReadError},
    judge::Judge,
    report::{Finding, Notice, Report, Verdict, text::count},
    settings::{Backend, Settings},
    subject::Series,
};

#[derive(Debug, Serialize)]
pub struct Audit {
    pub backend: Backend,
    pub transcripts: usize,
    pub answers: usize,
    pub claims: usize,
    /// Claims that neither a rule nor a model decided.
    pub unchecked: usize,
    pub input_tokens: usize,
    /// Newest transcript first.
    pub blocked: Vec<BlockedAnswer>,
    /// Why a transcript or an answer was left out.
    pub errors: Vec<String>,
    pub notices: Vec<Notice>,
}

#[derive(Debug, Serialize)]
pub struct BlockedAnswer {
    pub transcript: String,
    pub line: u64,
    /// Only those that block.
    pub claims: Vec<Finding>,
}

pub struct Candidate {
    path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
    /// The user named this very file, so it is an error if it is no transcript.
    named: bool,
}

/// The files that may be transcripts, newest first. Links to folders are not followed.
pub fn find(paths: &[PathBuf]) -> anyhow::Result<Vec<Candidate>> {
    let mut found = Vec::new();
    let mut pending: Vec<_> = paths.iter().map(|path| (path.clone(), true)).collect();
    while let Some((path, named)) = pending.pop() {
        let failed = || format!("cannot read {}", path.display());
        let metadata = match fs::metadata(&path) {
            Err(_) if !named => continue,
            metadata => metadata.with_context(failed)?,
        };
        if metadata.is_dir() && (named || !(path.is_symlink() || path.ends_with("subagents"))) {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.flatten().map(|entry| (entry.path(), false))),
                // Reading it as a file fails too, which puts it among the audit's errors.
                Err(_) => found.push(Candidate { path, bytes: 0, modified: metadata.modified()?, named }),
            }
        } else if named || (metadata.is_file() && may_be_transcript(&path)) {
            found.push(Candidate { path, bytes: metadata.len(), modified: metadata.modified()?, named });
        }
    }
    found.sort_by(|a, b| (Reverse(a.modified), &a.path).cmp(&(Reverse(b.modified), &b.path)));
    found.dedup_by(|a, b| a.path == b.path);
    Ok(found)
}

/// A subagent's log is read with its parent's.
fn may_be_transcript(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match name.trim_end_matches(".zst").rsplit_once('.') {
        Some((_, "jsonl")) => !name.starts_with("agent-"),
        Some((_, "json")) => name.starts_with("session-"),
        _ => false,
    }
}

/// Checks the files in parallel, and calls `done` after each.
pub fn run(
    files: &[Candidate],
    settings: &Settings,
    judge: Option<&dyn Judge>,
    done: impl Fn(&Candidate) + Sync,
) -> Audit {
    // Plain threads, because the in-process model needs rayon's for itself.
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let audit = |index| {
            let file = files.get(index)?;
            let audit = Audit::of(file, settings, judge);
            done(file);
            Some((index, audit))
        };
        indices.map_while(audit).collect::<Vec<_>>()
    };
    let mut parts: Vec<_> = thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_else(|p| std::panic::resume_unwind(p))).collect()
    });
    parts.sort_by_key(|(index, _)| *index);
    parts.into_iter().fold(Audit::empty(settings.backend), |whole, (_, part)| whole.merge(part))
}

impl Audit {
    fn empty(backend: Backend) -> Self {
        let (blocked, errors, notices) = Default::default();
        Self { backend, transcripts: 0, answers: 0, claims: 0, unchecked: 0, input_tokens: 0, blocked, errors, notices }
    }

    fn of(file: &Candidate, settings: &Settings, judge: Option<&dyn Judge>) -> Self {
        let mut audit = Self::empty(settings.backend);
        let name = file.path.display().to_string();
        let mut series = Series::new(settings);
        let read = agents::read_answers(&file.path, |moment| match series.check(moment, judge) {
            Ok(report) => audit.add(&name, moment.answer.line, report),
            Err(error) => audit.errors.push(format!("{name}:{}: {error:#}", moment.answer.line)),
        });
        match read {
            Ok(_) => audit.transcripts = 1,
            Err(error) if !file.named && matches!(error.downcast_ref(), Some(ReadError::UnknownFormat)) => {}
            Err(error) => audit.errors.push(format!("{error:#}")),
        }
        audit
    }

    fn add(&mut self, transcript: &str, line: u64, mut report: Report) {
        self.answers += 1;
        self.claims += report.claims.iter().filter(|claim| claim.verdict != Verdict::Skipped).count();
        self.unchecked += report.claims.iter().filter(|claim| claim.verdict == Verdict::Unchecked).count();
        self.input_tokens += report.usage.input_tokens;
        report.notices.into_iter().for_each(|notice| self.note(notice));
        if report.blocked {
            report.claims.retain(|claim| claim.blocks);
            self.blocked.push(BlockedAnswer { transcript: transcript.into(), line, claims: report.claims });
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.transcripts += other.transcripts;
        self.answers += other.answers;
        self.claims += other.claims;
        self.unchecked += other.unchecked;
        self.input_tokens += other.input_tokens;
        self.blocked.extend(other.blocked);
        self.errors.extend(other.errors);
        other.notices.into_iter().for_each(|notice| self.note(notice));
        self
    }

    /// Keeps one notice of each kind, with the first cause and the total of the counts.
    fn note(&mut self, notice: Notice) {
        let kind = std::mem::discriminant(&notice);
        match (self.notices.iter_mut().find(|known| std::mem::discriminant(*known) == kind), notice) {
            (Some(Notice::JudgeFailed { unchecked, .. }), Notice::JudgeFailed { unchecked: more, .. }) => {
                *unchecked += more;
            }
            (Some(_), _) => {}
            (None, notice) => self.notices.push(notice),
        }
    }

    pub fn headline(&self) -> String {
        let (answers, transcripts) = (count(self.answers, "answer"), count(self.transcripts, "transcript"));
        format!("{} of {answers} in {transcripts} would have been blocked", self.blocked.len())
    }
}
