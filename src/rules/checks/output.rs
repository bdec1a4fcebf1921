//! What a runner's output says: the lines that mark failure and success, and its counts.

use super::Kind;
use crate::{claims::is_among, pattern::Pattern, rules::log::mentions};

const KEPT_LINES: usize = 24;
const KEPT_SUMMARIES: usize = 8;

/// A pattern for the start of a line, after any name that a task runner or a container puts there.
macro_rules! line {
    ($($alternatives:literal),+) => {
        Pattern::new(concat!(
            r"^(?:\[[\w:@/ -]+\] |[\w@/-]+[: ][\w:-]+: |[\w.-]+ +\| )?[ \t]*(?:", $($alternatives),+, ")"
        ))
    };
}

static TESTS_FAILED: Pattern = line!(
    r"(?:--- |=== )?FAIL(?:ED|URES?|URES!|ED!)?(?:[ \t:]|$)|Failed! |test result: FAILED|test \S+ \.\.\. FAILED|",
    r"\S+::\S+ (?:FAILED|ERROR)|ERROR (?:collecting )?\S+\.py|!+ Interrupted|ERRORS!|not ok \d|panic: |",
    r"error: test (?:run )?failed|Test Run Failed|There (?:were|are) (?:failing tests|test failures)|",
    r"\S+ > .* FAILED$|● .* ›|● Test suite failed|rspec \./|\(fail\) |evaluation failed|---- \S+ stdout|",
    r"(?:[Ss]ome )?[Tt]ests? (?:failed|FAILED)|(?:✕|✗) \S|TOTAL: [1-9]\d* FAILED|✖ +[1-9]\d* of \d+ failed|",
    r#"\{.*"Action":"fail"|Executed \d+ out of .* [1-9]\d* fails? |nox > Session \S+ failed|Failed: +\S+#test|"#,
    r"\d+ scenarios? \([1-9]\d* failed|\d+% tests passed, [1-9]|.*Fatal Python error: "
);
static TESTS_PASSED: Pattern = line!(
    r"ok[ \t]+\S+[ \t]+(?:\(cached\)|[\d.]+s)|PASS(?:ED)?(?:[ \t]|$)|--- PASS|OK(?: \(.*\))?$|test result: ok|",
    r"Test Run Successful|Passed! |(?:✓ |✅ )?[Aa]ll (?:\d+ )?(?:tests|specs) passed|100% tests passed|congratulations"
);
static NO_TESTS: Pattern = Pattern::new(concat!(
    r"[Nn]o tests? (?:ran|to run|(?:files? |were )?found|executed|matches|is available|specified)|\[no test files\]|",
    r"collected 0 items|No examples found|running 0 tests|:test (?:NO-SOURCE|SKIPPED)|Tests are skipped"
));
static SUMMARY: Pattern = line!(
    r"(?:=+ |# |ℹ |✓ |✔ |✖ |✗ |✅ |❌ )?(?:",
    r"\d+(?:/\d+)? (?:tests? |specs? )?(?:[Pp]ass|[Ff]ail|skip|deselect|errors? in|example|tests?,|doctest|runs,|specs,|completed)|",
    r"(?:test result|Tests? run|[Tt]ests|Test Suites|Test summary|Total tests|Passed|Failed|Results?|Summary)[:!] .*\d|",
    r"(?:Tests|Test Files|Summary|DONE) +[\d\[]|(?:pass|fail|tests) \d+$|OK \(\d|FAILED \(|Ran \d+ test|",
    r"(?:ok|FAILED) \| \d|Executed \d+ test)"
);
static COUNT: Pattern = Pattern::new(r"(?:\b([A-Za-z]+)(?::? +|=))?(\d+)(?:/(\d+))?(?: ([A-Za-z]+)(?: ([a-z]+))?)?");

