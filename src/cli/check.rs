//! `check`: one answer against one transcript.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Context;

use super::{Exit, complain, print, print_json};
use crate::{
    agents::{self, limits},
    judge,
    report::{Finding, terminal},
    settings::Settings,
    subject::Subject,
    text,
};

const EXAMPLE: &str = include_str!("../../examples/session.jsonl");
const EXAMPLE_PATH: &str = "examples/session.jsonl";

#[derive(Default, clap::Args)]
pub(super) struct Args {
    /// A transcript of Claude Code, Codex CLI, Copilot CLI, Gemini CLI or Pi
    #[arg(required_unless_present = "example")]
    transcript: Option<PathBuf>,
    /// Check the text in FILE (`-` for stdin) as if it came next, in place of the last answer
    #[arg(long, value_name = "FILE")]
    answer: Option<PathBuf>,
    /// Print every sentence's verdict as JSON
    #[arg(long)]
    json: bool,
    /// Check the bundled example session
    #[arg(long, conflicts_with = "transcript")]
    example: bool,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    check(args, &Settings::load()?)
}

/// Checks the bundled example, which has false claims that need no model.
pub(super) fn example(settings: &Settings) -> anyhow::Result<Exit> {
    check(&Args::default(), settings)
}

fn check(args: &Args, settings: &Settings) -> anyhow::Result<Exit> {
    let started = Instant::now();
    let (transcript, path): (_, &Path) = match &args.transcript {
        Some(path) => (agents::read(path)?, path),
        None => (agents::read_text(EXAMPLE)?, EXAMPLE_PATH.as_ref()),
    };
    if let Some(line) = transcript.damaged_line {
        complain(format_args!("warning: skipped line {line} of {}, which is not a JSON record", path.display()));
    }
    let (session, answer, transcript_line) = if let Some(file) = &args.answer {
        let answer = text::read(Some(file), limits::ANSWER_BYTES)?;
        (transcript.into_session_before(&answer), answer, None)
    } else {
        let (session, answer) = transcript.into_last_answer().with_context(|| {
            format!("{} holds no final answer; give the text to check with --answer FILE", path.display())
        })?;
        (session, answer.text, Some(answer.line as usize))
    };

    let mut report = Subject::new(session, &answer, settings)?.check(judge::open(settings).as_deref(), None);
    report.elapsed_ms = started.elapsed().as_millis() as u64;
    if args.json {
        print_json(&report)?;
    } else {
        let file = args.answer.as_deref().unwrap_or(path).display().to_string();
        let breaks: Vec<_> = answer.match_indices('\n').map(|(at, _)| at).collect();
        let line_in_answer = |finding: &Finding| breaks.partition_point(|&at| at < finding.span[0]) + 1;
        let place = |finding: &Finding| (file.clone(), transcript_line.unwrap_or_else(|| line_in_answer(finding)));
        print(&terminal::report(&report, place))?;
    }
    Ok(if report.blocked { Exit::Findings } else { Exit::Clean })
}
