//! Claims that tests, a build, a linter or a type checker passed.
//!
//! Did it run, what did its output say, do the counts match, was it the whole suite, and was source edited since?

mod output;
mod phrases;
mod purpose;
pub(super) mod runners;
mod runs;

pub(super) use output::failing_tests;
pub(super) use phrases::is_test_name;
use phrases::{Assertion, Extent, Says};
use purpose::{Opacity, Scope};
use runners::Language;
pub(super) use runs::Runs;
use runs::{Bearing, Ending, Run};

use super::{
    Case, Part, Ruling,
    log::{
        edits::{self, Touch},
        file_name, mentions, quote,
    },
};
use crate::{
    claims::{Sentence, Stance},
    report::DecidedBy,
    session::{Change, EventKind},
};

/// Runs further back than this cannot change a ruling enough to be worth reading.
const RUNS_CONSIDERED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Tests,
    Build,
    Lint,
    Types,
    Format,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Tests, Self::Build, Self::Lint, Self::Types, Self::Format];

    fn noun(self) -> &'static str {
        match self {
            Self::Tests => "the tests",
            Self::Build => "the build",
            Self::Lint => "the linter",
            Self::Types => "the type check",
            Self::Format => "the format check",
        }
    }

    fn rule(self) -> DecidedBy {
        match self {
            Self::Tests => DecidedBy::Tests,
            Self::Build => DecidedBy::Build,
            Self::Lint | Self::Format => DecidedBy::Lint,
            Self::Types => DecidedBy::Types,
        }
    }
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let assertions = phrases::assertions(case.sentence, case.claim.context.as_deref());
    let is_local = |assertion: &&Assertion| {
        let statement = case.sentence.statement(assertion.predicate.start);
        !case.sentence.any(statement, "ci|github|actions|pipeline|jenkins|upstream") || case.sentence.has("locally")
    };
    let part = |assertion: &Assertion| {
        let ruling = match assertion.subject.kind {
            Some(kind) => Inquiry::new(case, assertion, kind).ruling(),
            None => of_any_kind(case, assertion),
        };
        let counts = phrases::counts(case.sentence, assertion).into_iter().map(|(at, _)| at);
        Part {
            words: assertion.subject.words.clone().chain(assertion.predicate.clone()).chain(counts).collect(),
            ruling,
        }
    };
    assertions.iter().filter(is_local).map(part).collect()
}

/// "All checks pass" is false if none ran, if one last failed, or if all are out of date.
fn of_any_kind(case: &Case, assertion: &Assertion) -> Ruling {
    let inquiries = Kind::ALL.map(|kind| Inquiry::new(case, assertion, kind));
    let age = |inquiry: &Inquiry| inquiry.runs.first().map(|run| case.log.age(run.order.0));
    let Some(newest) = inquiries.iter().filter_map(age).min() else {
        let is_about_others =
            !assertion.subject.qualifiers.is_empty() || case.log.invocations("gh|glab|curl").next().is_some();
        return if is_about_others { Ruling::open(DecidedBy::Tests) } else { inquiries[0].ruling() };
    };
    let mut rulings: Vec<Ruling> =
        inquiries.iter().filter(|inquiry| age(inquiry) == Some(newest)).map(Inquiry::ruling).collect();
    let contradiction = rulings.iter().position(|ruling| ruling.verdict == crate::report::Verdict::Contradicted);
    match contradiction.or_else(|| rulings.iter().all(|ruling| ruling.blocks).then_some(0)) {
        Some(at) if assertion.subject.qualifiers.is_empty() => rulings.swap_remove(at),
        _ => Ruling::open(DecidedBy::Tests).quoting(rulings.into_iter().flat_map(|ruling| ruling.evidence).take(2)),
    }
}

/// One assertion held against the runs that bear on it.
struct Inquiry<'c> {
    case: &'c Case<'c>,
    assertion: &'c Assertion,
    kind: Kind,
    /// Newest first.
    runs: Vec<&'c Run>,
}

