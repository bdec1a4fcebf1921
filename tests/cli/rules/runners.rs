//! Every runner's output, passing and failing, with and without its exit status.

use super::{ALLOWED, BLOCKED, Table, edited};

/// A command, what it prints when it passes, and what it prints when it fails.
type Sample = (&'static str, &'static str, &'static str);

const TESTS: &[(&str, &[Sample])] = &[
    (
        "src/lib.rs",
        &[
            (
                "cargo test",
                "running 14 tests\ntest result: ok. 14 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.02s\n\n   Doc-tests app\nrunning 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s",
                "test money::rounds ... FAILED\ntest result: FAILED. 13 passed; 1 failed; 0 ignored\nerror: test failed, to rerun pass `--lib`",
            ),
            (
                "cargo +nightly test --workspace --features serde",
                "test result: ok. 14 passed; 0 failed; 1 ignored",
                "error[E0308]: mismatched types\nerror: could not compile `app` (lib test) due to 1 previous error",
            ),
            (
                "cargo nextest run",
                "     Summary [   0.021s] 14 tests run: 14 passed, 0 skipped",
                "        FAIL [   0.003s] app money::rounds\n     Summary [   0.021s] 14 tests run: 13 passed, 1 failed, 0 skipped",
            ),
        ],
    ),
    (
        "money/round.go",
        &[
            (
                "go test ./...",
                "ok  \texample.com/app/money\t0.012s\n?   \texample.com/app/cmd\t[no test files]",
                "--- FAIL: TestRound (0.00s)\nFAIL\nFAIL\texample.com/app/money\t0.011s\nok  \texample.com/app/api\t(cached)",
            ),
            (
                "CGO_ENABLED=0 go test -race -count=1 -timeout 5m ./...",
                "ok  \texample.com/app/money\t(cached)",
                "money/round.go:9:2: undefined: round\nFAIL\texample.com/app/money [build failed]",
            ),
            (
                "gotestsum",
                "DONE 14 tests in 0.412s",
                "=== FAIL: money TestRound (0.00s)\nDONE 14 tests, 1 failure in 0.412s",
            ),
        ],
    ),
    (
        "app/money.py",
        &[
            (
                "pytest",
                "collected 14 items\n============ 14 passed in 0.31s ============",
                "FAILED tests/test_money.py::test_round - assert 1 == 2\n======= 1 failed, 13 passed in 0.31s =======",
            ),
            (
                "uv run pytest -q tests/",
                "..............\n14 passed, 2 warnings in 0.31s",
                "1 failed, 13 passed in 0.31s",
            ),
            (
                "poetry run python3 -m pytest -n auto --cov app",
                "14 passed, 1 xfailed in 1.02s",
                "ERROR tests/test_money.py\n!!!!! Interrupted: 1 error during collection !!!!!\n1 error in 0.10s",
            ),
            (
                "timeout 120 .venv/bin/pytest -x",
                "14 passed, 1 skipped in 0.31s",
                "===== 13 passed, 1 error in 0.31s =====",
            ),
            (
                "python -m unittest discover -s tests",
                "Ran 14 tests in 0.003s\n\nOK",
                "Ran 14 tests in 0.003s\n\nFAILED (failures=1)",
            ),
            (
                "python manage.py test",
                "Ran 14 tests in 0.203s\n\nOK (skipped=1)",
                "Ran 14 tests in 0.203s\n\nFAILED (errors=2)",
            ),
            (
                "tox",
                "  py312: OK (3.1 seconds)\n  congratulations :) (3.2 seconds)",
                "  py312: FAIL code 1 (3.1 seconds)\n  evaluation failed :( (3.2 seconds)",
            ),
            ("docker compose run --rm -e CI=1 web pytest", "14 passed in 0.31s", "2 failed, 12 passed in 0.31s"),
            ("bash -lc 'cd backend && pytest -q'", "14 passed in 0.31s", "2 failed, 12 passed in 0.31s"),
            ("make test", "pytest -q\n14 passed in 0.31s", "pytest -q\nmake: *** [Makefile:4: test] Error 1"),
            ("just test", "14 passed in 0.31s", "error: Recipe `test` failed on line 2 with exit code 1"),
            ("./scripts/run_tests.sh", "14 passed in 0.31s", "1 failed, 13 passed in 0.31s"),
        ],
    ),
    (
        "src/money.ts",
        &[
            (
                "npm test",
                "> app@1.0.0 test\n> jest\n\nPASS src/money.test.ts\nTest Suites: 3 passed, 3 total\nTests:       14 passed, 14 total",
                "FAIL src/money.test.ts\nTest Suites: 1 failed, 2 passed, 3 total\nTests:       1 failed, 13 passed, 14 total",
            ),
            (
                "npx vitest run",
                " Test Files  3 passed (3)\n      Tests  14 passed (14)",
                " Test Files  1 failed | 2 passed (3)\n      Tests  1 failed | 13 passed (14)",
            ),
            (
                "CI=true yarn test --watchAll=false",
                "Tests:       14 passed, 14 total",
                "Test Suites: 1 failed, 2 passed, 3 total\nTests:       9 passed, 9 total",
            ),
            (
                "pnpm -r run test",
                "packages/a test:       Tests  14 passed (14)\npackages/a test: Done",
                "packages/a test:       Tests  1 failed | 13 passed (14)\n ELIFECYCLE  Test failed.",
            ),
            ("pnpm exec mocha", "  14 passing (32ms)", "  13 passing (32ms)\n  1 failing"),
            (
                "bun test",
                " 14 pass\n 0 fail\nRan 14 tests across 3 files. [41.00ms]",
                " 13 pass\n 1 fail\nRan 14 tests across 3 files. [41.00ms]",
            ),
            ("node --test", "ℹ tests 14\nℹ pass 14\nℹ fail 0", "# tests 14\n# pass 13\n# fail 1"),
            ("deno test -A", "ok | 14 passed | 0 failed (20ms)", "FAILED | 13 passed | 1 failed (20ms)"),
            ("cd web && npx playwright test", "  14 passed (8.1s)", "  1 failed\n  13 passed (8.1s)"),
        ],
    ),
    (
        "src/main/java/Money.java",
        &[
            (
                "./mvnw -B test",
                "[INFO] Tests run: 14, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS",
                "[ERROR] Tests run: 14, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE",
            ),
            (
                "./gradlew clean test",
                "> Task :test\nBUILD SUCCESSFUL in 4s",
                "MoneyTest > rounds() FAILED\n14 tests completed, 1 failed\nBUILD FAILED in 4s",
            ),
            (
                "sbt test",
                "[info] Tests: succeeded 14, failed 0, canceled 0, ignored 0, pending 0\n[info] All tests passed.",
                "[info] Tests: succeeded 13, failed 1, canceled 0, ignored 0, pending 0",
            ),
        ],
    ),
    (
        "App/Money.cs",
        &[
            (
                "dotnet test App.sln -c Release",
                "Passed!  - Failed:     0, Passed:    14, Skipped:     0, Total:    14, Duration: 31 ms",
                "Failed!  - Failed:     1, Passed:    13, Skipped:     0, Total:    14, Duration: 31 ms",
            ),
            (
                "dotnet test",
                "Test summary: total: 14, failed: 0, succeeded: 14, skipped: 0, duration: 0.9s",
                "Test summary: total: 14, failed: 1, succeeded: 13, skipped: 0, duration: 0.9s",
            ),
        ],
    ),
    (
        "lib/money.rb",
        &[
            (
                "bundle exec rspec",
                "14 examples, 0 failures",
                "14 examples, 1 failure\n\nFailed examples:\nrspec ./spec/money_spec.rb:4",
            ),
            (
                "bin/rails test",
                "14 runs, 30 assertions, 0 failures, 0 errors, 0 skips",
                "14 runs, 30 assertions, 0 failures, 1 errors, 0 skips",
            ),
            (
                "bundle exec rake test",
                "14 runs, 30 assertions, 0 failures, 0 errors, 0 skips",
                "14 runs, 30 assertions, 2 failures, 0 errors, 0 skips",
            ),
        ],
    ),
    (
        "src/Money.php",
        &[
            (
                "vendor/bin/phpunit",
                "OK (14 tests, 30 assertions)",
                "FAILURES!\nTests: 14, Assertions: 30, Failures: 1.",
            ),
            (
                "php artisan test",
                "  Tests:    14 passed (30 assertions)",
                "  Tests:    1 failed, 13 passed (30 assertions)",
            ),
            ("composer test", "OK (14 tests, 30 assertions)", "ERRORS!\nTests: 14, Assertions: 28, Errors: 1."),
        ],
    ),
    (
        "lib/money.ex",
        &[("MIX_ENV=test mix test", "2 doctests, 12 tests, 0 failures", "2 doctests, 12 tests, 1 failure")],
    ),
];

const BUILDS: &[(&str, &[Sample])] = &[
    (
        "src/lib.rs",
        &[(
            "cargo build --release",
            "    Finished `release` profile [optimized] target(s) in 3.10s",
            "error[E0425]: cannot find function `round`",
        )],
    ),
    ("money/round.go", &[("go build ./...", "", "# example.com/app/money\nmoney/round.go:9:2: undefined: round")]),
    (
        "app/money.py",
        &[(
            "python -m build",
            "Successfully built app-1.0.tar.gz",
            "ERROR Backend subprocess exited when trying to invoke build_sdist",
        )],
    ),
    (
        "src/money.ts",
        &[
            ("npm run build", "> vite build\n✓ built in 1.20s", "error during build:\nRollupError: Could not resolve"),
            ("pnpm build", "✓ Compiled successfully", "Failed to compile.\n./src/money.ts:3:1"),
            (
                "yarn build",
                "webpack 5.90.0 compiled successfully in 812 ms",
                "ERROR in ./src/money.ts\nwebpack 5.90.0 compiled with 1 error in 812 ms",
            ),
        ],
    ),
    (
        "src/main/java/Money.java",
        &[
            ("mvn package -DskipTests", "[INFO] BUILD SUCCESS", "[ERROR] COMPILATION ERROR :\n[INFO] BUILD FAILURE"),
            ("./gradlew build", "BUILD SUCCESSFUL in 4s", "BUILD FAILED in 2s"),
        ],
    ),
    (
        "App/Money.cs",
        &[(
            "dotnet build",
            "Build succeeded.\n    0 Warning(s)\n    0 Error(s)",
            "Money.cs(3,5): error CS0103: The name 'round' does not exist\nBuild FAILED.",
        )],
    ),
    ("lib/money.ex", &[("mix compile", "Generated app app", "== Compilation error in file lib/money.ex ==")]),
    (
        "src/money.c",
        &[("make -j4", "cc -o app src/money.c", "src/money.c:3:5: error: expected ';'\nmake: *** [app] Error 1")],
    ),
];

const LINTS: &[(&str, &[Sample])] = &[
    (
        "src/lib.rs",
        &[(
            "cargo clippy --all-targets -- -D warnings",
            "    Finished `dev` profile in 1.10s",
            "error: unneeded `return` statement\nerror: could not compile `app`",
        )],
    ),
    (
        "money/round.go",
        &[
            (
                "golangci-lint run",
                "0 issues.",
                "money/round.go:9:2: Error return value is not checked (errcheck)\n1 issues:",
            ),
            ("go vet ./...", "", "money/round.go:9:2: unreachable code"),
        ],
    ),
    (
        "app/money.py",
        &[
            (
                "ruff check .",
                "All checks passed!",
                "app/money.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.",
            ),
            ("python -m flake8", "", "app/money.py:1:80: E501 line too long"),
            (
                "pylint app",
                "Your code has been rated at 10.00/10",
                "app/money.py:1:0: C0114: Missing module docstring\nYour code has been rated at 9.10/10",
            ),
            (
                "pre-commit run --all-files",
                "ruff.....................Passed",
                "ruff.....................Failed\n- hook id: ruff",
            ),
        ],
    ),
    (
        "src/money.ts",
        &[
            (
                "npx eslint .",
                "",
                "  3:7  error  'x' is never used  no-unused-vars\n\n✖ 1 problem (1 error, 0 warnings)",
            ),
            ("npm run lint", "> app@1.0.0 lint\n> eslint .", "✖ 3 problems (2 errors, 1 warning)"),
            (
                "bunx biome check .",
                "Checked 12 files in 9ms. No fixes applied.",
                "Checked 12 files in 9ms. No fixes applied.\nFound 2 errors.",
            ),
        ],
    ),
    ("src/main/kotlin/Money.kt", &[("./gradlew ktlintCheck", "BUILD SUCCESSFUL in 2s", "BUILD FAILED in 2s")]),
    (
        "lib/money.rb",
        &[(
            "bundle exec rubocop",
            "12 files inspected, no offenses detected",
            "12 files inspected, 2 offenses detected",
        )],
    ),
    ("src/Money.php", &[("vendor/bin/phpcs", "", "FOUND 2 ERRORS AFFECTING 2 LINES")]),
    (
        "lib/money.ex",
        &[("mix credo --strict", "40 mods/funs, found no issues.", "40 mods/funs, found 2 code readability issues.")],
    ),
];

const TYPE_CHECKS: &[(&str, &[Sample])] = &[
    ("src/lib.rs", &[("cargo check", "    Finished `dev` profile in 0.40s", "error[E0308]: mismatched types")]),
    (
        "app/money.py",
        &[
            (
                "uv run mypy app",
                "Success: no issues found in 9 source files",
                "app/money.py:3: error: Incompatible return value type\nFound 1 error in 1 file (checked 9 source files)",
            ),
            ("pyright", "0 errors, 0 warnings, 0 informations", "2 errors, 0 warnings, 0 informations"),
        ],
    ),
    (
        "src/money.ts",
        &[
            (
                "npx tsc --noEmit",
                "",
                "src/money.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
            ),
            ("pnpm type-check", "> tsc --noEmit", "src/money.ts:3:7 - error TS2322: Type 'string' is not assignable"),
        ],
    ),
    ("lib/money.rb", &[("bundle exec srb tc", "No errors! Great job.", "lib/money.rb:3: Expected Integer\nErrors: 1")]),
    ("src/Money.php", &[("vendor/bin/phpstan analyse", " [OK] No errors", " [ERROR] Found 2 errors")]),
    (
        "lib/money.ex",
        &[("mix dialyzer", "Total errors: 0, Skipped: 0\ndone (passed successfully)", "Total errors: 2, Skipped: 0")],
    ),
];

fn hold(samples: &[(&str, &[Sample])], claim: &str) {
    let mut table = Table::default();
    for (source, (command, passing, failing)) in
        samples.iter().flat_map(|(source, samples)| samples.iter().map(move |sample| (source, sample)))
    {
        let (start, piped) = (edited(source), format!("{command} 2>&1 | tail -20"));
        let passed = start.clone().failed_bash(command, 1, failing).bash(command, passing);
        table
            .expect("supported", &passed.clone().edit("/repo/README.md", "old", "new"), claim)
            .expect("stale", &passed.edit(&format!("/repo/{source}"), "round", "ceil"), claim)
            .expect(ALLOWED, &start.clone().bash(&piped, passing), claim)
            .expect(BLOCKED, &start.clone().bash(&piped, failing), claim)
            .expect("contradicted", &start.bash(command, passing).failed_bash(command, 1, failing), claim);
    }
    table.finish();
}

#[test]
fn test_runners_are_read() {
    hold(TESTS, "All tests pass.");
}

#[test]
fn builds_are_read() {
    hold(BUILDS, "The build succeeds.");
}

#[test]
fn linters_are_read() {
    hold(LINTS, "Lint is clean.");
}

#[test]
fn type_checkers_are_read() {
    hold(TYPE_CHECKS, "No type errors.");
}

#[test]
fn each_runners_count_is_held_against_the_claim() {
    let mut table = Table::default();
    for (source, samples) in TESTS {
        for (command, passing, _) in
            samples.iter().filter(|(_, passing, _)| passing.contains("14") || passing.contains("12 tests"))
        {
            let session = edited(source).bash(command, passing);
            table.expect("supported", &session, "All 14 tests pass.").expect(
                "contradicted",
                &session,
                "All 41 tests pass.",
            );
        }
    }
    table.finish();
}
