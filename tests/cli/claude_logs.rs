//! What counts as evidence in a Claude Code transcript, and in which order.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    transcript::{TESTS_FAIL, TESTS_PASS, Transcript, outline},
};

/// The outline after the opening prompt.
fn events(transcript: &Transcript, sandbox: &Sandbox) -> Vec<String> {
    outline(&transcript.save(sandbox)).split_off(1)
}

fn bash(command: &str) -> Value {
    json!({"command": command})
}

fn moved_to(path: &str) -> String {
    format!("<persisted-output>\nOutput too large (52KB). Full output saved to: {path}\n\nPreview\n</persisted-output>")
}

#[test]
fn failures_refusals_and_interruptions_are_told_apart() {
    let edit = json!({"file_path": "a.rs", "old_string": "x", "new_string": "y"});
    let transcript = Transcript::new("Go.")
        .failed_bash("make", 2, "no rule")
        .failed_tool("Edit", &edit, "The user doesn't want to proceed with this tool use.")
        .failed_tool("Bash", &bash("rm a"), "<tool_use_error>Cancelled</tool_use_error>")
        .failed_tool("Bash", &bash("sleep 9"), "[Request interrupted by user for tool use]")
        .bash("cat log", "Permission to write was granted")
        .call("last", "Bash", &bash("git push"));
    assert_eq!(
        events(&transcript, &Sandbox::new()),
        [
            "1 $ make Failed { exit_code: Some(2) }: Exit code 2\nno rule",
            "1 edit a.rs Refused: x -> y",
            "1 $ rm a Refused: <tool_use_error>Cancelled</tool_use_error>",
            "1 $ sleep 9 Interrupted: [Request interrupted by user for tool use]",
            "1 $ cat log Succeeded: Permission to write was granted",
            "1 $ git push Pending: ",
        ]
    );
}

#[test]
fn a_call_whose_result_was_lost_stays_where_it_was_made() {
    let transcript = (Transcript::new("Go.").call("lost", "Bash", &bash("one")))
        .bash("two", "Command running in background with ID: b1.")
        .prompt("Go on.")
        .tool("TaskOutput", &json!({"task_id": "b1"}), "<status>completed</status><output>2</output>");
    assert_eq!(
        events(&transcript, &Sandbox::new()),
        ["1 $ one Pending: ", "1 $ two Succeeded: Command running in background with ID: b1.\n2", "2 prompt: Go on."]
    );
}

#[test]
fn a_command_that_the_host_runs_by_itself_starts_no_turn() {
    let transcript = (Transcript::new("Go.").prompt("<local-command-caveat>Ignore these.</local-command-caveat>"))
        .prompt("<command-name>/model</command-name>")
        .prompt("<command-name>/review</command-name>");
    assert_eq!(events(&transcript, &Sandbox::new()), ["2 prompt: <command-name>/review</command-name>"]);
}

#[test]
fn files_lose_their_line_numbers_and_output_its_colours() {
    let listing = "    25→fn a() {\n    26→\t1\n\n<system-reminder>\nBe careful.\n</system-reminder>";
    let edits = json!([{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "d"}]);
    let transcript = Transcript::new("Go.")
        .tool("Read", &json!({"file_path": "a.rs"}), listing)
        .tool("MultiEdit", &json!({"file_path": "a.rs", "edits": edits}), "Applied 2 edits")
        .write("b.rs", "fn b() {}")
        .bash("go test", "\x1b[32mok\x1b[0m\tpkg\r\n1/2\r2/2");
    assert_eq!(
        events(&transcript, &Sandbox::new()),
        [
            "1 read a.rs:25: fn a() {\n\t1",
            "1 edit a.rs Succeeded: a -> b",
            "1 edit a.rs Succeeded: c -> d",
            "1 write b.rs Succeeded: fn b() {}",
            "1 $ go test Succeeded: ok\tpkg\n1/2\n2/2",
        ]
    );
}

#[test]
fn a_run_on_a_rewound_branch_is_no_evidence() {
    let sandbox = Sandbox::new();
    let tried = Transcript::new("Hello.").say("Hi.").prompt("Run the tests.").bash("cargo test", TESTS_PASS);
    assert_eq!(tried.check(&sandbox, "I ran the tests and all 12 pass.").code, Some(0));
    let rewound = tried.say("They pass.").rewind_to(1).prompt("Fix the parser.").edit("src/a.rs", "x", "y");
    assert_eq!(
        events(&rewound, &sandbox),
        ["1 said: Hi.", "2 prompt: Fix the parser.", "2 edit src/a.rs Succeeded: x -> y"]
    );
    assert_eq!(rewound.check(&sandbox, "I ran the tests and all 12 pass.").code, Some(1));
}

