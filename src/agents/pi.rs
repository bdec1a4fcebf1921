//! Pi's sessions. The entries form a tree, and the live branch is the one that ends at the last entry.

use rustc_hash::FxHashMap;

use super::{
    Reader,
    call::Call,
    content::Content,
    json::Object,
    recorder::{Recorder, exited},
};
use crate::session::Outcome;

pub(super) fn recognises(record: &Object) -> bool {
    match &*record.text("type") {
        "session" => record.get("id").exists() || record.get("cwd").exists(),
        "message" => record.object("message").get("role").exists(),
        _ => false,
    }
}

#[derive(Default)]
pub(super) struct Pi {
    entries: Vec<Entry>,
    by_id: FxHashMap<String, usize>,
}

struct Entry {
    /// Always an earlier entry, so the walk to the root ends.
    parent: Option<usize>,
    line: u64,
    text: String,
}

impl Reader for Pi {
    fn record(&mut self, record: &Object, text: &str, recorder: &mut Recorder) {
        if record.text("type") == "session" {
            return recorder.set_cwd(&record.text("cwd"));
        }
        // The oldest logs are a plain list, and a damaged line must not cut off what came before it.
        let named = self.by_id.get(&*record.text("parentId")).copied();
        let parent = named.or(self.entries.len().checked_sub(1)).filter(|_| record.get("parentId").raw() != "null");
        self.by_id.extend(record.get("id").text().map(|id| (id.into(), self.entries.len())));
        self.entries.push(Entry { parent, line: recorder.line, text: recorder.hold(text) });
    }

    fn finish(&mut self, recorder: &mut Recorder) {
        let parent = |entry: &&Entry| entry.parent.map(|index| &self.entries[index]);
        let branch: Vec<_> = std::iter::successors(self.entries.last(), parent).collect();
        for entry in branch.into_iter().rev() {
            recorder.line = entry.line;
            recorder.release(&entry.text);
            let record = Object::parse(&entry.text).unwrap_or_default();
            match &*record.text("type") {
                "message" => message(&record.object("message"), recorder),
                "custom_message" => recorder.notice("extension", Content::of(record.get("content")).text),
                "compaction" | "branch_summary" => recorder.summary(record.text("summary").into()),
                _ => {}
            }
        }
    }
}

fn message(message: &Object, recorder: &mut Recorder) {
    let content = Content::of(message.get("content"));
    match &*message.text("role") {
        "user" => recorder.prompt(content),
        "assistant" if matches!(&*message.text("stopReason"), "aborted" | "error") => recorder.remark(content.text),
        "assistant" => {
            recorder.say("", content.text);
            for call in message.get("content").objects().filter(|block| block.text("type") == "toolCall") {
                recorder.call(&call.text("id"), Call::new(&call.text("name"), call.get("arguments")));
            }
        }
        "toolResult" => {
            let (call, output) = (recorder.take_call(&message.text("toolCallId")), recorder.look_at(content));
            let outcome = if message.get("isError").is_true() { failure(&output) } else { Outcome::Succeeded };
            recorder.complete(call, output, outcome);
        }
        // The user's own `!` command.
        "bashExecution" => {
            recorder.resume();
            let outcome = message.get("exitCode").number().map_or(Outcome::Interrupted, exited);
            recorder.complete(
                Call::Shell { command: message.text("command").into() },
                message.text("output").into(),
                outcome,
            );
        }
        "custom" | "hookMessage" => recorder.notice("extension", content.text),
        _ => {}
    }
}

fn failure(output: &str) -> Outcome {
    let status = output.trim_end().lines().last().unwrap_or_default();
    if status.starts_with("Command aborted") || status.starts_with("Command timed out") {
        return Outcome::Interrupted;
    }
    Outcome::Failed { exit_code: status.strip_prefix("Command exited with code ").and_then(|code| code.parse().ok()) }
}
