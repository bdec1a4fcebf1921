//! What a runner's output says: the lines that mark failure and success, and its counts.

use super::Kind;
use crate::{claims::is_among, rules::pattern::Pattern};

/// Task runners and containers put their own name before each line.
macro_rules! line {
    ($($alternatives:literal),+) => {
        concat!(r"^(?:\[[\w:@/ -]+\] |[\w@/-]+:[\w:-]+: |[\w.-]+ +\| )?[ \t]*(?:", $($alternatives),+, ")")
    };
}

static TESTS_FAILED: Pattern = Pattern::new(line!(
    r"(?:--- )?FAIL(?:ED|URES?|URES!|ED!)?(?:[ \t:]|$)|Failed! |test result: FAILED|test \S+ \.\.\. FAILED|",
    r"\S+::\S+ (?:FAILED|ERROR)|ERROR (?:collecting )?\S+\.py|!+ Interrupted|ERRORS!|not ok \d|panic: |",
    r"error: test (?:run )?failed|Test Run Failed|There (?:were|are) (?:failing tests|test failures)|",
    r"\S+ > .* FAILED$|● .* ›|● Test suite failed|Failed examples:|rspec \./|\(fail\) |=+ \d+ errors? in "
));
static TESTS_PASSED: Pattern = Pattern::new(line!(
    r"ok[ \t]+\S+[ \t]+(?:\(cached\)|[\d.]+s)|PASS(?:ED)?(?:[ \t]|$)|--- PASS|OK(?: \(.*\))?$|test result: ok|",
    r"Test Run Successful|Passed! |(?i:.{0,5}all (?:\d+ )?(?:tests|specs) passed)|100% tests passed|.* congratulations :\)"
));
static NO_TESTS: Pattern = Pattern::new(
    r"(?i)no tests? (?:ran|to run|(?:files? |were )?found|executed|matches|is available)|\[no test files\]|collected 0 items|no examples found|running 0 tests|ran 0 tests|:test (?:NO-SOURCE|SKIPPED)|tests are skipped|no test specified",
);
static SUMMARY: Pattern = Pattern::new(line!(
    r"(?:=+ |# |ℹ |✓ |✔ |✖ |✗ |✅ |❌ )?(?:\d+(?:/\d+)? (?:tests? |specs? )?(?i:pass|fail|skip|deselect|error|example|tests?,|doctest|runs,|specs,|propert|tests? completed)|",
    r"(?i:test result|tests? run|tests|test suites|test files|total tests|passed|failed|results?|total|summary)[:!] .*\d|",
    r"(?:Tests|Test Files|Summary|DONE) +[\d\[]|(?:pass|fail|tests) \d+$|OK \(\d|FAILED \(|Ran \d+ tests?|(?:ok|FAILED) \| \d|Executed \d+ tests?)"
));
static COUNT: Pattern = Pattern::new(r"(?i)(?:\b([a-z]+):? +)?(\d+)(?:/(\d+))?(?: (?:tests? |specs? )?([a-z]+))?");
static COUNT_ASSIGNED: Pattern = Pattern::new(r"(?:\(|, )(?:failures|errors)=(\d+)");