// These three are verdicts, which stand even beside a zero exit status.
static BUILD_FAILED: Pattern = Pattern::new(concat!(
    r": error (?:CS|MSB|NU|FS)\d|^error(?:\[E\d+\]|: could not compile)|BUILD FAIL|Build FAILED|Build failed|",
    r"COMPILATION ERROR|Failed to compile|error during build|compiled with [1-9]\d* error|^== Compilation error|",
    r"^\*\* \((?:Compile|Syntax|TokenMissing)Error\)|\[build failed\]|ERROR: failed to (?:solve|build)|^ERROR Backend"
));
static TYPES_FAILED: Pattern = Pattern::new(concat!(
    r"error TS\d|^Found [1-9]\d* errors? in |^[1-9]\d* errors?, \d+ warning|\[ERROR\] Found [1-9]|",
    r"^(?:Total e|E)rrors: [1-9]|svelte-check found [1-9]\d* error|^[1-9]\d* errors? found"
));
static LINT_FAILED: Pattern = Pattern::new(concat!(
    r"^Found [1-9]\d* errors?\.|\([1-9]\d* errors?, \d+ warnings?\)|, [1-9]\d* remaining\)|^[1-9]\d* issues?:|",
    r"[1-9]\d* offenses? detected(?:$|, \d+ offenses? autocorrectable)|FOUND [1-9]\d* ERROR|\.\.\.Failed$|too many warnings"
));
/// A single complaint, which counts where the exit status is hidden.
static DIAGNOSTIC: Pattern = Pattern::new(concat!(
    r"^(?:vet: )?[\w./-]+\.go:\d+:\d+: |^[\w./-]+:\d+(?::\d+)?:? (?:(?:fatal )?error|[A-Z]{1,4}\d{3,4}:? |[CWEF]: )|",
    r"^error: |^ +\d+:\d+ +error |^\[ERROR\] |^e: |^ERROR in |\^-+\^? SC\d|found [1-9]\d* [a-z ]*(?:issue|warning|sugg)|",
    r"^ *(?:Error|ERROR|error)[: ]|(?:^|\s)[1-9]\d* (?:errors?|violations?)\b|^(?:Lint|Linting|Type check|Compilation) failed"
));
static MISFORMATTED: Pattern = Pattern::new(
    r"^Diff in |^[Ww]ould reformat|would be reformatted|Code style issues found|--check-formatted$|error WHITESPACE",
);
static CHECK_PASSED: Pattern = Pattern::new(concat!(
    r"^ *Finished .* in |BUILD SUCCESS|Build succeeded|[Cc]ompiled successfully|built in \d|All checks passed|^0 issues|",
    r"^Success: no issues|^0 errors|^Found 0 errors|no offenses detected|No errors|found no issues|No ESLint warnings|",
    r"No fixes applied|rated at 10\.00|^Generated \w+ app|passed successfully|already formatted|\.\.\.Passed$|",
    r"would be left unchanged|use Prettier code style|Successfully built|No syntax errors"
));
/// Said by a task runner or an interpreter, about whatever it ran.
static ABORTED: Pattern = Pattern::new(concat!(
    r"^(?:g?make(?:\[\d+\])?: \*\*\*|npm (?:ERR!|error) |error: Recipe .* failed|error Command failed|rake aborted|",
    r"error: script .* exited|Traceback \(most recent|(?:Import|ModuleNotFound|Syntax)Error|Error: Cannot find module|",
    r"Segmentation fault|Killed|Terminated|PHP (?:Fatal|Parse) error)|ELIFECYCLE|ERROR task failed|Failed to run task"
));
static NOT_STARTED: Pattern = Pattern::new(concat!(
    r"command not found|: not found$|No module named '?(?:pytest|mypy|ruff|flake8|build)\b|[Mm]issing script|",
    r"No rule to make target|unrecognized (?:subcommand|arguments)|no such (?:sub)?command|is not recognized as|",
    r"Failed to spawn|file or directory not found"
));
static WARNING: Pattern = Pattern::new(r"^warning(?:\[\w+\])?: |\b[1-9]\d* [Ww]arning");
static ANNOUNCEMENT: Pattern = Pattern::new(concat!(
    r"^ *(?:[>$+] |\[[\w:-]+\] |✔|✓|✅|🥊|✗|❌|┃|==>|[Rr]unning |[Cc]hecking |[Ll]inting |.*\t(?:pass|fail)\t|",
    r"(?:cargo|go|npx|npm|uv|poetry|python3?|pytest|ruff|mypy|tsc|eslint|golangci-lint|bundle|mix|dotnet) )|",
    r"\.\.\.(?:Passed|Failed)$"
));

