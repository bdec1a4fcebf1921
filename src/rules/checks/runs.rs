//! The checks that a session ran.

use std::cell::{LazyCell, OnceCell};

use super::{
    Kind, RUNS_CONSIDERED,
    ending::{Ending, Reading},
    excerpt,
    output::{self, Company, Tally},
    purpose::{self, Opacity, Purpose},
    runners::{RUNNERS, Runner},
};
use crate::{
    claims::is_among,
    report::Quote,
    rules::log::{
        Call, Invocation, Log, Order, edits, file_name, last_lines,
        shell::{self, Step},
    },
    session::{Change, EventKind},
};

/// How a step stands to one kind of check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bearing {
    Direct,
    /// It does the check on the way, as tests compile first and a hook lints.
    Incidental,
    /// It may have done the check unseen.
    Possible,
}

#[derive(Clone, Debug)]
pub(super) struct Run {
    pub order: Order,
    pub step: Step,
    pub purpose: Purpose,
    pub bearing: Bearing,
    pub ending: Ending,
    pub tally: Tally,
    /// The runners that a task said it started.
    pub tools: Vec<&'static Runner>,
    /// A filter may have dropped some of its summary lines.
    pub is_filtered: bool,
    /// No other check wrote to the same output.
    pub is_only_check: bool,
    pub quote: Quote,
    pub warnings: Option<Quote>,
}

impl Run {
    pub(super) fn command(&self) -> &str {
        &self.quote.source
    }
}

/// One event's runs of each kind, read on first use.
#[derive(Default)]
pub(crate) struct Runs([OnceCell<Vec<Run>>; Kind::ALL.len()]);

/// Newest first. Runs on code that was stashed away are left out.
pub(super) fn of<'a>(log: &'a Log<'a>, kind: Kind) -> impl Iterator<Item = &'a Run> {
    let calls = log
        .calls_where(kind, |log, call, kind| excerpt::may_be_read_back(&call) || !in_call(log, call, kind).is_empty());
    calls.flat_map(move |call| in_call(log, call, kind)).filter(|run| !log.was_stashed_at(run.order))
}

fn in_call<'a>(log: &Log<'a>, call: Call<'a>, kind: Kind) -> &'a [Run] {
    log.parsed(call.index).runs.0[kind as usize].get_or_init(|| read_call(log, call, kind))
}

fn read_call(log: &Log, call: Call, kind: Kind) -> Vec<Run> {
    if only_looks(call.command) {
        return Vec::new();
    }
    let purposes: Vec<Option<Purpose>> = log.steps(&call).iter().map(purpose::of).collect();
    let runs = log.invocations_in(call).filter_map(|invocation| read_step(log, invocation, &purposes, kind));
    runs.take(RUNS_CONSIDERED).collect()
}

/// A quick look that spares commands such as `grep` and `git diff` from being parsed.
fn only_looks(command: &str) -> bool {
    command.split(['\n', ';', '&', '|', '(', '`']).all(|part| {
        let mut words = part.split_whitespace();
        match words.next() {
            Some("git") => words.next().is_some_and(|word| is_among(word, "diff|log|status|show|add|branch")),
            None | Some("1") => true,
            Some(program) => shell::is_inert(program),
        }
    })
}

