//! Claude Code's transcripts.
//!
//! Records are read in file order. Following `parentUuid` would lose the results of parallel calls, so it
//! serves only to notice a rewind: a prompt with the same parent as an earlier one replaces it.

mod attachments;
mod results;
mod subagents;

use indexmap::IndexMap;

use self::subagents::Subagents;
use super::{
    Reader,
    call::Call,
    content::{Content, element, opening_element, without_element},
    folder::Folder,
    json::Object,
    recorder::{Mark, Recorder},
};
use crate::{
    report::feedback,
    session::{Actor, EventKind, Outcome},
};

const HANDBACK_TOOL: &str = "SubagentHandback";

pub(super) fn recognises(record: &Object) -> bool {
    match &*record.text("type") {
        "user" | "assistant" => record.get("message").exists(),
        "progress" | "summary" | "file-history-snapshot" | "queue-operation" | "permission-mode" => true,
        _ => record.get("parentUuid").exists(),
    }
}

pub(super) struct Claude {
    folder: Option<Folder>,
    subagents: Subagents,
    /// Whether this log is a subagent's own, as its first message shows.
    is_sidechain: Option<bool>,
    /// The record before this one had a parent; None before the first.
    chained: Option<bool>,
    /// Where each live prompt began, by its parent.
    prompts: IndexMap<String, Mark>,
    /// The user's `!` command, whose output is the next record.
    typed_command: Option<String>,
    /// The next command is one that the host runs by itself, such as `/model`.
    local_command_follows: bool,
    handback_id: Option<String>,
    pull_request: String,
}

impl Reader for Claude {
    fn record(&mut self, record: &Object, _: &str, recorder: &mut Recorder) {
        let kind = record.text("type");
        match &*kind {
            "user" | "assistant" | "attachment" | "system" => {}
            "pr-link" => return self.pull_request(record, recorder),
            // Progress records are links in the chain too.
            "progress" => return self.chained = self.chained.or(Some(false)),
            _ => return,
        }
        let sidechain = record.get("isSidechain").is_true();
        let is_inline = !*self.is_sidechain.get_or_insert(sidechain) && sidechain;
        self.subagents.wrote_inline |= is_inline;
        recorder.actor = if is_inline { Actor::Subagent } else { Actor::Agent };
        recorder.set_cwd(&record.text("cwd"));

        let has_parent = !record.text("parentUuid").is_empty();
        recorder.session.gaps.starts_midway |= has_parent && self.chained.is_none();
        match &*kind {
            "user" => self.user(record, recorder),
            "assistant" => self.assistant(record, recorder),
            "attachment" => self.attachment(&record.object("attachment"), recorder),
            _ if matches!(&*record.text("subtype"), "stop_hook_summary" | "turn_duration") => recorder.stop(),
            _ => {}
        }
        self.chained = Some(has_parent);
    }
}

impl Claude {
    pub(super) fn new(folder: Option<Folder>) -> Self {
        Self {
            folder,
            subagents: Subagents::default(),
            is_sidechain: None,
            chained: None,
            prompts: IndexMap::new(),
            typed_command: None,
            local_command_follows: false,
            handback_id: None,
            pull_request: String::new(),
        }
    }

    fn assistant(&mut self, record: &Object, recorder: &mut Recorder) {
        let message = record.object("message");
        if message.text("model") == "<synthetic>" || record.get("isApiErrorMessage").is_true() {
            return;
        }
        let (id, content) = (message.text("id"), message.get("content"));
        // Without an id, the blocks of this one record still belong together.
        let id = if id.is_empty() { recorder.line.to_string().into() } else { id };
        recorder.say(&id, content.text().unwrap_or_default().into());
        for block in content.objects() {
            match (&*block.text("type"), &*block.text("name")) {
                ("text", _) => recorder.say(&id, block.text("text").into()),
                ("tool_use", HANDBACK_TOOL) => {
                    self.handback_id = Some(block.text("id").into());
                    recorder.hand_in(block.object("input").text("message").into());
                }
                ("tool_use", name) => recorder.call(&block.text("id"), Call::new(name, block.get("input"))),
                _ => {}
            }
        }
    }

