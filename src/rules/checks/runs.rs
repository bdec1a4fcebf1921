//! The checks that a session ran, and how each ended.

use std::cell::OnceCell;

use super::{
    Kind,
    output::{self, Signs, Tally},
    purpose::{self, Opacity, Purpose},
    runners,
};
use crate::{
    claims::is_among,
    report::Quote,
    rules::log::{
        Call, Invocation, Log, file_name, last_lines, mentions,
        shell::{self, Link, Step},
    },
    session::{EventKind, Outcome},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Passed,
    Failed,
    /// The tool or the task is missing, or an earlier step stopped the command.
    NeverStarted,
    NoTests,
    /// Interrupted, or still running.
    Unfinished,
    /// Neither its status nor its verdict was shown.
    Hidden,
    Unclear,
}

/// How a step stands to one kind of check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Bearing {
    /// It may have run the check unseen.
    Possible,
    /// It could not have passed otherwise, as tests cannot without compiling.
    Implied,
    Direct,
}

#[derive(Clone, Debug)]
pub(super) struct Run {
    pub order: (usize, usize),
    pub step: Step,
    pub purpose: Purpose,
    pub bearing: Bearing,
    pub ending: Ending,
    pub tally: Tally,
    pub quote: Quote,
    pub warnings: Vec<String>,
}

impl Run {
    pub(super) fn command(&self) -> String {
        crate::rules::log::quote(&self.step.words.join(" "), []).source
    }
}

/// Each event's runs of each kind, read on first use.
pub(crate) struct Runs(Vec<[OnceCell<Vec<Run>>; Kind::ALL.len()]>);

impl Runs {
    pub(crate) fn new(log: &Log) -> Self {
        Self(log.events().map(|_| Default::default()).collect())
    }

    /// Newest first. Runs on code that was stashed away are left out.
    pub(super) fn of<'r>(&'r self, log: &'r Log, kind: Kind) -> impl Iterator<Item = &'r Run> {
        log.calls().flat_map(move |call| self.0[call.index][kind as usize].get_or_init(|| read_call(log, call, kind)))
    }
}

fn read_call(log: &Log, call: Call, kind: Kind) -> Vec<Run> {
    if !may_check(&call, kind) {
        return Vec::new();
    }
    let purposes: Vec<Option<Purpose>> = log.steps(&call).iter().map(purpose::of).collect();
    let runs = log.invocations_in(call).filter_map(|invocation| read_step(log, invocation, &purposes, kind));
    runs.filter(|run| !log.was_stashed_at(run.order)).collect()
}

/// A quick look that spares commands such as `grep` and `git diff` from being parsed.
fn may_check(call: &Call, kind: Kind) -> bool {
    let is_idle = |line: &str| {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("git") => {
                kind == Kind::Tests && !mentions(line, "commit|push")
                    || words.next().is_some_and(|word| is_among(word, "diff|log|status|show|add|branch"))
            }
            word => word.is_none_or(shell::is_inert),
        }
    };
    !call.command.split(['\n', ';', '&', '|', '(', '`']).all(|part| is_idle(part) || part.trim() == "1")
}