/// The counts in a test run's summary lines.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    /// Every figure that could fairly be called the number of passing tests.
    pub readings: Vec<u64>,
}

#[derive(Default)]
struct Counts {
    passed: Option<u64>,
    failed: u64,
    skipped: u64,
    /// Some runners count tests and doctests apart.
    totals: Vec<u64>,
}

fn counts_in(line: &str) -> Option<Counts> {
    const OUTCOMES: &str = "passed|passing|pass|failed|failing|skipped";
    let mut counts = None;
    for [label, count, out_of, noun, after_noun] in COUNT.groups(line).take(16) {
        let Ok(count) = count.parse::<u32>().map(u64::from) else { continue };
        let is_of_tests = is_among(noun, "test|tests|spec|specs") && is_among(after_noun, OUTCOMES);
        let names = [if is_of_tests { after_noun } else { noun }, if noun.is_empty() { label } else { "" }];
        let is_named = |choices| names.iter().any(|name| is_among(&name.to_lowercase(), choices));
        let mut line_counts: Counts = counts.take().unwrap_or_default();
        if let Ok(out_of) = out_of.parse::<u32>().map(u64::from) {
            let rest = out_of.saturating_sub(count);
            let (passed, failed) = if is_named("failed|failing") { (rest, count) } else { (count, rest) };
            (line_counts.passed, line_counts.failed) = (Some(passed), failed);
        } else if is_named("passed|passing|pass|succeeded") {
            line_counts.passed = Some(count);
        } else if is_named("failed|failing|fail|failure|failures|error|errors") {
            line_counts.failed += count;
        } else if is_named("skipped|ignored|pending|skips|excluded|deselected") {
            line_counts.skipped += count;
        } else if is_named("tests|test|total|run|runs|examples|example|specs|doctests|doctest|properties") {
            line_counts.totals.push(count);
        }
        let is_empty = line_counts.passed.is_none() && line_counts.totals.is_empty();
        counts = (!is_empty || line_counts.failed + line_counts.skipped > 0).then_some(line_counts);
    }
    counts
}

/// The summary lines of a test run, and their sum.
fn summarise(output: &str) -> (Vec<&str>, Tally) {
    let (mut lines, mut tally, mut inferred) = (Vec::new(), Tally::default(), 0);
    for (line, counts) in SUMMARY.lines(output).filter_map(|line| Some((line, counts_in(line)?))) {
        let total: u64 = counts.totals.iter().sum();
        let passed = counts.passed.unwrap_or(total.saturating_sub(counts.failed + counts.skipped));
        tally.readings.extend(counts.totals.into_iter().chain([passed, passed + counts.skipped, total]));
        tally.failed += counts.failed;
        match counts.passed {
            _ if line.contains("Suites") || line.contains("Files") => {}
            Some(_) => {
                tally.passed += passed;
                tally.skipped += if line.contains("deselected") { 0 } else { counts.skipped };
            }
            None => inferred += passed,
        }
        lines.push(line);
    }
    if tally.passed == 0 {
        tally.passed = inferred;
    }
    tally.readings.extend([tally.passed, tally.passed + tally.failed]);
    lines.drain(..lines.len().saturating_sub(KEPT_SUMMARIES));
    (lines, tally)
}

/// The lines of one step's output that bear on one kind of check.
#[derive(Default)]
pub(super) struct Signs<'t> {
    pub failures: Vec<&'t str>,
    /// Failures only if the exit status does not say otherwise.
    pub complaints: Vec<&'t str>,
    pub successes: Vec<&'t str>,
    /// Where a test runner says that it found nothing to run.
    pub idleness: Vec<&'t str>,
    pub tally: Tally,
}

