//! Gemini CLI's chat logs: JSON Lines, or one JSON document in older versions.
//!
//! A message is written again whenever it changes, so messages are held until the log ends.

use indexmap::IndexMap;

use super::{
    Reader,
    call::Call,
    content::{Content, element, opening_element},
    json::{Json, Object},
    recorder::{Recorder, exited},
};
use crate::session::Outcome;

pub(super) fn recognises(record: &Object) -> bool {
    record.get("projectHash").exists()
        || (record.get("sessionId").exists() && record.get("messages").exists())
        || (matches!(&*record.text("type"), "user" | "gemini") && record.get("content").exists())
}

/// Each message's line and latest text, by its id.
#[derive(Default)]
pub(super) struct Gemini(IndexMap<String, (u64, String)>);

impl Reader for Gemini {
    fn record(&mut self, record: &Object, text: &str, recorder: &mut Recorder) {
        if let Some(index) = record.get("$rewindTo").text().and_then(|id| self.0.get_index_of(&*id)) {
            self.0.drain(index..).for_each(|(_, (_, dropped))| recorder.release(&dropped));
        }
        if record.get("type").exists()
            && let Some((_, replaced)) = self.0.insert(self.id_of(record), (recorder.line, recorder.hold(text)))
        {
            recorder.release(&replaced);
        }
        // A new history follows a compaction. What the agent saw before it is still evidence.
        for message in record.get("messages").items().chain(record.object("$set").get("messages").items()) {
            let id = self.id_of(&message.object());
            self.0.entry(id).or_insert_with(|| (recorder.line, recorder.hold(message.raw())));
        }
    }

    fn finish(&mut self, recorder: &mut Recorder) {
        for (line, text) in std::mem::take(&mut self.0).into_values() {
            recorder.line = line;
            recorder.release(&text);
            message(&Object::parse(&text).unwrap_or_default(), recorder);
        }
    }
}

impl Gemini {
    fn id_of(&self, message: &Object) -> String {
        message.get("id").text().map_or_else(|| format!("#{}", self.0.len()), String::from)
    }
}

fn message(message: &Object, recorder: &mut Recorder) {
    let content = Content::of(message.get("content"));
    match (&*message.text("type"), opening_element(&content.text)) {
        // Tool results are logged again as the user's, with no text.
        ("user", _) if content.text.trim().is_empty() => drop(recorder.look_at(content)),
        ("user", Some("state_snapshot")) => recorder.summary(content.text),
        ("user", Some("session_context")) => recorder.notice("context", content.text),
        ("user", _) => recorder.prompt(content),
        ("gemini", _) => {
            recorder.say("", content.text);
            message.get("toolCalls").objects().for_each(|call| tool_call(&call, recorder));
        }
        _ => {}
    }
}

fn tool_call(record: &Object, recorder: &mut Recorder) {
    recorder.retire_draft();
    let call = Call::new(&record.text("name"), record.get("args"));
    let result = record.get("result");
    let text = response(result).unwrap_or_else(|| recorder.look_at(Content::of(result)));
    let text = element(&text, "untrusted_context").unwrap_or(&text);
    let (output, reported) = if matches!(call, Call::Shell { .. }) { shell(text) } else { (text, None) };
    let outcome = reported.unwrap_or(match &*record.text("status") {
        "success" | "" => Outcome::Succeeded,
        "error" => Outcome::Failed { exit_code: None },
        "cancelled" => Outcome::Refused,
        _ => Outcome::Pending,
    });
    recorder.complete(call, output.into(), outcome);
}

fn response(result: Json) -> Option<String> {
    let mut responses = result.objects().chain([result.object()]).map(|part| part.object("functionResponse"));
    responses.find_map(|call| call.object("response").any(&["output", "error"]).text()).map(String::from)
}

/// The output without the fields around it, and the outcome if they name one.
fn shell(text: &str) -> (&str, Option<Outcome>) {
    const TRAILING: [&str; 5] =
        ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "Error: (none)"];
    if text.starts_with("Command was") {
        return (text, Some(Outcome::Interrupted));
    } else if text.starts_with("Command moved to background") || text.starts_with("Command is running in background") {
        return (text, Some(Outcome::Pending));
    }
    let (mut output, mut outcome) = (text.trim_end(), None);
    while let Some((rest, last)) =
        output.rsplit_once('\n').filter(|(_, last)| TRAILING.iter().any(|f| last.starts_with(f)))
    {
        outcome = match last.split_once(": ") {
            Some(("Exit Code", code)) => code.parse().ok().map(exited).or(outcome),
            Some(("Signal", signal)) if signal != "(none)" => Some(Outcome::Interrupted),
            _ => outcome,
        };
        output = rest;
    }
    // Older versions repeat the command first.
    let after_command = || Some(output.strip_prefix("Command: ")?.split_once("\nOutput: ")?.1);
    let output = output.strip_prefix("Output: ").or_else(after_command).unwrap_or(output);
    (if output == "(empty)" { "" } else { output }, outcome)
}
