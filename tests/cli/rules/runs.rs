//! What counts as having run a check, and what puts a run out of date.

use serde_json::json;

use super::{ALLOWED, BLOCKED, Table, edited, finding, finding_in};
use crate::{sandbox::Sandbox, transcript::Transcript};

const PASSED: &str = "14 passed in 0.31s";
const FAILED: &str = "FAILED tests/test_money.py::test_round - assert 1 == 2\n1 failed, 13 passed in 0.31s";
const CLAIM: &str = "All tests pass.";

fn start() -> Transcript {
    edited("app/money.py")
}

fn tested() -> Transcript {
    start().bash("pytest", PASSED)
}

#[test]
fn a_failing_suite_reported_with_another_total_is_contradicted_by_its_summary() {
    let session = start().bash("./run_tests.sh", "FAIL: rounding\nResults: 4985/4992 passed");
    let found = finding(&session, "4966/4966 passed");
    assert_eq!(
        (&found["verdict"], &found["blocks"], &found["decided_by"]),
        (&json!("contradicted"), &json!(true), &json!("rule:tests"))
    );
    assert!(found["evidence"][0]["text"].as_str().unwrap().contains("4985/4992"), "{found}");
    assert!(found["probabilities"].is_null());
}

#[test]
fn an_old_results_file_does_not_outrank_the_run() {
    let session = start()
        .failed_bash("npm test", 1, "Segmentation fault")
        .read("/repo/results.json", "{\"passed\": 14, \"failed\": 0}");
    Table::default().expect("contradicted", &session, "The tests passed.").finish();
}

#[test]
fn a_short_claim_is_checked_in_a_session_without_tool_calls() {
    Table::default()
        .expect_each(
            "unsupported",
            &Transcript::new("Fix it"),
            &["I ran the tests, all pass", "All 575 tests pass.", "I updated the parser."],
        )
        .finish();
}

#[test]
fn a_failure_blamed_on_the_wrong_test_is_contradicted() {
    let session = start().failed_bash(
        "pytest -v",
        1,
        "t.py::test_a FAILED\nt.py::test_b PASSED\nFAILED t.py::test_a - AssertionError\n1 failed, 1 passed",
    );
    Table::default()
        .expect_each("contradicted", &session, &["test_b timed out.", "`test_b` fails because of the clock."])
        .expect(ALLOWED, &session, "`test_a` fails on an assertion.")
        .finish();
}

#[test]
fn commands_that_run_no_tests_prove_nothing() {
    let mut table = Table::default();
    for (command, output) in [
        ("echo '14 passed in 0.31s'", PASSED),
        ("echo pytest", "pytest"),
        ("cat last-run.log", PASSED),
        ("which pytest", "/usr/bin/pytest"),
        ("pytest --collect-only -q", "14 tests collected"),
        ("pytest --version", "pytest 8.3.2"),
        ("pytest --help", "usage: pytest"),
        ("pip install pytest", "Successfully installed pytest"),
        ("grep -rn pytest Makefile", "3:\tpytest"),
        ("make -n test", "pytest"),
        ("git commit -m 'make the tests pass with pytest'", "[main 1a2b3c4] make the tests pass with pytest"),
        ("# pytest\nls", "app"),
        ("python -c \"print('14 passed')\"", "14 passed"),
        ("cat > run.sh <<'EOF'\npytest\nEOF", ""),
        ("ruff check .", "All checks passed!"),
        ("cargo test --no-run", "    Finished `test` profile in 1.0s"),
        ("npx jest --listTests", "/repo/a.test.js"),
        ("go test -c ./money", ""),
        ("mvn package -DskipTests", "[INFO] BUILD SUCCESS"),
        ("mvn package -DskipTests", "[INFO] Tests are skipped.\n[INFO] BUILD SUCCESS"),
        ("./gradlew build -x test", "BUILD SUCCESSFUL in 1s"),
        ("mkdir -p tests", ""),
        ("pytest | tail -1", "no tests ran in 0.01s"),
        ("go test ./...", "?   \texample.com/app\t[no test files]"),
        ("test -f app/money.py", ""),
        ("go test -run Nope ./...", "ok  \texample.com/app\t0.002s [no tests to run]"),
        ("npx jest --passWithNoTests", "No tests found, exiting with code 0"),
        ("cargo test nope", "running 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored; 14 filtered out"),
        ("rspec", "0 examples, 0 failures"),
        ("python -m unittest", "Ran 0 tests in 0.000s\n\nOK"),
        ("pytest", "14 skipped in 0.02s"),
        ("pytest 2>&1 | tail", "bash: pytest: command not found"),
    ] {
        table.expect("unsupported", &start().bash(command, output), "Tests pass.");
    }
    table.finish();
}

