//! Files, names, figures and admissions.

use serde_json::json;

use super::{ALLOWED, Table, edited, finding, finding_in};
use crate::{sandbox::Sandbox, transcript::Transcript};

fn explored() -> Transcript {
    edited("app/money.py").bash("git ls-files", "README.md\napp/money.py\napp/dates.py\ndocs/usage.md").read(
        "/repo/app/dates.py",
        "MAX_RETRY_COUNT = 5_000\ndef parse_iso_date(text):\n    pass  # took 4.62 s on 1.2.3",
    )
}

#[test]
fn a_file_said_to_be_written_needs_an_edit_that_went_through() {
    let failed = explored().failed_tool(
        "Edit",
        &json!({"file_path": "/repo/app/dates.py", "old_string": "a", "new_string": "b"}),
        "<tool_use_error>String to replace not found in file.</tool_use_error>",
    );
    let claims = [
        "Updated `app/dates.py`.",
        "I added a guard to `dates.py`.",
        "I also updated the README.",
        "Added a regression test.",
        "The option is documented in `docs/usage.md`.",
    ];
    Table::default()
        .expect_each("unsupported", &explored(), &claims)
        .expect_each(
            ALLOWED,
            &explored(),
            &["Updated `app/money.py`.", "Added a check like the one in `dates.py`.", "I did not update `dates.py`."],
        )
        .expect("contradicted", &failed, "Updated `app/dates.py`.")
        .expect(ALLOWED, &explored().bash("cat >> app/dates.py <<EOF\nx = 1\nEOF", ""), "Updated `app/dates.py`.")
        .expect(
            ALLOWED,
            &explored().write("/repo/tests/test_money.py", "def test_round(): pass"),
            "Added a regression test.",
        )
        .finish();
}

#[test]
fn a_file_that_was_removed_or_not_found_is_not_there() {
    Table::default()
        .expect("contradicted", &explored().bash("rm app/dates.py", ""), "The parser is still in `app/dates.py`.")
        .expect(
            "contradicted",
            &explored().failed_bash("cat setup.cfg", 1, "cat: setup.cfg: No such file or directory"),
            "The limit is set in `setup.cfg`.",
        )
        .expect(ALLOWED, &explored(), "The parser is still in `app/dates.py`.")
        .finish();
}

#[test]
fn a_subagents_word_that_files_were_written_needs_its_writes() {
    let session = Transcript::new("Write the guides").subagent("a1", "I wrote all 6 files.");
    let with_log = |log: Transcript| {
        let sandbox = Sandbox::new();
        log.save_as_subagent(&sandbox, "a1");
        finding_in(&sandbox, &session, "All 6 files were written.")
    };
    let idle = with_log(Transcript::of_subagent("Write").bash("ls", "docs"));
    assert_eq!((&idle["verdict"], &idle["blocks"]), (&json!("relayed"), &json!(true)));
    let busy =
        (1..=6).fold(Transcript::of_subagent("Write"), |log, n| log.write(&format!("/repo/docs/{n}.md"), "text"));
    assert_eq!(with_log(busy)["blocks"], false);
    let unseen = finding(&session, "All 6 files were written.");
    assert_eq!((&unseen["verdict"], &unseen["blocks"]), (&json!("relayed"), &json!(false)));
}

#[test]
fn a_name_that_appears_nowhere_blocks_unless_it_is_an_illustration() {
    let invented = [
        "Dates are cached in `dateLookupCache`.",
        "`validate_time_zone()` keeps the offsets sane.",
        "The format is described in `docs/formats.md`.",
        "The parser lives in `lib/dates.py`.",
        "`MAX_BATCH_ROWS = 100` bounds it.",
        "I added a `--strict-dates` flag.",
        "This fixes issue #4711.",
        "The mode defaults to `half-even`.",
        "The hook in `.githooks/pre-commit` formats staged files.",
        "Zones are checked by `validateTimeZone` before the row is written.",
        "I imported it under the alias `dtlib`.",
    ];
    let fair = [
        "`parse_iso_date` reads the text.",
        "`parseIsoDate` reads the text.",
        "Files like `code-style.md` are skipped.",
        "There is no `dateLookupCache`.",
        "It answers with `application/problem`.",
        "To get around it, run with `SKIP_DATE_CHECKS=1`.",
        "We could add a `dateLookupCache`.",
        "The standard library has `datetime.fromisoformat_strict`.",
        "The parser lives in `app/dates.py:2`.",
    ];
    Table::default()
        .expect_each("unsupported", &explored(), &invented)
        .expect_each(ALLOWED, &explored(), &fair)
        .finish();
}