/// Whether other checks write to the same output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Company {
    /// A failure of any sort is this check's.
    Alone,
    Shared,
}

pub(super) fn signs(kind: Kind, output: &str, company: Company) -> Signs<'_> {
    let mut signs = match kind {
        Kind::Tests => test_signs(output),
        _ => Signs { successes: lines(&[&CHECK_PASSED], output), ..Signs::default() },
    };
    let verdicts: &[&Pattern] = &[&BUILD_FAILED, &TYPES_FAILED, &LINT_FAILED];
    match kind {
        Kind::Tests if company == Company::Alone && signs.successes.is_empty() => {
            signs.complaints.extend(lines(verdicts, output));
        }
        Kind::Tests => {}
        Kind::Format => signs.failures = lines(&[&MISFORMATTED], output),
        _ => {
            let own: &[&Pattern] = match kind {
                _ if company == Company::Alone => verdicts,
                Kind::Build => &[&BUILD_FAILED],
                Kind::Types => &[&TYPES_FAILED],
                _ => &[&LINT_FAILED],
            };
            signs.failures = lines(own, output);
            if signs.successes.is_empty() && (company == Company::Alone || lines(&verdicts[1..], output).is_empty()) {
                signs.complaints = lines(&[&DIAGNOSTIC], output);
                signs.complaints.retain(|line| !line.starts_with("error: test"));
            }
        }
    }
    if company == Company::Alone && (kind != Kind::Tests || signs.successes.is_empty()) {
        signs.complaints.extend(lines(&[&ABORTED], output));
    }
    signs
}

fn test_signs(output: &str) -> Signs<'_> {
    let (summaries, tally) = summarise(output);
    let failing = lines(&[&TESTS_FAILED], output);
    if tally.failed > 0 {
        Signs { failures: [failing, summaries].concat(), tally, ..Signs::default() }
    } else if tally.passed > 0 {
        // A clean summary outweighs what the tests print on the way, unless a later binary or package broke.
        Signs { complaints: failing, successes: summaries, tally, ..Signs::default() }
    } else {
        let has_empty_package = output.contains("no tests to run");
        let is_real = |line: &&str| !has_empty_package || !(line.contains("no tests to run") || line.trim() == "PASS");
        let passing =
            TESTS_PASSED.lines(output).filter(is_real).take(if summaries.is_empty() { KEPT_LINES } else { 0 });
        let idleness = [summaries, lines(&[&NO_TESTS], output)].concat();
        Signs { failures: failing, successes: passing.collect(), idleness, tally, ..Signs::default() }
    }
}

fn lines<'t>(patterns: &[&Pattern], output: &'t str) -> Vec<&'t str> {
    patterns.iter().flat_map(|pattern| pattern.lines(output).take(KEPT_LINES)).collect()
}

pub(super) fn never_started(output: &str) -> bool {
    NOT_STARTED.is_in(output)
}

pub(super) fn was_interrupted(output: &str) -> bool {
    output.contains("! KeyboardInterrupt !")
}

pub(super) fn warnings(output: &str) -> Vec<&str> {
    // Cargo says these of the manifest and of dependencies, not of the code.
    const NOT_OF_CODE: &str =
        "manifest key|future version of Rust|virtual workspace|profiles for the non root|spurious network";
    WARNING.lines(output).filter(|line| !mentions(line, NOT_OF_CODE)).take(KEPT_LINES).collect()
}

pub(crate) fn failing_tests(output: &str) -> Vec<&str> {
    lines(&[&TESTS_FAILED], output)
}

/// The lines in which a task or a hook names the tools and tasks that it starts.
pub(super) fn announcements(output: &str) -> impl Iterator<Item = &str> {
    ANNOUNCEMENT.lines(output).filter(|line| line.len() < 300).take(100)
}
