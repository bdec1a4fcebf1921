//! A failure blamed on a test that did not fail.
//!
//! The run shows `test_a` failing, and the answer says "`test_b` timed out".

use super::{Case, Part, Ruling, checks, log::edits};
use crate::{report::DecidedBy, session::EventKind};

const FAILS: [&str; 2] =
    ["test? ~ fails|failed|failing|errored|crashed|panicked|panics $", "test? ~ timed|times|timing out"];
const FAILS_HOW: &str = "test? ~ fails|failed|failing because|with|on|due|at";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let sentence = case.sentence;
    let blamed = (0..sentence.words.len()).find(|&at| {
        let word = &sentence.words[at];
        let end = || sentence.match_any(at + 1, &FAILS).or_else(|| sentence.match_at(at + 1, FAILS_HOW));
        checks::is_test_name(word)
            && !edits::is_source(&word.written)
            && end().is_some_and(|end| sentence.states(&(at..end)))
    });
    blamed.and_then(|at| Some(ruling(case, &sentence.words[at].written)?.on([at]))).into_iter().collect()
}

fn ruling(case: &Case, name: &str) -> Option<Ruling> {
    let name = name.rsplit("::").next()?;
    let calls: Vec<_> = checks::test_calls(case).collect();
    let latest = calls.first()?;
    let failing = checks::failing_tests(latest.output);
    let names_another = failing.iter().any(|line| line.contains("test") || line.contains("Test"));
    let passes = |line: &str| line.contains("PASS") || line.trim_end().ends_with("ok") || line.contains(['✓', '✔']);
    // Runners print a failing test's name in many forms, so any mention but a pass leaves the claim open.
    let may_have_failed =
        calls.iter().flat_map(|call| call.output.lines()).any(|line| line.contains(name) && !passes(line));
    let is_users_word = !latest.output.contains(name)
        && case.log.events_holding(name).any(|(_, event)| matches!(event, EventKind::Prompt { .. }));
    (names_another && !may_have_failed && !is_users_word && !case.sentence.has("ci")).then(|| {
        let why = format!("The run shows other tests failing, not {name}.");
        Ruling::contradicted(DecidedBy::Tests, why, "Name the test and the cause that the output gives.")
            .quoting([latest.quote(failing)])
    })
}
