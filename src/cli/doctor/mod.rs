//! `doctor`: whether the hook is registered and can run, with the fix for each failure.

mod hooks;

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use clap::builder::styling::AnsiColor;

use super::{Exit, log::ago, say};
use crate::{
    judge::{self, Question, Request, kev},
    logs,
    report::text::one_line,
    settings::{BACKEND, Backend, JEV_KEY, Settings, Switches, Variables},
};

const PROBE_DEADLINE: Duration = Duration::from_secs(15);
/// The budget that an answer's requests are held to on average.
const TYPICAL_ANSWER_TOKENS: f64 = 1700.0;
const TOLERABLE_WAIT_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Ok,
    Note,
    Failed,
}

/// Prints each finding as it is made, since a server can take a while.
#[derive(Default)]
struct Checkup {
    failures: usize,
}

impl Checkup {
    fn show(&mut self, health: Health, subject: &str, text: impl Display) -> Result<()> {
        self.failures += usize::from(health == Health::Failed);
        let (label, colour) = match health {
            Health::Ok => ("ok", AnsiColor::Green),
            Health::Note => ("note", AnsiColor::Yellow),
            Health::Failed => ("FAIL", AnsiColor::Red),
        };
        let (style, text) = (colour.on_default().bold(), one_line(&text.to_string(), 1000));
        say(format_args!("{style}{label:<4}{style:#}  {subject:<9}  {text}"))
    }

    fn ok(&mut self, subject: &str, text: impl Display) -> Result<()> {
        self.show(Health::Ok, subject, text)
    }

    fn note(&mut self, subject: &str, text: impl Display) -> Result<()> {
        self.show(Health::Note, subject, text)
    }

    fn fail(&mut self, subject: &str, text: impl Display, fix: impl Display) -> Result<()> {
        self.show(Health::Failed, subject, text)?;
        say(format_args!("{:17}fix: {fix}", ""))
    }
}

pub(super) fn run() -> Result<Exit> {
    let (mut checkup, settings) = (Checkup::default(), Settings::load());
    let in_background = hooks::examine(&mut checkup, settings.as_ref().ok())?;
    if !Switches::load().enabled {
        checkup.fail("hook", "JEV_HOOK turns it off", "unset JEV_HOOK, in the environment and in .env")?;
    }
    match settings {
        Err(error) => checkup.fail("settings", format!("{error:#}"), "correct or remove that setting")?,
        Ok(settings) => {
            backend(&mut checkup, &settings, in_background)?;
            logs(&mut checkup, &settings)?;
        }
    }
    Ok(if checkup.failures == 0 { Exit::Clean } else { Exit::Findings })
}

fn backend(checkup: &mut Checkup, settings: &Settings, in_background: bool) -> Result<()> {
    let variables = Variables::load(&settings.dirs)?;
    let origin = |name| variables.get(name).map(|_| format!("{name} in {}", variables.source(name)));
    let why = origin(BACKEND).unwrap_or_else(|| format!("the default, since {BACKEND} is not set"));
    checkup.ok("backend", format!("{} ({why})", settings.backend))?;
    let (server, key) = match (settings.backend, &settings.kev.url) {
        (Backend::Rules, _) => {
            return checkup.note(
                "model",
                "none, so claims that no rule settles go unchecked; `clear-head install --kev` adds one",
            );
        }
        (Backend::Kev, None) => return local_model(checkup, settings, in_background),
        (Backend::Kev, Some(url)) => (url, "KEV_API_KEY"),
        (Backend::Jev, _) => (&settings.jev.url, JEV_KEY),
    };
    match origin(key) {
        Some(origin) => checkup.ok("key", format!("set ({origin})"))?,
        None if key == JEV_KEY => return checkup.fail("key", format!("{key} is not set"), "clear-head install --jev"),
        None => {}
    }
    let started = Instant::now();
    match probe(settings) {
        Ok(model) => {
            checkup.ok("model", format!("{model} at {server} answered in {} ms", started.elapsed().as_millis()))
        }
        Err(error) if key == JEV_KEY => {
            checkup.fail("model", error, "check the network, or enter a new key with `clear-head install --jev`")
        }
        Err(error) => checkup.fail(
            "model",
            error,
            "start `clear-head serve` there, or unset KEV_URL and KEV_PORT to run the model here",
        ),
    }
}

fn local_model(checkup: &mut Checkup, settings: &Settings, in_background: bool) -> Result<()> {
    let status = match kev::status(settings) {
        Ok(status) => status,
        Err(error) => {
            return checkup.fail("model", format!("{error:#}"), "correct the KEV_ settings, then `clear-head pull`");
        }
    };
    let problem = status.problem();
    for (subject, fact) in status.facts() {
        checkup.show(if problem.is_some() { Health::Note } else { Health::Ok }, subject, fact)?;
    }
    match (problem, background_advice(&status)) {
        (Some(problem), _) => checkup.fail("model", problem, "clear-head pull"),
        (None, Some(advice)) if !in_background => checkup.note("speed", advice),
        _ => Ok(()),
    }
}

pub(super) fn background_advice(status: &kev::Status) -> Option<String> {
    advice_at(status.tokens_per_second()?)
}

fn advice_at(tokens_per_second: f64) -> Option<String> {
    let seconds = TYPICAL_ANSWER_TOKENS / tokens_per_second;
    (seconds > TOLERABLE_WAIT_SECONDS).then(|| {
        format!(
            "At the measured speed an answer that needs {TYPICAL_ANSWER_TOKENS} tokens takes {seconds:.0} s. \
             With `clear-head install --background`, Claude Code does not wait for the model."
        )
    })
}

/// Asks the judge one question that holds nothing of the user's, and returns the name of the model that answered.
pub(super) fn probe(settings: &Settings) -> Result<String> {
    let question = ("probe".to_owned(), Question::noul("Is the door open?"));
    let request = Request::new("The door is open.", [question]);
    let result = judge::require(settings)?.ask(&[request], Some(Instant::now() + PROBE_DEADLINE)).pop();
    let response = result.context("the judge gave no result")?;
    // The advice to run `doctor` is for those who meet the error elsewhere.
    response
        .map(|response| response.model)
        .map_err(|error| anyhow::anyhow!(error.to_string().replace(judge::SEE_DOCTOR, "")))
}

fn logs(checkup: &mut Checkup, settings: &Settings) -> Result<()> {
    let folder = settings.dirs.state.display();
    if let Err(error) = logs::check_writable(&settings.dirs) {
        let fix = "make it writable, or set CLEAR_HEAD_HOME to a folder that is";
        return checkup.fail("logs", format!("cannot write to {folder}: {error}"), fix);
    }
    let history = match logs::History::read(&settings.dirs) {
        Ok(history) => history,
        Err(error) => return checkup.fail("logs", format!("{error:#}"), "make that file readable, or delete it"),
    };
    let last_run = history.rows().flatten().find_map(|row| match &row.body {
        logs::Outcome::Check { .. } => Some(format!("the hook last checked an answer {}", ago(row.ts))),
        logs::Outcome::Error { error, .. } => Some(format!("the hook's last run, {}, failed: {error}", ago(row.ts))),
        logs::Outcome::ServerError { .. } => None,
    });
    checkup.ok("logs", format!("{folder}; {}", last_run.as_deref().unwrap_or("the hook has not run yet")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slow_machine_is_pointed_to_the_background() {
        assert!(advice_at(50.0).unwrap().contains("takes 34 s. With `clear-head install --background`"));
        assert_eq!(advice_at(400.0), None);
    }
}
