//! Questions to the person who installs.

use std::io::{self, IsTerminal};

use anyhow::Result;
use console::Term;

pub fn someone_can_answer() -> bool {
    io::stdin().is_terminal()
}

/// The answer in lower case, or none at the end of input.
pub fn ask(question: &str) -> Result<Option<String>> {
    anstream::eprint!("{question} ");
    Ok(read_line()?.map(|line| line.to_lowercase()))
}

/// No, unless somebody says yes.
pub fn confirm(question: &str) -> Result<bool> {
    Ok(someone_can_answer() && matches!(ask(&format!("{question} [y/N]"))?.as_deref(), Some("y" | "yes")))
}

/// Typed without an echo, or piped in.
pub fn secret(question: &str) -> Result<Option<String>> {
    let terminal = [Term::stderr(), Term::stdout()].into_iter().find(Term::is_term);
    let line = if let Some(terminal) = terminal.filter(|_| someone_can_answer()) {
        terminal.write_str(question)?;
        Some(terminal.read_secure_line()?.trim().to_owned())
    } else {
        anstream::eprintln!("{question}");
        read_line()?
    };
    Ok(line.filter(|line| !line.is_empty()))
}

fn read_line() -> Result<Option<String>> {
    Ok(io::stdin().lines().next().transpose()?.map(|line| line.trim().to_owned()))
}