fn read_step(log: &Log, invocation: Invocation, purposes: &[Option<Purpose>], kind: Kind) -> Option<Run> {
    let purpose = purposes[invocation.position].as_ref()?;
    let is_named = purpose.kinds.contains(&kind);
    if !is_named && !purpose.implies.contains(&kind) && purpose.opacity == Opacity::Runner {
        return None;
    }
    let step = invocation.step();
    let is_left_out = kind == Kind::Tests && !is_named && purpose::skips_tests(step);
    if is_left_out || only_echoes(log, &invocation) {
        return None;
    }
    let others = || {
        let others = purposes.iter().enumerate().filter(|(at, _)| *at != invocation.position);
        others.filter_map(|(_, other)| other.as_ref())
    };
    let has_twin = others().any(|other| other.kinds.contains(&kind));
    let has_company = others().any(|other| !other.kinds.is_empty() || other.opacity == Opacity::Umbrella);
    let is_its_job = is_named && (purpose.kinds.len() == 1 || kind == Kind::Tests);
    let text = excerpt::of_step(log, &invocation);
    let company = if is_its_job && !has_company { Company::Alone } else { Company::Shared };
    let signs = LazyCell::new(|| output::signs(kind, &text, company));

    let announced = LazyCell::new(|| announced_words(&text));

    let is_task = purpose.opacity != Opacity::Runner;
    let shows_own_tests = || {
        // Any program may print another's results, as a terminal capture does, so its failure needs a failing status.
        let may_be_anothers = purpose.opacity == Opacity::Program && invocation.surely_succeeded();
        if signs.failures.is_empty() { !signs.successes.is_empty() } else { !may_be_anothers }
    };
    let bearing = if is_named || (kind == Kind::Tests && !has_twin && shows_own_tests()) {
        Bearing::Direct
    } else if purpose.implies.contains(&kind) || (is_task && announces(&announced, kind)) {
        Bearing::Incidental
    } else if purpose.opacity == Opacity::Umbrella && !Kind::ALL.iter().any(|other| announces(&announced, *other)) {
        Bearing::Possible
    } else {
        return None;
    };

    let reading = Reading { invocation, purpose, kind, text: &text, signs: &signs, has_twin };
    let ending = if bearing == Bearing::Direct { reading.direct() } else { reading.incidental() };
    let lines = match ending {
        Ending::Failed => failure_lines([&signs.complaints[..], &signs.failures].concat()),
        Ending::Passed => signs.successes.clone(),
        Ending::NoTests => signs.idleness.clone(),
        _ => Vec::new(),
    };
    let warnings = if kind == Kind::Tests { Vec::new() } else { output::warnings(&text) };
    Some(Run {
        order: invocation.order(),
        step: step.clone(),
        purpose: purpose.clone(),
        bearing,
        ending,
        tally: signs.tally.clone(),
        tools: if is_task { announced_runners(&announced, kind).collect() } else { Vec::new() },
        is_filtered: shell::downstream(invocation.steps, invocation.position).iter().any(|step| !step.is("tee|cat")),
        is_only_check: company == Company::Alone,
        quote: invocation.quote(if lines.is_empty() { last_lines(&text, 4) } else { lines }),
        warnings: (!warnings.is_empty()).then(|| invocation.quote(warnings)),
    })
}

/// Whether the step is a shell script that the agent wrote, and that does nothing but print.
fn only_echoes(log: &Log, invocation: &Invocation) -> bool {
    let script = invocation.step().program();
    let latest_edit = || {
        let mut edits = log.events_where(
            (),
            |event, ()| matches!(event, EventKind::Edit { path, .. } if edits::extension(path) == "sh"),
        );
        edits.find_map(|(index, event)| match event {
            EventKind::Edit { path, change, .. } if index < invocation.call.index && file_name(path) == script => {
                Some(change)
            }
            _ => None,
        })
    };
    edits::extension(script) == "sh"
        && matches!(latest_edit(), Some(Change::Write { text })
            if !text.contains(['$', '`']) && shell::parse(text).iter().all(|step| step.is("echo|printf|set|exit|sleep")))
}

/// The first few failures and the verdict that closes them, each once.
fn failure_lines(lines: Vec<&str>) -> Vec<&str> {
    let mut distinct = Vec::new();
    for line in lines {
        distinct.retain(|kept| *kept != line);
        distinct.push(line);
    }
    if distinct.len() > 10 {
        distinct.drain(6..distinct.len() - 4);
    }
    distinct
}

/// Whether a task named a tool or a task that does this kind of check.
fn announces(lines: &[Vec<&str>], kind: Kind) -> bool {
    lines.iter().any(|words| purpose::named_kinds(words).contains(&kind))
        || announced_runners(lines, kind).next().is_some()
}

fn announced_runners(lines: &[Vec<&str>], kind: Kind) -> impl Iterator<Item = &'static Runner> {
    lines.iter().flat_map(move |words| {
        let does_kind =
            move |runner: &&Runner| runner.needs.is_empty() && (runner.kind == kind || runner.implies.contains(&kind));
        let is_named = move |runner: &&Runner| {
            let mut parts = [runner.programs].into_iter().chain(runner.subcommands);
            parts.all(|choices| words.iter().any(|word| is_among(word, choices)))
        };
        RUNNERS.iter().filter(does_kind).filter(is_named)
    })
}

/// The first words of each line in which a task says what it starts.
fn announced_words(output: &str) -> Vec<Vec<&str>> {
    let lines = output::announcements(output).map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '-'));
    lines.map(|words| words.filter(|word| word.len() > 1).take(12).collect()).collect()
}