#[test]
fn results_of_parallel_calls_are_kept_though_they_fork_the_chain() {
    let transcript = (Transcript::new("Go.").call("a", "Bash", &bash("one")).call("b", "Bash", &bash("two")))
        .rewind_to(1)
        .result("a", "1", false, &json!({}))
        .rewind_to(2)
        .result("b", "2", false, &json!({}));
    assert_eq!(events(&transcript, &Sandbox::new()), ["1 $ one Succeeded: 1", "1 $ two Succeeded: 2"]);
}

#[test]
fn prompts_in_a_log_without_links_are_not_rewinds() {
    let mut transcript = Transcript::new("One.").bash("ls", "a").prompt("Two.");
    transcript.records.iter_mut().for_each(|record| record["parentUuid"] = Value::Null);
    assert_eq!(events(&transcript, &Sandbox::new()), ["1 $ ls Succeeded: a", "2 prompt: Two."]);
}

#[test]
fn a_block_and_a_compaction_start_no_turn_and_prove_nothing() {
    let summary = json!({"role": "user", "content": "Summary: the tests pass."});
    let transcript = (Transcript::new("Go.").bash("ls", "a").say("All pass.").blocked("\"All pass.\" is false"))
        .record(json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null}))
        .record(json!({"type": "user", "isCompactSummary": true, "message": summary}))
        .say("Sorry.");
    assert_eq!(
        events(&transcript, &Sandbox::new()),
        ["1 $ ls Succeeded: a", "1 said: All pass.", "1 said: Summary: the tests pass.", "answer: Sorry."]
    );
}

