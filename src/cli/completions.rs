//! `completions`: a completion script for a shell.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Exit, print};

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "clear-head", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(Exit::Clean)
}