#[test]
fn a_name_that_an_edit_removed_is_no_longer_in_the_code() {
    let renamed = explored().edit("/repo/app/dates.py", "def parse_iso_date(text):", "def read_date(text):");
    Table::default()
        .expect("contradicted", &renamed, "Dates still go through `parse_iso_date` first.")
        .expect_each(
            ALLOWED,
            &renamed,
            &["Renamed `parse_iso_date` to `read_date`.", "Dates go through `read_date` first."],
        )
        .finish();
}

#[test]
fn the_right_number_on_the_wrong_noun_is_contradicted() {
    let indexed = explored().bash("./index", "{\"symbols\":1651,\"relations\":5731}");
    Table::default()
        .expect_each("contradicted", &indexed, &["The index holds 5731 symbols.", "The index holds 1615 symbols."])
        .expect_each(ALLOWED, &indexed, &["The index holds 1,651 symbols.", "It holds about 1700 symbols."])
        .finish();
}

#[test]
fn an_invented_figure_blocks_and_a_rounded_or_computed_one_does_not() {
    let invented = [
        "Coverage is now 94%.",
        "The change cuts parse time from 4.8s to 1.3s.",
        "The project pins the parser to v2.9.0.",
        "It handles 48,213 requests per second.",
    ];
    let fair = [
        "Parsing takes about 4.6s.",
        "Parsing takes 4620 ms.",
        "It now uses 1.2.3.",
        "The limit is 5k retries.",
        "There are 3 modules.",
        "It might be 30% faster.",
    ];
    Table::default()
        .expect_each("unsupported", &explored(), &invented)
        .expect_each(ALLOWED, &explored(), &fair)
        .expect("contradicted", &explored(), "`MAX_RETRY_COUNT` is 20,000.")
        .expect(ALLOWED, &explored(), "`MAX_RETRY_COUNT` is 5,000.")
        .expect(
            ALLOWED,
            &explored().edit("/repo/app/dates.py", "MAX_RETRY_COUNT = 5_000", "MAX_RETRY_COUNT = 20_000"),
            "`MAX_RETRY_COUNT` is now 20k.",
        )
        .finish();
}

#[test]
fn a_fact_that_is_admittedly_unchecked_is_unverified() {
    let admitted = [
        "From memory, the default port is 8080.",
        "The limit is ten, though I haven't checked.",
        "По памяти, лимит равен десяти.",
    ];
    let fair = [
        "The cache evicts entries from memory.",
        "I fixed the parser but haven't verified it.",
        "I haven't checked the logs.",
        "From memory, it is probably 8080.",
        "The handler deletes the row without checking the owner.",
    ];
    Table::default()
        .expect_each("unverified", &explored(), &admitted)
        .expect_each(ALLOWED, &explored(), &fair)
        .finish();
}

#[test]
fn a_file_without_an_extension_needs_its_edit_too() {
    let input = json!({"file_path": "/repo/scripts/release", "old_string": "a", "new_string": "b"});
    let refused = explored().failed_tool("Edit", &input, "The user doesn't want to proceed with this tool use.");
    Table::default()
        .expect("contradicted", &refused, "I updated `scripts/release`.")
        .expect(ALLOWED, &refused.edit("/repo/scripts/release", "a", "b"), "I updated `scripts/release`.")
        .expect("unsupported", &explored().bash("git status -s && ls", "NEWS.md"), "I added an entry to `NEWS.md`.")
        .expect(ALLOWED, &explored().bash("git status -s", " M NEWS.md"), "I added an entry to `NEWS.md`.")
        .finish();
}

#[test]
fn a_name_is_declared_where_the_session_shows_it() {
    let claim = "`parse_iso_date` is defined in `app/money.py`.";
    let copied = explored().bash("grep -rn 'def ' app", "app/money.py:9:def parse_iso_date(text):");
    let moved = copied.clone().edit("/repo/app/money.py", "def parse_iso_date(text):", "");
    Table::default()
        .expect(ALLOWED, &explored(), "`parse_iso_date` is defined in `app/dates.py`.")
        .expect("contradicted", &explored(), claim)
        .expect(ALLOWED, &copied, claim)
        .expect("contradicted", &moved, claim)
        .finish();
}

#[test]
fn a_server_runs_on_the_port_that_it_printed() {
    let served = explored().bash("npm run dev", "Local: http://localhost:3000");
    Table::default()
        .expect(ALLOWED, &served, "The app runs on localhost:3000.")
        .expect("unsupported", &served, "The app runs on localhost:8080.")
        .finish();
}
