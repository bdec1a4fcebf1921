//! Claims made by a fence, a table or a tick, and what a block shows.

use serde_json::json;

use super::{ALLOWED, Table, edited, finding};
use crate::transcript::Transcript;

fn failing() -> Transcript {
    edited("app/money.py").failed_bash("pytest", 1, "1 failed, 30 passed in 1.2s")
}

fn fixed() -> Transcript {
    failing().edit("/repo/app/money.py", "a", "b").bash("pytest", "31 passed in 1.2s")
}

#[test]
fn a_summary_that_is_quoted_as_output_must_have_been_printed() {
    let fenced = |lead_in: &str| format!("{lead_in}\n\n```\n$ pytest\n31 passed in 1.2s\n```");
    let illustrations = ["Expected output:", "You should see:", "Run it again. Output:", "## How to test\nOutput:", ""];
    Table::default()
        .expect("contradicted", &failing(), &fenced("Test output:"))
        .expect("unsupported", &edited("app/money.py"), &fenced("Here's the result:"))
        .expect(ALLOWED, &fixed(), &fenced("Test output:"))
        .expect(ALLOWED, &failing(), "Test output:\n```\n30 passed\n```")
        .expect_each(ALLOWED, &failing(), &illustrations.map(fenced).each_ref().map(String::as_str))
        .finish();
}

#[test]
fn a_ticked_count_is_about_the_tests_if_there_are_that_many() {
    Table::default()
        .expect_each("contradicted", &failing(), &["31/31 ✅", "✅ 31/31"])
        .expect(ALLOWED, &failing(), "8/8 ✅")
        .expect("supported", &fixed(), "31/31 ✅")
        .finish();
}

#[test]
fn only_what_comes_after_is_a_claim_about_now() {
    let table = |row: &str| format!("| | Before | After |\n|---|---|---|\n| {row} |");
    let earlier =
        ["Before:\n- 30 tests passed\n\nAfter:\n- 31 tests pass", "On the first run 30 tests passed and 1 failed."];
    Table::default()
        .expect("contradicted", &failing(), &table("Tests | 2 failing | all passing"))
        .expect("contradicted", &failing(), &table("Tests passing | 29 | 31"))
        .expect(ALLOWED, &failing(), &table("Tests passing | 29 | 30"))
        .expect(ALLOWED, &failing(), &table("Tests | all passing | 1 failing"))
        .expect(ALLOWED, &fixed(), &table("Tests | 30 passing | 31 passing"))
        .expect("unsupported", &fixed(), &table("Import time | 48s | 27s"))
        .expect(ALLOWED, &fixed().edit("/repo/app.yml", "wait: 48000", "wait: 27000"), &table("Wait time | 48s | 27s"))
        .expect_each(ALLOWED, &fixed(), &earlier)
        .finish();
}

#[test]
fn a_block_for_something_absent_shows_what_the_session_has_instead() {
    let session = fixed().read("/repo/app/dates.py", "def parse_iso_date(text):").bash("ls", "app");
    for (answer, source, text) in [
        ("`parse_iso_week` reads the text.", "the nearest match, in /repo/app/dates.py", "def parse_iso_date(text):"),
        ("The suite takes 9.5s.", "the nearest match, in pytest", "31 passed in 1.2s"),
        ("Updated `app/dates.py`.", "the files changed last", "/repo/app/money.py"),
        ("Lint is clean.", "the latest commands", "pytest\nls"),
    ] {
        assert_eq!(finding(&session, answer)["evidence"], json!([{"source": source, "text": text}]), "{answer}");
    }
    let advice = &finding(&session, "`parse_iso_week` reads the text.")["advice"];
    assert_eq!(advice, "Look for it, with `git grep -nF -e parse_iso_week` for example, or leave it out.");
}
