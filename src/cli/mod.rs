//! The command line: one file per command, and the mapping of results to exit codes.

mod check;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

/// Stops a coding agent from ending its turn on a false claim.
#[derive(Parser)]
#[command(name = "clear-head", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check the last answer in a transcript; exits 1 if it would be blocked
    Check(check::Args),
}

/// What a command that ran to its end found. An error exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Check(args) => check::run(&args),
    }
}

/// Writes to stdout, with colour only where it belongs. A reader that has gone away is no error.
fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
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
