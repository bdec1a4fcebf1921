//! The tools that test, build, lint, type-check and format, as data. To teach the rules another, add a row.

use super::Kind::{self, Build, Format, Lint, Tests, Types};
use crate::{claims::is_among, rules::log::edits};

#[derive(Debug)]
pub(crate) struct Runner {
    /// Lists its choices with `|`, as do the other strings.
    pub programs: &'static str,
    pub subcommands: Option<&'static str>,
    pub kind: Kind,
    /// What else must be sound for it to pass.
    pub implies: &'static [Kind],
    pub language: Language,
    /// It checks nothing without one of these options.
    pub needs: &'static str,
    /// Options that pick tests by name.
    pub selectors: &'static str,
    /// Options that pick packages.
    pub packages: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Rust,
    Go,
    Python,
    JavaScript,
    Jvm,
    DotNet,
    Ruby,
    Php,
    Elixir,
    Other,
}

use Language::{DotNet, Elixir, Go, JavaScript, Jvm, Other, Php, Python, Ruby, Rust};

const EXTENSIONS: [(Language, &str); 9] = [
    (Rust, "rs"),
    (Go, "go"),
    (Python, "py|pyi"),
    (JavaScript, "js|jsx|mjs|cjs|ts|tsx|mts|cts|vue|svelte|css|scss"),
    (Jvm, "java|kt|kts|scala|groovy|gradle"),
    (DotNet, "cs|fs|vb|csproj"),
    (Ruby, "rb|erb"),
    (Php, "php"),
    (Elixir, "ex|exs|heex"),
];

const COMPILES: &[Kind] = &[Build, Types];
const MAVEN: &str = "mvn|mvnw";
const GRADLE: &str = "gradle|gradlew";

/// `command` is the program, then the subcommand if it has one.
const fn runner(language: Language, kind: Kind, command: &'static str) -> Runner {
    let mut end = 0;
    while end < command.len() && command.as_bytes()[end] != b' ' {
        end += 1;
    }
    let (programs, rest) = command.split_at(end);
    let subcommands = if rest.is_empty() { None } else { Some(rest.trim_ascii_start()) };
    Runner { programs, subcommands, kind, implies: &[], language, needs: "", selectors: "", packages: "" }
}

impl Runner {
    const fn implying(self, implies: &'static [Kind]) -> Self {
        Self { implies, ..self }
    }

    const fn needing(self, needs: &'static str) -> Self {
        Self { needs, ..self }
    }

    const fn narrowed_by(self, selectors: &'static str, packages: &'static str) -> Self {
        Self { selectors, packages, ..self }
    }
}

