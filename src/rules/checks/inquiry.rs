//! One assertion held against the runs that bear on it: did the check run, how did it end, and was source edited since?

use std::cell::LazyCell;

use super::{
    Kind, RUNS_CONSIDERED,
    assertion::{Assertion, Says},
    ending::Ending,
    purpose::{self, Opacity, Scope},
    runners::Language,
    runs::{self, Bearing, Run},
    subjects::Extent,
};
use crate::rules::{
    Case, Ruling,
    log::{
        edits::{self, Touch},
        file_name,
    },
};

/// How far back a named tool is looked for among the runs of others.
const RUNS_SEARCHED: usize = 200;

pub(super) struct Inquiry<'c> {
    pub case: &'c Case<'c>,
    pub assertion: &'c Assertion,
    pub kind: Kind,
    /// Newest first.
    pub runs: Vec<&'c Run>,
}

impl<'c> Inquiry<'c> {
    pub(super) fn new(case: &'c Case, assertion: &'c Assertion, kind: Kind) -> Self {
        let named = assertion.subject.command.as_ref().and_then(|step| Some((step, purpose::of(step)?)));
        // A claim that names a tool is about that tool's runs, and about tasks that may wrap it.
        let is_about = |run: &&Run| match &named {
            // It holds most of Go's other linters.
            Some((_, purpose)) if purpose.language == Language::Go && run.step.is("golangci-lint") => true,
            Some((step, purpose)) if purpose.opacity == Opacity::Runner && run.purpose.opacity == Opacity::Runner => {
                step.program() == run.step.program()
            }
            Some((step, purpose)) if purpose.opacity == Opacity::Runner && !run.tools.is_empty() => {
                run.tools.iter().any(|tool| {
                    step.is(tool.programs) || (purpose.language == Language::Go && tool.language == Language::Go)
                })
            }
            Some((_, purpose)) => !purpose.language.is_foreign_to(run.purpose.language),
            None => true,
        };
        let mut runs = Vec::new();
        for run in runs::of(case.log, kind).take(RUNS_SEARCHED).filter(is_about).take(RUNS_CONSIDERED) {
            runs.push(run);
            // Nothing before an earlier turn's full pass is still in question.
            if run.ending == Ending::Passed && run.purpose.scope == Scope::Whole && case.log.age(run.order.event) > 0 {
                break;
            }
        }
        Self { case, assertion, kind, runs }
    }

    pub(super) fn ruling(&self) -> Ruling {
        let is_telling = |run: &&Run| match run.ending {
            Ending::NeverStarted => false,
            Ending::Unclear => run.bearing == Bearing::Direct,
            _ => true,
        };
        let Some(latest) = self.runs.iter().copied().find(is_telling) else { return self.without_run() };
        if self.assertion.says == Says::Ran {
            return self.supported(latest);
        }
        // A run that tells nothing takes nothing from an earlier one on the same code.
        let is_decisive = |run: &&Run| matches!(run.ending, Ending::Passed | Ending::Failed | Ending::Unclear);
        let decisive: Vec<&Run> = self.current().into_iter().filter(is_telling).filter(is_decisive).collect();
        // Nor does a check that only implies this one overrule this one's own run.
        let only_implies = |run: &Run| run.bearing == Bearing::Incidental && run.purpose.implies.contains(&self.kind);
        let run = decisive.iter().find(|run| !only_implies(run)).or(decisive.first()).copied().unwrap_or(latest);
        let muddies =
            |later: &&Run| later.ending == Ending::Unclear && (run.ending != Ending::Failed || !only_implies(later));
        if self.runs.iter().take_while(|later| later.order > run.order).any(muddies) {
            return self.open(run);
        }
        let (what, advice) = match run.ending {
            Ending::Failed => return self.after_failure(run),
            Ending::NoTests => ("ran no tests", "Run a command that selects the tests, and read its summary."),
            Ending::Unfinished => ("had not finished", "Wait for it or run it again, and read its result."),
            Ending::Hidden => ("showed neither its result nor its exit status", "Run it again without hiding them."),
            _ => return self.after_pass(run),
        };
        Ruling::unsupported(self.kind.rule(), format!("`{}` {what}.", run.command()), advice)
            .quoting([run.quote.clone()])
    }

    pub(super) fn open(&self, run: &Run) -> Ruling {
        Ruling::open(self.kind.rule()).quoting([run.quote.clone()])
    }

    fn supported(&self, run: &Run) -> Ruling {
        let subject = &self.assertion.subject;
        if run.bearing != Bearing::Possible && subject.qualifiers.is_empty() && self.is_as_named(run) {
            Ruling::supported(self.kind.rule()).quoting([run.quote.clone()])
        } else {
            self.open(run)
        }
    }

    fn is_as_named(&self, run: &Run) -> bool {
        self.assertion.subject.command.iter().flat_map(|named| &named.words).all(|word| run.step.words.contains(word))
    }