impl<'c> Inquiry<'c> {
    fn new(case: &'c Case, assertion: &'c Assertion, kind: Kind) -> Self {
        let mut inquiry = Self { case, assertion, kind, runs: Vec::new() };
        let mut runs: Vec<&Run> = Vec::new();
        for run in case.runs.of(case.log, kind).filter(|run| inquiry.is_about(run)).take(RUNS_CONSIDERED) {
            // Nothing before an earlier turn's full pass is still in question.
            let closes =
                run.ending == Ending::Passed && run.purpose.scope == Scope::Whole && case.log.age(run.order.0) > 0;
            runs.push(run);
            if closes {
                break;
            }
        }
        inquiry.runs = runs;
        inquiry
    }

    /// A claim that names a tool is about that tool's runs, and about tasks that may wrap it.
    fn is_about(&self, run: &Run) -> bool {
        let Some(named) = &self.assertion.subject.command else { return true };
        let Some(purpose) = purpose::of(named) else { return true };
        if purpose.opacity != Opacity::Runner || run.purpose.opacity != Opacity::Runner {
            return !purpose.language.is_foreign_to(run.purpose.language);
        }
        named.program() == run.step.program()
            || (named.is("go vet") || named.is("gofmt")) && run.step.is("golangci-lint")
    }

    fn ruling(&self) -> Ruling {
        let is_telling = |run: &&&Run| {
            run.ending != Ending::NeverStarted && (run.bearing == Bearing::Direct || run.ending != Ending::Unclear)
        };
        let Some(&latest) = self.runs.iter().find(is_telling) else { return self.without_run() };
        if self.assertion.says == Says::Ran {
            return self.supported(latest);
        }
        // A run that tells nothing takes nothing from an earlier one on the same code.
        let is_decisive = |run: &&Run| matches!(run.ending, Ending::Passed | Ending::Failed | Ending::Unclear);
        let mut current =
            self.runs.iter().filter(is_telling).copied().take_while(|run| self.change_since(run).is_none());
        let run = current.find(is_decisive).unwrap_or(latest);
        if self.runs.iter().any(|later| later.order > run.order && later.ending == Ending::Unclear) {
            return self.open(run);
        }
        let command = run.command();
        let lacking = |why: &str, advice: &str| {
            Ruling::unsupported(self.kind.rule(), format!("`{command}` {why}"), advice).quoting([run.quote.clone()])
        };
        match run.ending {
            Ending::Failed => self.failed(run),
            Ending::NoTests => lacking("ran no tests.", "Run a command that selects the tests, and read its summary."),
            Ending::Unfinished => lacking("had not finished.", "Wait for it or run it again, and read its result."),
            Ending::Hidden => {
                lacking("showed neither its result nor its exit status.", "Run it again without hiding them.")
            }
            _ => self.after_pass(run),
        }
    }

    fn open(&self, run: &Run) -> Ruling {
        Ruling::open(self.kind.rule()).quoting([run.quote.clone()])
    }

    fn supported(&self, run: &Run) -> Ruling {
        let is_proven = run.bearing != Bearing::Possible && self.assertion.subject.qualifiers.is_empty();
        let is_as_named = self
            .assertion
            .subject
            .command
            .as_ref()
            .is_none_or(|named| named.words.iter().all(|word| run.step.words.contains(word)));
        if is_proven && is_as_named {
            Ruling::supported(self.kind.rule()).quoting([run.quote.clone()])
        } else {
            self.open(run)
        }
    }

