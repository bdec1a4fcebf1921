//! What an agent hands its hook on standard input. The five agents differ only in their names for things.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::json::Object;
use crate::settings::expand_tilde;

/// An agent is about to end its turn.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub session: String,
    /// Empty unless it is a subagent that stops.
    pub subagent: String,
    /// The host's own name for the turn, if it has one.
    pub turn: Option<String>,
    pub transcript: Option<PathBuf>,
    pub words: LastWords,
    /// Some Stop hook has already sent the agent back in this turn. Hosts have been known to leave it unset.
    pub follows_a_block: bool,
    /// One line for each task that still runs.
    pub background_tasks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub enum LastWords {
    Answer(String),
    /// Everything that the agent said in the turn, the answer last.
    WholeTurn(String),
    /// The host says that there were none.
    Nothing,
    /// Only the transcript can tell.
    #[default]
    Unknown,
}

impl Stop {
    /// None for another event, or for an agent that we do not know.
    pub fn parse(text: &str) -> anyhow::Result<Option<Self>> {
        let payload = Object::parse(text).context("standard input is not the JSON object of a Stop hook")?;
        let text = |keys: &[&str]| payload.any(keys).text().filter(|text| !text.trim().is_empty()).map(String::from);
        let own_transcript = text(&["transcript_path", "transcriptPath"]);
        let (transcript, subagent) = match text(&["hook_event_name", "hookEventName"]).as_deref() {
            // Cursor loads Claude Code's hooks, but its transcripts hold no tool output.
            _ if payload.get("cursor_version").exists() => return Ok(None),
            Some("Stop" | "agentStop" | "AfterAgent" | "agent_before_settle") => (own_transcript, None),
            None if own_transcript.is_some() => (own_transcript, None),
            // The host's internal helpers have an empty type.
            Some("SubagentStop") if payload.get("agent_type").raw() != "\"\"" => {
                (text(&["agent_transcript_path"]), text(&["agent_id", "agent_transcript_path"]))
            }
            _ => return Ok(None),
        };
        let words = match (text(&["last_assistant_message"]), text(&["prompt_response"])) {
            (Some(answer), _) => LastWords::Answer(answer),
            (None, Some(turn)) => LastWords::WholeTurn(turn),
            (None, None) if payload.get("last_assistant_message").exists() => LastWords::Nothing,
            (None, None) => LastWords::Unknown,
        };
        let task = |task: Object| ["status", "description", "command"].map(|key| task.text(key)).join(" ");
        Ok(Some(Self {
            session: text(&["session_id", "sessionId"]).or_else(|| transcript.clone()).unwrap_or_default(),
            subagent: subagent.unwrap_or_default(),
            turn: text(&["prompt_id", "turn_id"]),
            transcript: transcript.as_deref().map(locate),
            words,
            follows_a_block: payload.get("stop_hook_active").is_true(),
            background_tasks: payload.get("background_tasks").objects().map(task).collect(),
        }))
    }
}

fn locate(named: &str) -> PathBuf {
    let path = expand_tilde(named.as_ref());
    if path.exists() { path } else { in_another_project(&path).unwrap_or(path) }
}

/// After Claude Code enters a worktree it names that project's folder, while the log stays where it began.
fn in_another_project(path: &Path) -> Option<PathBuf> {
    let (name, projects) = (path.file_name()?, path.ancestors().nth(2).filter(|all| all.ends_with("projects"))?);
    fs::read_dir(projects).ok()?.flatten().map(|project| project.path().join(name)).find(|path| path.is_file())
}
