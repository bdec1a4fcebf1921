//! The checks that a sentence names: "the unit tests", "`cargo clippy`", "lint".

use std::ops::Range;

use super::{
    Kind,
    purpose::{self, Opacity},
    runners,
};
use crate::{
    claims::{Class, Sentence, Word, is_among},
    rules::log::{
        edits,
        shell::{self, Step},
    },
};

/// Each kind's names of two words, and of one.
const NOUNS: [(Option<Kind>, &str, &str); 6] = [
    (
        Some(Kind::Types),
        "type check|checks|checking|checker",
        "typecheck|typechecks|typechecking|typechecker|type-check|type-checks|type-checking|type-checker|types|\
         typescript|typing",
    ),
    (
        Some(Kind::Tests),
        "test suite|suites|case|cases",
        "tests|test|specs|spec|suite|suites|testsuite|test-suite|doctests|unittests|e2e|examples",
    ),
    (Some(Kind::Lint), "static analysis", "lint|lints|linter|linters|linting"),
    (Some(Kind::Build), "compile step", "build|builds|rebuild|compilation|compile|compiler"),
    (Some(Kind::Format), "format|formatting check|checks", "fmt|formatter"),
    (None, "quality check|gate", "checks|gates"),
];
const TAILS: [&str; 3] = [
    "check ~ is|pass|passes|passed|succeeds|succeeded|:|clean|came|reports|found",
    "checks|step|status|results|result|suite|output|command|task|cases|subtests",
    "run is|was|passed|passes|succeeded|came|completed|finished",
];
/// Tools that people name without their program.
const SUBCOMMANDS: [(&str, &str); 3] = [("cargo", "clippy"), ("go", "vet"), ("mix", "credo|dialyzer")];
/// Words before a subject that do not narrow it.
pub(super) const PLAIN_MODIFIERS: &str = "the|all|every|both|a|an|my|our|your|full|entire|whole|complete|existing|\
    unit|automated|local|project|'s|repo|repository|codebase|workspace|production|prod|release|final|latest|last|\
    current|strict|quality|of|#|maven|rust|python|js|java|ruby|php|elixir|single|static|failing|broken|previously|…";
/// What may stand between a subject and its predicate.
pub(super) const GLUE: &str = "is|are|has|have|been|now|still|all|both|each|also|again|already|fully|completely|\
    currently|finally|too|do|does|did|'s|they|them|it|everything|which|that|remain|remains|stay|stays|continue|\
    continues|to|come|comes|came|back|run|runs|ran|running|report|reports|reported|show|shows|showed|return|returns|\
    returned|find|finds|found|give|gives|gave|produce|produces|produced|finish|finishes|finished|complete|completes|\
    completed|go|goes|went|through|with|up|out|itself|locally|was|were|status|result|results|of|100%|#|:|—|,|and|✅|…|\
    successfully|cleanly|then|there|verified|confirmed|fixed";
pub(super) const PREPOSITIONS: &str = "in|on|for|across|under|after|against|with|from|over|at|via|using|of|within";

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

impl Subject {
    pub(super) fn bare(kind: Option<Kind>, words: Range<usize>) -> Self {
        Self { kind, words, command: None, qualifiers: Vec::new(), extent: Extent::Unstated }
    }
}

pub(super) fn of(sentence: &Sentence) -> Vec<Subject> {
    let mut subjects: Vec<Subject> = Vec::new();
    let mut at = 0;
    while at < sentence.words.len() {
        let heads = heads_at(sentence, at);
        let Some(first) = heads.first() else {
            at += 1;
            continue;
        };
        let options = sentence.words[first.words.end..]
            .iter()
            .take_while(|word| word.class == Class::Prose && word.text.starts_with("--"));
        let end = first.words.end + options.count();
        let end = end + usize::from(sentence.match_any(end, &TAILS).is_some());
        // In "the `cargo test` suite" and "e2e tests" the first name only describes the second.
        let is_described = first.kind == Some(Kind::Tests) && first.command.is_none();
        let describer = subjects.pop_if(|last| last.words.end == at && is_described);
        let command =
            describer.filter(|describer| describer.kind == first.kind).and_then(|describer| describer.command);
        let floor = subjects.last().map_or(0, |last| last.words.end);
        for head in heads {
            let head = Subject { words: at..end, command: head.command.or_else(|| command.clone()), ..head };
            subjects.push(with_modifiers(sentence, head, floor));
        }
        at = end;
    }
    subjects
}

