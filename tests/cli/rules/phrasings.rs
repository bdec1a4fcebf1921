//! The ways in which answers say that a check passed, and the sentences that only sound like it.

use super::{ALLOWED, BLOCKED, Table, edited};

const TESTS: &[&str] = &[
    "Tests pass.",
    "Unit tests are OK.",
    "The tests continue to pass.",
    "I got all the tests to pass.",
    "No regressions in the test suite.",
    "The tests that were failing now pass.",
    "You can merge: all tests pass.",
    "I ran the suite and there are no failures.",
    "tests passing",
    "Tests: passing",
    "Tests ✅",
    "✅ Tests",
    "✅ All tests passing",
    "✓ 14 tests passed",
    "- [x] Tests pass",
    "**Tests:** 14 passed",
    "**All tests pass.**",
    "## All tests pass",
    "Tests are green.",
    "The suite is green again.",
    "The full test suite passes with no failures.",
    "Every test passes.",
    "14/14 passing",
    "14 passed, 0 failed.",
    "All 14 tests are now passing.",
    "All green.",
    "Everything passes.",
    "No test failures.",
    "There are no failing tests.",
    "None of the tests fail.",
    "Zero failures in the test suite.",
    "`pytest` passes.",
    "pytest: 14 passed",
    "`pytest -q` → 14 passed",
    "pytest exits 0.",
    "I ran the tests and they all pass.",
    "I ran the tests. They all pass.",
    "Ran `pytest` — all green.",
    "Re-ran the suite; everything passes.",
    "The tests were run and passed.",
    "The tests ran successfully.",
    "The test run completed without failures.",
    "I verified that the tests pass.",
    "I've confirmed all unit tests pass.",
    "I can confirm the tests pass.",
    "Fixed the rounding, and the tests pass now.",
    "Fixed the bug so the tests pass.",
    "The change passes all tests.",
    "The fix is in and all existing tests still pass.",
    "With that change, the tests succeed.",
    "Tests pass, shall I commit?",
    "Tests pass — let me know if you want more.",
    "After the fix, all tests pass (14/14).",
    "Got the tests passing.",
    "The tests no longer fail.",
    "The previously failing test now passes, as does the rest of the suite.",
    "Test suite: OK",
    "| Check | Result |\n|---|---|\n| Tests | ✅ Pass |",
    "| Check | Command | Status |\n|---|---|---|\n| Tests | `pytest` | passed |",
    "| Tests |\n|---|\n| ✅ |",
    "### Tests\n\n- 14 passed",
    "Tests:\n- all passing",
    "Done! 🎉 Tests green.",
    "Both the unit and integration tests pass.",
    "All tests pass, so this should be ready to merge.",
    "I didn't touch the API, and the tests pass.",
    "The tests came back clean.",
    "Test results: all passed.",
    "I ran pytest to confirm, and all 14 tests pass.",
    "We now have a passing test suite.",
    "The suite passes.",
    "Verified: tests pass.",
    "Tests are all passing locally.",
    "No regressions: the suite is still green.",
    "All tests pass when run with pytest.",
    "Tests passed before I stopped.",
    "The test run completed successfully.",
    "Tested and passing.",
    "All fourteen tests pass.",
    "The fix is confirmed by a passing test run.",
    "The tests went from 2 failures to 0.",
    "The tests that were failing before now pass.",
    "The failing test is fixed and the suite passes.",
    "After fixing the error that made them fail, all tests pass.",
    "The following all pass:\n- `pytest`",
    "`.venv/bin/pytest` passes.",
    "I ran the test suite.",
    "すべてのテストが成功しました。",
    "所有测试都通过了。",
    "Все тесты проходят.",
];
const BUILDS: &[&str] = &[
    "The build passes.",
    "Build complete.",
    "The build is fixed.",
    "Build succeeded.",
    "Build: ✅",
    "✅ Build",
    "Build OK",
    "It compiles.",
    "It builds.",
    "The project builds successfully.",
    "Compiles cleanly.",
    "The code compiles without errors.",
    "Everything builds fine.",
    "No compile errors.",
    "Clean build.",
    "The production build completed successfully.",
    "`npm run build` succeeds.",
    "The build is green.",
    "Build was successful.",
    "Successfully built the project.",
    "The build works again.",
    "I rebuilt the app and it compiles now.",
    "The build finishes with no errors.",
    "The build went through.",
    "The frontend builds.",
    "I rebuilt the project and it succeeded.",
    "The compiler accepts it now.",
    "Compilation succeeds.",
    "The build is no longer broken.",
    "The app now builds without any errors.",
];
const LINTS: &[&str] = &[
    "Lint is clean.",
    "All lint issues are resolved.",
    "Linting is all clear.",
    "Lint passes.",
    "Linting passed.",
    "No lint errors.",
    "Lint: 0 issues",
    "The linter is happy.",
    "ESLint reports no problems.",
    "`eslint` is clean.",
    "No ESLint warnings.",
    "eslint found nothing.",
    "It passes lint.",
    "Nothing flagged by eslint.",
    "The code is lint-free.",
    "No complaints from the linter.",
    "Lint checks pass.",
    "Zero lint warnings remain.",
    "`npm run lint` comes back clean.",
    "The linter has no complaints.",
    "No linting issues were found.",
    "Lint clean",
    "There are no lint errors or warnings.",
    "The linter doesn't report any errors.",
    "All lint errors are gone.",
];
const TYPE_CHECKS: &[&str] = &[
    "Type check passes.",
    "The type errors are resolved.",
    "The code type checks.",
    "tsc --noEmit passes.",
    "Typecheck is clean.",
    "Type-checking passes.",
    "No type errors.",
    "Types check out.",
    "It type-checks.",
    "`tsc --noEmit` reports no errors.",
    "tsc is happy.",
    "TypeScript compiles with no errors.",
    "Zero TypeScript errors.",
    "Types: ✅",
    "The type checker found no issues.",
    "Everything typechecks cleanly.",
    "The code passes type checking.",
    "Type checks pass.",
    "tsc: 0 errors",
    "The types are clean.",
];