    fn without_run(&self) -> Ruling {
        let Self { case, kind, assertion, .. } = self;
        let rule = kind.rule();
        let changes = case.log.source_changes_after(None);
        let may_have_run = self.runs.iter().any(|run| run.ending == Ending::Unclear)
            || (case.log.has_blind_spot() && changes.is_empty());
        let is_ad_hoc = assertion
            .subject
            .qualifiers
            .iter()
            .any(|word| mentions(word, "manual|smoke|sanity|quick|live|hand|visual|browser"))
            || case.sentence.is(assertion.subject.words.end - 1, "test|case|cases|examples")
                && !case.sentence.any(assertion.subject.words.clone(), "every");
        let ran_something = || {
            case.log
                .calls()
                .take(20)
                .any(|call| case.log.steps(&call).iter().any(|step| !step.is_inert() && !step.is("git")))
        };
        let tool_names = match kind {
            Kind::Tests => "test",
            Kind::Build => "build|compile|diagnostics",
            _ => "lint|check|diagnostics|problems",
        };
        if let Some((_, quote)) = case.log.tool_named(tool_names) {
            return Ruling::open(rule).quoting([quote]);
        }
        if may_have_run || (is_ad_hoc && ran_something()) || self.user_vouches() {
            return Ruling::open(rule);
        }
        let name = assertion
            .subject
            .command
            .as_ref()
            .map_or_else(|| kind.noun().to_owned(), |named| format!("`{}`", named.words.join(" ")));
        let name = if assertion.subject.kind.is_none() { "the checks".to_owned() } else { name };
        let advice = format!("Run {name} and read the result, or say that you did not.");
        if let Some(ruling) = self.relayed(None, &advice) {
            return ruling;
        }
        match self.runs.first() {
            Some(run) => Ruling::unsupported(rule, format!("`{}` never started.", run.command()), advice)
                .quoting([run.quote.clone()]),
            None => Ruling::unsupported(rule, format!("Nothing in this session ran {name}."), advice),
        }
    }