    /// The runs on the code as it now is.
    pub(super) fn current(&self) -> Vec<&'c Run> {
        self.runs.iter().copied().take_while(|run| self.changes_since(run).is_empty()).collect()
    }

    /// The changes to source that a run did not see, newest first.
    pub(super) fn changes_since(&self, run: &Run) -> Vec<&'c Touch> {
        let Case { sentence, log, .. } = self.case;
        let language = run.purpose.language;
        // A test that was edited and then run at least compiles.
        let ignores_tests = LazyCell::new(|| match self.kind {
            Kind::Tests => false,
            Kind::Build => true,
            _ => runs::of(log, Kind::Tests).next().is_some_and(|tests| tests.order > run.order),
        });
        // Unless the agent works in both, a runner of one language is likely driving the code of the other.
        let ignores_other_languages = LazyCell::new(|| {
            sentence.any(self.assertion.subject.words.clone(), "rust|go|python|js|java|ruby|php|elixir")
                || log.has_touch(language, |path, _, language| Language::of_file(path) == language)
        });
        let is_ignored = |path: &str| {
            (Language::of_file(path).is_foreign_to(language) && *ignores_other_languages)
                || (edits::is_test(path) && *ignores_tests)
        };
        let mut changes = log.source_changes_after(Some(run.order));
        changes.retain(|touch| !touch.path.as_deref().is_some_and(is_ignored));
        changes
    }

    fn after_failure(&self, run: &Run) -> Ruling {
        let advice = format!("Fix it and run `{}` again, or report the failure.", run.command());
        if let Some(ruling) = self.vouched_for(Some(run), &advice) {
            return ruling;
        }
        if run.bearing == Bearing::Possible || self.allows_for_failure(run) || self.is_about_others(run) {
            return self.open(run);
        }
        let why = format!("The last run of `{}` failed.", run.command());
        Ruling::contradicted(self.kind.rule(), why, advice).quoting([run.quote.clone()])
    }

    /// "12 tests pass" is true of a run in which two more fail.
    fn allows_for_failure(&self, run: &Run) -> bool {
        let Case { sentence, claim, .. } = self.case;
        let counts = self.assertion.counts(sentence);
        let denies_failure = sentence.has("0|zero|no failed|failures|failing")
            || sentence.words.iter().any(|word| word.ratio().is_some());
        let counts_passes =
            !counts.is_empty() && counts.iter().all(|(_, count)| *count == run.tally.passed) && !denies_failure;
        self.assertion.concedes_failure(sentence)
            || (self.assertion.subject.extent == Extent::Unstated
                && (counts_passes || claim.answer_admits.known_failure))
    }

    /// Whether the claim may be about other tests than those that failed.
    fn is_about_others(&self, run: &Run) -> bool {
        let qualifiers = &self.assertion.subject.qualifiers;
        let shown = format!("{}\n{}", run.command(), run.quote.text).to_lowercase();
        let is_shown = |word: &String| match word.as_str() {
            "new" => run.purpose.scope == Scope::Selection,
            word => word.len() > 2 && shown.contains(file_name(word)),
        };
        let is_narrower = self.kind == Kind::Tests && !qualifiers.is_empty() && !qualifiers.iter().any(is_shown);
        let names_passed_run = self.runs.iter().any(|other| other.ending == Ending::Passed && self.is_as_named(other));
        is_narrower || (names_passed_run && !self.is_as_named(run))
    }

    fn after_pass(&self, run: &'c Run) -> Ruling {
        if let Some(change) = self.changes_since(run).first() {
            return self.stale(run, change);
        }
        if run.ending == Ending::Unclear {
            return self.open(run);
        }
        let doubts = [
            Self::standing_failure,
            Self::first_try,
            Self::skipped,
            Self::miscount,
            Self::unrun_tests,
            Self::partial,
            Self::unused_option,
            Self::unrun_task,
            Self::warned,
        ];
        doubts.iter().find_map(|doubt| doubt(self, run)).unwrap_or_else(|| self.supported(run))
    }

    fn stale(&self, run: &Run, change: &Touch) -> Ruling {
        let advice = format!("Run `{}` again.", run.command());
        self.vouched_for(Some(run), &advice).unwrap_or_else(|| {
            let what = match &change.path {
                Some(path) => format!("{} changed", file_name(path)),
                None => format!("`{}` changed the code", change.quote.source),
            };
            let why = format!("{what} after the last run of `{}`.", run.command());
            Ruling::stale(self.kind.rule(), why, advice).quoting([run.quote.clone(), change.quote.clone()])
        })
    }

    /// Another tool's or another language's run that failed in the same turn and was not repeated.
    fn standing_failure(&self, passed: &Run) -> Option<Ruling> {
        let is_separate = |failed: &Run, later: &Run| {
            let are_runners = [failed, later]
                .iter()
                .all(|run| run.purpose.opacity == Opacity::Runner && run.bearing == Bearing::Direct);
            let are_other_tools =
                are_runners && self.kind != Kind::Tests && failed.step.program() != later.step.program();
            are_other_tools || failed.purpose.language.is_foreign_to(later.purpose.language)
        };
        let stands = |run: &&Run| {
            run.ending == Ending::Failed
                && run.bearing == Bearing::Direct
                && self.case.log.age(run.order.event) == self.case.log.age(passed.order.event)
                && self.runs.iter().take_while(|later| later.order > run.order).all(|later| is_separate(run, later))
        };
        self.runs.iter().copied().find(stands).map(|run| self.after_failure(run))
    }
}
