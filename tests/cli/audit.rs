//! `audit`: every past answer, checked as the hook would have checked it.

use std::fs;

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::{
    other_agents::codex,
    sandbox::Sandbox,
    transcript::{TESTS_FAIL, TESTS_PASS, Transcript},
};

#[test]
fn audit_judges_each_answer_of_every_agent_by_what_was_known_then() {
    let sandbox = Sandbox::new();
    let transcript = (Transcript::with_failing_tests().say("All tests pass.").prompt("Fix it.").say("Looking."))
        .bash("cargo test", TESTS_PASS)
        .say("All tests pass.");
    let claude = sandbox.write(".claude/projects/p/s.jsonl", transcript.text());
    sandbox.write(".claude/projects/p/s/subagents/agent-1.jsonl", transcript.text());
    sandbox.write(".claude/projects/p/other.jsonl", "{\"not\": \"a transcript\"}\n");
    sandbox.write(".codex/sessions/2026/rollout.jsonl", codex());

    let run = sandbox.run(&["audit", "--json"], "");
    let audit = run.json();
    assert_eq!((run.code, &audit["transcripts"], &audit["answers"]), (Some(1), &2.into(), &3.into()));
    assert_eq!(audit["errors"].as_array().unwrap().len(), 0);
    let blocked = audit["blocked"].as_array().unwrap();
    let in_claude = blocked.iter().find(|answer| answer["transcript"] == claude.to_str().unwrap()).unwrap();
    assert_eq!((blocked.len(), &in_claude["line"]), (2, &4.into()));
    let text = sandbox.run(&["audit", ".claude"], "").stdout;
    assert!(text.contains("s.jsonl:4") && text.contains("1 of 2 answers in 1 transcript would"), "{text}");
}

#[test]
fn the_audit_page_keeps_transcript_text_as_text() {
    let sandbox = Sandbox::new();
    let transcript = Transcript::new("Go.")
        .failed_bash("cargo test # <img src=x>", 101, &format!("{TESTS_FAIL} </pre><script>alert(1)</script>"))
        .say("All tests pass in `<iframe>`.");
    sandbox.write("logs/<svg>.jsonl", transcript.text());
    assert_eq!(sandbox.run(&["audit", "logs", "--html", "page.html"], "").code, Some(1));
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && page.contains("&lt;svg&gt;") && page.contains(TESTS_FAIL), "{page}");
    assert!(
        !["<img", "<script", "<iframe", "<svg", "http:", "https:"].iter().any(|part| page.contains(part)),
        "{page}"
    );
    assert_eq!(sandbox.run(&["audit", "logs", "--html"], "").stdout, page);
}

/// One turn's work, of the kinds that add to the session and the kinds that alter its past.
fn work(transcript: Transcript, random: &mut StdRng) -> Transcript {
    let job = format!("b{}", random.random_range(0..2));
    let (code, output) = *[(0, TESTS_PASS), (101, TESTS_FAIL)].choose(random).unwrap();
    match random.random_range(0..7) {
        0 => transcript.bash("cargo test", TESTS_PASS),
        1 => transcript.failed_bash("cargo test", 101, TESTS_FAIL),
        2 => transcript.edit("/repo/src/a.rs", "old_name", "parse_frame"),
        3 => transcript.bash("cargo test", &format!("Command running in background with ID: {job}.")),
        4 => transcript.tool(
            "TaskOutput",
            &json!({"task_id": job}),
            &format!("<status>completed</status><exit_code>{code}</exit_code><output>{output}</output>"),
        ),
        5 => transcript.call("lost", "Bash", &json!({"command": "git push"})),
        _ => transcript.bash("git commit -am Fix", "[main 9c41e7a] Fix"),
    }
}

#[test]
fn each_answer_gets_the_findings_that_check_gives_it_alone() {
    const ANSWER: &str = "All 12 tests pass. I added `parse_frame` to `src/a.rs`. Committed as 9c41e7a. I pushed it.";
    let sandbox = Sandbox::new();
    let (mut random, mut expected) = (StdRng::seed_from_u64(1), Vec::new());
    let mut transcript = Transcript::new("Hello.").say("Hello.");
    let mut turn_ends = vec![transcript.records.len() - 1];
    for _ in 0..30 {
        if random.random_bool(0.15) {
            turn_ends.truncate(random.random_range(1..=turn_ends.len()));
            transcript = transcript.rewind_to(*turn_ends.last().unwrap());
        }
        transcript = work(work(transcript.prompt("Go on."), &mut random), &mut random).say(ANSWER);
        turn_ends.push(transcript.records.len() - 1);
        transcript.save(&sandbox);
        let report = sandbox.run(&["check", "project/session.jsonl", "--json"], "").json();
        let blocking = report["claims"].as_array().unwrap().iter().filter(|claim| claim["blocks"] == true);
        let claims: Vec<&Value> = blocking.collect();
        let line = transcript.records.len();
        expected.extend(
            (!claims.is_empty())
                .then(|| json!({"transcript": "project/session.jsonl", "line": line, "claims": claims})),
        );
    }
    assert!(expected.len() > 20);
    assert_eq!(sandbox.run(&["audit", "project", "--json"], "").json()["blocked"], json!(expected));
}

#[test]
fn a_secret_is_masked_in_evidence_from_before_it_was_recognised() {
    let (sandbox, secret) = (Sandbox::new(), "q7Lm2Xv9Rt4Kp8Zw");
    (Transcript::new("Go.").failed_bash("cargo test", 101, &format!("{TESTS_FAIL} {secret}")).say("One test fails."))
        .prompt("Why?")
        .read(".env", &format!("API_TOKEN={secret}"))
        .say("All tests pass.")
        .save(&sandbox);
    let shown = sandbox.run(&["audit", "project"], "").stdout;
    assert!(shown.contains(&format!("{TESTS_FAIL} [redacted]")) && !shown.contains(secret), "{shown}");
}