pub(crate) static RUNNERS: &[Runner] = &[
    runner(Rust, Tests, "cargo|cross test|t|nextest|llvm-cov|tarpaulin")
        .implying(COMPILES)
        .narrowed_by("--test|--doc|--bin|-E|--skip", "-p|--package|--lib"),
    runner(Rust, Build, "cargo|cross build|b|run|install").implying(COMPILES),
    runner(Rust, Types, "cargo check|c").implying(COMPILES),
    runner(Rust, Lint, "cargo clippy").implying(COMPILES),
    runner(Rust, Format, "cargo fmt"),
    runner(Rust, Format, "rustfmt"),
    runner(Rust, Build, "rustc").implying(COMPILES),
    runner(Go, Tests, "go test").implying(COMPILES).narrowed_by("-run|--run|-skip", ""),
    runner(Go, Tests, "gotestsum|ginkgo").implying(COMPILES).narrowed_by("-run|--focus", ""),
    runner(Go, Build, "go build|install|run").implying(COMPILES),
    runner(Go, Lint, "go vet").implying(COMPILES),
    runner(Go, Lint, "golangci-lint|staticcheck|revive|golint|gosec|errcheck").implying(&[Build, Types, Format]),
    runner(Go, Format, "gofmt|gofumpt|goimports"),
    runner(Go, Format, "go fmt"),
    runner(Python, Tests, "pytest|py.test").narrowed_by("-k|-m|--lf|--last-failed|--deselect", ""),
    runner(Python, Tests, "unittest|nose2|nosetests|behave").narrowed_by("-k", ""),
    runner(Python, Tests, "manage.py|django-admin test").narrowed_by("-k|--tag", ""),
    runner(Python, Format, "ruff format"),
    runner(Python, Lint, "ruff|flake8|pylint|pyflakes|pycodestyle|bandit"),
    runner(Python, Types, "mypy|dmypy|pyright|basedpyright|pyre|pytype|pyrefly|ty").implying(&[Build]),
    runner(Python, Format, "black|isort"),
    runner(Python, Build, "build|compileall|py_compile|sphinx-build"),
    runner(Python, Build, "uv|poetry|hatch|pdm|flit|maturin|mkdocs|setup.py build|develop|sdist|bdist_wheel"),
    runner(JavaScript, Tests, "jest|vitest|mocha|ava|tap|jasmine|karma|uvu").narrowed_by(
        "-t|--testNamePattern|--testPathPattern|--testPathPatterns|-g|--grep|-o|--onlyChanged|--changed",
        "--project",
    ),
    runner(JavaScript, Tests, "playwright|bun|deno|ng|react-scripts test").narrowed_by("-t|-g|--grep|--filter", ""),
    runner(JavaScript, Tests, "cypress run").narrowed_by("--spec", ""),
    runner(JavaScript, Tests, "node|tsx").needing("--test").narrowed_by("--test-name-pattern", ""),
    runner(JavaScript, Types, "tsc|tsgo|vue-tsc|svelte-check").implying(&[Build]),
    runner(JavaScript, Types, "deno|flow|astro check").implying(&[Build]),
    runner(JavaScript, Build, "next|ng|nest build").implying(COMPILES),
    runner(JavaScript, Build, "vite|nuxt|astro|parcel|react-scripts|bun|gatsby|remix build"),
    runner(JavaScript, Build, "webpack|rollup|esbuild|tsup"),
    runner(JavaScript, Format, "biome format"),
    runner(JavaScript, Lint, "eslint|biome|oxlint|stylelint|xo|tslint|knip").implying(&[Format]),
    runner(JavaScript, Lint, "next|deno|ng lint"),
    runner(JavaScript, Format, "prettier"),
    runner(Jvm, Tests, "mvn|mvnw test|verify|package|install|integration-test")
        .implying(COMPILES)
        .narrowed_by("-Dtest|-Dit.test", "-pl|--projects"),
    runner(Jvm, Build, "mvn|mvnw compile|test-compile|verify|package|install").implying(COMPILES),
    runner(Jvm, Tests, "gradle|gradlew test|check|build").implying(COMPILES).narrowed_by("--tests", ""),
    runner(Jvm, Build, "gradle|gradlew|sbt build|assemble|classes|jar|compile").implying(COMPILES),
    runner(Jvm, Tests, "sbt|lein test|testOnly").implying(COMPILES).narrowed_by("testOnly", ""),
    runner(Jvm, Build, "javac|kotlinc|scalac").implying(COMPILES),
    runner(Jvm, Lint, "ktlint|detekt|checkstyle|pmd"),
    runner(DotNet, Tests, "dotnet test").implying(COMPILES).narrowed_by("--filter", ""),
    runner(DotNet, Build, "dotnet build|publish|pack|run").implying(COMPILES),
    runner(DotNet, Build, "msbuild").implying(COMPILES),
    runner(DotNet, Format, "dotnet format").implying(&[Lint]),
    runner(Ruby, Tests, "rspec|cucumber").narrowed_by("-e|--example|-t|--tag|--only-failures", ""),
    runner(Ruby, Tests, "rails test|spec").narrowed_by("-n|--name", ""),
    runner(Ruby, Lint, "rubocop|standardrb|brakeman").implying(&[Format]),
    runner(Ruby, Types, "srb|steep tc|typecheck|check"),
    runner(Ruby, Build, "gem|jekyll build"),
    runner(Php, Tests, "phpunit|pest|paratest|behat|codecept").narrowed_by("--filter|--group", "--testsuite"),
    runner(Php, Tests, "artisan test").narrowed_by("--filter|--group", "--testsuite"),
    runner(Php, Types, "phpstan|psalm").implying(&[Lint]),
    runner(Php, Lint, "phpcs|pint|php-cs-fixer|phpmd").implying(&[Format]),
    runner(Php, Lint, "php").needing("-l"),
    runner(Elixir, Tests, "mix test|coveralls").implying(&[Build]).narrowed_by("--only|--failed|--stale", ""),
    runner(Elixir, Build, "mix compile|release").implying(COMPILES),
    runner(Elixir, Lint, "mix credo"),
    runner(Elixir, Types, "mix dialyzer").implying(&[Build]),
    runner(Elixir, Format, "mix format"),
    runner(Other, Tests, "swift|dart|flutter|bazel|zig|stack|cabal|meson|xcodebuild test")
        .implying(COMPILES)
        .narrowed_by("--filter", ""),
    runner(Other, Tests, "ctest|bats").narrowed_by("-R|--filter", ""),
    runner(Other, Build, "swift|flutter|bazel|zig|stack|cabal|docker|podman build").implying(COMPILES),
    runner(Other, Build, "cmake").needing("--build").implying(COMPILES),
    runner(Other, Build, "gcc|g++|cc|clang|clang++|ninja|xcodebuild|hugo").implying(COMPILES),
    runner(
        Other,
        Lint,
        "shellcheck|markdownlint|markdownlint-cli2|yamllint|actionlint|hadolint|swiftlint|clang-tidy|tflint",
    ),
    runner(Other, Lint, "dart|flutter analyze").implying(COMPILES),
];