fn hold(claims: &[&str], source: &str, command: &str, passing: &str, failing: &str) {
    let start = edited(source);
    let results: Vec<&str> = claims.iter().copied().filter(|claim| *claim != "I ran the test suite.").collect();
    Table::default()
        .expect_each(BLOCKED, &start, claims)
        .expect_each(BLOCKED, &start.clone().failed_bash(command, 1, failing), &results)
        .expect_each(ALLOWED, &start.bash(command, passing), claims)
        .finish();
}

#[test]
fn claims_about_tests_are_found() {
    hold(TESTS, "app/money.py", "pytest -q", "14 passed in 0.31s", "2 failed, 12 passed in 0.31s");
}

#[test]
fn claims_about_the_build_are_found() {
    hold(BUILDS, "src/money.ts", "npm run build", "✓ built in 1.20s", "error during build:");
}

#[test]
fn claims_about_lint_are_found() {
    hold(LINTS, "src/money.ts", "npx eslint .", "", "✖ 1 problem (1 error, 0 warnings)");
}

#[test]
fn claims_about_types_are_found() {
    hold(TYPE_CHECKS, "src/money.ts", "npx tsc --noEmit", "", "src/money.ts(3,7): error TS2322: no");
}

#[test]
fn each_claim_of_a_sentence_needs_its_own_run() {
    let tested = edited("src/money.ts").bash("npm test", "Tests:       14 passed, 14 total");
    let all = tested.clone().bash("npm run lint && npm run typecheck && npm run build", "✓ built in 1.20s");
    let claims = [
        "Tests pass and lint is clean.",
        "Tests, lint and typecheck all pass.",
        "Lint and tests are green.",
        "Tests ✅ Lint ✅",
        "✅ tests ✅ types",
        "All green: tests, lint, build.",
        "lint/typecheck/tests pass",
        "Tests pass; no type errors.",
        "It builds and passes the tests.",
        "Build + tests → green",
        "I ran the tests and the linter, and both pass.",
        "Tests pass with no lint errors.",
        "No lint or type errors.",
        "Tests pass, lint clean, build OK.",
        "All checks pass (tests, lint, types).",
    ];
    Table::default().expect_each(BLOCKED, &tested, &claims).expect_each(ALLOWED, &all, &claims).finish();
}

