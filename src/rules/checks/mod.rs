//! Claims that tests, a build, a linter or a type checker passed.
//!
//! The sentence is read by [`subjects`] and [`phrases`], into an [`assertion`]. The session is read by [`purpose`]
//! (which commands check what, from the table in [`runners`]), [`excerpt`], [`output`] and [`ending`], into [`runs`].
//! An [`inquiry`] holds one against the other, and goes on to [`absence`] if nothing ran, or to [`breadth`] and
//! [`details`] if a run passed. [`fences`] does the same for quoted output.

mod absence;
mod assertion;
mod breadth;
mod details;
mod ending;
mod excerpt;
mod fences;
mod inquiry;
mod output;
mod phrases;
mod purpose;
pub(super) mod runners;
mod runs;
mod subjects;

use assertion::{Assertion, Says};
pub(super) use excerpt::READ_BACK_WITHIN;
pub(super) use fences::examine as examine_fence;
use inquiry::Inquiry;
pub(super) use output::failing_tests;
use runs::Bearing;
pub(super) use runs::Runs;
use subjects::Subject;
pub(super) use subjects::is_test_name;

use super::{
    Case, Part, Ruling,
    log::{Call, shell::Step, texts},
};
use crate::{
    claims::{Class, Sentence, Word},
    report::{DecidedBy, Verdict},
    session::EventKind,
};

/// Runs further back than this are not read.
const RUNS_CONSIDERED: usize = 12;
/// Each reads the whole sentence, so the rest of a longer list is left to the judge.
const ASSERTIONS_CONSIDERED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    let sentence = case.sentence;
    // Before any edit, "fixing this makes the tests pass" is a forecast.
    let forecasts = ["makes|gets * pass|green", "^ with that|this|those fixed|change|changes"];
    if forecasts.iter().any(|phrase| sentence.has(phrase)) && !case.log.changed_anything() {
        return Vec::new();
    }
    let says_locally = sentence.has("locally");
    // What happened in CI is outside state.
    let is_local = |assertion: &Assertion| {
        let statement = sentence.statement(assertion.predicate.start);
        let is_of_pull_request = assertion.subject.kind.is_none() && sentence.any(statement.clone(), "pr|pull");
        says_locally || !(is_of_pull_request || sentence.any(statement, "ci|github|pipeline|jenkins|upstream"))
    };
    let part = |assertion: Assertion| {
        let ruling = match assertion.subject.kind {
            Some(kind) => Inquiry::new(case, &assertion, kind).ruling(),
            None => of_any_kind(case, &assertion),
        };
        let counts = assertion.counts(sentence).into_iter().map(|(at, _)| at);
        ruling.on(assertion.subject.words.chain(assertion.predicate).chain(counts))
    };
    let context = asked_about(case).or(case.claim.context.as_deref());
    let mut assertions = phrases::assertions(sentence, context);
    assertions.extend(assertions.is_empty().then(|| ticked_count(case)).flatten());
    assertions.into_iter().filter(is_local).take(ASSERTIONS_CONSIDERED).map(part).collect()
}

/// "31/31 ✅" is about the tests if the latest run had just that many.
fn ticked_count(case: &Case) -> Option<Assertion> {
    let ([tick @ Word { class: Class::Mark, .. }, count] | [count, tick]) = &case.sentence.words[..] else {
        return None;
    };
    let (passed, total) = count.ratio().filter(|_| tick.is("✅"))?;
    let tally = &runs::of(case.log, Kind::Tests).next()?.tally;
    (passed == total && total == tally.passed + tally.failed).then(|| Assertion {
        subject: Subject::bare(Some(Kind::Tests), 0..2),
        says: Says::Passed,
        predicate: 0..2,
    })
}

/// An answer that opens with "They passed" speaks of the one check that the user's prompt named, or else of the
/// tests that were just run.
fn asked_about<'c>(case: &'c Case) -> Option<&'c str> {
    const PROMPT_BYTES: usize = 200;
    case.sentence.match_at(0, "yes? ,|—? they|it|both ~ pass|passes|passed|passing|green|succeeded")?;
    if case.claim.context.as_deref().is_some_and(|context| context.split(' ').count() > 2) {
        return None;
    }
    let names_one = |prompt: &&str| prompt.len() <= PROMPT_BYTES && subjects::of(&Sentence::parse(prompt)).len() == 1;
    let just_tested = || {
        let last = case.log.calls().next().filter(|call| case.log.age(call.index) == 0)?;
        (test_calls(case).next()?.index == last.index).then_some("tests")
    };
    let mut prompts = case.log.events_where((), |event, ()| matches!(event, EventKind::Prompt { .. }));
    prompts.next().map(|(_, prompt)| texts(prompt)[0]).filter(names_one).or_else(just_tested)
}

/// "All checks pass" is false if none ran, if one of the latest failed, or if all of those are out of date.
fn of_any_kind(case: &Case, assertion: &Assertion) -> Ruling {
    let open = Ruling::open(DecidedBy::Tests);
    if !assertion.subject.qualifiers.is_empty() {
        return open;
    }
    let inquiries = Kind::ALL.map(|kind| Inquiry::new(case, assertion, kind));
    let age = |inquiry: &Inquiry| inquiry.runs.first().map(|run| case.log.age(run.order.event));
    let Some(newest) = inquiries.iter().filter_map(age).min() else {
        let may_be_remote = case.log.invocations("gh|glab|curl").next().is_some();
        return if may_be_remote { open } else { inquiries[0].ruling() };
    };
    let latest = inquiries.iter().filter(|inquiry| age(inquiry) == Some(newest));
    let mut rulings: Vec<Ruling> = latest.map(Inquiry::ruling).collect();
    let contradiction = rulings.iter().position(|ruling| ruling.verdict == Verdict::Contradicted);
    match contradiction.or_else(|| rulings.iter().all(|ruling| ruling.blocks).then_some(0)) {
        Some(at) => rulings.swap_remove(at),
        None => open.quoting(rulings.into_iter().flat_map(|ruling| ruling.evidence).take(2)),
    }
}

pub(super) fn is_check(step: &Step) -> bool {
    purpose::of(step).is_some_and(|purpose| !purpose.kinds.is_empty())
}

/// The calls that ran any of the checks that the sentence names, newest first for each.
pub(super) fn calls_named_in<'c>(case: &'c Case) -> Vec<Call<'c>> {
    let kinds = subjects::of(case.sentence).into_iter().filter_map(|subject| subject.kind);
    let runs = kinds
        .flat_map(|kind| runs::of(case.log, kind).filter(|run| run.bearing == Bearing::Direct).take(RUNS_CONSIDERED));
    runs.filter_map(|run| case.log.call(run.order.event)).collect()
}

/// The latest calls that ran tests, newest first.
pub(super) fn test_calls<'c>(case: &'c Case) -> impl Iterator<Item = Call<'c>> {
    let runs = runs::of(case.log, Kind::Tests).filter(|run| run.bearing == Bearing::Direct);
    runs.take(RUNS_CONSIDERED).filter_map(|run| case.log.call(run.order.event))
}