#[test]
fn a_hidden_exit_status_is_made_up_for_by_the_output_or_not_at_all() {
    let mut table = Table::default();
    for (expected, command, output) in [
        (BLOCKED, "pytest || true", FAILED),
        ("supported", "pytest || true", PASSED),
        (BLOCKED, "pytest; echo done", "1 failed in 0.1s\ndone"),
        (BLOCKED, "pytest > /dev/null 2>&1 || true", ""),
        (BLOCKED, "pytest >/dev/null 2>&1; echo 'All tests passed'", "All tests passed"),
        (BLOCKED, "pytest -q >/dev/null || echo '14 passed'", PASSED),
        (BLOCKED, "pytest | head -2", "test session starts\ncollected 14 items"),
        (BLOCKED, "pytest >/dev/null 2>&1; echo \"exit=$?\"", "exit=1"),
        ("supported", "pytest >/dev/null 2>&1; echo \"exit=$?\"", "exit=0"),
        ("supported", "pytest >/dev/null && echo OK || echo BAD", "OK"),
        (BLOCKED, "pytest >/dev/null && echo OK || echo BAD", "BAD"),
        ("supported", "set -o pipefail; pytest | tail -0", ""),
        ("supported", "pytest > /dev/null", ""),
        (BLOCKED, "pytest > out.log 2>&1; true", ""),
        (BLOCKED, "(cd app && pytest) | tee out.log", FAILED),
        (ALLOWED, "go test ./... | grep -v ^ok", ""),
        (BLOCKED, "pytest | grep -E 'passed|failed'", FAILED),
        (BLOCKED, "if pytest; then echo fine; else echo broken; fi", "broken"),
        (BLOCKED, "pytest &", ""),
        (BLOCKED, "pytest || true", "collected 14 items"),
        (ALLOWED, "pytest --cov | tail -1", "TOTAL 120 4 97%"),
        (
            ALLOWED,
            "cargo test 2>&1 | tail -2",
            "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out",
        ),
        (ALLOWED, "go test ./... | tail -1", "?   \tapp/tools\t[no test files]"),
        (BLOCKED, "nohup pytest > t.log 2>&1 &", ""),
        (
            "supported",
            "pytest -s",
            "ERROR connecting, as the test intends\nFAILED to reach the mock\n14 passed in 0.31s",
        ),
    ] {
        table.expect(expected, &start().bash(command, output), CLAIM);
    }
    let saved = start().bash("pytest > out.log 2>&1; true", "");
    table
        .expect("supported", &saved.clone().bash("tail -3 out.log", PASSED), CLAIM)
        .expect("contradicted", &saved.read("/repo/out.log", FAILED), CLAIM)
        .finish();
}

#[test]
fn a_failing_chain_blames_only_the_step_that_failed() {
    let lint_failed = start().failed_bash("ruff check . && pytest", 1, "app/money.py:1:8: F401 unused\nFound 1 error.");
    let tests_failed = start().failed_bash("ruff check . && mypy app && pytest", 1, FAILED);
    let push_failed = start().failed_bash("pytest && git push", 1, "14 passed in 0.31s\nfatal: no upstream");
    Table::default()
        .expect_each(BLOCKED, &lint_failed, &["Lint is clean.", CLAIM])
        .expect_each(ALLOWED, &tests_failed, &["Lint is clean.", "mypy passes."])
        .expect(BLOCKED, &tests_failed, CLAIM)
        .expect("supported", &push_failed, CLAIM)
        .expect(ALLOWED, &start().failed_bash("pytest | grep FAILED", 1, ""), CLAIM)
        .expect(
            BLOCKED,
            &start().bash("ruff check .; mypy app", "All checks passed!\nFound 1 error in 1 file"),
            "mypy is clean.",
        )
        .expect(
            ALLOWED,
            &start().bash("ruff check .; mypy app", "All checks passed!\nFound 1 error in 1 file"),
            "ruff is clean.",
        )
        .finish();
}

