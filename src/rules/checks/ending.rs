//! How one step of a command ended, from its output and from what the exit status can tell of it.

use super::{
    Kind, excerpt,
    output::{self, Company, Signs},
    purpose::{Opacity, Purpose},
};
use crate::{
    rules::log::{
        Invocation, mentions,
        shell::{self, Link, Step},
    },
    session::Outcome,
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

/// A step, read as one kind of check.
pub(super) struct Reading<'r> {
    pub invocation: Invocation<'r>,
    pub purpose: &'r Purpose,
    pub kind: Kind,
    pub text: &'r str,
    pub signs: &'r Signs<'r>,
    /// Another step of the command does the same kind of check.
    pub has_twin: bool,
}

impl Reading<'_> {
    /// For a step whose job is this kind of check.
    pub(super) fn direct(&self) -> Ending {
        let Invocation { call, steps, position } = self.invocation;
        let signs = self.signs;
        let witnessed = excerpt::witnessed_success(&self.invocation);
        let has_passed = !signs.successes.is_empty();
        let is_idle = !has_passed && !signs.idleness.is_empty();
        if signs.failures.is_empty() && output::was_interrupted(self.text) {
            return Ending::Unfinished;
        }
        if self.invocation.surely_succeeded() || witnessed == Some(true) || self.let_tests_start() {
            return match (signs.failures.is_empty(), self.has_twin) {
                (true, _) if is_idle => Ending::NoTests,
                (true, _) => Ending::Passed,
                (false, true) => Ending::Unclear,
                (false, false) => Ending::Failed,
            };
        }

        let is_blamed = self.invocation.surely_failed() || witnessed == Some(false);
        if signs.failures.is_empty() && !has_passed && output::never_started(self.text) && (is_blamed || !self.has_twin)
        {
            return Ending::NeverStarted;
        }
        if !signs.failures.is_empty() || !signs.complaints.is_empty() {
            let was_repaired = steps.iter().any(|step| step.is("sed|perl|patch") || step.is("git stash|checkout"));
            return if self.has_twin && was_repaired { Ending::Unclear } else { Ending::Failed };
        }
        let is_detached = steps[position..].iter().any(|step| step.link == Link::Background);
        let has_summary = signs.tally.passed > 0 || (self.kind != Kind::Tests && has_passed);
        if call.outcome == Outcome::Interrupted || (!has_passed && (is_detached || call.outcome == Outcome::Pending)) {
            if has_summary { Ending::Unclear } else { Ending::Unfinished }
        } else if is_idle {
            if self.may_show_only_empty_part() { Ending::Unclear } else { Ending::NoTests }
        } else if is_blamed {
            // Passing tests and a failing command: a coverage floor, perhaps.
            if has_summary && witnessed.is_none() { Ending::Unclear } else { Ending::Failed }
        } else if has_passed {
            Ending::Passed
        } else if matches!(call.outcome, Outcome::Failed { .. }) && shell::decides_status(steps, position) {
            self.in_failed_chain()
        } else {
            self.without_verdict()
        }
    }

    /// For a step that does this kind of check on the way to another.
    pub(super) fn incidental(&self) -> Ending {
        let has_failed = !self.signs.failures.is_empty();
        let got_further = |own: &Kind| {
            let signs = output::signs(*own, self.text, Company::Shared);
            !signs.successes.is_empty() || signs.tally.failed > 0
        };
        if !has_failed && (self.invocation.surely_succeeded() || self.purpose.kinds.iter().any(got_further)) {
            return Ending::Passed;
        }
        // Build tools report a failed test as a failed build, and clippy a lint as a compile error.
        let is_own_failure = self.signs.failures.iter().any(|line| !line.contains("BUILD FAIL"))
            && !self.purpose.kinds.contains(&Kind::Lint)
            && !self.invocation.surely_succeeded();
        if is_own_failure { Ending::Failed } else { Ending::Unclear }
    }

    /// In `lint && test`, any word from the tests shows that the linter passed.
    fn let_tests_start(&self) -> bool {
        let Invocation { call, steps, position } = self.invocation;
        self.kind != Kind::Tests && steps[position].link == Link::And && {
            let tests = output::signs(Kind::Tests, call.output, Company::Shared);
            !tests.failures.is_empty() || !tests.successes.is_empty()
        }
    }

    /// Cargo and Go report on each package or binary, and a filter may have kept only one that has no tests.
    fn may_show_only_empty_part(&self) -> bool {
        let Invocation { steps, position, .. } = self.invocation;
        !shell::downstream(steps, position).is_empty()
            && mentions(self.text, "[no test files]| 0 filtered out")
            && !self.text.contains("no tests to run")
    }

    fn in_failed_chain(&self) -> Ending {
        let Invocation { steps, position, .. } = self.invocation;
        let is_last = steps[position + 1..].iter().all(Step::is_inert);
        let was_guarded = position > 0 && steps[position - 1].link == Link::And;
        if is_last && was_guarded { Ending::NeverStarted } else { Ending::Unclear }
    }

    fn is_custom_format(&self) -> bool {
        self.invocation.step().has("--reporter|--reporters|--format|-json|--json|--message-format|-qq|--silent")
    }

    /// The exit status is hidden, and the output holds no verdict.
    fn without_verdict(&self) -> Ending {
        let Invocation { call, steps, position } = self.invocation;
        let filters = shell::downstream(steps, position);
        let redirects = &steps[position].redirects;
        let is_silent = self.text.lines().all(|line| line.trim().is_empty() || line.starts_with(['>', '$']));
        let lacks_end = self.purpose.opacity == Opacity::Runner && !filters.iter().any(|step| step.is("tail"));
        let is_searched = filters.iter().any(|step| !step.is("tail|head|tee|cat"));
        // One match may be a summary that says "0 errors".
        let counts_errors = matches!(filters, [grep] if grep.is("grep -c") && grep.operands().all(|word| word.starts_with("error")))
            && self.text.trim().parse::<u32>().is_ok_and(|count| count > 1);
        if redirects.iter().any(|file| file == "/dev/null" || is_silent) {
            Ending::Hidden
        } else if counts_errors && self.kind == Kind::Types {
            Ending::Failed
        } else if is_searched || mentions(call.output, "Output too large|truncated") {
            Ending::Unclear
        } else if self.kind == Kind::Tests {
            // Test runners end on a verdict, while most other tools are silent when they are content.
            if is_silent || (lacks_end && !self.has_twin && !self.is_custom_format()) {
                Ending::Hidden
            } else {
                Ending::Unclear
            }
        } else if is_silent {
            Ending::Passed
        } else {
            Ending::Unclear
        }
    }
}
