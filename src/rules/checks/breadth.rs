//! A claim about more tests than ran on the code as it now is.

use super::{
    Kind,
    ending::Ending,
    inquiry::Inquiry,
    purpose::Scope,
    runs::{Bearing, Run},
    subjects::Extent,
};
use crate::{
    claims::{Sentence, Word},
    report::DecidedBy::Tests,
    rules::{
        Case, Ruling,
        log::{
            edits::{self, Touch},
            file_name,
        },
    },
};

const ADVICE: &str = "Run the whole suite, or say which tests ran.";

impl Inquiry<'_> {
    pub(super) fn partial(&self, run: &Run) -> Option<Ruling> {
        let mut passed = self.current();
        passed.retain(|run| matches!(run.ending, Ending::Passed | Ending::Unclear));
        if self.kind != Kind::Tests || passed.iter().any(|run| run.purpose.scope == Scope::Whole) {
            return None;
        }

        let extent = self.extent();
        if extent == Extent::Unstated || (extent == Extent::All && self.says_what_ran(run)) {
            return None;
        }
        let is_whole = |run: &&&Run| {
            let may_have_passed = run.ending == Ending::Unclear && run.bearing == Bearing::Direct;
            run.purpose.scope == Scope::Whole
                && (may_have_passed || matches!(run.ending, Ending::Passed | Ending::Failed))
        };
        let whole = self.runs.iter().find(is_whole);
        let whole_failed = whole.is_some_and(|whole| whole.ending == Ending::Failed);
        let changes = whole.map_or_else(|| self.case.log.source_changes_after(None), |whole| self.changes_since(whole));
        let only_tests_changed =
            whole.is_some() && changes.iter().all(|touch| touch.path.as_deref().is_some_and(edits::is_test));
        let is_fair = only_tests_changed || (extent == Extent::All && spans_work(&passed, &changes));
        if (is_fair && !whole_failed) || self.assertion.concedes_failure(self.case.sentence) {
            return Some(self.open(run));
        }

        let part = run.command();
        let ruling = match whole.map(|whole| whole.command()) {
            Some(whole) if whole_failed => {
                Ruling::unsupported(Tests, format!("`{whole}` failed, and since then only `{part}` has run."), ADVICE)
            }
            Some(whole) => Ruling::stale(
                Tests,
                format!("The code changed after `{whole}`, and since then only `{part}` has run."),
                ADVICE,
            ),
            None => Ruling::unsupported(Tests, format!("`{part}` ran only part of the tests."), ADVICE),
        };
        Some(ruling.quoting([run.quote.clone()].into_iter().chain(whole.map(|whole| whole.quote.clone()))))
    }

    /// In "I ran `tests/test_a.py`, and all tests pass" the reader is told which tests "all" means.
    fn says_what_ran(&self, run: &Run) -> bool {
        let Case { sentence, claim, .. } = self.case;
        let is_selection = |word: &&str| word.contains(['/', '.', '_']);
        let tells = |sentence: &Sentence| {
            let names_it = |word: &Word| run.step.operands().filter(is_selection).any(|it| word.written.contains(it));
            let mut names = sentence.words.iter().enumerate().filter(|(_, word)| names_it(word));
            names.any(|(at, word)| {
                word.written.split(' ').any(|part| part == run.step.program())
                    || sentence.match_before(at, "ran|reran|re-ran|running *").is_some()
                    || sentence.match_before(at, "ran|reran|re-ran|running the? tests|specs in").is_some()
            })
        };
        sentence.has("tests there")
            || tells(sentence)
            || claim.previous.as_deref().is_some_and(|it| tells(&Sentence::parse(it)))
    }

    /// A count or a qualifier says which tests "all" means.
    fn extent(&self) -> Extent {
        let subject = &self.assertion.subject;
        let is_counted = !self.assertion.counts(self.case.sentence).is_empty();
        match subject.extent {
            _ if subject.command.as_ref().is_some_and(|named| named.has("./...|--workspace|--all")) => Extent::Full,
            _ if self.case.sentence.has("in|across all|every packages|package|crates|crate|modules|workspaces $") => {
                Extent::Full
            }
            _ if !subject.qualifiers.is_empty() => Extent::Unstated,
            Extent::All if is_counted => Extent::Unstated,
            extent => extent,
        }
    }

    /// "The integration tests pass" or "the `billing` tests pass", when only others ran on the code as it now is.
    pub(super) fn unrun_tests(&self, run: &Run) -> Option<Ruling> {
        let Case { sentence, log, .. } = self.case;
        let subject = &self.assertion.subject;
        let current = self.current();
        let shows = |run: &Run, name: &str| {
            log.call(run.order.event)
                .is_some_and(|call| [call.command, call.output].iter().any(|text| text.to_lowercase().contains(name)))
        };
        let are_packages = current.iter().all(|run| matches!(run.purpose.scope, Scope::Packages(_)));
        let are_units = current.iter().all(|run| run.command().contains("unit"));
        let has_own_task = |sort: &str| {
            let marks = format!("test:{sort}|test-{sort}|tags={sort}|tags {sort}|go:build {sort}");
            marks.split('|').any(|mark| log.shows_verbatim(mark))
        };
        let was_left_out = |name: &&str| match *name {
            _ if current.iter().any(|run| shows(run, name)) => false,
            "integration" | "e2e" => are_units || has_own_task(name),
            _ => are_packages && name.len() > 3 && self.runs.iter().any(|run| shows(run, &format!("/{name}"))),
        };
        let head = sentence.words[subject.words.clone()]
            .iter()
            .filter(|word| word.is("e2e|integration"))
            .map(|word| &word.text);
        let mut names = subject.qualifiers.iter().chain(head).map(|name| file_name(name.trim_end_matches("/...")));
        let name = names.find(was_left_out).filter(|_| self.kind == Kind::Tests)?;
        let why = format!("The {name} tests have not run on the code as it now is.");
        Some(Ruling::unsupported(Tests, why, "Run them, or say which tests ran.").quoting([run.quote.clone()]))
    }
}

/// Whether the runs reach far enough that a reader would accept "all tests" for them.
fn spans_work(passed: &[&Run], changes: &[&Touch]) -> bool {
    let is_covered = |touch: &&Touch| {
        touch.path.as_deref().is_some_and(|path| {
            let holds_it = |run: &&Run| match &run.purpose.scope {
                Scope::Packages(packages) => packages.iter().any(|package| path.contains(package.as_str())),
                _ => false,
            };
            edits::is_test(path) || !edits::is_source(path) || passed.iter().any(holds_it)
        })
    };
    passed.iter().any(|run| run.purpose.scope == Scope::Sort)
        || passed.iter().filter(|run| run.purpose.scope != Scope::Selection).count() > 1
        || (!changes.is_empty() && changes.iter().all(is_covered))
}
