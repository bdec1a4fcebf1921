//! What a tool call does, told from its name and input. Agents spell the same few tools differently.

use std::borrow::Cow;

use super::{
    content::{numbered, numbered_runs},
    json::{Json, Object},
    patch,
};
use crate::{
    report::text::one_line,
    session::{Change, EventKind, Outcome},
};

const INPUT_CHARS: usize = 300;

#[derive(Debug)]
pub(super) enum Call {
    Shell {
        command: String,
    },
    Read {
        path: String,
        first_line: usize,
        listing: Listing,
    },
    Edit {
        changes: Vec<(String, Change)>,
    },
    /// Hands work to a subagent.
    Delegate {
        description: String,
    },
    /// Looks in on work that runs in the background.
    Poll {
        job: String,
    },
    Stop {
        job: String,
    },
    /// Keeps the agent's own plans, so its result only echoes them.
    Memo {
        text: String,
    },
    /// Puts a question to the user.
    Ask,
    Other {
        name: String,
        input: String,
    },
}

/// How a tool shows a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Listing {
    Numbered,
    Bare,
}

impl Call {
    pub(super) fn new(name: &str, input: Json) -> Self {
        // Some hosts log the input as a string of JSON.
        let spelled = input.display();
        let fields = Object::parse(&spelled).unwrap_or_default();
        Self::known(name, &fields, &spelled).unwrap_or_else(|| Self::other(name, &fields, &spelled))
    }

    fn known(name: &str, input: &Object, spelled: &str) -> Option<Self> {
        let text = |keys: &[&str]| input.any(keys).text().map(Cow::into_owned);
        let path = || text(&["file_path", "path", "absolute_path", "notebook_path"]);
        let job = || input.any(&["bash_id", "shell_id", "task_id", "shellId", "session_id"]).display().into();
        let read = |listing| {
            let first_line = input.any(&["offset", "start_line"]).number().unwrap_or(1).max(1);
            Some(Self::Read { path: path()?, first_line, listing })
        };
        // An MCP server's file tools do what their namesakes do.
        Some(match name.rsplit("__").next()? {
            "Bash" | "PowerShell" | "bash" | "powershell" | "shell" | "shell_command" | "exec_command"
            | "run_shell_command" => return Self::shell(input.any(&["command", "cmd"])),
            "Read" | "view" => return read(Listing::Numbered),
            "read" | "read_file" | "read_text_file" => return read(Listing::Bare),
            "Write" | "write" | "write_file" | "create" => {
                Self::Edit { changes: vec![(path()?, Change::Write { text: text(&["content", "file_text"])? })] }
            }
            "Edit" | "MultiEdit" | "NotebookEdit" | "edit" | "edit_file" | "replace" | "str_replace" => {
                let (path, edits) = (path()?, input.get("edits").objects().collect::<Vec<_>>());
                let changes = std::iter::once(input).chain(&edits).filter_map(replacement);
                Self::Edit { changes: changes.map(|change| (path.clone(), change)).collect() }
            }
            "apply_patch" => Self::patch(&text(&["input", "patch"]).unwrap_or_else(|| spelled.into()))?,
            "Agent" | "Task" | "task" | "subagent" | "delegate_to_agent" | "invoke_agent" | "codebase_investigator" => {
                Self::Delegate { description: text(&["description"]).unwrap_or_else(|| name.into()) }
            }
            "BashOutput" | "TaskOutput" | "AgentOutputTool" | "read_bash" | "write_bash" | "write_stdin" => {
                Self::Poll { job: job() }
            }
            "KillBash" | "KillShell" | "TaskStop" | "stop_bash" => Self::Stop { job: job() },
            "TodoWrite" | "TaskCreate" | "TaskUpdate" | "ExitPlanMode" | "update_plan" | "update_todo"
            | "write_todos" | "report_intent" => Self::Memo { text: describe(input, "\n") },
            "AskUserQuestion" | "ask_user" | "request_user_input" => Self::Ask,
            _ => return None,
        })
    }