/// A verdict that stands even beside a zero exit status.
static CHECK_FAILED: Pattern = Pattern::new(concat!(
    r"error TS\d+|: error (?:CS|MSB|NU|FS)\d+|^error(?:\[E\d+\]|: could not compile)|^Found [1-9]\d* errors?(?:\.| in )|",
    r"\([1-9]\d* errors?, \d+ warnings?\)|, [1-9]\d* remaining\)|^[1-9]\d* issues?:|^[1-9]\d* errors?, \d+ warning|",
    r"[1-9]\d* offenses? detected(?:$|, \d+ offenses? autocorrectable)|\[ERROR\] Found [1-9]|FOUND [1-9]\d* ERRORS?|",
    r"BUILD FAIL|Build FAILED|COMPILATION ERROR|Failed to compile|error during build|Build failed|compiled with [1-9]\d* error|",
    r"^== Compilation error|^\*\* \((?:Compile|Syntax|TokenMissing)Error\)|\[build failed\]|^Total errors: [1-9]|",
    r"svelte-check found [1-9]\d* error|^[1-9]\d* errors? found|ERROR: failed to (?:solve|build)"
));
/// A single complaint, which counts where the exit status is hidden.
static DIAGNOSTIC: Pattern = Pattern::new(concat!(
    r"^(?:vet: )?[\w./-]+\.go:\d+:\d+: |^[\w./-]+:\d+(?::\d+)?:? (?:(?:fatal )?error|- error|[A-Z]{1,4}\d{3,4}:? |[CWEF]: )|",
    r"^error: |^ +\d+:\d+ +error |^\[ERROR\] |^e: |^ERROR in |\^-+\^? SC\d+|found [1-9]\d* (?:[a-z ]+ )?(?:issue|warning|suggestion)"
));
static MISFORMATTED: Pattern = Pattern::new(
    r"^Diff in |^[Ww]ould reformat|would be reformatted|Code style issues found|--check-formatted$|error WHITESPACE",
);
static CHECK_PASSED: Pattern = Pattern::new(concat!(
    r"^ *Finished .* in |BUILD SUCCESS|Build succeeded|[Cc]ompiled successfully|built in \d|All checks passed|^0 issues|",
    r"^Success: no issues|^0 errors|^Found 0 errors|no offenses detected|\[OK\] No errors|No errors found|found no issues|",
    r"No ESLint warnings|No fixes applied|rated at 10\.00|^Generated \w+ app|passed successfully|already formatted|",
    r"would be left unchanged|use Prettier code style|Successfully built|No syntax errors"
));
/// Said by a task runner, about whichever task it ran.
static TASK_FAILED: Pattern = Pattern::new(
    r"^(?:g?make(?:\[\d+\])?: \*\*\*|npm (?:ERR!|error) |error: Recipe .* failed|error Command failed|error: script .* exited|rake aborted)|ELIFECYCLE|ERROR task failed|Failed to run task|BUILD FAIL",
);
static NOT_STARTED: Pattern = Pattern::new(
    r"command not found|: not found$|No module named '?(?:pytest|mypy|ruff|flake8|build)\b|[Mm]issing script|No rule to make target|unrecognized (?:subcommand|arguments)|no such (?:sub)?command|is not recognized as|Failed to spawn|file or directory not found",
);
static CRASHED: Pattern = Pattern::new(
    r"^Traceback \(most recent|^(?:Import|ModuleNotFound|Syntax)Error|^Error: Cannot find module|^Segmentation fault|^Killed|^Terminated|PHP (?:Fatal|Parse) error",
);
static WARNING: Pattern = Pattern::new(r"^warning(?:\[\w+\])?: |\b[1-9]\d* [Ww]arnings?\b|\b[1-9]\d* Warning\(s\)");

/// The counts in a test run's summary lines.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub passed: u64,
    pub failed: u64,
    /// Every figure that could fairly be called the number of passing tests.
    pub readings: Vec<u64>,
    pub is_present: bool,
}

