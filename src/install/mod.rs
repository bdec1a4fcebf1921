//! Registers the hook with a coding agent, and takes it out again without a trace.

mod document;
mod handler;
mod hooks_file;
pub mod prompt;
pub mod python;
#[cfg(test)]
mod tests;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use self::hooks_file::HooksFile;
pub use self::{handler::Handler, hooks_file::backup_of};
use crate::{agents::Agent, file};

const PI_EXTENSION: &str = include_str!("../../pi/clear-head.ts");
const PI_BINARY_LINE: &str = "const BINARY = ";

/// Whose settings, and which of them.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Target {
    /// The coding agent
    #[arg(long, value_enum, default_value = "claude", ignore_case = true)]
    pub agent: Agent,
    /// Use the settings of the project in the current folder, in place of the user's
    #[arg(long)]
    pub project: bool,
}

/// What to register.
pub struct Plan {
    pub binary: PathBuf,
    pub deadline: Duration,
    /// The model's check runs in the background, with this deadline.
    pub background: Option<Duration>,
    pub subagents: bool,
}

/// What an agent's settings hold.
#[derive(Default)]
pub struct Registered {
    pub ours: Vec<Handler>,
    pub python: Vec<Handler>,
}

impl Target {
    pub fn file(self) -> Result<PathBuf> {
        let (project_folder, name) = match self.agent {
            Agent::Claude => (".claude", "settings.json"),
            Agent::Codex => (".codex", "hooks.json"),
            Agent::Copilot => (".github", "hooks/clear-head.json"),
            Agent::Gemini => (".gemini", "settings.json"),
            Agent::Pi => (".pi", "extensions/clear-head.ts"),
        };
        let folder = if self.project {
            env::current_dir().context("the current folder is gone")?.join(project_folder)
        } else {
            self.agent.config_folder().context("no home folder is known; set HOME")?
        };
        Ok(folder.join(name))
    }

    /// The flags that select this target, each with a space before it.
    pub fn flags(self) -> String {
        let agent = if self.agent == Agent::Claude { String::new() } else { format!(" --agent {:?}", self.agent) };
        agent.to_lowercase() + if self.project { " --project" } else { "" }
    }

    pub fn registered(self) -> Result<Registered> {
        registered_in(&self.file()?, self.agent)
    }

    /// Returns whether the file changed.
    pub fn install(self, plan: &Plan) -> Result<bool> {
        let path = self.file()?;
        if self.agent != Agent::Pi {
            return HooksFile::open(&path, self.agent)?.install(plan);
        }
        let binary = format!("{PI_BINARY_LINE}{};", serde_json::to_string(&plan.binary)?);
        let extension = PI_EXTENSION.replacen(&format!("{PI_BINARY_LINE}\"clear-head\";"), &binary, 1);
        file::replace(&path, extension.as_bytes(), file::Mode::Keep)
    }

    /// Returns whether there was anything to remove.
    pub fn uninstall(self) -> Result<bool> {
        let path = self.file()?;
        if self.agent != Agent::Pi {
            return HooksFile::open(&path, self.agent)?.uninstall();
        }
        let present = !self.registered()?.ours.is_empty();
        if present {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(present)
    }
}

/// An error if the file is not one that `install` could edit.
pub fn registered_in(path: &Path, agent: Agent) -> Result<Registered> {
    if agent != Agent::Pi {
        return Ok(HooksFile::open(path, agent)?.registered());
    }
    let Some(extension) = file::read_exact(path)? else { return Ok(Registered::default()) };
    let binary: Option<String> = extension
        .lines()
        .find_map(|line| serde_json::from_str(line.strip_prefix(PI_BINARY_LINE)?.trim_end().strip_suffix(';')?).ok());
    ensure!(binary.is_some(), "{} is not Clear Head's extension, so it was left alone; move it away", path.display());
    Ok(Registered { ours: binary.into_iter().map(Handler::of_extension).collect(), python: Vec::new() })
}
