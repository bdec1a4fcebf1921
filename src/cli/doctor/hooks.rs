//! Where the hook is registered, and what would keep it from running.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;

use super::Checkup;
use crate::{
    agents::Agent,
    install::{Handler, Target, registered_in},
    settings::Settings,
    text,
};

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Returns whether the model's check runs in the background.
pub(super) fn examine(checkup: &mut Checkup, settings: Option<&Settings>) -> Result<bool> {
    let (mut found, mut claude_files): (Vec<(Agent, Handler)>, _) = (Vec::new(), Vec::new());
    for (target, path) in places() {
        // `install` never edits the local file.
        let first = if path == Path::new(LOCAL_SETTINGS) { "delete that entry, then run " } else { "" };
        let install = format!("{first}clear-head install{}", target.flags());
        let registered = match registered_in(&path, target.agent) {
            Ok(registered) => registered,
            Err(error) => {
                checkup.fail("hook", format!("{error:#}"), "correct the file")?;
                continue;
            }
        };
        if !registered.python.is_empty() {
            checkup.fail("hook", format!("the Python hook is still in {}", path.display()), &install)?;
        }
        for handler in registered.ours {
            match obstacle(&handler, settings) {
                Some(obstacle) => checkup.fail("hook", format!("in {}: {obstacle}", path.display()), &install)?,
                None => checkup.ok("hook", format!("`{}` in {}", handler.words.join(" "), path.display()))?,
            }
            found.push((target.agent, handler));
        }
        if target.agent == Agent::Claude {
            claude_files.push(path);
        }
    }

    claude_files.push(MANAGED_SETTINGS.into());
    let claude = ClaudeSettings::read(claude_files);
    let in_claude = found.iter().any(|(agent, _)| *agent == Agent::Claude);
    match (claude.has_plugin(), in_claude) {
        (true, true) => {
            checkup.fail("hook", "the plugin runs it too, so each answer is checked twice", "clear-head uninstall")?;
        }
        (true, false) => checkup.ok("hook", "the Claude Code plugin is enabled")?,
        (false, _) if found.is_empty() => {
            checkup.fail("hook", "not registered with any agent", "clear-head install")?;
        }
        (false, _) => {}
    }
    if let Some((switch, path)) = claude.blocker().filter(|_| in_claude || claude.has_plugin()) {
        checkup.fail(
            "hook",
            format!("`{switch}` in {} keeps it from running", path.display()),
            "remove that setting",
        )?;
    }
    Ok(found.iter().any(|(_, handler)| handler.is_background()))
}

/// For each agent, in rising precedence.
fn places() -> Vec<(Target, PathBuf)> {
    let targets =
        Agent::value_variants().iter().flat_map(|&agent| [false, true].map(|project| Target { agent, project }));
    let mut places: Vec<_> = targets.filter_map(|target| Some((target, target.file().ok()?))).collect();
    // In the home folder, the project's file is the user's.
    places.dedup_by_key(|(_, path)| fs::canonicalize(&*path).unwrap_or_else(|_| path.clone()));
    places.push((Target { agent: Agent::Claude, project: true }, LOCAL_SETTINGS.into()));
    places
}

/// The command is not run, since a project's settings may name anything.
fn obstacle(handler: &Handler, settings: Option<&Settings>) -> Option<String> {
    let deadline =
        settings.map(|settings| if handler.is_background() { settings.background_deadline } else { settings.deadline });
    match (handler.timeout, deadline) {
        _ if !can_run(&handler.program()) => {
            Some(format!("{} is missing or not executable", handler.program().display()))
        }
        _ if handler.conditional => Some("it has an `if`, so it never runs".into()),
        (Some(timeout), Some(deadline)) if timeout <= deadline => Some(format!(
            "the agent gives up after {} s, before the hook's deadline of {} s",
            timeout.as_secs(),
            deadline.as_secs()
        )),
        _ => None,
    }
}

fn can_run(program: &Path) -> bool {
    let executable =
        |path: &Path| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if program.components().count() > 1 {
        return executable(program);
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| executable(&folder.join(program)))
}

/// Claude Code's settings files, in rising precedence.
struct ClaudeSettings(Vec<(PathBuf, Value)>);

impl ClaudeSettings {
    fn read(paths: Vec<PathBuf>) -> Self {
        let read = |path: &Path| serde_json::from_str(&text::read_file(path, 16 << 20).ok()?).ok();
        Self(paths.into_iter().filter_map(|path| read(&path).map(|json| (path, json))).collect())
    }

    /// The file that has the last word on a switch, if that word is yes.
    fn turned_on_in(&self, switch: impl Fn(&Value) -> Option<bool>) -> Option<&Path> {
        let (path, on) = self.0.iter().rev().find_map(|(path, json)| Some((path, switch(json)?)))?;
        on.then_some(path)
    }

    fn has_plugin(&self) -> bool {
        let plugin = |json: &Value| {
            json["enabledPlugins"].as_object()?.iter().find(|(name, _)| name.starts_with("clear-head@"))?.1.as_bool()
        };
        self.turned_on_in(plugin).is_some()
    }

    fn blocker(&self) -> Option<(&'static str, &Path)> {
        let find = |switch: &'static str| Some((switch, self.turned_on_in(|json| json[switch].as_bool())?));
        find("disableAllHooks").or_else(|| find("allowManagedHooksOnly"))
    }
}