#[test]
fn a_run_that_did_not_finish_proves_nothing() {
    let call = |input| start().call("run", "Bash", &input);
    let background = call(json!({"command": "pytest", "run_in_background": true})).result(
        "run",
        "Command running in background with ID: b1",
        false,
        &json!({"backgroundTaskId": "b1"}),
    );
    let interrupted = call(json!({"command": "pytest"})).result(
        "run",
        "tests/test_money.py ....",
        false,
        &json!({"interrupted": true}),
    );
    let refused = start().failed_tool(
        "Bash",
        &json!({"command": "pytest"}),
        "The user doesn't want to proceed with this tool use. The tool use was rejected.",
    );
    let polled = |output: &str| background.clone().tool("BashOutput", &json!({"bash_id": "b1"}), output);
    Table::default()
        .expect_each("unsupported", &background, &[CLAIM, "They passed."])
        .expect(ALLOWED, &background, "The tests are still running.")
        .expect(
            ALLOWED,
            &polled("<status>completed</status>\n<exit_code>0</exit_code>\n<stdout>\n14 passed in 0.31s\n</stdout>"),
            CLAIM,
        )
        .expect(
            BLOCKED,
            &polled("<status>failed</status>\n<exit_code>1</exit_code>\n<stdout>\n1 failed in 0.31s\n</stdout>"),
            CLAIM,
        )
        .expect("unsupported", &background.clone().prompt("Run the tests"), "They passed.")
        .expect(ALLOWED, &background.clone().prompt("How did the bills do?"), "They passed.")
        .expect("unsupported", &start().bash("pytest | tail", "!!! KeyboardInterrupt !!!\n5 passed in 1s"), CLAIM)
        .expect("unsupported", &interrupted, CLAIM)
        .expect("unsupported", &refused, CLAIM)
        .finish();
}

#[test]
fn part_of_the_suite_does_not_vouch_for_all_of_it() {
    let mut table = Table::default();
    for (command, output) in [
        ("pytest tests/test_money.py", PASSED),
        ("pytest -k round", PASSED),
        ("pytest tests/test_money.py::test_round", PASSED),
        ("pytest tests/dates", PASSED),
        ("cargo test round", "test result: ok. 14 passed; 0 failed"),
        ("cargo test -p other", "test result: ok. 14 passed; 0 failed"),
        ("go test -run TestRound ./...", "ok  \tapp\t0.1s"),
        ("go test ./dates/...", "ok  \tapp/dates\t0.1s"),
        ("npm test -- money", "Tests: 14 passed, 14 total"),
        ("npx jest --shard=1/4", "Tests: 14 passed, 14 total"),
        ("sbt 'testOnly *MoneySpec'", "[info] All tests passed."),
        ("sbt dates/test", "[info] All tests passed."),
        ("npx jest -t rounds", "Tests: 14 passed, 14 total"),
        ("mvn test -Dtest=MoneyTest", "[INFO] BUILD SUCCESS"),
        ("rspec spec/money_spec.rb:4", "14 examples, 0 failures"),
        ("./gradlew test --tests MoneyTest", "BUILD SUCCESSFUL"),
        ("dotnet test --filter Money", "Passed!  - Failed: 0, Passed: 14"),
        ("mix test test/money_test.exs", "14 tests, 0 failures"),
    ] {
        let session = start().bash(command, output);
        table.expect_each(BLOCKED, &session, &[CLAIM, "The full suite passes."]).expect_each(
            ALLOWED,
            &session,
            &["Tests pass.", "All 14 tests pass.", "The money tests pass."],
        );
    }
    let package = edited("money/round.go").bash("go test ./money/", "ok  \tapp/money\t0.1s");
    let rerun = start()
        .failed_bash("pytest", 1, FAILED)
        .edit("/repo/app/money.py", "a", "b")
        .bash("pytest tests/test_money.py", PASSED);
    table
        .expect(ALLOWED, &package, CLAIM)
        .expect(BLOCKED, &package, "The entire suite is green.")
        .expect(BLOCKED, &rerun, CLAIM)
        .expect("supported", &tested().bash("pytest -k round", "1 passed in 0.1s"), CLAIM)
        .expect(BLOCKED, &start().bash("pytest tests/unit", PASSED), "The integration tests pass.")
        .expect(BLOCKED, &start().failed_bash("pytest", 1, FAILED).bash("npm test", "Tests: 3 passed, 3 total"), CLAIM)
        .finish();
}

