//! Code mode: the agent writes JavaScript that calls its tools, and sees only what the script prints.
//!
//! The calls are read off the script's text. Where its output cannot be matched to them one for one, the
//! commands count as one.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::Ended;
use crate::{
    agents::{call::Call, content::word_after, json::Json, recorder::Recorder},
    session::Outcome,
};

/// A command, the session of a poll, or a patch.
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    let literal = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"#;
    let patch = r#""\*\*\* Begin Patch(?:[^"\\]|\\.)*"|`\*\*\* Begin Patch(?:[^`\\]|\\.)*`"#;
    Regex::new(&format!(r#"(?s)(?-u:\b)cmd"? *: *({literal})|session_id"? *: *([0-9]+)|({patch})"#)).expect("valid")
});

/// Scripts that outlasted their call, by cell, with what they have printed so far.
#[derive(Default)]
pub(super) struct Scripts(FxHashMap<String, (String, Vec<String>)>);

impl Scripts {
    pub(super) fn ran(&mut self, script: String, output: Json, recorder: &mut Recorder) {
        self.advance(script, Vec::new(), output, recorder);
    }

    /// `wait` is the description of a call to that tool.
    pub(super) fn awaits(&self, wait: &str) -> bool {
        word_after(wait, "cell_id: ").is_some_and(|cell| self.0.contains_key(cell))
    }

    pub(super) fn continued(&mut self, wait: &str, output: Json, recorder: &mut Recorder) {
        if let Some((script, printed)) = word_after(wait, "cell_id: ").and_then(|cell| self.0.remove(cell)) {
            self.advance(script, printed, output, recorder);
        }
    }

    fn advance(&mut self, script: String, mut printed: Vec<String>, output: Json, recorder: &mut Recorder) {
        let mut parts = output.text().into_iter().chain(output.objects().filter_map(|part| part.get("text").text()));
        let first = parts.next().unwrap_or_default();
        let (header, rest) = first.split_once("Output:\n").unwrap_or((&first, ""));
        printed.extend((!rest.is_empty()).then(|| rest.to_owned()));
        printed.extend(parts.map(String::from));
        if let Some(cell) = word_after(header, "Script running with cell ID ") {
            for call in calls_in(&script).into_iter().filter(|call| matches!(call, Call::Shell { .. })) {
                recorder.complete(call, String::new(), Outcome::Pending);
            }
            self.0.insert(cell.into(), (script, printed));
        } else {
            record(script, &printed, header.starts_with("Script completed"), recorder);
        }
    }
}

fn record(script: String, printed: &[String], completed: bool, recorder: &mut Recorder) {
    let calls = calls_in(&script);
    if completed && calls.len() == printed.len() {
        return calls.into_iter().zip(printed).for_each(|(call, text)| Ended::from_text(text).record(call, recorder));
    }
    let outcome = if completed { Outcome::Succeeded } else { Outcome::Failed { exit_code: None } };
    if !calls.iter().any(|call| matches!(call, Call::Shell { .. } | Call::Edit { .. })) {
        return recorder.complete(Call::Other { name: "exec".into(), input: script }, printed.join("\n"), outcome);
    }
    let mut commands = Vec::new();
    for call in calls {
        match call {
            Call::Shell { command } => commands.push(command),
            Call::Edit { .. } => recorder.complete(call, String::new(), outcome),
            _ => {}
        }
    }
    if !commands.is_empty() {
        recorder.complete(Call::Shell { command: commands.join("\n") }, printed.join("\n"), outcome);
    }
}

fn calls_in(script: &str) -> Vec<Call> {
    let call = |found: regex::Captures| match (found.get(1), found.get(2), found.get(3)) {
        (Some(command), ..) => Some(Call::Shell { command: unquote(command.as_str()) }),
        (_, Some(session), _) => Some(Call::Poll { job: session.as_str().into() }),
        (.., patch) => Call::patch(&unquote(patch?.as_str())),
    };
    ARGUMENT.captures_iter(script).filter_map(call).collect()
}

/// A JavaScript string. Most are also JSON; the others keep their escapes.
fn unquote(literal: &str) -> String {
    serde_json::from_str(literal).unwrap_or_else(|_| literal[1..literal.len() - 1].into())
}