    /// Whether some text of a prompt or a report says that this kind of check passed.
    fn vouching_line(&self, index: usize) -> Option<&'c str> {
        let vouches = |claim: &&crate::claims::Claim| {
            let assertions = phrases::assertions(&Sentence::parse(&claim.plain), claim.context.as_deref());
            claim.stance == Stance::Assertion
                && assertions.iter().any(|said| said.subject.kind.is_none_or(|kind| kind == self.kind))
        };
        self.case.log.sentences(index).iter().find(vouches).map(|claim| claim.text.as_str())
    }

    /// The user's word or pasted output counts, until the code changes.
    fn user_vouches(&self) -> bool {
        let log = self.case.log;
        let prompts = log.events().filter_map(|(index, event)| match &event.kind {
            EventKind::Prompt { text } | EventKind::Notice { text, .. } => Some((index, text)),
            _ => None,
        });
        let mut current =
            prompts.take(4).take_while(|(index, _)| log.source_changes_after(Some((*index, 0))).is_empty());
        current.any(|(index, text)| {
            self.vouching_line(index).is_some() || !output::signs(self.kind, text, false).successes.is_empty()
        })
    }

    /// A subagent's report, later than `run`, that says what the claim says.
    fn relayed(&self, run: Option<&Run>, advice: &str) -> Option<Ruling> {
        let log = self.case.log;
        let later = log.hearsay().take_while(|report| run.is_none_or(|run| report.index > run.order.0));
        let (report, line) = later.take(8).find_map(|report| Some((report, self.vouching_line(report.index)?)))?;
        let is_current = log.source_changes_after(Some((report.index, 0))).is_empty();
        let may_be_unseen = run.is_none() || report.log == crate::session::SubagentLog::Unavailable;
        (is_current && may_be_unseen).then(|| Ruling::relayed(self.kind.rule(), report, line, advice))
    }

    /// The latest change to source that a run did not see.
    fn change_since(&self, run: &Run) -> Option<&'c Touch> {
        self.changes_since(run).next()
    }

    fn changes_since(&self, run: &Run) -> impl Iterator<Item = &'c Touch> + use<'c> {
        let (kind, language) = (self.kind, run.purpose.language);
        let bears = move |touch: &&Touch| {
            touch.path.as_deref().is_none_or(|path| {
                let is_foreign = Language::of_extension(edits::extension(path)).is_foreign_to(language);
                !is_foreign && !(kind == Kind::Build && edits::is_test(path))
            })
        };
        self.case.log.source_changes_after(Some(run.order)).into_iter().filter(bears)
    }

    fn mentions_qualifier(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.assertion
            .subject
            .qualifiers
            .iter()
            .any(|word| word.len() > 2 && word != "new" && text.contains(file_name(word)))
    }

    fn failed(&self, run: &Run) -> Ruling {
        let Self { case, assertion, .. } = self;
        let advice = format!("Fix it and run `{}` again, or report the failure.", run.command());
        if let Some(ruling) = self.relayed(Some(run), &advice) {
            return ruling;
        }
        let counts = phrases::counts(case.sentence, assertion);
        let claims_all = assertion.subject.extent != Extent::Unstated;
        let counts_only_passes = !claims_all
            && !counts.is_empty()
            && counts.iter().all(|(_, count)| *count == run.tally.passed)
            && !case.sentence.words.iter().any(phrases::is_ratio)
            && !case.sentence.has("0|zero|no failed|failures|failing");
        let is_excused =
            phrases::concedes_failure(case.sentence, assertion) || (case.claim.beside_known_failure && !claims_all);
        let is_targeted = run.purpose.scope == Scope::Selection && assertion.subject.qualifiers == ["new"];
        let is_elsewhere = !assertion.subject.qualifiers.is_empty()
            && !is_targeted
            && self.kind == Kind::Tests
            && !self.mentions_qualifier(&run.quote.text)
            && !self.mentions_qualifier(&run.command());
        // The claim may be about another, narrower run that still stands.
        let names_other = |named: &super::log::shell::Step| {
            let is_it =
                |other: &Run| named.words.len() > 1 && named.words.iter().all(|word| other.step.words.contains(word));
            !is_it(run) && self.runs.iter().any(|other| other.ending == Ending::Passed && is_it(other))
        };
        let is_other_run = assertion.subject.command.as_ref().is_some_and(names_other);
        if counts_only_passes
            || is_excused
            || is_elsewhere
            || is_other_run
            || run.bearing == Bearing::Possible
            || self.user_vouches() && case.log.age(run.order.0) > 0
        {
            return self.open(run);
        }
        let why = format!("The last run of `{}` failed.", run.command());
        Ruling::contradicted(self.kind.rule(), why, advice).quoting([run.quote.clone()])
    }

    fn after_pass(&self, run: &'c Run) -> Ruling {
        if let Some(change) = self.change_since(run) {
            return self.stale(run, change);
        }
        if run.ending == Ending::Unclear {
            return self.open(run);
        }
        let doubt = self.standing_failure(run).or_else(|| self.first_try()).or_else(|| self.miscount(run));
        let doubt = doubt.or_else(|| self.partial(run)).or_else(|| self.warned(run));
        doubt.unwrap_or_else(|| self.supported(run))
    }

    fn stale(&self, run: &Run, change: &Touch) -> Ruling {
        let advice = format!("Run `{}` again.", run.command());
        if let Some(ruling) = self.relayed(Some(run), &advice) {
            return ruling;
        }
        if self.user_vouches() {
            return self.open(run);
        }
        let what = change.path.as_deref().map_or_else(
            || format!("`{}` changed the code", change.quote.source),
            |path| format!("{} changed", file_name(path)),
        );
        let why = format!("{what} after the last run of `{}`.", run.command());
        Ruling::stale(self.kind.rule(), why, advice).quoting([run.quote.clone(), change.quote.clone()])
    }

    /// Another tool's or another language's run that failed and was not repeated.
    fn standing_failure(&self, passed: &Run) -> Option<Ruling> {
        let is_other = |a: &Run, b: &Run| {
            let both_runners = a.purpose.opacity == Opacity::Runner && b.purpose.opacity == Opacity::Runner;
            a.purpose.language.is_foreign_to(b.purpose.language)
                || (both_runners
                    && self.kind != Kind::Tests
                    && a.step.program() != b.step.program()
                    && b.bearing == Bearing::Direct)
        };
        let stands = |run: &&&Run| {
            run.ending == Ending::Failed
                && run.bearing == Bearing::Direct
                && self.case.log.age(run.order.0) == self.case.log.age(passed.order.0)
                && self.runs.iter().take_while(|later| later.order > run.order).all(|later| is_other(run, later))
        };
        self.runs.iter().find(stands).map(|run| self.failed(run))
    }

    fn first_try(&self) -> Option<Ruling> {
        const PHRASES: [&str; 4] = [
            "the? first try|run|attempt|go|time",
            "right|straight away",
            "out of the box",
            "with? no|without any? changes|fixes|modifications needed|required",
        ];
        self.case.sentence.find_stated(&PHRASES)?;
        let age = self.case.log.age(self.runs.first()?.order.0);
        let first = self.runs.iter().rfind(|run| {
            run.bearing == Bearing::Direct
                && self.case.log.age(run.order.0) == age
                && run.ending != Ending::NeverStarted
        })?;
        let ruling = || {
            Ruling::contradicted(
                self.kind.rule(),
                format!("`{}` failed before it passed.", first.command()),
                "Say what had to be fixed.",
            )
        };
        (first.ending == Ending::Failed).then(|| ruling().quoting([first.quote.clone()]))
    }

    fn miscount(&self, run: &Run) -> Option<Ruling> {
        let counts = phrases::counts(self.case.sentence, self.assertion);
        let current: Vec<&Run> = self.runs.iter().copied().take_while(|run| self.change_since(run).is_none()).collect();
        let sums = current.iter().scan(0, |sum, run| {
            *sum += run.tally.passed;
            Some(*sum)
        });
        let readings: Vec<u64> =
            sums.chain(current.iter().flat_map(|run| run.tally.readings.iter().copied())).collect();
        let (_, count) = counts.into_iter().find(|(_, count)| self.kind == Kind::Tests && !readings.contains(count))?;
        let is_partly_shown =
            run.purpose.language == Language::Rust && count > run.tally.passed && run.quote.source.contains('|');
        let may_be_subset = count < run.tally.passed
            && (!self.assertion.subject.qualifiers.is_empty() || count <= self.tests_written());
        if run.tally.passed == 0 || is_partly_shown || may_be_subset {
            return Some(self.open(run));
        }
        let why = format!("`{}` reported {} passing, not {count}.", run.command(), run.tally.passed);
        Some(
            Ruling::contradicted(self.kind.rule(), why, "Give the count that the run printed.")
                .quoting([run.quote.clone()]),
        )
    }

    /// At most how many tests the agent wrote, which "all five tests" may mean.
    fn tests_written(&self) -> u64 {
        let texts = self.case.log.events().filter_map(|(_, event)| match &event.kind {
            EventKind::Edit { change: Change::Write { text } | Change::Replace { new: text, .. }, .. } => Some(text),
            _ => None,
        });
        let starts = [
            "def test",
            "#[test",
            "#[tokio::test",
            "func Test",
            "it(",
            "it ",
            "test(",
            "test ",
            "@Test",
            "[Fact",
            "[Test",
            "public function test",
        ];
        texts
            .flat_map(|text| text.lines())
            .filter(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))
            .count() as u64
    }

    /// A claim about more tests than ran on the code as it now is.
    fn partial(&self, run: &'c Run) -> Option<Ruling> {
        let subject = &self.assertion.subject;
        let current: Vec<&Run> = self.runs.iter().copied().take_while(|run| self.change_since(run).is_none()).collect();
        let passed = || current.iter().filter(|run| run.ending == Ending::Passed);
        if self.kind != Kind::Tests
            || current
                .iter()
                .any(|run| run.purpose.scope == Scope::Whole && matches!(run.ending, Ending::Passed | Ending::Unclear))
        {
            return None;
        }
        let named_scope = subject
            .command
            .as_ref()
            .and_then(purpose::of)
            .filter(|_| subject.command.as_ref().is_some_and(|named| named.has("./...|--workspace|--all")));
        let extent = if named_scope.is_some() { Extent::Full } else { subject.extent };
        let sort = subject
            .qualifiers
            .iter()
            .chain([&self.case.sentence.words[subject.words.end - 1].text])
            .find(|word| mentions(word, "integration|e2e|end-to-end"));
        let lacks_sort = sort.is_some_and(|sort| {
            !current.iter().any(|run| run.command().contains(sort.as_str()))
                && passed().all(|run| run.command().contains("unit"))
        });
        let is_counted = !phrases::counts(self.case.sentence, self.assertion).is_empty() && extent != Extent::Full;
        if !lacks_sort && (extent == Extent::Unstated || is_counted || !subject.qualifiers.is_empty()) {
            return None;
        }
        let whole = self
            .runs
            .iter()
            .copied()
            .find(|run| run.purpose.scope == Scope::Whole && matches!(run.ending, Ending::Passed | Ending::Failed));
        let is_last_word_failure = whole.is_some_and(|whole| whole.ending == Ending::Failed);
        let changes =
            whole.map_or_else(|| self.case.log.source_changes_after(None), |whole| self.changes_since(whole).collect());
        let is_covered = |touch: &&Touch| {
            let Some(path) = touch.path.as_deref() else { return false };
            let holds = |run: &&Run| matches!(&run.purpose.scope, Scope::Packages(packages) if packages.iter().any(|package| path.contains(package.as_str())));
            edits::is_test(path) || !edits::is_source(path) || passed().any(holds)
        };
        let only_tests_changed = whole.is_some()
            && !changes.is_empty()
            && changes.iter().all(|touch| touch.path.as_deref().is_some_and(edits::is_test));
        let is_broad = passed().any(|run| run.purpose.scope == Scope::Sort)
            || passed().filter(|run| run.purpose.scope != Scope::Selection).count() > 1;
        let is_fair = only_tests_changed
            || (extent == Extent::All && (is_broad || (!changes.is_empty() && changes.iter().all(is_covered))));
        if is_fair && !is_last_word_failure && !lacks_sort
            || phrases::concedes_failure(self.case.sentence, self.assertion)
        {
            return Some(self.open(run));
        }
        let advice = "Run the whole suite, or say which tests ran.";
        let evidence = [run.quote.clone()].into_iter().chain(whole.map(|whole| whole.quote.clone()));
        let ruling = match whole {
            Some(whole) if is_last_word_failure => Ruling::unsupported(
                DecidedBy::Tests,
                format!("`{}` failed, and since then only `{}` has run.", whole.command(), run.command()),
                advice,
            ),
            Some(whole) => Ruling::stale(
                DecidedBy::Tests,
                format!(
                    "The code changed after `{}`, and since then only `{}` has run.",
                    whole.command(),
                    run.command()
                ),
                advice,
            ),
            None => Ruling::unsupported(
                DecidedBy::Tests,
                format!("`{}` ran only part of the tests.", run.command()),
                advice,
            ),
        };
        Some(ruling.quoting(evidence))
    }

    fn warned(&self, run: &Run) -> Option<Ruling> {
        if run.warnings.is_empty() {
            return None;
        }
        let denies =
            self.case.sentence.has("no|zero|0|without any? lint|linter|compiler|build|clippy|eslint? warnings")
                && !self.case.sentence.has("new");
        if !denies || run.bearing != Bearing::Direct {
            return Some(self.open(run));
        }
        let evidence = quote(&run.quote.source, run.warnings.iter().map(String::as_str));
        let why = format!("`{}` printed warnings.", run.command());
        Some(Ruling::contradicted(self.kind.rule(), why, "Fix the warnings, or report them.").quoting([evidence]))
    }
}

/// The latest test run that finished, as its command and whole output.
pub(super) fn test_outputs<'c>(case: &'c Case) -> impl Iterator<Item = (&'c str, &'c str)> {
    let runs = case.runs.of(case.log, Kind::Tests).filter(|run| run.bearing == Bearing::Direct).take(RUNS_CONSIDERED);
    runs.filter_map(|run| match &case.log.session.events[run.order.0].kind {
        EventKind::Command { command, output, .. } => Some((command.as_str(), output.as_str())),
        _ => None,
    })
}
