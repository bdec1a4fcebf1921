//! Copilot CLI's `events.jsonl`.

use super::{
    Reader,
    call::Call,
    content::{Content, word_after},
    json::Object,
    recorder::{Recorder, exited},
};
use crate::session::{Actor, EventKind, Outcome, SubagentLog};

pub(super) fn recognises(record: &Object) -> bool {
    record.get("data").exists() && record.text("type").contains('.')
}

#[derive(Default)]
pub(super) struct Copilot {
    /// Subagents write into the same log.
    has_subagent_events: bool,
    /// The call by which the agent ended an autopilot run. Its result only echoes the answer.
    closing_call: Option<String>,
}

impl Reader for Copilot {
    fn record(&mut self, record: &Object, _: &str, recorder: &mut Recorder) {
        let data = record.object("data");
        let by_subagent = data.get("parentToolCallId").text().or_else(|| record.get("agentId").text()).is_some();
        self.has_subagent_events |= by_subagent;
        recorder.actor = if by_subagent { Actor::Subagent } else { Actor::Agent };
        match &*record.text("type") {
            "session.start" | "session.resume" => recorder.set_cwd(&data.object("context").text("cwd")),
            "user.message" => {
                let has_image = data.get("attachments").items().next().is_some();
                recorder.prompt(Content { has_image, ..Content::of(data.get("content")) });
            }
            "assistant.message" if data.get("toolRequests").items().next().is_some() => {
                recorder.remark(data.text("content").into());
            }
            "assistant.message" => recorder.say("", data.text("content").into()),
            "abort" => recorder.retire_draft(),
            "session.compaction_complete" => recorder.summary(data.text("summaryContent").into()),
            "skill.invoked" => recorder.notice("skill", data.text("content").into()),
            "tool.execution_start" if data.text("toolName") == "task_complete" => {
                self.closing_call = Some(data.text("toolCallId").into());
                recorder.say("", data.object("arguments").text("summary").into());
            }
            "tool.execution_start" => {
                recorder.call(&data.text("toolCallId"), Call::new(&data.text("toolName"), data.get("arguments")));
            }
            "tool.execution_complete" => self.result(&data, recorder),
            "system.notification" => {
                let kind = data.object("kind");
                recorder.update_job(&kind.get("shellId").display(), "", kind.get("exitCode").number().map(exited));
                recorder.notice("notification", data.text("content").into());
            }
            _ => {}
        }
    }
}

impl Copilot {
    fn result(&mut self, data: &Object, recorder: &mut Recorder) {
        let id = data.text("toolCallId");
        if self.closing_call.take_if(|closing| *closing == id).is_some() {
            return;
        }
        let call = recorder.take_call(&id);
        if data.get("success").raw() == "false" {
            let error = data.object("error");
            // A shell that ran reports its exit code as a success of the tool, so this call did nothing.
            let outcome = match call {
                Call::Read { .. } | Call::Other { .. } => Outcome::Failed { exit_code: None },
                _ => Outcome::Refused,
            };
            return recorder.complete(call, error.text("message").into(), outcome);
        }
        let text = data.object("result").text("content").into_owned();
        let (output, status) = text.trim_end().rsplit_once('\n').unwrap_or(("", text.trim_end()));
        let status = Some(status).filter(|status| status.starts_with('<') && status.ends_with('>')).unwrap_or_default();
        let code = word_after(status, "exit code ").and_then(|code| code.parse().ok());
        let job = word_after(status, "shellId: ").or_else(|| word_after(status, "id: "));
        match (call, code, job) {
            (call @ (Call::Shell { .. } | Call::Poll { .. }), Some(code), _) => {
                recorder.complete(call, output.into(), exited(code));
            }
            (call @ (Call::Shell { .. } | Call::Poll { .. }), None, Some(job)) => {
                recorder.start_job(job, call, output.into());
            }
            (Call::Delegate { description }, ..) if self.has_subagent_events => {
                recorder.push(EventKind::SubagentReport { description, text, log: SubagentLog::Included });
            }
            (call, ..) => recorder.complete(call, text, Outcome::Succeeded),
        }
    }
}
