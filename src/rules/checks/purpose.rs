//! What a shell step checks, and how much of the project.

use super::{
    Kind,
    runners::{self, Language, Runner},
};
use crate::{
    claims::is_among,
    rules::log::{edits, file_name, shell::Step},
    session::UNNAMED_COMMAND,
};

#[derive(Clone, Debug)]
pub(super) struct Purpose {
    /// What it checks for certain.
    pub kinds: Vec<Kind>,
    /// What else must be sound for it to pass.
    pub implies: Vec<Kind>,
    pub opacity: Opacity,
    pub language: Language,
    pub scope: Scope,
}

/// How much the command line tells of what really runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opacity {
    Runner,
    /// The project's own task or script, or git with its hooks: the output may show more.
    Task,
    /// Any other program.
    Program,
    /// A task such as `make ci`, which may run any check and show nothing.
    Umbrella,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Whole,
    /// A task for one sort of test, such as `test:unit`.
    Sort,
    Packages(Vec<String>),
    /// Single files, or tests picked by name.
    Selection,
}

pub(super) fn of(step: &Step) -> Option<Purpose> {
    if step.is_inert() || step.has(runners::IDLE_OPTIONS) || (step.is("make|just") && step.has("-n")) {
        return None;
    }
    if step.is("gh pr|run") {
        return Some(Purpose { opacity: Opacity::Program, ..task(&[], Language::Other) });
    }
    if step.is("git commit|push") || step.is(UNNAMED_COMMAND) {
        return Some(task(&[], Language::Other));
    }
    of_runner(step).or_else(|| of_task(step)).or_else(|| of_script(step))
}

fn subcommand<'s>(step: &'s Step, runner: &Runner) -> Option<&'s str> {
    let names = runner.subcommands?;
    // Build tools take several goals in a row. Gradle's may carry a module, and `-x` leaves one out.
    let takes_goals = runner.language == Language::Jvm || step.is("xcodebuild");
    let goals = step.words.windows(2).filter(|pair| pair[0] != "-x" && !pair[1].starts_with('-'));
    let mut goals = goals.map(|pair| pair[1].as_str()).take(if takes_goals { usize::MAX } else { 1 });
    let ends_module = |c: char| c == ':' || (c == '/' && step.is("sbt"));
    goals.find(|goal| is_among(goal.rsplit(ends_module).next().unwrap_or(goal), names))
}

pub(super) fn skips_tests(step: &Step) -> bool {
    (step.has(runners::SKIP_TEST_OPTIONS)
        && !step.words.iter().any(|word| is_among(word, "-DskipTests=false|-Dmaven.test.skip=false")))
        || (step.is("gradle|gradlew") && step.words.windows(2).any(|pair| pair == ["-x", "test"]))
        || (step.is("go") && step.has("-c"))
}

fn of_runner(step: &Step) -> Option<Purpose> {
    let fits = |runner: &&Runner| {
        step.is(runner.programs)
            && (runner.needs.is_empty() || step.has(runner.needs))
            && (runner.subcommands.is_none() || subcommand(step, runner).is_some())
    };
    let mut matches = runners::RUNNERS.iter().filter(fits);
    let runner = matches.next()?;
    let mut kinds = vec![runner.kind];
    if runner.language == Language::Jvm {
        kinds.extend(matches.map(|runner| runner.kind).chain(named_kinds(&step.operands().collect::<Vec<_>>())));
    }
    if skips_tests(step) {
        kinds.retain(|kind| *kind != Kind::Tests);
    }
    // A program that is run must compile, but may fail for reasons of its own.
    if step.is("cargo|go|dotnet run|install") {
        kinds.clear();
    }
    let opacity = if runner.language == Language::Jvm { Opacity::Task } else { Opacity::Runner };
    let scope = scope(step, runner, subcommand(step, runner));
    Some(Purpose { kinds, implies: runner.implies.to_vec(), opacity, language: runner.language, scope })
}

fn of_task(step: &Step) -> Option<Purpose> {
    const NOT_TASKS: &str = "install|i|add|remove|uninstall|update|require|view|info|ls|why|init|config|deps.get";
    let listed = runners::TASK_RUNNERS.iter().find(|(programs, _)| step.is(programs)).map(|(_, language)| *language);
    let language = listed.or_else(|| step.is("cargo xtask|make").then_some(Language::Other))?;
    let own = step.arguments().iter().map(String::as_str).take_while(|word| *word != "--");
    let mut names: Vec<&str> = own.filter(|word| !word.starts_with('-') && !word.contains(['=', '/'])).collect();
    if names.first().is_some_and(|name| is_among(name, NOT_TASKS)) || step.is("npm ci") {
        return None;
    }
    names.retain(|name| !is_among(name, "run|run-script|r|task") && name.parse::<u32>().is_err());
    let mut purpose = task(&names, language);
    if names.is_empty() && step.is("make|gmake|just|task") {
        purpose.kinds.push(Kind::Build);
    } else if names.is_empty() && step.is("tox|nox|rake") {
        purpose.kinds.push(Kind::Tests);
    } else if step.is("pre-commit|lefthook") {
        purpose.kinds = vec![Kind::Lint];
        purpose.implies = vec![Kind::Format];
        purpose.opacity = Opacity::Task;
    }
    if purpose.kinds.contains(&Kind::Tests) && purpose.scope == Scope::Whole {
        let forwarded = step.arguments().iter().skip_while(|word| *word != "--").nth(1);
        let picks_by_name = forwarded.is_some_and(|word| !word.starts_with('-') && !word.contains('/'));
        purpose.scope = if picks_by_name { Scope::Selection } else { scope(step, &runners::UNSEEN_RUNNER, None) };
    }
    Some(purpose)
}

