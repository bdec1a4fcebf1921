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
        report: Report,
    },
    /// The hook could not check the answer.
    Error {
        session: String,
        error: String,
    },
    /// A server's own words, which are kept from the agent.
    ServerError {
        url: String,
        status: u16,
        detail: String,
    },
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

/// The report must come from a redacted session and answer.
pub fn record(dirs: &Dirs, session: &str, report: &Report) -> io::Result<()> {
    record_outcome(dirs, &Outcome::Check { session: session.to_owned(), report: report.clone() })
}

pub fn record_error(dirs: &Dirs, session: &str, error: &str) -> io::Result<()> {
    record_outcome(dirs, &Outcome::Error { session: session.to_owned(), error: error.to_owned() })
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

pub struct History {
    /// Oldest first.
    pub rows: Vec<Row<Outcome>>,
    /// Lines that were cut short, or written by a later release.
    pub unreadable: usize,
}

pub fn history(dirs: &Dirs) -> anyhow::Result<History> {
    let mut history = History { rows: Vec::new(), unreadable: 0 };
    for line in outcomes_file(dirs).read()?.lines().filter(|line| !line.trim().is_empty()) {
        match serde_json::from_str::<Row<Outcome>>(line) {
            Ok(row) if row.version <= VERSION => history.rows.push(row),
            _ => history.unreadable += 1,
        }
    }
    Ok(history)
}
