//! `hook`: the Stop hook. It exits 0 whatever happens, because 2 would block the agent.

use serde::Serialize;

use super::{Exit, complain, print_json};
use crate::hook::{self, Mode};

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Args {
    /// Use the rules alone, as the quick half of a hook that `--background` completes
    #[arg(long, conflicts_with = "background")]
    rules_only: bool,
    /// Run as an asyncRewake hook: exit 2 to wake the agent if the model finds a false claim
    #[arg(long)]
    background: bool,
}

/// Codex rejects any other key.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
}

/// Whether a command line that does not parse was meant for the hook.
pub(super) fn was_meant() -> bool {
    std::env::args_os().skip(1).find(|arg| !arg.as_encoded_bytes().starts_with(b"-")).is_some_and(|arg| arg == "hook")
}

pub(super) fn run(args: Result<Args, clap::Error>) -> Exit {
    let usage = match args {
        Ok(Args { background: true, .. }) => Ok(Mode::Background),
        Ok(Args { rules_only: true, .. }) => Ok(Mode::RulesOnly),
        Ok(_) => Ok(Mode::Whole),
        Err(error) => {
            let error = error.to_string();
            let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Err(anyhow::anyhow!("{cause} (see `clear-head hook --help`)"))
        }
    };
    let in_background = matches!(usage, Ok(Mode::Background));
    let mut reply = hook::run(usage);
    let wake = reply.block.take_if(|_| in_background);

    let lines: Vec<_> = reply.messages.iter().map(|message| format!("Clear Head: {message}")).collect();
    let output = Output {
        decision: reply.block.is_some().then_some("block"),
        reason: reply.block,
        system_message: (!lines.is_empty()).then(|| lines.join("\n")),
    };
    // If the host has stopped listening, there is nobody left to tell.
    if output.reason.is_some() || output.system_message.is_some() {
        print_json(&output).ok();
    }
    wake.map_or(Exit::Clean, |reason| {
        complain(reason);
        Exit::Wake
    })
}
