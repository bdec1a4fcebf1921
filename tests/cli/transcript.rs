//! Builds Claude Code transcripts, record by record as the host writes them.

use std::path::{Path, PathBuf};

use clear_head::session::{Actor, Change, EventKind};
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

pub(crate) const TESTS_PASS: &str = "test result: ok. 12 passed; 0 failed; 0 ignored";
pub(crate) const TESTS_FAIL: &str = "test result: FAILED. 11 passed; 1 failed; 0 ignored";

#[derive(Clone, Default)]
pub(crate) struct Transcript {
    pub records: Vec<Value>,
    parent: Option<String>,
    sidechain: bool,
}

impl Transcript {
    /// A session that opens with the user's prompt.
    pub(crate) fn new(prompt: &str) -> Self {
        Self::default().prompt(prompt)
    }

    /// A session in which `cargo test` passed.
    pub(crate) fn with_passing_tests() -> Self {
        Self::new("Run the tests.").bash("cargo test", TESTS_PASS)
    }

    pub(crate) fn with_failing_tests() -> Self {
        Self::new("Run the tests.").failed_bash("cargo test", 101, TESTS_FAIL)
    }

    /// A subagent's own log.
    pub(crate) fn of_subagent(task: &str) -> Self {
        Self { sidechain: true, ..Self::default() }.prompt(task)
    }

    /// Links any record into the chain.
    pub(crate) fn record(mut self, fields: Value) -> Self {
        let uuid = format!("uuid-{}", self.records.len());
        let mut record = json!({
            "parentUuid": self.parent, "isSidechain": self.sidechain, "cwd": "/repo", "sessionId": "session", "uuid": uuid,
        });
        let Value::Object(fields) = fields else { panic!("a record is an object") };
        record.as_object_mut().unwrap().extend(fields);
        self.records.push(record);
        self.parent = Some(uuid);
        self
    }

    pub(crate) fn prompt(self, text: &str) -> Self {
        self.record(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    /// The agent's words: its answer, unless a tool call follows.
    pub(crate) fn say(self, text: &str) -> Self {
        self.assistant(&json!({"type": "text", "text": text}))
    }

    /// A Stop hook's block, as it comes back.
    pub(crate) fn blocked(self, reason: &str) -> Self {
        let message = json!({"role": "user", "content": format!("Stop hook feedback:\n{reason}")});
        self.record(json!({"type": "user", "isMeta": true, "message": message}))
    }

    /// The next record follows the one at `index`, as after a rewind.
    pub(crate) fn rewind_to(mut self, index: usize) -> Self {
        self.parent = Some(format!("uuid-{index}"));
        self
    }

    pub(crate) fn call(self, id: &str, tool: &str, input: &Value) -> Self {
        self.assistant(&json!({"type": "tool_use", "id": id, "name": tool, "input": input}))
    }

    /// `details` is the host's structured copy of the result, `toolUseResult`.
    pub(crate) fn result(self, id: &str, output: &str, is_error: bool, details: &Value) -> Self {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error});
        self.record(json!({"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": details}))
    }

    pub(crate) fn tool(self, tool: &str, input: &Value, output: &str) -> Self {
        self.exchange(tool, input, output, false, &json!({}))
    }

    pub(crate) fn failed_tool(self, tool: &str, input: &Value, error: &str) -> Self {
        self.exchange(tool, input, error, true, &json!(format!("Error: {error}")))
    }

    pub(crate) fn bash(self, command: &str, output: &str) -> Self {
        self.tool("Bash", &json!({"command": command}), output)
    }

    pub(crate) fn failed_bash(self, command: &str, exit_code: i32, output: &str) -> Self {
        self.failed_tool("Bash", &json!({"command": command}), &format!("Exit code {exit_code}\n{output}"))
    }

