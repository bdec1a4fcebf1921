//! One command that an agent runs when it stops.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;

use crate::{agents::Agent, settings::expand_tilde};

#[derive(Clone, Debug, Default)]
pub struct Handler {
    pub event: String,
    /// Variables that the command line sets before the program.
    pub variables: Vec<(String, String)>,
    /// The program and its arguments.
    pub words: Vec<String>,
    pub timeout: Option<Duration>,
    /// Claude Code never runs a Stop handler that has an `if`.
    pub conditional: bool,
    pub(super) pointer: String,
}

impl Handler {
    pub(super) fn read(json: &Value, agent: Agent, event: &str, pointer: String) -> Option<Self> {
        let command = json["command"].as_str().or(json["bash"].as_str())?;
        let mut words = match json["args"].as_array() {
            Some(args) => [command].into_iter().chain(args.iter().filter_map(Value::as_str)).map(Into::into).collect(),
            None => shlex::split(command)?,
        };
        let assignment = |word: &String| {
            let (name, value) = word.split_once('=').filter(|(name, _)| !name.contains('/'))?;
            Some((name.to_owned(), value.to_owned()))
        };
        let variables: Vec<_> = words.iter().map_while(assignment).collect();
        words.drain(..variables.len());
        let (timeout_key, per_second) = timeout_field(agent);
        let timeout = json[timeout_key].as_f64().and_then(|n| Duration::try_from_secs_f64(n / per_second as f64).ok());
        Some(Self {
            event: event.to_owned(),
            variables,
            words,
            timeout,
            conditional: json.get("if").is_some(),
            pointer,
        })
    }

    pub(super) fn of_extension(binary: String) -> Self {
        Self { words: vec![binary, "hook".into()], ..Self::default() }
    }

    pub(super) fn is_ours(&self) -> bool {
        let [program, command, ..] = &self.words[..] else { return false };
        command == "hook"
            && (file_name(program).starts_with("clear-head") || env::current_exe().is_ok_and(|exe| exe == *program))
    }

    /// The Python Clear Head's script, if that is what this runs.
    pub fn python_script(&self) -> Option<PathBuf> {
        let at = self.words.iter().position(|word| file_name(word) == "stop_verify.py")?;
        let launches = |word: &str| word.starts_with("python") || ["env", "uv", "stop_verify.py"].contains(&word);
        // A line that also runs something else is the user's own, and replacing it would lose that.
        let is_alone = !self.words.iter().any(|word| word == "&&" || word == "|" || word.ends_with(';'));
        (launches(file_name(&self.words[0])) && is_alone).then(|| expand(&self.words[at]))
    }

    pub fn program(&self) -> PathBuf {
        expand(&self.words[0])
    }

    pub fn is_background(&self) -> bool {
        self.words.iter().any(|word| word == "--background")
    }
}

/// The name of an agent's timeout, and how many of its units make a second.
pub(super) fn timeout_field(agent: Agent) -> (&'static str, u64) {
    match agent {
        Agent::Copilot => ("timeoutSec", 1),
        Agent::Gemini => ("timeout", 1000),
        _ => ("timeout", 1),
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Resolves the openings that people write in a hook's path.
fn expand(path: &str) -> PathBuf {
    let (first, rest) = path.split_once('/').unwrap_or_default();
    match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
        Some("HOME") => expand_tilde(&Path::new("~").join(rest)),
        Some("CLAUDE_PROJECT_DIR") => Path::new(".").join(rest),
        _ => expand_tilde(path.as_ref()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_python_hook_is_recognised_however_it_is_launched() {
        let script = |line: &str| {
            Handler::read(&json!({"command": line}), Agent::Claude, "Stop", String::new()).unwrap().python_script()
        };
        for launcher in ["", "python3 -u", "/usr/bin/env python3", "uv run"] {
            assert_eq!(script(&format!("{launcher} /a/stop_verify.py 2>/dev/null")), Some("/a/stop_verify.py".into()));
        }
        assert_eq!(script("cat /a/stop_verify.py").or(script("python3 /a/stop_verify.py && say done")), None);
    }
}
