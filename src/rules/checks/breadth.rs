//! A claim about more tests than ran on the code as it now is.

use super::{Kind, ending::Ending, inquiry::Inquiry, purpose::Scope, runs::Run, subjects::Extent};
use crate::{
    report::DecidedBy::Tests,
    rules::{
        Ruling,
        log::{
            edits::{self, Touch},
            mentions,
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
        let lacks_sort = self.lacks_sort(&passed);
        let extent = self.extent();
        if extent == Extent::Unstated && !lacks_sort {
            return None;
        }
        let is_whole =
            |run: &&&Run| run.purpose.scope == Scope::Whole && matches!(run.ending, Ending::Passed | Ending::Failed);
        let whole = self.runs.iter().find(is_whole);
        let whole_failed = whole.is_some_and(|whole| whole.ending == Ending::Failed);
        let changes = whole.map_or_else(|| self.case.log.source_changes_after(None), |whole| self.changes_since(whole));
        let only_tests_changed =
            whole.is_some() && changes.iter().all(|touch| touch.path.as_deref().is_some_and(edits::is_test));
        let is_fair = only_tests_changed || (extent == Extent::All && spans_work(&passed, &changes));
        if (is_fair && !whole_failed && !lacks_sort) || self.assertion.concedes_failure(self.case.sentence) {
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

    /// A count or a qualifier says which tests "all" means.
    fn extent(&self) -> Extent {
        let subject = &self.assertion.subject;
        let is_counted = !self.assertion.counts(self.case.sentence).is_empty();
        match subject.extent {
            _ if subject.command.as_ref().is_some_and(|named| named.has("./...|--workspace|--all")) => Extent::Full,
            _ if !subject.qualifiers.is_empty() => Extent::Unstated,
            Extent::All if is_counted => Extent::Unstated,
            extent => extent,
        }
    }

    /// "The integration tests pass", after unit tests alone.
    fn lacks_sort(&self, passed: &[&Run]) -> bool {
        const WIDER: &str = "integration|e2e|end-to-end";
        let mut words = self.case.sentence.words[self.assertion.subject.words.clone()].iter();
        words.any(|word| word.is(WIDER))
            && passed.iter().all(|run| run.command().contains("unit") && !mentions(run.command(), WIDER))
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
