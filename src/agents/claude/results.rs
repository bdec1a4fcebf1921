//! Tool results: how each call ended, and the whole of its output.

use super::Claude;
use crate::{
    agents::{
        call::Call,
        content::{Content, element, numbered_runs, without_element, word_after},
        json::Object,
        recorder::{Recorder, exited},
    },
    report::feedback,
    session::Outcome,
};

/// How the result of a call that never ran begins.
const REFUSALS: [&str; 13] = [
    "<tool_use_error>",
    "The user doesn't want to",
    "User rejected",
    "Permission to ",
    "Permission for this",
    "Claude requested permissions",
    "This command requires approval",
    "This Bash command contains multiple operations",
    "PreToolUse",
    "Hook PreToolUse",
    "Blocked by",
    "Working directory \"",
    "Tool permission request failed",
];

impl Claude {
    /// `details` is the host's structured copy of the result.
    pub(super) fn result(&mut self, block: &Object, details: &Object, recorder: &mut Recorder) {
        let id = block.text("tool_use_id");
        let call = recorder.take_call(&id);
        let text = without_element(recorder.look_at(Content::of(block.get("content"))), "system-reminder");
        let outcome = outcome(&call, &text, block.get("is_error").is_true(), details);
        let mut output = self.whole_output(text, details);
        match call {
            Call::Delegate { description } if outcome == Outcome::Succeeded => {
                self.delegated(&id, description, output, details, recorder);
            }
            Call::Poll { job } if outcome == Outcome::Succeeded => self.poll(job, output, recorder),
            // A look that failed says nothing of the job.
            Call::Poll { .. } => recorder.complete(call, output, Outcome::Refused),
            Call::Shell { ref command } => {
                if let Some(job) = background_job(&output, details) {
                    return recorder.start_job(&job, call, output);
                }
                job_with_output_in(command).inspect(|job| recorder.update_job(job, &output, None));
                append_git_facts(&mut output, &details.object("gitOperation"));
                recorder.complete(call, output, outcome);
            }
            Call::Read { ref path, .. } if outcome == Outcome::Succeeded => {
                if let Some(job) = job_with_output_in(path) {
                    for (_, text) in numbered_runs(&output) {
                        recorder.update_job(job, &text, None);
                    }
                }
                if details.text("type") == "pdf" {
                    recorder.saw_unlogged();
                }
                recorder.complete(call, output, outcome);
            }
            call => recorder.complete(call, output, outcome),
        }
    }

    /// A long output is logged as a preview. Its end, where a test summary would be, is only in a side file.
    fn whole_output(&self, text: String, details: &Object) -> String {
        let Some(preview) = text.trim_start().strip_prefix("<persisted-output>") else { return text };
        let header = preview.trim_start().lines().next().unwrap_or_default();
        let named = header.split_once("saved to: ").map_or_else(|| details.text("persistedOutputPath"), |s| s.1.into());
        if let Some(whole) = self.folder.as_ref().and_then(|folder| folder.long_output(named.trim())) {
            return whole;
        }
        let start = details.text("stdout");
        if start.len() > preview.len() { format!("{header}\n{start}") } else { text }
    }

    fn poll(&mut self, job: String, output: String, recorder: &mut Recorder) {
        let streams: Vec<_> = ["output", "stdout", "stderr"].iter().filter_map(|name| element(&output, name)).collect();
        let (text, outcome) = (streams.join("\n"), job_outcome(&output));
        if recorder.has_job(&job) {
            recorder.update_job(&job, &text, Some(outcome));
        } else if self.subagents.is_known(&job) || element(&output, "task_type") == Some("local_agent") {
            self.report(Some(&job), None, text, recorder);
        } else {
            recorder.complete(Call::Poll { job }, output, outcome);
        }
    }

    pub(super) fn task_notification(&mut self, text: &str, recorder: &mut Recorder) {
        if feedback::is_quoted_in(text) {
            return recorder.resume();
        }
        for notification in text.split("<task-notification>").skip(1) {
            let job = element(notification, "task-id").unwrap_or_default();
            let summary = element(notification, "summary").unwrap_or_default();
            match element(notification, "result") {
                result if recorder.has_job(job) => {
                    recorder.update_job(job, result.unwrap_or_default(), Some(job_outcome(notification)));
                    recorder.notice("task notification", summary.into());
                }
                Some(report) if !summary.starts_with("Background command") => {
                    self.report(Some(job), Some(summary.into()), report.into(), recorder);
                }
                _ => recorder.notice("task notification", notification.replace("</task-notification>", "")),
            }
        }
    }
}

fn outcome(call: &Call, text: &str, is_error: bool, details: &Object) -> Outcome {
    let text = text.trim_start().trim_start_matches("Error: ");
    let is_shell = matches!(call, Call::Shell { .. });
    let exit_code = text.lines().next().and_then(|line| line.strip_prefix("Exit code ")?.trim().parse().ok());
    let was_cut = || text.lines().take(2).any(|line| line.starts_with("Command timed out"));
    // Any other tool's output may be a file that happens to begin like a refusal.
    let may_be_refusal = is_error || matches!(call, Call::Edit { .. });
    if may_be_refusal && REFUSALS.iter().any(|refusal| text.starts_with(refusal)) {
        Outcome::Refused
    } else if details.get("interrupted").is_true() || is_error && (text.contains("[Request interrupted") || was_cut()) {
        Outcome::Interrupted
    } else if let Some(code) = exit_code.filter(|_| is_shell) {
        exited(code)
    } else if is_error {
        Outcome::Failed { exit_code: None }
    } else {
        Outcome::Succeeded
    }
}

fn background_job(output: &str, details: &Object) -> Option<String> {
    let announced = || {
        let line = output.lines().next().filter(|line| line.starts_with("Command ") && line.contains("background"))?;
        Some(word_after(line, "ID: ")?.into())
    };
    details.get("backgroundTaskId").text().map(Into::into).or_else(announced)
}

/// The job whose output file a path or a command names.
fn job_with_output_in(text: &str) -> Option<&str> {
    Some(text.split_once("/tasks/")?.1.split_once(".output")?.0)
}

/// From a poll's result or a notification.
fn job_outcome(news: &str) -> Outcome {
    let in_summary = || word_after(element(news, "summary")?, "exit code ");
    let exit_code = element(news, "exit_code").or_else(in_summary).and_then(|code| code.parse().ok());
    match (element(news, "status"), exit_code) {
        (Some("killed" | "stopped" | "cancelled"), _) => Outcome::Interrupted,
        (Some("completed" | "failed"), Some(code)) => exited(code),
        (Some("completed"), None) => Outcome::Succeeded,
        (Some("failed"), None) => Outcome::Failed { exit_code: None },
        _ => Outcome::Pending,
    }
}

/// The host may know the commit or the pull request that a quiet command made.
fn append_git_facts(output: &mut String, operation: &Object) {
    for (kind, key, verb) in [("commit", "sha", "kind"), ("pr", "url", "action")] {
        let fact = operation.object(kind);
        let name = fact.text(key);
        if !output.contains(&*name) {
            output.extend(["\n", kind, " ", &name, " ", &fact.text(verb)]);
        }
    }
}