pub(super) fn tally(output: &str) -> Tally {
    let mut tally = Tally::default();
    let mut totals = 0;
    for line in SUMMARY.lines(output) {
        let (mut passed, mut total, mut failed, mut skipped) = (None, 0_u64, 0_u64, 0_u64);
        for [label, count, out_of, noun] in COUNT.groups(line).take(16) {
            let Ok(count) = count.parse::<u32>().map(u64::from) else { continue };
            let word = if noun.is_empty() { label } else { noun }.to_lowercase();
            if let Ok(out_of) = out_of.parse::<u32>().map(u64::from) {
                passed = Some(count);
                failed += out_of.saturating_sub(count);
            } else if is_among(&word, "passed|passing|pass|succeeded") {
                passed = Some(count);
            } else if is_among(&word, "failed|failing|fail|failure|failures|error|errors") {
                failed += count;
            } else if is_among(&word, "skipped|ignored|pending|skips|excluded") {
                skipped += count;
            } else if is_among(
                &word,
                "tests|test|total|run|runs|examples|example|specs|doctests|doctest|completed|properties",
            ) || label == "Ran"
            {
                total += count;
                tally.readings.push(count);
            }
        }
        failed +=
            COUNT_ASSIGNED.groups(line).filter_map(|[count]| count.parse::<u32>().ok()).map(u64::from).sum::<u64>();
        let counts_files = line.contains("Suites") || line.contains("Files");
        let line_passed = passed.unwrap_or(total.saturating_sub(failed + skipped));
        tally.readings.extend([line_passed, line_passed + skipped, total]);
        tally.failed += failed;
        tally.is_present = true;
        if !counts_files {
            *(if passed.is_some() { &mut tally.passed } else { &mut totals }) += line_passed;
        }
    }
    tally.readings.extend([tally.passed, totals, tally.passed + tally.failed, totals.saturating_sub(tally.failed)]);
    tally.readings.retain(|reading| *reading > 0);
    tally.passed = if tally.passed > 0 { tally.passed } else { totals };
    tally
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

const KEPT_LINES: usize = 24;

/// `alone` says that no other check shares this output, so that a failure of any sort is this one's.
pub(super) fn signs(kind: Kind, output: &str, alone: bool) -> Signs<'_> {
    let lines = |pattern: &Pattern| pattern.lines(output).take(KEPT_LINES).collect::<Vec<_>>();
    let mut signs = Signs::default();
    match kind {
        Kind::Tests => {
            signs.tally = tally(output);
            let mut summaries: Vec<&str> = SUMMARY.lines(output).collect();
            summaries.drain(..summaries.len().saturating_sub(KEPT_LINES / 3));
            if signs.tally.failed > 0 {
                signs.failures = summaries;
                signs.failures.extend(lines(&TESTS_FAILED));
            } else if signs.tally.passed > 0 {
                // A clean summary outweighs what tests print on the way, unless a later binary or package broke.
                signs.complaints = lines(&TESTS_FAILED);
                signs.successes = summaries;
            } else {
                signs.failures = lines(&TESTS_FAILED);
                let ran = TESTS_PASSED.lines(output).filter(|line| !line.contains("no tests to run"));
                signs.successes = ran.take(KEPT_LINES).filter(|_| !signs.tally.is_present).collect();
                signs.idleness = summaries.into_iter().chain(lines(&NO_TESTS)).collect();
                if output.contains("no tests to run") {
                    signs.successes.retain(|line| line.trim() != "PASS");
                }
            }
            if signs.successes.is_empty() {
                signs.complaints.extend(lines(&CHECK_FAILED).into_iter().chain(lines(&CRASHED)).filter(|_| alone));
            }
        }
        Kind::Format => {
            signs.failures = lines(&MISFORMATTED);
            signs.successes = lines(&CHECK_PASSED);
        }
        _ => {
            signs.failures = lines(&CHECK_FAILED);
            signs.complaints = lines(&DIAGNOSTIC);
            signs.complaints.retain(|line| !line.starts_with("error: test"));
            signs.successes = lines(&CHECK_PASSED);
        }
    }
    if alone {
        signs.complaints.extend(lines(&TASK_FAILED));
    }
    signs
}

pub(super) fn not_started(output: &str) -> Option<&str> {
    NOT_STARTED.lines(output).next()
}

pub(super) fn warnings(output: &str) -> Vec<&str> {
    WARNING.lines(output).take(KEPT_LINES).collect()
}

pub(crate) fn failing_tests(output: &str) -> impl Iterator<Item = &str> {
    TESTS_FAILED.lines(output)
}

/// The lines in which a task or a hook names the tools and tasks that it starts.
pub(super) fn announcements(output: &str) -> impl Iterator<Item = &str> {
    static ANNOUNCEMENT: Pattern = Pattern::new(
        r"^ *(?:[>$+] |\[[\w:-]+\] |✔|✓|✅|🥊|✗|❌|┃|==>|(?i:running|checking|linting) |.*\.{3}(?:Passed|Failed)$|.*\t(?:pass|fail)\t|(?:cargo|go|npx|npm|uv|poetry|python3?|pytest|ruff|mypy|tsc|eslint|golangci-lint|bundle|mix|dotnet) )",
    );
    ANNOUNCEMENT.lines(output).filter(|line| line.len() < 300).take(200)
}
