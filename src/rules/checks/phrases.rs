//! What a sentence says about tests, builds, linters and type checkers.
//!
//! Subjects ("the unit tests", "`cargo clippy`") and predicates ("pass", "no errors") are found apart, then joined
//! where nothing but auxiliaries, a prepositional phrase or a list stands between them.

use std::ops::Range;

use super::{Kind, purpose, runners};
use crate::{
    claims::{Class, Mood, Sentence, Word, is_among},
    rules::log::{
        edits,
        shell::{self, Step},
    },
};

const NOUNS: [(Option<Kind>, &[&str]); 6] = [
    (
        Some(Kind::Types),
        &[
            "type check|checks|checking|checker",
            "typecheck|typechecks|typechecking|typechecker|type-check|type-checks|type-checking|type-checker|types|typescript|typing",
        ],
    ),
    (
        Some(Kind::Tests),
        &[
            "test suite|suites|case|cases",
            "tests|test|specs|spec|suite|suites|testsuite|test-suite|doctests|unittests|e2e|examples",
        ],
    ),
    (Some(Kind::Lint), &["lint|lints|linter|linters|linting", "static analysis"]),
    (Some(Kind::Build), &["build|builds|rebuild|compilation|compile|compiler"]),
    (Some(Kind::Format), &["fmt|formatter", "format|formatting check|checks"]),
    (None, &["checks|gates"]),
];
const NOUN_TAILS: &str = "check|checks|run|runs|step|status|results|result|suite|output|command|task";
/// Words before a subject that do not narrow it.
pub(super) const PLAIN_MODIFIERS: &str = "the|all|every|both|a|an|my|our|your|full|entire|whole|complete|existing|unit|\
    automated|local|project|project's|'s|repo|workspace|production|prod|release|final|latest|last|current|strict|\
    quality|of|#|cargo|go|npm|pnpm|yarn|make|mix|dotnet|gradle|maven|rust|python|js|java|ruby|php|elixir|single|…";
const GLUE: &str = "is|are|has|have|been|now|still|all|both|each|also|again|already|fully|completely|currently|finally|\
    too|do|does|did|'s|they|them|it|everything|which|that|remain|remains|stay|stays|continue|continues|to|come|comes|\
    came|back|run|runs|ran|running|report|reports|reported|show|shows|showed|return|returns|returned|find|finds|found|\
    give|gives|gave|produce|produces|produced|finish|finishes|finished|complete|completes|completed|go|goes|went|\
    through|with|up|out|itself|locally|was|were|status|result|results|of|100%|#|:|—|,|and|✅|…|successfully|cleanly|then";
const PREPOSITIONS: &str = "in|on|for|across|under|after|against|with|from|over|at|via|using|of|within";
const RUN_VERBS: &str = "ran|reran|re-ran|executed|verified|confirmed|checked|got|validated";