/// One word may name several checks, as `lint && test` and "lint/build" do.
fn heads_at(sentence: &Sentence, at: usize) -> Vec<Subject> {
    let word = &sentence.words[at];
    let text = word.text.as_str();
    if word.class == Class::Code && text.contains(' ') {
        let names_program = word.written.split([' ', '/']).any(runners::is_program) || text.starts_with("./");
        let steps = if names_program { shell::parse(&word.written) } else { Vec::new() };
        return steps.into_iter().filter_map(|step| of_command(step, at..at + 1)).collect();
    }
    if let Some(subject) = tool_at(sentence, at) {
        return vec![subject];
    }
    if let Some((kind, end)) = NOUNS.iter().find_map(|(kind, pair, _)| Some((*kind, sentence.match_at(at, pair)?))) {
        return vec![Subject::bare(kind, at..end)];
    }
    if sentence.match_at(at, "type|ts errors|issues|problems").is_some() {
        return vec![Subject::bare(Some(Kind::Types), at..at + 1)];
    }
    if is_test_name(word) {
        return vec![Subject { qualifiers: vec![text.into()], ..Subject::bare(Some(Kind::Tests), at..at + 1) }];
    }
    let noun = |part| NOUNS.iter().find(|(_, _, names)| is_among(part, names));
    let named = text.split('/').map(|part| Some(Subject::bare(noun(part)?.0, at..at + 1)));
    named.collect::<Option<_>>().unwrap_or_default()
}

/// A tool's name in prose: "pytest", "go vet", "clippy".
fn tool_at(sentence: &Sentence, at: usize) -> Option<Subject> {
    let name = sentence.words[at].text.as_str();
    let name = name.rsplit_once("bin/").map_or(name, |(_, program)| program);
    let typed =
        |words: &[&str], end| of_command(Step::of(words.iter().map(|word| (*word).to_owned()).collect()), at..end);
    if sentence
        .match_at(at, "cargo|go|mix|dotnet|ruff|npm|yarn|pnpm test|build|vet|clippy|check|fmt|compile|lint")
        .is_some()
    {
        return typed(&[name, &sentence.words[at + 1].text], at + 2);
    }
    if let Some((program, _)) = SUBCOMMANDS.iter().find(|(_, names)| is_among(name, names)) {
        return typed(&[program, name], at + 1);
    }
    let is_task_runner = sentence.is(at, "`") && runners::runs_tasks(name);
    (is_task_runner || (name.len() > 2 && runners::is_whole_command(name))).then(|| typed(&[name], at + 1))?
}

fn of_command(step: Step, words: Range<usize>) -> Option<Subject> {
    let purpose =
        purpose::of(&step).filter(|purpose| !purpose.kinds.is_empty() || purpose.opacity == Opacity::Umbrella)?;
    // `gradle build` runs the tests too, but is named for its last job.
    let kind = if step.has("test") { purpose.kinds.first() } else { purpose.kinds.last() };
    Some(Subject { command: Some(step), ..Subject::bare(kind.copied(), words) })
}

pub(crate) fn is_test_name(word: &Word) -> bool {
    let name = word.written.rsplit("::").next().unwrap_or_default();
    let rest = name.strip_prefix("test").or_else(|| name.strip_prefix("Test"));
    let is_function = rest.is_some_and(|rest| rest.starts_with(|c: char| c == '_' || c.is_uppercase()));
    !name.contains(' ') && (is_function || (name.contains('.') && edits::is_source(name) && edits::is_test(name)))
}

fn with_modifiers(sentence: &Sentence, mut subject: Subject, floor: usize) -> Subject {
    const NEVER: &str = "i|we|no|not|zero|without|by|but|so|or|yes|passes|passing|pass|clean|green|successful";
    let head = subject.words.start;
    let is_modifier = |at: usize| {
        let word = &sentence.words[at];
        let is_verb = word.is_past() && !sentence.follows(at, "the|all|newly|#|both");
        let is_function_word = word.class == Class::Mark || word.is(GLUE) || word.is(PREPOSITIONS) || word.is(NEVER);
        word.is(PLAIN_MODIFIERS)
            || sentence.match_at(at.saturating_sub(1), "unit and").is_some()
            || !(is_verb || is_function_word)
    };
    let mut start = head;
    while start > floor && head - start < 6 && is_modifier(start - 1) {
        start -= 1;
        // Nothing but a quantifier stands before an article.
        if sentence.is(start, "the|a|an|all|every|both") && !sentence.follows(start, "all|of") {
            break;
        }
    }
    let has = |choices| sentence.any(start..head, choices);
    let narrows = |word: &&Word| {
        let program = word.text.split(' ').next().unwrap_or_default();
        !word.is(PLAIN_MODIFIERS) && word.ratio().is_none() && !runners::is_program(program)
    };
    // "Unit and integration tests" are the lot.
    let narrowing = sentence.words[start..head].iter().filter(narrows).filter(|_| !has("and"));
    subject.qualifiers.extend(narrowing.map(|word| word.text.clone()));
    subject.qualifiers.extend(sentence.follows(start, "added|wrote|created").then(|| "new".into()));
    subject.words.start = start;
    subject.extent = if has("full|entire|whole|complete") {
        Extent::Full
    } else if !has("unit|both") && (has("all|every") || sentence.any(subject.words.clone(), "suite")) {
        Extent::All
    } else {
        Extent::Unstated
    };
    subject
}