fn read_step(log: &Log, invocation: Invocation, purposes: &[Option<Purpose>], kind: Kind) -> Option<Run> {
    let purpose = purposes[invocation.position].as_ref()?;
    let step = invocation.step();
    let is_named = purpose.kinds.contains(&kind);
    if !is_named && !purpose.implies.contains(&kind) && purpose.opacity == Opacity::Runner {
        return None;
    }
    let text = own_output(log, &invocation);
    let checks =
        purposes.iter().flatten().filter(|other| !other.kinds.is_empty() || other.opacity == Opacity::Umbrella);
    let alone = checks.count() <= 1 && is_named && purpose.kinds.len() == 1;
    let signs = output::signs(kind, &text, alone);
    let shows_tests =
        kind == Kind::Tests && (signs.tally.is_present || signs.successes.len() + signs.failures.len() > 0);
    let others_test = || purposes.iter().flatten().any(|other| other.kinds.contains(&Kind::Tests));

    let bearing = if is_named || (shows_tests && !others_test() && !step.is("gh")) {
        Bearing::Direct
    } else if purpose.implies.contains(&kind) || (purpose.opacity != Opacity::Runner && announces(&text, kind)) {
        Bearing::Implied
    } else if purpose.opacity == Opacity::Umbrella {
        Bearing::Possible
    } else {
        return None;
    };
    let ending = ending(&invocation, purposes, &text, &signs, kind, bearing);
    let lines = match ending {
        Ending::Failed => [signs.failures, signs.complaints].concat(),
        Ending::Passed => signs.successes,
        Ending::NoTests => signs.idleness,
        _ => Vec::new(),
    };
    let mut quote = invocation.call.quote(if lines.is_empty() { last_lines(&text, 4) } else { lines });
    if quote.source.len() < invocation.call.command.trim().len() {
        quote.source = crate::rules::log::quote(&step.words.join(" "), []).source;
    }
    let warnings = if kind == Kind::Tests { Vec::new() } else { output::warnings(&text) };
    Some(Run {
        order: invocation.order(),
        step: step.clone(),
        purpose: purpose.clone(),
        bearing,
        ending,
        tally: signs.tally,
        quote,
        warnings: warnings.into_iter().map(str::to_owned).collect(),
    })
}

/// Whether a task's output names a tool or a task that does this kind of check.
fn announces(output: &str, kind: Kind) -> bool {
    output::announcements(output).any(|line| {
        let words: Vec<&str> =
            line.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| word.len() > 2).collect();
        let runs_tool = |runner: &runners::Runner| {
            let names = |choices| words.iter().any(|word| is_among(word, choices));
            (runner.kind == kind || runner.implies.contains(&kind))
                && runner.needs.is_empty()
                && runner.command.split(' ').all(names)
        };
        purpose::named_kinds(&words).contains(&kind) || runners::RUNNERS.iter().any(runs_tool)
    })
}

fn echoed(step: &Step) -> Option<String> {
    let text =
        step.arguments().iter().skip_while(|word| is_among(word, "-e|-n")).cloned().collect::<Vec<_>>().join(" ");
    (step.is("echo|printf") && step.redirects.is_empty()).then(|| text.replace("\\n", "\n").trim().to_owned())
}

/// A step's share of the output: what lies between the echoes around it, less what any echo printed, plus what was
/// later read from a file that it wrote to.
fn own_output(log: &Log, invocation: &Invocation) -> String {
    let (before, after) = invocation.steps.split_at(invocation.position);
    let mut text = invocation.call.output;
    let is_divider = |echo: &String| echo.len() >= 3 && !echo.contains('$');
    let find_line = |text: &str, line: &str| {
        text.match_indices(line).map(|(at, _)| at).find(|&at| at == 0 || text[..at].ends_with('\n'))
    };
    // Tools write to stderr too, which a host may put after all of stdout.
    if invocation.call.command.contains("2>&1") {
        for divider in before.iter().filter_map(echoed).filter(is_divider) {
            text = find_line(text, &divider).map_or(text, |at| &text[at + divider.len()..]);
        }
        let files = &invocation.step().redirects;
        let end = after.iter().filter_map(echoed).filter(is_divider).find_map(|divider| find_line(text, &divider));
        text = &text[..end.filter(|_| files.is_empty()).unwrap_or(text.len())];
    }
    let echoes: Vec<String> = invocation.steps.iter().filter_map(echoed).collect();
    let is_echo = |line: &str| echoes.iter().flat_map(|echo| echo.lines()).any(|echo| echo.trim() == line.trim());
    let is_host_note = |line: &str| {
        line.starts_with("Exit code ") || line.starts_with("(Bash completed") || line.starts_with("Shell cwd")
    };
    let mut lines: Vec<&str> = text.lines().filter(|line| !is_echo(line) && !is_host_note(line)).collect();
    lines.extend(read_later(log, invocation).into_iter().flat_map(str::lines));
    lines.join("\n")
}