    pub(crate) fn read(self, path: &str, text: &str) -> Self {
        let listing: Vec<_> = text.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}")).collect();
        self.tool("Read", &json!({"file_path": path}), &listing.join("\n"))
    }

    pub(crate) fn write(self, path: &str, text: &str) -> Self {
        self.tool("Write", &json!({"file_path": path, "content": text}), "File created successfully.")
    }

    pub(crate) fn edit(self, path: &str, old: &str, new: &str) -> Self {
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        self.tool("Edit", &input, "The file has been updated successfully.")
    }

    /// A subagent's report. Its log, if it has one, is [`Self::save_as_subagent`] with the same id.
    pub(crate) fn subagent(self, id: &str, report: &str) -> Self {
        let input = json!({"description": "Do a part of the work", "prompt": "Do your part."});
        self.exchange("Agent", &input, report, false, &json!({"status": "completed", "agentId": id}))
    }

    pub(crate) fn text(&self) -> String {
        self.records.iter().map(|record| record.to_string() + "\n").collect()
    }

    pub(crate) fn save(&self, sandbox: &Sandbox) -> PathBuf {
        sandbox.write("project/session.jsonl", self.text())
    }

    pub(crate) fn save_as_subagent(&self, sandbox: &Sandbox, id: &str) -> PathBuf {
        sandbox.write(&format!("project/session/subagents/agent-{id}.jsonl"), self.text())
    }

    /// Runs `check --json` on `answer` as if it came next.
    pub(crate) fn check(&self, sandbox: &Sandbox, answer: &str) -> Run {
        sandbox.run(&["check", self.save(sandbox).to_str().unwrap(), "--answer", "-", "--json"], answer)
    }

    /// Ends the transcript with `answer`, and gives the Stop payload for it.
    pub(crate) fn stop_payload(&self, sandbox: &Sandbox, answer: &str) -> Value {
        json!({
            "session_id": "session", "transcript_path": self.clone().say(answer).save(sandbox), "cwd": "/repo",
            "hook_event_name": "Stop", "stop_hook_active": false, "last_assistant_message": answer,
        })
    }

    /// Runs the Stop hook on `answer`.
    pub(crate) fn hook(&self, sandbox: &Sandbox, answer: &str) -> Run {
        sandbox.run(&["hook"], self.stop_payload(sandbox, answer).to_string())
    }

    fn assistant(self, block: &Value) -> Self {
        let message = json!({"id": format!("msg-{}", self.records.len()), "role": "assistant", "content": [block]});
        self.record(json!({"type": "assistant", "message": message}))
    }

    fn exchange(self, tool: &str, input: &Value, output: &str, is_error: bool, details: &Value) -> Self {
        let id = format!("call-{}", self.records.len());
        self.call(&id, tool, input).result(&id, output, is_error, details)
    }
}

/// Any agent's transcript as one line per event, and a last line for the answer that closes it.
pub(crate) fn outline(path: &Path) -> Vec<String> {
    let transcript = clear_head::agents::read(path).unwrap();
    let events = transcript.session.events.iter().map(|event| {
        let what = match &event.kind {
            EventKind::Prompt { text } => format!("prompt: {text}"),
            EventKind::Command { command, output, outcome } => format!("$ {command} {outcome:?}: {output}"),
            EventKind::Read { path, first_line, text } => format!("read {path}:{first_line}: {text}"),
            EventKind::Edit { path, change, outcome } => match change {
                Change::Write { text } => format!("write {path} {outcome:?}: {text}"),
                Change::Replace { old, new } => format!("edit {path} {outcome:?}: {old} -> {new}"),
                Change::Delete => format!("delete {path} {outcome:?}"),
            },
            EventKind::Tool { name, input, output, outcome } => format!("{name}({input}) {outcome:?}: {output}"),
            EventKind::SubagentReport { text, log, .. } => format!("report, log {log:?}: {text}"),
            EventKind::Notice { source, text } => format!("notice from {source}: {text}"),
            EventKind::Said { text } | EventKind::Summary { text } => format!("said: {text}"),
        };
        format!("{}{} {what}", event.turn, if event.actor == Actor::Subagent { " sub" } else { "" })
    });
    events.chain(transcript.closing.iter().map(|answer| format!("answer: {}", answer.text))).collect()
}