    fn user(&mut self, record: &Object, recorder: &mut Recorder) {
        let content = record.object("message").get("content");
        let (details, mut has_results) = (record.object("toolUseResult"), false);
        for block in content.objects().filter(|block| block.text("type") == "tool_result") {
            has_results = true;
            if self.handback_id.take_if(|id| *id == block.text("tool_use_id")).is_none() {
                self.result(&block, &details, recorder);
            }
        }
        if has_results {
            return;
        }
        let mut content = Content::of(content);
        if content.text.contains("<task-notification>") && opening_element(&content.text).is_some() {
            recorder.stop();
            return self.task_notification(&content.text, recorder);
        }
        let whole = content.text.clone();
        content.text = without_element(content.text, "system-reminder");
        let text = content.text.trim_start();
        let is_local_command = std::mem::take(&mut self.local_command_follows);
        match opening_element(text).unwrap_or_default() {
            _ if record.get("isCompactSummary").is_true() => {
                recorder.session.gaps.starts_midway |= recorder.session.events.is_empty();
                recorder.resume();
                recorder.summary(content.text);
            }
            // Whichever hook wrote it, it is about the answer and may quote it.
            _ if text.trim_start_matches("Subagent").starts_with("Stop hook feedback") => recorder.resume(),
            _ if text.starts_with("[Request interrupted") => recorder.retire_draft(),
            "bash-input" | "bash-stdout" | "bash-stderr" => self.typed_command(text, recorder),
            "local-command-caveat" => self.local_command_follows = true,
            "command-name" if is_local_command => {}
            "local-command-stdout" | "local-command-stderr" => recorder.notice("slash command", content.text),
            "teammate-message" | "cross-session-message" => subagents::message(content.text, recorder),
            _ if record.get("isMeta").is_true() || (text.is_empty() && !content.has_image) => {
                recorder.look_at(content);
                recorder.notice("context", whole);
            }
            _ => self.prompt(record, content, recorder),
        }
    }

    fn prompt(&mut self, record: &Object, content: Content, recorder: &mut Recorder) {
        if recorder.actor == Actor::Agent && !feedback::is_quoted_in(&content.text) {
            let parent = record.get("parentUuid");
            // In a log that does not link its records, having no parent makes no two prompts siblings.
            let is_linked = parent.text().is_some_and(|id| !id.is_empty()) || self.chained == Some(true);
            if let Some((index, _, &mark)) = self.prompts.get_full(parent.raw()).filter(|_| is_linked) {
                self.prompts.truncate(index);
                self.subagents.forget_adopted();
                recorder.rewind(mark);
            }
            if parent.exists() {
                self.prompts.insert(parent.raw().into(), recorder.end_turn());
            }
        }
        recorder.prompt(content);
    }

    fn typed_command(&mut self, text: &str, recorder: &mut Recorder) {
        recorder.resume();
        if let Some(command) = element(text, "bash-input") {
            self.typed_command = Some(command.into());
        }
        let streams: Vec<_> = ["bash-stdout", "bash-stderr"].iter().filter_map(|name| element(text, name)).collect();
        if let Some(command) = self.typed_command.take_if(|_| !streams.is_empty()) {
            let output = html_escape::decode_html_entities(streams.join("\n").trim()).into_owned();
            recorder.complete(Call::Shell { command }, output, Outcome::Succeeded);
        }
    }

    fn pull_request(&mut self, record: &Object, recorder: &mut Recorder) {
        let url = record.text("prUrl");
        if url != self.pull_request {
            let text = format!("PR #{} {url}", record.get("prNumber").display());
            recorder.push(EventKind::Notice { source: "pull request linked to the session".into(), text });
            self.pull_request = url.into();
        }
    }
}