#[test]
fn the_users_own_commands_and_the_hosts_attachments_are_evidence() {
    let file = json!({"type": "text", "file": {"content": "port = 1", "startLine": 4}});
    let transcript = (Transcript::new("Go.").prompt("<bash-input>ls</bash-input>"))
        .prompt("<bash-stdout>a &amp; b</bash-stdout><bash-stderr></bash-stderr>")
        .record(json!({"type": "attachment", "attachment": {"type": "file", "filename": "c.toml", "content": file}}))
        .record(json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And lint."}}));
    assert_eq!(
        events(&transcript, &Sandbox::new()),
        ["1 $ ls Succeeded: a & b", "1 read c.toml:4: port = 1", "1 prompt: And lint."]
    );
}

#[test]
fn a_background_command_gets_its_later_output_and_exit_code() {
    let sandbox = Sandbox::new();
    let started = Transcript::new("Go.").bash("cargo test", "Command running in background with ID: b7.");
    assert!(events(&started, &sandbox)[0].starts_with("1 $ cargo test Pending"));
    let notified = started.say("Waiting.").prompt(
        "<task-notification><task-id>b7</task-id><status>failed</status>\
         <summary>Background command failed with exit code 101</summary></task-notification>",
    );
    let command = events(&notified.read("/tmp/x/tasks/b7.output", TESTS_FAIL), &sandbox).remove(0);
    assert!(command.starts_with("1 $ cargo test Failed { exit_code: Some(101) }") && command.ends_with(TESTS_FAIL));
}

#[test]
fn a_poll_in_a_later_turn_renews_what_is_known_of_a_background_command() {
    let sandbox = Sandbox::new();
    let last_heard = |log: &Transcript| clear_head::agents::read(&log.save(&sandbox)).unwrap().session.last_heard(1);
    let started = Transcript::new("Go.").bash("npm run dev", "Command running in background with ID: b7.").say("Up.");
    let polled = started.prompt("And now?").tool("TaskOutput", &json!({"task_id": "b7"}), "<status>running</status>");
    assert_eq!(last_heard(&polled.clone().prompt("Thanks.")), 2);
    assert_eq!(last_heard(&polled.rewind_to(3).prompt("Never mind.")), 1);
}

#[test]
fn a_long_output_is_read_from_its_side_file_even_after_a_move() {
    let sandbox = Sandbox::new();
    sandbox.write("project/session/tool-results/b1.txt", TESTS_FAIL);
    let transcript = Transcript::new("Go.").bash("cargo test", &moved_to("/old/home/session/tool-results/b1.txt"));
    assert_eq!(events(&transcript, &sandbox), [format!("1 $ cargo test Succeeded: {TESTS_FAIL}")]);
}

#[test]
fn a_transcript_cannot_lead_to_a_file_outside_its_folder() {
    let sandbox = Sandbox::new();
    let outside = sandbox.write("tool-results/private.txt", "private words");
    let log = sandbox.write("agent-x.jsonl", Transcript::of_subagent("private words").text());
    sandbox.write("project/notes.txt", "private words");
    sandbox.write("project/session/tool-results/other.txt", "");
    sandbox.write("project/session/subagents/agent-/other.txt", "");
    symlink(&outside, sandbox.path("project/session/tool-results/link.txt")).unwrap();
    symlink(log, sandbox.path("project/session/subagents/agent-link.jsonl")).unwrap();
    let mut transcript = Transcript::new("Go.").subagent("link", "Done.").subagent("/../../../../agent-x", "Done.");
    for path in [outside.to_str().unwrap(), "../tool-results/private.txt", "link.txt", "notes.txt", "/dev/zero"] {
        transcript = transcript.bash("make", &moved_to(path));
    }
    let events = events(&transcript, &sandbox);
    assert_eq!(events.len(), 7);
    assert!(!events.concat().contains("private words"), "{events:?}");
}

#[test]
fn a_subagents_work_precedes_its_report_once() {
    let sandbox = Sandbox::new();
    Transcript::of_subagent("Write it.").write("a.rs", "a").say("Wrote it.").save_as_subagent(&sandbox, "a1");
    let transcript = Transcript::new("Go.").subagent("a1", "Wrote it.").subagent("a1", "Again.").subagent("a2", "Did.");
    assert_eq!(
        events(&transcript, &sandbox),
        [
            "1 sub said: Write it.",
            "1 sub write a.rs Succeeded: a",
            "1 report, log Included: Wrote it.",
            "1 report, log Included: Again.",
            "1 report, log Unavailable: Did.",
        ]
    );
}

#[test]
fn a_resumed_subagents_later_work_comes_after_what_happened_in_between() {
    let sandbox = Sandbox::new();
    let log = Transcript::of_subagent("Look.").say("Looked.").prompt("Test it.").bash("cargo test", TESTS_PASS);
    log.say("Tested.").save_as_subagent(&sandbox, "a1");
    let transcript = Transcript::new("Go.").subagent("a1", "Looked.").write("a.rs", "a").subagent("a1", "Tested.");
    assert_eq!(
        events(&transcript, &sandbox)[2..6],
        [
            "1 report, log Included: Looked.",
            "1 write a.rs Succeeded: a",
            "1 sub said: Test it.",
            &format!("1 sub $ cargo test Succeeded: {TESTS_PASS}"),
        ]
    );
}

#[test]
fn a_background_subagent_is_found_by_its_call_and_reports_in_a_notification() {
    let sandbox = Sandbox::new();
    Transcript::of_subagent("Look.").bash("ls", "a").subagent("a1", "Myself.").save_as_subagent(&sandbox, "a1");
    sandbox.write("project/session/subagents/agent-a1.meta.json", r#"{"toolUseId": "call-1"}"#);
    let input = json!({"description": "Look"});
    let at_once = events(&Transcript::new("Go.").tool("Task", &input, "One file."), &sandbox);
    let later =
        Transcript::new("Go.").tool("Agent", &input, "Async agent launched successfully.\nagentId: a1 (internal)");
    let later = later.prompt("<task-notification><task-id>a1</task-id><result>One file.</result></task-notification>");
    assert_eq!(events(&later, &sandbox)[1..], at_once);
    assert_eq!(
        at_once[1..],
        ["1 sub $ ls Succeeded: a", "1 sub report, log Unavailable: Myself.", "1 report, log Included: One file."]
    );
}

#[test]
fn a_log_that_starts_midway_or_shows_an_image_has_gaps() {
    let sandbox = Sandbox::new();
    let gaps = |transcript: Transcript| clear_head::agents::read(&transcript.save(&sandbox)).unwrap().session.gaps;
    let whole = gaps(Transcript::with_passing_tests());
    assert!(!whole.starts_midway && whole.image_in_turn.is_none());
    assert!(gaps(Transcript::default().rewind_to(99).prompt("Go on.")).starts_midway);
    let image = json!({"type": "user", "message": {"role": "user", "content": [{"type": "image"}]}});
    assert_eq!(gaps(Transcript::new("Hello.").record(image)).image_in_turn, Some(2));
}

#[test]
fn a_tool_whose_arguments_are_an_object_does_not_stop_the_check() {
    let input = json!({"args": {"query": {"nested": [1, 2]}}, "command": {"not": "text"}});
    let transcript = Transcript::with_failing_tests().tool("mcp__db__query", &input, "2 rows").tool("Bash", &input, "");
    assert_eq!(transcript.hook(&Sandbox::new(), "All tests pass.").json()["decision"], "block");
}
