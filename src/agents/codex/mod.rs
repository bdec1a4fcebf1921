//! Codex CLI's rollouts. Evidence comes from `response_item` records; most events only repeat them.

mod script;

use super::{
    Reader,
    call::Call,
    content::{Content, element, opening_element, word_after},
    json::{Json, Object},
    recorder::{Mark, Recorder, exited},
};
use crate::session::{EventKind, Outcome};

/// How the result of a call that never ran begins.
const REFUSALS: [&str; 6] = [
    "exec_command failed",
    "exec command rejected",
    "patch rejected",
    "apply_patch verification failed",
    "failed to parse function arguments",
    "write_stdin failed",
];

pub(super) fn recognises(record: &Object) -> bool {
    record.get("payload").exists() && record.get("type").exists()
}

#[derive(Default)]
pub(super) struct Codex {
    /// Where each turn began.
    turns: Vec<Mark>,
    scripts: script::Scripts,
}

impl Reader for Codex {
    fn record(&mut self, record: &Object, _: &str, recorder: &mut Recorder) {
        let payload = record.object("payload");
        let id = payload.text("call_id");
        match (&*record.text("type"), &*payload.text("type")) {
            ("session_meta" | "turn_context", _) => {
                recorder.set_cwd(&payload.text("cwd"));
                // A fork or a revert starts a new file, which only points to the history before it.
                recorder.session.gaps.starts_midway |= payload.any(&["history_base"]).exists();
            }
            ("compacted", _) => recorder.summary(payload.text("message").into()),
            ("event_msg", "task_complete" | "turn_complete") => recorder.stop(),
            ("event_msg", "thread_rolled_back") => {
                let kept = self.turns.len().saturating_sub(payload.get("num_turns").number().unwrap_or(0));
                self.turns.drain(kept..).take(1).for_each(|mark| recorder.rewind(mark));
            }
            ("response_item", "message") => self.message(&payload, recorder),
            ("response_item", "function_call" | "custom_tool_call") => {
                recorder.call(&id, Call::new(&payload.text("name"), payload.any(&["arguments", "input"])));
            }
            ("response_item", "local_shell_call") => recorder.call(&id, Call::new("shell", payload.get("action"))),
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                let call = recorder.take_call(&id);
                self.result(call, payload.get("output"), recorder);
            }
            ("response_item", "web_search_call") => {
                // The pages that it read are not logged.
                recorder.saw_unlogged();
                recorder.complete(Call::new("web_search", payload.get("action")), String::new(), Outcome::Succeeded);
            }
            _ => {}
        }
    }
}

impl Codex {
    fn message(&mut self, message: &Object, recorder: &mut Recorder) {
        let content = Content::of(message.get("content"));
        match &*message.text("role") {
            "assistant" if message.text("phase") == "commentary" => recorder.remark(content.text),
            "assistant" => recorder.say("", content.text),
            "user" if is_injected(&content.text) => injected(content.text, recorder),
            "user" => {
                self.turns.push(recorder.end_turn());
                recorder.prompt(content);
            }
            _ => {}
        }
    }

    fn result(&mut self, call: Call, output: Json, recorder: &mut Recorder) {
        let text = recorder.look_at(Content::of(output));
        match call {
            Call::Other { name, input } if name == "exec" => self.scripts.ran(input, output, recorder),
            Call::Other { name, input } if name == "wait" && self.scripts.awaits(&input) => {
                self.scripts.continued(&input, output, recorder);
            }
            Call::Other { name, .. } if name == "wait_agent" || name == "wait" => {
                let states = Object::parse(&text).unwrap_or_default().object("status");
                states.fields().for_each(|(_, state)| report(state, recorder));
            }
            call => Ended::from_text(&text).record(call, recorder),
        }
    }
}

/// The host speaks in the user's role too.
fn is_injected(text: &str) -> bool {
    text.starts_with("# AGENTS.md") || opening_element(text).is_some_and(|name| name.contains('_') || name == "skill")
}

fn injected(text: String, recorder: &mut Recorder) {
    match opening_element(&text).unwrap_or_default() {
        "hook_prompt" => recorder.resume(),
        "turn_aborted" => recorder.retire_draft(),
        name @ "subagent_notification" => {
            report(element(&text, name).and_then(Object::parse).unwrap_or_default().get("status"), recorder);
        }
        "user_action" => {
            recorder.complete(Call::Delegate { description: "review".into() }, text, Outcome::Succeeded);
        }
        "user_shell_command" => {
            let command = element(&text, "command").unwrap_or_default().into();
            Ended::from_text(element(&text, "result").unwrap_or_default()).record(Call::Shell { command }, recorder);
        }
        _ => recorder.notice("context", text),
    }
}

/// A report arrives twice, as the result of a wait and as a notification.
fn report(state: Json, recorder: &mut Recorder) {
    let Some(report) = state.object().get("completed").text() else { return };
    let mut recent = recorder.session.events.iter().rev().take(8);
    if !recent.any(|event| matches!(&event.kind, EventKind::SubagentReport { text, .. } if *text == report)) {
        recorder.complete(Call::Delegate { description: "subagent".into() }, report.into(), Outcome::Succeeded);
    }
}

/// A result without its header.
struct Ended {
    output: String,
    outcome: Outcome,
    /// The session in which the command goes on.
    job: Option<String>,
}

impl Ended {
    fn from_text(text: &str) -> Self {
        if let Some(fields) = Object::parse(text).filter(|fields| fields.get("output").exists()) {
            let code = fields.get("exit_code").number().or_else(|| fields.object("metadata").get("exit_code").number());
            let job = fields.get("session_id").number::<u64>().filter(|_| code.is_none()).map(|id| id.to_string());
            return Self { output: fields.get("output").display().into(), outcome: exited(code.unwrap_or(0)), job };
        }
        let (header, output) = (text.split_once("\nOutput:"))
            .filter(|(header, _)| header.contains("Wall time") || header.starts_with("Exit code: "))
            .map_or(("", text), |(header, output)| (header, output.strip_prefix('\n').unwrap_or(output)));
        // The header may open with the command itself, which can hold anything.
        let field =
            |label| header.lines().rev().find(|line| line.starts_with(label)).and_then(|l| word_after(l, label));
        let code =
            field("Process exited with code ").or_else(|| field("Exit code: ")).and_then(|code| code.parse().ok());
        let outcome = match code {
            Some(code) => exited(code),
            None if REFUSALS.iter().any(|refusal| text.starts_with(refusal)) => Outcome::Refused,
            None if text.starts_with("aborted") => Outcome::Interrupted,
            None => Outcome::Succeeded,
        };
        Self { output: output.into(), outcome, job: field("Process running with session ID ").map(Into::into) }
    }

    fn record(self, call: Call, recorder: &mut Recorder) {
        match self.job {
            Some(job) => recorder.start_job(&job, call, self.output),
            None => recorder.complete(call, self.output, self.outcome),
        }
    }
}
