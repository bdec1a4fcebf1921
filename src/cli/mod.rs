//! The command line: one file per command, and the mapping of results to exit codes.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Stops a coding agent from ending its turn on a false claim.
#[derive(Parser)]
#[command(name = "clear-head", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

/// What a command that ran to its end found. An error exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {}
}

pub fn main() -> ExitCode {
    match Cli::try_parse().map_or_else(|usage| usage.exit(), |cli| run(cli.command)) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) => {
            anstream::eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