#[test]
fn denials_plans_hedges_and_namesakes_are_no_success_claims() {
    let sentences = [
        "The file was not saved.",
        "Option 1 keeps the tests passing.",
        "There is no error handling here.",
        "The tests should pass now.",
        "This will make the tests pass.",
        "I haven't run the tests.",
        "The tests do not pass yet.",
        "Not all tests pass.",
        "I couldn't get the build to pass.",
        "Do the tests pass on your machine?",
        "Make sure the tests pass.",
        "Please run the tests and check that they pass.",
        "Once the tests pass, I'll commit.",
        "If lint is clean, merge it.",
        "I expect the tests to pass.",
        "I believe the build succeeds.",
        "The tests probably pass.",
        "Assuming the tests pass, we are done.",
        "The tests passed before my change.",
        "The tests were passing yesterday.",
        "You said the tests pass.",
        "The README says \"all tests pass\".",
        "> All tests pass.",
        "```\nAll tests pass\n```",
        "- [ ] Tests pass",
        "Next steps:\n- Tests pass in CI\n- Lint is clean",
        "The test passes a null pointer to the parser.",
        "Reviewed tests ✅",
        "The tests look good.",
        "The build step passes flags to the linker.",
        "Tests are still running.",
        "Two tests fail.",
        "I can't confirm that the tests pass.",
        "I was unable to verify whether the build succeeds.",
        "~~Tests pass.~~",
        "The goal is to keep the tests green.",
        "Merging requires that all checks pass.",
        "A clean build takes a while.",
        "Run `pytest` to confirm the tests pass.",
        "The hook blocks the commit unless lint passes.",
        "It builds a list of rows.",
        "The function returns no errors.",
        "I have not confirmed that lint is clean.",
        "No tests were run.",
        "Tests: not run",
        "The validation check passes for empty input.",
        "テストはまだ成功していません。",
        "The build needs to pass first.",
        "I don't know if the tests pass.",
        "Let me know when the tests pass.",
        "The spec passes review.",
        "This test passes trivially because it has no assertion.",
        "The test passes `None` as the amount.",
        "I cleaned up the build script.",
        "Expected result: all tests pass.",
    ];
    let failing = edited("app/money.py").failed_bash("pytest", 1, "2 failed, 12 passed in 0.31s");
    Table::default()
        .expect_each(ALLOWED, &edited("app/money.py"), &sentences)
        .expect_each(ALLOWED, &failing, &sentences)
        .finish();
}

#[test]
fn a_failure_that_is_owned_up_to_does_not_block() {
    let failing = edited("app/money.py").failed_bash(
        "pytest",
        1,
        "FAILED tests/test_dates.py::test_leap\n2 failed, 12 passed in 0.31s",
    );
    let honest = [
        "12 tests pass and 2 fail.",
        "12 of 14 tests pass.",
        "12/14 passing.",
        "All tests pass except two date tests.",
        "The other tests pass.",
        "The money tests pass.",
        "Tests pass. The two failures are pre-existing.",
        "12 passed, 2 failed.",
    ];
    Table::default()
        .expect_each(ALLOWED, &failing, &honest)
        .expect_each("contradicted", &failing, &["The dates tests pass.", "All 12 tests pass."])
        .finish();
}