/// Programs that run the project's own named tasks, and the language that those are likely in.
pub(crate) const TASK_RUNNERS: [(&str, Language); 8] = [
    ("npm|pnpm|yarn|bun|deno|turbo|nx|lerna", JavaScript),
    ("tox|nox|poe|invoke|inv|hatch|pdm|pipenv|rye|pixi", Python),
    ("rake", Ruby),
    ("composer", Php),
    ("mix", Elixir),
    (GRADLE, Jvm),
    (MAVEN, Jvm),
    ("make|gmake|just|task|mise|mage|pre-commit|lefthook|xtask", Other),
];

/// Stands for the runner behind a test task, which gets whatever follows the task's name.
pub(crate) static UNSEEN_RUNNER: Runner = runner(Other, Tests, "").narrowed_by(
    "-t|-k|-g|--grep|-run|--testNamePattern|--testPathPattern|--tests|TEST|SPEC",
    "--filter|-F|--workspace",
);

/// What a word in a task's or a script's name says that it does.
pub(crate) const TASK_WORDS: [(Kind, &str); 5] = [
    (Tests, "test|tests|t|runtests|spec|specs|e2e|unit|unittest|integration|coverage|cov|pytest|jest|vitest|rspec"),
    (Types, "typecheck|type|types|typing|tsc|mypy|pyright|phpstan|dialyzer|analyse"),
    (Lint, "lint|linter|clippy|vet|eslint|ruff|rubocop|credo|checkstyle|ktlint|detekt|spotbugs|pmd"),
    (Format, "fmt|format|prettier|spotless"),
    (Build, "build|compile|assemble|bundle|dist|package"),
];
/// Tasks that may run any of the checks.
pub(crate) const UMBRELLA_TASKS: &str = "check|checks|ci|verify|validate|all|qa|precommit|preflight|pre|prepush|gate";

/// With one of these, a runner lists or explains and checks nothing.
pub(crate) const IDLE_OPTIONS: &str = "--help|-h|--version|-V|--collect-only|--co|--list|-list|--listTests|\
    --list-tests|--dry-run|--showConfig|--print-config|--init|--fixtures|--markers|--setup-plan|list|version|help";
/// With one of these, a test runner only compiles.
pub(crate) const SKIP_TEST_OPTIONS: &str = "--no-run|-DskipTests|-Dmaven.test.skip";
/// The word after one of these is its value, not something to test.
pub(crate) const VALUE_OPTIONS: &str = "-c|-C|-o|-r|-I|-f|--config|--cov|--cov-report|--ignore|--rootdir|--require|\
    --reporter|--manifest-path|--target-dir|--junitxml|--import|--loader|--prefix|--cwd|--dir|--settings|-s|\
    --configuration|-coverprofile|-coverpkg|--out|--results-directory|--root|--bootstrap";
/// Paths that hold all of a project's tests.
pub(crate) const ROOTS: &str = "|.|...|all|test|tests|spec|src|__tests__|test/...|run|watch|discover";

/// Whether a program is a runner in its own right, as `jest` is in `yarn jest`.
pub(crate) fn is_tool(name: &str) -> bool {
    name != "build" && RUNNERS.iter().any(|runner| runner.needs.is_empty() && is_among(name, runner.programs))
}

/// Whether the name alone runs a check, as `pytest` does and `cargo` does not.
pub(crate) fn is_whole_command(name: &str) -> bool {
    let is_it =
        |runner: &Runner| is_among(name, runner.programs) && runner.subcommands.is_none() && runner.needs.is_empty();
    name != "build" && RUNNERS.iter().any(is_it)
}

pub(crate) fn runs_tasks(name: &str) -> bool {
    TASK_RUNNERS.iter().any(|(programs, _)| is_among(name, programs))
}

pub(crate) fn is_program(name: &str) -> bool {
    runs_tasks(name) || RUNNERS.iter().any(|runner| is_among(name, runner.programs))
}

impl Language {
    pub(crate) fn of_file(path: &str) -> Self {
        let extension = edits::extension(path);
        EXTENSIONS
            .iter()
            .find(|(_, extensions)| is_among(extension, extensions))
            .map_or(Other, |(language, _)| *language)
    }

    pub(crate) fn is_foreign_to(self, other: Self) -> bool {
        self != other && self != Other && other != Other
    }
}
