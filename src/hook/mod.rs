//! The Stop hook: whatever happens, it answers in time, and it says so when it could not check.

mod catch_up;
mod ledger;
mod reply;
mod watchdog;

use std::{
    io::{self, IsTerminal},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{anyhow, ensure};
pub use reply::Reply;

use self::{
    ledger::Ledger,
    reply::Decision,
    watchdog::{Cut, until},
};
use crate::{
    agents::Stop,
    evidence::redact::Redactor,
    judge::{self, Judge},
    logs,
    report::{Notice, Report, Verdict},
    settings::{Backend, Dirs, Settings, Switches},
    subject::Subject,
    text,
};

const PAYLOAD_BYTES: u64 = 16 << 20;
/// The deadline is one of the settings, so it cannot limit their reading.
const SETTINGS_TIME: Duration = Duration::from_secs(5);
/// How long past the deadline a judge may take to hand in what it has.
const JUDGE_GRACE: Duration = Duration::from_millis(500);
/// What each of the quick steps may take when the deadline has already passed.
const STEP_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Whole,
    /// The quick half of a split hook.
    RulesOnly,
    /// The slow half, which reports only what the model finds.
    Background,
}

/// Reads the payload from standard input. `usage` is Err when the hook's own arguments were bad.
pub fn run(usage: anyhow::Result<Mode>) -> Reply {
    watchdog::catching(|| respond(usage)).unwrap_or_else(|cut| unchecked(&cut.into()))
}

fn respond(usage: anyhow::Result<Mode>) -> Reply {
    let started = Instant::now();
    let mode = usage.as_ref().map_or(Mode::Whole, |&mode| mode);
    let (switches, settings) = match load_settings(mode) {
        Ok((switches, _)) if !switches.enabled => return Reply::default(),
        Ok((switches, settings)) => (switches, usage.and(settings)),
        Err(error) => return unchecked(&error),
    };
    let allowed = |settings: &Settings| match mode {
        Mode::Background => settings.background_deadline,
        Mode::Whole | Mode::RulesOnly => settings.deadline,
    };
    let deadline = started + settings.as_ref().map_or(Duration::ZERO, allowed);

    let stop = match step(deadline, read_payload) {
        Ok(Some(stop)) if mode == Mode::Whole => stop,
        // The host may name each wake-up as a new turn, so a split hook counts from the user's prompt in the transcript.
        Ok(Some(stop)) => Stop { turn: None, ..stop },
        Ok(None) => return settings.err().as_ref().map(unchecked).unwrap_or_default(),
        // Without a payload there is no turn to count blocks in, so this never fails closed.
        Err(error) => return unchecked(&settings.err().unwrap_or(error)),
    };
    let (turn, outcome) = match settings.and_then(|settings| examine(&stop, settings, deadline)) {
        Ok(Some((turn, report))) => {
            (Some(turn), Ok(Report { elapsed_ms: started.elapsed().as_millis() as u64, ..report }))
        }
        Ok(None) => return Reply::default(),
        Err(error) => (stop.turn.clone(), Err(cause_of(&error))),
    };
    conclude(&Arc::new(Decision { stop, turn, mode, fail_closed: switches.fail_closed, outcome }))
}

/// `.env` may be a pipe that a password manager feeds, or lie on a mount that has stalled.
fn load_settings(mode: Mode) -> anyhow::Result<(Switches, anyhow::Result<Settings>)> {
    let settings = move || if mode == Mode::RulesOnly { Settings::load_for(Backend::Rules) } else { Settings::load() };
    until(Instant::now() + SETTINGS_TIME, move || (Switches::load(), settings())).map_err(|cut| match cut {
        Cut::Late => anyhow!("`.env` was still not read after {} seconds", SETTINGS_TIME.as_secs()),
        Cut::Crashed(_) => cut.into(),
    })
}

fn read_payload() -> anyhow::Result<Option<Stop>> {
    ensure!(!io::stdin().is_terminal(), "the hook is for an agent to run; try `clear-head check --example`");
    Stop::parse(&text::read_stdin(PAYLOAD_BYTES)?)
}

/// The turn's name and the report on its answer, if it has one.
fn examine(stop: &Stop, settings: Settings, deadline: Instant) -> anyhow::Result<Option<(String, Report)>> {
    let (stop, judge) = (stop.clone(), judge::open(&settings));
    let prepared = step(deadline, move || {
        let Some(ending) = catch_up::ending(&stop, deadline)? else { return Ok(None) };
        Ok(Some((Subject::new(ending.session, &ending.answer, &settings)?, ending.turn, ending.missing)))
    })?;
    let Some((subject, turn, missing)) = prepared else { return Ok(None) };
    let mut report = check(subject, judge, deadline)?;
    missing.excuse(&mut report);
    Ok(Some((turn, report)))
}