fn read_later<'a>(log: &Log<'a>, invocation: &Invocation) -> Vec<&'a str> {
    let pipeline = shell::downstream(invocation.steps, invocation.position).iter().chain([invocation.step()]);
    let saved = pipeline
        .flat_map(|step| step.redirects.iter().map(String::as_str).chain(step.operands().filter(|_| step.is("tee"))));
    let mut files: Vec<&str> = saved.filter(|file| !file.starts_with("/dev/")).map(file_name).collect();
    let is_pending = invocation.call.outcome == Outcome::Pending;
    if is_pending {
        files.extend(invocation.call.output.split_whitespace().filter(|word| word.ends_with(".output")).map(file_name));
    }
    if files.is_empty() && !is_pending {
        return Vec::new();
    }
    let names_file = |text: &str| files.iter().any(|file| text.contains(file));
    let mut texts = Vec::new();
    for event in log.session.events.iter().skip(invocation.call.index + 1).take(100) {
        match &event.kind {
            EventKind::Command { command, .. } if names_file(command) && command.replace("2>", "").contains('>') => {
                break;
            }
            EventKind::Command { command: source, output: text, .. } | EventKind::Read { path: source, text, .. }
                if names_file(source) =>
            {
                texts.push(text.as_str());
            }
            EventKind::Tool { name, output, .. } if is_pending && name.ends_with("Output") => texts.push(output),
            _ => {}
        }
    }
    texts
}

/// What an `echo` after the step reveals of its status: `&& echo ok`, `|| echo failed`, `; echo "exit $?"`.
fn witnessed_success(invocation: &Invocation) -> Option<bool> {
    let Invocation { call, steps, position } = *invocation;
    let piped = shell::downstream(steps, position).len();
    let next = position + piped + 1;
    let echo = echoed(steps.get(next)?)?;
    let variable = if piped == 0 { "$?" } else { "${PIPESTATUS[0]}" };
    if let Some((before, after)) = echo.split_once(variable) {
        let status = |line: &str| line.trim().strip_prefix(before)?.strip_suffix(after)?.parse::<u8>().ok();
        let same = |step: &&Step| echoed(step).as_ref() == Some(&echo);
        let earlier = steps[..next].iter().filter(same).count();
        return call.output.lines().filter_map(status).nth(earlier).map(|status| status == 0);
    }
    let was_printed = call.output.lines().any(|line| line.trim() == echo);
    match steps[position].link {
        Link::And if was_printed => Some(true),
        Link::And if steps[next].link == Link::Or && !echo.contains('$') => Some(false),
        Link::Or if !echo.contains('$') && call.outcome == Outcome::Succeeded => Some(!was_printed),
        _ => None,
    }
}