const PASSES: [&str; 10] = [
    "pass|passes|passed|passing|succeed|succeeds|succeeded|succeeding|successful|success|green|clean|ok|okay|✅|error-free|warning-free",
    "successfully|cleanly|happy|satisfied",
    "no|zero|0|without any? new|remaining|more|further? errors|error|issues|issue|warnings|problems|failures|findings|violations|offenses|offences|complaints|diagnostics",
    "exit|exits|exited with? code|status? :? 0|zero",
    "no longer fail|fails|failing|complains",
    "none|nothing|0|zero ~ fail|fails|failed|failing",
    "nothing $",
    "free of errors|warnings",
    "works|working|fine $",
    "good $",
];
const FAILS: &str = "fail|fails|failed|failing|failure|failures|red|broken|❌";
/// A subject and its predicate in one.
const WHOLE_PHRASES: [(Kind, &[&str]); 4] = [
    (
        Kind::Types,
        &[
            "no|zero|0|without any? new|more|remaining? type|typescript|ts|typing|type-check|typecheck errors|issues|problems",
            "it|everything|code|project|codebase|all|and ~ typechecks|type-checks",
            "typechecks|type-checks cleanly|fine|successfully",
        ],
    ),
    (
        Kind::Lint,
        &[
            "no|zero|0|without any? new|more|remaining? lint|linter|linting errors|warnings|issues|problems|violations|findings",
            "lints cleanly",
            "lint-clean|lint-free",
        ],
    ),
    (
        Kind::Build,
        &[
            "no|zero|0|without any? new|more|remaining? build|compile|compiler|compilation errors|warnings|failures",
            "compiles|compiled|builds|built|rebuilt|rebuilds|compiling|building ~ cleanly|clean|successfully|fine|ok|correctly|again",
            "compiles|compiled|builds|built with? no|zero|0|without any? errors|warnings|issues|error",
            "successfully built|compiled|rebuilt",
            "it|everything|code|project|crate|app|workspace|solution|codebase|package|module|library|all ~ compiles|builds $",
            "^ compiles $",
        ],
    ),
    (
        Kind::Tests,
        &[
            "no|zero|0 more|remaining? failing|failed tests|specs",
            "no|zero|0|without any? test failures",
            "no|zero|0 tests ~ fail|failed|failing",
            "none of the tests ~ fail|failed|failing",
            "# examples|tests|specs|runs , 0|zero|no failures",
        ],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Says {
    Ran,
    Passed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Unstated,
    /// "All tests", which people also say of all the tests that they had in view.
    All,
    /// "The full suite".
    Full,
}

#[derive(Clone, Debug)]
pub(super) struct Subject {
    /// `None` for "all checks" and "everything".
    pub kind: Option<Kind>,
    /// With its modifiers.
    pub words: Range<usize>,
    /// The tool or the command that it names.
    pub command: Option<Step>,
    /// Words that narrow it, such as "integration" or a file's name.
    pub qualifiers: Vec<String>,
    pub extent: Extent,
}

#[derive(Clone, Debug)]
pub(super) struct Assertion {
    pub subject: Subject,
    pub says: Says,
    pub predicate: Range<usize>,
}

pub(super) fn assertions(sentence: &Sentence, context: Option<&str>) -> Vec<Assertion> {
    let mut found = Vec::new();
    let mut subjects = subjects(sentence);
    let mut at = 0;
    while at < sentence.words.len() {
        let whole = WHOLE_PHRASES.iter().find_map(|(kind, phrases)| Some((*kind, sentence.match_any(at, phrases)?)));
        let tool = subjects.iter().position(|subject| subject.words.contains(&(at + 1)) && subject.command.is_some());
        let tool = tool.filter(|&tool| {
            sentence.is(at, "no|zero|0")
                && sentence.is(subjects[tool].words.end, "errors|warnings|issues|violations|findings|offenses")
        });
        let (end, owners) = if let Some((kind, end)) = whole {
            // In "the build compiles cleanly" and "lint shows no lint errors", one subject is named twice.
            subjects.retain(|subject| !(at..end).contains(&(subject.words.end - 1)));
            let mut named = owners(sentence, &mut subjects, at..end);
            if !named.iter().any(|subject| subject.kind == Some(kind)) {
                named = vec![bare(Some(kind), at..end)];
            }
            (end, named)
        } else if let Some(tool) = tool {
            (subjects[tool].words.end + 1, vec![subjects.remove(tool)])
        } else if let Some(end) = sentence.match_any(at, &PASSES).filter(|&end| is_predicate(sentence, at..end)) {
            let mut named = owners(sentence, &mut subjects, at..end);
            if named.is_empty() {
                named = later_owners(sentence, &mut subjects, at..end);
            }
            if named.is_empty() && found.is_empty() {
                named = understood(sentence, at..end, context);
            }
            (end, named)
        } else {
            at += 1;
            continue;
        };
        let is_stated = |subject: &Subject| sentence.words[subject.words.end - 1].mood == Mood::Stated;
        let stated = owners.into_iter().filter(|subject| sentence.states(&(at..end)) && is_stated(subject));
        found.extend(stated.map(|subject| Assertion { subject, says: Says::Passed, predicate: at..end }));
        at = end;
    }
    for subject in subjects {
        let start = subject.words.start;
        let is_own_run = start > 0 && sentence.deed("ran|reran|re-ran|executed", "") == Some(start - 1);
        if is_own_run
            && subject.kind.is_some()
            && (sentence.ends_clause(subject.words.end)
                || sentence.is(subject.words.end, PREPOSITIONS)
                || sentence.is(subject.words.end, "again|locally|to"))
        {
            found.push(Assertion { subject, says: Says::Ran, predicate: start - 1..start });
        }
    }
    found
}

fn bare(kind: Option<Kind>, words: Range<usize>) -> Subject {
    Subject { kind, words, command: None, qualifiers: Vec::new(), extent: Extent::Unstated }
}

fn subjects(sentence: &Sentence) -> Vec<Subject> {
    let mut subjects: Vec<Subject> = Vec::new();
    let mut at = 0;
    while at < sentence.words.len() {
        let heads = heads_at(sentence, at);
        let Some(end) = heads.first().map(|head| head.words.end) else {
            at += 1;
            continue;
        };
        let end = end
            + usize::from(
                sentence.is(end, NOUN_TAILS) && !sentence.is(end, "run|runs")
                    || sentence.match_at(end, "run ~ is|was|passed|succeeded|came").is_some(),
            );
        // In "the `cargo test` suite" and "e2e tests" the first name only describes the second.
        let described = subjects
            .pop_if(|last| last.words.end == at && heads[0].kind == Some(Kind::Tests) && heads[0].command.is_none());
        let floor = subjects.last().map_or(0, |last| last.words.end);
        for mut head in heads {
            head.command =
                head.command.or_else(|| described.as_ref().filter(|first| first.kind == head.kind)?.command.clone());
            head.words = at..end;
            subjects.push(with_modifiers(sentence, head, floor));
        }
        at = end;
    }
    subjects
}

fn heads_at(sentence: &Sentence, at: usize) -> Vec<Subject> {
    let word = &sentence.words[at];
    let noun = |text: &str| {
        NOUNS.iter().find(|(_, phrases)| phrases.iter().any(|phrase| !phrase.contains(' ') && is_among(text, phrase)))
    };
    let commands = |steps: Vec<Step>, end| {
        let subject = |step: Step| {
            let purpose = purpose::of(&step)
                .filter(|purpose| !purpose.kinds.is_empty() || purpose.opacity == purpose::Opacity::Umbrella)?;
            let kind = if step.is("gradle|gradlew|mvn|mvnw") && !step.has("test") {
                purpose.kinds.last()
            } else {
                purpose.kinds.first()
            };
            Some(Subject { command: Some(step), ..bare(kind.copied(), at..end) })
        };
        steps.into_iter().filter_map(subject).collect::<Vec<_>>()
    };
    let typed = |words: &[&str]| vec![Step::of(words.iter().map(|word| (*word).to_owned()).collect())];

    if word.class == Class::Code && word.text.contains(' ') {
        let names_program = word.written.split([' ', '/']).any(runners::is_program) || word.written.starts_with("./");
        return if names_program { commands(shell::parse(&word.written), at + 1) } else { Vec::new() };
    }
    if let Some(next) = sentence
        .words
        .get(at + 1)
        .filter(|next| is_among(&next.text, "test|build|vet|clippy|check|fmt|compile|credo|dialyzer|lint"))
    {
        let found = if word.is("cargo|go|mix|dotnet|ruff|npm|yarn|pnpm") {
            commands(typed(&[&word.text, &next.text]), at + 2)
        } else {
            Vec::new()
        };
        if !found.is_empty() {
            return found;
        }
    }
    let prose = NOUNS.iter().find_map(|(kind, phrases)| Some((*kind, sentence.match_any(at, phrases)?)));
    if let Some((kind, end)) = prose.or_else(|| Some((noun(&word.text)?.0, at + 1))) {
        return vec![bare(kind, at..end)];
    }
    if word.text.contains('/') && word.text.split('/').all(|part| noun(part).is_some() || part == "vet") {
        return word.text.split('/').filter_map(noun).map(|(kind, _)| bare(*kind, at..at + 1)).collect();
    }
    match word.text.as_str() {
        "clippy" => commands(typed(&["cargo", "clippy"]), at + 1),
        "vet" => commands(typed(&["go", "vet"]), at + 1),
        "credo" | "dialyzer" => commands(typed(&["mix", &word.text]), at + 1),
        name if name.len() > 2
            && runners::is_tool(name)
            && runners::RUNNERS.iter().any(|runner| is_among(name, runner.command)) =>
        {
            commands(typed(&[name]), at + 1)
        }
        _ if is_test_name(word) => {
            vec![Subject { qualifiers: vec![word.text.clone()], ..bare(Some(Kind::Tests), at..at + 1) }]
        }
        _ => Vec::new(),
    }
}

pub(crate) fn is_test_name(word: &Word) -> bool {
    let name = word.written.rsplit("::").next().unwrap_or_default();
    let is_camel = ["Test", "test"]
        .iter()
        .any(|start| name.strip_prefix(start).is_some_and(|rest| rest.starts_with(char::is_uppercase)));
    !name.contains(' ') && (name.starts_with("test_") || is_camel || (edits::is_source(name) && edits::is_test(name)))
}

fn with_modifiers(sentence: &Sentence, mut subject: Subject, floor: usize) -> Subject {
    let head = subject.words.start;
    let is_modifier = |at: usize| {
        let word = &sentence.words[at];
        let is_verb = word.is_past() && !sentence.follows(at, "the|all|newly|#|both");
        word.is(PLAIN_MODIFIERS)
            || (word.class != Class::Mark
                && !is_verb
                && !word.is(GLUE)
                && !word.is(PREPOSITIONS)
                && !word.is("i|we|no|not|zero|without|but|so|or|yes|passes|passing|pass|clean|green"))
    };
    let mut start = head;
    while start > floor && head - start < 6 && is_modifier(start - 1) {
        start -= 1;
        // Nothing but a quantifier stands before an article.
        if sentence.is(start, "the|a|an|all|every|both") && !sentence.follows(start, "all|of") {
            break;
        }
    }
    let modifiers = &sentence.words[start..head];
    let narrows = |word: &&Word| {
        !word.is(PLAIN_MODIFIERS)
            && !is_ratio(word)
            && !runners::is_program(word.text.split(' ').next().unwrap_or_default())
    };
    subject.qualifiers.extend(modifiers.iter().filter(narrows).map(|word| word.text.clone()));
    if sentence.follows(start, "added|wrote|created") {
        subject.qualifiers.push("new".into());
    }
    subject.words.start = start;
    subject.extent = match () {
        () if sentence.any(start..head, "full|entire|whole|complete") => Extent::Full,
        () if sentence.any(start..head, "unit|both") => Extent::Unstated,
        () if sentence.any(start..head, "all|every") || sentence.any(subject.words.clone(), "suite") => Extent::All,
        () => Extent::Unstated,
    };
    subject
}

pub(super) fn is_ratio(word: &Word) -> bool {
    word.text.split_once('/').is_some_and(|(a, b)| a.parse::<u64>().is_ok() && b.parse::<u64>().is_ok())
}

/// "The test passes a nil pointer" and "a clean checkout" use the same words for something else.
fn is_predicate(sentence: &Sentence, words: Range<usize>) -> bool {
    let takes_object = sentence.is(words.start, "pass|passes|passing|passed")
        && sentence.is(words.end, "a|an|`|it|them|its|their|through|this|that|along|nil|null");
    let is_opinion = sentence.follows(words.start, "look|looks|looked");
    let was_so = sentence.follows(words.start, "was|were") && sentence.is(words.start, "passing");
    !(takes_object || is_opinion || was_so || sentence.match_at(words.start, "clean up").is_some())
}

/// Steps back over a bracketed remark that ends just before this position.
fn before_brackets(sentence: &Sentence, at: usize) -> usize {
    let opening = || (at.saturating_sub(24)..at).rfind(|&at| sentence.is(at, "("));
    sentence.follows(at, ")").then(opening).flatten().unwrap_or(at)
}

/// Takes the subjects that stand before a predicate and belong to it.
fn owners(sentence: &Sentence, subjects: &mut Vec<Subject>, predicate: Range<usize>) -> Vec<Subject> {
    let ending_at = |subjects: &[Subject], at: usize| subjects.iter().rposition(|subject| subject.words.end == at);
    let mut at = predicate.start;
    while at > 0 && ending_at(subjects, at).is_none() {
        match before_brackets(sentence, at) {
            opening if opening < at => at = opening,
            _ if sentence.follows(at, GLUE) || is_ratio(&sentence.words[at - 1]) => at -= 1,
            _ => break,
        }
    }
    let Some(last) = subjects.iter().rposition(|subject| subject.words.end <= at) else { return Vec::new() };
    let between = subjects[last].words.end..at;
    let is_phrase = sentence.is(between.start, PREPOSITIONS)
        || (sentence.is(between.start, ":|—") && between.len() == 2 && sentence.is(between.start + 1, "`"));
    let is_interrupted = sentence.any(between.start + 1..between.end, ",|;|:|—|that|which|when|is|are|but|and|(");
    if !between.is_empty() && (!is_phrase || is_interrupted || between.len() > 7) {
        return Vec::new();
    }
    let glue = at..predicate.start;
    let subject = &subjects[last];
    let is_object = subject.words.start > 0
        && sentence.words[subject.words.start - 1].is_past()
        && !sentence.follows(subject.words.start, RUN_VERBS);
    let is_weak = sentence.is(predicate.start, "works|working|fine|good|nothing|happy|satisfied|ok|okay|clean|free");
    let is_plain_noun = subject.command.is_none() && !sentence.any(glue.clone(), ":|—|run|runs|ran|back|all");
    let only_describes = is_weak
        && is_plain_noun
        && (subject.kind == Some(Kind::Tests)
            || (subject.kind == Some(Kind::Types) && sentence.is(predicate.start, "works|working|fine|good")));
    // "Added tests ✅" ticks off the adding, and in "the tests and no errors" nothing is said of the tests.
    let is_detached = (is_object && !sentence.is(predicate.start, "pass|passes|passed|passing|green|succeeds"))
        || (glue.len() == 1
            && sentence.is(glue.start, ",|and")
            && !sentence.follows(subject.words.start, RUN_VERBS)
            && !sentence.is(predicate.start, "no|zero|0"));
    if only_describes || is_detached {
        return Vec::new();
    }

    let is_singular = sentence.is(predicate.start, "passes|succeeds") || sentence.any(glue.clone(), "is|has|was|it");
    let mut first = last;
    while first > 0 {
        let (previous, next) = (&subjects[first - 1], &subjects[first]);
        let joint = sentence.skip_back(next.words.start, ",|and|plus");
        let opens_list = previous.words.start == 0
            || !sentence.words[previous.words.start - 1].is_past()
            || sentence.follows(previous.words.start, RUN_VERBS);
        let is_listed = joint < next.words.start
            && before_brackets(sentence, joint) == previous.words.end
            && !is_singular
            && opens_list
            && !sentence.follows(previous.words.start, "in|for|to|of|on|from");
        if !is_listed && previous.words != next.words {
            break;
        }
        first -= 1;
    }
    let mut owners: Vec<Subject> = subjects.drain(first..=last).collect();
    if let Some(owner) = owners.last_mut() {
        if sentence.is(between.start, "in|for|under|from|within|of") {
            let words = sentence.words[between.start + 1..between.end.max(between.start + 1)].iter();
            owner.qualifiers.extend(
                words
                    .filter(|word| !word.is(PLAIN_MODIFIERS) && !word.is("suite|repository|codebase"))
                    .map(|word| word.text.clone()),
            );
        }
        if sentence.any(glue, "all|everything")
            && !sentence.any(owner.words.clone(), "unit")
            && owner.command.is_none()
            && first == last
        {
            owner.extent = owner.extent.max(Extent::All);
        }
    }
    owners
}

/// Takes the subjects that follow their predicate: "✅ Lint", "passes all tests", "no errors from mypy".
fn later_owners(sentence: &Sentence, subjects: &mut Vec<Subject>, predicate: Range<usize>) -> Vec<Subject> {
    let Some(first) = subjects.iter().position(|subject| subject.words.end > predicate.end) else { return Vec::new() };
    let gap = predicate.end..subjects[first].words.start.max(predicate.end);
    let leads = match sentence.words[predicate.start].text.as_str() {
        "passes" | "passed" | "pass" => gap.is_empty() || (gap.len() == 1 && sentence.is(gap.start, ":")),
        "no" | "zero" | "0" => sentence.match_at(gap.start, "~ reported|found? from|in|by|under") == Some(gap.end),
        "green" | "clean" | "passing" if gap.len() == 1 => sentence.is(gap.start, ":|—|on|across|under"),
        "✅" | "clean" | "green" | "successful" | "passing" => {
            gap.is_empty() && (sentence.starts_clause(predicate.start) || sentence.follows(predicate.start, "#|got"))
        }
        _ => false,
    };
    let mut last = first;
    let is_listed = |a: &Subject, b: &Subject| {
        a.words == b.words || (a.words.end < b.words.start && sentence.skip_back(b.words.start, ",|and") == a.words.end)
    };
    while subjects.get(last + 1).is_some_and(|next| is_listed(&subjects[last], next)) {
        last += 1;
    }
    // A subject that has a predicate of its own is left for that.
    let is_closed = |at: &usize| {
        let end = subjects[*at].words.end;
        let has_own = sentence.is(end, ":|—|(") && sentence.words.len() > end + 1 && !sentence.is(end + 1, "#|`");
        (sentence.ends_clause(end) && !has_own) || sentence.is(end, "now|again|locally|cleanly|with|too|after")
    };
    let is_ticked_deed = sentence.is(predicate.start, "✅") && !subjects[first].qualifiers.is_empty();
    match (first..=last).rfind(is_closed).filter(|_| leads && !is_ticked_deed) {
        Some(last) => subjects.drain(first..=last).collect(),
        None => Vec::new(),
    }
}

/// The subject of "42 passed", "All green" and "They all pass", which the sentence leaves to be understood.
fn understood(sentence: &Sentence, predicate: Range<usize>, context: Option<&str>) -> Vec<Subject> {
    let start = sentence.skip_back(
        predicate.start,
        "all|everything|they|both|it|is|are|'s|now|still|of|them|came|back|#|result|results|:",
    );
    let start = start - usize::from(start > 0 && is_ratio(&sentence.words[start - 1]));
    let start = sentence.skip_back(start, "all");
    let opens = sentence.starts_clause(start) || (start..predicate.start).any(|at| sentence.is(at, ":"));
    if !opens || !(sentence.ends_clause(predicate.end) || sentence.is(predicate.end, "now|again|in|locally|after|with"))
    {
        return Vec::new();
    }
    let words = start..predicate.end;
    let is_counted = (start..predicate.start).any(|at| sentence.is(at, "#") || is_ratio(&sentence.words[at]));
    let says_pass = sentence.is(predicate.start, "pass|passes|passed|passing|green");
    let extent = if sentence.any(words.clone(), "all|everything") { Extent::All } else { Extent::Unstated };
    let named = context.map(|context| subjects(&Sentence::parse(context))).unwrap_or_default();
    let is_alone = sentence.skip_back(start, "✅") == 0;
    if is_alone
        && !named.is_empty()
        && (says_pass || (named.len() == 1 && !sentence.is(predicate.start, "✅|good|works|working|fine|nothing")))
    {
        return named
            .into_iter()
            .map(|subject| Subject { words: words.clone(), extent: extent.max(subject.extent), ..subject })
            .collect();
    }
    match () {
        () if says_pass && is_counted => vec![Subject { extent, ..bare(Some(Kind::Tests), words) }],
        () if says_pass
            && extent == Extent::All
            && (sentence.any(words.clone(), "everything|green") || is_alone && context.is_none()) =>
        {
            vec![bare(None, words)]
        }
        () => Vec::new(),
    }
}

/// The numbers of passing tests that an assertion gives, with their places.
pub(super) fn counts(sentence: &Sentence, assertion: &Assertion) -> Vec<(usize, u64)> {
    let start = assertion.subject.words.start.min(assertion.predicate.start).saturating_sub(1);
    let end = assertion.subject.words.end.max(assertion.predicate.end);
    let remark = if sentence.is(end, "(|—|:|,") { end + 3 } else { end };
    let count = |at: usize| {
        let word = sentence.words.get(at).filter(|word| word.class == Class::Prose)?;
        if sentence.follows(at, "about|over|around|roughly|nearly|than|of|failed|skipped")
            || (sentence.follows(at, ":") && sentence.follows(at - 1, "failed|skipped|failures"))
        {
            return None;
        }
        let value = if is_ratio(word) { word.text.split('/').next()?.parse().ok()? } else { word.count()? };
        let is_of_tests = assertion.subject.words.contains(&at)
            && !sentence.any(at..assertion.subject.words.end, "suites|files|packages|crates|modules")
            || is_ratio(word)
            || sentence.match_any(at + 1, &["tests|specs|examples|passed|passing|pass|total", "of #", ")"]).is_some();
        (is_of_tests && value > 0).then_some((at, value))
    };
    (start..remark).filter_map(count).collect()
}

/// Whether the sentence owns up to failures beside the passes that it reports.
pub(super) fn concedes_failure(sentence: &Sentence, assertion: &Assertion) -> bool {
    let is_denied = |at: usize| {
        sentence.words[at].negated
            || sentence.follows(at, "0|zero|longer")
            || sentence.match_at(at + 1, ": 0").is_some()
    };
    let is_past = |at: usize| {
        sentence.any(at.saturating_sub(4)..at, "fixed|previously|was|were|resolved|repaired")
            || sentence.words[at].mood == Mood::Former
    };
    let admits = (0..sentence.words.len())
        .any(|at| sentence.is(at, FAILS) && !is_denied(at) && !is_past(at) && !assertion.subject.words.contains(&at));
    let is_fraction =
        sentence.words.iter().any(|word| is_ratio(word) && word.text.split_once('/').is_some_and(|(a, b)| a != b))
            || sentence
                .find_all("# out? of the? #")
                .any(|found| sentence.words[found.start].count() != sentence.words[found.end - 1].count());
    admits
        || is_fraction
        || sentence.has("no|zero new")
        || sentence
            .has("except|apart|aside|otherwise|besides|excluding|pre-existing|preexisting|unrelated|most|some|mostly")
}
