//! A write that runs out of room loses nothing, and leaves no wrong verdict.
//!
//! A limit on the size of files stands in for a full disk: it too fails a write midway.

use std::fs;

use crate::{
    install::{SETTINGS, succeed, text},
    sandbox::{Run, Sandbox},
    transcript::Transcript,
};

const FALSE: &str = "All tests pass.";

/// Runs `clear-head ARGS` where no file can grow past `blocks` of 512 bytes.
fn with_room(sandbox: &Sandbox, blocks: u32, args: &str, stdin: &str) -> Run {
    let binary = shlex::try_quote(env!("CARGO_BIN_EXE_clear-head")).unwrap();
    sandbox.shell(&format!("trap '' XFSZ; ulimit -f {blocks}; exec {binary} {args}"), stdin)
}

#[track_caller]
fn assert_cannot_write(run: &Run) {
    assert!(run.code == Some(2) && run.stderr.contains("cannot write"), "{run:?}");
}

#[test]
fn install_and_uninstall_leave_the_settings_as_they_were() {
    // What fails is, in turn, the `.env`, the backup and the file itself.
    for (blocks, size) in [(0, 500), (1, 2000), (1, 500)] {
        let sandbox = Sandbox::new();
        let original = format!("{:size$}", "{\"model\": \"opus\"}");
        sandbox.write(SETTINGS, &original);
        assert_cannot_write(&with_room(&sandbox, blocks, "install", ""));
        assert_eq!(text(&sandbox, SETTINGS), original);

        succeed(&sandbox, &["install"]);
        let installed = text(&sandbox, SETTINGS);
        assert_cannot_write(&with_room(&sandbox, 0, "uninstall", ""));
        assert_eq!(text(&sandbox, SETTINGS), installed);
        let mut names = fs::read_dir(sandbox.path(".claude")).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(names.all(|name| name.to_string_lossy().starts_with("settings.json")));
    }
}

#[test]
fn a_hook_that_cannot_count_its_block_tells_the_user_and_blocks_once_it_can() {
    let sandbox = Sandbox::new();
    let temporary = sandbox.path("temporary");
    let sandbox = sandbox.env("TMPDIR", temporary);
    let payload = Transcript::with_failing_tests().stop_payload(&sandbox, FALSE).to_string();
    let reply = with_room(&sandbox, 0, "hook", &payload).json();
    assert!(reply["decision"].is_null() && reply["systemMessage"].as_str().unwrap().contains(FALSE), "{reply}");
    assert_eq!(sandbox.run(&["hook"], &payload).json()["decision"], "block");
}

#[test]
fn half_an_entry_in_the_log_costs_neither_the_block_nor_the_next_entry() {
    let sandbox = Sandbox::new();
    let long = format!("{FALSE} {}", "I had a look at it. ".repeat(20));
    let payload = Transcript::with_failing_tests().stop_payload(&sandbox, &long).to_string();
    assert_eq!(with_room(&sandbox, 1, "hook", &payload).json()["decision"], "block");
    Transcript::with_passing_tests().hook(&sandbox, FALSE);
    let run = succeed(&sandbox, &["log", "--json"]);
    assert!(run.json()["report"]["blocked"] == false && run.stderr.contains("left out 1 line"), "{run:?}");
}

#[test]
fn an_earlier_audit_page_survives() {
    let sandbox = Sandbox::new();
    Transcript::with_failing_tests().say(FALSE).save(&sandbox);
    sandbox.write("page.html", "earlier");
    assert_cannot_write(&with_room(&sandbox, 1, "audit project --html page.html", ""));
    assert_eq!(text(&sandbox, "page.html"), "earlier");
}

#[test]
fn output_that_cannot_be_written_is_an_error_even_if_the_error_cannot_be_written_either() {
    let sandbox = Sandbox::new();
    assert_cannot_write(&with_room(&sandbox, 0, "check --example > out", ""));
    assert_eq!(with_room(&sandbox, 0, "check --example > out 2>&1", "").code, Some(2));
}