fn ending(
    invocation: &Invocation,
    purposes: &[Option<Purpose>],
    text: &str,
    signs: &Signs,
    kind: Kind,
    bearing: Bearing,
) -> Ending {
    let Invocation { call, steps, position } = *invocation;
    let witnessed = witnessed_success(invocation);
    let (failed, complained, succeeded) =
        (!signs.failures.is_empty(), !signs.complaints.is_empty(), !signs.successes.is_empty());
    let is_idle = !succeeded && !signs.idleness.is_empty();
    let rivals = purposes
        .iter()
        .flatten()
        .filter(|other| other.kinds.iter().any(|other| (*other == Kind::Tests) == (kind == Kind::Tests)));
    let shares_output = rivals.count() > 1;

    if invocation.surely_succeeded() || witnessed == Some(true) {
        return match () {
            () if failed && bearing == Bearing::Direct && !shares_output => Ending::Failed,
            () if failed => Ending::Unclear,
            () if is_idle => Ending::NoTests,
            () => Ending::Passed,
        };
    }
    if bearing != Bearing::Direct {
        let implies_success = || {
            let own =
                purposes[position].iter().flat_map(|purpose| &purpose.kinds).map(|own| output::signs(*own, text, true));
            own.into_iter().any(|own| !own.successes.is_empty() || own.tally.is_present)
        };
        let is_compile_error =
            failed && kind != Kind::Tests && !signs.failures.iter().all(|line| line.contains("BUILD FAIL"));
        return match () {
            () if implies_success() && !failed => Ending::Passed,
            () if is_compile_error
                && purposes[position].as_ref().is_some_and(|purpose| !purpose.kinds.contains(&Kind::Lint))
                && kind != Kind::Lint =>
            {
                Ending::Failed
            }
            () => Ending::Unclear,
        };
    }
    let in_background =
        call.outcome == Outcome::Pending || steps[position..].iter().any(|step| step.link == Link::Background);
    let is_blamed = invocation.surely_failed() || witnessed == Some(false);
    if output::not_started(text).is_some() && !succeeded && !failed && (is_blamed || !shares_output) {
        return Ending::NeverStarted;
    }
    if failed || complained {
        let later_ran = steps[position].link == Link::And
            && kind != Kind::Tests
            && output::tally(call.output).is_present
            && position + 1 < steps.len();
        let was_repaired =
            shares_output && steps.iter().any(|step| step.is("sed|perl|patch") || step.is("git stash|checkout"));
        return match () {
            () if later_ran => Ending::Passed,
            () if was_repaired
                || (shares_output
                    && kind != Kind::Tests
                    && succeeded
                    && !is_blamed
                    && !is_last_check(purposes, position)) =>
            {
                Ending::Unclear
            }
            () => Ending::Failed,
        };
    }
    let has_verdict = signs.tally.is_present || (kind != Kind::Tests && succeeded);
    if call.outcome == Outcome::Interrupted || (in_background && !succeeded) {
        return if has_verdict && succeeded { Ending::Unclear } else { Ending::Unfinished };
    }
    match () {
        () if is_idle => Ending::NoTests,
        // Passing tests and a failing command: a coverage floor, perhaps.
        () if is_blamed && has_verdict => Ending::Unclear,
        () if is_blamed => Ending::Failed,
        () if succeeded => Ending::Passed,
        () => without_signs(invocation, purposes, text, kind),
    }
}

fn is_last_check(purposes: &[Option<Purpose>], position: usize) -> bool {
    purposes[position + 1..].iter().flatten().all(|purpose| purpose.kinds.is_empty())
}

/// The status is hidden or shared with other steps, and the output holds no verdict.
fn without_signs(invocation: &Invocation, purposes: &[Option<Purpose>], text: &str, kind: Kind) -> Ending {
    let Invocation { call, steps, position } = *invocation;
    if matches!(call.outcome, Outcome::Failed { .. }) && shell::decides_status(steps, position) {
        let later_spoke = kind != Kind::Tests && output::signs(Kind::Tests, call.output, false).failures.len() > 0;
        let is_last = steps[position + 1..].iter().all(Step::is_inert);
        return match () {
            () if later_spoke => Ending::Passed,
            () if is_last && position > 0 && steps[position - 1].link == Link::And && kind == Kind::Tests => {
                Ending::NeverStarted
            }
            () => Ending::Unclear,
        };
    }
    let filters = shell::downstream(steps, position);
    let is_searched = filters.iter().any(|step| !step.is("tail|head|tee|cat"));
    let is_discarded = invocation.step().redirects.iter().any(|file| file == "/dev/null")
        || (!invocation.step().redirects.is_empty() && text.trim().is_empty());
    let is_runner = purposes[position].as_ref().is_some_and(|purpose| purpose.opacity == Opacity::Runner);
    let is_cut = mentions(call.output, "Output too large|truncated");
    match () {
        () if is_discarded => Ending::Hidden,
        () if is_searched || is_cut => Ending::Unclear,
        // Test runners end on a verdict, while most other tools are silent when they are content.
        () if kind == Kind::Tests
            && (text.trim().is_empty() || (is_runner && filters.iter().any(|step| step.is("head")))) =>
        {
            Ending::Hidden
        }
        () if kind != Kind::Tests
            && text.lines().all(|line| line.trim().is_empty() || line.starts_with(['>', '$'])) =>
        {
            Ending::Passed
        }
        () => Ending::Unclear,
    }
}
