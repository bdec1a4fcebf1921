//! A draft answer with the evidence that the agent offers for it, checked as the hook would check it.

use serde::Deserialize;

use crate::{
    judge::Judge,
    report::Report,
    session::{Actor, Change, Event, EventKind, Gaps, Outcome, Session, UNNAMED_COMMAND},
    settings::Settings,
    subject::Subject,
};

#[derive(Deserialize)]
pub(super) struct Draft {
    draft: String,
    evidence: Evidence,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`evidence` must be a list whose items are strings, {command, output, exitCode}, {path, text}, \
                 {path, written} or {source, text}"
)]
enum Evidence {
    Text(String),
    List(Vec<Evidence>),
    #[serde(rename_all = "camelCase")]
    Command {
        command: String,
        output: String,
        exit_code: Option<i32>,
    },
    File {
        path: String,
        text: String,
    },
    Written {
        path: String,
        written: String,
    },
    Labelled {
        source: String,
        text: String,
    },
}

impl Draft {
    pub(super) fn check(self, judge: Option<&dyn Judge>, settings: &Settings) -> anyhow::Result<Report> {
        let gaps = Gaps { starts_midway: self.evidence.is_loose(), ..Gaps::default() };
        let mut events = Vec::new();
        self.evidence.add_to(&mut events);
        let events = events.into_iter().map(|kind| Event { turn: 0, actor: Actor::Agent, kind }).collect();
        Ok(Subject::new(Session { events, gaps, ..Session::default() }, &self.draft, settings)?.check(judge, None))
    }
}

impl Evidence {
    /// Whether some of it is text that may tell of any deed, so that no rule can prove that one is missing.
    fn is_loose(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::is_loose),
            Self::Text(_) | Self::Labelled { .. } => true,
            Self::Command { .. } | Self::File { .. } | Self::Written { .. } => false,
        }
    }

    fn add_to(self, events: &mut Vec<EventKind>) {
        match self {
            Self::List(items) => items.into_iter().for_each(|item| item.add_to(events)),
            Self::Command { command, output, exit_code } => events.push(ran(command, &output, exit_code)),
            Self::File { path, text } => events.push(EventKind::Read { path, first_line: 1, text }),
            Self::Written { path, written: text } => {
                events.push(EventKind::Edit { path, change: Change::Write { text }, outcome: Outcome::Succeeded });
            }
            // The rules read only commands' output, and a source is as likely a command as not.
            Self::Labelled { source, text } => events.push(ran(source, &text, None)),
            Self::Text(text) => events.extend(pasted(&text)),
        }
    }
}

fn ran(command: String, output: &str, exit_code: Option<i32>) -> EventKind {
    let outcome =
        if exit_code.is_none_or(|code| code == 0) { Outcome::Succeeded } else { Outcome::Failed { exit_code } };
    EventKind::Command { command, output: anstream::adapter::strip_str(output).to_string(), outcome }
}

/// Text as copied from a terminal, where `$ ` starts each command.
fn pasted(text: &str) -> Vec<EventKind> {
    let text = format!("\n{text}");
    let mut pieces = text.split("\n$ ");
    let loose = pieces.next().map(str::trim).filter(|loose| !loose.is_empty());
    let commands = pieces.map(|piece| piece.split_once('\n').unwrap_or((piece, "")));
    let runs = loose.map(|output| (UNNAMED_COMMAND, output)).into_iter().chain(commands);
    runs.map(|(command, output)| ran(command.trim().into(), output, None)).collect()
}
