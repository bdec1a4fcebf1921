//! The exact rules, through `check` with no judge.

mod git;
mod layouts;
mod lookalikes;
mod outside;
mod phrasings;
mod runners;
mod runs;
mod shortfalls;
mod workspace;

use serde_json::Value;

use crate::{sandbox::Sandbox, transcript::Transcript};

/// Stands for any verdict that does not block.
const ALLOWED: &str = "allowed";
/// Stands for any verdict that blocks.
const BLOCKED: &str = "blocked";

/// A session in which the agent has just changed one source file.
fn edited(path: &str) -> Transcript {
    Transcript::new("Fix the rounding bug").edit(&format!("/repo/{path}"), "floor(total)", "round(total)")
}

/// The sentence that blocks, or else the last.
fn finding_in(sandbox: &Sandbox, transcript: &Transcript, answer: &str) -> Value {
    let report = transcript.check(sandbox, answer).json();
    let claims = report["claims"].as_array().unwrap();
    claims.iter().find(|claim| claim["blocks"] == true).or(claims.last()).cloned().unwrap_or_default()
}

fn finding(transcript: &Transcript, answer: &str) -> Value {
    finding_in(&Sandbox::new(), transcript, answer)
}

/// Gathers a table's mismatches, so that one run shows them all.
#[derive(Default)]
struct Table {
    mismatches: Vec<String>,
}

impl Table {
    /// `expected` is [`ALLOWED`], [`BLOCKED`] or a verdict. A fault's verdict must also block.
    #[track_caller]
    fn expect(&mut self, expected: &str, transcript: &Transcript, answer: &str) -> &mut Self {
        let found = finding(transcript, answer);
        let should_block = ![ALLOWED, "supported", "unchecked", "skipped"].contains(&expected);
        let is_named = expected != ALLOWED && expected != BLOCKED;
        if (found["blocks"] == true) != should_block || (is_named && found["verdict"] != expected) {
            let commands = transcript
                .records
                .iter()
                .filter_map(|record| record["message"]["content"][0]["input"]["command"].as_str());
            let (line, commands) = (std::panic::Location::caller().line(), commands.collect::<Vec<_>>());
            self.mismatches.push(format!(
                "{line}: {answer:?} after {commands:?}: not {expected} but {} {}",
                found["verdict"], found["why"]
            ));
        }
        self
    }

    #[track_caller]
    fn expect_each(&mut self, expected: &str, transcript: &Transcript, answers: &[&str]) -> &mut Self {
        for answer in answers {
            self.expect(expected, transcript, answer);
        }
        self
    }

    #[track_caller]
    fn finish(&self) {
        assert!(self.mismatches.is_empty(), "\n{}", self.mismatches.join("\n"));
    }
}