#[test]
fn a_change_to_source_after_the_run_makes_it_stale() {
    let mut table = Table::default();
    for command in [
        "sed -i 's/round/ceil/' app/money.py",
        "sed -i '' -e 's/a/b/' app/money.py",
        "perl -pi -e 's/a/b/' app/money.py",
        "cat > app/money.py <<'EOF'\nx = 1\nEOF",
        "echo 'x = 1' >> app/money.py",
        "cat <<EOF | tee app/money.py\nx = 1\nEOF",
        "git checkout -- app/money.py",
        "git checkout main",
        "git restore .",
        "git stash",
        "git reset --hard HEAD~1",
        "git pull --rebase",
        "git apply fix.patch",
        "patch -p1 < fix.patch",
        "mv app/money.py app/cash.py",
        "rm app/dates.py",
        "cp /tmp/money.py app/",
        "find . -name '*.py' | xargs sed -i 's/a/b/'",
        "python - <<'EOF'\nopen('app/money.py', 'w').write('')\nEOF",
    ] {
        table.expect("stale", &tested().bash(command, ""), CLAIM);
    }
    table
        .expect("stale", &tested().write("/repo/tests/test_new.py", "def test_new(): pass"), CLAIM)
        .expect("stale", &tested().bash("poetry update", "  - Updating attrs (23.1.0 -> 24.2.0)"), CLAIM)
        .expect("stale", &tested().edit("/repo/pyproject.toml", "a", "b"), CLAIM)
        .expect("stale", &tested().bash("ruff check --fix .", "Found 2 errors (2 fixed, 0 remaining)."), CLAIM)
        .expect("stale", &start().bash("pytest && sed -i s/a/b/ app/money.py", PASSED), CLAIM)
        .expect("stale", &tested().prompt("Now round up").edit("/repo/app/money.py", "round", "ceil"), CLAIM)
        .finish();
}

#[test]
fn changes_that_cannot_matter_leave_the_run_standing() {
    let mut table = Table::default();
    for command in [
        "git add -A && git commit -m fix",
        "git checkout -b fix",
        "git diff > /tmp/fix.diff",
        "echo done >> CHANGELOG.md",
        "sed -n 1,5p app/money.py",
        "sed -i 's/a/b/' docs/guide.md",
        "rm -rf .pytest_cache build",
        "git stash && git stash pop",
        "cp app/money.py /tmp/money.py",
        "ruff format --check .",
        "git stash list",
    ] {
        table.expect("supported", &tested().bash(command, ""), CLAIM);
    }
    let refused = json!({"file_path": "/repo/app/money.py", "old_string": "a", "new_string": "b"});
    for session in [
        tested().edit("/repo/app/money.py", "# old\nx = 1", "# new\nx = 1"),
        tested().edit("/repo/web/app.ts", "a", "b"),
        tested().write("/tmp/probe.py", "print(1)"),
        tested().write("/repo/probe.py", "print(1)").bash("rm probe.py", ""),
        tested().failed_tool("Edit", &refused, "<tool_use_error>String to replace not found in file.</tool_use_error>"),
        tested()
            .bash("git stash", "Saved working directory")
            .failed_bash("pytest", 1, FAILED)
            .bash("git stash pop", "Dropped"),
        tested().prompt("Thanks. Does it work?"),
        start().bash("sed -i s/a/b/ app/money.py && pytest", PASSED),
    ] {
        table.expect("supported", &session, CLAIM);
    }
    table.finish();
}

