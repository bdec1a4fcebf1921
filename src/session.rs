//! What an agent read and ran, in order, whichever agent it was.

use std::collections::BTreeMap;

/// Stands for the command behind output that was handed in without one.
pub const UNNAMED_COMMAND: &str = "evidence";

#[derive(Clone, Debug, Default)]
pub struct Session {
    /// Oldest first, so a later event supersedes an earlier one. Rewound branches are left out.
    pub events: Vec<Event>,
    /// The turn that the answer ends. Each prompt of the user's starts one.
    pub turn: u32,
    /// The agent's working folder.
    pub cwd: Option<String>,
    pub gaps: Gaps,
    /// Background commands, by their places among the events, with the latest of the later turns that had news of them.
    pub later_news: BTreeMap<usize, u32>,
}

impl Session {
    /// The latest turn in which the agent learnt what the event at `index` holds.
    pub fn last_heard(&self, index: usize) -> u32 {
        self.later_news.get(&index).copied().unwrap_or(self.events[index].turn)
    }
}

/// Reasons why evidence may exist that the events do not hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gaps {
    /// The transcript had not caught up with the answer, so its last events may be missing.
    pub lagging: bool,
    /// The log starts midway through the conversation.
    pub starts_midway: bool,
    /// The latest turn in which the agent saw an image.
    pub image_in_turn: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub turn: u32,
    pub actor: Actor,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Agent,
    Subagent,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// What the user typed or pasted. A question in it proves nothing; pasted output may.
    Prompt { text: String },
    /// A shell command, the user's own `!` commands included. The output is whole, side file and all.
    Command { command: String, output: String, outcome: Outcome },
    /// A file's text without line numbers, from `first_line` on.
    Read { path: String, first_line: usize, text: String },
    /// Anything but `Outcome::Succeeded` left the file as it was.
    Edit { path: String, change: Change, outcome: Outcome },
    /// Any other tool: search, fetch, MCP. `input` is a one-line description of the call.
    Tool { name: String, input: String, output: String, outcome: Outcome },
    /// Another agent's own account of its work, which is itself a claim.
    SubagentReport { description: String, text: String, log: SubagentLog },
    /// What the host showed the agent unasked: diagnostics, task notifications, other hooks' context.
    Notice { source: String, text: String },
    /// What the agent said earlier. It proves nothing, but shows where a name came from.
    Said { text: String },
    /// What a compaction kept. It proves nothing either, but may be all that is left of a lost event.
    Summary { text: String },
}

#[derive(Clone, Debug)]
pub enum Change {
    Write {
        text: String,
    },
    /// `old` is no longer in the file.
    Replace {
        old: String,
        new: String,
    },
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No failure was reported. A pipe may still have hidden one.
    Succeeded,
    Failed {
        exit_code: Option<i32>,
    },
    /// The user or the host refused the call, so nothing happened.
    Refused,
    /// Interrupted or timed out.
    Interrupted,
    /// Still running in the background, or its result has not been logged.
    Pending,
}

/// Whether a subagent's own events precede its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubagentLog {
    Included,
    Unavailable,
}
