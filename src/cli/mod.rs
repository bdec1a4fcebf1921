//! The command line: one file per command, and the mapping of results to exit codes.

mod acp;
mod ask;
mod audit;
mod check;
mod completions;
mod doctor;
mod gate;
mod hook;
mod install;
mod log;
mod mcp;
mod pull;
mod replay;
mod route;
mod serve;
mod uninstall;

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};
use serde::Serialize;

use crate::report::text::visible;

/// Stops a coding agent from ending its turn on a false claim.
#[derive(Parser)]
#[command(name = "clear-head", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run as an agent's Stop hook, with its payload on stdin; always exits 0
    Hook(hook::Args),
    /// Check the last answer in a transcript; exits 1 if it would be blocked
    Check(check::Args),
    /// Check every past answer in your transcripts; exits 1 if any would have been blocked
    Audit(audit::Args),
    /// Judge a diff, a file or standard input against a criterion; exits 1 if it falls short
    Gate(gate::Args),
    /// Offer the judge's tools to an MCP client, on standard input and output
    Mcp,
    /// Run an ACP agent, and put its permission requests through the gate
    Acp(acp::Args),
    /// Pick the tools or skills that a task needs
    Route(route::Args),
    /// Share the local model over HTTP, for clients that set `KEV_URL`
    Serve(serve::Args),
    /// Put System One requests to the model as one batch; prints one response a line
    Ask(ask::Args),
    /// Download, prepare and self-test the local model
    Pull(pull::Args),
    /// Choose a backend and register the hook with a coding agent
    Install(install::Args),
    /// Take the hook out of a coding agent's settings
    Uninstall(uninstall::Args),
    /// Check that the hook is registered and can run; exits 1 if not
    Doctor,
    /// Show the hook's recent verdicts with their evidence
    Log(log::Args),
    /// Put logged claims to another judge, and compare the verdicts
    Replay(replay::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// What a command that ran to its end found. An error exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
    /// From a background hook alone: Claude Code wakes the agent and shows it standard error.
    Wake = 2,
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Hook(args) => Ok(hook::run(Ok(args))),
        Command::Check(args) => check::run(&args),
        Command::Audit(args) => audit::run(args),
        Command::Gate(args) => gate::run(&args),
        Command::Mcp => mcp::run(),
        Command::Acp(args) => acp::run(&args),
        Command::Route(args) => route::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Ask(args) => ask::run(&args),
        Command::Pull(args) => pull::run(&args),
        Command::Install(args) => install::run(&args),
        Command::Uninstall(args) => uninstall::run(&args),
        Command::Doctor => doctor::run(),
        Command::Log(args) => log::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}

/// Writes to stdout, with colour only where it belongs. A reader that has gone away is no error.
fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| io::Error::new(error.kind(), format!("cannot write the output: {error}"))),
    }
}

/// Prints one line of JSON, with the control characters that JSON allows raw escaped too: a terminal would obey them.
fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut line = String::new();
    for c in serde_json::to_string(value)?.chars() {
        if c.is_control() {
            line.extend([format!("\\u{:04x}", u32::from(c))]);
        } else {
            line.push(c);
        }
    }
    print(&(line + "\n"))
}

/// Writes to stderr a message that may quote the input. If that fails, there is nobody left to tell.
fn complain(message: impl Display) {
    let message: String = message.to_string().chars().map(|c| if c == '\n' { c } else { visible(c) }).collect();
    writeln!(anstream::stderr(), "{message}").ok();
}

/// Prints one line.
fn say(line: impl Display) -> anyhow::Result<()> {
    Ok(print(&format!("{line}\n"))?)
}

pub fn main() -> ExitCode {
    let result = match Cli::try_parse() {
        Ok(cli) => run(cli.command),
        Err(usage) if usage.use_stderr() && hook::was_meant() => Ok(hook::run(Err(usage))),
        Err(usage) => usage.exit(),
    };
    let status = match result {
        Ok(exit) => exit as u8,
        Err(error) => {
            complain(format_args!("error: {error:#}"));
            2
        }
    };
    if cfg!(any(feature = "cuda", feature = "metal")) {
        // A load that nobody waited for may still be inside the driver, whose exit handlers would crash or hang.
        io::stdout().flush().ok();
        signal_hook::low_level::exit(status.into());
    }
    ExitCode::from(status)
}
