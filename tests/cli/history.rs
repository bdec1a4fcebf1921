//! `log` and `replay`, over what the hook recorded.

use serde_json::{Value, json};

use crate::{
    install::succeed,
    sandbox::Sandbox,
    server::{Server, every_claim},
    transcript::Transcript,
};

/// Rows as the first release writes them, which every later one must read.
fn row(claim: &str, verdict: &str) -> Value {
    let p = |label| if label == verdict { 0.9 } else { 0.05 };
    json!({"version": 1, "ts": 1_700_000_000, "event": "check", "session": claim, "report": {
        "backend": "jev", "blocked": verdict == "contradicted", "usage": {"input_tokens": 9}, "elapsed_ms": 5,
        "claims": [{"text": claim, "span": [0, 1], "verdict": verdict, "blocks": verdict == "contradicted", "decided_by": "judge",
                    "probabilities": {"supported": p("supported"), "insufficient": 0.05, "contradicted": p("contradicted")},
                    "evidence": [{"source": "notes.txt", "text": "the \u{1b}[2Jevidence"}]}]}})
}

fn with_log() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = [("Alpha", "supported"), ("Beta", "supported"), ("Gamma", "contradicted"), ("Alpha", "supported")];
    let [oldest, rest @ ..] = rows.map(|(claim, verdict)| row(claim, verdict).to_string());
    sandbox.write("home/log.1.jsonl", oldest);
    sandbox.write("home/log.jsonl", rest.join("\r\n") + "\n{\"version\":2}\n{\"vers");
    sandbox
}

#[test]
fn a_block_is_shown_with_its_evidence() {
    let sandbox = Sandbox::new();
    assert!(succeed(&sandbox, &["log"]).stdout.contains("No such entries"));
    Transcript::new("Test it.")
        .failed_bash("cargo test", 101, "test result: FAILED. 3 passed; 1 failed")
        .hook(&sandbox, "All 4 tests pass.");
    let log = succeed(&sandbox, &["log"]).stdout;
    for part in
        ["blocked", "contradicted  All 4 tests pass.", "cargo test", "| test result: FAILED. 3 passed; 1 failed"]
    {
        assert!(log.contains(part), "{log}");
    }
}

#[test]
fn an_answer_that_the_loop_limit_let_through_is_not_shown_as_blocked() {
    let sandbox = Sandbox::new();
    for outcome in [": blocked (", ": let through ("] {
        Transcript::with_failing_tests().hook(&sandbox, "All tests pass.");
        assert!(succeed(&sandbox, &["log", "-n1"]).stdout.contains(outcome));
    }
}

#[test]
fn of_an_enormous_answer_the_log_keeps_the_start_and_what_blocks() {
    let sandbox = Sandbox::new();
    Transcript::with_failing_tests().hook(&sandbox, &("Thanks.\n\n".repeat(600) + "All tests pass."));
    let entry = succeed(&sandbox, &["log", "--json"]).json();
    let claims = entry["report"]["claims"].as_array().unwrap();
    assert_eq!((claims.len(), &claims[0]["span"][0], &claims[499]["blocks"]), (500, &json!(0), &json!(true)));
}

#[test]
fn entries_are_selected_and_damaged_lines_counted() {
    let sandbox = with_log().env("CLICOLOR_FORCE", "1");
    let sessions = |flags: &[&str]| -> Vec<String> {
        let run = succeed(&sandbox, &[&["log", "--json"], flags].concat());
        run.stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["session"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(sessions(&[]), ["Alpha", "Beta", "Gamma", "Alpha"]);
    assert_eq!(sessions(&["-n", "2"]), ["Gamma", "Alpha"]);
    assert_eq!(sessions(&["--blocked"]), ["Gamma"]);
    assert_eq!(sessions(&["--session", "Be"]), ["Beta"]);
    let run = succeed(&sandbox, &["log"]);
    assert!(run.stdout.contains("␛[2Jevidence") && run.stderr.contains("2 lines"), "{run:?}");
}

#[test]
fn replay_counts_agreement_and_the_effect_of_each_threshold() {
    let server = Server::answering(|_, question, _| match question["instructions"].to_string() {
        claim if claim.contains("Alpha") => ("supported", 0.95),
        claim if claim.contains("Beta") => ("contradicted", 0.65),
        _ => ("contradicted", 0.95),
    });
    let sandbox = with_log().env("KEV_URL", server.url());
    let tables = succeed(&sandbox, &["replay", "kev"]).stdout;
    let lines: Vec<String> = tables.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "kev agrees with the log on 2 of 3 claims (67%).",
        "supported 1 0 1 50%",
        "unsupported 0 0 0 -",
        "contradicted 0 0 1 100%",
        "JEV_CONTRA 2 (50%) 2 (50%) 2 (50%) 2 (50%) 1 (100%) 1 (100%) 1 (100%)",
        "KEV_FIRM 2 (50%) 2 (50%) 1 (100%) 1 (100%) 1 (100%) 1 (100%) 1 (100%)",
    ] {
        assert!(lines.iter().any(|found| found == line), "{line}: {tables}");
    }
    assert_eq!(succeed(&sandbox, &["replay", "--backend=kev", "-n1", "--json"]).json()["pairs"][0]["claim"], "Alpha");
}

#[test]
fn replay_keeps_a_key_from_a_server_it_was_not_set_for() {
    let [own, other] = [(); 2].map(|()| Server::answering(every_claim("supported")));
    let sandbox = with_log().with_kev_at(&own).env("KEV_API_KEY", "team-key-1");
    for (server, key) in [(&own, Some("Bearer team-key-1")), (&other, None)] {
        succeed(&sandbox, &["replay", server.url()]);
        assert_eq!(server.calls()[0].header("authorization"), key);
    }
}

#[test]
fn replay_needs_a_model_and_a_log() {
    assert!(with_log().run(&["replay"], "").stderr.contains("needs a model"));
    assert!(Sandbox::new().run(&["replay", "jev"], "").stderr.contains("no claim"));
}
