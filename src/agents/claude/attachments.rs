//! What the host shows the agent outside tool results.

use super::Claude;
use crate::{
    agents::{call::reads, content::Content, json::Object, recorder::Recorder},
    report::feedback,
    session::EventKind,
};

impl Claude {
    pub(super) fn attachment(&mut self, attachment: &Object, recorder: &mut Recorder) {
        let kind = attachment.text("type");
        let path = attachment.any(&["filename", "path"]).text().unwrap_or_default();
        let content = attachment.get("content");
        let read = |first_line: Option<usize>, text: String| EventKind::Read {
            path: path.to_string(),
            first_line: first_line.unwrap_or(1),
            text,
        };
        match &*kind {
            "queued_command" => {
                let text = recorder.look_at(Content::of(attachment.get("prompt")));
                if text.trim_start().starts_with("<task-notification>") {
                    self.task_notification(&text, recorder);
                } else if !feedback::is_quoted_in(&text) {
                    // Typed while the agent worked, so the turn goes on.
                    recorder.push(EventKind::Prompt { text });
                }
            }
            "file" => {
                let content = content.object();
                let file = content.object("file");
                if content.text("type") != "text" {
                    return recorder.saw_unlogged();
                }
                recorder.push(read(file.get("startLine").number(), file.text("content").into()));
            }
            "selected_lines_in_ide" => {
                recorder.push(read(attachment.get("lineStart").number(), Content::of(content).text));
            }
            "nested_memory" => recorder.push(read(None, content.object().text("content").into())),
            "edited_text_file" => reads(&path, &attachment.text("snippet")).for_each(|event| recorder.push(event)),
            "directory" => recorder.notice(&format!("directory {path}"), Content::of(content).text),
            "opened_file_in_ide" | "compact_file_reference" => recorder.notice("open file", path.into()),
            "diagnostics" => recorder.notice("diagnostics", diagnostics(attachment)),
            // What a Stop hook says is about the answer, and may quote it.
            _ if attachment.text("hookEvent").ends_with("Stop") => recorder.stop(),
            "hook_additional_context" | "hook_success" => {
                let source = format!("{} hook", attachment.text("hookEvent"));
                recorder.notice(source.trim_start(), Content::of(content).text);
            }
            _ => {}
        }
    }
}

fn diagnostics(attachment: &Object) -> String {
    let mut lines = Vec::new();
    for file in attachment.get("files").objects() {
        for found in file.get("diagnostics").objects() {
            let line = found.object("range").object("start").get("line").number::<u32>().unwrap_or(0);
            let (uri, line) = (file.text("uri"), line.saturating_add(1));
            lines.push(format!("{uri}:{line}: {}: {}", found.text("severity"), found.text("message")));
        }
    }
    lines.join("\n")
}
