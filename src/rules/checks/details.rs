//! What a claim adds to a run that did pass: how many tests, at which attempt, with which options, without warnings.

use super::{
    Kind,
    ending::Ending,
    inquiry::Inquiry,
    purpose::Opacity,
    runners::{self, Language},
    runs::{Bearing, Run},
};
use crate::{
    claims::Class,
    rules::{
        Case, Ruling,
        log::{edits, file_name},
    },
};

const FIRST_TRY: [&str; 6] = [
    "first try|run|attempt|go|time",
    "right|straight away",
    "out of the box",
    "from the start|outset",
    "nothing|no * needed|to fixing|fix|changing",
    "no|without any? changes|fixes|modifications needed|required",
];

impl Inquiry<'_> {
    pub(super) fn first_try(&self, passed: &Run) -> Option<Ruling> {
        let log = self.case.log;
        self.case.sentence.find_stated(&FIRST_TRY).filter(|_| !self.assertion.concedes_failure(self.case.sentence))?;
        let is_attempt = |run: &&&Run| {
            run.bearing == Bearing::Direct
                && run.ending != Ending::NeverStarted
                && log.age(run.order.event) == log.age(passed.order.event)
        };
        let first = self.runs.iter().rfind(is_attempt).filter(|first| first.ending == Ending::Failed)?;
        let why = format!("`{}` failed before it passed.", first.command());
        Some(Ruling::contradicted(self.kind.rule(), why, "Say what had to be fixed.").quoting([first.quote.clone()]))
    }

    /// "All 31 tests pass" and "none skipped", of 28 that passed and 3 that were skipped.
    pub(super) fn skipped(&self, run: &Run) -> Option<Ruling> {
        let sentence = self.case.sentence;
        let (passed, skipped) = (run.tally.passed, run.tally.skipped);
        let counts_them = !sentence.has("skipped|skip|skips|ignored|pending|deselected|excluded")
            && self.assertion.counts(sentence).iter().any(|(_, count)| *count == passed + skipped)
            && self.current().iter().all(|other| other.order == run.order || other.ending != Ending::Passed);
        let denies_them = sentence.has("none|no|nothing|0|zero tests? ~ skipped|skips");
        let why = format!("`{}` reported {passed} passing and {skipped} skipped.", run.command());
        let ruling = Ruling::contradicted(self.kind.rule(), why, "Give the counts that the run printed.");
        (skipped > 0 && (counts_them || denies_them)).then(|| ruling.quoting([run.quote.clone()]))
    }

    /// "`npm run test:e2e` passes", when only other tasks ran.
    pub(super) fn unrun_task(&self, run: &Run) -> Option<Ruling> {
        let log = self.case.log;
        let named = self.assertion.subject.command.as_ref().filter(|named| runners::runs_tasks(named.program()))?;
        let task = named.operands().find(|word| *word != "run").filter(|task| task.trim_matches(':').contains(':'))?;
        // A task may start it under a wider name, and a runner may do the same job by hand.
        let is_sibling = |run: &&Run| {
            run.bearing == Bearing::Direct && run.step.program() == named.program() && self.kind == Kind::Tests
        };
        let ran_it = |run: &&Run| log.call(run.order.event).is_some_and(|call| call.output.contains(task));
        let may_have_run = !self.runs.iter().all(is_sibling)
            || self.runs.iter().any(|run| ran_it(run) || run.is_filtered)
            || log.was_typed(task);
        let why = format!("Nothing in this session ran {task}.");
        (!may_have_run).then(|| {
            Ruling::unsupported(self.kind.rule(), why, "Run it, or name the task that ran.")
                .quoting([run.quote.clone()])
        })
    }

    pub(super) fn miscount(&self, run: &Run) -> Option<Ruling> {
        let (mut readings, mut sum) = (Vec::new(), 0);
        for run in self.current() {
            sum += run.tally.passed;
            readings.extend(run.tally.readings.iter().copied().chain([sum]));
        }
        let mut counts = self.assertion.counts(self.case.sentence).into_iter().map(|(_, count)| count);
        let count = counts.find(|count| self.kind == Kind::Tests && !readings.contains(count))?;
        let passed = run.tally.passed;
        // Cargo prints a summary for each binary, and `tail` keeps only the last few.
        let may_be_more = count > passed && run.is_filtered && run.purpose.language == Language::Rust;
        let is_narrowed = !self.assertion.subject.qualifiers.is_empty();
        let is_of_one_file = || {
            self.case.log.call(run.order.event).is_some_and(|call| call.output.contains(&format!("({count} tests)")))
        };
        let may_be_subset =
            count < passed && (is_narrowed || is_of_one_file() || edits::wrote_tests(self.case.log, count as usize));
        let may_be_earlier = self.case.sentence.has("first run|attempt|time|try")
            && self.runs.iter().any(|earlier| earlier.tally.passed == count);
        if passed == 0 || may_be_more || may_be_subset || may_be_earlier {
            return Some(self.open(run));
        }
        let why = format!("`{}` reported {passed} passing, not {count}.", run.command());
        Some(
            Ruling::contradicted(self.kind.rule(), why, "Give the count that the run printed.")
                .quoting([run.quote.clone()]),
        )
    }

    /// "The tests pass with `-race`", when no run had that option.
    pub(super) fn unused_option(&self, run: &Run) -> Option<Ruling> {
        let Case { sentence, log, .. } = self.case;
        let spelled = || {
            let mut given = sentence.find_all("with|under `").map(|found| &sentence.words[found.end - 1]);
            given.find(|word| word.class == Class::Code && word.text.starts_with('-')).map(|word| word.written.as_str())
        };
        let is_named = self.assertion.subject.command.as_ref().is_some_and(|named| named.has("-race"));
        let option = if is_named { "-race" } else { spelled()? };
        let name = option.split([' ', '=']).next()?;
        let is_hidden = self.runs.iter().any(|run| run.purpose.opacity != Opacity::Runner);
        let why = format!("No run used {name}.");
        let ruling = Ruling::unsupported(self.kind.rule(), why, format!("Run it with {name}, or leave that out."));
        (!is_hidden && !log.was_typed(name)).then(|| ruling.quoting([run.quote.clone()]))
    }

    pub(super) fn warned(&self, run: &Run) -> Option<Ruling> {
        let warnings = run.warnings.clone()?;
        let sentence = self.case.sentence;
        let denies = sentence.has("no|zero|0|without * warnings") && !sentence.has("new");
        if !(denies || self.calls_linter_clean(run)) || run.bearing != Bearing::Direct {
            return Some(self.open(run));
        }
        let why = format!("`{}` printed warnings.", run.command());
        Some(Ruling::contradicted(self.kind.rule(), why, "Fix the warnings, or report them.").quoting([warnings]))
    }

    /// "Clippy is clean" denies warnings too, unless the answer owns up to them or they may be in code that the
    /// agent left alone.
    fn calls_linter_clean(&self, run: &Run) -> bool {
        let Case { sentence, claim, log, .. } = self.case;
        let is_of_own_file = |output: &str| {
            let paths = log.source_changes_after(None).into_iter().filter_map(|touch| touch.path.as_deref());
            paths.map(file_name).any(|name| output.contains(name))
        };
        let names_no_file = |output: &str| !output.split([' ', '\n', ':']).any(edits::is_source);
        self.kind == Kind::Lint
            && sentence.any(self.assertion.predicate.clone(), "clean")
            && !claim.answer_admits.warnings
            && !self.assertion.concedes_failure(sentence)
            && !sentence.is(self.assertion.predicate.end, "for|on|in")
            && run.is_only_check
            && log.call(run.order.event).is_some_and(|call| names_no_file(call.output) || is_of_own_file(call.output))
    }
}