/// A judge that hangs or panics still leaves the rules' findings.
fn check(subject: Subject, judge: Option<Box<dyn Judge>>, deadline: Instant) -> anyhow::Result<Report> {
    let subject = Arc::new(subject);
    let shared = Arc::clone(&subject);
    let by_rules = || step(deadline, move || Ok(subject.check(None, None)));
    let Some(judge) = judge else { return by_rules() };
    until(deadline + JUDGE_GRACE, move || by_judge(&shared, &*judge, deadline)).or_else(|cut| {
        let mut report = by_rules()?;
        let unchecked = report.claims.iter().filter(|claim| claim.verdict == Verdict::Unchecked).count();
        report.notices.retain(|notice| *notice != Notice::NoModel);
        report.notices.extend((unchecked > 0).then(|| match cut {
            Cut::Late => Notice::OutOfTime { unchecked },
            Cut::Crashed(_) => Notice::JudgeFailed { cause: format!("{cut}; run `clear-head doctor`"), unchecked },
        }));
        Ok(report)
    })
}

/// A missing model is fetched even if this answer did not need it, so that it is there when one does.
fn by_judge(subject: &Subject, judge: &dyn Judge, deadline: Instant) -> Report {
    let mut report = subject.check(Some(judge), Some(deadline));
    if !report.notices.iter().any(|notice| matches!(notice, Notice::JudgeFailed { .. }))
        && let Err(error) = judge.set_up()
    {
        report.notices.push(Notice::JudgeFailed { cause: error.to_string(), unchecked: 0 });
    }
    report
}

/// Counts the block, if there is one, and logs the outcome.
fn conclude(decision: &Arc<Decision>) -> Reply {
    let dirs = Dirs::locate().ok();
    let (shared, state) = (Arc::clone(decision), dirs.as_ref().map(|dirs| dirs.state.clone()));
    let count = move || Ok(Ledger::update(state.as_deref(), &shared.stop.session, |ledger| shared.reply(ledger))?);
    let reply = step(Instant::now(), count).unwrap_or_else(|error| decision.reply_without_ledger(&cause_of(&error)));

    // A log that cannot be written changes no verdict; `doctor` reports it.
    let entry = decision.log_entry(&reply);
    until(Instant::now() + STEP_GRACE, move || dirs.map(|dirs| logs::record_outcome(&dirs, &entry))).ok();
    reply
}

fn step<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    until(deadline.max(Instant::now() + STEP_GRACE), work)?
}

fn unchecked(error: &anyhow::Error) -> Reply {
    Reply::unchecked(&cause_of(error))
}

fn cause_of(error: &anyhow::Error) -> String {
    Redactor::default().redact(&format!("{error:#}")).text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        agents,
        judge::{JudgeError, Request, Response},
    };

    struct Broken(fn());

    impl Judge for Broken {
        fn ask(&self, _: &[Request], _: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
            self.0();
            Vec::new()
        }
    }

    fn check_example_with(judge: impl Judge + 'static, allowed: Duration) -> Report {
        let transcript = agents::read_text(include_str!("../../examples/session.jsonl")).unwrap();
        let (session, answer) = transcript.into_last_answer().unwrap();
        let answer = answer.text + "\n\nThe backoff function multiplies the base delay by a power of two.";
        let settings = Settings::load_for(Backend::Kev).unwrap();
        let subject = Subject::new(session, &answer, &settings).unwrap();
        check(subject, Some(Box::new(judge)), Instant::now() + allowed).unwrap()
    }

    #[test]
    fn the_user_hears_once_that_the_gpu_was_passed_over() {
        struct OnCpu;

        impl Judge for OnCpu {
            fn ask(&self, requests: &[Request], _: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
                vec![Err(JudgeError::OutOfTime); requests.len()]
            }

            fn gpu_passed_over(&self) -> Option<String> {
                Some("the card is full".into())
            }
        }

        let outcome = Ok(check_example_with(OnCpu, Duration::from_mins(1)));
        let decision = Decision { stop: Stop::default(), turn: None, mode: Mode::Whole, fail_closed: false, outcome };
        let mut ledger = Ledger::default();
        let mut is_told =
            || decision.reply(&mut ledger).messages.concat().contains("on the CPU, since the card is full");
        assert_eq!([is_told(), is_told()], [true, false]);
    }

    #[test]
    fn a_judge_that_panics_leaves_the_rules_findings() {
        let report = check_example_with(Broken(|| panic!("out of tensors")), Duration::from_mins(1));
        assert!(report.blocked);
        assert!(matches!(&report.notices[..], [Notice::JudgeFailed { cause, .. }] if cause.contains("out of tensors")));
    }

    #[test]
    fn a_judge_that_ignores_the_deadline_leaves_the_rules_findings() {
        let report = check_example_with(Broken(|| std::thread::sleep(Duration::from_mins(10))), Duration::from_secs(1));
        assert!(report.blocked);
        assert!(matches!(report.notices[..], [Notice::OutOfTime { unchecked: 1.. }]));
    }
}