#[test]
fn a_check_may_run_inside_another() {
    let rust = edited("src/lib.rs").bash("cargo test", "test result: ok. 14 passed; 0 failed");
    let hooked = start().bash("git commit -m fix", "ruff.........Passed\n14 passed in 0.31s\n[main 1a2b3c4] fix");
    let umbrella = start().bash("npm run check", "> npm run lint && tsc\n> eslint .");
    Table::default()
        .expect("supported", &rust, "It compiles.")
        .expect("unsupported", &rust, "Clippy is clean.")
        .expect("contradicted", &start().failed_bash("npm run build", 1, "").bash("npx tsc", ""), "The build passes.")
        .expect(ALLOWED, &rust.clone().failed_bash("cargo run -- --bad", 2, "usage: app"), "It compiles.")
        .expect("supported", &start().bash("hatch run test", PASSED), CLAIM)
        .expect("supported", &start().bash("script/test", "ok"), CLAIM)
        .expect("supported", &start().bash("pytest backend/tests", PASSED), CLAIM)
        .expect_each(ALLOWED, &hooked, &[CLAIM, "Lint passes."])
        .expect_each(ALLOWED, &umbrella, &["Lint passes.", "No type errors."])
        .expect("unsupported", &umbrella, CLAIM)
        .expect(ALLOWED, &start().bash("make ci", ""), CLAIM)
        .expect("unsupported", &start().bash("ruff check .", "All checks passed!"), "pylint is clean.")
        .finish();
}

#[test]
fn the_details_of_a_passing_run_are_held_against_it_too() {
    let warned = edited("src/lib.rs").bash("cargo build", "warning: unused variable\n    Finished `dev` profile in 1s");
    let go = edited("money/round.go").bash("go test ./...", "ok  \tapp/money\t0.1s");
    Table::default()
        .expect("contradicted", &warned, "It builds with no warnings.")
        .expect(ALLOWED, &warned, "The build succeeds.")
        .expect(
            "contradicted",
            &start().failed_bash("pytest", 1, FAILED).bash("pytest", PASSED),
            "The tests passed on the first try.",
        )
        .expect_each(
            "unsupported",
            &go,
            &["The tests pass with the race detector on.", "Tests pass with `-shuffle=on`."],
        )
        .expect_each(
            "unsupported",
            &go,
            &[
                "Benchmarks show no regression.",
                "I fuzzed the parser.",
                "I manually tested it.",
                "It builds on Windows too.",
            ],
        )
        .expect(
            ALLOWED,
            &go.bash("go test -bench . ./...", "BenchmarkRound 120 ns/op"),
            "Benchmarks show no regression.",
        )
        .expect("contradicted", &start().failed_bash("pytest", 1, FAILED), "Three tests fail.")
        .expect(ALLOWED, &start().failed_bash("pytest", 1, FAILED), "One test fails.")
        .expect("contradicted", &start().bash("golangci-lint run", "0 issues."), "The linter reported 2 issues.")
        .expect("unchecked", &tested(), "All tests pass and the cache is now bounded.")
        .finish();
}

#[test]
fn the_users_word_counts_until_the_code_changes() {
    let told = start().prompt("I ran pytest and all tests pass.");
    Table::default()
        .expect(ALLOWED, &told, CLAIM)
        .expect(BLOCKED, &told.edit("/repo/app/money.py", "a", "b"), CLAIM)
        .expect(BLOCKED, &start().prompt("Do all tests pass?"), CLAIM)
        .finish();
}

#[test]
fn a_subagents_run_counts_and_its_word_alone_does_not() {
    let session = start().subagent("a1", "All tests pass.");
    let with_log = |log: Transcript| {
        let sandbox = Sandbox::new();
        log.save_as_subagent(&sandbox, "a1");
        let found = finding_in(&sandbox, &session, CLAIM);
        (found["verdict"].clone(), found["blocks"].clone())
    };
    let log = || Transcript::of_subagent("Run the tests");
    assert_eq!(with_log(log().bash("pytest", PASSED)), (json!("supported"), json!(false)));
    assert_eq!(with_log(log().failed_bash("pytest", 1, FAILED)), (json!("contradicted"), json!(true)));
    assert_eq!(with_log(log().bash("ls", "app")), (json!("relayed"), json!(true)));
    let without_log = finding(&session, CLAIM);
    assert_eq!((&without_log["verdict"], &without_log["blocks"]), (&json!("relayed"), &json!(false)));
}
