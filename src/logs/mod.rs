//! What left the process (`sent.jsonl`) and what was decided (`log.jsonl`).

pub mod agreement;
mod file;

use std::{
    io::{self, Write},
    time::{SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::file::LogFile;
use crate::{report::Report, settings::Dirs};

/// Later releases may add fields under this number; they change it only if an old reader would be misled.
const VERSION: u32 = 1;
/// One enormous answer must not push all the others out of the log.
const MAX_SENTENCES: usize = 500;

#[derive(Debug, Serialize, Deserialize)]
pub struct Row<T> {
    pub version: u32,
    /// Seconds since 1970.
    pub ts: u64,
    #[serde(flatten)]
    pub body: T,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Outcome {
    Check {
        session: String,
        /// From a redacted session and answer.
        report: Report,
        /// The report blocks, but the loop limit kept the hook from doing so.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        let_through: bool,
    },
    /// The hook could not check the answer.
    Error { session: String, error: String },
    /// A server's own words, which are kept from the agent.
    ServerError { url: String, status: u16, detail: String },
}

impl Outcome {
    /// Of an answer with too many sentences, those that block are kept first.
    pub fn check(session: String, mut report: Report, let_through: bool) -> Self {
        report.claims.sort_by_key(|claim| !claim.blocks);
        report.claims.truncate(MAX_SENTENCES);
        report.claims.sort_by_key(|claim| claim.span);
        Self::Check { session, report, let_through }
    }
}

#[derive(Serialize)]
struct Sent<'a> {
    url: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<u32>,
    request: &'a RawValue,
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn append(file: &LogFile, body: impl Serialize) -> io::Result<()> {
    file.append(&serde_json::to_string(&Row { version: VERSION, ts: now(), body })?)
}

fn outcomes_file(dirs: &Dirs) -> LogFile {
    LogFile::new(dirs.state.join("log.jsonl"))
}

pub fn record_outcome(dirs: &Dirs, outcome: &Outcome) -> io::Result<()> {
    append(&outcomes_file(dirs), outcome)
}

pub fn record_sent(dirs: &Dirs, url: &str, retry: Option<u32>, request: &RawValue) -> io::Result<()> {
    append(&LogFile::new(dirs.state.join("sent.jsonl")), Sent { url, retry, request })
}

pub fn check_writable(dirs: &Dirs) -> io::Result<()> {
    outcomes_file(dirs).create_folder()?;
    tempfile::tempfile_in(&dirs.state)?.write_all(b"\n")
}

/// What is kept of `log.jsonl`.
pub struct History(String);

impl History {
    pub fn read(dirs: &Dirs) -> anyhow::Result<Self> {
        outcomes_file(dirs).read().map(Self)
    }

    /// Newest first, each parsed only when it is reached. None for a line that was cut short or is a later release's.
    pub fn rows(&self) -> impl Iterator<Item = Option<Row<Outcome>>> {
        let lines = self.0.lines().rev().filter(|line| !line.trim().is_empty());
        lines.map(|line| serde_json::from_str::<Row<Outcome>>(line).ok().filter(|row| row.version <= VERSION))
    }
}
