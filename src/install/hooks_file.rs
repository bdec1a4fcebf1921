//! An agent's JSON settings: our entries go in and come out, and every other byte stays.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    Handler, Plan, Registered,
    document::{Dialect, Document},
    handler::timeout_field,
};
use crate::{
    agents::Agent,
    file::{self, Mode},
};

/// The agent drops a hook's output at its timeout, so the timeout lies well past our own deadline.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(30);

pub(super) struct HooksFile<'a> {
    path: &'a Path,
    agent: Agent,
    original: Option<String>,
    document: Document,
}

/// The file as it was before the hook was registered. It also tells `uninstall` which lists were the user's.
pub fn backup_of(path: &Path) -> PathBuf {
    path.with_added_extension("clear-head.bak")
}

fn events(agent: Agent) -> &'static [&'static str] {
    match agent {
        Agent::Copilot => &["agentStop"],
        Agent::Gemini => &["AfterAgent"],
        _ => &["Stop", "SubagentStop"],
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim().is_empty()
}

fn parse(text: Option<&str>, agent: Agent) -> Result<Document> {
    let fresh = if agent == Agent::Copilot { "{\n  \"version\": 1\n}\n" } else { "{}\n" };
    let dialect = if agent == Agent::Gemini { Dialect::WithComments } else { Dialect::Strict };
    let document = Document::parse(text.filter(|text| !is_blank(text)).unwrap_or(fresh).to_owned(), dialect)?;
    let value = document.value();
    let hooks_fit = value.get("hooks").is_none_or(Value::is_object);
    ensure!(hooks_fit, "line {}: `hooks` must be an object", document.line_of("/hooks")?);
    for event in events(agent) {
        let list = format!("/hooks/{event}");
        let fits = value.pointer(&list).is_none_or(Value::is_array);
        ensure!(fits, "line {}: `{event}` must be a list", document.line_of(&list)?);
    }
    Ok(document)
}

impl<'a> HooksFile<'a> {
    pub(super) fn open(path: &'a Path, agent: Agent) -> Result<Self> {
        let original = file::read_exact(path)?;
        let document = parse(original.as_deref(), agent)
            .with_context(|| format!("{} does not parse, so it was left alone", path.display()))?;
        Ok(Self { path, agent, original, document })
    }

    /// In the order of the file.
    fn handlers(&self) -> Vec<Handler> {
        let (value, mut handlers) = (self.document.value(), Vec::new());
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter().enumerate();
        for event in events(self.agent) {
            for (index, entry) in items(&value["hooks"][event]) {
                let pointer = format!("/hooks/{event}/{index}");
                for (index, handler) in items(&entry["hooks"]) {
                    handlers.extend(Handler::read(&handler, self.agent, event, format!("{pointer}/hooks/{index}")));
                }
                // Copilot has no groups.
                if self.agent == Agent::Copilot {
                    handlers.extend(Handler::read(&entry, self.agent, event, pointer));
                }
            }
        }
        handlers
    }

    pub(super) fn registered(&self) -> Registered {
        let (ours, others): (_, Vec<_>) = self.handlers().into_iter().partition(Handler::is_ours);
        Registered { ours, python: others.into_iter().filter(|handler| handler.python_script().is_some()).collect() }
    }

    pub(super) fn install(mut self, plan: &Plan) -> Result<bool> {
        let (wanted, Registered { ours, python }) = (self.wanted(plan)?, self.registered());
        // An entry that does the job stays, with whatever the user added to it.
        let serves = |(present, (event, json)): (&Handler, &(&str, Value))| {
            Handler::read(json, self.agent, event, String::new()).is_some_and(|wanted| {
                (&present.event, &present.words) == (&wanted.event, &wanted.words)
                    && present.timeout >= wanted.timeout
                    && !present.conditional
            })
        };
        if python.is_empty() && ours.len() == wanted.len() && ours.iter().zip(&wanted).all(serves) {
            return Ok(false);
        }
        if ours.is_empty() || !python.is_empty() {
            self.back_up()?;
        }
        self.remove_where(|handler| handler.is_ours() || handler.python_script().is_some())?;
        for (event, handler) in wanted {
            self.add(event, handler)?;
        }
        self.prune(&self.before_install()?.1)?;
        file::replace(self.path, self.document.text().as_bytes(), Mode::Keep)
    }

    pub(super) fn uninstall(mut self) -> Result<bool> {
        if self.registered().ours.is_empty() {
            return Ok(false);
        }
        let (backup, before) = self.before_install()?;
        self.remove_where(Handler::is_ours)?;
        self.prune(&before)?;
        let only_ours = self.document.text() == parse(None, self.agent)?.text();
        if only_ours && backup.is_none() && !self.path.is_symlink() {
            fs::remove_file(self.path).with_context(|| format!("cannot remove {}", self.path.display()))?;
        } else {
            let blank = backup.as_deref().filter(|backup| only_ours && is_blank(backup));
            file::replace(self.path, blank.unwrap_or(self.document.text()).as_bytes(), Mode::Keep)?;
        }
        Ok(true)
    }

    fn wanted(&self, plan: &Plan) -> Result<Vec<(&'static str, Value)>> {
        let binary = shlex::try_quote(plan.binary.to_str().context("the binary's path is not UTF-8")?)?;
        let handler = |flags: &str, deadline: Duration| {
            let command_key = if self.agent == Agent::Copilot { "bash" } else { "command" };
            let (timeout_key, per_second) = timeout_field(self.agent);
            let timeout = (deadline + TIMEOUT_MARGIN).as_secs() * per_second;
            json!({"type": "command", command_key: format!("{binary} hook{flags}"), timeout_key: timeout})
        };
        let events = events(self.agent);
        let mut wanted = Vec::new();
        if let Some(background_deadline) = plan.background {
            let mut background = handler(" --background", background_deadline);
            background["asyncRewake"] = true.into();
            wanted.extend([(events[0], handler(" --rules-only", plan.deadline)), (events[0], background)]);
        } else {
            wanted.push((events[0], handler("", plan.deadline)));
        }
        if let Some(event) = events.get(1).filter(|_| plan.subagents) {
            // A subagent that has finished cannot be woken.
            wanted.push((event, handler(if plan.background.is_some() { " --rules-only" } else { "" }, plan.deadline)));
        }
        Ok(wanted)
    }

    fn back_up(&self) -> Result<()> {
        let Some(original) = &self.original else { return Ok(()) };
        // Settings can hold keys.
        file::replace(&backup_of(self.path), original.as_bytes(), Mode::OwnerOnly).map(drop)
    }

    /// The backup's text and value. Without a backup, `install` made the file.
    fn before_install(&self) -> Result<(Option<String>, Value)> {
        let backup = file::read_exact(&backup_of(self.path))?;
        let value = parse(backup.as_deref(), self.agent).map(|document| document.value()).unwrap_or_default();
        Ok((backup, value))
    }

    fn add(&mut self, event: &str, handler: Value) -> Result<()> {
        let entry = if self.agent == Agent::Copilot { handler } else { json!({"hooks": [handler]}) };
        match self.document.value().get("hooks").map(|hooks| hooks.get(event)) {
            None => self.document.append("", Some("hooks"), &json!({event: [entry]})),
            Some(None) => self.document.append("/hooks", Some(event), &json!([entry])),
            Some(Some(_)) => self.document.append(&format!("/hooks/{event}"), None, &entry),
        }
    }

    /// A group goes with its last handler, and never takes another's along.
    fn remove_where(&mut self, unwanted: impl Fn(&Handler) -> bool) -> Result<()> {
        // From the end, so that the pointers of the others stay true.
        for Handler { pointer, .. } in self.handlers().iter().rev().filter(|handler| unwanted(handler)) {
            let value = self.document.value();
            let lone_in = |group: &&str| {
                value
                    .pointer(group)
                    .and_then(|group| group["hooks"].as_array())
                    .is_some_and(|handlers| handlers.len() == 1)
            };
            self.document.remove(pointer.strip_suffix("/hooks/0").filter(lone_in).unwrap_or(pointer))?;
        }
        Ok(())
    }

    /// Removes the empty containers that were made for our entries.
    fn prune(&mut self, before: &Value) -> Result<()> {
        let lists = events(self.agent).iter().map(|event| format!("/hooks/{event}"));
        let original = parse(self.original.as_deref(), self.agent)?.value();
        let is_empty = |value: &Value, pointer: &str| {
            value.pointer(pointer).is_some_and(|found| *found == json!([]) || *found == json!({}))
        };
        for pointer in lists.chain(["/hooks".to_owned()]) {
            let emptied = is_empty(&self.document.value(), &pointer) && !is_empty(&original, &pointer);
            if emptied && before.pointer(&pointer).is_none() {
                self.document.remove(&pointer)?;
            }
        }
        Ok(())
    }
}