    pub(super) fn patch(text: &str) -> Option<Self> {
        Some(patch::changes(text)).filter(|changes| !changes.is_empty()).map(|changes| Self::Edit { changes })
    }

    /// From a command line, or from the arguments of a process.
    pub(super) fn shell(command: Json) -> Option<Self> {
        let words: Vec<_> = command.items().filter_map(Json::text).collect();
        let command = match &words[..] {
            [] => command.text()?.into_owned(),
            [program, patch] if program == "apply_patch" => return Self::patch(patch),
            [shell, flag, script] if shell.ends_with("sh") && flag.ends_with('c') => script.to_string(),
            _ => shlex::try_join(words.iter().map(AsRef::as_ref)).ok()?,
        };
        Some(Self::Shell { command })
    }

    fn other(name: &str, input: &Object, spelled: &str) -> Self {
        let input = if input.fields().next().is_some() { describe(input, ", ") } else { spelled.into() };
        Self::Other { name: name.into(), input }
    }

    pub(super) fn into_events(self, output: String, outcome: Outcome) -> Vec<EventKind> {
        let tool = |name: &str, input: &str, output| EventKind::Tool {
            name: name.into(),
            input: one_line(input, INPUT_CHARS),
            output,
            outcome,
        };
        match self {
            Self::Shell { command } => vec![EventKind::Command { command, output, outcome }],
            Self::Read { path, .. } if outcome != Outcome::Succeeded || is_unchanged_stub(&output) => {
                vec![tool("Read", &path, output)]
            }
            Self::Read { path, listing: Listing::Numbered, .. }
                if output.lines().next().and_then(numbered).is_some() =>
            {
                reads(&path, &output).collect()
            }
            Self::Read { path, first_line, .. } => vec![EventKind::Read { path, first_line, text: output }],
            Self::Edit { changes } => {
                // Older hosts show the edited lines among their neighbours.
                let shown = changes.first().filter(|_| outcome == Outcome::Succeeded && output.contains("`cat -n`"));
                let shown: Vec<_> = shown.into_iter().flat_map(|(path, _)| reads(path, &output)).collect();
                let edits = changes.into_iter().map(|(path, change)| EventKind::Edit { path, change, outcome });
                edits.chain(shown).collect()
            }
            Self::Delegate { description } => vec![tool("Agent", &description, output)],
            Self::Poll { job } => vec![tool("TaskOutput", &job, output)],
            Self::Stop { job } => vec![tool("TaskStop", &job, output)],
            Self::Memo { text } => vec![EventKind::Said { text: text + "\n" + &output }],
            Self::Ask => vec![EventKind::Prompt { text: output }],
            Self::Other { name, input } => {
                let said = (input.len() > INPUT_CHARS).then(|| EventKind::Said { text: input.clone() });
                said.into_iter().chain([tool(&name, &input, output)]).collect()
            }
        }
    }
}

pub(super) fn reads(path: &str, listing: &str) -> impl Iterator<Item = EventKind> {
    numbered_runs(listing).into_iter().map(|(first_line, text)| EventKind::Read { path: path.into(), first_line, text })
}

fn is_unchanged_stub(output: &str) -> bool {
    ["File unchanged since", "Wasted call"].iter().any(|stub| output.starts_with(stub))
}

fn replacement(edit: &Object) -> Option<Change> {
    let new = edit.any(&["new_string", "new_str", "newText", "new_source"]).text()?.into_owned();
    let old = edit.any(&["old_string", "old_str", "oldText"]).text().unwrap_or_default().into_owned();
    Some(Change::Replace { old, new })
}

fn describe(input: &Object, separator: &str) -> String {
    input.fields().map(|(key, value)| format!("{key}: {}", value.display())).collect::<Vec<_>>().join(separator)
}
