//! `clear-head acp`: stands between an editor and an ACP agent, and gates the agent's permission requests.

use std::{ffi::OsString, process::Command};

use super::{Exit, complain};
use crate::{judge, protocols::acp, settings::Settings};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The agent's command and its arguments
    #[arg(last = true, required = true)]
    agent: Vec<OsString>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let settings = Settings::load()?;
    let judge = judge::require(&settings)
        .inspect_err(|error| complain(format!("warning: every permission request will go to the user: {error:#}")));
    let mut agent = Command::new(&args.agent[0]);
    agent.args(&args.agent[1..]);
    acp::relay(agent, judge.ok(), settings.deadline)?;
    Ok(Exit::Clean)
}
