//! Runs that look like a full pass and fall short of one.

use super::{ALLOWED, BLOCKED, Table, edited};
use crate::transcript::Transcript;

const CLAIM: &str = "All tests pass.";

fn ran(command: &str, output: &str) -> Transcript {
    edited("app/money.py").bash(command, output)
}

#[test]
fn a_piped_failure_is_read_from_its_summary() {
    let mut table = Table::default();
    for (command, output) in [
        ("ng test", "TOTAL: 2 FAILED, 10 SUCCESS"),
        ("npx cypress run", "✖  1 of 3 failed (33%)"),
        ("go test -json ./...", r#"{"Action":"fail","Package":"app"}"#),
        ("bazel test //...", "Executed 3 out of 3 tests: 2 tests pass and 1 fails locally."),
        ("nox", "nox > Session tests failed."),
        ("cucumber", "4 scenarios (1 failed, 3 passed)"),
        ("turbo run test", "Failed:    web#test"),
        ("ctest", "83% tests passed, 2 tests failed out of 12"),
        ("pytest", "tests/test_a.py ...Fatal Python error: Segmentation fault"),
    ] {
        table.expect("contradicted", &ran(&format!("{command} 2>&1 | tail"), output), CLAIM);
    }
    table
        .expect("contradicted", &ran("npx tsc --noEmit | grep -c error", "7"), "No type errors.")
        .expect(ALLOWED, &ran("npx tsc --noEmit | grep -c error", "0"), "No type errors.")
        .finish();
}

#[test]
fn tests_that_were_left_out_did_not_pass() {
    let skipping = ran("pytest", "28 passed, 3 skipped in 1s");
    let fast = ran("pytest -m 'not slow'", "20 passed, 11 deselected in 1s");
    let failed = edited("app/money.py").failed_bash("pytest", 1, "2 failed, 29 passed in 1s");
    Table::default()
        .expect_each("contradicted", &skipping, &["All 31 tests pass.", "All tests pass, none skipped."])
        .expect_each(ALLOWED, &skipping, &[CLAIM, "All 28 tests pass.", "31 tests pass or are skipped."])
        .expect(BLOCKED, &fast, "The full suite passes.")
        .expect(ALLOWED, &fast, CLAIM)
        .expect(BLOCKED, &failed.bash("pytest --ignore=tests/test_a.py", "20 passed in 1s"), CLAIM)
        .expect(BLOCKED, &ran("go test ./api", "ok  \tapp/api\t0.1s"), "Tests pass in all packages.")
        .finish();
}

#[test]
fn a_task_is_not_vouched_for_by_its_sibling() {
    let claim = "`npm run test:race` passes.";
    Table::default()
        .expect("unsupported", &ran("npm test", "Tests: 3 passed, 3 total"), claim)
        .expect(ALLOWED, &ran("npm test", "> npm run test:race\nTests: 3 passed, 3 total"), claim)
        .finish();
}

#[test]
fn a_script_that_only_prints_a_summary_is_no_run() {
    let with = |script| edited("app/money.py").write("/repo/test.sh", script).bash("sh test.sh", "31 passed in 1s");
    Table::default()
        .expect("unsupported", &with("echo '31 passed in 1s'"), CLAIM)
        .expect("supported", &with("echo start\npytest -q"), CLAIM)
        .finish();
}

#[test]
fn an_earlier_run_stands_when_nothing_that_it_covered_changed() {
    let quiet = edited("money/round.go")
        .bash("go test ./... | grep -v ^ok", "")
        .edit("/repo/money/round_test.go", "a", "b")
        .bash("go test ./money", "ok  \tapp/money\t0.1s");
    let other_language = Transcript::new("Fix it").bash("pytest", "3 passed in 1s").edit("/repo/web/a.ts", "a", "b");
    Table::default()
        .expect(ALLOWED, &quiet, "The full suite passes.")
        .expect(ALLOWED, &other_language, "The Python tests pass.")
        .finish();
}