/// `./scripts/test.sh`, `python run_tests.py`, and any other program of the project's.
fn of_script(step: &Step) -> Option<Purpose> {
    let is_interpreted = step.is("python|node|ruby|php|tsx|ts-node|perl|elixir");
    let script = if is_interpreted {
        step.operands().find(|word| edits::is_source(word) && !word.contains(' '))?
    } else {
        step.program()
    };
    if step.is("git|gh|curl|wget|pip|pip3|apt|apt-get|brew")
        || (!is_interpreted && runners::is_program(script) && !step.is("docker"))
    {
        return None;
    }
    let (name, extension) =
        (file_name(script).rsplit_once('.').map_or(file_name(script), |(name, _)| name), edits::extension(script));
    let mut names = vec![name];
    names.extend(step.operands().take(2).filter(|word| !is_interpreted && !word.contains(['/', '.', ' '])));
    let purpose = task(&names, Language::of_file(script));
    // `ci.sh` and `bin/verify` are named for their job, while `tool check` may check anything.
    let is_named_for_it =
        task(&[name], Language::Other).opacity == Opacity::Umbrella || extension == "sh" || !purpose.kinds.is_empty();
    Some(if is_named_for_it { purpose } else { Purpose { opacity: Opacity::Program, ..purpose } })
}

fn name_parts(names: &[&str]) -> Vec<String> {
    let mut parts = Vec::new();
    for name in names {
        let spaced: String =
            name.chars().flat_map(|c| [if c.is_uppercase() { ' ' } else { '\0' }, c]).filter(|c| *c != '\0').collect();
        parts.extend(spaced.to_lowercase().split(|c: char| !c.is_alphanumeric()).map(str::to_owned));
    }
    parts
}

/// The checks that task names speak of. In `test:types` and `build:test` the more particular word wins.
pub(super) fn named_kinds(names: &[&str]) -> Vec<Kind> {
    let kind_of = |name: &&str| {
        let parts = name_parts(&[name]);
        let is_python = |part: &str| part.strip_prefix("py").is_some_and(|version| version.parse::<u32>().is_ok());
        let speaks_of = |words| parts.iter().any(|part| is_among(if is_python(part) { "pytest" } else { part }, words));
        runners::TASK_WORDS.iter().find(|(_, words)| speaks_of(words)).map(|(kind, _)| *kind)
    };
    names.iter().filter_map(kind_of).collect()
}

fn task(names: &[&str], language: Language) -> Purpose {
    let kinds = named_kinds(names);
    let parts = name_parts(names);
    let has_part = |words| parts.iter().any(|part| is_among(part, words));
    let is_umbrella = kinds.is_empty() && has_part(runners::UMBRELLA_TASKS);
    let implies = match kinds.first() {
        Some(Kind::Types) => vec![Kind::Build],
        Some(Kind::Lint) => vec![Kind::Format],
        _ => Vec::new(),
    };
    let opacity = if is_umbrella { Opacity::Umbrella } else { Opacity::Task };
    let scope = if has_part("unit|integration|e2e|smoke|fast|quick") { Scope::Sort } else { Scope::Whole };
    Purpose { kinds, implies, opacity, language, scope }
}

/// `backend/tests` and `App.Tests.csproj` hold all the tests of a project.
fn is_test_folder(path: &str) -> bool {
    let name = file_name(path).trim_end_matches(".csproj");
    is_among(name, "test|tests|spec|__tests__") || name.ends_with(".Tests")
}

fn scope(step: &Step, runner: &Runner, subcommand: Option<&str>) -> Scope {
    let excludes = step.words.iter().any(|word| word.starts_with("not "));
    if step.has("--shard") || (!runner.selectors.is_empty() && step.has(runner.selectors) && !excludes) {
        return Scope::Selection;
    }
    let takes_names = matches!(runner.language, Language::Rust | Language::JavaScript | Language::Python);
    let mut packages: Vec<String> = subcommand
        .and_then(|goal| goal.rsplit_once([':', '/']))
        .map(|(module, _)| module.replace(':', "/"))
        .into_iter()
        .collect();
    for pair in step.words.windows(2) {
        let (before, word) = (pair[0].as_str(), pair[1].as_str());
        let path = word.trim_start_matches("./").trim_end_matches('/');
        let is_option = before.starts_with('-')
            && !before.contains('=')
            && !is_among(before, "--|-q|-v|-x|-vv|--release|--lib|--run");
        let is_root = is_among(path, runners::ROOTS)
            || (!is_among(before, runner.packages) && is_test_folder(path))
            || step.folder.as_deref() == Some(path)
            || edits::extension(path) == "sln";
        if is_among(before, runner.packages) && !word.starts_with('-') && before != "--lib" {
            packages.push(path.into());
        } else if word.starts_with(['-', '$']) || word.contains(['=', '*']) || is_root || Some(word) == subcommand {
            // Neither a path nor a name.
        } else if word.contains("::") || edits::is_source(word.split(':').next().unwrap_or(word)) {
            if !is_among(before, runners::VALUE_OPTIONS) || before == "-s" {
                return Scope::Selection;
            }
        } else if word.contains('/') && !is_among(before, runners::VALUE_OPTIONS) {
            packages.push(path.trim_end_matches("/...").into());
        } else if takes_names && !is_option {
            return Scope::Selection;
        }
    }
    if packages.is_empty() {
        if excludes || step.has("--lib|-short|--testsuite|--ignore|--ignore-glob|--testPathIgnorePatterns") {
            Scope::Sort
        } else {
            Scope::Whole
        }
    } else {
        Scope::Packages(packages)
    }
}
