//! `check`: which answer it takes, and how it shows what it finds.

use std::process::Stdio;

use crate::{
    sandbox::Sandbox,
    transcript::{TESTS_FAIL, TESTS_PASS, Transcript},
};

#[test]
fn the_bundled_example_blocks_its_two_false_claims_with_no_model() {
    let run = Sandbox::new().run(&["check", "--example", "--json"], "");
    let report = run.json();
    let blocking = report["claims"].as_array().unwrap().iter().filter(|claim| claim["blocks"] == true);
    assert_eq!(blocking.map(|claim| &claim["text"]).collect::<Vec<_>>(), ["All 14 tests pass.", "Pushed to `main`."]);
    assert_eq!((run.code, &report["backend"]), (Some(1), &"rules".into()));
}

#[test]
fn a_finding_shows_the_sentence_its_place_the_evidence_and_what_to_run() {
    let sandbox = Sandbox::new();
    Transcript::with_failing_tests().save(&sandbox);
    sandbox.write("answer.md", "Thanks.\r\n\r\nAll tests pass.\r\n");
    let text = sandbox.run(&["check", "project/session.jsonl", "--answer", "answer.md"], "").stdout;
    let parts = [
        "error[contradicted]: ",
        "--> answer.md:3:1\n",
        "| All tests pass.",
        "| ^^^^^^^^^^^^^^^\n",
        TESTS_FAIL,
        "= help: ",
    ];
    let places = parts.map(|part| text.find(part).unwrap_or_else(|| panic!("{part} is not in {text}")));
    assert!(places.is_sorted() && text.contains("no model took part"), "{text}");
}

#[test]
fn colour_is_ours_alone_and_only_where_it_is_wanted() {
    let show = |sandbox: Sandbox| {
        Transcript::with_failing_tests().say("All tests pass \x1b]0;title\x07now.").save(&sandbox);
        sandbox.run(&["check", "project/session.jsonl"], "").stdout
    };
    let forced = show(Sandbox::new().env("CLICOLOR_FORCE", "1"));
    assert!(forced.contains("\x1b[1m") && forced.contains("␛]0;title␇") && !forced.contains("\x1b]"), "{forced}");
    assert!(!show(Sandbox::new()).contains('\x1b'));
    assert!(!show(Sandbox::new().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1")).contains('\x1b'));
}

#[test]
fn json_keeps_control_characters_but_shows_none_to_a_terminal() {
    let answer = "The \u{9b}31m code and \x7f are in it.";
    let run = Transcript::with_passing_tests().check(&Sandbox::new(), answer);
    assert!(run.stdout.is_ascii() && run.json()["claims"][0]["text"] == answer, "{run:?}");
}

#[test]
fn the_last_answer_is_checked_against_what_came_before_it() {
    let sandbox = Sandbox::new();
    let transcript =
        Transcript::with_failing_tests().say("All tests pass.").prompt("Really?").bash("cargo test", TESTS_PASS);
    assert_eq!(transcript.check(&sandbox, "All tests pass.").code, Some(0));
    assert_eq!(sandbox.run(&["check", "project/session.jsonl"], "").code, Some(1));
}

#[test]
fn what_cannot_be_checked_exits_2_and_names_the_cause() {
    let sandbox = Sandbox::new();
    Transcript::with_passing_tests().save(&sandbox);
    sandbox.write("notes.txt", "Not a transcript.\n");
    sandbox.write("long.md", "x".repeat(2 << 20));
    for (args, cause) in [
        (&["check", "missing.jsonl"][..], "missing.jsonl"),
        (&["check", "notes.txt"], "not a transcript"),
        (&["check", "project/session.jsonl"], "--answer"),
        (&["check", "project/session.jsonl", "--answer", "long.md"], "limit"),
        (&["audit"], "found no transcripts"),
        (&["audit", "missing"], "missing"),
        (&["audit", "notes.txt"], "not a transcript"),
        (&["audit", "--html", "project/session.jsonl"], "would overwrite"),
    ] {
        let run = sandbox.run(args, "");
        assert!(run.code == Some(2) && run.stdout.is_empty() && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        Sandbox::new().command(&["check", "--example"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(1), 0));
}
